package actions

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/setup"
	"opencode-lsp/actions/usage"
	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
)

var serversOffer = offer("MCP servers…", command.Mcp{})

func (e *Engine) showStatus(ctx context.Context, root string) error {
	e.statusShown.Store(true)
	return e.Pages.Show(ctx, e.statusPage(ctx, root))
}

func (e *Engine) statusPage(ctx context.Context, root string) editor.Page {
	var tasks strings.Builder
	for _, t := range slices.Backward(e.tasks.Recent()) {
		fmt.Fprintf(&tasks, "- **%s**: %s\n", markdown.Line(t.Title), markdown.Line(t.State().Activity))
	}
	section := func(text string, err error) string {
		if err != nil {
			return markdown.Line(err.Error()) + "\n"
		}
		return text
	}
	a, err := e.Backends.Connect(ctx, root, nil)
	servers, used := section("Not known.\n", err), ""
	if err == nil {
		_, _ = e.Backends.Catalog(ctx, root) // without it, the model is only said to be the default
		if meter, ok := a.(agent.Meter); ok {
			used = "\n" + section(usage.Report(ctx, meter, root, time.Now()))
		}
		if lister, ok := a.(agent.MCPLister); ok {
			servers = section(setup.ServerStatus(ctx, lister, root))
		}
	}
	settings := e.Settings.Get(root)
	model := cmp.Or(e.modelFor(root, settings.Choice), theDefault)
	if others := e.otherModels(root); len(others) > 0 {
		model += " (" + strings.Join(others, ", ") + ")"
	}
	return editor.Page{ID: "status", Title: "Status", Text: fmt.Sprintf(
		"# OpenCode status\n\n%s · mode %s · model %s\n\n## Tasks\n\n%s\n## Spend\n\n%s since the editor started.\n%s\n## Suggestions\n\n%s\n\n## MCP servers\n\n%s",
		markdown.Line(root), settings.Mode, markdown.Line(model),
		cmp.Or(tasks.String(), "None yet.\n"), phrase.Dollars(e.tasks.Spent()), used, e.Suggestions.Report(root), servers,
	)}
}

// statusOffers returns those of a page's file, if it is the status.
func (e *Engine) statusOffers(path string) []editor.Offer {
	if strings.HasPrefix(filepath.Base(path), "status-") {
		return []editor.Offer{serversOffer}
	}
	return nil
}

// refreshStatus brings the status up to date, in an editor that has a view for it.
func (e *Engine) refreshStatus(ctx context.Context, root string) {
	if e.statusShown.Load() {
		page := e.statusPage(ctx, root)
		page.Quiet = true
		e.Editor.Page(page)
	}
}

// quotaWatch returns what checks the quotas, in the background, after a task in a workspace.
func (e *Engine) quotaWatch() func(root string) {
	watch := &usage.Watch{Display: e.Editor}
	return func(root string) {
		if meter, ok := e.Backends.Agent(root).(agent.Meter); ok {
			e.Work.Go(func() { watch.Check(e.Work, meter, root, time.Now()) })
		}
	}
}
