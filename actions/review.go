package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/internal/config"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// resultFor returns what a request to keep, revert or diff means: what its id
// names, the hunk at its place, or the latest result that still matters.
func (e *Engine) resultFor(req request) (*result, scope, error) {
	e.restore(req.root)
	results := locked(e, func() []*result { return e.results })
	if req.ID != "" {
		id, s := req.ID, whole
		_, _ = fmt.Sscan(req.ID, &id, &s.file, &s.hunk) // a bare id means all of it
		if r := latest(results, func(r *result) bool { return r.ID == id }); r != nil && len(r.changes(s)) > 0 {
			return r, s, nil
		}
		return nil, s, refuse("That change has already been decided on.")
	}
	if req.Span != nil {
		// A mark under the cursor comes first, then the latest result there or in the definition around it.
		for _, marked := range []bool{true, false} {
			for _, r := range slices.Backward(results) {
				if s, ok := r.at(req.path, req.text, *req.Span); ok && (!marked || r.touches(req.path)) {
					return r, s, nil
				}
				if s, ok := r.at(req.path, req.text, req.span); ok && !marked {
					return r, s, nil
				}
			}
		}
	} else if r := latest(results, func(r *result) bool { return (req.path == "" || r.Root == req.root) && e.matters(r) }); r != nil {
		return r, whole, nil
	}
	return nil, whole, refuse("There is no change or proposal%s.", req.here())
}

// at returns the hunk of r at a place, or its file if there are several.
func (r *result) at(path string, now *text.Text, span text.Span) (scope, bool) {
	file := slices.IndexFunc(r.Files, func(f resultFile) bool { return f.Path == path })
	if file < 0 {
		return whole, r.Path == path && span.Touches(text.Span{Start: r.Target[0], End: r.Target[1]})
	}
	hunks := slices.DeleteFunc(r.Files[file].live(now.String()), func(h liveHunk) bool {
		return !span.Touches(text.Span{Start: h.span.Start, End: max(h.span.Start, h.span.End-1)})
	})
	if len(hunks) == 1 {
		return scope{file, hunks[0].index}, true
	}
	return scope{file, -1}, len(hunks) > 0
}

// matters reports whether turning r round would change anything.
func (e *Engine) matters(r *result) bool {
	return slices.ContainsFunc(r.changes(whole), func(c workspace.Change) bool {
		_, now, err := e.rebase(c)
		return err != nil || !now.Idle()
	})
}

// keep applies a proposal, or takes the marks off a change.
func (e *Engine) keep(ctx context.Context, req request) error { return e.decide(ctx, req, true) }

// revert takes a change back, or discards a proposal.
func (e *Engine) revert(ctx context.Context, req request) error { return e.decide(ctx, req, false) }

func (e *Engine) decide(ctx context.Context, req request, keep bool) error {
	if err := e.delivering.take(ctx); err != nil {
		return err
	}
	defer e.delivering.release()
	r, s, err := e.resultFor(req)
	switch {
	case err != nil:
		return err
	case keep != r.proposed():
		e.put(r.settled(s, false))
		return nil
	case e.Settings.Get(r.Root).Mode == config.Plan:
		return errPlan
	case keep:
		return e.applyProposal(ctx, r, s)
	}
	return e.revertChange(ctx, r, s)
}

func (e *Engine) applyProposal(ctx context.Context, r *result, s scope) error {
	done, err := e.deliver(ctx, e.overSeen(r, s, true))
	from := r.origin
	from.ID = newID()
	e.record(from, done.changes, "", err == nil)
	if errors.As(err, new(obstacle)) {
		return refuse("The proposal still waits, as %v; look at its diff, then apply it again.", err)
	} else if err != nil {
		return err
	}
	if len(done.unconfirmed) == 0 {
		e.put(r.settled(s, true))
	}
	e.tellOutcome(r.Title, e.summarise(from, done))
	return nil
}

// overSeen returns a proposal's changes, made to overwrite what conflicts in
// the text that the user has seen. With lazily, only where they must.
func (e *Engine) overSeen(r *result, s scope, lazily bool) []workspace.Change {
	seenText := func(path string) (string, bool) {
		if seen := latest(r.Files, func(f resultFile) bool { return f.Path == path }).seen; seen != nil {
			return seen.Text, true
		}
		return "", false
	}
	changes := carryTyping(r.changes(s), seenText, true)
	for i, c := range changes {
		seen, ok := seenText(c.Path)
		if _, _, err := e.rebase(c); !ok || c.Created || err == nil && lazily {
			continue
		}
		if !c.Deleted {
			changes[i].Text, _ = text.Merge(c.Base, seen, c.Text)
		}
		changes[i].Base = seen
	}
	return changes
}

func (e *Engine) revertChange(ctx context.Context, r *result, s scope) error {
	var spared []string
	changes := slices.DeleteFunc(r.changes(s), func(c workspace.Change) bool {
		file, err := e.ws.Read(c.Path)
		changed := c.Deleted && err == nil && file.Text != c.Base
		if changed {
			spared = append(spared, c.Path)
		}
		return changed
	})
	from := origin{ID: newID(), Root: r.Root, Title: "Revert " + r.Title, Path: r.Path}
	done, err := e.deliver(ctx, changes)
	if err != nil && !errors.As(err, new(obstacle)) {
		return err
	}
	e.put(r.settled(s, err == nil))
	out := e.summarise(from, done)
	out.summary, out.offers = strings.Replace(out.summary, "Changed", "Reverted", 1), nil
	if err != nil {
		out = e.propose(from, changes, err.Error(), Warning)
	}
	if len(spared) > 0 {
		out.details = append(out.details, "Kept "+names(r.Root, spared)+", which you have changed.")
	}
	e.tellOutcome(r.Title, out)
	return nil
}

func (e *Engine) tellOutcome(title string, out outcome) {
	e.editor.Tell(out.weight(), title+": "+out.sentence(), out.offers...)
}

// diff shows what a change did, or what a proposal would do to the current text.
func (e *Engine) diff(ctx context.Context, req request) error {
	if err := e.delivering.take(ctx); err != nil {
		return err
	}
	r, s, err := e.resultFor(req)
	if err == nil && r.proposed() {
		r = e.seeing(r)
		e.put(r)
	}
	e.delivering.release()
	if err != nil {
		return err
	}
	keep, revert := Offer{Title: "Keep", Name: "keep", ID: r.id(s)}, Offer{Title: "Revert", Name: "revert", ID: r.id(s)}
	changes := r.changes(s)
	if r.proposed() {
		keep.Title, revert.Title, changes = "Apply", "Discard", e.overSeen(r, s, false)
	} else {
		for i, c := range changes {
			changes[i] = inverse(c)
		}
	}
	return e.showDiff(ctx, r.Title, r.Root, changes, keep, revert)
}

// discard drops a task's proposal, if it has one.
func (e *Engine) discard(id string) {
	if r := locked(e, func() *result { return e.resultByID(id) }); r != nil && r.proposed() {
		e.put(r.settled(whole, false))
	}
}

// retryResult asks again for a proposal whose task is no longer remembered.
func (e *Engine) retryResult(ctx context.Context, req request) error {
	r, _, err := e.resultFor(req)
	if err != nil || !r.proposed() {
		return refuse("There is no task to retry%s.", req.here())
	}
	a, ok := lookup(e.Settings.Get(r.Root), r.Action)
	if !ok {
		return refuse("The action that made this proposal is not known any more; ask for it anew.")
	}
	again, err := e.receive(Command{Path: r.Path, Instruction: r.Instruction})
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(r.Files, func(f resultFile) bool { return f.Path == r.Path }); i >= 0 {
		again.text = text.New(r.Files[i].Base)
	}
	if again.root = r.Root; r.Path != "" {
		again.span = text.Span{Start: min(r.Target[0], again.text.Len()), End: min(r.Target[1], again.text.Len())}
		again.head = firstLine(again.text, again.span)
	}
	e.discard(r.ID)
	return e.perform(ctx, e.newTask(a, again, nil))
}
