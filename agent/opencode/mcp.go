package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/xslices"
)

// An mcpProtocol is the part of a protocol that manages the user's MCP servers.
type mcpProtocol interface {
	// configFiles returns the folder of the user's configuration, and the files that OpenCode
	// reads for dir, of which a later one wins. They need not exist.
	configFiles(ctx context.Context, dir string, getenv func(string) string) (folder string, paths []string, err error)
	// start runs a server until OpenCode restarts, whatever the files say.
	start(ctx context.Context, dir, name string, config object) error
	// toggle takes "connect" or "disconnect".
	toggle(ctx context.Context, dir, name, verb string) error
	signInServer(ctx context.Context, dir, name string, open opener) error
}

type opener = func(ctx context.Context, url, instructions string) error

// noticeWait is how long 2.x gets to notice a change to a file, which takes it a fraction of a second if it watches them.
const noticeWait = 3 * time.Second

// mcpServers are those of one workspace, during one call.
type mcpServers struct {
	conn  *connection
	dir   string
	files mcpFiles
}

// withServers calls f with the named server, which has no Name if there is none.
func withServers[T any](ctx context.Context, c *Client, dir, name string, f func(context.Context, *mcpServers, agent.Server) (T, error)) (T, error) {
	return inWorkspace(ctx, c, dir, func(ctx context.Context, conn *connection, _ *catalog) (none T, err error) {
		folder, paths, err := conn.protocol.configFiles(ctx, dir, c.getenv)
		if err != nil {
			return none, err
		}
		m := &mcpServers{conn, dir, c.mcpFiles(dir, folder, paths)}
		var server agent.Server
		if name != "" {
			if server, err = m.await(ctx, name, 0, nil); err != nil {
				return none, err
			}
		}
		return f(ctx, m, server)
	})
}

func (m *mcpServers) list(ctx context.Context) ([]agent.Server, error) {
	servers, err := m.conn.protocol.servers(ctx, m.dir)
	servers = slices.DeleteFunc(servers, func(s agent.Server) bool { return policy.Match(anyToolset, s.Name) })
	slices.SortFunc(servers, func(a, b agent.Server) int { return strings.Compare(a.Name, b.Name) })
	m.files.locate(servers)
	return servers, err
}

// awaitAll returns the servers once they are as wanted, or as they are when the time is up.
func (m *mcpServers) awaitAll(ctx context.Context, limit time.Duration, wanted func([]agent.Server) bool) ([]agent.Server, error) {
	for deadline := time.Now().Add(limit); ; {
		servers, err := m.list(ctx)
		if err != nil || !time.Now().Before(deadline) || wanted(servers) {
			return servers, err
		}
		if err := sleep(ctx, retryPause); err != nil {
			return nil, err
		}
	}
}

// await is awaitAll for one server.
func (m *mcpServers) await(ctx context.Context, name string, limit time.Duration, wanted func(agent.Server) bool) (agent.Server, error) {
	pick := func(servers []agent.Server) agent.Server {
		server, _ := xslices.First(servers, func(s agent.Server) bool { return s.Name == name })
		return server
	}
	servers, err := m.awaitAll(ctx, limit, func(servers []agent.Server) bool { return wanted(pick(servers)) })
	return pick(servers), err
}

// noticed returns a server once OpenCode has taken in that it was added to a file or removed, if it does so.
func (m *mcpServers) noticed(ctx context.Context, name string, listed bool) (agent.Server, error) {
	limit := noticeWait
	if _, old := m.conn.protocol.(v1); old {
		limit = 0
	}
	return m.await(ctx, name, limit, func(s agent.Server) bool { return (s.Name != "") == listed })
}

// settled returns a server once it has connected or failed to, unless the request before it gave an error.
func (m *mcpServers) settled(ctx context.Context, name string, err error) (agent.Server, error) {
	if errors.Is(err, errRefused) { // its reason may quote the server's settings
		return agent.Server{}, fail(errRefused, "OpenCode refused the request for the MCP server %s; run `opencode mcp list` in a terminal to see why.", name)
	} else if err != nil {
		return agent.Server{}, err
	}
	return m.await(ctx, name, m.conn.client.limits.start, func(s agent.Server) bool { return s.State != agent.ServerPending })
}

// Servers implements agent.MCPLister. Those of a workspace that has just loaded get a moment to connect.
func (c *Client) Servers(ctx context.Context, dir string) ([]agent.Server, error) {
	return withServers(ctx, c, dir, "", func(ctx context.Context, m *mcpServers, _ agent.Server) ([]agent.Server, error) {
		return m.awaitAll(ctx, noticeWait, func(servers []agent.Server) bool {
			return !slices.ContainsFunc(servers, func(s agent.Server) bool { return s.State == agent.ServerPending })
		})
	})
}

var serverName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`) })

// AddServer implements agent.MCPManager.
func (c *Client) AddServer(ctx context.Context, dir string, s agent.NewServer) (agent.Server, error) {
	if !serverName().MatchString(s.Name) {
		return agent.Server{}, errors.New("An MCP server's name comes first, and has only letters, digits, - and _.")
	} else if s.Name == "servers" || s.Name == "timeout" || policy.Match(anyToolset, s.Name) {
		return agent.Server{}, fmt.Errorf("The name %s is reserved; choose another.", s.Name)
	}
	return withServers(ctx, c, dir, s.Name, func(ctx context.Context, m *mcpServers, old agent.Server) (agent.Server, error) {
		// 1.x goes on listing one that was removed.
		if old.Name != "" && (old.State != agent.ServerDisabled || old.UserFile+old.ProjectFile != "") {
			return old, nameTaken(s.Name)
		}
		_, flat := m.conn.protocol.(v1)
		if err := m.files.add(s, flat); err != nil {
			return old, err
		}
		now, err := m.noticed(ctx, s.Name, true)
		if err == nil && (now.Name == "" || old.Name != "") {
			config := object{"type": "remote", "url": s.URL}
			if s.URL == "" {
				config = object{"type": "local", "command": s.Command}
			}
			if len(s.Environment) > 0 {
				config["environment"] = s.Environment
			}
			err = m.conn.protocol.start(ctx, dir, s.Name, config)
		}
		return m.settled(ctx, s.Name, err)
	})
}

func nameTaken(name string) error {
	return fmt.Errorf("There is an MCP server named %s already; remove it first, or choose another name.", name)
}

var errNoServer = errors.New("There is no MCP server of that name; the status lists them.")

// ChangeServer implements agent.MCPManager.
func (c *Client) ChangeServer(ctx context.Context, dir, name string, change agent.ServerChange) (agent.Server, error) {
	return withServers(ctx, c, dir, name, func(ctx context.Context, m *mcpServers, s agent.Server) (_ agent.Server, err error) {
		switch {
		case s.Name == "":
			err = errNoServer
		case change == agent.Connect, change == agent.Disconnect:
		case change == agent.Remove && s.UserFile != "":
			return m.remove(ctx, s)
		case s.ProjectFile != "":
			err = fmt.Errorf("The project defines the MCP server %s, in %s; edit that file, or disconnect the server for now.", name, s.ProjectFile)
		case s.UserFile == "":
			err = fmt.Errorf("The MCP server %s is in none of your OpenCode files, so it can only be disconnected.", name)
		default:
			err = m.files.enable(name, change == agent.Enable)
		}
		if err != nil {
			return s, err
		}
		verb := "disconnect"
		if change == agent.Connect || change == agent.Enable {
			verb = "connect"
		}
		return m.settled(ctx, name, m.conn.protocol.toggle(ctx, dir, name, verb))
	})
}

func (m *mcpServers) remove(ctx context.Context, s agent.Server) (agent.Server, error) {
	if err := m.files.remove(s.Name); err != nil || s.ProjectFile != "" {
		return s, err
	}
	now, err := m.noticed(ctx, s.Name, false)
	if err != nil || now.Name == "" {
		return now, err
	}
	if now, err = m.settled(ctx, s.Name, m.conn.protocol.withdraw(ctx, m.dir, s.Name)); now.Name != "" && m.conn.private() {
		m.conn.client.forgetCredentials(m.conn) // which has it start again, without the server
		return agent.Server{}, err
	}
	return now, err
}

// SignInServer implements agent.MCPManager.
func (c *Client) SignInServer(ctx context.Context, dir, name string, open opener) (agent.Server, error) {
	return withServers(ctx, c, dir, name, func(ctx context.Context, m *mcpServers, s agent.Server) (agent.Server, error) {
		if s.Name == "" {
			return s, errNoServer
		}
		switch err := m.conn.protocol.signInServer(ctx, dir, name, open); {
		case errors.Is(err, errNoSignIn), errors.Is(err, errLost), ctx.Err() != nil:
			return s, cmp.Or(err, ctx.Err())
		case err != nil: // its reason may quote the server's address
			return s, fmt.Errorf("Signing in to %s failed; try again, or run `opencode mcp auth` in a terminal to see why.", name)
		}
		return m.await(ctx, name, c.limits.probe, func(s agent.Server) bool { return s.State == agent.ServerConnected })
	})
}

var errNoSignIn = errors.New("That MCP server has no sign-in; if it needs a key, put that in its entry in OpenCode's configuration.")

// An mcpStatus is how both generations give a server's state.
type mcpStatus struct{ Status, Error string }

// problems are our words for OpenCode's, which are never shown: they quote the server's arguments and output.
var problems = []struct{ pattern, words string }{
	{`^NotFound|ENOENT|Executable not found`, "its program was not found"},
	{`exited with code (\d{1,3})\b`, "its program exited with code $1"},
	{`(?:HTTP |status code \()(\d{3})\b`, "it answered with HTTP $1"},
	{`(?i)timed out|timeout`, "it did not answer in time"},
	{`(?i)unable to connect|ECONNREFUSED|ConnectionRefused|ENOTFOUND`, "it cannot be reached"},
	{`(?i)connection closed`, "it closed the connection"},
}

func (s mcpStatus) server(name string) agent.Server {
	server := agent.Server{Name: name, State: s.Status}
	if s.Status == "needs_client_registration" {
		return agent.Server{Name: name, State: agent.ServerFailed, Problem: "its sign-in needs a client id in OpenCode's configuration"}
	}
	for _, p := range problems {
		pattern := regexp.MustCompile(p.pattern)
		if match := pattern.FindStringSubmatchIndex(s.Error); match != nil && s.Status == agent.ServerFailed {
			server.Problem = string(pattern.ExpandString(nil, p.words, s.Error, match))
			break
		}
	}
	return server
}
