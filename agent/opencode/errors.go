package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
)

// A failure is a sentence for the user that matches one of the package's errors.
type failure struct {
	kind error
	text string
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.kind }

func fail(kind error, format string, args ...any) error {
	return failure{kind, fmt.Sprintf(format, args...)}
}

// The kinds that only this package tells apart.
var (
	errRefused    = errors.New("OpenCode answered with an error")
	errNotFound   = fmt.Errorf("%w: not found", errRefused)
	errSetup      = errors.New("OpenCode is not set up for this")
	errModelSetup = errors.Join(agent.ErrModel, errSetup)
	errSignIn     = errors.Join(agent.ErrSignIn, errSetup)
	errLost       = errors.New("OpenCode cannot be reached")
)

var (
	errClosed     = errors.New("The server is shutting down.")
	errGone       = failure{errLost, "The connection to OpenCode was lost; try again."}
	errHung       = failure{errLost, "OpenCode has stopped answering; try again, and if that fails, restart it."}
	errPassword   = errors.New("OpenCode refused the password; set OPENCODE_SERVER_PASSWORD to the server's own in the editor's environment.")
	errUnreadable = errors.New("OpenCode gave an answer that could not be read; check that its version is a supported one.")
	errNoModel    = failure{errSignIn, "OpenCode has no model to use; run `opencode auth login` to connect a provider."}
	errFreeTier   = failure{
		errors.Join(agent.ErrFreeTier, agent.ErrModel, errSignIn),
		"OpenCode's free tier works only in OpenCode's own apps, and refuses requests from here; run `opencode auth login` to connect a provider, and choose one of its models.",
	}
	errNoTools      = errors.New("OpenCode lost or never got the editor's tools; try again.")
	errBusy         = errors.New("That conversation is already running; wait for it to finish, or stop it.")
	errStopped      = errors.New("The run was stopped from outside the editor; try again.")
	errUnstarted    = errors.New("OpenCode accepted the request but ran nothing; try again.")
	errCannotAsk    = errors.New("The user cannot be asked this here.")
	errQuestionLost = errors.New("A question of the agent's was lost with the connection to OpenCode; try again.")
	errTooLate      = errors.New("The run has already ended; send the message as a follow-up.")
	errCutOff       = failure{agent.ErrModel, "The model's reply was cut off; ask for less at a time, or choose another model."}
	errBrokeOff     = failure{agent.ErrModel, "The model's reply kept breaking off; check the network and try again, or choose another model."}
	errTooLarge     = failure{agent.ErrModel, "The request is too large for the model's context; select less, or choose a model with a larger one."}
)

// A modelError is why a request to the model failed.
type modelError struct {
	Type    string // as OpenCode 2 names it
	Status  int    // the provider's HTTP status, if it gave one
	Message string
}

func (p modelError) rejectsKey() bool {
	return p.Type == "provider.auth" || p.Status == http.StatusUnauthorized
}

func (p modelError) refusesFreeTier() bool {
	return p.Status == http.StatusForbidden && strings.Contains(strings.ReplaceAll(strings.ToLower(p.Message), " ", ""), "freetier")
}

// explain returns the cause as a few words, and what the user can do about it.
func (p modelError) explain() (what, next string) {
	switch {
	case p.rejectsKey():
		return "a rejected key", "run `opencode auth login` to sign in again"
	case p.Status == http.StatusPaymentRequired, p.Type == "provider.quota", p.Type == "provider.free-limit":
		return "a lack of funds or quota", "add credit with the provider, or choose another model"
	case p.Type == "provider.rate-limit", p.Status == http.StatusTooManyRequests:
		return "a rate limit", "try again later, or choose another model"
	case p.Type == "provider.transport", p.Type == "provider.timeout":
		return "a broken connection", "check the network and try again"
	case p.Type == "provider.content-filter":
		return "the provider's content filter", "reword the request, or choose another model"
	case p.Type == "provider.no-route":
		return "an unavailable model", "choose one that `opencode models` lists"
	}
	return "an error at the provider", "try again, or choose another model"
}

func (p modelError) err() error {
	switch {
	case p.refusesFreeTier():
		return errFreeTier
	case p.Type == "output-limit":
		return errCutOff
	case p.Type == "overflow":
		return errTooLarge
	case p.Status == 0 && !strings.HasPrefix(p.Type, "provider."):
		return fmt.Errorf("The run failed in OpenCode (%s); try again.", quote(p.Message))
	}
	kind := agent.ErrModel
	if p.rejectsKey() {
		kind = errors.Join(agent.ErrModel, errSignIn)
	}
	what, next := p.explain()
	return fail(kind, "The model failed because of %s (%s); %s.", what, quote(p.Message), next)
}

// quote fits another program's message into one of our sentences.
func quote(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return cmp.Or(phrase.Line(strings.TrimRight(line, ". \r"), 200), "no reason given")
}
