package task

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// finish takes a task off the books, and reports its outcome.
func (t *Task) finish(out editor.Outcome, took time.Duration) {
	r, state := t.runner, t.State()
	bill := fmt.Sprintf("(%.1f s, %s)", took.Seconds(), phrase.Dollars(state.Usage.Cost))
	if len(out.Details) > 0 || t.hasUnseenWords() {
		out.Level = max(out.Level, editor.Info)
	}
	message, lead := out.Summary+" "+bill+".", ""
	var failure []*note
	switch {
	case errors.Is(out.Err, ErrCancelled):
		message, out.Summary, out.Check = "Cancelled "+bill+"; nothing was changed.", "Cancelled; nothing was changed", ""
	case out.Err != nil && !errors.Is(out.Err, change.ErrHeld):
		message, lead, out.Level = out.Err.Error(), "Failed "+bill+". ", editor.Error
		out.Summary, out.Check, out.Offers = "Failed. "+strings.TrimSuffix(message, "."), "", t.remedies(out.Err, out.Offers)
		mark := editor.Mark{ID: t.ID, Kind: editor.MarkFailure, Level: editor.Warning, Message: t.Title + " failed. " + message, Offers: out.Offers}
		failure = []*note{newNote(mark, state.Target, t)}
	case t.Replaces != "" && !state.Halfway:
		r.Changes.Discard(t.Replaces)
		r.dropNotes(func(n *note) bool { return n.ID == t.Replaces })
	}
	message = strings.Join(append([]string{message}, out.Details...), " ")
	changes := t.changes()
	t.update(func(s *State) {
		if s.Offers = out.Offers; s.Summary.hasResult {
			s.Changes = changes
		}
		s.Activity, s.Summary.Bill = message, bill
		s.Summary.Verdict, s.Summary.Details = out.Verdict()
	})
	r.update(func(b *books) {
		b.active, b.claimed = xslices.Without(b.active, t), xslices.Without(b.claimed, t)
		b.ended = slices.Concat(b.ended[max(0, len(b.ended)+1-keptTasks):], []*Task{t})
		b.spent += state.Usage.Cost
		b.addNotes(failure)
	})
	t.Ended(t.State(), out.Err)
	if r.Billed != nil && state.Usage.Steps > 0 {
		r.Billed(t.Target.Root)
	}
	t.answer.breakOff(message)
	if r.Work.Err() != nil {
		t.progress.End(lead + message)
		return
	}
	told := t.showWords(r.Work, out.Level)
	t.progress.End(lead + message)
	r.Editor.Tell(out.Level, told, out.Offers...)
}

// remedies returns what may mend a failure, the likeliest first, around the offers for the work that was done.
func (t *Task) remedies(err error, forItsWork []editor.Offer) []editor.Offer {
	offers := slices.Concat(backend.Remedy(err, t.ID), forItsWork, []editor.Offer{{Title: "Retry", Command: command.Retry{Task: t.ID}}})
	if errors.Is(err, agent.ErrModel) {
		offers = append(offers, editor.Offer{Title: "Change model", Command: command.Model{Retry: t.ID}})
	}
	return offers
}
