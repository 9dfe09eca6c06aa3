package actions_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/fake"
)

// withFormat1 runs a test on the released files. On synctest's clock they are never too old to be offered.
func withFormat1(t *testing.T, test func(e *fake.Engine, shop string)) {
	archive, err := txtar.ParseFile("testdata/stored/format1.txtar")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		e := fake.New(t)
		fill := strings.NewReplacer("$ROOT", e.Root, "$CACHE", string(e.Cache), "$KEY", store.Key(e.Root))
		for _, f := range archive.Files {
			top, name, _ := strings.Cut(fill.Replace(f.Name), "/")
			path := filepath.Join(map[string]string{"project": e.Root, "cache": string(e.Cache)}[top], name)
			require.NoError(t, store.Dir(filepath.Dir(path)).Write(filepath.Base(path), []byte(fill.Replace(string(f.Data)))))
		}
		test(e, filepath.Join(e.Root, "shop.go"))
	})
}

func TestReleasedResultsCanBeAppliedAndReverted(t *testing.T) {
	withFormat1(t, func(e *fake.Engine, shop string) {
		require.NoError(t, e.Do(command.Keep{}))
		require.Contains(t, e.Text(shop), "for _, price := range prices")
		require.NoError(t, e.Do(command.Revert{Result: "iuvsis5b4g"}))
		require.Contains(t, e.Text(shop), "return n / 2")
		require.NoFileExists(t, filepath.Join(e.Root, "docs", "notes.txt"))
		notes, err := os.ReadFile(filepath.Join(e.Root, "notes.txt"))
		require.NoError(t, err)
		require.Equal(t, "one\r\ntwo\r\n", string(notes))
	})
}

func TestAReleasedProposalCanBeRetried(t *testing.T) {
	withFormat1(t, func(e *fake.Engine, shop string) {
		e.Replies("<find>sum := 0</find><replace>var sum int</replace>")
		require.NoError(t, e.Do(command.Retry{}))
		require.Contains(t, e.Seen().Requests[0].Prompt.String(), "<target>// Total adds")
		require.Contains(t, e.Text(shop), "var sum int")
		require.Zero(t, e.Status().Proposals)
	})
}

func TestAReleasedConversationGoesOn(t *testing.T) {
	for _, fromItsDocument := range []bool{false, true} {
		withFormat1(t, func(e *fake.Engine, _ string) {
			var at document.Location
			if fromItsDocument {
				at.Path = e.Cache.Path("chats/upu7dvluam/refactor-total-in-shop-go.opencode.md")
			}
			e.Replies("It is shorter.")
			require.NoError(t, e.Run(e.Work, at, command.Chat{Instruction: "why?"}))
			request := e.Seen().Requests[0]
			require.Equal(t, "ses_d2817b1adffevmF6NOqMsU7LCp", request.Session)
			require.Contains(t, request.Prompt.String(), "<target>// Total adds")
			require.Empty(t, request.Tools)
		})
	}
}

func TestReleasedGrantsHold(t *testing.T) {
	withFormat1(t, func(e *fake.Engine, _ string) {
		var options []string
		e.OnAsk = func(q editor.Question) ([]string, error) {
			options = q.Options
			return nil, nil
		}
		require.NoError(t, e.Do(command.Permissions{}))
		require.Equal(t, []string{"Keep them all", "Revoke: echo checked"}, options)
	})
}
