package editor

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"opencode-lsp/internal/phrase"
)

// Level is how much a message or a mark matters.
type Level int

// The levels.
const (
	Ack  Level = iota - 1 // confirms what the user has just done, but is not worth a notification
	Done                  // repeats the end of a Progress, for editors that show none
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

var (
	sentenceEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^(.+?); (.+)$`) })
	fileList    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^(.+? files): (.+)$`) })
	lastClause  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^(.+), (.+)$`) })
)

// Verdict returns an outcome in one short line, and the sentences that this leaves out. Whole clauses go, from
// the end: those after "; ", then a list of files after ": ", then those after ", ".
func (o Outcome) Verdict() (line, rest string) {
	check := "."
	if o.Check != "" {
		check = "; " + o.Check + "."
	}
	brief, details, room := o.Summary, o.Details, verdictWidth-utf8.RuneCountInString(check)
	fits := func() bool { return utf8.RuneCountInString(brief) <= room && !strings.Contains(brief, "\n") }
	for _, cut := range []struct {
		at   *regexp.Regexp
		lead string
	}{{sentenceEnd(), ""}, {fileList(), "Files: "}, {lastClause(), ""}} {
		more := ""
		for !fits() && cut.at.MatchString(brief) {
			parts := cut.at.FindStringSubmatch(brief)
			brief, more = parts[1], strings.TrimSuffix(parts[2]+", "+more, ", ")
		}
		if first, size := utf8.DecodeRuneInString(cut.lead + more); more != "" {
			details = append([]string{strings.ToUpper(string(first)) + (cut.lead + more)[size:] + "."}, details...)
		}
	}
	if !fits() {
		brief, details = phrase.Line(brief, room), append([]string{o.Summary + "."}, o.Details...)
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
