package reply

import (
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

func TestRemarksAreWhatIsNotTheChange(t *testing.T) {
	target := Target{Text: "a := 1\n", Span: text.Span{End: 6}, Language: codelens.Detect("a.go", "")}
	for said, want := range map[string]string{
		"<replacement>a := 2</replacement>":                                         "",
		"```xml\n<replacement>\na := 2\n</replacement>\n```":                        "",
		"<target>a := 2</target>":                                                   "",
		"<think>Hm.</think>\n```go\na := 2\n```":                                    "",
		"Mind this.\n\n<replacement>\na := 2\n</replacement>\n\nAnd this.":          "Mind this.\n\nAnd this.",
		"<find>1</find>\n<replace>2</replace>\nCallers expect 1.":                   "Callers expect 1.",
		"```go\na := 2\n```\nThen run:\n```sh\nmake\n```":                           "Then run:\n```sh\nmake\n```",
		"<replacement>a := 2</replacement>\nUse it so:\n```go\nprint(a)\n```":       "Use it so:\n```go\nprint(a)\n```",
		"I kept to `<replacement>` as you said.\n<replacement>a := 2</replacement>": "I kept to `<replacement>` as you said.",
	} {
		require.True(t, target.Apply(said, false).Usable, said)
		require.Equal(t, want, target.Remarks(said), said)
	}
}
