package main

import (
	"strings"
	"time"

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
