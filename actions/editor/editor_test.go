package editor

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
)

type messages struct {
	Display
	told map[string]Level
}

func (m messages) Tell(level Level, message string, _ ...Offer) { m.told[message] = level }

func TestDetailsAndUnshownErrorsReachTheUser(t *testing.T) {
	m := messages{told: map[string]Level{}}
	Outcome{Summary: "Changed a"}.Tell(m, "One")
	Outcome{Summary: "Changed b", Details: []string{"Look."}}.Tell(m, "Two")
	for _, err := range []error{nil, errors.New("New."), ShownError{errors.New("Old.")}} {
		Warn(m, err)
	}
	require.Equal(t, map[string]Level{"One: Changed a.": Done, "Two: Changed b. Look.": Info, "New.": Warning}, m.told)
}

func TestAMarkFollowsItsTarget(t *testing.T) {
	span := text.Span{Start: 2, End: 7}
	target := document.Target{Snapshot: document.Snapshot{Text: text.New("a\n  b\nc\n")}, Span: span, Head: span}
	mark := Mark{}.At(target, document.Snapshot{Text: text.New("new\na\n  b\nc\n")})
	require.Equal(t, Mark{Span: text.Span{Start: 6, End: 11}, Head: text.Span{Start: 8, End: 9}}, mark)
}
