package actions

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

func (d *desk) deliverNow(changes ...workspace.Change) outcome {
	return d.land(d.t.Context(), origin{ID: newID(), Root: d.root, Title: "Task"}, changes, "")
}

func TestApplyOverwritesNoTypingThatTheUserWasNotToldOf(t *testing.T) {
	d := newDesk(t)
	d.Settings.SetEditor([]byte(`{"edits": "review"}`))
	path := d.file("a.txt", "a typed\nb\nc typed\n")
	d.deliverNow(workspace.Change{Path: path, Base: "a\nb\nc\n", Text: "A\nb\nC\n"})
	require.ErrorContains(t, d.do(Command{Name: "keep"}), "look at its diff")

	require.NoError(t, d.do(d.at("diff", path, 1)))
	require.ErrorContains(t, d.do(Command{Name: "keep"}), "look at its diff", "only one hunk was shown")
	require.NoError(t, d.do(d.at("keep", path, 1)))
	require.Equal(t, "A\nb\nc typed\n", d.textOf(path))
	require.NoError(t, d.do(d.at("revert", path, 1)))
	require.Equal(t, "a typed\nb\nc typed\n", d.textOf(path))
}

func TestAnUnknownEditorGetsAnEditAgainOnlyIfItSkippedIt(t *testing.T) {
	for name, skips := range map[string]bool{"it reports late": false, "it skips": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newDesk(t)
				path, sent := d.file("a.txt", "a\nb\n"), 0
				d.onEdit = func(file workspace.File, edits []text.Edit) (Receipt, error) {
					if sent++; sent == 1 {
						file.Text += "typed\n"
						d.retype(path, file.Text)
					}
					if sent > 1 || !skips {
						time.AfterFunc(time.Second, func() { d.retype(path, text.Apply(file.Text, edits...)) })
					}
					return Unknown, nil
				}
				require.NoError(t, d.deliverNow(workspace.Change{Path: path, Base: "a\nb\n", Text: "a\nnew\nb\n"}).err)
				require.Equal(t, "a\nnew\nb\ntyped\n", d.textOf(path))
				require.Equal(t, skips, sent == 2)
			})
		})
	}
}

func TestARollbackThatCannotBeProvedIsOwnedUpTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t)
		a, b := d.file("a.txt", "a\n"), d.file("b.txt", "b\n")
		d.onEdit = func(file workspace.File, _ []text.Edit) (Receipt, error) {
			return Accepted, map[string]error{b: errors.New("no")}[file.Path]
		}
		out := d.deliverNow(workspace.Change{Path: a, Base: "a\n", Text: "A\n"}, workspace.Change{Path: b, Base: "b\n", Text: "B\n"})
		require.Contains(t, out.sentence(), "a.txt may not have been taken back")
	})
}

func TestMarksGoWithAnUndoAndAreNotDoubledAfterIt(t *testing.T) {
	d := newDesk(t)
	var before strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&before, "old %d\nsame %[1]d\n", i)
	}
	change := workspace.Change{Path: d.file("a.txt", before.String()), Base: before.String(), Text: strings.ReplaceAll(before.String(), "old", "newer")}
	for range 2 {
		d.deliverNow(change)
		marks, _ := d.Marks(change.Path)
		require.Len(t, marks, 2000)
		d.retype(change.Path, change.Base)
		marks, _ = d.Marks(change.Path)
		require.Empty(t, marks)
	}
}

const twoMethods = "package a\n\nfunc (A) String() string { return \"a\" }\n\nfunc (B) String() string { return \"b\" }\n\nfunc Only() {}\n"

func TestAResultWaitsIfTheModeBecamePlanAndOutlivesAFailedRetry(t *testing.T) {
	d := newDesk(t)
	path := d.file("a.go", twoMethods)
	d.onRun = func(agent.Request) (agent.Result, error) {
		d.Settings.SetEditor([]byte(`{"mode": "plan"}`))
		return agent.Result{Text: "<find>Only</find><replace>Sole</replace>"}, nil
	}
	require.ErrorIs(t, d.do(d.at("refactor", path, 7)), ErrHeld)
	require.Equal(t, twoMethods, d.textOf(path))

	d.Settings.SetEditor(nil)
	d.onRun = func(agent.Request) (agent.Result, error) { return agent.Result{}, agent.ErrModel }
	require.ErrorIs(t, d.do(Command{Name: "retry"}), agent.ErrModel)
	require.Equal(t, 1, d.Status().Proposals)
	d.replies("<find>Only</find><replace>One</replace>")
	require.NoError(t, d.do(Command{Name: "retry"}))
	require.Contains(t, d.textOf(path), "func One()")
	require.Zero(t, d.Status().Proposals)
}

func TestAFollowUpHasNoMoreToolsThanItsTask(t *testing.T) {
	d := newDesk(t)
	d.replies("It is sound.")
	require.NoError(t, d.do(d.at("review", d.file("a.go", twoMethods), 7)))
	require.NoError(t, d.do(Command{Name: "chat", Instruction: "why?"}))
	require.NoError(t, d.do(Command{Name: "chat", Instruction: "@agent mend it"}))
	require.Len(t, d.requests[1].Tools, len(readTools))
	require.Equal(t, agent.OnlyOurs, d.requests[1].Reach)
	require.Len(t, d.requests[2].Tools, len(allTools))
}

func TestABlockReplacesOnlyAnUnambiguousNamesakeThatMayBeEdited(t *testing.T) {
	d := newDesk(t)
	file, err := d.locate(Command{Path: d.file("frozen.go", twoMethods)})
	require.NoError(t, err)
	for code, found := range map[string]bool{
		"func Only() { return }\n":                   true,
		"func (B) String() string { return \"\" }\n": false,
		"func Only() { more() }\n\nfunc more() {}\n": false,
	} {
		_, ok := d.namesake(file, code)
		require.Equal(t, found, ok, code)
	}
	require.Error(t, d.mayEdit(t.Context(), newConversation(d.root), file))
}

func TestComposeKeepsWhatWasTyped(t *testing.T) {
	for name, c := range map[string]struct{ shown, doc, want string }{
		"below":                 {"old\n", "old\n" + divider + "mine\n", "new\n" + divider + "mine\n"},
		"on the streaming line": {"yes old\n", "yes\n" + divider + "\n", "new\n" + divider + "yes\n"},
		"with no divider":       {"", "new\nmine\n", "new\n" + divider + "mine\n"},
	} {
		require.Equal(t, c.want, chatView{shown: c.shown}.compose(c.doc, "new\n"), name)
	}
}

func FuzzMentions(f *testing.F) {
	f.Add(`see @a.go:1-2, (@"b c":3) and @agent:plan.`)
	f.Add("```\n@no\n```\nme@example.com @x:99999999999")
	f.Fuzz(func(t *testing.T, message string) {
		for _, m := range mentions(message) {
			require.NotEmpty(t, m.name)
			require.Contains(t, message, m.name)
			require.True(t, 0 <= m.first && m.first <= m.last, "%+v", m)
		}
		for _, turn := range Turns(message) {
			require.LessOrEqual(t, turn.Span.End, len(message))
		}
	})
}

func TestMentions(t *testing.T) {
	require.Equal(t, []mention{{name: "a.go", first: 1, last: 2}, {name: "b c", first: 3, last: 3}, {name: "agent", which: "plan"}, {name: "d/e.py"}},
		mentions("see @a.go:1-2, (@\"b c\":3) @agent:plan me@example.com\n```\n@fenced\n```\nand @d/e.py."))
}

func TestAMessagePastTheLimitIsRefusedHoweverItIsSent(t *testing.T) {
	d := newDesk(t)
	c := newConversation(d.root)
	require.NoError(t, d.openChat(t.Context(), c))
	require.NoError(t, store.Replace(c.view.path, []byte(divider+strings.Repeat("x", maxSelection+1)), 0o600))
	for _, id := range []string{"", idQueue, idRaise} {
		require.ErrorContains(t, d.do(Command{Name: "send", Path: c.view.path, ID: id}), "longer than 256 KB")
	}
}
