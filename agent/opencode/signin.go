package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/xslices"
)

// A provider is an agent.Provider with what its methods ask.
type provider struct {
	id, name string
	methods  []loginMethod
}

type loginMethod struct {
	agent.LoginMethod
	fields []loginField
}

// keyMethod is how nearly every provider is connected.
var keyMethod = agent.LoginMethod{ID: "key", Label: "API key", NeedsKey: true}

type loginField struct {
	v2Field
	Hidden, Required bool
	Default          any
	When             []loginCondition
}

type loginCondition struct {
	Key, Op string
	Value   any
}

// An authorization is a sign-in that waits for the user's browser.
type authorization struct {
	url, instructions string
	needsCode         bool // the page shows one, to be given to finish
	finish            func(ctx context.Context, code string) error
}

// wellKnown are listed first.
var wellKnown = []string{"opencode", "anthropic", "openai", "github-copilot", "google", "openrouter"}

// Providers implements agent.Authenticator.
func (c *Client) Providers(ctx context.Context, dir string) (list []agent.Provider, err error) {
	err = c.do(ctx, func(ctx context.Context, conn *connection) error {
		providers, err := conn.protocol.providers(ctx, dir)
		for _, p := range providers {
			if methods := xslices.Map(p.methods, func(m loginMethod) agent.LoginMethod { return m.LoginMethod }); len(methods) > 0 {
				list = append(list, agent.Provider{ID: p.id, Name: cmp.Or(p.name, p.id), Methods: methods})
			}
		}
		return err
	})
	rank := func(p agent.Provider) uint { return uint(slices.Index(wellKnown, p.ID)) } // -1 becomes the last
	slices.SortFunc(list, func(a, b agent.Provider) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)))
	})
	return list, err
}

// SignIn implements agent.Authenticator.
func (c *Client) SignIn(ctx context.Context, dir string, login agent.Login) error {
	login.Key = strings.TrimSpace(login.Key)
	return c.do(ctx, func(ctx context.Context, conn *connection) error {
		if err := conn.signIn(ctx, dir, login); err != nil {
			if login.Key != "" && errors.Is(err, errRefused) { // its reason may quote the request
				return fail(errRefused, "OpenCode refused the key; check it, or run `opencode auth login` in a terminal.")
			}
			return err
		}
		c.forgetCredentials(conn)
		return nil
	})
}

// SignedIn implements agent.Authenticator.
func (c *Client) SignedIn(ctx context.Context) error {
	return c.do(ctx, func(_ context.Context, conn *connection) error {
		c.forgetCredentials(conn)
		return nil
	})
}

// forgetCredentials drops what rests on the old ones. A private server reads them only as it starts.
func (c *Client) forgetCredentials(conn *connection) {
	conn.dispatch(event{kind: catalogChanged})
	c.mu.Lock()
	defer c.mu.Unlock()
	conn.stale = conn.stale || conn.private()
}

func (conn *connection) signIn(ctx context.Context, dir string, login agent.Login) error {
	providers, err := conn.protocol.providers(ctx, dir)
	if err != nil {
		return err
	}
	p, _ := xslices.First(providers, func(p provider) bool { return p.id == login.Provider })
	method, ok := xslices.First(p.methods, func(m loginMethod) bool { return m.ID == login.Method })
	switch {
	case !ok, !method.NeedsKey && login.Open == nil:
		return errors.New("OpenCode offers no such way to sign in here; run `opencode auth login` in a terminal.")
	case method.NeedsKey && login.Key == "":
		return errors.New("No key was given; try again.")
	}
	answers, err := fillIn(ctx, method.fields, login)
	if err != nil {
		return err
	}
	if method.NeedsKey {
		return conn.protocol.saveKey(ctx, dir, p.id, login.Key, answers)
	}
	auth, err := conn.protocol.authorize(ctx, dir, p.id, method.ID, answers)
	if err != nil {
		return err
	}
	return auth.complete(ctx, login)
}

// complete opens the page, and returns when the user has signed in there.
func (auth authorization) complete(ctx context.Context, login agent.Login) (err error) {
	// However this ends, finish is called, since it also gives up the attempt.
	attempt, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var code string
	if err = login.Open(ctx, auth.url, auth.instructions); err == nil && auth.needsCode {
		var answers object
		answers, err = fillIn(ctx, []loginField{{v2Field: v2Field{Key: "code", Title: "Paste the code from the page", Type: "string"}, Required: true}}, login)
		code, _ = answers["code"].(string)
	}
	if err != nil {
		giveUp()
	}
	return cmp.Or(err, auth.finish(attempt, code))
}

// fillIn asks for the fields that apply.
func fillIn(ctx context.Context, fields []loginField, login agent.Login) (object, error) {
	answers := object{}
	for _, field := range fields {
		unmet := func(c loginCondition) bool {
			return (fmt.Sprint(answers[c.Key]) == fmt.Sprint(c.Value)) != (c.Op == "eq")
		}
		if slices.ContainsFunc(field.When, unmet) {
			continue
		}
		if field.Default != nil {
			answers[field.Key] = field.Default
		}
		if field.Hidden || login.Answer == nil && !field.Required {
			continue
		} else if login.Answer == nil {
			return nil, errors.New("This way to sign in has questions that cannot be asked here; run `opencode auth login` in a terminal.")
		}
		question := field.question()
		question.Text = cmp.Or(field.Title, question.Text)
		answer, err := login.Answer(ctx, question)
		if err != nil {
			return nil, err
		}
		if len(answer) > 0 && answer[0] != "" {
			answers[field.Key] = field.value(answer)
		} else if field.Required && field.Default == nil {
			return nil, signInFailed("a question got no answer")
		}
	}
	return answers, nil
}

func signInFailed(reason string) error {
	return fmt.Errorf("Signing in failed (%s); try again.", quote(reason))
}
