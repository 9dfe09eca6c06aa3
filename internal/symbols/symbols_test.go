package symbols_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/document"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/symbols"
	"opencode-lsp/internal/text"
)

// Each archive is a project with a target between « and », and in "want" the context of that.
func TestContext(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			require.NoError(t, err)
			root, want := t.TempDir(), ""
			q := symbols.Query{Admits: func(path, _ string) bool { return !strings.Contains(path, "denied") }}
			for _, f := range archive.Files {
				file, content := filepath.Join(root, f.Name), strings.NewReplacer("«", "", "»", "").Replace(string(f.Data))
				if before, rest, found := strings.Cut(string(f.Data), "«"); found {
					q.Source = symbols.Source{Path: file, Text: content, Language: codelens.Detect(file, "")}
					q.Target, q.Shown = text.Span{Start: len(before), End: len(before) + strings.Index(rest, "»")}, []text.Span{{End: len(content)}}
				} else if f.Name == "want" {
					want = content
				}
				require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
				require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
			}
			indexes := symbols.Indexes{Buffers: document.NewStore(t.TempDir()), Work: safe.NewScope(func(err error) { t.Error(err) })}
			defer indexes.Work.Close()
			index := indexes.Of(root, q.Source)
			require.Eventually(t, func() bool { return !index.Busy() }, time.Minute, time.Millisecond)
			found, got := index.Context(t.Context(), q), ""
			for _, e := range append(found.Declarations, found.Callers...) {
				got += "== " + e.Name + "\n" + e.Text + "\n"
			}
			require.Equal(t, want, got)
		})
	}
}
