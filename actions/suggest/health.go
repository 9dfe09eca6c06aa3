package suggest

import (
	"errors"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
)

const (
	// The rest after a failure doubles with each one in a row.
	firstRest, longestRest = 5 * time.Second, 10 * time.Minute
	// tellAgain is how long after one message about failures a new run of them brings another.
	tellAgain = time.Hour
	// mostUnread is how many replies in a row may be of no use before that counts as a failure.
	mostUnread = 5
)

var errUnread = phrase.Error(`The model's replies are not in the form that was asked for; pick another model for "suggest".`)

// health is how the latest requests went, and so when the next may be made unasked.
type health struct {
	failures    int // in a row
	unread      int // replies in a row
	until, told time.Time
	unable      bool   // this OpenCode cannot do it at all
	limitTold   string // the day on which the user was told of the limit
}

// judge returns an error once too many replies in a row were not understood. One that is empty proves nothing.
func (h *health) judge(understood, shown bool) error {
	if shown {
		h.unread = 0
	} else if !understood {
		if h.unread++; h.unread >= mostUnread {
			return errUnread
		}
	}
	return nil
}

// note takes a request's outcome, and reports whether it is news for the user.
func (h *health) note(err error, now time.Time) (news bool) {
	switch {
	case err == nil:
		h.failures, h.until, h.unable = 0, time.Time{}, false
	case errors.Is(err, ErrNotAsked), errors.As(err, new(withheldError)):
	case errors.As(err, new(limitError)):
		news, h.limitTold = h.limitTold != day(now), day(now)
	case errors.Is(err, agent.ErrNoGenerator):
		news, h.unable = !h.unable, true
	default:
		if news = h.failures == 0 && now.Sub(h.told) > tellAgain; news {
			h.told = now
		}
		h.until = now.Add(min(firstRest<<min(h.failures, 10), longestRest))
		h.failures++
	}
	return news
}

// resting reports whether no request may be made unasked. The caller holds mu.
func (s *Suggester) resting(root string) bool {
	now := time.Now()
	return s.health.unable || now.Before(s.health.until) || s.health.limitTold == day(now) && s.atLimit(root)
}
