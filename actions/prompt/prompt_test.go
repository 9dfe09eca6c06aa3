package prompt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/document"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

func target(before, code, after string) document.Target {
	return document.Target{
		Snapshot: document.Snapshot{Root: "/p", Path: "/p/a.go", Language: codelens.Detect("a.go", ""), Text: text.New(before + code + after)},
		Span:     text.Span{Start: len(before), End: len(before + code)},
	}
}

func TestEachActionHasItsTemplate(t *testing.T) {
	for _, a := range Builtins {
		require.Contains(t, NewRequest(a, target("", "f()", ""), "").Prompt(nil, false), template(a.Name))
	}
}

func TestALongTargetAsksForPairsAndAPlanForNoChange(t *testing.T) {
	refactor, _ := Builtin("refactor")
	long := target("", strings.Repeat("step()\n", longTarget+1), "")
	require.Contains(t, NewRequest(refactor, long, "").Prompt(nil, false), "use pairs")
	require.Contains(t, NewRequest(FollowUp(""), long, "rename it").Prompt(nil, false), "<find>")
	require.NotContains(t, NewRequest(FollowUp(""), long, "rename it").Prompt(nil, true), "<find>")
}

func TestALongFileKeepsItsTopAndTheTargetsNeighbours(t *testing.T) {
	filler := strings.Repeat("filler()\n", 10_000)
	explain, _ := Builtin("explain")
	sent := NewRequest(explain, target("import x\n"+filler+"near()\n", "f()", "\n"+filler), "why?").Prompt(nil, false)
	require.Regexp(t, `(?s)import x\n.*lines left out.*near\(\)\n<target>f\(\)</target>.*lines left out`, sent)
	require.Less(t, len(sent), 54<<10)
	require.Equal(t, "why?", MessageIn(sent))
}

func TestMentions(t *testing.T) {
	require.Equal(t, []Mention{{Name: "a.go", First: 1, Last: 2}, {Name: "b c", First: 3, Last: 3}, {Name: "agent", Which: "plan"}, {Name: "d/e.py"}},
		Mentions("see @a.go:1-2, (@\"b c\":3) @agent:plan me@example.com\n```\n@fenced\n```\nand @d/e.py."))
}

func TestASecondViewOfAFileIsMentionedByItsName(t *testing.T) {
	for path, want := range map[string]string{
		"/p/a.go": "@a.go:1", "file:///p/link.go": "@link.go:1", "git:/p/a.go?HEAD": "@a.go:1\n```go\nf()\n```", "untitled:1": "```go\nf()\n```",
	} {
		at := target("", "f()", "")
		at.Path = path
		require.Equal(t, want, strings.TrimSpace(MentionTarget(at)))
	}
}

func FuzzMentions(f *testing.F) {
	f.Add(`see @a.go:1-2, (@"b c":3) and @agent:plan.`)
	f.Add("```\n@no\n```\nme@example.com @x:99999999999")
	f.Fuzz(func(t *testing.T, message string) {
		for _, m := range Mentions(message) {
			require.NotEmpty(t, m.Name)
			require.Contains(t, message, m.Name)
			require.True(t, 0 <= m.First && m.First <= m.Last, "%+v", m)
		}
	})
}
