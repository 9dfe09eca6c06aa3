// Package usage words what the user has used, and warns when a quota is nearly
// gone. It owns which warnings were given. Every figure is OpenCode's: it
// counts nothing itself, and knows no task.
package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
)

const (
	nearlyGone = 0.9              // the share of a quota that brings a warning
	checkEvery = 5 * time.Minute  // at most, since OpenCode asks its Console each time
	quotaWait  = 10 * time.Second // for that, where the user waits
)

// Spending returns that of now's day, and that of its month, in its time zone.
func Spending(ctx context.Context, m agent.Meter, root string, now time.Time) ([]agent.Spending, error) {
	year, month, day := now.Date()
	return m.Spending(ctx, root, time.Date(year, month, day, 0, 0, 0, 0, now.Location()), time.Date(year, month, 1, 0, 0, 0, 0, now.Location()))
}

// Quotas returns them, unless that takes longer than a user would wait.
func Quotas(ctx context.Context, m agent.Meter, root string) ([]agent.Quota, error) {
	ctx, cancel := context.WithTimeout(ctx, quotaWait)
	defer cancel()
	return m.Quotas(ctx, root)
}

// Report returns the figures of now's day and month, in its time zone, as Markdown that also reads well as it is.
func Report(ctx context.Context, m agent.Meter, root string, now time.Time) (string, error) {
	periods, err := Spending(ctx, m, root, now)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	scope := "in all your projects"
	if periods[0].OnlyDir {
		scope = "in this folder (OpenCode 1 has no totals for all projects)"
	}
	if rows := slices.Concat(rows("Today", periods[0]), rows(now.Month().String(), periods[1])); rows == nil {
		fmt.Fprintf(&b, "OpenCode has counted nothing this month %s.\n\n", scope)
	} else {
		fmt.Fprintf(&b, "Tokens and cost, as OpenCode counts them %s:\n\n%s\n", scope, table(rows))
	}
	quotas, err := Quotas(ctx, m, root)
	for _, q := range quotas {
		fmt.Fprintf(&b, "- %s\n", markdown.Line(left(q, now)))
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		b.WriteString("OpenCode did not report your quota in time.\n")
	case err != nil:
		b.WriteString(markdown.Line(err.Error()) + "\n")
	case len(quotas) == 0:
		b.WriteString("OpenCode reports no usage limit for your providers.\n")
	}
	return b.String(), nil
}

// rows returns one for each model, the dearest first, and their total.
func rows(title string, period agent.Spending) (rows [][]string) {
	add := func(model string, u agent.ModelUse) {
		rows, title = append(rows, []string{title, model, grouped(u.Input), grouped(u.Cached), grouped(u.Output), phrase.Dollars(u.Cost)}), ""
	}
	var total agent.ModelUse
	for _, model := range slices.SortedFunc(maps.Keys(period.Models), func(a, b string) int {
		return cmp.Or(cmp.Compare(period.Models[b].Cost, period.Models[a].Cost), strings.Compare(a, b))
	}) {
		add(strings.ReplaceAll(markdown.Line(model), "|", `\|`), period.Models[model])
		total = total.Plus(period.Models[model])
	}
	if len(rows) > 1 {
		add("all", total)
	}
	return rows
}

func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func table(rows [][]string) string {
	const words = 2 // the columns before the figures
	rows = slices.Insert(rows, 0, []string{"When", "Model", "In", "Cached", "Out", "Cost"})
	widths, rule := make([]int, len(rows[0])), make([]string, len(rows[0]))
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
		if rule[i] = strings.Repeat("-", widths[i]-1) + ":"; i < words {
			rule[i], widths[i] = strings.Repeat("-", widths[i]), -widths[i] // padded on the right
		}
	}
	var b strings.Builder
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, cell := range row {
			fmt.Fprintf(&b, "| %*s ", widths[i], cell)
		}
		b.WriteString("|\n")
	}
	return b.String()
}

// left says what remains of a quota, and until when.
func left(q agent.Quota, now time.Time) string {
	amount := fmt.Sprintf("%.0f%%", math.Floor(100*(1-q.Used)+1e-9))
	if q.Used >= 1 {
		amount = "nothing"
	} else if q.Dollars > 0 {
		amount = phrase.Dollars(q.Dollars*(1-q.Used)) + " of " + phrase.Dollars(q.Dollars)
	}
	return fmt.Sprintf("%s has %s left, until %s.", q.Name, amount, q.Resets.In(now.Location()).Format("2 Jan 15:04"))
}

// A Watch warns once of each quota that is nearly gone, and again only after it has been renewed. It is safe for concurrent use.
type Watch struct {
	Display editor.Display

	mu      sync.Mutex // guards the fields below
	checked time.Time
	low     map[string]bool // by name
}

// Check looks at the quotas, unless it has lately. If they cannot be had, it says nothing.
func (w *Watch) Check(ctx context.Context, m agent.Meter, root string, now time.Time) {
	w.mu.Lock()
	due := now.Sub(w.checked) >= checkEvery
	if due {
		w.checked = now
	}
	w.mu.Unlock()
	if !due {
		return
	}
	quotas, err := m.Quotas(ctx, root)
	if err != nil {
		return
	}
	var news []string
	low := map[string]bool{}
	w.mu.Lock()
	for _, q := range quotas {
		if q.Used >= nearlyGone {
			if low[q.Name] = true; !w.low[q.Name] {
				news = append(news, left(q, now))
			}
		}
	}
	w.low = low
	w.mu.Unlock()
	if news != nil {
		w.Display.Tell(editor.Warning, strings.Join(news, " "))
	}
}
