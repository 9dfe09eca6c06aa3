package editor

import (
	"errors"
	"strings"
	"unicode/utf8"

	"opencode-lsp/internal/phrase"
)

// Level is how much a message or a mark matters.
type Level int

// The levels.
const (
	Done Level = iota // repeats the end of a Progress, for editors that show none
	Info
	Warning
	Error
)

// An Outcome is what a command has done, in words for the user.
type Outcome struct {
	Summary string
	Check   string   // a few words on the worst that checks have found, such as "`make` failed"
	Details []string // whole sentences that the user must not miss
	Level   Level
	Offers  []Offer
	Err     error
}

func (o Outcome) String() string {
	return strings.Join(append([]string{o.Summary + "."}, o.Details...), " ")
}

// verdictWidth is what Neovim's command line takes at 80 columns.
const verdictWidth = 67

// Verdict returns an outcome in one short line, and the sentences that this leaves out.
// A summary's list of files follows its first ": ", and is the first to go.
func (o Outcome) Verdict() (line, rest string) {
	check := "."
	if o.Check != "" {
		check = "; " + o.Check + "."
	}
	brief, details, room := o.Summary, o.Details, verdictWidth-utf8.RuneCountInString(check)
	if utf8.RuneCountInString(brief) > room || strings.Contains(brief, "\n") {
		brief, _, _ = strings.Cut(brief, ": ")
		brief, _, _ = strings.Cut(brief, "; ")
		more, clause := strings.CutPrefix(o.Summary, brief+"; ")
		if brief = phrase.Line(brief, room); !clause || strings.HasSuffix(brief, "…") {
			more = o.Summary
		}
		first, size := utf8.DecodeRuneInString(more)
		details = append([]string{strings.ToUpper(string(first)) + more[size:] + "."}, details...)
	}
	return strings.Replace(brief+check, "….", "…", 1), strings.Join(details, " ")
}

// Tell shows the outcome of what has that title. Details are always worth a message.
func (o Outcome) Tell(d Display, title string) {
	if len(o.Details) > 0 {
		o.Level = max(o.Level, Info)
	}
	d.Tell(o.Level, title+": "+o.String(), o.Offers...)
}

// ShownError wraps an error that the user has been shown.
type ShownError struct{ Err error }

func (s ShownError) Error() string { return s.Err.Error() }
func (s ShownError) Unwrap() error { return s.Err }

// Warn shows an error, if there is one that the user has not been shown.
func Warn(d Display, err error, offers ...Offer) {
	if err != nil && !errors.As(err, new(ShownError)) {
		d.Tell(Warning, err.Error(), offers...)
	}
}
