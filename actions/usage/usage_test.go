package usage

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
)

// A meter is also the screen.
type meter struct {
	editor.Display
	since  []time.Time
	quotas []agent.Quota
	err    error
	told   []string
}

func (m *meter) Spending(_ context.Context, _ string, since ...time.Time) ([]agent.Spending, error) {
	m.since = since
	small := agent.ModelUse{Input: 900, Output: 20, Cost: 0.003}
	return []agent.Spending{
		{Models: map[string]agent.ModelUse{"a/small": small}},
		{Models: map[string]agent.ModelUse{"a/small": small, "b/big|one": {Input: 1_204_000, Cached: 31_000_050, Output: 88_100, Cost: 14.2}}},
	}, nil
}

func (m *meter) Quotas(context.Context, string) ([]agent.Quota, error) { return m.quotas, m.err }

func (m *meter) Tell(_ editor.Level, message string, _ ...editor.Offer) {
	m.told = append(m.told, message)
}

// It is still February in UTC.
var now = time.Date(2027, time.March, 1, 0, 30, 0, 0, time.FixedZone("", 13*60*60))

func TestReport(t *testing.T) {
	m := &meter{quotas: []agent.Quota{{Name: "The budget", Used: 0.25, Dollars: 50, Resets: now.Add(time.Hour).UTC()}}}
	report, err := Report(t.Context(), m, "", now.AddDate(0, 0, 1))
	require.NoError(t, err)
	require.Equal(t, `Tokens and cost, as OpenCode counts them in all your projects:

| When  | Model      |        In |     Cached |    Out |    Cost |
| ----- | ---------- | --------: | ---------: | -----: | ------: |
| Today | a/small    |       900 |          0 |     20 | $0.0030 |
| March | b/big\|one | 1,204,000 | 31,000,050 | 88,100 |  $14.20 |
|       | a/small    |       900 |          0 |     20 | $0.0030 |
|       | all        | 1,204,900 | 31,000,050 | 88,120 |  $14.20 |

- The budget has $37.50 of $50.00 left, until 1 Mar 01:30.
`, report)
	require.Equal(t, "2027-03-01T11:00:00Z", m.since[0].UTC().Format(time.RFC3339))
	require.Equal(t, "2027-02-28T11:00:00Z", m.since[1].UTC().Format(time.RFC3339))

	report, err = Report(t.Context(), &meter{err: errors.New("No answer.")}, "", now)
	require.NoError(t, err)
	require.Contains(t, report, "|\n\nNo answer.\n")
}

func TestAQuotaWarnsOnceUntilItIsRenewed(t *testing.T) {
	m := &meter{}
	w, at := &Watch{Display: m}, now
	for _, step := range []struct {
		after time.Duration
		used  float64
		told  int
	}{{0, 0.89, 0}, {time.Second, 0.93, 0}, {checkEvery, 0.93, 1}, {checkEvery, 1, 1}, {checkEvery, 0, 1}, {checkEvery, 1, 2}} {
		at, m.quotas = at.Add(step.after), []agent.Quota{{Name: "The plan", Used: step.used, Resets: now}}
		w.Check(t.Context(), m, "", at)
		require.Len(t, m.told, step.told)
	}
	require.Equal(t, []string{"The plan has 7% left, until 1 Mar 00:30.", "The plan has nothing left, until 1 Mar 00:30."}, m.told)
}
