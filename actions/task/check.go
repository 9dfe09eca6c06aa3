package task

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/reply"
	"opencode-lsp/actions/servers"
	"opencode-lsp/agent"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

const (
	// maxHold is how long checks may keep a task's edit from landing, in all.
	maxHold = time.Second
	// namedErrors is how many errors an outcome spells out.
	namedErrors = 3
)

// warm starts the language servers of the files that the task is about, even for an answer: a follow-up may edit.
func (t *Task) warm() {
	if t.Target.Path != "" {
		t.runner.Servers.Warm(t.Target.Root, t.Target.Path)
	}
	if output := t.Action.Output; output != nil {
		for _, file := range output.Files {
			t.runner.Servers.Warm(t.Target.Root, workspace.Resolve(file.Path))
		}
	}
}

// A checked is a draft on its way to landing, with its check.
type checked struct {
	*Task
	check *servers.Check
	hold  time.Duration // what is left of maxHold
}

func (t *Task) beginCheck(ctx context.Context) *checked {
	var earlier *servers.Check
	if s, ok := t.code.Servers.(*taskServers); ok {
		earlier = s.latest.Load()
	}
	c := &checked{t, t.runner.Servers.BeginAfter(ctx, t.Target.Root, t.draft.Changes(), earlier), maxHold}
	if t.runner.Changes.Preview { // nothing lands, and its diff is shown only once
		c.hold = 2 * servers.Patience
	}
	return c
}

// early returns a check's verdict, if that comes before the edit is due.
func (c *checked) early(ctx context.Context, check *servers.Check) langserver.Verdict {
	began, wait := time.Now(), check.WaitForErrors
	if c.runner.Changes.Preview {
		wait = check.Wait
	}
	verdict, _ := wait(ctx, c.hold)
	c.hold -= time.Since(began)
	return verdict
}

// final returns the verdict on what became of the draft.
func (c *checked) final(ctx context.Context, out editor.Outcome) (verdict langserver.Verdict) {
	waiting := func() { c.report("checking the change") }
	if out.Err == nil && !c.runner.Changes.Preview {
		return c.check.Landed(ctx, waiting)
	} else if out.Err == nil || errors.Is(out.Err, change.ErrHeld) {
		if c.check.Running() {
			waiting()
		}
		verdict, _ = c.check.Wait(ctx, servers.Patience)
	}
	return verdict
}

// landAndCheck lands an agent's draft, whose errors it has been told of as it worked.
func (t *Task) landAndCheck(ctx context.Context, hold string) editor.Outcome {
	c := t.beginCheck(ctx)
	c.early(ctx, c.check)
	out := t.land(ctx, hold)
	return t.withVerdict(ctx, out, c.final(ctx, out))
}

// landAndRepair lands a quick edit that is in the draft. New errors go back to the
// model once: before it lands if they are known in time, and else afterwards.
func (t *Task) landAndRepair(ctx context.Context, rules agent.Rules, target reply.Target, result reply.Result, askAgain func(string) (string, error)) editor.Outcome {
	path, c, asked := t.State().Target.Path, t.beginCheck(ctx), false
	repair := func(verdict langserver.Verdict) (reply.Result, bool) {
		listed := t.code.ListErrors(ctx, rules, verdict.Errors)
		if asked || listed == "" {
			return reply.Result{}, false
		}
		asked = true
		errs := phrase.Count(len(verdict.Errors), "new error")
		t.Log.Add(agent.Event{Kind: agent.Retrying, Text: "a change with " + errs})
		t.report("repairing " + errs)
		changed := target
		changed.Text, changed.Span = result.Text, result.Span
		said, err := askAgain(prompt.Repair(listed))
		next := changed.Apply(said, false)
		if err == nil && next.Usable {
			t.said(changed.Remarks(said))
		}
		return next, err == nil && next.Doubt == nil && next.Others == nil && next.Text != result.Text && next.Text != target.Text
	}

	verdict := c.early(ctx, c.check)
	if next, ok := repair(verdict); ok {
		changes := t.draft.Changes()
		changes[0].Text = next.Text
		second := t.runner.Servers.Begin(ctx, t.Target.Root, changes)
		if len(c.early(ctx, second).Errors) <= len(verdict.Errors) && t.draft.Write(path, next.Text) == nil {
			c.check, result = second, next
		}
	}
	if ctx.Err() != nil {
		return editor.Outcome{Err: ErrCancelled}
	}
	out := t.land(ctx, "")
	if out.Err == nil {
		t.moveTarget(result.Text, result.Span)
	}

	verdict = c.final(ctx, out)
	next, ok := repair(verdict)
	if !ok {
		return t.withVerdict(ctx, out, verdict)
	}
	second := c.check.Again(ctx, result.Text, next.Text)
	if v, _ := second.Wait(ctx, servers.Patience); len(v.Errors) > len(verdict.Errors) {
		return t.withVerdict(ctx, out, verdict)
	}
	amended := t.runner.Changes.Amend(ctx, t.origin(), t.draft.Changes()[0], next.Text)
	if amended.Err != nil && !errors.Is(amended.Err, change.ErrHeld) {
		out.Details = append(out.Details, "The model's repair was not applied, as the code had changed or been decided on.")
		return t.withVerdict(ctx, out, verdict)
	} else if amended.Err == nil {
		t.moveTarget(next.Text, next.Span)
	}
	c.check = second
	return t.withVerdict(ctx, amended, c.final(ctx, amended))
}

// withVerdict adds to an outcome what the check has found, and marks the errors that have landed.
func (t *Task) withVerdict(ctx context.Context, out editor.Outcome, verdict langserver.Verdict) editor.Outcome {
	if len(verdict.Errors) == 0 {
		if clean := verdict.Clean(); clean != "" && out.Err == nil {
			out.Summary += ", " + clean
		}
		return out
	}
	var named []string
	for _, p := range verdict.Errors[:min(namedErrors, len(verdict.Errors))] {
		named = append(named, fmt.Sprintf("%s:%d: %s", change.Names(t.Target.Root, []string{p.Path}), p.Line+1, strings.TrimSuffix(phrase.Line(p.Message, 160), ".")))
	}
	if len(verdict.Errors) > namedErrors {
		named = append(named, "and more")
	}
	verb := "would bring"
	if out.Err == nil && !t.runner.Changes.Preview {
		verb, out.Offers = "brings", append([]editor.Offer{t.markErrors(ctx, verdict)}, out.Offers...)
	}
	out.Level, out.Check = editor.Warning, phrase.Count(len(verdict.Errors), "new error")
	out.Details = append(out.Details, fmt.Sprintf("It %s %s: %s.", verb, phrase.Count(len(verdict.Errors), "new error"), strings.Join(named, "; ")))
	return out
}

// markErrors marks new errors for as long as their lines and the change that caused them stay, and returns the first one's Fix.
func (t *Task) markErrors(ctx context.Context, verdict langserver.Verdict) editor.Offer {
	in := func(path string) document.Snapshot { return reviewedText(t.Target.Root, path, verdict.Texts[path]) }
	var causes []document.Target
	for _, c := range t.draft.Changes() {
		if landed, ok := verdict.Texts[c.Path]; ok && len(causes) < namedErrors {
			edit, cause := text.Narrow(landed, text.Edit{Span: text.Span{End: len(landed)}, New: c.Base}), document.Target{Snapshot: in(c.Path)}
			cause.Span = text.Span{Start: text.LineStart(landed, max(0, edit.Start-1)), End: text.NextLine(landed, edit.End)}
			causes = append(causes, cause)
		}
	}
	var notes []*note
	repeated := map[string]bool{} // by path
	for _, p := range verdict.Errors[:min(maxFindings, len(verdict.Errors))] {
		n := newFinding("", in(p.Path), finding{store.NewID(), p.Line + 1, editor.Error, phrase.Line(p.Message, 2000)})
		n.Offers[0], n.causes = editor.Offer{Title: "Fix", Command: command.Action{Name: "fix", Finding: n.ID}}, append([]document.Target{n.at}, causes...)
		if _, asked := repeated[p.Path]; !asked {
			repeated[p.Path] = t.runner.Servers.EditorShowsErrors(ctx, p.Path)
		}
		if repeated[p.Path] {
			n.blame = "This error came with " + t.Title + "."
		}
		notes = append(notes, n)
	}
	t.runner.update(func(b *books) { b.addNotes(notes) })
	return notes[0].Offers[0]
}

// outdated reports whether any code that a note's error came from has changed.
func (r *Runner) outdated(n *note) bool {
	for _, was := range n.causes {
		if now, err := r.Documents.Snapshot(was.Path); err != nil || was.Follow(now).Code() != was.Code() {
			return true
		}
	}
	return false
}

// taskServers are the pool's servers for one workspace.
type taskServers struct {
	pool   *servers.Pool
	root   string
	latest atomic.Pointer[servers.Check] // of the agent's last edit, which is mostly the text that lands
}

func (s *taskServers) Check(ctx context.Context, changes []workspace.Change) langserver.Verdict {
	check := s.pool.Begin(ctx, s.root, changes)
	s.latest.Store(check)
	verdict, _ := check.Wait(ctx, servers.Patience)
	return verdict
}

func (s *taskServers) Client(ctx context.Context, path, word string, draft []workspace.Change) (langserver.Client, error) {
	return s.pool.Client(ctx, s.root, path, word, draft)
}
