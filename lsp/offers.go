package lsp

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"opencode-lsp/actions"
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
	d, ok := s.document(p.Document.URI)
	if !ok {
		return found
	}
	diagnostics := slices.DeleteFunc(p.Context.Diagnostics, func(d diagnostic) bool { return d.Source == Name })
	marked := len(diagnostics) < len(p.Context.Diagnostics) // so what a mark offers is that diagnostic's fix
	at := actions.Command{Path: d.path, Span: s.selection(d.plain, p.Range), Diagnostics: problems(diagnostics)}
	if kind := p.Context.TriggerKind; kind == protocol.CodeActionTriggerKindInvoked || kind == 0 && !s.client.asksAlways {
		at.ID = actions.Invoked
	}
	b, _ := s.engine.Workspace().Buffer(d.path)
	s.noteAsked(askedPlace{time.Now(), at, d.plain, b.Version})
	place := appendRange(append(appendField(nil, `{"uri":`, d.uri), ','), s.encoding.rangeOf(d.plain, *at.Span))
	place = strconv.AppendInt(append(place, `,"version":`...), int64(b.Version), 10)
	for _, offer := range s.engine.Menu(at) {
		action := protocol.CodeAction{Title: "OpenCode: " + offer.Title, Kind: new(protocol.CodeActionKindRefactorRewrite)}
		if offer.Name == "fix" || marked && offer.ID != "" && offer.Name != "run" && !slices.Contains(actions.Actions(), offer.Name) {
			action.Kind = new(protocol.CodeActionKindQuickFix)
		}
		argument := slices.Clone(place)
		if len(diagnostics) > 0 && offer.ID == "" && slices.Contains(withDiagnostics, offer.Name) {
			argument = slices.Concat(place, []byte(`,"diagnostics":`), raw(diagnostics))
		}
		if wanted(p.Context.Only, string(*action.Kind)) {
			action.Command = protocol.Command{Title: action.Title, Command: Name + "." + offer.Name, Arguments: []protocol.LSPAny{endArgument(argument, offer)}}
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

// codeLens writes its JSON by hand. A long file has thousands of lenses after
// each keystroke, and the library's encoder would take most of that time.
func (s *server) codeLens(p documentParams) any {
	d, ok := s.document(p.Document.URI)
	if !ok {
		return []protocol.CodeLens{}
	}
	lenses, in := s.engine.Lenses(d.path)
	out := append(make([]byte, 0, len(lenses)*3*(300+len(d.uri))), '[')
	uri, at := appendField(nil, `{"uri":`, d.uri), []byte(nil)
	for _, lens := range lenses {
		start := s.encoding.position(in, lens.Span.Start)
		at = appendRange(at[:0], protocol.Range{Start: start, End: start})
		for _, offer := range lens.Offers {
			out = append(append(out, '{'), at...)
			out = appendField(out, `,"command":{"title":`, offer.Title)
			out = append(append(append(out, `,"command":"`+Name+"."...), offer.Name...), `","arguments":[`...)
			out = append(append(append(out, uri...), ','), at...)
			out = append(endArgument(out, offer), "]}},"...)
		}
	}
	return jsonrpc2.RawMessage(append(bytes.TrimSuffix(out, []byte(",")), ']'))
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

// endArgument ends a command's argument, of which b holds the place.
func endArgument(b []byte, offer actions.Offer) []byte {
	if offer.ID != "" {
		b = appendField(b, `,"id":`, offer.ID)
	}
	if offer.Instruction != "" {
		b = appendField(b, `,"instruction":`, offer.Instruction)
	}
	return append(b, '}')
}
