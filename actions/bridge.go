package actions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/workspace"
)

// setBridge offers the editor to the user's other OpenCode sessions in a workspace, or withdraws it.
func (e *Engine) setBridge(a agent.Agent, root string, on, possible bool) {
	if locked(e, func() bool {
		state := e.state(root)
		was := state.bridged
		state.bridged = on
		return was == on
	}) {
		return
	}
	var offered []agent.Tool
	if on {
		offered = bridge{e, root}.tools()
	}
	if err := a.(agent.Bridger).Bridge(e.ctx, root, offered); err != nil && on {
		e.set(func() { e.state(root).bridged = !possible }) // try again at the next action, if that can help
		e.editor.Tell(Warning, "The bridge is off. "+err.Error())
	}
}

// A bridge serves one workspace to sessions that are not our tasks.
type bridge struct {
	*Engine
	root string
}

func (b bridge) tools() []agent.Tool {
	offered := tools.NewSet(&policy.Gate{}, nil, nil).Tools("read", "edit")
	for i, tool := range offered {
		offered[i].Description = "Works on the user's editor, unsaved text included; prefer it for open files. " + tool.Description
		offered[i].Call = textual(func(ctx context.Context, rules agent.Rules, arguments json.RawMessage) (string, error) {
			return b.call(ctx, tool.Name, rules, arguments)
		})
	}
	nothing := json.RawMessage(`{"type":"object","properties":{}}`)
	return append(offered,
		agent.Tool{Name: "open_files", Description: "List the files open in the user's editor, and which are unsaved.", Schema: nothing, Call: textual(b.openFiles)},
		agent.Tool{Name: "selection", Description: "Get the latest selection in the user's editor, with its diagnostics.", Schema: nothing, Call: textual(b.latestSelection)},
		agent.Tool{Name: "open", Description: "Show a file in the user's editor, at a line.", Call: textual(b.openAt),
			Schema: json.RawMessage(`{"type":"object","required":["path"],"properties":{"path":{"type":"string"},"line":{"type":"integer"}}}`)},
	)
}

// gate returns the rules' keeper for one call, or an error if the bridge has been turned off since.
func (b bridge) gate() (*policy.Gate, error) {
	b.reloadSettings()
	settings := b.Settings.Get(b.root)
	if !settings.Bridge {
		return nil, errors.New("the user has turned the editor's bridge off")
	}
	return b.newGate(b.root, settings, b.askAt(place{root: b.root})), nil
}

// call runs one of the agent lane's tools on a draft of its own, which then lands like any other.
func (b bridge) call(ctx context.Context, name string, rules agent.Rules, arguments json.RawMessage) (string, error) {
	gate, err := b.gate()
	if err != nil {
		return "", err
	}
	draft := workspace.NewDraft(&b.ws)
	set := tools.NewSet(gate, draft, nil)
	defer set.Close()
	output, err := set.Tools(name)[0].Call(ctx, rules, arguments)
	changes := draft.Changes()
	if err != nil || len(changes) == 0 {
		return output.String(), err
	}
	from := origin{ID: newID(), Root: b.root, Title: "Edit from another session"}
	out := b.land(ctx, from, changes, "")
	if out.err != nil && !errors.Is(out.err, ErrHeld) {
		return "", out.err
	}
	b.tellOutcome(from.Title, out)
	return out.sentence(), nil
}

// visible reports whether a session may learn of a path.
func visible(gate *policy.Gate, rules agent.Rules, path string) (string, bool) {
	name, inside := workspace.Rel(gate.Root, path)
	return name, inside && gate.Effect(rules, agent.ActionRead, path) != agent.Deny
}

func (b bridge) openFiles(_ context.Context, rules agent.Rules, _ json.RawMessage) (string, error) {
	gate, err := b.gate()
	if err != nil {
		return "", err
	}
	var lines []string
	for _, buffer := range b.ws.Buffers() {
		if name, ok := visible(gate, rules, buffer.Path); ok && b.ws.Unsaved(buffer.Path) {
			lines = append(lines, name+" (unsaved)")
		} else if ok {
			lines = append(lines, name)
		}
	}
	if slices.Sort(lines); len(lines) == 0 {
		return "No file of this workspace is open.", nil
	}
	return strings.Join(lines, "\n"), nil
}

func (b bridge) latestSelection(ctx context.Context, rules agent.Rules, _ json.RawMessage) (string, error) {
	gate, err := b.gate()
	if err != nil {
		return "", err
	}
	attachments, err := b.selected(ctx, gate, rules, b.root, true, true)
	if err != nil {
		return "", err
	}
	return attached(attachments), nil
}

func (b bridge) openAt(ctx context.Context, rules agent.Rules, arguments json.RawMessage) (string, error) {
	var args struct {
		Path string
		Line int
	}
	gate, err := b.gate()
	if err != nil {
		return "", err
	}
	if json.Unmarshal(arguments, &args) != nil {
		return "", errors.New("give a path, and a line as a number")
	}
	path := resolveIn(b.root, args.Path)
	if _, ok := visible(gate, rules, path); !ok {
		return "", fmt.Errorf("%s is not a file of this workspace that you may read", args.Path)
	}
	if _, err := b.ws.Read(path); err != nil {
		return "", unreadable(path, err)
	}
	return "Opened.", b.editor.Open(ctx, path, max(0, args.Line-1))
}

func textual(call func(context.Context, agent.Rules, json.RawMessage) (string, error)) func(context.Context, agent.Rules, json.RawMessage) (agent.Content, error) {
	return func(ctx context.Context, rules agent.Rules, arguments json.RawMessage) (agent.Content, error) {
		text, err := call(ctx, rules, arguments)
		return agent.Text(text), err
	}
}
