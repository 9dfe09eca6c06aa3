package e2e_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// A rename of Half takes an edit in each of two files.
const caller = "package shop\n\nvar Price = Half(10)\n"

var (
	renameDefinition = edit("shop.go", "func Half", "func Halve")
	renameCall       = edit("use.go", "Half(", "Halve(")
	noFunds          = model.Reply{Status: http.StatusPaymentRequired, Text: "no credit"}
)

// failHalfway leaves the first half of the rename waiting.
func failHalfway(t *testing.T, o editor.Options) (*testenv.User, *editor.Buffer) {
	t.Helper()
	u, b := openShop(t, o, "use.go", caller)
	u.Handle(model.Sequence(renameDefinition, noFunds))
	b.At("Half").Run("agent", "rename Half to Halve")
	require.Regexp(t, `^Failed .*add credit.*shop\.go wait for your review`, u.AwaitEnd().End)
	require.Equal(t, source, b.Text())
	return u, b
}

func requireRenamed(t *testing.T, u *testenv.User, b *editor.Buffer, typed string) {
	t.Helper()
	require.Contains(t, u.AwaitEnd().End, "Changed 2 files")
	require.Equal(t, typed+swap(source, "Half", "Halve"), b.Text())
	require.Equal(t, swap(caller, "Half", "Halve"), u.Open("use.go").Text())
	require.False(t, b.At("Halve").Actions().Has("Apply"), "the proposal has gone")
	require.False(t, b.At("Halve").Actions().Has("Continue"))
}

func TestCoreAFailedTaskIsContinuedFromItsChanges(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := failHalfway(t, o)
		b.TypeBefore("", "// typed since\n")
		route := u.Handle(model.Sequence(read("shop.go"), renameCall, say("Renamed.")))
		click(t, u, b.At("func Half"), "Continue")
		requireRenamed(t, u, b, "// typed since\n")
		first := route.Requests()[0]
		require.Contains(t, first.Text(), "rename Half to Halve", "it is the same session")
		require.Contains(t, first.Prompt(), "<target>func Halve(")
		require.Regexp(t, `(?s)typed since.*func Halve\(`, route.Requests()[1].Result())

		u.Run("continue")
		u.AwaitTold("no stopped task")
	}, editor.VSCode, editor.Helix)
}

func TestAFollowUpCarriesOnFromACancelledTaskAcrossARestart(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*testing.T, *testenv.User){
		"Cancel": func(t *testing.T, u *testenv.User) {
			u.Run("cancel")
			require.Regexp(t, `^Cancelled .*shop\.go wait for your review`, u.AwaitEnd().End)
		},
		"quitting": func(*testing.T, *testenv.User) {},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, b := openShop(t, editor.Options{Profile: editor.Neovim}, "use.go", caller)
			route := u.Handle(model.Sequence(renameDefinition, model.Reply{Silent: true}))
			b.At("Half").Run("agent", "rename Half to Halve")
			u.AwaitRequest(route, 1)
			stop(t, u)
			require.NoError(t, u.Close())

			b = u.Launch().Open("shop.go")
			require.True(t, b.AwaitMark("proposal", map[string]string{"Cancel": "cancelled", "quitting": "closed or reloaded"}[name]).Actions().Has("Continue"))
			u.Handle(model.Sequence(renameCall, say("Renamed.")))
			u.Run("chat", "continue")
			requireRenamed(t, u, b, "")
		})
	}
}

func TestAfterAKilledServerTheModelIsToldThatItsChangesAreLost(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Neovim}, "use.go", caller)
	route := u.Handle(model.Sequence(renameDefinition, model.Reply{Silent: true}))
	b.At("Half").Run("agent", "rename Half to Halve")
	request := u.AwaitRequest(route, 1)
	require.NoError(t, u.Server.Process.Kill())
	require.Error(t, u.Wait())
	awaitDropped(t, request)

	b = u.Launch().Open("shop.go")
	route = u.Handle(model.Sequence(renameDefinition, renameCall, say("Renamed.")))
	u.Run("continue")
	requireRenamed(t, u, b, "")
	require.Contains(t, route.Requests()[0].Prompt(), "are lost")
	u.Run("chat", "thanks")
	require.NotContains(t, u.AwaitRequest(route, 3).Prompt(), "are lost")
}

func TestAQuestionAboutHalfAChangeDoesNotLandIt(t *testing.T) {
	t.Parallel()
	u, b := failHalfway(t, editor.Options{Profile: editor.Helix})
	u.Handle(model.Sequence(say("The credit ran out.")))
	u.Run("chat", "what went wrong?")
	require.Contains(t, u.AwaitEnd().End, "still wait")
	require.Equal(t, source, b.Text())

	u.Handle(model.Sequence(renameCall, noFunds))
	u.Run("continue")
	require.Contains(t, u.AwaitEnd().End, "shop.go, use.go wait")
	u.Handle(model.Sequence(say("It was all done.")))
	u.Run("continue")
	requireRenamed(t, u, b, "")
}

func TestWhatTheUserDiscardsStaysOut(t *testing.T) {
	t.Parallel()
	t.Run("before the follow-up", func(t *testing.T) {
		t.Parallel()
		u, b := failHalfway(t, editor.Options{Profile: editor.Helix})
		click(t, u, b.AwaitMark("proposal"), "Discard")
		awaitMarks(u, b, 1)
		route := u.Handle(model.Sequence(read("shop.go"), say("I see that it is gone.")))
		u.Run("continue")
		u.AwaitEnd()
		require.Contains(t, route.Requests()[0].Prompt(), "applied or discarded")
		require.Contains(t, route.Requests()[1].Result(), "func Half(")
		require.Empty(t, u.State().Edits)
	})
	t.Run("while it runs", func(t *testing.T) {
		t.Parallel()
		u, b := failHalfway(t, editor.Options{Profile: editor.Helix})
		last, release := held(say("Renamed."))
		route := u.Handle(model.Sequence(renameCall, last))
		u.Run("continue")
		u.AwaitRequest(route, 1)
		b.AwaitMark("working")
		click(t, u, b.AwaitMark("proposal"), "Discard")
		awaitMarks(u, b, 1)
		release()
		require.Contains(t, u.AwaitEnd().End, "you decided on its earlier changes")
		require.Empty(t, u.State().Edits)
	})
}

func TestAFollowUpAddsToAProposalThatWaitsForReview(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Settings: testenv.Settings{"edits": "review"}, Extensions: []string{"status"}}, "use.go", caller)
	u.Handle(model.Sequence(renameDefinition, say("Renamed."), renameCall, say("There too.")))
	b.At("Half").Run("agent", "rename Half to Halve")
	u.AwaitEnd()
	u.Run("chat", "you missed a call")
	require.Contains(t, u.AwaitEnd().End, "Proposes to change 2 files")
	u.Await("one proposal", func(s editor.State) bool { return s.Status.Running == 0 && s.Status.Proposals == 1 })
}

func TestALimitHoldsTheWorkWithContinue(t *testing.T) {
	t.Parallel()
	t.Run("the agent's steps", func(t *testing.T) {
		t.Parallel()
		u, b := openShop(t, editor.Options{Profile: editor.VSCode}, "use.go", caller, "opencode.json", `{"agent": {"build": {"steps": 3}}}`)
		u.Handle(model.Sequence(read("shop.go"), renameDefinition, say("The call is left."), renameCall, say("Renamed.")))
		b.At("Half").Run("agent", "rename Half to Halve")
		require.Regexp(t, "Nothing was applied, as the agent used up the `steps`", u.AwaitEnd().End)
		require.Equal(t, source, b.Text())
		u.Answer(u.AwaitPrompt("used up"), "Continue")
		requireRenamed(t, u, b, "")
	})
	t.Run("the budget", func(t *testing.T) {
		t.Parallel()
		u, b := openShop(t, editor.Options{Profile: editor.Helix, Settings: testenv.Settings{"budget": testenv.Settings{"cost": 0.1}}}, "use.go", caller)
		costly := read("shop.go")
		costly.Usage = model.Usage{Input: 50_000}
		u.Handle(model.Sequence(renameDefinition, costly, model.Reply{Silent: true}))
		b.At("Half").Run("agent", "rename Half to Halve")
		answer(t, u, b, "reached its budget", "Stop")
		require.Contains(t, u.AwaitEnd().End, "stopped at its budget")
		u.Handle(model.Sequence(renameCall, say("Renamed.")))
		click(t, u, b.AwaitMark("proposal"), "Continue")
		requireRenamed(t, u, b, "")
	})
}

func TestAStoppedReviewKeepsItsFindingsAcrossARestart(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix, Settings: testenv.Settings{"budget": testenv.Settings{"cost": 0.1}}})
	costly := read("shop.go")
	costly.Usage = model.Usage{Input: 50_000}
	u.Handle(model.Sequence(found(5, "It may overflow."), found(6, "Use range."), costly, model.Reply{Silent: true}))
	b.Select(oldTotal+"\n\n"+half).Run("review", "")
	answer(t, u, b, "reached its budget", "Stop")
	require.Regexp(t, `2 findings in shop.go.*unfinished, as the task was stopped at its budget`, u.AwaitEnd().End)
	b.AwaitMark("Use range").Actions().Click("Dismiss")
	awaitMarks(u, b, 1)
	require.NoError(t, u.Close())
	stored, err := filepath.Glob(filepath.Join(u.Home, "cache", "opencode-lsp", "findings", "*", "*"))
	require.NoError(t, err)
	require.Len(t, stored, 1)
	requirePrivate(t, u, stored[0])

	u.Write("shop.go", "// pulled\n"+source)
	b = u.Launch().Open("shop.go")
	require.Equal(t, 5, b.AwaitMark("may overflow").Range.Start.Line)
	u.Handle(model.Sequence(found(6, "It may overflow."), found(13, "It rounds down."), say("That is all.")))
	u.Run("continue")
	require.Contains(t, u.AwaitEnd().End, "2 findings")
	b.AwaitMark("That is all.").Actions().Click("Read the summary")
	b.AwaitMark("rounds down")
	awaitMarks(u, b, 2)

	u.Handle(model.Sequence(found(13, "Name it Halve."), noFunds))
	b.At("Half").Run("review", "")
	require.Regexp(t, `^Failed .*Kept its 1 finding`, u.AwaitEnd().End)
	b.AwaitMark("Name it Halve")

	require.NoError(t, u.Close())
	b = u.Launch().Open("shop.go")
	awaitMarks(u, b, 3)
	u.Handle(model.Sequence(say("It is sound.")))
	b.At("Half").Run("review", "")
	require.Contains(t, u.AwaitEnd().End, "No findings")
	b.AwaitNoMarks()
	require.NoFileExists(t, stored[0])
}

func TestContinueOutlastsALaterTaskAndARestart(t *testing.T) {
	t.Parallel()
	for name, killed := range map[string]bool{"Cancelled": false, "Cut off": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, b := openShop(t, editor.Options{Profile: editor.Helix})
			route := u.Handle(model.Sequence(found(5, "It may overflow."), model.Reply{Silent: true}))
			b.At("Total(").Run("review", "")
			request := u.AwaitRequest(route, 1)
			if !killed {
				u.Run("cancel")
				u.AwaitEnd()
			}
			u.Script(say("It halves."))
			b.At("Half").Run("explain", "")
			u.AwaitTold("Answered")
			if killed {
				require.NoError(t, u.Server.Process.Kill())
				require.Error(t, u.Wait())
				awaitDropped(t, request)
			} else {
				require.NoError(t, u.Close())
			}

			b = u.Launch().Open("shop.go")
			last, release := held(say("That is all."))
			route = u.Handle(model.Sequence(found(6, "Use range."), last))
			b.At("Half").Run("more", "")
			answer(t, u, b, "OpenCode", "Continue: Review Total")
			require.Equal(t, killed, strings.Contains(u.AwaitRequest(route, 0).Prompt(), "are lost"))
			require.True(t, b.AwaitMark("working").Actions().Has("Cancel Review"))
			release()
			require.Contains(t, u.AwaitEnd().End, map[bool]string{false: "2 findings", true: "1 finding"}[killed])

			require.NoError(t, u.Close())
			u.Launch().Open("shop.go")
			u.Run("chat")
			require.Regexp(t, `(?s)Reported on.*\*`+name+`.*Continue from.*Reported on.*That is all\.\s+- .shop.go:6. Use range\.\s+\*\d finding`, u.AwaitShown("That is all."))
			u.Script(say("You are welcome."))
			u.Run("chat", "thanks")
			require.Equal(t, `Chat "thanks"`, u.AwaitEnd().Title)
		})
	}
}

func TestARetriedTaskIsNoLongerThereToContinue(t *testing.T) {
	t.Parallel()
	u, b := failHalfway(t, editor.Options{Profile: editor.Helix})
	u.Handle(model.Sequence(renameDefinition, renameCall, say("Renamed.")))
	u.Run("retry")
	requireRenamed(t, u, b, "")
	require.NoError(t, u.Close())
	_, said := cli(t, u, 2, "run", "continue", "--write")
	require.Contains(t, said, "no stopped task")
}

func TestAnEmptyLastReplyIsNotTakenForDone(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Files: shop("use.go", caller)})
	first := renameDefinition
	first.Text = "First the definition."
	u.Handle(model.Sequence(first, say(""), say("")))
	_, said := cli(t, u, 3, "run", "agent", "rename", "--write")
	require.Contains(t, said, "without saying that it had finished")
	require.Contains(t, said, howToFinish)
	require.Equal(t, shop("use.go", caller), u.Disk())

	route := u.Handle(model.Sequence(say(""), renameCall, say("Renamed.")))
	cli(t, u, 0, "run", "continue", "--write")
	require.Contains(t, route.Requests()[1].Prompt(), "Your reply was empty")
	require.Equal(t, renamedShop(), u.Disk())
}
