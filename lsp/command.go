package lsp

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
)

// askedFor is how long a code action request names the place of a bare instruction.
const askedFor = 30 * time.Second

// A menuRequest is one for code actions.
type menuRequest struct {
	when time.Time
	at   document.Location
	in   document.Snapshot
}

// keptAsked is how many versions of a menu are remembered. VS Code asks anew while an old one is still open.
const keptAsked = 16

// follow returns where a span of the request's text is now.
func (s *server) follow(r menuRequest, span text.Span) *text.Span {
	now, _ := s.engine.Documents.Snapshot(r.in.Path) // of one that cannot be read, the engine will say why
	return new(document.Target{Snapshot: r.in, Span: span}.Follow(now).Span)
}

// noteAsked remembers a request for code actions.
func (s *server) noteAsked(a menuRequest) {
	s.asked = slices.DeleteFunc(s.asked, func(old menuRequest) bool { return old.in.Text == a.in.Text || old.at.Path != a.at.Path })
	s.asked = append(slices.Delete(s.asked, 0, max(0, len(s.asked)+1-keptAsked)), a)
}

type diagnostic struct {
	Range   span           `json:"range"`
	Source  string         `json:"source,omitempty"`
	Message jsontext.Value `json:"message"` // a string, or markup
}

func problems(diagnostics []diagnostic) (all []document.Diagnostic) {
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
		all = append(all, document.Diagnostic{Line: clamp(d.Range.Start.Line), Message: markup.Value})
	}
	return all
}

type commandParams struct {
	Command   string           `json:"command"`
	Arguments []jsontext.Value `json:"arguments"`
}

// An argument has the fields that any command may have. The rest are its struct's, in package command.
type argument struct {
	URI         string       `json:"uri"`
	Range       *span        `json:"range"`
	Instruction string       `json:"instruction"`
	Diagnostics []diagnostic `json:"diagnostics"`
	ID          string       `json:"id"`
	Definition  string       `json:"definition"` // that a lens stood on
	Version     *int32       `json:"version"`    // of the text that a code action's range is in
}

var errArguments = errors.New(`the arguments cannot be read; pass {"uri", "range", "instruction"}, or "FILE" LINE "instruction"`)

// executeCommand answers at once. A mistake is a message, not an error, which some editors would hide.
func (s *server) executeCommand(p commandParams) {
	s.commanded.Store(new(time.Now()))
	var at document.Location
	var instruction string
	var fields []byte
	var err error
	switch arguments := p.Arguments; {
	case len(arguments) == 0 || arguments[0].Kind() == 'n' || string(arguments[0]) == "[]": // Lua's empty table
	case arguments[0].Kind() == '{':
		fields = arguments[0]
		at, instruction, err = s.readObject(fields)
	default:
		at, instruction, err = s.readTyped(arguments)
	}
	cmd, decodeErr := command.Decode(strings.TrimPrefix(p.Command, Name+"."), instruction, fields)
	if err = cmp.Or(err, s.uris.lostError(at.Path)); err != nil {
		s.warn("Nothing was done: " + strings.TrimSuffix(err.Error(), ".") + ".")
	} else if decodeErr != nil {
		s.warn(decodeErr.Error())
	} else {
		s.engine.Execute(at, cmd)
	}
}

func (s *server) readObject(fields []byte) (at document.Location, instruction string, err error) {
	var a argument
	switch {
	case json.Unmarshal(fields, &a) != nil:
		return at, "", errArguments
	case a.URI == "" && a.ID == "" && a.Instruction != "":
		at = s.lastAsked()
	case a.URI != "":
		at = document.Location{Path: pathOf(a.URI), Definition: a.Definition, Diagnostics: problems(a.Diagnostics)}
		if b := s.uris.byURI[a.URI]; b != nil {
			at.Path = b.path
		}
		if a.Range != nil {
			at.Span = s.spanNow(at.Path, *a.Range, a.Version)
		}
	}
	return at, a.Instruction, nil
}

// readTyped reads arguments as a person types them: "FILE" LINE [LAST] ["instruction"], or the instruction alone.
func (s *server) readTyped(arguments []jsontext.Value) (at document.Location, instruction string, err error) {
	words := make([]string, len(arguments))
	for i, a := range arguments {
		if words[i] = string(a); a.Kind() != '0' && json.Unmarshal(a, &words[i]) != nil {
			return at, "", errArguments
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
	asked := s.lastAsked()
	if lines == nil {
		return asked, strings.Join(words, " "), nil
	}
	at, err = s.engine.Documents.AtLines(s.uris.typedPath(words[0]), lines[0], lines[len(lines)-1])
	if now, open := s.engine.Documents.Buffer(at.Path); open && asked.Path == at.Path && asked.Span.Touches(now.Text.LineSpan(lines[0]-1)) {
		at.Diagnostics = asked.Diagnostics
	}
	return at, strings.Join(words[1+len(lines):], " "), err
}

// spanNow returns a range in a file's current text, though an edit may have landed while its menu was open.
func (s *server) spanNow(path string, r span, version *int32) *text.Span {
	for _, asked := range s.asked {
		if version != nil && asked.in.Version == *version && asked.at.Path == path {
			return s.follow(asked, *s.selection(asked.in.Text, r))
		}
	}
	now, _ := s.engine.Documents.Snapshot(path) // of one that cannot be read, the engine will say why
	return s.selection(now.Text, r)
}

// lastAsked returns the location of a recent code action request in the current text, or none.
func (s *server) lastAsked() (at document.Location) {
	if last := len(s.asked) - 1; last >= 0 && time.Since(s.asked[last].when) <= askedFor {
		at = s.asked[last].at
		at.Span = s.follow(s.asked[last], *at.Span)
	}
	return at
}

type cancelParams struct {
	Token jsontext.Value `json:"token"`
}

func (s *server) cancelProgress(p cancelParams) {
	var id string
	if json.Unmarshal(p.Token, &id) == nil && id != "" {
		s.engine.Execute(document.Location{}, command.Cancel{Task: id})
	}
}
