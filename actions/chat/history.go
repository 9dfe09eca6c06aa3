package chat

import (
	"errors"
	"slices"
	"strings"
	"time"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

const (
	// keptEndings bounds those in a record.
	keptEndings = 200
	// cutOff is the outcome of a turn until it has another.
	cutOff = "Cut off, as the language server stopped; whatever this turn changed or found is lost."
)

// An ending is what came of a turn. OpenCode's history shows every edit as made, whether or not it landed.
type ending struct {
	Began   time.Time     `json:"began"`
	Ended   time.Time     `json:"ended,omitzero"`
	Outcome string        `json:"outcome"`
	Failed  bool          `json:"failed,omitempty"`
	Files   []changedFile `json:"files,omitempty"`

	Findings []task.Finding `json:"findings,omitempty"`
}

type changedFile struct {
	Name    string `json:"name"`
	Line    int    `json:"line"` // the first that changed, counted from 1
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
}

// A turn is one of the user's messages and what followed. It has no Outcome while it runs.
type turn struct {
	ending
	log    *task.Log
	task   string         // its id, if this server ran it
	offers []editor.Offer // of its outcome
}

func endingOf(ended task.State, err error) ending {
	failed := err != nil && !errors.Is(err, task.ErrCancelled) && !errors.Is(err, change.ErrHeld)
	if s := ended.Summary; !failed { // the verdict has the worst news first
		ended.Activity = strings.Join(xslices.Without([]string{s.Verdict, s.Details, s.Bill}, ""), " ")
	}
	return ending{Outcome: ended.Activity, Failed: failed, Findings: ended.Findings, Files: xslices.Map(ended.Changes, func(c workspace.Change) (f changedFile) {
		f.Name, _ = workspace.Rel(ended.Target.Root, c.Path)
		f.Added, f.Removed = text.Stat(c.Base, c.Text)
		f.Line = 1 + strings.Count(c.Base[:text.Narrow(c.Base, text.Edit{Span: text.Span{End: len(c.Base)}, New: c.Text}).Start], "\n")
		return f
	})}
}

func (s *state) beginTurn(t *task.Task) {
	s.running, s.active = t, time.Now()
	s.turns = append(s.turns, turn{ending: ending{Began: s.active}, log: t.Log, task: t.ID})
	s.endings = slices.Concat(s.endings[max(0, len(s.endings)+1-keptEndings):], []ending{{Began: s.active, Outcome: cutOff, Failed: true}})
}

func (s *state) endTurn(end ending, offers []editor.Offer) {
	s.active, s.endings, s.turns = time.Now(), slices.Clone(s.endings), slices.Clone(s.turns)
	t := &s.turns[slices.IndexFunc(s.turns, func(t turn) bool { return t.log == s.running.Log })]
	end.Began, end.Ended = t.Began, s.active
	s.endings[len(s.endings)-1], t.ending, t.offers = end, end, offers
}

// addNote adds a turn that the user did not begin.
func (s *state) addNote(outcome string, events ...agent.Event) {
	log := task.NewLog("")
	for _, event := range events {
		log.Add(event)
	}
	s.turns = append(s.turns, turn{ending: ending{Outcome: outcome}, log: log})
}

// setHistory makes turns of OpenCode's messages, and gives each ending to the last one that began in its time.
func (s *state) setHistory(messages []agent.Message) {
	s.turns, s.usage, s.unread = nil, agent.Usage{}, false
	last := map[int]int{} // the index of a turn, by that of an ending
	for _, message := range messages {
		if message.User {
			if i := s.endingAt(message.Time); i >= 0 {
				last[i] = len(s.turns)
			}
			s.turns = append(s.turns, turn{ending: ending{Began: message.Time}, log: task.NewLog(prompt.MessageIn(message.Text))})
			continue
		} else if len(s.turns) == 0 {
			s.addNote("")
		}
		log := s.turns[len(s.turns)-1].log
		log.Add(agent.Event{Kind: agent.Stepped})
		for _, said := range []agent.Event{{Kind: agent.Reasoned, Text: message.Reasoning}, {Kind: agent.Wrote, Text: message.Text}} {
			if said.Text != "" {
				log.Add(said)
			}
		}
		for _, call := range message.Tools {
			log.Add(call)
			call.Kind, call.Text = agent.ToolEnded, ""
			log.Add(call)
		}
		s.addUsage(message.Usage)
	}
	for e, t := range last {
		began := s.turns[t].Began
		s.turns[t].ending = s.endings[e]
		s.turns[t].Began = began
	}
}

// endingAt returns the index of the ending whose turn was running at a time, or -1.
func (s *state) endingAt(at time.Time) int {
	for i, e := range slices.Backward(s.endings) {
		if e.Began.UnixMilli() <= at.UnixMilli() && (e.Ended.IsZero() || !at.After(e.Ended)) {
			return i
		} else if e.Began.Before(at) {
			break
		}
	}
	return -1
}
