package actions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

const (
	findingTool = "finding"
	maxFindings = 50
)

// findingTool lets a review report a problem on a line.
func (e *Engine) findingTool(t *task) agent.Tool {
	return agent.Tool{
		Name:        findingTool,
		Description: "Report one problem to the user, on its line.",
		Schema: json.RawMessage(`{"type":"object","required":["path","line","message"],"properties":{"path":{"type":"string"},` +
			`"line":{"type":"integer","description":"counted from 1"},"message":{"type":"string"},"severity":{"type":"string","enum":["error","warning","info"]}}}`),
		Call: textual(func(_ context.Context, rules agent.Rules, arguments json.RawMessage) (string, error) {
			n, err := t.finding(rules, arguments)
			if err != nil {
				return "", err
			}
			return locked(e, func() string {
				if len(t.findings) >= maxFindings {
					return "Not recorded: there are enough findings. Finish now."
				}
				t.findings = append(t.findings, n)
				return "Recorded."
			}), nil
		}),
	}
}

func (t *task) finding(rules agent.Rules, arguments json.RawMessage) (*note, error) {
	var args struct {
		Path, Message, Severity string
		Line                    int
	}
	if err := json.Unmarshal(arguments, &args); err != nil || strings.TrimSpace(args.Message) == "" {
		return nil, errors.New("give a path, a line number and a message")
	}
	path := resolveIn(t.root, args.Path)
	if args.Path == t.file() {
		path = t.path // which may be no file
	}
	if _, ok := visible(t.gate, rules, path); path != t.path && !ok {
		return nil, fmt.Errorf("%s is not a file that you may review", args.Path)
	}
	content, err := t.draft.Read(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if lines := text.CountLines(content); args.Line < 1 || args.Line > lines {
		return nil, fmt.Errorf("%s has lines 1 to %d", args.Path, lines)
	}
	in, id := text.New(content), newID()
	span := in.LineSpan(args.Line - 1)
	level, known := map[string]Level{"error": Error, "info": Info}[args.Severity]
	if !known {
		level = Warning
	}
	return &note{
		id: id, kind: MarkFinding, level: level, message: clip(args.Message, 2000),
		place:  place{root: t.root, path: path, language: codelens.Detect(path, ""), text: in, span: span, head: firstLine(in, span)},
		offers: []Offer{{Title: "Fix finding", Name: "fix", ID: id}, {Title: "Dismiss", Name: "dismiss", ID: id}},
	}, nil
}

// resolveIn returns the path that a name means in a workspace.
func resolveIn(root, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(root, name)
	}
	return workspace.Resolve(name)
}

// reviewed shows a review's findings, in place of earlier ones in the same files.
func (e *Engine) reviewed(ctx context.Context, t *task, said string) outcome {
	var files []string
	findings := locked(e, func() []*note { return t.findings })
	for _, n := range findings {
		if !slices.Contains(files, n.path) {
			files = append(files, n.path)
		}
	}
	e.update(func() {
		e.notes = slices.DeleteFunc(e.notes, func(n *note) bool {
			return n.kind == MarkFinding && n.root == t.root && (t.path == "" || n.path == t.path || slices.Contains(files, n.path))
		})
		for _, n := range findings {
			e.addNote(n)
		}
	})
	if len(findings) == 0 {
		out := e.answered(ctx, t, said)
		out.summary, out.level = "No findings", Info
		return out
	}
	return outcome{summary: plural(len(findings), "finding") + " in " + names(t.root, files), level: Info}
}

// fromNote turns a request to fix a finding into one to fix a diagnostic.
func (e *Engine) fromNote(req request) request {
	n := e.noteByID(req.ID)
	if n == nil || n.kind != MarkFinding {
		return req
	}
	p, err := e.current(n.place)
	if err != nil {
		return req
	}
	found, err := e.receive(Command{
		Name: req.Name, Path: p.path, Span: &text.Span{Start: p.head.Start, End: p.head.Start},
		Diagnostics: []Diagnostic{{Line: p.text.Line(p.span.Start), Message: n.message}},
	})
	if err != nil {
		return req
	}
	found.replaces = n.id
	return found
}
