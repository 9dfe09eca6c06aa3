package change_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/fake"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

func land(t *testing.T, e *fake.Engine, changes ...workspace.Change) editor.Outcome {
	return e.Changes.Land(t.Context(), change.Origin{ID: store.NewID(), Root: e.Root, Title: "Task"}, changes, "")
}

func TestApplyOverwritesNoTypingThatTheUserWasNotToldOf(t *testing.T) {
	e := fake.New(t)
	e.Settings.SetEditor([]byte(`{"edits": "review"}`))
	path := e.File("a.txt", "a typed\nb\nc typed\n")
	land(t, e, workspace.Change{Path: path, Base: "a\nb\nc\n", Text: "A\nb\nC\n"})
	require.ErrorContains(t, e.Do(command.Keep{}), "look at its diff")

	require.NoError(t, e.DoAt(path, 1, command.Diff{}))
	require.ErrorContains(t, e.Do(command.Keep{}), "look at its diff", "only one hunk was shown")
	require.NoError(t, e.DoAt(path, 1, command.Keep{}))
	require.Equal(t, "A\nb\nc typed\n", e.Text(path))
	require.Contains(t, lastMessage(e), "replaced later edits")
	require.Contains(t, marked(e, path), "A", "what it overwrote stays in sight")
	require.NoError(t, e.DoAt(path, 1, command.Revert{}))
	require.Equal(t, "a typed\nb\nc typed\n", e.Text(path))
}

func TestAnUnknownEditorGetsAnEditAgainOnlyIfItSkippedIt(t *testing.T) {
	for name, skips := range map[string]bool{"it reports late": false, "it skips": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := fake.New(t)
				path, sent := e.File("a.txt", "a\nb\n"), 0
				e.OnEdit = func(file document.Snapshot, edits []text.Edit) (editor.Receipt, error) {
					content := file.Text.String()
					if sent++; sent == 1 {
						content += "typed\n"
						e.Retype(path, content)
					}
					if sent > 1 || !skips {
						time.AfterFunc(time.Second, func() { e.Retype(path, text.Apply(content, edits...)) })
					}
					return editor.Unknown, nil
				}
				require.NoError(t, land(t, e, workspace.Change{Path: path, Base: "a\nb\n", Text: "a\nnew\nb\n"}).Err)
				require.Equal(t, "a\nnew\nb\ntyped\n", e.Text(path))
				require.Equal(t, skips, sent == 2)
			})
		})
	}
}

func TestARollbackThatCannotBeProvedIsOwnedUpTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := fake.New(t)
		a, b := e.File("a.txt", "a\n"), e.File("b.txt", "b\n")
		e.OnEdit = func(file document.Snapshot, _ []text.Edit) (editor.Receipt, error) {
			return editor.Accepted, map[string]error{b: errors.New("no")}[file.Path]
		}
		out := land(t, e, workspace.Change{Path: a, Base: "a\n", Text: "A\n"}, workspace.Change{Path: b, Base: "b\n", Text: "B\n"})
		require.Contains(t, out.String(), "a.txt may not have been taken back")
	})
}

func TestMarksGoWithAnUndoAndAreNotDoubledAfterIt(t *testing.T) {
	e := fake.New(t)
	var before strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&before, "old %d\nsame %[1]d\n", i)
	}
	c := workspace.Change{Path: e.File("a.txt", before.String()), Base: before.String(), Text: strings.ReplaceAll(before.String(), "old", "newer")}
	for range 2 {
		land(t, e, c)
		require.Len(t, e.Changes.Marks(e.Snapshot(c.Path)), 2000)
		e.Retype(c.Path, c.Base)
		require.Empty(t, e.Changes.Marks(e.Snapshot(c.Path)))
	}
}
