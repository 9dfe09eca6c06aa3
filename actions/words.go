package actions

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// A refusal is an error that is already a sentence for the user.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

func cacheError(err error) error {
	return refuse("The cache folder cannot be written (%v); make it writable and try again.", err)
}

// The errors that the command line tells apart.
var (
	ErrCancelled error = refusal("Cancelled; nothing was changed.")
	ErrHeld            = errors.New("the result waits as a proposal")
)

// clip returns s on one line of at most size runes.
func clip(s string, size int) string {
	runes := []rune(strings.Join(strings.Fields(s[:min(len(s), 8*size)]), " "))
	if len(runes) > size {
		return string(runes[:size-1]) + "…"
	}
	return string(runes)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func dollars(cost float64) string {
	if cost > 0 && cost < 0.1 {
		return fmt.Sprintf("$%.4f", cost)
	}
	return fmt.Sprintf("$%.2f", cost)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }
