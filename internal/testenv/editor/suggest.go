package editor

import "strings"

// A Suggestion is an item of inline completion, or of completion.
type Suggestion struct {
	Label, InsertText string
	Range             Range
	Preselect         bool
	TextEdit          *struct {
		Range   Range
		NewText string
	}
}

// Suggest asks for inline completion at an offset. With selected, a menu is open and has that item for the word before the cursor.
func (b *Buffer) Suggest(offset int, invoked bool, selected ...string) (items []Suggestion, err error) {
	text := b.Text()
	context := object{"triggerKind": map[bool]int{true: 1, false: 2}[invoked]}
	for _, item := range selected {
		context["selectedCompletionInfo"] = object{"text": item, "range": b.e.encoding.span(text, strings.LastIndexAny(text[:offset], " \t.(")+1, offset)}
	}
	params := object{"textDocument": object{"uri": b.e.Profile().uri(b.Path())}, "position": b.e.encoding.position(text, offset), "context": context}
	err = b.e.Call("textDocument/inlineCompletion", params, &items)
	return items, err
}

// Complete asks for completion at an offset. A null reply is nil.
func (b *Buffer) Complete(offset int) ([]Suggestion, error) {
	var list struct{ Items []Suggestion }
	err := b.e.Call("textDocument/completion", object{"textDocument": object{"uri": b.e.Profile().uri(b.Path())}, "position": b.e.encoding.position(b.Text(), offset)}, &list)
	return list.Items, err
}

// With returns the buffer's text as it would be with a suggestion taken.
func (b *Buffer) With(s Suggestion) string {
	b.e.t.Helper()
	if s.TextEdit != nil {
		s.Range, s.InsertText = s.TextEdit.Range, s.TextEdit.NewText
	}
	text := b.Text()
	start, err := b.e.encoding.offset(text, s.Range.Start)
	b.e.check(err)
	end, err := b.e.encoding.offset(text, s.Range.End)
	b.e.check(err)
	return text[:start] + s.InsertText + text[end:]
}

// CancelLatest withdraws the latest request.
func (e *Editor) CancelLatest() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tell(object{"method": "$/cancelRequest", "params": object{"id": e.lastCall}})
}
