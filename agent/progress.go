package agent

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
)

// A part is a stretch of a step's text or reasoning.
type part struct {
	kind EventKind // Wrote or Reasoned
	text strings.Builder
}

// A reply is the main session's latest message.
type reply struct {
	step   string // the id of its latest step
	parts  []*part
	kept   int    // how many parts are of earlier steps, which the latest continues
	finish string // why the latest step ended; "" until it has
	closed bool   // a tool call or a message has come since, so the next step begins another
}

func (r *reply) text() string {
	var text strings.Builder
	for _, p := range r.parts {
		text.WriteString(p.text.String())
	}
	return text.String()
}

// handle returns errDone or a failure when the run is over, and otherwise nil.
func (r *run) handle(ctx context.Context, h happening) error {
	if key := (repeat{h.kind, h.once}); h.once != "" {
		if r.seen[key] {
			return nil
		}
		r.seen[key] = true
	}
	if err := r.track(h); err != nil {
		return err
	}
	t := r.threads[h.session]
	switch {
	case h.kind == claimed:
		r.claims = append(r.claims, h.claim)
		r.grant()
		return nil
	case t == nil:
		return nil
	}
	switch h.kind {
	case chosen:
		r.choose(t, h)
	case stepBegan:
		return r.beginStep(t, h.id)
	case stepEnded:
		return r.endStep(t, h)
	case retrying:
		return r.retry(t, h)
	case textBegan, thoughtBegan, partGrew, partEnded:
		r.write(t, h)
	case toolNamed, toolBegan, toolEnded:
		return r.use(t, h)
	case compacting, compacted:
		return r.compact(ctx, t, h.kind == compacted)
	case asked:
		r.ask(t, h.id, h.ask)
	case answered:
		if withdraw := r.asks[h.id]; withdraw != nil {
			withdraw()
			delete(r.asks, h.id)
		}
	default:
	}
	return nil
}

// track is the part of handle that goes on while the run is being stopped:
// which sessions are at work, and what they have spent.
func (r *run) track(h happening) error {
	t := r.threads[h.session]
	switch {
	case h.kind == broken:
		return h.err
	case h.kind == sent:
		r.sent = true
		if errors.Is(h.err, errRefused) && !r.main.busy {
			r.main.rests = true
			return cmp.Or(r.main.fault, h.err)
		}
		return h.err
	case h.kind == spawned && r.threads[h.id] != nil:
		if t == nil {
			r.addThread(h.session, r.threads[h.id], h.name)
			r.link.note(entry{Dir: r.req.Dir, Session: h.session})
		}
		return nil
	case t == nil:
		return nil
	}
	switch h.kind {
	case began:
		t.busy, t.rests = true, false
	case taken:
		if t == r.main {
			if r.prompt != "" && !r.pending[h.id] {
				r.owed = max(0, r.owed-1)
			}
			r.prompt, r.reply.closed = cmp.Or(r.prompt, h.id), true
			delete(r.pending, h.id)
		}
	case stepEnded, spent:
		r.result.Usage.Cost += h.usage.Cost
	case faulted:
		if t.fault = h.err; t == r.main && !t.busy {
			t.rests = true
			return h.err
		}
	case ended:
		return r.end(t, h.err)
	default:
	}
	return nil
}

// end decides what it means that a session has come to rest.
func (r *run) end(t *thread, err error) error {
	if !t.busy {
		return nil // it is the end of an earlier run
	}
	t.busy, t.rests = false, !errors.Is(err, errLost) // after a shutdown it resumes
	clear(t.tools)
	if err = cmp.Or(err, t.fault); t != r.main {
		if errors.Is(err, errLost) {
			return err
		}
		return nil // its parent hears of it
	}
	switch {
	case err != nil:
		return err
	case r.summary:
		return errDone
	}
	// A late message starts it again, and so does a subagent that was sent to the background.
	for _, other := range r.threads {
		t.rests = t.rests && other.rests
	}
	switch t.rests = t.rests && r.prompt != "" && len(r.pending) == 0 && r.owed == 0; {
	case !t.rests:
		return nil
	case r.reply.finish == "":
		return nil // 1.x says why only now
	case r.reply.finish == "stop" || r.reply.finish == "unknown":
		return errDone
	case r.reply.finish == "tool-calls":
		return fail(ErrIncomplete, "OpenCode ended the run before the model had finished; try again.")
	}
	return errCutOff
}

func (r *run) choose(t *thread, h happening) {
	if t.compacts {
		return
	}
	t.runAs(h.name)
	if t.model = h.text; t == r.main {
		r.result.Model = h.text
	}
}

// plain reports whether the run is one request, whose text is all that it yields.
func (r *run) plain() bool { return r.offer == nil && r.req.Reach == OnlyOurs }

func (r *run) beginStep(t *thread, id string) error {
	wrote := len(t.parts) > 0
	t.calls = 0
	clear(t.parts)
	if t != r.main || t.compacts {
		return nil
	}
	reply := &r.reply
	switch {
	case id == reply.step:
		if reply.parts = reply.parts[:reply.kept]; wrote {
			r.observe(t, Event{Kind: Restarted})
		}
	case reply.closed || len(reply.parts) == 0:
		reply.parts, reply.kept = nil, 0
	case r.plain():
		// It is told to go on from where it broke off, and nothing shows that it does so exactly.
		return errCutOff
	default:
		reply.kept = len(reply.parts)
	}
	reply.step, reply.finish, reply.closed = id, "", false
	return nil
}

func (r *run) endStep(t *thread, h happening) error {
	t.fault, t.failing = nil, time.Time{}
	if t.compacts {
		return nil
	}
	usage := &r.result.Usage
	usage.Steps++
	last := false
	if t == r.main {
		model, _ := r.catalog.model(t.model)
		usage.Context, usage.ContextLimit = h.usage.Context, model.ContextLimit
		if r.reply.finish = h.text; t.calls > 0 {
			r.reply.finish = "tool-calls" // which not every provider says
		}
		last = len(r.pending) == 0 && (r.reply.finish == "stop" || r.plain() && r.reply.finish == "length")
	}
	r.observe(t, Event{Kind: Stepped, Text: t.model, More: !last, Usage: *usage})
	switch {
	case !last || !r.plain():
		return nil
	case r.reply.finish == "length":
		return errCutOff
	case r.req.Command == nil && (usage.ContextLimit == 0 || usage.Context < usage.ContextLimit/2):
		// Nothing can follow, not even a compaction, so the session's own end is not waited for.
		t.busy, t.rests = false, true
		return errDone
	}
	return nil
}

func (r *run) retry(t *thread, h happening) error {
	if t.failing.IsZero() {
		t.failing = time.Now()
	}
	if h.at.Sub(t.failing) > r.link.client.limits.retry {
		return h.problem.err()
	}
	what, _ := h.problem.explain()
	r.observe(t, Event{Kind: Retrying, Text: what})
	return nil
}

func (r *run) write(t *thread, h happening) {
	p := t.parts[h.id]
	switch {
	case t.compacts:
	case p == nil && h.kind == thoughtBegan:
		t.parts[h.id] = &part{kind: Reasoned}
	case p == nil && h.kind == textBegan:
		if t.parts[h.id] = (&part{kind: Wrote}); t == r.main {
			r.reply.parts = append(r.reply.parts, t.parts[h.id])
		}
	case p != nil:
		more, continues := h.text, true
		if h.kind == partEnded {
			more, continues = strings.CutPrefix(h.text, p.text.String())
		}
		if !continues {
			p.text.Reset() // a plugin has rewritten it
		}
		if p.text.WriteString(more); continues && more != "" {
			r.observe(t, Event{Kind: p.kind, Text: more})
		}
	}
}

// compact lets OpenCode summarise old history, but never the message that the run answers.
func (r *run) compact(ctx context.Context, t *thread, done bool) error {
	t.compacts = !done
	switch {
	case t != r.main || r.summary:
		return nil
	case r.reply.finish == "stop" && len(r.pending) == 0 && !r.reply.closed && r.owed == 0:
		// The reply is whole. 1.x must finish the summary, or it would take in the
		// next turn's message; what it then goes on to ask the model is not wanted.
		if done {
			return errDone
		}
		return nil
	case r.req.Session == "":
		return errTooLarge // there is nothing older
	case !done:
		return nil
	}
	// A prompt that the model has not had yet is the latest message, which any kept stretch includes.
	kept, err := r.link.server.keptFrom(ctx, place{r.req.Dir, t.session})
	if err == nil && (kept == "" || r.prompt != "" && kept > r.prompt) {
		return errTooLarge
	}
	return err
}
