package soak_test

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent/opencode"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

// usage is what this process holds. Its resident memory counts C's too.
type usage struct{ Goroutines, Descriptors, HeapKB, ResidentKB int }

func measure(t *testing.T) usage {
	t.Helper()
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	descriptors, err := os.ReadDir("/dev/fd")
	require.NoError(t, err)
	u := usage{Goroutines: runtime.NumGoroutine(), Descriptors: len(descriptors), HeapKB: int(stats.HeapAlloc >> 10)}
	if runtime.GOOS == "linux" {
		status, err := os.ReadFile("/proc/self/status")
		require.NoError(t, err)
		_, rest, _ := strings.Cut(string(status), "RssAnon:")
		u.ResidentKB, err = strconv.Atoi(strings.Fields(rest)[0])
		require.NoError(t, err)
	}
	return u
}

func TestResourcesStayFlatThroughTheRealOpenCode(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	llm := model.Start()
	defer llm.Close()
	box, err := opencodetest.New(opencodetest.Options{ModelURL: llm.URL})
	require.NoError(t, err)
	defer func() { require.NoError(t, box.Close()) }()

	// Python, so that each key and each result goes through tree-sitter's C.
	source := "def target():\n    return 'a'\n" + strings.Repeat("\n\ndef other(x):\n    return [x + n for n in range(3)]\n", 200)
	e, b := serve(t, editor.Options{Profile: editor.VSCode}, opencode.New(opencode.Options{Env: box.Env(), State: store.Dir(t.TempDir())}), "p.py", source)
	e.OnPrompt(func(p editor.Prompt) []string {
		if strings.Contains(p.Message, "cmp p.py") {
			return []string{"Allow once"}
		}
		return nil
	})
	kinds := []struct {
		command string
		replies []model.Reply
		want    string
	}{
		{"refactor", []model.Reply{{Text: "<find>'a'</find><replace>'b'</replace>"}}, "Changed"},
		{"explain", []model.Reply{{Text: "It returns a letter."}}, "Answered"},
		{"agent", []model.Reply{model.Edit("p.py", "'b'", "'a'"), model.Shell("cmp p.py p.py"), {Text: "Done."}}, "passed"},
		{"refactor", []model.Reply{{Text: "<repl", Hold: make(chan struct{})}}, "Cancelled"},
	}
	run := func(tasks int) {
		for i := range tasks {
			kind := kinds[i%len(kinds)]
			route := llm.Handle("p.py", model.Script(kind.replies...))
			b.Append(fmt.Sprintf("# %d\n", i))
			b.Lenses()
			b.At("target").Run(kind.command, "go")
			if kind.want == "Cancelled" {
				_, err := route.Await(t.Context(), 0)
				require.NoError(t, err)
				e.Run("cancel")
			}
			require.Contains(t, e.AwaitEnd().End, kind.want)
			for path := range e.State().Buffers {
				if path != b.Path() {
					e.Open(path).Close()
				}
			}
			b.Save()
			e.Forget()
		}
		b.Close() // the editor is in this process too, and so is its undo history
		b = e.Open("p.py")
	}
	run(length(8, 100)) // at full length, until the bounded lists of results and logs are full
	before := measure(t)
	run(length(16, 200))
	var after usage
	require.Eventually(t, func() bool {
		after = measure(t)
		return after.Goroutines <= before.Goroutines+8 && after.Descriptors <= before.Descriptors+4
	}, 15*time.Second, 100*time.Millisecond, "from %+v", before)
	t.Logf("before %+v, after %+v", before, after)
	require.Less(t, after.HeapKB-before.HeapKB, 4<<10)
	require.Less(t, after.ResidentKB-before.ResidentKB, length(48, 8)<<10, "the short run has the race detector's memory too")
	require.NoError(t, e.Quit())
}
