package actions

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// A request is a command, with its place fixed at the moment it came.
type request struct {
	Command
	place
	replaces string // the id of a proposal or a finding that goes once there is a result
}

type handler func(*Engine, context.Context, request) error

// handlers are the commands that are not rows of the action table.
func handlers() map[string]handler {
	return map[string]handler{
		"run": (*Engine).runNamed, "more": (*Engine).more,
		"cancel": (*Engine).cancel, "retry": (*Engine).retry, "log": (*Engine).showLog,
		"keep": (*Engine).keep, "revert": (*Engine).revert, "diff": (*Engine).diff,
		"answer": (*Engine).answer, "dismiss": (*Engine).dismiss,
		"model": (*Engine).pickModel, "pickAgent": (*Engine).pickAgent, "variant": (*Engine).pickVariant,
		"permissions": (*Engine).permissions, "status": (*Engine).showStatus,
		"chat": (*Engine).chat, "newChat": (*Engine).newChat, "fileChat": (*Engine).fileChat,
		"addToChat": (*Engine).addToChat, "send": (*Engine).send, "sessions": (*Engine).sessions,
		"withdraw": (*Engine).withdraw, "open": (*Engine).openLink, "applyBlock": (*Engine).applyBlock,
		"retryTurn": (*Engine).retryTurn, "export": (*Engine).export, "handOver": (*Engine).handOver,
	}
}

// Commands returns the name of every command.
func Commands() []string {
	return append(Actions(), slices.Sorted(maps.Keys(handlers()))...)
}

// Actions returns the names of the built-in actions.
func Actions() []string {
	var names []string
	for _, a := range builtins {
		names = append(names, a.name)
	}
	return names
}

// Configurable returns the names that settings may choose a model for.
func Configurable() []string { return append(Actions(), followUp("").name) }

// Execute starts a command and returns. Its outcome reaches the user through the Editor.
func (e *Engine) Execute(cmd Command) {
	req, err := e.receive(cmd)
	e.spawn(func() {
		if err == nil {
			err = e.dispatch(e.ctx, req)
		}
		e.complain(err)
	})
}

// complain tells the user of an error, if there is one that they have not been told.
func (e *Engine) complain(err error) {
	if err != nil && !errors.As(err, new(told)) && e.ctx.Err() == nil {
		e.editor.Tell(Warning, err.Error())
	}
}

// Run carries out a command. It returns why that failed, and whether the Editor has been told.
func (e *Engine) Run(ctx context.Context, cmd Command) (wasTold bool, err error) {
	req, err := e.receive(cmd)
	if err == nil {
		err = e.dispatch(ctx, req)
	}
	return errors.As(err, new(told)), err
}

// told wraps an error that the user has been shown.
type told struct{ error }

func (t told) Unwrap() error { return t.error }

func (e *Engine) receive(cmd Command) (request, error) {
	cmd.Instruction = strings.TrimSpace(cmd.Instruction)
	if len(cmd.Instruction) > maxSelection {
		return request{}, refuse("The instruction is longer than %d KB; shorten it.", maxSelection>>10)
	}
	e.noteSelection(cmd)
	p, err := e.locate(cmd)
	return request{Command: cmd, place: p}, err
}

func (e *Engine) dispatch(ctx context.Context, req request) error {
	e.reloadSettings()
	if a, ok := builtin(req.Name); ok {
		return e.start(ctx, a, req)
	}
	if handle, ok := handlers()[req.Name]; ok {
		return handle(e, ctx, req)
	}
	return refuse("There is no command named %q.", req.Name)
}

// runNamed runs one of the user's own actions or OpenCode commands.
func (e *Engine) runNamed(ctx context.Context, req request) error {
	name := req.ID
	if name == "" {
		name, req.Instruction, _ = strings.Cut(req.Instruction, " ")
	}
	a, ok := lookup(e.Settings.Get(req.root), name)
	if !ok {
		return refuse("There is no action named %q; use a built-in one, one from the actions setting, or /COMMAND.", name)
	}
	return e.start(ctx, a, req)
}

// start checks that a request has what its action needs, and runs it as a new conversation.
func (e *Engine) start(ctx context.Context, a action, req request) error {
	req = e.fromNote(req)
	placeless := req.path == "" && (!a.anywhere || a.lane == editLane)
	switch {
	case placeless && e.editor.CanType():
		return refuse("%s needs a place: open a file, and put the cursor there.", a.title)
	case placeless:
		return refuse(`%s needs a place: run it from a code action, or pass "FILE" LINE before the instruction.`, a.title)
	case req.span.Empty() && !a.anywhere:
		return refuse("%s needs a target: select some text, or put the cursor in a definition.", a.title)
	}
	if question := cmp.Or(a.asks, askFor(req.ID)); question != "" && req.Instruction == "" {
		if !e.editor.CanType() {
			return refuse("%s needs an instruction: pass it as an argument, or write it in a comment that starts with \"ai:\".", a.title)
		}
		answer := e.ask(ctx, req.place, Question{Message: question, FreeText: true})
		if req.Instruction = strings.TrimSpace(strings.Join(answer, " ")); req.Instruction == "" {
			return nil
		}
	}
	return e.perform(ctx, e.newTask(a, req, nil))
}

// idQuestion is the id of the offer to explain with a question.
const idQuestion = "question"

func askFor(id string) string {
	if id == idQuestion {
		return "What would you like to know?"
	}
	return ""
}

// choose lets the user pick an offer, and carries it out at the request's place.
func (e *Engine) choose(ctx context.Context, req request, message string, offers []Offer) error {
	titles := make([]string, len(offers))
	for i, o := range offers {
		titles[i] = o.Title
	}
	i := e.pick(ctx, req.place, message, titles)
	if i < 0 {
		return nil
	}
	req.Name, req.ID, req.Instruction = offers[i].Name, offers[i].ID, offers[i].Instruction
	return e.dispatch(ctx, req)
}
