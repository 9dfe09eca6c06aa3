package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// chat builds a real session of 400 messages, and opens it in a new server at 100 and at 400.
func (b *bench) chat() {
	reply := strings.Repeat("A sentence of a reply, with `code` in it.\n", 12)
	long := model.Reply{Text: reply, Usage: model.Usage{Input: 100, Output: 100}}
	s := b.newShop(b.warm(), smallFile, long)
	defer s.close()
	s.Script(long) // also for follow-ups, which have tools
	s.buffer.At("Total(prices").Run("explain", "")
	s.AwaitEnd()
	turns := 1
	shown := func(state editor.State) bool {
		return len(state.Shown) > 0 && strings.Count(state.Buffers[state.Shown[len(state.Shown)-1]], "## You\n") == turns &&
			strings.Contains(state.Buffers[state.Shown[len(state.Shown)-1]], "Ready ·")
	}
	var opened []time.Duration
	var streamed size
	for _, messages := range []int{100, 400} {
		for 2*turns < messages {
			s.Forget()
			s.Run("chat", "go on")
			turns++
			s.AwaitEnd()
			streamed = 0
			for _, edit := range s.Await("the turn", shown).Edits {
				streamed += size(len(edit.Raw))
			}
		}
		opened = append(opened, medians(5, func() time.Duration {
			s.close()
			s.Launch()
			return timed(func() {
				s.Run("chat")
				s.Await("the transcript", shown)
			})
		})...)
	}
	row("Open a session of 400 messages", opened[1], "one of 100", opened[0])
	state := s.State()
	row("Bytes of edits in its last turn", streamed, "the document", size(len(state.Buffers[state.Shown[0]])))
}

// streaming compares the server's CPU time for an answer and for one ten times as long, at 1,000
// tokens a second, in each of the forms that show one. All six stream at once, each to a server of its own.
func (b *bench) streaming() {
	section := "## The loop\n\n" + strings.Repeat("`Total` walks the prices by index, as shop.go:6 shows, and so a < b holds. ", 5) +
		"\n\n- It reads each price once.\n- It adds it to `sum`.\n\n```go\n" + total + "\n```\n\n"
	answer := strings.Repeat(section, 6000/len(section))
	forms := [][2]string{{"page", "a page"}, {"document", "a conversation's document"}, {"conversation", "a conversation's view"}}
	var users []*testenv.User
	var asks []func()
	for _, form := range forms {
		for _, times := range []int{10, 1} {
			options := editor.Options{Profile: editor.VSCode, Extensions: form[:1], Timeout: 5 * time.Minute}
			u := b.warm().NewUser(b, testenv.Setup{Editor: options, Files: testenv.Files{"shop.go": smallFile}}).Launch()
			u.Handle(model.Sequence(done, model.Reply{Text: strings.Repeat(answer, times), Rate: 1000}))
			ask := func() { u.Open("shop.go").At("Total(").Run("explain", "") }
			ask()
			if u.AwaitEnd(); form[0] == "document" {
				u.Run("chat")
				u.AwaitShown("Ready ·")
				ask = func() { u.Run("chat", "go on") }
			}
			users, asks = append(users, u), append(asks, ask)
		}
	}
	spent := make([]time.Duration, len(users))
	for i, u := range users {
		spent[i] = -serverOf(u).settle()
		asks[i]()
	}
	for i, u := range users {
		expect(u.AwaitEnd().End, "Answered")
		spent[i] += serverOf(u).settle()
		check(u.Close())
	}
	for i, form := range forms {
		row(fmt.Sprintf("CPU time for an answer of %d KB that streams to %s", len(answer)/100, form[1]), spent[2*i], "a tenth of it", spent[2*i+1])
	}
}

// sessionSearch looks for a word that a tenth of the titles have.
func (b *bench) sessionSearch() {
	s := b.newShop(b.warm(), smallFile, instant)
	defer s.close()
	var took []time.Duration
	made := 0
	for _, sessions := range []int{100, 1000} {
		for ; made < sessions; made++ {
			title := fmt.Sprintf("Mend part%d of order %d", made%10, made)
			check(s.env.OpenCode.Call(context.Background(), http.MethodPost, "/api/session", object{"location": object{"directory": s.Dir}, "title": title}, nil))
		}
		took = slices.Concat(took, medians(9, func() time.Duration {
			var found []struct{ Title string }
			defer func() { expect(fmt.Sprintf("%d found", len(found)), fmt.Sprintf("%d found", sessions/10)) }()
			return timed(func() { check(s.Call(editor.Name+"/sessions", object{"query": "part7 mend"}, &found)) })
		}))
	}
	row("Search 1,000 sessions", took[1], "100", took[0])
}
