package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"opencode-lsp/actions"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// An output is what a run has to show. It waits for the run's end, since
// stdout may be piped into a program that applies whatever it gets.
type output struct {
	text    string // answers
	changes []workspace.Change
}

func (t *terminal) Page(p editor.Page) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !p.Partial {
		t.output.text += p.Text
	}
	return !p.Partial // only whole answers are printed
}

// CommitText implements editor.CommitBox: a commit's message is all that is printed.
func (t *terminal) CommitText(context.Context, string) (string, bool) { return "", true }

func (t *terminal) SetCommitText(_ context.Context, _, _, message string) bool {
	return t.Page(editor.Page{Text: message})
}

func (t *terminal) Diff(d editor.Diff) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.output.changes = d.Changes()
	return true
}

func (t *terminal) swapOutput(next output) (old output) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old, t.output = t.output, next
	return old
}

// A finding is a line that a review has found fault with, or that the agent has highlighted.
type finding struct {
	File     string `json:"file"` // from the working folder
	Line     int    `json:"line"`
	Severity string `json:"severity,omitempty"` // a highlight has none
	Message  string `json:"message"`
}

// String lists it as compilers list errors.
func (f finding) String() string { return fmt.Sprintf("%s:%d: %s\n", f.File, f.Line, f.Message) }

func (t *terminal) findings(engine *actions.Engine) (all []finding) {
	for _, path := range engine.Marked() {
		doc, _ := engine.Documents.Snapshot(path) // the review has just read it
		name, _ := workspace.Rel(t.dir, path)
		for _, m := range slices.Backward(engine.Marks(doc)) {
			f := finding{File: name, Line: doc.Text.Line(m.Head.Start) + 1, Message: m.Message}
			if m.Kind == editor.MarkFinding {
				f.Severity = levelName(m.Level)
			} else if m.Kind != editor.MarkHighlight {
				continue
			}
			all = append(all, f)
		}
	}
	return all
}

// A result is what a run has come to.
type result struct {
	code          int
	answer, patch string
	findings      []finding
}

// ended reports whether the run has done its work, so that its result belongs on stdout.
func (r result) ended() bool { return r.code == exitOK || r.code == exitFindings }

// result returns that of a run with an exit code, which becomes exitHeld if the changes have no exact patch.
func (t *terminal) result(engine *actions.Engine, code int) result {
	out := t.swapOutput(output{})
	changes, stale := onDisk(out.changes)
	patch, err := workspace.Patch(t.root, t.dir, changes)
	if err = cmp.Or(stale, err); code == exitOK && err != nil {
		t.Tell(editor.Warning, fmt.Sprintf("The diff is held back, as %v.", err))
		code = exitHeld
	}
	return result{code, out.text, patch, t.findings(engine)}
}

// printResult prints to stdout if the run ended well, and else to stderr. edits says whether the user may be expecting a patch.
func (t *terminal) printResult(r result, edits bool) {
	to := func(stdout bool) *os.File {
		if stdout && r.ended() {
			return t.stdout
		}
		return t.stderr
	}
	words := r.answer + strings.Join(xslices.Map(r.findings, finding.String), "")
	t.print(to(r.patch == "" && (!edits || !passesForPatch(words))), words)
	t.print(to(true), r.patch)
}

// passesForPatch reports whether git or patch would find something to apply in s. patch looks under indentation too.
func passesForPatch(s string) bool {
	return regexp.MustCompile(`(?m)^[ \tX]*(diff --git |Index: |@@ -\d|(\*\*\*|\+\+\+) \S)`).MatchString(s)
}

// onDisk returns changes as --write would make them: merged with what the files
// hold now, and with their line ends and byte order marks.
func onDisk(changes []workspace.Change) (_ []workspace.Change, stale error) {
	changes = slices.Clone(changes)
	for i := range changes {
		c := &changes[i]
		raw, err := workspace.ReadDisk(c.Path)
		merged, clean := text.Merge(c.Base, text.Plain(raw), c.Text)
		switch {
		case c.Created && os.IsNotExist(err):
			c.Text = text.Respell(c.Like, c.Text)
		case c.Created, err != nil, !clean, c.Deleted && text.Plain(raw) != c.Base:
			stale = fmt.Errorf("%s has changed meanwhile", filepath.Base(c.Path))
		case c.Deleted:
			c.Base = raw
		default:
			c.Base, c.Text = raw, text.Respell(raw, merged)
		}
	}
	return slices.DeleteFunc(changes, workspace.Change.Idle), stale
}
