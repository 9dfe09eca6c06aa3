package actions

import (
	"cmp"

	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/suggest"
)

// Status is the engine at a glance.
type Status struct {
	Running    int      `json:"running"`
	Questions  int      `json:"questions"`
	Question   string   `json:"question"` // the oldest of them
	QuestionID string   `json:"questionId"`
	Options    []string `json:"options"` // of that one, if picking one answers it
	Proposals  int      `json:"proposals"`
	Activity   string   `json:"activity"`
	Verdict    string   `json:"verdict"` // on the latest task, once none is running
	Model      string   `json:"model"`   // of the latest running task, or else of the next
	Others     []string `json:"otherModels"`
	Cost       float64  `json:"cost"`
	Recording  bool     `json:"recording,omitzero"` // the microphone is on

	Suggestions suggest.Status `json:"suggestions"`
}

// Status returns what a status bar shows.
func (e *Engine) Status() Status {
	root, recent := e.Chats.LatestRoot(), e.tasks.Recent()
	question, id, questions := e.Questions.Oldest()
	s := Status{
		Running: len(e.tasks.Active()), Questions: questions, Question: question.Message, QuestionID: id, Options: []string{},
		Proposals: e.Changes.Proposals(e.recentMarks), Model: e.modelFor(root, e.Settings.Get(root).Choice), Others: e.otherModels(root), Cost: e.tasks.Spent(),
	}
	s.Suggestions = e.Suggestions.Status(root)
	if d := e.Chats.Dictation(); d != nil {
		s.Recording = d.State == editor.StateRecording
	}
	if !question.Multiple {
		s.Options = append(s.Options, question.Options...)
	}
	if len(recent) == 0 {
		return s
	}
	t := recent[len(recent)-1]
	state := t.State()
	if s.Verdict = state.Summary.Verdict; s.Verdict != "" {
		s.Activity = s.Verdict + " " + t.Title + " " + state.Summary.Bill
		if state.Summary.Waits && !e.Changes.Undecided(t.ID) {
			s.Verdict, s.Activity = "", ""
		}
	} else {
		s.Activity, s.Others = t.Title+": "+cmp.Or(state.Activity, "starting"), []string{}
		s.Model = cmp.Or(state.Model, e.modelFor(t.Target.Root, t.Choice))
	}
	return s
}
