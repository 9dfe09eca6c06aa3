package chat

import (
	"context"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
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
	return m.runTurn(ctx, c, task.Spec{Request: req, InChat: m.Documents.IsOpen(s.path), Continues: true})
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
	case latest != nil && (id == "" || q.At.Range == nil):
		return latest, nil
	}
	return m.find(ctx, q.At, id)
}

func (m *Manager) latestStopped(root string) *conversation {
	return xslices.Last(m.all(), func(c *conversation) bool { s := c.get(); return c.root == root && s.left.Unfinished && !s.busy })
}

// ContinueOffers returns the offer to continue a workspace's latest stopped task, if it has one.
func (m *Manager) ContinueOffers(root string) []editor.Offer {
	if c := m.latestStopped(root); c != nil {
		return []editor.Offer{{Title: "Continue: " + c.get().title, Command: command.Continue{Conversation: c.id}}}
	}
	return nil
}

// Resume goes on with a failed task whose cause has been mended: from where it stopped, if it had got anywhere.
func (m *Manager) Resume(ctx context.Context, failed *task.Task) error {
	if failed.State().Halfway && !m.Changes.Preview { // which keeps no proposal
		return m.Continue(ctx, task.Query{ID: failed.ID})
	}
	return m.Retry(ctx, task.Query{ID: failed.ID}, false)
}
