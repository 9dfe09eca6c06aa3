package agent

import (
	"context"
	"time"
)

// A Meter reports OpenCode's own figures of what the user has used.
type Meter interface {
	// Spending returns what was used since each of some times.
	Spending(ctx context.Context, dir string, since ...time.Time) ([]Spending, error)
	// Quotas returns the limits that OpenCode knows, which for most users are none.
	Quotas(ctx context.Context, dir string) ([]Quota, error)
}

// Spending is that of one period.
type Spending struct {
	Models  map[string]ModelUse // by "provider/model"
	OnlyDir bool                // it leaves out the user's other folders
}

// A ModelUse counts tokens and dollars.
type ModelUse struct {
	Input  int64 // apart from Cached
	Cached int64 // read from the provider's cache
	Output int64 // with the reasoning
	Cost   float64
}

// Plus returns the sum of two.
func (u ModelUse) Plus(v ModelUse) ModelUse {
	return ModelUse{u.Input + v.Input, u.Cached + v.Cached, u.Output + v.Output, u.Cost + v.Cost}
}

// A Quota is an allowance that starts again at some time.
type Quota struct {
	Name    string
	Used    float64 // the share, from 0 to 1
	Dollars float64 // all of it; 0 if it is not counted in them
	Resets  time.Time
}
