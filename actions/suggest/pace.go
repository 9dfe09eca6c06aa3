package suggest

import (
	"slices"
	"strings"
	"time"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
)

// How long the keys must rest before a request is made unasked.
const (
	// Pause is that between words, where people stop to think.
	Pause      = 350 * time.Millisecond
	longPause  = 900 * time.Millisecond // within a word, or after a deletion
	stuckPause = 3 * time.Second        // while requests are ahead of the typing
)

// Typing earns requests, so that one who stops after every word does not pay for every word.
const (
	keysPerRequest = 12
	mostSaved      = 3 * keysPerRequest
)

// pace is what is known of the user's typing.
type pace struct {
	owed int // keys to be typed until mostSaved are saved up again

	// Of the latest change:
	at     time.Time
	path   string
	text   *text.Text
	span   text.Span // in text
	cursor int       // a guess
	typed  bool      // it could be one key
	erased bool
}

func (p *pace) note(after document.Snapshot, edits []text.Edit, now time.Time) {
	const longestKey = 80 // bytes, for a line end with its indentation, or a word from a menu
	*p = pace{owed: p.owed, at: now, path: after.Path, text: after.Text, span: text.Span{Start: -1, End: -1}}
	for _, e := range edits {
		p.owed = max(0, p.owed-max(1, min(len(strings.TrimSpace(e.New)), keysPerRequest)))
		placed := text.Span{Start: e.Start, End: e.Start + len(e.New)}
		if p.span.Start < 0 {
			p.span = placed
		}
		p.span = text.Span{Start: min(p.span.Start, placed.Start), End: max(p.span.End, placed.End)}
		p.cursor, p.erased = placed.End, e.New == ""
		if slices.Contains([]string{"()", "[]", "{}", `""`, "''", "``"}, e.New) { // the editor has closed it
			p.cursor--
		}
		p.typed = len(edits) == 1 && !p.erased && len(e.New) <= longestKey && strings.Count(e.New, "\n") <= 1
	}
}

func (p *pace) spend() { p.owed = min(p.owed+keysPerRequest, 2*mostSaved) }

// invites reports whether a position is one to suggest at unasked: where the user has just typed, with no more than closers after it.
func (p *pace) invites(at position) bool {
	t := at.file.Text
	line := t.Line(at.offset)
	return p.text == t && p.span.Start >= 0 && t.Line(p.span.Start) <= line && line <= t.Line(p.span.End) &&
		strings.Trim(at.tail, " \t)]}>\"'`;,:{") == "" && !(at.tail == "" && endsStatement(at.head))
}

// endsStatement reports whether a line is done, so that the next key is Enter.
func endsStatement(line string) bool {
	return strings.HasSuffix(line, ";") || strings.HasSuffix(line, "}") || strings.HasSuffix(line, ")")
}

// wait returns how much longer the keys must rest before a request for a position.
func (p *pace) wait(at position) time.Duration {
	if p.erased || endsInWord(at.head) {
		return p.until(longPause)
	}
	return p.until(Pause)
}

func (p *pace) until(pause time.Duration) time.Duration {
	if p.owed+keysPerRequest > mostSaved {
		pause = stuckPause
	}
	return time.Until(p.at.Add(pause))
}
