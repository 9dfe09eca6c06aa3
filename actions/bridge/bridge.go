// Package bridge offers the editor to the user's other OpenCode sessions, as
// tools. It owns which workspaces have them, and knows nothing of those sessions but their rules.
package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A Bridge is safe for concurrent use.
type Bridge struct {
	*task.Runner
	offered sync.Map // what is said of the tools that are, by root
	sets    sync.Map // a *tools.Set by turn
}

// Update offers the tools in a workspace, or withdraws them, as its settings say.
func (b *Bridge) Update(a agent.Agent, root string, info agent.Info) {
	bridger, able := a.(agent.Bridger)
	on := b.Settings.Get(root).Bridge && !b.Changes.Preview
	var offered []agent.Tool
	if on {
		offered = append(b.tools(root), b.sharedTools(root)...)
	}
	now := strings.Join(xslices.Map(offered, func(t agent.Tool) string { return t.Description }), "\n")
	if was, _ := b.offered.Swap(root, now); cmp.Or[any](was, "") == now || !able {
		return
	}
	b.endDebugging(root)
	if err := bridger.Bridge(b.Work, root, offered); err != nil && on {
		if info.CanBridge { // try again at the next action, if that can help
			b.offered.Delete(root)
		}
		b.Editor.Tell(editor.Warning, "Your unsaved files are not shared with OpenCode's terminal. "+err.Error())
	}
}

// A call is one use of a tool, by a session with those rules.
type call struct {
	*task.Runner
	gate  *policy.Gate
	rules agent.Rules
}

// serve turns a method of call into a tool's function, which fails if the bridge has been turned off since.
func serve[A any](b *Bridge, root string, f func(call, context.Context, A) (string, error)) func(context.Context, agent.Rules, A) (agent.Content, error) {
	return func(ctx context.Context, rules agent.Rules, arguments A) (agent.Content, error) {
		b.Settings.Reload()
		settings := b.Settings.Get(root)
		if !settings.Bridge {
			return nil, errors.New("the user has stopped sharing the editor's files")
		}
		result, err := f(call{b.Runner, b.Questions.Gate(document.Workspace(root), settings.Mode, nil), rules}, ctx, arguments)
		return agent.Text(result), err
	}
}

func (b *Bridge) tools(root string) []agent.Tool {
	offered := tools.NewSet(&policy.Gate{}, nil, nil).Tools("read", "edit")
	for i, tool := range offered {
		offered[i].Description = "Works on the user's editor, unsaved text included; prefer it for open files. " + tool.Description
		offered[i].Call = serve(b, root, func(c call, ctx context.Context, arguments json.RawMessage) (string, error) {
			return c.onDraft(ctx, tool.Name, arguments)
		})
	}
	return append(offered,
		tools.Define("open_files", "List the files open in the user's editor, and which are unsaved.", serve(b, root, call.openFiles)),
		tools.Define("selection", "Get the latest selection in the user's editor, with its diagnostics.", serve(b, root, call.selection)),
		tools.Define("open", "Show a file in the user's editor, at a line.", serve(b, root, call.open)),
	)
}

// onDraft runs one of the agent lane's tools on a draft of its own, which then lands like any other.
func (c call) onDraft(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	draft := workspace.NewDraft(c.Documents)
	set := tools.NewSet(c.gate, draft, nil)
	defer set.Close()
	output, err := set.Tools(name)[0].Call(ctx, c.rules, arguments)
	if err != nil || len(draft.Changes()) == 0 {
		return output.String(), err
	}
	from := change.Origin{ID: store.NewID(), Root: c.gate.Root, Title: "Edit from another session"}
	out := c.Changes.Land(ctx, from, draft.Changes(), change.Doubt(draft.Changes()))
	if out.Err != nil && !errors.Is(out.Err, change.ErrHeld) {
		return "", out.Err
	}
	out.Tell(c.Editor, from.Title)
	return out.String(), nil
}

// visible reports whether the session may learn of a path.
func (c call) visible(path string) (name string, ok bool) {
	name, inside := workspace.Rel(c.gate.Root, path)
	return name, inside && c.gate.Effect(c.rules, agent.ActionRead, path) != agent.Deny
}

func (c call) openFiles(context.Context, struct{}) (string, error) {
	var lines []string
	for _, path := range c.Documents.OpenPaths() {
		if name, ok := c.visible(path); ok && c.Documents.Unsaved(path) {
			lines = append(lines, name+" (unsaved)")
		} else if ok {
			lines = append(lines, name)
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "No file of this workspace is open."), nil
}

func (c call) selection(ctx context.Context, _ struct{}) (string, error) {
	attachments, err := task.Selection(ctx, c.Documents, c.gate, c.rules, true, true)
	return prompt.Attached(attachments), err
}

func (c call) open(ctx context.Context, a struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}) (string, error) {
	path := workspace.ResolveIn(c.gate.Root, a.Path)
	if _, ok := c.visible(path); !ok {
		return "", fmt.Errorf("%s is not a file of this workspace that you may read", a.Path)
	}
	if _, err := c.Documents.Read(path); err != nil {
		return "", document.Unreadable(path, err)
	}
	return "Opened.", c.Editor.Open(ctx, path, max(0, a.Line-1))
}
