package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

var errTooLong = phrase.Errorf("The message is longer than %d KB; mention files with @ instead of pasting them.", command.MaxInstruction>>10)

// Send sends a message: what is written in a conversation's document, or the command's text.
func (m *Manager) Send(ctx context.Context, at document.Target, cmd command.Send) error {
	switch {
	case IsDocument(at.Path) && cmd.Text == "":
		return m.sendWritten(ctx, at, cmd)
	case m.idAt(at, cmd.Conversation) == "" && cmd.Text == "":
		return phrase.Error("Send works in a conversation's document; open one with the chat command.")
	case m.idAt(at, cmd.Conversation) == "":
		return m.OpenNew(ctx, at.Root, strings.TrimSpace(cmd.Text))
	}
	c, err := m.existing(ctx, at, cmd.Conversation)
	if err != nil {
		m.update(editor.Update{ID: cmd.Conversation, Insert: cmd.Text})
		return err
	}
	return m.send(ctx, c, strings.TrimSpace(cmd.Text), cmd)
}

func (m *Manager) sendWritten(ctx context.Context, at document.Target, cmd command.Send) error {
	c, err := m.find(ctx, at, "")
	if err != nil {
		return err
	}
	_, input, divided := split(at.Text.String())
	message, twice := strings.TrimSpace(input), false
	if len(message) > command.MaxInstruction {
		return errTooLong
	} else if !divided {
		m.redraw(c)
		return phrase.Error("The line above your message was missing; it is back, so send again.")
	}
	c.update(func(s *state) {
		twice, s.view.sent = message != "" && s.view.sent == message, cmp.Or(message, s.view.sent)
	})
	if m.redraw(c); twice {
		return nil
	}
	return m.send(ctx, c, message, cmd)
}

// send posts a message that has left the input. With none, it sends one that an earlier server left in the queue.
func (m *Manager) send(ctx context.Context, c *conversation, message string, cmd command.Send) error {
	c.update(func(s *state) {
		if cmd.Agent {
			s.tools = prompt.FullAgent
		}
		if message == "" && !s.busy && len(s.queue) > 0 {
			message, s.queue = s.queue[0], s.queue[1:]
		}
	})
	if m.Changed(); message != "" {
		return m.orGiveBack(c, message, m.post(ctx, c, message, cmd.Queue))
	} else if !cmd.Agent {
		return phrase.Error("Write a message at the end of the conversation first.")
	}
	return nil
}

// orGiveBack returns err. If that says that a message was refused, rather than that its turn failed, the message goes back to the input.
func (m *Manager) orGiveBack(c *conversation, message string, err error) error {
	if err != nil && !errors.As(err, new(editor.ShownError)) {
		m.giveBack(c, message)
	}
	return err
}

// post does what a message means: it runs a slash command, answers the agent's
// question, steers the turn that is running, waits for it, or starts the next.
func (m *Manager) post(ctx context.Context, c *conversation, message string, queue bool) error {
	name, argument := splitCommand(message)
	if len(message) > command.MaxInstruction {
		return errTooLong
	}
	if own, ok := m.slashCommands()[name]; ok && !(own.yields && m.knowsCommand(ctx, c.root, name)) {
		defer m.redraw(c)
		at, open := m.input(c)
		if !open {
			at = document.Workspace(c.root)
		}
		return own.run(ctx, at, c, argument)
	}
	if asked := m.Questions.WantsText(c.id); asked != "" && !queue {
		return m.Questions.Answer(ctx, document.Target{}, command.Answer{Question: asked, Instruction: message})
	}
	if running := c.get().running; running != nil && !queue && name == "" {
		if steered, err := running.Steer(ctx, message); steered || err != nil {
			return err
		}
	}
	return m.say(ctx, c, message)
}

func splitCommand(message string) (name, argument string) {
	if !strings.HasPrefix(message, "/") {
		return "", message
	}
	name = strings.Fields(message)[0]
	return name, strings.TrimSpace(message[len(name):])
}

// say runs a message as a conversation's next turn, or queues it behind the one that is running.
func (m *Manager) say(ctx context.Context, c *conversation, message string) error {
	queued := false
	c.update(func(s *state) {
		if queued, s.busy = s.busy, true; queued {
			s.queue = append(slices.Clip(s.queue), message)
		}
	})
	if queued {
		m.change(c, func(*state) {})
		return nil
	}
	name, argument := splitCommand(message)
	isCommand := m.knowsCommand(ctx, c.root, name)
	mention := xslices.Last(prompt.Mentions(message), func(m prompt.Mention) bool { return m.Name == "agent" })
	leads := slices.ContainsFunc(m.Backends.Known(c.root).Catalog.Agents, func(p agent.Profile) bool { return p.Name == mention.Which && !p.Subagent })
	s := c.update(func(s *state) {
		if s.title = cmp.Or(s.title, phrase.Line(message, 50)); isCommand || mention.Name != "" {
			s.tools = prompt.FullAgent
		}
		if leads {
			s.choice.Agent = mention.Which
		}
	})
	req := prompt.Request{Action: s.followUp(), Target: m.nextTarget(s), Instruction: message}
	if isCommand {
		req.Action, _ = prompt.Lookup(m.Settings.Get(c.root), name)
		req.Instruction = argument
	}
	if req.Title = req.Action.Title; req.Instruction != "" {
		req.Title += ` "` + phrase.Line(req.Instruction, 40) + `"`
	}
	return m.runTurn(ctx, c, task.Spec{Request: req, InChat: true})
}

// nextTarget returns the target of a follow-up.
func (m *Manager) nextTarget(s state) document.Target {
	target := s.target
	target.Comment, target.Diagnostics = text.Span{}, nil
	if now, err := m.Documents.Current(target); err == nil && s.wholeFile {
		target, target.Span = now, text.Span{End: now.Text.Len()}
	}
	if target.Span.End-target.Span.Start <= document.MaxTarget {
		return target
	}
	m.Editor.Tell(editor.Warning, fmt.Sprintf("%s is over %d KB, so it is not sent; mention the lines that you mean, as in @file:10-40.", target.File(), document.MaxTarget>>10))
	return document.Workspace(target.Root)
}

// knowsCommand reports whether "/name" is one of the user's OpenCode commands, rather than a path.
func (m *Manager) knowsCommand(ctx context.Context, root, name string) bool {
	if name == "" {
		return false
	}
	catalog, _ := m.Backends.Catalog(ctx, root) // without OpenCode the turn fails anyway, and says why
	return slices.ContainsFunc(catalog.Commands, func(c agent.Command) bool { return "/"+c.Name == name })
}

// messageKey stands for a queued message in a command.
func messageKey(message string) string { return store.Key(message) }

// Withdraw takes a queued message back to where the user writes: the one that is named, or the last.
func (m *Manager) Withdraw(ctx context.Context, at document.Target, cmd command.Withdraw) error {
	c, err := m.existing(ctx, at, cmd.Conversation)
	if err != nil {
		return err
	}
	m.change(c, func(s *state) {
		i := len(s.queue) - 1
		if cmd.Message != "" {
			i = slices.IndexFunc(s.queue, func(message string) bool { return messageKey(message) == cmd.Message })
		}
		if i < 0 {
			err = phrase.Error("No such message is queued; it may have been sent.")
			return
		}
		s.view.add, s.queue = append(s.view.add, s.queue[i]), slices.Concat(s.queue[:i], s.queue[i+1:])
	})
	return err
}

// RetryTurn sends a conversation's last message again. A failed action that began it is run again, with its own instructions.
func (m *Manager) RetryTurn(ctx context.Context, at document.Target, id string) error {
	c, err := m.existing(ctx, at, id)
	if err != nil {
		return err
	}
	last := xslices.Last(c.get().turns, func(t turn) bool { return t.log.Message != "" })
	if last.log == nil {
		return phrase.Error("There is no turn to retry.")
	} else if q := (task.Query{ID: last.task, At: at}); last.Failed && q.ID != "" && m.Ended(q) != nil {
		return m.Retry(ctx, q, false)
	}
	return m.say(ctx, c, last.log.Message)
}
