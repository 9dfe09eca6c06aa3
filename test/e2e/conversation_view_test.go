package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/xslices"
)

var withView = editor.Options{Profile: editor.VSCode, Extensions: []string{"ask", "page", "status", "conversation"}}

// longAnswer has every kind of block. Only the last could take the place of Total.
var longAnswer = strings.Repeat("`Total` walks the slice_of_prices by index, as shop.go:6 shows; a List<T> or nowhere.go:3 would <b>not</b> help.\n\n", 20) +
	"```sh\ngo test ./...\n```\n\n```\nok  \tshop\t0.002s\n```\n\n```\ngo run . --total\n```\n\n" +
	"```go\n func Total(prices []int) int {\n-\tsum := 0\n+\tvar sum int\n }\n```\n\n```python\ndef Total(prices):\n    return sum(prices)\n```\n\n" +
	"```go\nsum := Total([]int{1, 2})\n```\n\n```go\nfunc main() {\n\tprices := []int{1}\n\tprintln(Total(prices))\n}\n```\n\n" +
	"It is now:\n\n```go\n" + oldTotal + "\n```\n\nBetter:\n\n```go\n" + newTotal + "\n```\n\nThat is all."

// endless is a reply that never gets past its text.
func endless(text string) model.Reply { return model.Reply{Text: text, Hold: make(chan struct{})} }

// inView waits until the conversation in view is as wanted.
func inView(u *testenv.User, what string, holds func(editor.Conversation) bool) editor.Conversation {
	s := u.Await(what, func(s editor.State) bool { return s.InView != "" && holds(s.Conversations[s.InView]) })
	return s.Conversations[s.InView]
}

// idleAfter waits until the conversation in view has that many ended turns, and none that runs.
func idleAfter(u *testenv.User, turns int) editor.Conversation {
	return inView(u, fmt.Sprint(turns, " turns to end"), func(c editor.Conversation) bool {
		return c.Header.State == "idle" && len(ofKind(c, "outcome", "error")) == turns
	})
}

func ofKind(c editor.Conversation, kinds ...string) []editor.ChatItem {
	return xslices.Filter(c.Items, func(item editor.ChatItem) bool { return slices.Contains(kinds, item.Kind) })
}

func textsOf(items []editor.ChatItem) []string {
	return xslices.Map(items, func(item editor.ChatItem) string { return item.Text + item.Title })
}

func titlesOf(offers []editor.Offer) []string {
	return xslices.Map(offers, func(o editor.Offer) string { return o.Title })
}

func named(t *testing.T, offers []editor.Offer, title string) editor.Offer {
	t.Helper()
	require.Contains(t, titlesOf(offers), title)
	return offers[slices.Index(titlesOf(offers), title)]
}

func TestCoreAnAnswerStreamsIntoAViewAndIsApplied(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, withView)
	route := u.Handle(model.Sequence(model.Reply{Reasoning: "Look at the loop.", Text: longAnswer, Rate: 1000}, say("Yes.")))
	b.At("Total(").Run("explain", "")
	c := idleAfter(u, 1)
	require.Equal(t, "beside", c.Show)
	require.Empty(t, u.State().Pages)
	require.Empty(t, u.State().Shown)
	require.Equal(t, []string{"Explain Total in shop.go.", "Look at the loop.", longAnswer}, textsOf(c.Items)[:3])
	require.Equal(t, []string{"Total in shop.go", "test/main", "build"}, titlesOf([]editor.Offer{c.Header.Target, c.Header.Model, c.Header.Mode}))
	require.Positive(t, c.Header.Cost*float64(c.Header.Context*c.Header.ContextLimit))
	require.Less(t, c.Bytes, 8*len(longAnswer)+16<<10, "the text is sent once")

	text := c.Items[2]
	require.Equal(t, []string{"shop.go:6"}, titlesOf(text.Links))
	require.Len(t, text.Blocks, 1)
	require.Equal(t, "Better:", strings.Split(longAnswer, "\n")[text.Blocks[0].Line-2])
	u.Take(text.Blocks[0].Apply, "")
	b.AwaitText(refactored)
	u.Take(text.Links[0], "")
	u.Await("the link's file", func(s editor.State) bool { return slices.Contains(s.Shown, b.Path()) })

	t.Log("completion, Add to chat, and a message that is refused")
	var found []struct {
		Label      string
		Start, End int
	}
	require.NoError(t, u.Call("opencode-lsp/complete", map[string]any{"id": c.ID, "text": "😀 @shop. and", "offset": 9}, &found))
	require.Equal(t, "[{@shop.go 3 9}]", fmt.Sprint(found))
	b.Select("return n / 2").Run("addToChat", "")
	inView(u, "the mention", func(c editor.Conversation) bool { return c.Input == "@shop.go:13\n" && c.Show == "focus" })
	u.Take(c.Header.Send[0], "/model none")
	inView(u, "the message back", func(c editor.Conversation) bool { return strings.HasSuffix(c.Input, "/model none") })

	t.Log("its own model and mode")
	u.Take(c.Header.Model, "")
	models := u.AwaitPrompt("model for this conversation")
	require.Equal(t, []string{"test/main (current)", "test/other"}, models.Options)
	u.Answer(models, "test/other")
	u.Take(c.Header.Send[0], "/mode plan")
	inView(u, "both picks", func(c editor.Conversation) bool {
		return c.Header.Model.Title == "test/other" && c.Header.Mode.Title == "plan" && c.Items[2].Blocks == nil
	})
	u.Take(named(t, c.Header.Send, "Send to the agent"), "is it right?")
	idleAfter(u, 2)
	require.Equal(t, "other", route.Requests()[1].Model)
	require.Empty(t, route.Requests()[1].Tool("edit"))
}

func TestAViewShowsToolsQuestionsAndWhatChanged(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, withView)
	delegate := func(r model.Request, name, file string) model.Call {
		errand := name + " errand for " + u.Home
		shared.Model.Handle(errand, model.Script(read(file), say(name+" is done.")))
		if r.Tool("task") != "" {
			return model.Call{Name: "task", Arguments: model.Args{"subagent_type": "general", "description": name, "prompt": errand}}
		}
		return model.Call{Name: "subagent", Arguments: model.Args{"agent": "general", "description": name, "prompt": errand}}
	}
	u.Handle(func(r model.Request) model.Reply {
		return []model.Reply{
			{Calls: []model.Call{delegate(r, "One", "shop.go"), delegate(r, "Two", "go.mod")}},
			{Calls: slices.Concat(shell("touch yes_please").Calls, shell("rm -r no_thanks").Calls)},
			edit("shop.go", "n / 2", "n >> 1"), say("Halved in `shop.go`."),
		}[r.Step]
	})
	u.Run("send", map[string]any{"text": "shift it"})
	asked := ""
	for range 2 {
		c := inView(u, "a question", func(c editor.Conversation) bool { return len(c.Waiting) > 0 && c.Waiting[0].ID != asked })
		require.Equal(t, "waiting", c.Header.State)
		require.Equal(t, []string{"Stop"}, titlesOf(c.Header.Offers))
		require.NotContains(t, strings.Join(textsOf(c.Items), "\n"), "Running")
		question := c.Waiting[0]
		u.Take(named(t, question.Offers, map[bool]string{true: "Reject", false: "Allow once"}[strings.Contains(question.Text, "no_thanks")]), "")
		asked = question.ID
	}
	c := idleAfter(u, 1)
	require.Empty(t, c.Waiting)
	calls := func(c editor.Conversation, parent string) (all []string) {
		for _, item := range ofKind(c, "tool", "subagent") {
			if item.Parent == parent {
				all = append(all, item.State+": "+item.Title)
			}
		}
		return all
	}
	want := []string{"done: Delegated One", "done: Delegated Two", "done: Ran touch yes_please", "rejected: Not allowed to run rm -r no_thanks", "done: Edited shop.go"}
	require.ElementsMatch(t, want, calls(c, ""))
	for _, sub := range ofKind(c, "subagent") {
		require.Equal(t, []string{"done: Read " + map[string]string{"Delegated One": "shop.go", "Delegated Two": "go.mod"}[sub.Title]}, calls(c, sub.ID))
	}
	outcome := ofKind(c, "outcome")[0]
	require.Contains(t, fmt.Sprint(outcome.Files), "{shop.go 1 1 ")
	u.Take(named(t, outcome.Offers, "Revert"), "")
	b.AwaitText(source)
	inView(u, "Revert to go", func(c editor.Conversation) bool {
		return !slices.Contains(titlesOf(ofKind(c, "outcome")[0].Offers), "Revert")
	})

	t.Log("from OpenCode's history")
	require.NoError(t, u.Close())
	u.Launch().Run("chat")
	c = idleAfter(u, 1)
	require.ElementsMatch(t, want, calls(c, ""))
	require.Contains(t, fmt.Sprint(ofKind(c, "outcome")[0].Files), "{shop.go 1 1 ")
}

func TestAViewSteersStopsAndKeepsItsQueueAcrossReloads(t *testing.T) {
	t.Parallel()
	u, _ := openShop(t, withView)
	hold := make(chan struct{})
	first := model.Reply{Text: "Look:\n\n```go\nfunc Tot", Hold: hold, Rest: "al() {}\n```\n"}
	route := u.Handle(model.Sequence(first, say("Briefly."), endless("Half a"), endless("Another half"), say("At last.")))
	writes := func(words string) editor.Conversation {
		return inView(u, words, func(c editor.Conversation) bool { return strings.HasSuffix(strings.Join(textsOf(c.Items), ""), words) })
	}
	u.Run("send", map[string]any{"text": "start"})
	c, turns := writes("func Tot"), 1
	if u.Take(c.Header.Send[0], "be brief"); shared.OpenCode.V1 {
		require.Equal(t, []string{"Queue"}, titlesOf(c.Header.Send))
		inView(u, "the queue", func(c editor.Conversation) bool { return len(c.Waiting) == 1 })
		turns++
	} else {
		writes("be brief")
	}
	close(hold)
	c = idleAfter(u, turns)
	require.Equal(t, []string{"start", "Look:\n\n```go\nfunc Total() {}\n```\n", "be brief", "Briefly."}, textsOf(ofKind(c, "user", "steer", "text")))

	t.Log("Withdraw and Stop give messages back")
	u.Take(c.Header.Send[0], "more")
	queue := named(t, writes("Half a").Header.Send, "Queue")
	for i, message := range []string{"one", "two"} {
		u.Take(queue, message)
		c = inView(u, "the queue", func(c editor.Conversation) bool { return len(c.Waiting) == i+1 })
	}
	u.Take(named(t, c.Waiting[0].Offers, "Withdraw"), "")
	inView(u, "the first back", func(c editor.Conversation) bool { return c.Input == "one" && len(c.Waiting) == 1 })
	u.Take(named(t, c.Header.Offers, "Stop"), "")
	c = inView(u, "the second back", func(c editor.Conversation) bool { return c.Input == "onetwo" && c.Header.State == "idle" })

	t.Log("the window is reloaded while a turn runs")
	u.Take(c.Header.Send[0], "again")
	writes("Another half")
	u.Take(queue, "and then this")
	inView(u, "the queue", func(c editor.Conversation) bool { return len(c.Waiting) == 1 })
	require.NoError(t, u.Close())
	var known bool
	require.NoError(t, u.Launch().Call("opencode-lsp/transcript", map[string]any{"id": c.ID}, &known))
	require.True(t, known)
	c = u.Await("all of it", func(s editor.State) bool { return s.Conversations[c.ID].Items != nil }).Conversations[c.ID]
	require.Equal(t, "idle", c.Header.State)
	require.Subset(t, textsOf(c.Items), []string{"start", "Briefly.", "again"})
	require.Contains(t, c.Items[len(c.Items)-1].Text, "Stopped, as the editor was closed or reloaded")
	require.Equal(t, []string{"and then this"}, textsOf(c.Waiting))
	require.Len(t, route.Requests(), 4, "nothing is sent unasked")
	u.Take(named(t, c.Waiting[0].Offers, "Send now"), "")
	require.Contains(t, lastMessage(u.AwaitRequest(route, 4)), "and then this")
	require.NoError(t, u.Call("opencode-lsp/transcript", map[string]any{"id": "../none"}, &known))
	require.False(t, known)
}

func TestCoreSessionsAreSearchedForkedRenamedAndDeleted(t *testing.T) {
	t.Parallel()
	u, _ := openShop(t, withView)
	route := u.Handle(model.Sequence(say("First."), say("Second."), say("Other."), say("Still here.")))
	type session struct {
		ID, Title string
		Open      editor.Offer
		Offers    []editor.Offer
	}
	search := func(query string) (found []session) {
		require.NoError(t, u.Call("opencode-lsp/sessions", map[string]any{"query": query}, &found))
		return found
	}
	u.Run("send", map[string]any{"text": "Rounding of prices"})
	u.Take(idleAfter(u, 1).Header.Send[0], "the wrong way")
	original := idleAfter(u, 2)
	u.Take(named(t, ofKind(original, "user")[1].Offers, "Fork from here"), "")
	fork := inView(u, "the fork", func(c editor.Conversation) bool { return c.ID != original.ID })
	require.Equal(t, []string{"Rounding of prices", "First."}, textsOf(ofKind(fork, "user", "text")))
	require.Equal(t, "the wrong way", fork.Input)
	u.Take(fork.Header.Send[0], "the right way")
	idleAfter(u, 2)
	require.Contains(t, route.Requests()[2].Text(), "First.")
	require.NotContains(t, route.Requests()[2].Text(), "wrong way")

	require.NoError(t, u.Close())
	u.Launch()
	require.Len(t, search("PRICES rounding"), 2)
	require.Empty(t, search("prices tax"))
	u.Take(named(t, search("fork")[0].Offers, "Rename…"), "")
	u.Answer(u.AwaitPrompt("new title", "Fork of Rounding"), "Über 100% & more")
	u.Await("the new title", func(s editor.State) bool { return s.Conversations[fork.ID].Header.Title == "Über 100% & more" })
	require.Len(t, search("über 100% &"), 1)

	remove := named(t, search("rounding")[0].Offers, "Delete…")
	u.Take(remove, "")
	u.Answer(u.AwaitPrompt("Delete"), "Keep it")
	require.Len(t, search(""), 2)
	u.Take(remove, "")
	confirm := u.AwaitPrompt("cannot be undone")
	u.Answer(confirm, confirm.Options[1])
	u.Await("it to close", func(s editor.State) bool { return s.Conversations[original.ID].Closed })
	u.Take(original.Header.Send[0], "anyone?")
	u.Await("the message back", func(s editor.State) bool { return s.Conversations[original.ID].Input == "anyone?" })

	left := search("")
	require.Len(t, left, 1, "a fork outlives its source")
	u.Take(left[0].Open, "")
	u.Take(idleAfter(u, 2).Header.Send[0], "go on")
	require.Contains(t, u.AwaitRequest(route, 3).Text(), "First.")
}
