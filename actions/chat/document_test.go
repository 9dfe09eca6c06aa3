package chat

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestComposeKeepsWhatWasTyped(t *testing.T) {
	for name, c := range map[string]struct{ shown, doc, want string }{
		"below":                 {"old\n", "old\n" + divider + "mine\n", "new\n" + divider + "mine\n"},
		"on the streaming line": {"yes old\n", "yes\n" + divider + "\n", "new\n" + divider + "yes\n"},
		"with no divider":       {"", "new\nmine\n", "new\n" + divider + "mine\n"},
	} {
		require.Equal(t, c.want, view{shown: c.shown}.compose(c.doc, "new\n"), name)
	}
}

func FuzzOutline(f *testing.F) {
	f.Add(userHeading + "> why\n" + agentHeading + "```\n" + userHeading)
	f.Fuzz(func(t *testing.T, doc string) {
		for _, section := range Outline(doc) {
			require.LessOrEqual(t, section.Span.End, len(doc))
		}
	})
}
