package chat

import (
	"slices"
	"time"

	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
)

const (
	// keptEndings bounds those in a record.
	keptEndings = 200
	// cutOff is the outcome of a turn until it has another.
	cutOff = "Cut off, as the language server stopped; whatever this turn changed or found is lost."
)

// An ending is what came of a turn. OpenCode's history shows every edit as made, whether or not it landed.
type ending struct {
	Began   time.Time `json:"began"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome string    `json:"outcome"`
}

func (s *state) beginTurn() {
	s.active = time.Now()
	s.endings = slices.Concat(s.endings[max(0, len(s.endings)+1-keptEndings):], []ending{{Began: s.active, Outcome: cutOff}})
}

func (s *state) endTurn(outcome string) {
	s.active, s.endings = time.Now(), slices.Clone(s.endings)
	last := &s.endings[len(s.endings)-1]
	last.Ended, last.Outcome = s.active, outcome
}

// addHistory makes turns of OpenCode's messages, and gives each ending to the last one that began in its time.
func (s *state) addHistory(messages []agent.Message) {
	last := map[int]*task.Log{} // by the index of an ending
	for _, message := range messages {
		if message.User {
			turn := task.NewLog(prompt.MessageIn(message.Text))
			s.turns = append(s.turns, turn)
			if i := s.endingAt(message.Time); i >= 0 {
				last[i] = turn
			}
			continue
		} else if len(s.turns) == 0 {
			s.turns = append(s.turns, task.NewLog(""))
		}
		said := []agent.Event{{Kind: agent.Stepped}, {Kind: agent.Reasoned, Text: message.Reasoning}, {Kind: agent.Wrote, Text: message.Text}}
		for _, event := range slices.Concat(said, message.Tools) {
			if event.Text != "" || event.Kind == agent.ToolStarted || event.Kind == agent.Stepped {
				s.turns[len(s.turns)-1].Add(event)
			}
		}
		s.addUsage(message.Usage)
	}
	for i, turn := range last {
		turn.End(s.endings[i].Outcome)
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
