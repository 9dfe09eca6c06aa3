package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
		return nil, s, refuse("That change has been decided on already, or is too old to be offered.")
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
		return whole, r.Path == path && span.Touches(r.target(now))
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
	from := r.another()
	e.record(from, done.changes, err == nil)
	if errors.As(err, new(obstacle)) {
		return refuse("The proposal still waits, as %v; look at its diff, then apply it again.", err)
	} else if err != nil {
		return err
	}
	if len(done.unconfirmed) == 0 {
		e.put(r.settled(s, true))
	}
	e.tellOutcome(r.Title, e.summarise("Changed", from, done))
	return nil
}

// overSeen returns a proposal's changes, made to overwrite what conflicts in
// the text that the user has seen. With lazily, only where they must.
func (e *Engine) overSeen(r *result, s scope, lazily bool) []workspace.Change {
	seenText := func(path string) (string, bool) { return r.seen(s, path) }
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
	if len(done.unconfirmed) == 0 || err != nil {
		e.put(r.settled(s, err == nil))
	}
	out := e.summarise("Reverted", from, done)
	if out.offers = nil; err != nil {
		out = e.undelivered(from, changes, done, err)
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
	r, s, err := e.lookAt(ctx, req)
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

// lookAt is resultFor, for a result that the user is about to be shown.
func (e *Engine) lookAt(ctx context.Context, req request) (*result, scope, error) {
	if err := e.delivering.take(ctx); err != nil {
		return nil, whole, err
	}
	defer e.delivering.release()
	r, s, err := e.resultFor(req)
	if err == nil && r.proposed() {
		r = e.seeing(r, s)
		e.put(r)
	}
	return r, s, err
}

// discard drops a proposal or a finding.
func (e *Engine) discard(id string) {
	e.update(func() { e.notes = slices.DeleteFunc(e.notes, func(n *note) bool { return n.id == id }) })
	if r := locked(e, func() *result { return e.resultByID(id) }); r != nil && r.proposed() {
		e.put(r.settled(whole, false))
	}
}
