package agent

import "context"

// An Installer can install OpenCode, after an ErrNotInstalled.
type Installer interface {
	// InstallCommand returns the program and arguments that Install would run, to show
	// to the user, or why there are none. It installs nothing.
	InstallCommand(ctx context.Context) ([]string, error)
	// Install runs what InstallCommand returned, and nothing else. Ask the user first.
	Install(ctx context.Context, command []string) error
}

// An Authenticator signs the user in to a provider through OpenCode, which keeps the credential.
type Authenticator interface {
	// Providers returns those that SignIn can connect, the best known first. There are over a hundred.
	Providers(ctx context.Context, dir string) ([]Provider, error)
	// SignIn returns when OpenCode has the credential. Ending ctx gives up.
	SignIn(ctx context.Context, dir string, login Login) error
	// SignedIn says that the user has signed in by other means, such as a terminal.
	SignedIn(ctx context.Context) error
}

// A Provider is a company or a service that offers models.
type Provider struct {
	ID, Name string
	Methods  []LoginMethod
}

// A LoginMethod is one way to sign in to a provider.
type LoginMethod struct {
	ID, Label string
	NeedsKey  bool // otherwise the user signs in with a browser
}

// A Login is one attempt to sign in.
type Login struct {
	Provider, Method string // their IDs
	Key              string // if the method needs one; never to be kept or logged
	// Open shows a page in the browser, and the instructions, which may hold a code to type there.
	Open func(ctx context.Context, url, instructions string) error
	// Answer asks for what else the method needs, such as an account's name or a code from the page.
	Answer func(context.Context, Question) ([]string, error)
}
