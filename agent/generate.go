package agent

import (
	"context"
	"errors"
)

// A Generator can get one reply from a model, with no session and no tools.
type Generator interface {
	// Generate returns the reply, which may have been cut off without a sign. Ending ctx drops the provider's request.
	Generate(ctx context.Context, g Generation) (string, error)
}

// A Generation is a request to a Generator.
type Generation struct {
	Dir            string // its policies can forbid a provider, and nothing in it picks one
	Model, Variant string // "" is the user's own default
	Prompt         string
	// Sending is called just before the prompt goes out. Its error stops that.
	Sending func(Price) error
}

// A Price is a model's, in dollars for a million tokens. It is zero if none is listed.
type Price struct{ Input, Output float64 }

// ErrNoGenerator is the kind of Generate's error when this version of the agent has no such call.
var ErrNoGenerator = errors.New("the agent has no one-shot call")
