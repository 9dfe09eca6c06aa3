package lsp

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"opencode-lsp/actions"
	"opencode-lsp/internal/text"
)

// askedFor is how long a code action request names the place of a bare instruction.
const askedFor = 30 * time.Second

// An askedPlace is where code actions were last requested.
type askedPlace struct {
	when time.Time
	at   actions.Command
	in   *text.Text
}

type diagnostic struct {
	Range   span           `json:"range"`
	Source  string         `json:"source,omitempty"`
	Message jsontext.Value `json:"message"` // a string, or markup
}

func problems(diagnostics []diagnostic) (all []actions.Diagnostic) {
	for _, d := range diagnostics {
		var markup struct {
			Value string `json:"value"`
		}
		if d.Source == Name || json.Unmarshal(d.Message, &markup.Value) != nil && json.Unmarshal(d.Message, &markup) != nil {
			continue
		}
		if d.Source != "" {
			markup.Value += " (" + d.Source + ")"
		}
		all = append(all, actions.Diagnostic{Line: clamp(d.Range.Start.Line), Message: markup.Value})
	}
	return all
}

type commandParams struct {
	Command   string           `json:"command"`
	Arguments []jsontext.Value `json:"arguments"`
}

type argument struct {
	URI         string       `json:"uri"`
	Range       *span        `json:"range"`
	Instruction string       `json:"instruction"`
	Diagnostics []diagnostic `json:"diagnostics"`
	ID          string       `json:"id"`
}

var errArguments = errors.New(`the arguments cannot be read; pass {"uri", "range", "instruction"}, or "FILE" LINE "instruction"`)

// executeCommand answers at once. A mistake is a message, not an error, which some editors would hide.
func (s *server) executeCommand(p commandParams) {
	cmd, err := s.readArguments(p.Arguments)
	if err == nil {
		err = s.lostError(cmd.Path)
	}
	if err != nil {
		go s.Tell(actions.Warning, "Nothing was done: "+err.Error()+".")
		return
	}
	cmd.Name = strings.TrimPrefix(p.Command, Name+".")
	s.engine.Execute(cmd)
}

func (s *server) readArguments(arguments []jsontext.Value) (cmd actions.Command, err error) {
	if len(arguments) == 0 || arguments[0].Kind() == 'n' || string(arguments[0]) == "[]" { // Lua's empty table
		return cmd, nil
	}
	if arguments[0].Kind() != '{' {
		return s.readTyped(arguments)
	}
	var a argument
	if json.Unmarshal(arguments[0], &a) != nil {
		return cmd, errArguments
	}
	if a.URI == "" && a.ID == "" && a.Instruction != "" {
		cmd = s.lastAsked()
	} else if a.URI != "" {
		cmd.Path, cmd.Diagnostics = pathOf(a.URI), problems(a.Diagnostics)
		if d := s.documents[a.URI]; d != nil {
			cmd.Path = d.path
		}
		if a.Range != nil {
			cmd.Span = s.selection(s.textOf(cmd.Path), *a.Range)
		}
	}
	cmd.Instruction, cmd.ID = a.Instruction, a.ID
	return cmd, nil
}

// readTyped reads arguments as a person types them: "FILE" LINE [LAST] ["instruction"], or the instruction alone.
func (s *server) readTyped(arguments []jsontext.Value) (cmd actions.Command, err error) {
	words := make([]string, len(arguments))
	for i, a := range arguments {
		if words[i] = string(a); a.Kind() != '0' && json.Unmarshal(a, &words[i]) != nil {
			return cmd, errArguments
		}
	}
	var lines []int
	for _, word := range words[1:min(3, len(words))] {
		n, err := strconv.Atoi(word)
		if err != nil {
			break
		}
		lines = append(lines, n)
	}
	if lines == nil {
		cmd = s.lastAsked()
	} else {
		path := s.typedPath(words[0])
		if cmd, err = s.engine.AtLines(path, lines[0], lines[len(lines)-1]); err != nil {
			return cmd, errors.New(strings.TrimSuffix(err.Error(), "."))
		}
		if asked := s.lastAsked(); asked.Path == path && asked.Span.Touches(s.textOf(path).LineSpan(lines[0]-1)) {
			cmd.Diagnostics = asked.Diagnostics
		}
		words = words[1+len(lines):]
	}
	cmd.Instruction = strings.Join(words, " ")
	return cmd, nil
}

// lastAsked returns the place of a recent code action request in the current text, or no place.
func (s *server) lastAsked() actions.Command {
	if time.Since(s.asked.when) > askedFor {
		return actions.Command{}
	}
	at := s.asked.at
	at.ID, at.Span = "", new(text.Follow(*at.Span, text.Diff(s.asked.in.String(), s.textOf(at.Path).String())))
	if s.asked.at.Span.Empty() {
		at.Span.End = at.Span.Start
	}
	return at
}

// textOf returns a file's current text. Of one that cannot be read, the engine will say why.
func (s *server) textOf(path string) *text.Text {
	if b, open := s.engine.Workspace().Buffer(path); open {
		return b.Text
	}
	file, _ := s.engine.Workspace().Read(path)
	return text.New(file.Text)
}

type cancelParams struct {
	Token jsontext.Value `json:"token"`
}

func (s *server) cancelProgress(p cancelParams) {
	var id string
	if json.Unmarshal(p.Token, &id) == nil && id != "" {
		s.engine.Execute(actions.Command{Name: "cancel", ID: id})
	}
}
