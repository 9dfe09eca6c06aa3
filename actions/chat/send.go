package chat

import (
	"cmp"
	"context"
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
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// Send sends what the user has written in a conversation's document.
func (m *Manager) Send(ctx context.Context, at document.Target, cmd command.Send) error {
	if !IsDocument(at.Path) {
		return phrase.Error("Send works in a conversation's document; open one with the chat command.")
	}
	c, err := m.find(ctx, at, "")
	if err != nil {
		return err
	}
	_, input, divided := split(at.Text.String())
	message := strings.TrimSpace(input)
	switch {
	case len(message) > command.MaxInstruction:
		return phrase.Errorf("The message is longer than %d KB; mention files with @ instead of pasting them.", command.MaxInstruction>>10)
	case cmd.Agent:
		c.update(func(s *state) { s.tools = prompt.FullAgent })
		m.Changed()
	case !divided:
		m.redraw(c)
		return phrase.Error("The line above your message was missing; it is back, so send again.")
	case message == "":
		return phrase.Error("Write a message below the last line of the conversation first.")
	}
	twice := false
	c.update(func(s *state) { twice, s.view.sent = s.view.sent == message, message })
	if m.redraw(c); twice {
		return nil
	}
	return m.post(ctx, c, message, cmd.Queue)
}

// post does what a message means: it runs a slash command, answers the agent's
// question, steers the turn that is running, waits for it, or starts the next.
func (m *Manager) post(ctx context.Context, c *conversation, message string, queue bool) error {
	name, argument := splitCommand(message)
	if own, ok := slashCommands()[name]; ok {
		defer m.redraw(c)
		return own.run(m, ctx, c, argument)
	}
	if asked := m.Questions.WantsText(c.id); asked != "" && !queue {
		return m.Questions.Answer(ctx, document.Target{}, command.Answer{Question: asked, Instruction: message})
	}
	if running := c.get().running; running != nil && !queue && name == "" && running.Steer(ctx, message) {
		return nil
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
		m.Changed()
		m.redraw(c)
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

// Withdraw takes the last queued message back to where the user writes.
func (m *Manager) Withdraw(ctx context.Context, at document.Target) error {
	c, err := m.existing(ctx, at)
	if err != nil {
		return err
	}
	c.update(func(s *state) {
		if last := len(s.queue) - 1; last >= 0 {
			s.view.add, s.queue = append(s.view.add, s.queue[last]), s.queue[:last]
		} else {
			err = phrase.Error("No message is queued.")
		}
	})
	m.Changed()
	m.redraw(c)
	return err
}

// RetryTurn sends a conversation's last message again.
func (m *Manager) RetryTurn(ctx context.Context, at document.Target) error {
	c, err := m.existing(ctx, at)
	if err != nil {
		return err
	}
	last := xslices.Last(c.get().turns, func(l *task.Log) bool { return l.Message != "" })
	if last == nil {
		return phrase.Error("There is no turn to retry.")
	}
	return m.say(ctx, c, last.Message)
}
