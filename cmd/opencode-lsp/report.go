package main

import (
	"slices"
	"strings"

	"opencode-lsp/actions"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/workspace"
)

// A report is what `run --json` prints. docs/cli.md describes it. Every field is always there.
type report struct {
	Status     string        `json:"status"`
	ExitCode   int           `json:"exitCode"`
	Summary    string        `json:"summary"`
	Answer     string        `json:"answer"`
	Remarks    string        `json:"remarks"`
	Diff       string        `json:"diff"`
	HeldDiff   string        `json:"heldDiff"`
	Written    []writtenFile `json:"written"`
	Findings   []finding     `json:"findings"`
	Highlights []finding     `json:"highlights"`
	Messages   []message     `json:"messages"`
	Model      string        `json:"model"`
	Cost       float64       `json:"cost"`
	Session    string        `json:"session"`
}

type writtenFile struct {
	File   string `json:"file"`
	Change string `json:"change"`
}

// A message is one that the user has been told.
type message struct {
	Level string `json:"level"`
	Text  string `json:"text"`
}

func levelName(level editor.Level) string {
	return map[editor.Level]string{editor.Done: "info", editor.Info: "info", editor.Warning: "warning", editor.Error: "error"}[level]
}

// newReport returns that of a run in which no task began.
func newReport(code int, summary string) report {
	status := map[int]string{
		exitOK: "done", exitFailed: "failed", exitUsage: "refused", exitHeld: "held", exitFindings: "findings", exitCancelled: "interrupted",
	}[code]
	return report{Status: status, ExitCode: code, Summary: summary, Written: []writtenFile{}, Findings: []finding{}, Highlights: []finding{}, Messages: []message{}}
}

func (t *terminal) report(engine *actions.Engine, r result) report {
	out := newReport(r.code, "")
	t.mu.Lock()
	out.Messages = append(out.Messages, t.told...)
	t.mu.Unlock()
	if out.Answer, out.HeldDiff = r.answer, r.patch; r.ended() { // a script that applies any diff must not get a held one
		out.Diff, out.HeldDiff = r.patch, ""
	}
	for _, f := range r.findings {
		if f.Severity == "" {
			out.Highlights = append(out.Highlights, f)
		} else {
			out.Findings = append(out.Findings, f)
		}
	}
	tasks := engine.Chats.Recent()
	if len(tasks) == 0 {
		if n := len(out.Messages); n > 0 {
			out.Summary = out.Messages[n-1].Text
		}
		return out
	}
	state := tasks[len(tasks)-1].State()
	out.Summary, out.Remarks = strings.TrimSpace(state.Summary.Verdict+" "+state.Summary.Details), state.Summary.Words
	out.Model, out.Cost, out.Session = state.Model, engine.Chats.Spent(), state.Session
	if r.ended() && !engine.Changes.Preview {
		for _, c := range slices.DeleteFunc(slices.Clone(state.Changes), workspace.Change.Idle) {
			out.Written = append(out.Written, t.written(c))
		}
	}
	return out
}

func (t *terminal) written(c workspace.Change) writtenFile {
	name, _ := workspace.Rel(t.dir, c.Path)
	switch {
	case c.Created:
		return writtenFile{name, "created"}
	case c.Deleted:
		return writtenFile{name, "deleted"}
	}
	return writtenFile{name, "changed"}
}
