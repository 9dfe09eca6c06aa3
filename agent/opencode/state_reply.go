package opencode

import (
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/xslices"
)

// A part is a stretch of a step's text or reasoning.
type part struct {
	kind agent.EventKind // Wrote or Reasoned
	text strings.Builder
	// frozen is set once its growth cannot be followed, or is over. Only its whole text counts then.
	frozen bool
}

// A reply is the main session's latest message.
type reply struct {
	step    string // the id of its latest step
	parts   []*part
	kept    int    // how many parts are of earlier steps, which the latest continues
	stepped int    // how many parts came before the latest Stepped event
	finish  string // why the latest step ended; "" until it has
	closed  bool   // a tool call or a message has come since, so the next step begins another
}

func textOf(parts []*part) string {
	return strings.Join(xslices.Map(parts, func(p *part) string { return p.text.String() }), "")
}

func (s *runState) write(sess *sessionState, e event) {
	p := sess.parts[e.id]
	switch {
	case sess.summarising, p == nil && e.kind != textBegan && e.kind != reasoningBegan:
	case p == nil:
		p = &part{kind: agent.Reasoned, frozen: e.replayed}
		if sess.parts[e.id] = p; e.kind == textBegan && !e.commentary {
			if p.kind = agent.Wrote; sess == s.main {
				s.reply.parts = append(s.reply.parts, p)
			}
		}
	case e.kind == partEnded:
		s.endPart(sess, p, e)
	case e.kind == partGrew && !p.frozen:
		s.grow(sess, p, e.text)
	}
}

func (s *runState) grow(sess *sessionState, p *part, more string) {
	if p.text.WriteString(more); more != "" {
		s.observe(sess, agent.Event{Kind: p.kind, Text: more})
	}
}

func (s *runState) endPart(sess *sessionState, p *part, e event) {
	p.frozen = true
	if e.commentary && p.kind == agent.Wrote { // 2.x says so only now
		wrote := p.text.Len() > 0
		p.kind = agent.Reasoned
		p.text.Reset()
		if s.reply.parts = slices.DeleteFunc(s.reply.parts, func(other *part) bool { return other == p }); wrote && sess == s.main {
			s.restart()
		}
	}
	if more, continues := strings.CutPrefix(e.text, p.text.String()); continues {
		s.grow(sess, p, more)
		return
	}
	p.text.Reset() // a plugin has rewritten it
	if p.text.WriteString(e.text); sess == s.main && p.kind == agent.Wrote {
		s.restart()
	}
}

// restart takes back what the reply has written since its last step, and writes again what still stands.
func (s *runState) restart() {
	s.observe(s.main, agent.Event{Kind: agent.Restarted})
	s.reply.stepped = min(s.reply.stepped, len(s.reply.parts))
	if text := textOf(s.reply.parts[s.reply.stepped:]); text != "" {
		s.observe(s.main, agent.Event{Kind: agent.Wrote, Text: text})
	}
}
