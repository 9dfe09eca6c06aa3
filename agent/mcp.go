package agent

import (
	"context"
)

// An MCPLister knows the user's MCP servers, by name. The editor's own tools are not among them.
type MCPLister interface {
	Servers(ctx context.Context, dir string) ([]Server, error)
}

// An MCPManager changes them. Each method returns the server as it is afterwards, which has no Name once it is gone.
// No error quotes a server's command, address or settings, since those may hold keys.
type MCPManager interface {
	MCPLister
	// AddServer writes one into the user's configuration, and connects it.
	AddServer(ctx context.Context, dir string, server NewServer) (Server, error)
	ChangeServer(ctx context.Context, dir, name string, change ServerChange) (Server, error)
	// SignInServer returns when the user has signed in at the page that it opens. Ending ctx gives up.
	// It calls open with no address if OpenCode opens the page by itself.
	SignInServer(ctx context.Context, dir, name string, open func(ctx context.Context, url, instructions string) error) (Server, error)
}

// A Server is one of the user's MCP servers.
type Server struct {
	Name, State string
	Problem     string // why it failed, if that is known
	// The files that define it. With neither, it comes from a plugin or the like.
	UserFile, ProjectFile string
}

// The states of a Server. A later OpenCode may have more.
const (
	ServerConnected   = "connected"
	ServerPending     = "pending"
	ServerDisabled    = "disabled"
	ServerFailed      = "failed"
	ServerNeedsSignIn = "needs_auth"
)

// A NewServer has a URL, or else a Command.
type NewServer struct {
	Name, URL   string
	Command     []string
	Environment map[string]string
}

// A ServerChange is what can be done to a Server.
type ServerChange int

// The first two hold in one workspace until OpenCode restarts. The others are written to the user's configuration.
const (
	Connect ServerChange = iota
	Disconnect
	Enable
	Disable
	Remove
)
