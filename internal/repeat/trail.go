package repeat

import (
	"slices"
	"strings"

	"opencode-lsp/internal/text"
)

// remembered is how many changes a Trail keeps.
const remembered = 8

// A Trail gathers the keystrokes in one text into changes. A key costs the same in a text of any size.
type Trail struct {
	earlier []Change
	span    text.Span // of what is being typed, in the latest text
	old     string    // that it has replaced
	typing  bool
}

// Edit notes an edit of a text.
func (t *Trail) Edit(before *text.Text, e text.Edit) {
	if t.typing && !t.goesOn(before, e) {
		t.End(before)
	}
	if max(e.End-e.Start, len(e.New), t.span.End-t.span.Start, len(t.old)) > 10*maxChange {
		*t = Trail{}
		return
	}
	if !t.typing {
		t.span, t.old, t.typing = text.Span{Start: e.Start, End: e.Start}, "", true
	}
	t.old = before.Slice(e.Start, t.span.Start) + t.old + before.Slice(t.span.End, e.End)
	t.span = text.Span{Start: min(e.Start, t.span.Start), End: max(e.End, t.span.End) + len(e.New) - (e.End - e.Start)}
}

// goesOn reports whether an edit belongs to what is being typed: it is there, or on that line and no repeat of it.
func (t *Trail) goesOn(before *text.Text, e text.Edit) bool {
	if e.Touches(t.span) {
		return true
	} else if before.Line(e.Start) != before.Line(t.span.Start) {
		return false
	}
	c, ok := learn(before, t.span, t.old)
	return ok && (c.Old == "" || !strings.Contains(before.Slice(e.Start-len(c.Old), e.End+len(c.Old)), c.Old))
}

// End says that the next edit starts another change, wherever it is.
func (t *Trail) End(now *text.Text) {
	if changes := t.Changes(now); changes != nil {
		t.earlier = changes[max(0, len(changes)-remembered):]
	}
	t.span, t.old, t.typing = text.Span{}, "", false
}

// Changes returns the latest changes in order, the last of them in the text now. There are none if the last is not one to repeat.
func (t *Trail) Changes(now *text.Text) []Change {
	if c, ok := learn(now, t.span, t.old); ok && t.typing {
		return append(slices.Clip(t.earlier), c)
	}
	return nil
}
