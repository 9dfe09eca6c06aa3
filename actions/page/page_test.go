package page

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/store"
)

// A bareEditor has no pages, and opens nothing.
type bareEditor struct {
	editor.Display
	asked, told string
}

func (*bareEditor) Page(editor.Page) bool                                    { return false }
func (b *bareEditor) Tell(_ editor.Level, message string, _ ...editor.Offer) { b.told = message }

func (b *bareEditor) Open(_ context.Context, path string, _ int) error {
	b.asked = path
	return errors.ErrUnsupported
}

func TestAPageBecomesAFileWithItsOffers(t *testing.T) {
	bare := &bareEditor{}
	v := &Viewer{Display: bare, Dir: store.Dir(t.TempDir())}
	require.NoError(t, v.Show(t.Context(), editor.Page{Title: "Explain ../F", Text: "It adds.", Conversation: "c"}))
	content, err := os.ReadFile(bare.asked)
	require.NoError(t, err)
	require.Equal(t, "It adds.\n", string(content))
	require.Regexp(t, `^It adds\.\n\nSaved as .*explain-f-\w+\.md$`, bare.told)
	offers, _ := (&Viewer{Dir: v.Dir}).Offers(bare.asked)
	require.Equal(t, []editor.Offer{{Title: "Follow up", Command: command.Chat{Conversation: "c"}}}, offers, "after a restart too")
}
