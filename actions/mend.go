package actions

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
)

// toMend returns the failed task that a step of the set-up is for, if any, with the place to ask at and the model's choice.
func (e *Engine) toMend(at document.Target, id string) (*task.Task, document.Target, config.Choice) {
	failed, _ := e.tasks.Unmended()
	if id != "" {
		failed = e.tasks.Ended(task.Query{ID: id})
	}
	if failed == nil {
		return nil, at, e.Settings.Get(at.Root).Choice
	}
	at.Root = failed.Target.Root
	return failed, at, failed.Choice
}

// check returns the model that a choice would use, or why it cannot run.
func (e *Engine) check(ctx context.Context, root string, c config.Choice) (string, error) {
	checker, err := backend.As[agent.Checker](ctx, e.Backends, root)
	if err != nil {
		return "", err
	}
	return checker.Check(ctx, agent.Request{Dir: root, Model: c.Model, Agent: c.Agent, Variant: c.Variant})
}

// install installs OpenCode and goes on with the task that lacked it. Either way, what is still missing shows next.
func (e *Engine) install(ctx context.Context, at document.Target, c command.Install) error {
	failed, at, choice := e.toMend(at, c.Retry)
	if done, err := e.setup.Install(ctx, at); !done {
		return err
	} else if failed != nil {
		return e.Chats.Resume(ctx, failed)
	}
	_, err := e.check(ctx, at.Root, choice)
	return err
}

// signIn connects a provider and goes on with the task that lacked one. The
// user picks a model first, unless the one in use will do.
func (e *Engine) signIn(ctx context.Context, at document.Target, c command.SignIn) error {
	failed, at, choice := e.toMend(at, c.Retry)
	rejected := ""
	if failed != nil && failed.State().Session != "" {
		model, _ := e.check(ctx, at.Root, choice) // without one, no provider leads
		rejected, _, _ = strings.Cut(cmp.Or(model, choice.Model), "/")
	}
	provider, err := e.setup.SignIn(ctx, at, rejected)
	if provider == "" {
		return err
	}
	model, err := e.check(ctx, at.Root, choice)
	switch {
	case err != nil && !errors.Is(err, agent.ErrModel):
		return err
	case failed == nil && err == nil:
		return nil
	case failed == nil:
		return e.pickAmong(ctx, at, "model", command.Pick{}, provider)
	case err == nil && (strings.HasPrefix(model, provider+"/") || failed.State().Session == ""): // with no session, no provider has turned it down
		return e.Chats.Resume(ctx, failed)
	}
	return e.pickAmong(ctx, at, "model", command.Pick{Retry: failed.ID}, provider)
}
