package reply

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

// In testdata, a file with its target between « and » is followed by replies. After
// each comes what it must give: the new "target", the new "file", or an "error".
type example struct {
	name, reply, kind, want string
	target                  Target
}

func marked(name, s string) Target {
	before, rest, _ := strings.Cut(s, "«")
	own, after, _ := strings.Cut(rest, "»")
	return Target{before + own + after, text.Span{Start: len(before), End: len(before) + len(own)}, codelens.Detect(name, "")}
}

func examples(t testing.TB) (all []example) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		require.NoError(t, err)
		var e example
		for _, f := range archive.Files {
			if name, ok := strings.CutPrefix(f.Name, "reply: "); ok {
				e.name, e.reply = filepath.Base(path)+"/"+name, string(f.Data)
			} else if strings.Contains(f.Name, ".") {
				e.target = marked(f.Name, string(f.Data))
			} else {
				e.kind, e.want = f.Name, strings.TrimSuffix(string(f.Data), "\n")
				all = append(all, e)
			}
		}
	}
	require.NotEmpty(t, all)
	return all
}

func TestReplies(t *testing.T) {
	for _, e := range examples(t) {
		t.Run(e.name, func(t *testing.T) {
			for _, reply := range []string{e.reply, strings.ReplaceAll(e.reply, "\n", "\r\n")} {
				got, err := e.target.Apply(reply)
				if e.kind == "error" {
					require.EqualError(t, err, e.want, got)
					continue
				}
				want := e.want + "\n"
				if e.kind == "target" {
					want = text.Apply(e.target.Text, text.Edit{Span: e.target.Span, New: e.want})
				}
				require.NoError(t, err)
				require.Equal(t, want, got)
			}
		})
	}
}

func TestInAChatABlockIsOnlyAnExample(t *testing.T) {
	target := marked("a.py", "«x = 1»\n")
	_, err := target.ApplyTagged("```python\nx = 2\n```")
	require.ErrorIs(t, err, ErrNoCode)
	got, err := target.Replace("x = 2\n")
	require.NoError(t, err)
	require.Equal(t, "x = 2\n", got)
}

// At these sizes anything quadratic outlasts the test's timeout.
func TestHugeFiles(t *testing.T) {
	for _, s := range []string{strings.Repeat("f()\n", 100_000), "x = [" + strings.Repeat("1,", 5<<19) + "]\n"} {
		target := marked("a.lua", s+"«g()»\n")
		for _, reply := range []string{"<replacement>h()</replacement>", "<find>g()</find><replace>h()</replace>"} {
			got, err := target.Apply(reply)
			require.NoError(t, err)
			require.True(t, got == s+"h()\n")
		}
		_, err := target.Apply("<find>" + strings.Repeat(" f()\n", 5000) + "no</find><replace></replace>")
		require.ErrorIs(t, err, ErrNoMatch)
	}
}

// FuzzApply checks that nothing panics, and that no line of prose or markup lands as code.
func FuzzApply(f *testing.F) {
	all := examples(f)
	for i, e := range all {
		f.Add(uint(i), uint(e.target.Span.Start), uint(e.target.Span.End), e.reply)
	}
	f.Fuzz(func(t *testing.T, i, start, end uint, reply string) {
		target := all[i%uint(len(all))].target
		size := uint(len(target.Text) + 1)
		target.Span = text.Span{Start: int(min(start%size, end%size)), End: int(max(start%size, end%size))}
		got, err := target.Apply(reply)
		if err != nil || !target.Language.Is("go") || !strings.HasSuffix(target.Text[:target.Span.Start], "\n") {
			return
		}
		s := newFile(target).lex(got)
		for line := range lineSet(s.blanked(s.all(), s.comments, s.literals)) {
			if !strings.Contains(target.Text, line) {
				require.NotRegexp(t, `</?(replacement|find|replace|target)>|^Here is the code:$`, line)
			}
		}
	})
}
