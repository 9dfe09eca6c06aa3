package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"opencode-lsp/actions"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// An output is what a run has to show. It waits for the run's end, since
// stdout may be piped into a program that applies whatever it gets.
type output struct {
	text    string // answers and findings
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

// addFindings lists a review's findings, and the agent's highlights, as compilers list errors.
func (t *terminal) addFindings(engine *actions.Engine) {
	for _, path := range engine.Marked() {
		doc, _ := engine.Documents.Snapshot(path) // the review has just read it
		name, _ := workspace.Rel(t.dir, path)
		for _, m := range slices.Backward(engine.Marks(doc)) {
			if m.Kind == editor.MarkFinding || m.Kind == editor.MarkHighlight {
				t.Page(editor.Page{Text: fmt.Sprintf("%s:%d: %s\n", name, doc.Text.Line(m.Head.Start)+1, m.Message)})
			}
		}
	}
}

// printOutput prints to stdout if the run ended well, and else to stderr. It
// returns the exit code, which is exitHeld if the changes have no exact patch.
// edits says whether the user may be expecting a patch.
func (t *terminal) printOutput(code int, edits bool) int {
	t.mu.Lock()
	out := t.output
	t.mu.Unlock()
	changes, stale := onDisk(out.changes)
	patch, err := workspace.Patch(projectRoot(t.dir), t.dir, changes)
	if stale != nil {
		err = stale
	}
	if code == exitOK && err != nil {
		t.Tell(editor.Warning, fmt.Sprintf("The diff is held back, as %v.", err))
		code = exitHeld
	}
	to := func(stdout bool) *os.File {
		if stdout && code == exitOK {
			return t.stdout
		}
		return t.stderr
	}
	t.print(to(patch == "" && (!edits || !passesForPatch(out.text))), out.text)
	t.print(to(true), patch)
	return code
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
