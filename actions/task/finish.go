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
		how, then := "Cancelled", "; nothing was changed"
		if t.cutShort() {
			how = "Stopped, as the editor was closed or reloaded"
		}
		if state.Summary.hasResult || len(t.stillWaiting()) > 0 { // the details say what waits
			then = ""
		}
		message, out.Summary, out.Check = how+" "+bill+then+".", how+then, ""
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
	changes, findings := t.changes(), xslices.Map(t.found(), (*note).listed)
	t.update(func(s *State) {
		if s.Offers = out.Offers; s.Summary.hasResult {
			s.Changes = changes
		}
		s.Activity, s.Summary.Bill, s.Summary.Waits, s.Findings = message, bill, errors.Is(out.Err, change.ErrHeld) && s.Summary.hasResult, findings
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
	told, presented := t.showWords(r.Work, out.Level)
	t.progress.End(lead + message)
	if t.inView(out, presented) {
		out.Level = editor.Done
	}
	r.Editor.Tell(out.Level, told, out.Offers...)
}

// inView reports whether a message would only repeat what the user has before them, and outlast its
// buttons: an outcome in its conversation, or a proposal at its lines. Other warnings, and failures, are always told.
func (t *Task) inView(out editor.Outcome, presented bool) bool {
	state := t.State()
	s := state.Summary
	sight, ok := t.runner.Editor.(editor.Sight)
	if !ok || out.Level != editor.Info && (out.Level != editor.Warning || !s.Waits) {
		return false
	}
	chat, code := sight.InView(t.runner.Work, t.Conversation, state.Target)
	onlyThere := len(state.Changes) == 1 && state.Changes[0].Path == state.Target.Path
	return chat || presented && out.Level == editor.Info || code && onlyThere && s.Waits && s.Words == "" && out.Level == editor.Info
}

// cutShort reports whether the task was stopped by the end of its editor, and not by the user.
func (t *Task) cutShort() bool { return t.runner.Work.Err() != nil && !t.runner.Batch }

// remedies returns what may mend a failure, the likeliest first, around the offers for the work that was done.
func (t *Task) remedies(err error, forItsWork []editor.Offer) []editor.Offer {
	offers := slices.Concat(backend.Remedy(err, t.ID), forItsWork, []editor.Offer{{Title: "Retry", Command: command.Retry{Task: t.ID}}})
	if errors.Is(err, agent.ErrModel) {
		offers = append(offers, editor.Offer{Title: "Change model", Command: command.Model{Retry: t.ID}})
	}
	return offers
}
