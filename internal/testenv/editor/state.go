package editor

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// State is all that the server has shown so far. Maps are by path, and lists are oldest first.
type State struct {
	Tasks       []Task
	Messages    []Message // from window/showMessage
	Logs        []Message // from window/logMessage
	Prompts     []Prompt
	Shown       []string // the paths given to window/showDocument
	Browsed     []string // the addresses given to it, for a browser
	Edits       []Edit
	Diagnostics map[string][]Diagnostic
	Buffers     map[string]string // the text of each open buffer
	Registered  map[string]bool   // by id
	Refreshes   int               // how often lenses were declared stale
	Faults      []string          // the server's breaches of the protocol

	// From the optional messages.
	Pages         []Page
	Diffs         []Diff
	Status        Status
	Conversations map[string]Conversation // by id
	InView        string                  // the id of the one last shown
	Marks         map[string][]Mark
	Latest        map[string]json.RawMessage // the params of each notification, by its name after the prefix
}

// A Task is one $/progress.
type Task struct {
	Token       json.RawMessage
	Title       string
	Cancellable bool
	Reports     []string // the messages before the end
	Ended       bool
	End         string // the last message
}

// A Message has a Type from 1, an error, to 4, a log line.
type Message struct {
	Type int
	Text string `json:"message"`
}

// A Diagnostic is the server's, or another server's that the editor passes on.
type Diagnostic struct {
	Range    Range           `json:"range"`
	Severity int             `json:"severity,omitempty"`
	Source   string          `json:"source,omitempty"`
	Code     any             `json:"code,omitempty"`
	Message  string          `json:"message"`
	Data     json.RawMessage `json:"data,omitempty"`
}

// A Page is an opencode-lsp/page, with all its Text so far.
type Page struct {
	ID, Title, Text, Conversation string
	Replace, Show                 bool
}

// A Diff is an opencode-lsp/diff.
type Diff struct {
	Title string
	Files []struct{ URI, Name, Before, After string }
}

// Status is the latest opencode-lsp/status.
type Status struct {
	Running, Questions, Proposals int
	Question, Activity, Model     string
	QuestionID, Verdict           string
	Options, OtherModels          []string
	Cost                          float64
}

// A Mark is one of a document's opencode-lsp/marks.
type Mark struct {
	Range         Range
	Kind, Removed string
	Lines         int
	Added         *string
}

func newState() State {
	return State{Registered: map[string]bool{}, Diagnostics: map[string][]Diagnostic{}, Marks: map[string][]Mark{}, Latest: map[string]json.RawMessage{}}
}

// State returns a copy of the current state.
func (e *Editor) State() State {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.snapshot()
}

// snapshot shares the lists whose items never change.
func (e *Editor) snapshot() State {
	s := e.state
	s.Tasks, s.Prompts, s.Pages = slices.Clone(s.Tasks), slices.Clone(s.Prompts), slices.Clone(s.Pages)
	s.Diagnostics, s.Marks = maps.Clone(s.Diagnostics), maps.Clone(s.Marks)
	s.Buffers, s.Latest = map[string]string{}, maps.Clone(s.Latest)
	for path, b := range e.buffers {
		s.Buffers[path] = b.text
	}
	return s
}

// Forget drops the record of what is over, so that what follows stands alone.
func (e *Editor) Forget() {
	e.update(func() {
		s := &e.state
		e.awaited = 0
		s.Tasks = slices.DeleteFunc(s.Tasks, func(t Task) bool { return t.Ended })
		s.Prompts = slices.DeleteFunc(s.Prompts, func(p Prompt) bool { return !p.Open })
		s.Messages, s.Logs, s.Shown, s.Edits, s.Diffs = nil, nil, nil, nil, nil
	})
}

// Running counts the tasks that have not ended.
func (s State) Running() int {
	n := 0
	for _, t := range s.Tasks {
		if !t.Ended {
			n++
		}
	}
	return n
}

// Told returns each text that the user can have seen: messages, prompts, the ends of tasks and diagnostics.
func (s State) Told() []string {
	var told []string
	for _, m := range s.Messages {
		told = append(told, m.Text)
	}
	for _, p := range s.Prompts {
		told = append(told, p.Message)
	}
	for _, t := range s.Tasks {
		if t.Ended {
			told = append(told, t.End)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.Diagnostics)) {
		for _, d := range s.Diagnostics[path] {
			told = append(told, d.Message)
		}
	}
	return told
}

// String describes the state for a failure's report.
func (s State) String() string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, "  "+format+"\n", args...) }
	for _, t := range s.Tasks {
		line("task %q %q ended=%t %q", t.Title, t.Reports, t.Ended, t.End)
	}
	for _, m := range slices.Concat(s.Messages, s.Logs) {
		line("message %d %q", m.Type, m.Text)
	}
	for _, p := range s.Prompts {
		line("prompt %q %q open=%t", p.Message, p.Options, p.Open)
	}
	for _, edit := range s.Edits {
		line("edit applied=%t %.600s", edit.Applied, edit.Raw)
	}
	for _, p := range s.Pages {
		line("page %q %.300q", p.Title, p.Text)
	}
	for _, path := range s.Shown {
		line("shown %s", path)
	}
	for _, path := range slices.Sorted(maps.Keys(s.Buffers)) {
		line("buffer %s %.600q", path, s.Buffers[path])
	}
	for _, path := range slices.Sorted(maps.Keys(s.Diagnostics)) {
		for _, d := range s.Diagnostics[path] {
			line("diagnostic %s %v %q", path, d.Range, d.Message)
		}
	}
	for _, fault := range s.Faults {
		line("fault %s", fault)
	}
	return b.String()
}
