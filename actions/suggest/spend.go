package suggest

import (
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
)

// bytesPerToken is low for code, so that an estimate errs on the high side.
const bytesPerToken = 3

// A spend is one day's, in all of the user's editors. Each day has a file.
type spend struct {
	Day      string  `json:"day"`
	Dollars  float64 `json:"dollars"`
	Requests int     `json:"requests"`
}

// Current implements store.Versioned.
func (s spend) Current() bool { return s.Day != "" }

func day(t time.Time) string { return t.Format(time.DateOnly) }

// priceOf gives a model with no listed price that of a small paid one. It may
// draw on a subscription or on a provider that OpenCode does not know, so the limit must hold for it too.
func priceOf(listed agent.Price) agent.Price {
	if listed == (agent.Price{}) {
		return agent.Price{Input: 1, Output: 5}
	}
	return listed
}

// estimate returns what a text costs. OpenCode reports neither cost nor tokens for a call with no session.
func estimate(text string, perMillion float64) float64 {
	return float64(len(text)) / bytesPerToken * perMillion / 1e6
}

// A limitError is the daily limit, in dollars, that has been reached.
type limitError float64

func (e limitError) Error() string {
	return fmt.Sprintf(`Suggestions have reached today's limit of %s, and are back tomorrow; raise "budget.suggestions" to go on now.`, phrase.Dollars(float64(e)))
}

func (s *Suggester) readSpend() spend {
	today := day(time.Now())
	sum, _ := store.ReadJSON[spend](s.Dir, today+".json")
	sum.Day = today
	return sum
}

// charge adds to the day's spend, unless that has reached a limit other than 0. What cannot be counted is not spent.
func (s *Suggester) charge(more spend, limit float64) error {
	lock := flock.New(s.Dir.Path("lock"))
	if err := s.Dir.Make(); err != nil {
		return store.Unwritable(err)
	} else if err := lock.Lock(); err != nil {
		return store.Unwritable(err)
	}
	defer func() { _ = lock.Unlock() }() // closing the file releases it in any case
	sum := s.readSpend()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.today = sum
	}()
	if limit > 0 && sum.Dollars >= limit {
		return limitError(limit)
	}
	sum.Dollars, sum.Requests = max(0, sum.Dollars+more.Dollars), sum.Requests+more.Requests
	if err := s.Dir.WriteJSON(sum.Day+".json", sum); err != nil {
		return store.Unwritable(err)
	}
	return nil
}

// settle corrects the charge for a request that has ended.
func (s *Suggester) settle(dollars float64) {
	if dollars != 0 {
		_ = s.charge(spend{Dollars: dollars}, 0) // the next request meets the same error, and reports it
	}
	s.Display.Refresh()
}

// spent returns today's spend as it was last seen. The caller holds mu.
func (s *Suggester) spent() spend {
	if s.today.Day != day(time.Now()) {
		return spend{}
	}
	return s.today
}

// atLimit needs mu.
func (s *Suggester) atLimit(root string) bool {
	limit := s.Settings.Get(root).Budget.Suggestions
	return limit > 0 && s.spent().Dollars >= limit
}
