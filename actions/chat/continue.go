package chat

import (
	"context"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/internal/phrase"
)

const errNothingToContinue = phrase.Error("There is no stopped task to continue.")

// Continue has the model finish a task that failed, was cancelled or met a limit, from the changes that it had made.
func (m *Manager) Continue(ctx context.Context, q task.Query) error {
	c, err := m.stopped(ctx, q)
	if err != nil {
		return err
	} else if c == nil {
		return errNothingToContinue
	}
	if m.catchUp(c); !c.get().busy && m.isRunning(c.record()) {
		return phrase.Errorf("%s is still running, in another editor or on the command line.", c.get().title)
	}
	s := c.update(func(s *state) {
		switch {
		case s.busy:
			err = phrase.Error("That task's conversation is running; wait for it, or cancel it.")
		case !s.left.Unfinished:
			err = errNothingToContinue
		default:
			s.busy = true
		}
	})
	if err != nil {
		return err
	}
	req := prompt.Request{Action: s.followUp(), Target: m.nextTarget(s), Instruction: "Continue from where you were stopped, and finish the task.", Title: s.title}
	if first, ok := prompt.Builtin(s.tools); ok {
		req.Action.Title = first.Title
	}
	m.Editor.Tell(editor.Done, "Continuing "+s.title+", last run "+s.active.Local().Format("Jan 2 15:04")+".")
	return m.runTurn(ctx, c, task.Spec{Request: req, InChat: m.inSight(c), Continues: true})
}

// stopped returns the conversation of the stopped task that a query means, if there may be one.
func (m *Manager) stopped(ctx context.Context, q task.Query) (*conversation, error) {
	proposal, _ := m.Changes.Proposal(q.At, q.ID)
	id, ended, latest := proposal.Unfinished, m.Ended(q), m.latestStopped(q.At.Root)
	switch {
	case q.ID != "" && ended != nil:
		id = ended.Conversation
	case q.ID != "" && id == "":
		return nil, errNothingToContinue
	case q.ID != "":
	case q.Conversation != "", IsDocument(q.At.Path):
		id = q.Conversation
	case latest.ID != "" && (id == "" || q.At.Range == nil):
		id = latest.ID
	}
	return m.find(ctx, q.At, id)
}

// ContinueOffers returns the offer to continue a workspace's latest stopped task, if it has one.
func (m *Manager) ContinueOffers(root string) []editor.Offer {
	if r := m.latestStopped(root); r.ID != "" {
		return []editor.Offer{{Title: "Continue: " + r.Title, Command: command.Continue{Conversation: r.ID}}}
	}
	return nil
}

// Resume goes on with a failed task whose cause has been mended: from where it stopped, if it had got anywhere.
func (m *Manager) Resume(ctx context.Context, failed *task.Task) error {
	if failed.State().Halfway {
		return m.Continue(ctx, task.Query{ID: failed.ID})
	}
	return m.Retry(ctx, task.Query{ID: failed.ID}, false)
}
