package editor

import (
	"errors"
	"strings"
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
	Details []string // whole sentences that the user must not miss
	Level   Level
	Offers  []Offer
	Err     error
}

func (o Outcome) String() string {
	return strings.Join(append([]string{o.Summary + "."}, o.Details...), " ")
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
