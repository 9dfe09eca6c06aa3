package actions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
)

// Status is the engine at a glance.
type Status struct {
	Running   int     `json:"running"`
	Questions int     `json:"questions"`
	Question  string  `json:"question"` // the oldest of them
	Proposals int     `json:"proposals"`
	Activity  string  `json:"activity"`
	Model     string  `json:"model"`
	Cost      float64 `json:"cost"`
}

// Status returns what a status bar shows.
func (e *Engine) Status() Status {
	questions := e.Questions.FromTasks()
	s := Status{
		Running: len(e.tasks.Active()), Questions: len(questions), Question: cmp.Or(questions...), Proposals: e.Changes.Proposals(e.recentMarks),
		Model: e.Settings.Get(e.Chats.LatestRoot()).Model, Cost: e.tasks.Spent(),
	}
	for _, t := range slices.Backward(e.tasks.Recent()) {
		state := t.State()
		s.Activity, s.Model = cmp.Or(s.Activity, t.Title+": "+state.Activity), cmp.Or(s.Model, state.Model)
	}
	return s
}

func (e *Engine) showStatus(ctx context.Context, root string) error {
	var tasks, servers strings.Builder
	for _, t := range slices.Backward(e.tasks.Recent()) {
		fmt.Fprintf(&tasks, "- **%s**: %s\n", markdown.Line(t.Title), markdown.Line(t.State().Activity))
	}
	var listed []agent.Server
	lister, err := backend.As[agent.MCPLister](ctx, e.Backends, root)
	if err == nil {
		listed, err = lister.Servers(ctx, root)
	}
	for _, s := range listed {
		fmt.Fprintf(&servers, "- %s: %s\n", markdown.Line(s.Name), markdown.Line(s.State))
	}
	if err != nil {
		servers.WriteString(markdown.Line(err.Error()) + "\n")
	}
	settings := e.Settings.Get(root)
	return e.Pages.Show(ctx, editor.Page{ID: "status", Title: "Status", Text: fmt.Sprintf(
		"# OpenCode status\n\n%s · mode %s · model %s\n\n## Tasks\n\n%s\n## Spend\n\n%s since the editor started.\n\n## MCP servers\n\n%s",
		markdown.Line(root), settings.Mode, markdown.Line(cmp.Or(settings.Model, theDefault)),
		cmp.Or(tasks.String(), "None yet.\n"), phrase.Dollars(e.tasks.Spent()), cmp.Or(servers.String(), "None.\n"),
	)})
}
