package actions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/suggest"
	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
)

// Status is the engine at a glance.
type Status struct {
	Running    int      `json:"running"`
	Questions  int      `json:"questions"`
	Question   string   `json:"question"` // the oldest of them
	QuestionID string   `json:"questionId"`
	Options    []string `json:"options"` // of that one, if picking one answers it
	Proposals  int      `json:"proposals"`
	Activity   string   `json:"activity"`
	Verdict    string   `json:"verdict"` // on the latest task, once none is running
	Model      string   `json:"model"`   // of the latest running task, or else of the next
	Others     []string `json:"otherModels"`
	Cost       float64  `json:"cost"`

	Suggestions suggest.Status `json:"suggestions"`
}

// Status returns what a status bar shows.
func (e *Engine) Status() Status {
	root, recent := e.Chats.LatestRoot(), e.tasks.Recent()
	question, id, questions := e.Questions.Oldest()
	s := Status{
		Running: len(e.tasks.Active()), Questions: questions, Question: question.Message, QuestionID: id, Options: []string{},
		Proposals: e.Changes.Proposals(e.recentMarks), Model: e.modelFor(root, e.Settings.Get(root).Choice), Others: e.otherModels(root), Cost: e.tasks.Spent(),
	}
	s.Suggestions = e.Suggestions.Status(root)
	if !question.Multiple {
		s.Options = append(s.Options, question.Options...)
	}
	if len(recent) == 0 {
		return s
	}
	t := recent[len(recent)-1]
	state := t.State()
	if s.Verdict = state.Summary.Verdict; s.Verdict != "" {
		s.Activity = s.Verdict + " " + t.Title + " " + state.Summary.Bill
	} else {
		s.Activity, s.Others = t.Title+": "+cmp.Or(state.Activity, "starting"), []string{}
		s.Model = cmp.Or(state.Model, e.modelFor(t.Target.Root, t.Choice))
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
	if err == nil {
		_, _ = e.Backends.Catalog(ctx, root) // without it, the model is only said to be the default
	}
	model := cmp.Or(e.modelFor(root, settings.Choice), theDefault)
	if others := e.otherModels(root); len(others) > 0 {
		model += " (" + strings.Join(others, ", ") + ")"
	}
	return e.Pages.Show(ctx, editor.Page{ID: "status", Title: "Status", Text: fmt.Sprintf(
		"# OpenCode status\n\n%s · mode %s · model %s\n\n## Tasks\n\n%s\n## Spend\n\n%s since the editor started.\n\n## Suggestions\n\n%s\n\n## MCP servers\n\n%s",
		markdown.Line(root), settings.Mode, markdown.Line(model),
		cmp.Or(tasks.String(), "None yet.\n"), phrase.Dollars(e.tasks.Spent()), e.Suggestions.Report(root), cmp.Or(servers.String(), "None.\n"),
	)})
}
