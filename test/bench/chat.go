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

// streaming compares the server's CPU time for an answer and for one ten times as long, at 2,000 tokens a second, in each of the forms that show one.
func (b *bench) streaming() {
	section := "## The loop\n\n" + strings.Repeat("`Total` walks the prices by index, as shop.go:6 shows, and so a < b holds. ", 5) +
		"\n\n- It reads each price once.\n- It adds it to `sum`.\n\n```go\n" + total + "\n```\n\n"
	answer := strings.Repeat(section, 6500/len(section))
	for _, form := range [][2]string{{"page", "a page"}, {"document", "a conversation's document"}, {"conversation", "a conversation's view"}} {
		row(fmt.Sprintf("CPU time for an answer of %d KB that streams to %s", len(answer)/100, form[1]),
			b.streamed(form[0], strings.Repeat(answer, 10)), "a tenth of it", b.streamed(form[0], answer))
	}
}

// streamed returns the CPU time that a warm server spends on one answer.
func (b *bench) streamed(form, answer string) time.Duration {
	options := editor.Options{Profile: editor.VSCode, Extensions: []string{form}}
	u := b.warm().NewUser(b, testenv.Setup{Editor: options, Files: testenv.Files{"shop.go": smallFile}}).Launch()
	defer func() { check(u.Close()) }()
	u.Handle(model.Sequence(done, model.Reply{Text: answer, Rate: 2000}))
	ask := func() { u.Open("shop.go").At("Total(").Run("explain", "") }
	ask()
	if u.AwaitEnd(); form == "document" {
		u.Run("chat")
		u.AwaitShown("Ready ·")
		ask = func() { u.Run("chat", "go on") }
	}
	return serverOf(u).spends(func() {
		ask()
		expect(u.AwaitEnd().End, "Answered")
	})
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
