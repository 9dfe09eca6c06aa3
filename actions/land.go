package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// An origin is what made a result, and enough to ask for it again after a restart.
type origin struct {
	ID          string `json:"id"`
	Root        string `json:"root"`
	Title       string `json:"title"`
	Action      string `json:"action,omitempty"`
	Instruction string `json:"instruction,omitempty"`
	Path        string `json:"path,omitempty"`
	Target      [2]int `json:"target"` // in the Base of that file

	// These last until a restart.
	asked  place // the target, in a form that can follow typing
	logged bool  // its task used tools, and has a log
}

// another returns the origin of a further result with the same cause.
func (o origin) another() origin {
	o.ID, o.logged = newID(), false
	return o
}

// target returns where the result was asked for, in that file's current text.
func (o origin) target(now *text.Text) text.Span {
	if o.asked.text == nil {
		return text.Span{Start: o.Target[0], End: o.Target[1]}
	}
	return o.asked.follow(now).head
}

func (t *task) origin() origin {
	o := origin{ID: t.id, Root: t.root, Title: t.title, Instruction: t.Instruction, Path: t.path, Target: [2]int{t.span.Start, t.span.End}, asked: t.place, logged: t.action.lane == toolLane}
	if !t.inChat {
		o.Action = t.action.name
	}
	return o
}

// land is the one way from a draft to the user's files. With a reason to hold
// the changes, given or found here, they wait as a proposal instead.
func (e *Engine) land(ctx context.Context, from origin, changes []workspace.Change, hold string) outcome {
	if i := slices.IndexFunc(changes, breaksSyntax); hold == "" && i >= 0 {
		hold = blocked("it would break the syntax of %s", changes[i].Path).Error()
	}
	e.reloadSettings() // they may have changed while the task ran
	switch settings := e.Settings.Get(from.Root); {
	case e.opts.Preview:
		return e.preview(ctx, from, changes, hold)
	case hold != "":
		return e.propose(from, changes, obstacle{why: hold}, Warning)
	case settings.Mode == config.Plan:
		return e.propose(from, changes, obstacle{why: "the mode is plan"}, Info)
	case settings.Edits == config.Review:
		return e.propose(from, changes, obstacle{why: "edits is set to review"}, Info)
	}
	if err := e.delivering.take(ctx); err != nil {
		return outcome{err: err}
	}
	defer e.delivering.release()
	done, err := e.deliver(ctx, changes)
	if err != nil {
		return e.undelivered(from, changes, done, err)
	}
	if len(done.unconfirmed) > 0 {
		// Only what the buffer lacks shows as a proposal, so this fades if the edit did land.
		e.put(newResult(from.another(), changes, "the editor did not confirm it", false))
	}
	e.record(from, done.changes, false)
	return e.summarise("Changed", from, done)
}

// undelivered holds changes that met an obstacle, and owns up to what was left of them in the files.
func (e *Engine) undelivered(from origin, changes []workspace.Change, left delivery, err error) outcome {
	e.record(from.another(), left.changes, false)
	out := outcome{err: err}
	if o, ok := errors.AsType[obstacle](err); ok {
		out = e.propose(from, changes, o, Warning)
	}
	if len(left.changes) > 0 {
		out.details = append(out.details, "But the change to "+names(from.Root, paths(left.changes))+" may not have been taken back; look there.")
	}
	return out
}

func breaksSyntax(c workspace.Change) bool {
	language := codelens.Detect(c.Path, "")
	return !c.Created && !c.Deleted && !language.Valid(c.Text) && language.Valid(c.Base)
}

func (e *Engine) preview(ctx context.Context, from origin, changes []workspace.Change, hold string) outcome {
	out := outcome{summary: "Would change " + stat(from.Root, changes), err: e.showDiff(ctx, from.Title, from.Root, changes)}
	if hold != "" {
		out.details, out.err = []string{"Beware: " + hold + "."}, ErrHeld
	}
	return out
}

func (e *Engine) propose(from origin, changes []workspace.Change, o obstacle, level Level) outcome {
	r := newResult(from, changes, o.why, false)
	if file := slices.IndexFunc(changes, func(c workspace.Change) bool { return c.Path == o.path }); file >= 0 && strings.HasPrefix(o.why, youChanged) {
		r = e.seeing(r, scope{file, -1}) // the message tells of this conflict, and of no other
	}
	e.put(r)
	return outcome{
		summary: "Proposes to change " + stat(from.Root, changes), level: level, err: ErrHeld,
		details: []string{"Nothing was applied, as " + o.why + "."},
		offers:  []Offer{{Title: "Diff", Name: "diff", ID: from.ID}, {Title: "Apply", Name: "keep", ID: from.ID}, {Title: "Discard", Name: "revert", ID: from.ID}},
	}
}

// summarise says what a delivery did, and what the user still has to do.
func (e *Engine) summarise(verb string, from origin, done delivery) outcome {
	if len(done.changes) == 0 {
		return outcome{summary: "Found the change already made"}
	}
	out := outcome{summary: verb + " " + stat(from.Root, done.changes)}
	var unsaved []string
	for _, c := range done.changes {
		if e.ws.Unsaved(c.Path) {
			unsaved = append(unsaved, c.Path)
		}
	}
	// That the file in front of the user is unsaved is plain to see.
	if len(unsaved) == 1 && len(done.changes) == 1 && unsaved[0] == from.Path {
		out.summary += ", unsaved"
	} else if len(unsaved) > 0 {
		out.details = append(out.details, "Left unsaved: "+names(from.Root, unsaved)+".")
	}
	if len(done.unconfirmed) > 0 {
		out.details = append(out.details, "Sent but unconfirmed: "+names(from.Root, done.unconfirmed)+"; look there, and save.")
	}
	out.offers = []Offer{{Title: "Diff", Name: "diff", ID: from.ID}, {Title: "Revert", Name: "revert", ID: from.ID}}
	return out
}

// stat returns the files and lines of changes, such as "a.go, b.go (new), +9 -2".
func stat(root string, changes []workspace.Change) string {
	var files []string
	added, removed := 0, 0
	for _, c := range changes {
		name, _ := workspace.Rel(root, c.Path)
		source := renameSource(changes, c)
		switch {
		case c.Deleted && slices.ContainsFunc(changes, func(t workspace.Change) bool { return t.From == c.Path }):
			continue
		case source >= 0:
			from, _ := workspace.Rel(root, c.From)
			name, c.Base = name+" (was "+from+")", changes[source].Base
		case c.Created:
			name += " (new)"
		case c.Deleted:
			name += " (deleted)"
		}
		a, r := text.Stat(c.Base, c.Text)
		files, added, removed = append(files, name), added+a, removed+r
	}
	if len(files) > 1 {
		return fmt.Sprintf("%d files: %s, +%d -%d", len(files), list(files), added, removed)
	}
	return fmt.Sprintf("%s, +%d -%d", list(files), added, removed)
}

func paths(changes []workspace.Change) []string {
	all := make([]string, len(changes))
	for i, c := range changes {
		all[i] = c.Path
	}
	return all
}

func names(root string, paths []string) string {
	all := make([]string, len(paths))
	for i, path := range paths {
		all[i], _ = workspace.Rel(root, path)
	}
	return list(all)
}

func list(items []string) string {
	const most = 12
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
