package lsp

import (
	"errors"
	"slices"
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
	when    time.Time
	at      actions.Command
	in      *text.Text
	version int32
}

// keptAsked is how many versions of a menu are remembered. VS Code asks anew while an old one is still open.
const keptAsked = 16

// now returns the place's span in the current text.
func (a askedPlace) now(span text.Span, current *text.Text) *text.Span {
	return new(text.FollowTarget(span, text.NarrowDiff(a.in.String(), current.String())))
}

// noteAsked remembers a request for code actions.
func (s *server) noteAsked(a askedPlace) {
	s.asked = slices.DeleteFunc(s.asked, func(old askedPlace) bool { return old.in == a.in || old.at.Path != a.at.Path })
	s.asked = append(slices.Delete(s.asked, 0, max(0, len(s.asked)+1-keptAsked)), a)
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
	Version     *int32       `json:"version"` // of the text that a code action's range is in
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
			cmd.Span = s.spanNow(cmd.Path, *a.Range, a.Version)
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

// spanNow returns a range in a file's current text, though an edit may have landed while its menu was open.
func (s *server) spanNow(path string, r span, version *int32) *text.Span {
	for _, asked := range s.asked {
		if version != nil && asked.version == *version && asked.at.Path == path {
			return asked.now(*s.selection(asked.in, r), s.textOf(path))
		}
	}
	return s.selection(s.textOf(path), r)
}

// lastAsked returns the place of a recent code action request in the current text, or no place.
func (s *server) lastAsked() actions.Command {
	if len(s.asked) == 0 || time.Since(s.asked[len(s.asked)-1].when) > askedFor {
		return actions.Command{}
	}
	asked := s.asked[len(s.asked)-1]
	at := asked.at
	at.ID, at.Span = "", asked.now(*at.Span, s.textOf(at.Path))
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
