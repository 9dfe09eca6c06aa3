package task

import (
	"cmp"
	"context"
	"errors"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/reply"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// conclude turns a complete reply into what the action is for.
func (t *Task) conclude(ctx context.Context, rules agent.Rules, said string, askAgain func(string) (string, error)) editor.Outcome {
	said, err := t.lastWord(said, askAgain)
	if err != nil {
		return editor.Outcome{Err: err}
	}
	switch lane := t.Action.Lane; {
	case lane == prompt.AnswerLane, lane == prompt.ChatLane && t.State().Target.Path == "":
		return t.showAnswer(ctx, said)
	case lane == prompt.CommitLane:
		return t.writeCommit(ctx, rules, said, askAgain)
	case lane != prompt.ToolLane:
		return t.rewrite(ctx, rules, said, askAgain)
	case t.Action.Has(prompt.FindingTool):
		return t.showFindings(ctx, said)
	case len(t.changes()) == 0, !t.hasChanged() && !t.Continues: // a question about half a change must not land it
		out := t.showAnswer(ctx, said)
		if !t.InChat {
			out.Summary = "Changed nothing; see the reply"
		}
		if t.hasChanged() { // it has undone the earlier turn's work
			t.takeOver(false)
		}
		out.Details = t.stillWaiting()
		return out
	}
	t.said(said)
	out := t.landAndCheck(ctx, change.Doubt(t.draft.Changes()))
	if at := t.State().Target; out.Err == nil && at.Path != "" {
		if after, err := t.draft.Peek(at.Path); err == nil {
			t.moveTarget(after, text.Grow(at.Span, text.Diff(at.Text.String(), after)))
		}
	}
	out.Offers = append(out.Offers, t.showLog())
	return out
}

// lastWord returns an agent's closing reply. Only that shows its work to be complete, so it is asked once more for an empty one.
func (t *Task) lastWord(said string, askAgain func(string) (string, error)) (string, error) {
	if t.Action.Lane != prompt.ToolLane || reply.WithoutReasoning(said) != "" || len(t.changes())+len(t.found()) == 0 {
		return said, nil
	}
	t.Log.Add(agent.Event{Kind: agent.Retrying, Text: "an empty reply"})
	t.report("asking again, as the reply was empty")
	said, err := askAgain(prompt.Silent())
	if err == nil && reply.WithoutReasoning(said) == "" {
		err = errSilent
	}
	return said, err
}

// changes returns the draft's changes, unless all they do is remove the "ai!" comment.
func (t *Task) changes() []workspace.Change {
	changes, target := t.draft.Changes(), t.State().Target
	if len(changes) == 1 && !target.Comment.Empty() && changes[0].Path == target.Path {
		if shown, _ := target.Shown(); changes[0].Text == shown {
			return nil
		}
	}
	return changes
}

// origin describes the task to whoever keeps its result.
func (t *Task) origin() change.Origin {
	state := t.State()
	target := state.Target
	from := change.Origin{
		ID: t.ID, Conversation: t.Conversation, Root: target.Root, Title: t.Title, Instruction: t.Instruction, Path: target.Path,
		Target: [2]int{target.Span.Start, target.Span.End}, Asked: target, Began: t.began, Branch: cmp.Or(t.earlier.Branch, t.branch), HasLog: t.Action.Lane == prompt.ToolLane,
	}
	if from.Keep = t.keepsWork(); !t.followsUp() {
		from.Action = t.Action.Name
	}
	if state.Halfway {
		from.Unfinished = t.Conversation
	}
	return from
}

// land hands the draft over, to be held if there is a reason to.
func (t *Task) land(ctx context.Context, hold string) editor.Outcome {
	if hold == "" && t.earlierWasDecided() {
		hold = "you decided on its earlier changes while it ran"
	}
	t.update(func(s *State) { s.Summary.hasResult = true })
	out := t.runner.Changes.Land(ctx, t.origin(), t.draft.Changes(), hold)
	if held := errors.Is(out.Err, change.ErrHeld); (held || out.Err == nil) && t.Action.Lane == prompt.ToolLane {
		t.takeOver(held || t.runner.Changes.Preview)
	}
	return out
}

// showAnswer shows a reply that changes nothing.
func (t *Task) showAnswer(ctx context.Context, said string) editor.Outcome {
	out := editor.Outcome{Summary: "Answered"}
	switch {
	case reply.WithoutReasoning(said) == "":
		return unusable(reply.ErrEmpty)
	case !t.InChat:
		out.Err = t.answer.show(ctx, said)
	}
	if prompt.NeedsMore(said) && t.Action.Tools == nil {
		out.Summary, out.Level, out.Offers = "Answered, but needs more code", editor.Info, t.retryWithAgent()
	}
	return out
}

func (t *Task) retryWithAgent() []editor.Offer {
	return []editor.Offer{{Title: "Retry with the agent", Command: command.Retry{Task: t.ID, Agent: true}}}
}

// rewrite applies a quick-lane reply to the target. A doubtful one is asked for once more, and then waits or is refused.
func (t *Task) rewrite(ctx context.Context, rules agent.Rules, said string, askAgain func(string) (string, error)) editor.Outcome {
	at := t.State().Target
	target := reply.Target{Language: at.Language, Name: at.Name, OnlyComments: t.Action.OnlyComments && t.Instruction == "", MustStay: t.Instruction == "" && t.Action.Improves}
	target.Text, target.Span = at.Shown()
	target.Others = t.others(ctx, rules)
	result := target.Apply(said, t.InChat)
	if result.Doubt == reply.ErrNoCode && !t.InChat && prompt.NeedsMore(said) {
		if more := t.requested(ctx, rules, said); more != nil {
			t.report("sending the code that the model asked for")
			again, err := askAgain(prompt.Supply(more))
			if ctx.Err() != nil {
				return editor.Outcome{Err: ErrCancelled}
			} else if err == nil {
				said, result = again, target.Apply(again, false)
			}
		}
	}
	if t.InChat && (result.Doubt == reply.ErrNoCode || t.plans()) {
		return t.showAnswer(ctx, said)
	}
	if result.Doubt == reply.ErrNoCode && prompt.NeedsMore(said) {
		return editor.Outcome{Offers: t.retryWithAgent(), Err: phrase.Errorf("Nothing was changed, as the model says: %s", phrase.Line(reply.WithoutReasoning(said), 300))}
	} else if doubt := result.Doubt; doubt != nil {
		t.Log.Add(agent.Event{Kind: agent.Retrying, Text: "a reply that " + doubt.What})
		t.report("asking again, as the reply " + doubt.What)
		if again, err := askAgain(t.Action.Again(doubt.What, doubt.Advice)); ctx.Err() != nil {
			return editor.Outcome{Err: ErrCancelled}
		} else if second := target.Apply(again, false); err == nil && (second.Usable || !result.Usable && second.Doubt != reply.ErrEmpty) {
			said, result = again, second
		}
	}
	if result.Usable {
		t.said(target.Remarks(said))
	}
	switch {
	case !result.Usable:
		t.showAnswer(ctx, said) // the failure is the news, whether or not the reply could be shown
		out := unusable(result.Doubt)
		if result.Doubt == reply.ErrNoCode {
			out.Offers = t.retryWithAgent()
		}
		return out
	case result.Text == target.Text && result.Others == nil:
		return editor.Outcome{Summary: "Found nothing to change", Level: editor.Info}
	case t.InChat:
		if err := t.gate.Edit(ctx, rules, at.Path); err != nil {
			return editor.Outcome{Err: err}
		}
	}
	if err := t.writeOthers(ctx, rules, result.Others); err != nil {
		return editor.Outcome{Err: err}
	} else if err := t.draft.Write(at.Path, result.Text); err != nil {
		return editor.Outcome{Err: phrase.Errorf("The result is too large: %v.", err)}
	} else if result.Doubt != nil {
		return t.land(ctx, "the model's reply "+result.Doubt.What)
	} else if result.Others != nil {
		return t.landWithOthers(ctx, result)
	}
	return t.landAndRepair(ctx, rules, target, result, askAgain)
}

// moveTarget makes the target a span of the text that has landed, so that a follow-up has what was added at its edges.
func (t *Task) moveTarget(landed string, span text.Span) {
	now := t.State().Target.After(landed, span)
	if buffer, open := t.runner.Documents.Buffer(now.Path); open {
		now = now.Follow(buffer)
	}
	t.update(func(s *State) { s.Target = now })
}

func unusable(why error) editor.Outcome {
	return editor.Outcome{Err: modelFault{phrase.Errorf("The model's reply %v, so nothing was changed; retry, or change the model.", why)}}
}

// A modelFault is an agent.ErrModel that was found here.
type modelFault struct{ error }

func (modelFault) Unwrap() error { return agent.ErrModel }
