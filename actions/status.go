package actions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
)

// Status is the engine at a glance.
type Status struct {
	Running   int     `json:"running"`
	Questions int     `json:"questions"`
	Proposals int     `json:"proposals"`
	Activity  string  `json:"activity"`
	Model     string  `json:"model"`
	Cost      float64 `json:"cost"`
}

// Status returns what a status bar shows.
func (e *Engine) Status() Status {
	root := e.latestRoot()
	s := Status{Model: e.Settings.Get(root).Model}
	var results []*result
	e.set(func() {
		s.Running, s.Cost, results = len(e.tasks), e.spent, e.results
		for _, q := range e.questions {
			if q.Unprompted {
				s.Questions++
			}
		}
		if all := slices.Concat(e.ended, e.tasks); len(all) > 0 {
			t := all[len(all)-1]
			s.Activity, s.Model = t.title+": "+t.activity, cmp.Or(s.Model, t.conversation.model)
		}
	})
	for _, r := range results {
		if r.proposed() && e.stillWaits(r) {
			s.Proposals++
		}
	}
	return s
}

// stillWaits is matters, from memory: a proposal waits unless its files are open and show no mark of it.
func (e *Engine) stillWaits(r *result) bool {
	return slices.ContainsFunc(r.Files, func(f resultFile) bool {
		d := e.open(f.Path)
		if d == nil {
			return f.open()
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		return slices.ContainsFunc(e.marksOf(d), func(m Mark) bool { return m.id == r.ID && m.Kind == MarkProposal })
	})
}

func (e *Engine) showStatus(ctx context.Context, req request) error {
	var b strings.Builder
	settings := e.Settings.Get(req.root)
	fmt.Fprintf(&b, "# OpenCode status\n\n%s · mode %s · model %s\n\n## Tasks\n\n",
		markdown.Line(req.root), settings.Mode, markdown.Line(cmp.Or(settings.Model, theDefault)))
	e.set(func() {
		for _, t := range slices.Backward(slices.Concat(e.ended, e.tasks)) {
			fmt.Fprintf(&b, "- **%s**: %s\n", markdown.Line(t.title), markdown.Line(t.activity))
		}
		if len(e.tasks)+len(e.ended) == 0 {
			b.WriteString("None yet.\n")
		}
		fmt.Fprintf(&b, "\n## Spend\n\n%s since the editor started.\n\n## MCP servers\n\n", dollars(e.spent))
	})
	servers, err := e.servers(ctx, req.root)
	if err != nil {
		servers = markdown.Line(err.Error()) + "\n"
	}
	return e.show(ctx, Page{ID: "status", Title: "Status", Text: b.String() + cmp.Or(servers, "None.\n")})
}

func (e *Engine) servers(ctx context.Context, root string) (string, error) {
	a, err := e.connectAloud(ctx, root)
	if err != nil {
		return "", err
	}
	servers, err := a.(agent.MCPLister).Servers(ctx, root)
	var b strings.Builder
	for _, s := range servers {
		fmt.Fprintf(&b, "- %s: %s\n", markdown.Line(s.Name), markdown.Line(s.State))
	}
	return b.String(), err
}
