package task

import (
	"context"

	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/dap"
)

// HasDebugger reports whether the user's own debug sessions can be reached.
func (s Services) HasDebugger() bool {
	debugger, ok := s.Editor.(editor.Debugger)
	return ok && debugger.HasDebugger()
}

func (s Services) debugSession(ctx context.Context) (dap.UserSession, bool) {
	if !s.HasDebugger() {
		return dap.UserSession{}, false
	}
	return s.Editor.(editor.Debugger).DebugSession(ctx)
}

// Debug returns a set's debugger tools for a workspace. With users, they reach the user's own session too.
func (s Services) Debug(set *tools.Set, root string, users bool) tools.Debug {
	d := tools.Debug{Set: set, Debuggers: dap.Find(root, s.Documents.OpenPaths())}
	if users {
		d.User = s.debugSession
	}
	return d
}

func (t *Task) debugTools(ctx context.Context, set *tools.Set) []agent.Tool {
	if !t.Action.Has(prompt.DebugTools) || t.plans() {
		return nil
	}
	_, debugging := t.runner.debugSession(ctx)
	return t.runner.Debug(set, t.Target.Root, debugging).Tools()
}

// mentionedDebug returns the state of the user's debug session. Without one, the name may be a declaration's.
func (t *Task) mentionedDebug(ctx context.Context, rules agent.Rules, m prompt.Mention) ([]prompt.Attachment, error) {
	session, ok := t.runner.debugSession(ctx)
	if ok {
		state, err := tools.Debug{Set: tools.NewSet(t.gate, t.draft, nil)}.DescribeUsers(ctx, rules, session)
		return []prompt.Attachment{{Kind: "debug", Text: state}}, err
	} else if found := t.declarations(ctx, rules, m.Symbol()); len(found) > 0 {
		return found, nil
	} else if m.Name = "@debug"; !t.runner.HasDebugger() {
		return t.leaveOut(m, "this editor does not share its debugger")
	}
	return t.leaveOut(m, "no debug session is running")
}
