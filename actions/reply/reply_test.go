package reply

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/rewrite"
	"opencode-lsp/internal/text"
)

// In testdata, a file with its target between « and » is followed by replies. After
// each comes what it must give: the new "target" or "file", a "doubt" about a text, or an "error" with none.
type example struct {
	name, reply, kind, want string
	target                  Target
	marked                  text.Span
}

func marked(name, s string) Target {
	before, rest, _ := strings.Cut(s, "«")
	own, after, _ := strings.Cut(rest, "»")
	t := Target{Text: before + own + after, Span: text.Span{Start: len(before), End: len(before) + len(own)}, Language: codelens.Detect(name, "")}
	index := codelens.NewIndex(t.Language, name, text.New(t.Text))
	defer index.Close()
	if d, ok := index.Around(t.Span.End); ok && d.Span == t.Span {
		t.Name = d.Name
	}
	if start := text.LineStart(before, len(before)); own != "" && strings.TrimSpace(before[start:]) == "" {
		t.Span.Start = start // as the model is shown it
	}
	return t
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
				e.marked = text.Span{Start: strings.Index(string(f.Data), "«"), End: e.target.Span.End}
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
				got := e.target.Apply(reply, false)
				if e.kind == "doubt" || e.kind == "error" {
					require.NotNil(t, got.Doubt, got.Text)
					require.Equal(t, e.want, got.Doubt.What, got.Doubt.Advice)
					require.Equal(t, e.kind == "doubt", got.Usable)
					continue
				}
				want := e.want + "\n"
				if e.kind == "target" {
					want = text.Apply(e.target.Text, text.Edit{Span: e.marked, New: e.want})
				}
				require.Nil(t, got.Doubt)
				require.Equal(t, want, got.Text)
			}
		})
	}
}

func TestInAChatABlockIsOnlyAnExample(t *testing.T) {
	target := marked("a.py", "«x = 1»\n")
	require.Equal(t, ErrNoCode, target.Apply("```python\nx = 2\n```", true).Doubt)
	require.Equal(t, Result{Text: "x = 2\n", Span: text.Span{End: 5}, Usable: true}, target.Replace("x = 2\n"))
}

func TestAnAnswerLosesItsReasoningAndKeepsWhatItSaysOfIt(t *testing.T) {
	const about = "It strips `</think>`, as here:\n\n```\n<think>\nx\n</think>\n```"
	for reply, want := range map[string]string{
		"Hm, no.\n</think>\n\nYes.":                 "Yes.",
		"Hm, no.</think>Yes.":                       "Yes.",
		"Sure.\n<thinking>\nNo.\n</thinking>\nYes.": "Sure.\n\nYes.",
		"<reasoning>It is not over":                 "",
		about:                                       about,
	} {
		require.Equal(t, want, WithoutReasoning(reply))
	}
}

// At these sizes anything quadratic outlasts the test's timeout.
func TestHugeFiles(t *testing.T) {
	for _, s := range []string{strings.Repeat("f()\n", 100_000), "x = [" + strings.Repeat("1,", 5<<19) + "]\n"} {
		target := marked("a.lua", s+"«g()»\n")
		for _, reply := range []string{"<replacement>h()</replacement>", "<find>g()</find><replace>h()</replace>"} {
			got := target.Apply(reply, false)
			require.Nil(t, got.Doubt)
			require.True(t, got.Text == s+"h()\n")
		}
		require.False(t, target.Apply("<find>"+strings.Repeat(" f()\n", 5000)+"no</find><replace></replace>", false).Usable)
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
		got := target.Apply(reply, false)
		if got.Doubt != nil || !target.Language.Is("go") || !strings.HasSuffix(target.Text[:target.Span.Start], "\n") {
			return
		}
		s := rewrite.NewSource(target.Language, got.Text)
		for _, line := range trimmedLines(s.Code(s.All())) {
			if !strings.Contains(target.Text, line) {
				require.NotRegexp(t, `</?(replacement|find|replace|target)>|^Here is the code:$`, line)
			}
		}
	})
}

func TestAnEmptyFileGetsALastLineEnd(t *testing.T) {
	got := marked("a.go", "«»").Apply("<replacement>\npackage a\n</replacement>", false)
	require.Equal(t, "package a\n", got.Text)
}
