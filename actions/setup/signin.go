package setup

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"opencode-lsp/actions/ask"
	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// firstProviders is how many are offered before the whole list, which is too long for a row of buttons.
const firstProviders = 6

// errCannotType is met in an editor that has only menus.
const errCannotType = phrase.Error("This way to sign in needs typing, which this editor cannot ask for.")

// SignIn connects the provider that the user picks, and returns its id; "" means that none was.
// The provider with the id first, if there is one, leads the list.
func (g *Guide) SignIn(ctx context.Context, at document.Target, first string) (string, error) {
	auth, err := backend.As[agent.Authenticator](ctx, g.Backends, at.Root)
	if err != nil {
		return "", err
	}
	providers, err := auth.Providers(ctx, at.Root)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(providers, func(p agent.Provider) bool { return p.ID == first }); i > 0 {
		providers = slices.Concat(providers[i:i+1], providers[:i], providers[i+1:])
	}
	provider, ok := g.pickProvider(ctx, at, providers)
	if !ok {
		return "", nil
	}
	method := 0
	if len(provider.Methods) > 1 {
		labels := xslices.Map(provider.Methods, func(m agent.LoginMethod) string { return m.Label })
		if method = g.Questions.Pick(ctx, at, "Sign in to "+provider.Name+" in which way?", labels); method < 0 {
			return "", nil
		}
	}
	done, err := g.signIn(ctx, at, auth, provider, provider.Methods[method])
	if errors.Is(err, errCannotType) {
		done, err = g.inTerminal(ctx, at, auth)
	}
	if !done {
		return "", err
	}
	return provider.ID, nil
}

func (g *Guide) pickProvider(ctx context.Context, at document.Target, providers []agent.Provider) (agent.Provider, bool) {
	const question = "Sign in to which provider?"
	names := xslices.Map(providers, func(p agent.Provider) string { return p.Name })
	i := firstProviders
	if len(names) > firstProviders {
		i = g.Questions.Pick(ctx, at, question, append(names[:firstProviders:firstProviders], "Another provider…"))
	}
	if i == firstProviders {
		i = g.Questions.Pick(ctx, at, question, names)
	}
	if i < 0 {
		return agent.Provider{}, false
	}
	return providers[i], true
}

func (g *Guide) signIn(ctx context.Context, at document.Target, auth agent.Authenticator, provider agent.Provider, method agent.LoginMethod) (bool, error) {
	login := agent.Login{Provider: provider.ID, Method: method.ID, Open: g.browse, Answer: func(ctx context.Context, q agent.Question) ([]string, error) {
		return g.ask(ctx, at, editor.Question{Message: q.Text, Options: q.Options, Multiple: q.Multiple, FreeText: len(q.Options) == 0})
	}}
	if method.NeedsKey {
		key, err := g.ask(ctx, at, editor.Question{Message: "Paste your key for " + provider.Name + ". Only OpenCode stores it.", FreeText: true, Secret: true})
		if login.Key = strings.Join(key, ""); login.Key == "" {
			return false, err
		}
	}
	return g.run(ctx, "Sign in to "+provider.Name, "Signed in to "+provider.Name+".", func(ctx context.Context) error { return auth.SignIn(ctx, at.Root, login) })
}

func (g *Guide) ask(ctx context.Context, at document.Target, q editor.Question) ([]string, error) {
	if q.FreeText && !g.Editor.CanType() {
		return nil, errCannotType
	}
	return g.Questions.Ask(ctx, ask.Question{Question: q, At: at}), nil
}

// browse opens a provider's page. The address is told as well, since the browser may be on another machine.
func (g *Guide) browse(ctx context.Context, address, instructions string) error {
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" && u.Scheme != "http" {
		return phrase.Error("The provider's sign-in is not a web page; run `opencode auth login` in a terminal.")
	}
	g.Editor.Tell(editor.Info, strings.TrimSpace("Sign in at "+address+" "+instructions))
	_ = g.Editor.Browse(ctx, address) // the user can open it
	return nil
}

// inTerminal has the user sign in with OpenCode's own command, and reports whether they say that they have.
func (g *Guide) inTerminal(ctx context.Context, at document.Target, auth agent.Authenticator) (bool, error) {
	line := phrase.Command(cmp.Or(g.Backends.Known(at.Root).Info.Path, "opencode"), "auth", "login")
	q := editor.Question{Message: "This editor cannot ask for a key or a code. Run this in a terminal, then come back:\n" + line, Options: []string{"Not now", "I have signed in"}}
	if answer, _ := g.ask(ctx, at, q); len(answer) == 0 || answer[0] != q.Options[1] {
		return false, nil
	}
	err := auth.SignedIn(ctx)
	return err == nil, err
}
