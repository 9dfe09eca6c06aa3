package actions

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
)

// The ids of the offers to send in a particular way.
const idQueue, idRaise = "queue", "raise"

// chat opens the conversation that the request means, and sends the instruction there.
func (e *Engine) chat(ctx context.Context, req request) error {
	c, err := e.conversationFor(ctx, req)
	if err != nil {
		return err
	}
	if c == nil {
		c = newConversation(req.root)
	}
	return e.openAndSay(ctx, c, req.Instruction)
}

func (e *Engine) newChat(ctx context.Context, req request) error {
	return e.openAndSay(ctx, newConversation(req.root), req.Instruction)
}

// fileChat opens the one running conversation about a file.
func (e *Engine) fileChat(ctx context.Context, req request) error {
	if req.path == "" || IsChat(req.path) {
		return refuse("Run this in the file that you want to talk about.")
	}
	id := store.Key(req.path)
	c, err := e.linked(ctx, id)
	if c == nil || err != nil { // OpenCode may have lost the session; a new one will say what else is wrong
		c, err = e.resume(ctx, link{ID: id, Root: req.root, Title: "Chat about " + filepath.Base(req.path), Path: req.path, WholeFile: true})
	}
	if err != nil {
		return err
	}
	return e.openAndSay(ctx, c, req.Instruction)
}

func (e *Engine) openAndSay(ctx context.Context, c *conversation, message string) error {
	e.spawn(func() { _, _ = e.catalog(e.ctx, c.root) }) // for completion; a turn will say if OpenCode fails
	if err := e.openChat(ctx, c); err != nil || message == "" {
		return err
	}
	return e.post(ctx, c, message, false)
}

// addToChat puts a mention of the selection, and its diagnostics, where the user writes.
func (e *Engine) addToChat(ctx context.Context, req request) error {
	if req.path == "" || IsChat(req.path) {
		return refuse("Select some code first, or put the cursor on a diagnostic.")
	}
	c := e.findConversation(func(c *conversation) bool { return c.root == req.root && c.view.path != "" })
	if c == nil {
		c = newConversation(req.root)
	}
	add := req.mention()
	if len(req.Diagnostics) > 0 {
		add += "\n" + diagnosticsText(req.Diagnostics, req.text)
	}
	e.set(func() { c.view.add = append(c.view.add, add, "") }) // the cursor goes on the blank line
	return e.openChat(ctx, c)
}

// send sends what the user has written in a conversation's document.
func (e *Engine) send(ctx context.Context, req request) error {
	if !IsChat(req.path) {
		return refuse("Send works in a conversation's document; open one with the chat command.")
	}
	c, err := e.conversationFor(ctx, req)
	if err != nil {
		return err
	}
	_, input, divided := splitChat(req.text.String())
	message := strings.TrimSpace(input)
	switch {
	case len(message) > maxSelection:
		return refuse("The message is longer than %d KB; mention files with @ instead of pasting them.", maxSelection>>10)
	case req.ID == idRaise:
		e.update(func() { c.tools = fullAgent })
	case !divided:
		e.redraw(c)
		return refuse("The line above your message was missing; it is back, so send again.")
	case message == "":
		return refuse("Write a message below the last line of the conversation first.")
	}
	twice := locked(e, func() bool {
		twice := c.view.sent == message
		c.view.sent = message
		return twice
	})
	e.redraw(c)
	if twice {
		return nil
	}
	return e.post(ctx, c, message, req.ID == idQueue)
}

// post does what a message means: it answers the agent's question, runs a slash
// command, steers the turn that is running, waits for it, or starts the next.
func (e *Engine) post(ctx context.Context, c *conversation, message string, queue bool) error {
	var running *task
	var asked *question
	steer := false
	e.set(func() {
		running, steer = c.task, !queue && e.state(c.root).canSteer && c.session != "" && !strings.HasPrefix(message, "/")
		asked = latest(e.questions, func(q *question) bool { return running != nil && q.FreeText && q.task == running.id })
	})
	name, argument := splitCommand(message)
	if builtin, ok := slashCommands()[name]; ok {
		defer e.redraw(c)
		return builtin.run(e, ctx, c, argument)
	}
	if asked != nil && !queue {
		return e.take(asked, message, false)
	}
	// A quick action's reply must stay one whole answer to one prompt.
	if running != nil && steer && (running.inChat || running.action.lane == toolLane) && e.steer(ctx, running, message) {
		return nil
	}
	return e.say(ctx, c, message)
}

func splitCommand(message string) (name, argument string) {
	if !strings.HasPrefix(message, "/") {
		return "", message
	}
	name = strings.Fields(message)[0]
	return name, strings.TrimSpace(message[len(name):])
}

// steer adds a message to a running turn, and reports whether it could.
func (e *Engine) steer(ctx context.Context, t *task, message string) bool {
	a, rules, err := e.rulesOf(ctx, t.conversation)
	if err != nil {
		return false
	}
	session := locked(e, func() string { return t.conversation.session })
	attachments, err := e.attach(ctx, t, rules, message)
	prompt := message
	if len(attachments) > 0 {
		prompt = withContext(message, attached(attachments))
	}
	if err != nil || a.(agent.Steerer).Steer(ctx, t.root, session, agent.Text(prompt)) != nil {
		return false
	}
	e.set(func() {
		t.turn.parts, t.turn.rendered = append(t.turn.parts, part{Event: agent.Event{Text: message}}), ""
	})
	e.redraw(t.conversation)
	return true
}

// say runs a message as a conversation's next turn, or queues it behind the one that is running.
func (e *Engine) say(ctx context.Context, c *conversation, message string) error {
	raise, lead := mentionedAgent(message)
	var target place
	wholeFile := false
	var a action
	e.set(func() {
		if c.title = cmp.Or(c.title, clip(message, 50)); raise {
			c.tools = fullAgent
		}
		if slices.ContainsFunc(e.state(c.root).catalog.Agents, func(p agent.Profile) bool { return p.Name == lead && !p.Subagent }) {
			c.choice.Agent = lead
		}
		target, wholeFile, a = c.target, c.wholeFile, followUp(c.tools)
	})
	if name, argument := splitCommand(message); e.knowsCommand(ctx, c.root, name) {
		a, _ = lookup(e.Settings.Get(c.root), name)
		message = argument
		e.set(func() { c.tools = fullAgent })
	}
	target.comment = text.Span{}
	if now, err := e.current(target); err == nil && wholeFile {
		target, target.span = now, text.Span{End: now.text.Len()}
	}
	if target.span.End-target.span.Start > maxSelection {
		e.editor.Tell(Warning, fmt.Sprintf("%s is over %d KB, so it is not sent; mention the lines that you mean, as in @file:10-40.", target.file(), maxSelection>>10))
		target = place{root: c.root}
	}
	t := e.newTask(a, request{Command: Command{Instruction: message}, place: target}, c)
	queued := false
	e.update(func() {
		t.title = a.title + ` "` + clip(c.title, 40) + `"`
		if queued = c.task != nil; queued {
			c.queue = append(c.queue, t.words())
		} else {
			c.task = t
		}
	})
	if queued {
		e.redraw(c)
		return nil
	}
	return e.perform(ctx, t)
}

// knowsCommand reports whether "/name" is one of the user's OpenCode commands, rather than a path.
func (e *Engine) knowsCommand(ctx context.Context, root, name string) bool {
	if name == "" {
		return false
	}
	catalog, _ := e.catalog(ctx, root) // without OpenCode the turn fails anyway, and says why
	return slices.ContainsFunc(catalog.Commands, func(c agent.Command) bool { return "/"+c.Name == name })
}

// withdraw takes the last queued message back to where the user writes.
func (e *Engine) withdraw(ctx context.Context, req request) error {
	return e.inConversation(ctx, req, func(c *conversation) (err error) {
		e.update(func() {
			if last := len(c.queue) - 1; last >= 0 {
				c.view.add, c.queue = append(c.view.add, c.queue[last]), c.queue[:last]
			} else {
				err = refuse("No message is queued.")
			}
		})
		e.redraw(c)
		return err
	})
}

func (e *Engine) retryTurn(ctx context.Context, req request) error {
	return e.inConversation(ctx, req, func(c *conversation) error {
		last := locked(e, func() *turnRecord { return latest(c.turns, func(r *turnRecord) bool { return r.words != "" }) })
		if last == nil {
			return refuse("There is no turn to retry.")
		}
		return e.say(ctx, c, last.words)
	})
}

// inConversation calls do with the conversation that a request means.
func (e *Engine) inConversation(ctx context.Context, req request, do func(*conversation) error) error {
	c, err := e.conversationFor(ctx, req)
	if c == nil {
		return cmp.Or(err, refuse("There is no conversation yet; start one with the chat command."))
	}
	return do(c)
}
