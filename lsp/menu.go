package lsp

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
	"weak"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
)

type codeActionParams struct {
	Document documentID `json:"textDocument"`
	Range    span       `json:"range"`
	Context  struct {
		Diagnostics []diagnostic                   `json:"diagnostics"`
		Only        []string                       `json:"only"`
		TriggerKind protocol.CodeActionTriggerKind `json:"triggerKind"`
	} `json:"context"`
}

func (s *server) codeAction(p codeActionParams) any {
	found := []protocol.CodeAction{}
	doc, ok := s.snapshot(p.Document.URI)
	if !ok {
		return found
	}
	diagnostics := slices.DeleteFunc(p.Context.Diagnostics, func(d diagnostic) bool { return d.Source == Name })
	marked := len(diagnostics) < len(p.Context.Diagnostics) // so what a mark offers is that diagnostic's fix
	at := document.Location{Path: doc.Path, Span: s.selection(doc.Text, p.Range), Diagnostics: problems(diagnostics)}
	if s.widens && couldBeCursor(doc.Text, *at.Span) {
		at.Span.End = at.Span.Start
	}
	s.noteAsked(menuRequest{time.Now(), at, doc})
	where := appendRange(append(appendField(nil, `{"uri":`, p.Document.URI), ','), s.encoding.rangeOf(doc.Text, *at.Span))
	where = strconv.AppendInt(append(where, `,"version":`...), int64(doc.Version), 10)
	kind := p.Context.TriggerKind
	ofMarks, others := s.engine.Menu(doc, at, kind == protocol.CodeActionTriggerKindInvoked || kind == 0 && !s.asksAlways)
	for i, offer := range slices.Concat(ofMarks, others) {
		name, argument := command.Name(offer.Command), where
		action := protocol.CodeAction{Title: "OpenCode: " + offer.Title, Kind: new(protocol.CodeActionKindRefactorRewrite)}
		if name == "fix" || marked && i < len(ofMarks) {
			action.Kind = new(protocol.CodeActionKindQuickFix)
		}
		if len(diagnostics) > 0 && i >= len(ofMarks) && slices.Contains(withDiagnostics, name) {
			argument = slices.Concat(where, []byte(`,"diagnostics":`), raw(diagnostics))
		}
		if wanted(p.Context.Only, string(*action.Kind)) {
			action.Command = protocol.Command{Title: action.Title, Command: Name + "." + name, Arguments: []protocol.LSPAny{slices.Concat(argument, ownFields(offer.Command))}}
			found = append(found, action)
		}
	}
	return found
}

// withDiagnostics are the commands that use the diagnostics at their place.
var withDiagnostics = []string{"fix", "addToChat", "more"}

func wanted(only []string, kind string) bool {
	return len(only) == 0 || slices.ContainsFunc(only, func(o string) bool { return o == "" || o == kind || strings.HasPrefix(kind, o+".") })
}

// selection returns a range as a span. One character is a cursor, since that is how Helix has it.
func (s *server) selection(t *text.Text, r span) *text.Span {
	selected := s.encoding.span(t, r)
	if selected.End-selected.Start <= utf8.UTFMax && utf8.RuneCountInString(t.Slice(selected.Start, selected.End)) == 1 {
		selected.End = selected.Start
	}
	return &selected
}

// couldBeCursor reports whether a span is one word, or one line with its end.
func couldBeCursor(t *text.Text, s text.Span) bool {
	line := t.Line(s.Start)
	return s.Start == t.LineStart(line) && s.End == t.LineStart(line+1) ||
		!strings.ContainsFunc(t.Slice(s.Start, s.End), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// codeLens writes its JSON by hand. A long file has thousands of lenses after
// each keystroke, and the library's encoder would take most of that time.
func (s *server) codeLens(p documentParams) any {
	doc, ok := s.snapshot(p.Document.URI)
	if !ok {
		return []protocol.CodeLens{}
	}
	lenses := s.engine.Lenses(doc)
	buffer := cmp.Or(s.lenses.Value(), new([]byte))
	out := append(slices.Grow((*buffer)[:0], len(lenses)*3*(300+len(p.Document.URI))), '[')
	uri := appendField(nil, `{"uri":`, p.Document.URI)
	var at, where []byte
	var offers []editor.Offer // the last lens's, which most have in common
	var heads, tails [][]byte // what stands before and after the place in each of them
	for _, lens := range lenses {
		if !slices.Equal(offers, lens.Offers) {
			offers, heads, tails = lens.Offers, nil, nil
			for _, o := range offers {
				heads = append(heads, append(appendField(nil, `,"command":{"title":`, o.Title), `,"command":"`+Name+"."+command.Name(o.Command)+`","arguments":[`...))
				tails = append(tails, append(ownFields(o.Command), "]}},"...))
			}
		}
		start := s.encoding.position(doc.Text, lens.Span.Start)
		at = appendRange(at[:0], protocol.Range{Start: start, End: start})
		if where = append(append(append(where[:0], uri...), ','), at...); lens.Definition != "" {
			where = appendField(where, `,"definition":`, lens.Definition)
		}
		for i := range offers {
			out = append(append(append(append(append(out, '{'), at...), heads[i]...), where...), tails[i]...)
		}
	}
	*buffer, s.lenses = append(bytes.TrimSuffix(out, []byte(",")), ']'), weak.Make(buffer)
	return jsonrpc2.RawMessage(*buffer)
}

func appendRange(b []byte, r protocol.Range) []byte {
	for i, n := range [...]uint32{r.Start.Line, r.Start.Character, r.End.Line, r.End.Character} {
		b = append(b, [...]string{`"range":{"start":{"line":`, `,"character":`, `},"end":{"line":`, `,"character":`}[i]...)
		b = strconv.AppendUint(b, uint64(n), 10)
	}
	return append(b, "}}"...)
}

func appendField(b []byte, name, value string) []byte {
	b, _ = jsontext.AppendQuote(append(b, name...), value) // it mends invalid UTF-8, and reports only that
	return b
}

// ownFields returns the end of a command's argument, to follow its place.
func ownFields(c command.Command) []byte {
	fields, _ := json.Marshal(c, jsontext.AllowInvalidUTF8(true)) // strings, numbers and flags always encode
	if len(fields) <= len("{}") {
		return []byte("}")
	}
	return append([]byte(","), fields[1:]...)
}
