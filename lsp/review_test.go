package lsp

import (
	"bufio"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.lsp.dev/jsonrpc2"

	"opencode-lsp/actions"
	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/document"
	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

type markCounter struct{ atomic.Int64 }

func (c *markCounter) Write(message []byte) (int, error) {
	c.Add(int64(strings.Count(string(message), `"kind":"change"`)))
	return len(message), nil
}

// typeAmongChanges opens a Go file of 20,000 lines in which that many tasks have each changed a line, and
// returns what the server does for one key typed after some words: it follows the edit, and sends the marks.
func typeAmongChanges(tb testing.TB, tasks int, after string) (key func(), sent *markCounter, size int) {
	tb.Setenv("XDG_CONFIG_HOME", tb.TempDir())
	root, cache := workspace.Resolve(tb.TempDir()), store.Dir(tb.TempDir())
	path, content := filepath.Join(root, "long.go"), "package long\n"
	var b strings.Builder
	for i := range 4000 {
		fmt.Fprintf(&b, "\nfunc F%d(n int) int {\n\tn += %[1]d\n\treturn n * %[1]d\n}\n", i)
	}
	content += b.String()
	for i := range tasks {
		old, now := fmt.Sprintf("\tn += %d\n", i*200), fmt.Sprintf("\tn -= %d\n", i*200)
		at := strings.Index(content, old)
		require.NoError(tb, cache.Sub("results", store.Key(root)).Write(fmt.Sprint(i, ".json"), encode(map[string]any{
			"format": 1, "time": time.Now(), "origin": map[string]any{"id": fmt.Sprint(i), "root": root, "title": "Edit", "path": path},
			"files": []any{map[string]any{"path": path, "base": content, "hunks": []any{map[string]any{"start": at, "end": at + len(old), "new": now, "in": true}}}},
		})))
		content = strings.Replace(content, old, now, 1)
	}
	c, sent := &client{uris: uris{byURI: map[string]*buffer{}, byPath: map[string]*buffer{}}, encoding: utf16Units}, new(markCounter)
	var stop context.CancelFunc
	c.ctx, stop = context.WithCancel(context.Background())
	c.extensions = []string{"marks", "status"}
	c.conn = jsonrpc2.NewConn(&stream{in: bufio.NewReader(strings.NewReader("")), out: sent}, jsonrpc2.WithCodec(codec{}))
	c.publisher.due.Store(true) // so that no timer publishes too
	c.engine = actions.New(c, actions.Options{Cache: cache, Driver: backend.Driver{Commands: func(string) []agent.Command { return nil }}})
	tb.Cleanup(func() { stop(); c.engine.Close() })
	c.engine.Documents.SetFolders([]string{root})
	c.engine.Changes.Restore(root)
	require.NoError(tb, c.engine.Opened(path, "go", 1, content))
	at, version := strings.Index(content, after)+len(after), int32(1)
	key = func() {
		typed := document.Change{Locate: func(*text.Text) text.Span { return text.Span{Start: at, End: at + int(1-version%2)} }, Text: "1"[:version%2]}
		c.publisher.due.Store(true)
		require.NoError(tb, c.engine.Edited(path, version+1, []document.Change{typed}))
		c.publish()
		version++
	}
	key()
	sent.Store(0)
	return key, sent, len(content)
}

func TestAKeyAmongChangesNeverCopiesTheFile(t *testing.T) {
	const keys, tasks = 50, 20
	key, sent, size := typeAmongChanges(t, tasks, "n -= 2000")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range keys {
		key()
	}
	runtime.ReadMemStats(&after)
	require.GreaterOrEqual(t, sent.Load(), int64(keys*tasks))
	require.Less(t, (after.TotalAlloc-before.TotalAlloc)/keys, uint64(size), "a diff for each change would take a hundred times that")
}
