package task

import (
	"context"
	"errors"
	"slices"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// Left is what a turn leaves for the next. The model remembers every edit that
// it has made, so the next draft must have those that have not landed.
type Left struct {
	Proposal   string `json:"proposal,omitempty"`   // the id of the one that holds them
	Unfinished bool   `json:"unfinished,omitempty"` // the work was stopped, and can be continued
	Lost       bool   `json:"lost,omitempty"`       // the server was killed during the turn, and its draft went too
	Printed    bool   `json:"printed,omitempty"`    // the model has finished, in a preview; all that is left to do is to land it
}

const errSilent = phrase.Error("The model ended without saying that it had finished; continue the task, or change the model.")

// atLimit reports whether a task ended short of its goal, though nothing went wrong.
func atLimit(err error) bool {
	return errors.Is(err, errBudget) || errors.Is(err, agent.ErrStepLimit) || errors.Is(err, errSilent)
}

// keepsWork reports whether the result outlasts this server. A preview's does if it was stopped, or has gone on from there.
func (t *Task) keepsWork() bool { return !t.runner.Changes.Preview || t.Continues || t.State().Halfway }

// landPrinted lands just what a preview has shown, without the model.
func (t *Task) landPrinted(ctx context.Context) editor.Outcome {
	if t.carryOn(); len(t.earlier.Changes) == 0 {
		t.takeOver(false)
		return editor.Outcome{Summary: "Found its changes applied or discarded already", Level: editor.Info}
	}
	return t.landAndCheck(ctx, change.Doubt(t.draft.Changes()))
}

// carryOn starts the draft from the earlier turn's proposal, which waits on until this turn has a result.
func (t *Task) carryOn() {
	if t.Left.Proposal != "" {
		t.earlier = t.runner.Changes.Waiting(t.Target.Root, t.Left.Proposal)
		t.draft.Resume(t.earlier.Changes)
	}
}

// aboutEarlier tells the model what became of the earlier turn's changes.
func (t *Task) aboutEarlier() []prompt.Attachment {
	notes := prompt.Earlier(t.names(t.earlier.Changes), t.Left.Proposal != "" && (t.earlier.Open == 0 || t.earlier.Settled > 0))
	if t.Left.Lost {
		notes = append(notes, prompt.Lost())
	}
	return notes
}

// inDraft returns a target in the text that the model's tools will see.
func (t *Task) inDraft(at document.Target) document.Target {
	c := xslices.Last(t.earlier.Changes, func(c workspace.Change) bool { return c.Path == at.Path })
	switch {
	case c.Path == "":
		return at
	case c.Deleted:
		return document.Workspace(at.Root)
	}
	return at.After(c.Text, text.Grow(at.Span, text.Diff(at.Text.String(), c.Text)))
}

func (t *Task) names(changes []workspace.Change) string {
	return change.Names(t.Target.Root, xslices.Map(changes, func(c workspace.Change) string { return c.Path }))
}

// hasChanged reports whether this turn has changed the draft.
func (t *Task) hasChanged() bool {
	same := func(a, b workspace.Change) bool {
		return a.Path == b.Path && a.Text == b.Text && a.Deleted == b.Deleted && a.Mode == b.Mode
	}
	now, before := t.changes(), t.earlier.Changes
	if len(before) > 0 && !slices.EqualFunc(now, before, same) { // a command may only have merged the user's typing into it
		now, before = t.runner.Changes.Merged(now), t.runner.Changes.Merged(before)
	}
	return !slices.EqualFunc(now, before, same)
}

// earlierWasDecided reports whether the user has applied or discarded some of the draft since this turn took it.
func (t *Task) earlierWasDecided() bool {
	return t.earlier.Open > 0 && t.runner.Changes.Waiting(t.Target.Root, t.Left.Proposal).Open != t.earlier.Open
}

// stillWaiting says so if the earlier turn's proposal does, after a turn that added nothing.
func (t *Task) stillWaiting() []string {
	if len(t.earlier.Changes) == 0 || t.earlierWasDecided() {
		return nil
	}
	return []string{"Its earlier changes to " + t.names(t.earlier.Changes) + " still " + t.wait()}
}

// wait ends a sentence about changes that have not landed.
func (t *Task) wait() string {
	if t.runner.Batch {
		return "wait, unapplied."
	}
	return "wait for your review."
}

// takeOver drops the earlier turn's proposal, now that this turn's result has it all.
func (t *Task) takeOver(held bool) {
	t.runner.Changes.Discard(t.Left.Proposal)
	t.update(func(s *State) {
		printed := held && t.runner.Changes.Preview && t.Continues && !s.Halfway
		if s.Left = (Left{Unfinished: s.Halfway || printed, Printed: printed}); held {
			s.Left.Proposal = t.ID
		}
	})
}

// salvage keeps the changes and findings of a task that was stopped, and notes what is left for the next turn.
func (t *Task) salvage(ctx context.Context, out editor.Outcome) editor.Outcome {
	if out.Err == nil || errors.Is(out.Err, change.ErrHeld) {
		t.update(func(s *State) {
			if s.Left == t.Left && len(t.earlier.Changes) == 0 {
				s.Left = Left{}
			}
		})
		return out
	}
	changed, found := t.hasChanged(), t.found()
	halfway := false
	t.update(func(s *State) {
		halfway = t.Action.Lane == prompt.ToolLane && s.Session != "" && (s.Usage.Steps > 0 || changed || len(found) > 0)
		s.Halfway, s.Left.Unfinished, s.Left.Printed = halfway, s.Left.Unfinished || halfway, s.Left.Printed && !halfway
	})
	if halfway {
		out.Offers = []editor.Offer{{Title: "Continue", Command: command.Continue{Task: t.ID}}}
	}
	var kept editor.Outcome
	var news string
	switch why := t.whyStopped(out.Err); {
	case len(found) > 0:
		kept = t.keepFindings(found)
		news, kept.Details = "Kept its "+kept.Summary+".", []string{"The review is unfinished, as " + why + "."}
	case changed && len(t.changes()) > 0:
		kept, news = t.land(ctx, why), "Its changes to "+t.names(t.changes())+" "+t.wait()
	case changed: // it has undone the earlier turn's work
		t.takeOver(false)
		return out
	default:
		out.Details = append(out.Details, t.stillWaiting()...)
		return out
	}
	if atLimit(out.Err) {
		kept.Err, kept.Level = change.ErrHeld, editor.Warning
		kept.Details, kept.Offers = append(kept.Details, out.Details...), append(out.Offers, kept.Offers...)
		return kept
	}
	out.Details, out.Offers = slices.Insert(out.Details, 0, news), append(out.Offers, kept.Offers[:min(1, len(kept.Offers))]...)
	return out
}

// whyStopped returns the cause of a task's end as a clause.
func (t *Task) whyStopped(err error) string {
	switch {
	case errors.Is(err, errBudget):
		return "the task was stopped at its budget"
	case errors.Is(err, agent.ErrStepLimit):
		return "the agent used up the `steps` that its OpenCode settings allow"
	case errors.Is(err, errSilent):
		return "the model ended without saying that it had finished"
	case errors.Is(err, ErrCancelled) && t.cutShort():
		return "the editor was closed or reloaded before the task had finished"
	case errors.Is(err, ErrCancelled):
		return "the task was cancelled before it had finished"
	}
	return "the task failed before it had finished"
}
