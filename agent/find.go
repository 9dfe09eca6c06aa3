package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// errDown means that no server is running, but one may be started.
var errDown = errors.New("OpenCode's service did not come up; run `opencode service start` to see why.")

// found is a running OpenCode that has answered.
type found struct {
	server   server
	api      *api
	info     Info
	instance string // differs after a restart, if that can be told
	stop     func() // set if it is private; ends it and what it started, and waits
}

func (f found) private() bool { return f.stop != nil }

// running returns the OpenCode that is there already, and starts none.
func (c *client) running(ctx context.Context) (found, error) {
	if c.opts.URL != "" {
		address, ok := loopback(c.opts.URL)
		if !ok {
			return found{}, errors.New("opencodeUrl must name a server on this machine, such as http://127.0.0.1:4096.")
		}
		f, err := c.probe(ctx, address, cmp.Or(c.getenv("OPENCODE_SERVER_USERNAME"), "opencode"), c.getenv("OPENCODE_SERVER_PASSWORD"))
		if errors.Is(err, errLost) {
			err = fmt.Errorf("Nothing answers at %s; start OpenCode there, or unset opencodeUrl.", address)
		}
		return f, err
	}
	home, _ := c.home()
	data, err := os.ReadFile(filepath.Join(cmp.Or(c.getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "opencode", "service.json"))
	var service struct {
		URL, Password string
		PID           int
	}
	// After a crash the file is stale, and another program may have the port.
	if err != nil || json.Unmarshal(data, &service) != nil || !isAlive(service.PID) {
		return found{}, errDown
	}
	address, ok := loopback(service.URL)
	if !ok {
		return found{}, errors.New("OpenCode's service does not listen on loopback; run `opencode service unset hostname`.")
	}
	f, err := c.probe(ctx, address, "opencode", service.Password)
	switch {
	case errors.Is(err, errHung), errors.Is(err, errPassword):
		err = errors.New("OpenCode's service is not answering as it should; run `opencode service restart`.")
	case errors.Is(err, errLost), errors.Is(err, errRefused):
		err = errDown // or still coming up, which `service start` waits for
	}
	return f, err
}

// find returns a running OpenCode, and calls starting if it has to start one.
func (c *client) find(ctx context.Context, starting func()) (found, error) {
	path, missing := c.executable()
	// A chosen executable may be of the generation that has no service.
	if c.opts.URL != "" || c.opts.Path == "" {
		if f, err := c.running(ctx); !errors.Is(err, errDown) {
			f.info.Path = path
			return f, err
		}
	}
	if missing != nil {
		return found{}, missing
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.limits.start, errors.New("OpenCode took too long to start; run it in a terminal to see why."))
	defer cancel()
	if c.opts.Path == "" {
		starting()
	}
	f, err := c.start(ctx, path, starting)
	f.info.Path = path
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return f, err
}

func (c *client) start(ctx context.Context, path string, starting func()) (found, error) {
	out, err := c.output(ctx, path, "--version")
	if err != nil {
		return found{}, err
	}
	major, err := generation(out)
	if err != nil {
		return found{}, err
	}
	if major == 1 {
		starting()
		return c.servePrivately(ctx, path)
	}
	if f, err := c.running(ctx); !errors.Is(err, errDown) {
		return f, err
	}
	starting()
	if _, err := c.output(ctx, path, "service", "start"); err != nil {
		return found{}, err
	}
	return c.running(ctx)
}

// probe asks a server what it is. 1.x answers 2.x's question with a web page.
func (c *client) probe(ctx context.Context, address, user, password string) (found, error) {
	a := &api{url: address, user: user, password: password, timeout: c.limits.request, transport: c.transport, trace: c.trace}
	ctx, cancel := context.WithTimeoutCause(ctx, c.limits.probe, errHung)
	defer cancel()
	var health struct{ Version string }
	var info struct {
		Version string
		PID     int
	}
	f := found{server: v2{a}, api: a}
	err := a.get(ctx, "/api/info", &info)
	if errors.Is(err, errStrange) || errors.Is(err, errNotFound) || errors.Is(err, errRefused) && c.opts.URL != "" {
		f.server, err = v1{a}, a.get(ctx, "/global/health", &health)
	}
	version := cmp.Or(info.Version, health.Version)
	if errors.Is(err, errStrange) || errors.Is(err, errNotFound) || err == nil && version == "" {
		err = fail(errRefused, "The server at %s is not OpenCode; check opencodeUrl.", address)
	}
	if err == nil {
		_, err = generation(version)
	}
	_, steers := f.server.(steerer)
	t := f.server.traits()
	f.info = Info{Version: version, Generation: t.generation, URL: address, CanSteer: steers, CanBridge: t.namesCallers}
	f.instance = fmt.Sprint(address, " ", info.PID)
	return f, err
}

// generation returns the major number in a version, or in the output of --version.
func generation(text string) (int, error) {
	version := text[max(0, strings.IndexAny(text, "0123456789")):]
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return 0, fmt.Errorf("That program does not say which OpenCode it is (%s); check opencodePath.", quote(text))
	}
	// Older ones are untested, and the user's safety rests on how they apply rules.
	if major < 1 || major == 1 && minor < 19 || major == 2 && minor < 1 {
		return 0, fmt.Errorf("OpenCode %s is too old; run `opencode upgrade`.", quote(version))
	}
	return major, nil
}

// loopback returns a server's address without a path, if it is on this machine.
func loopback(address string) (string, bool) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", false
	}
	ip := net.ParseIP(u.Hostname())
	if ip.IsUnspecified() {
		return u.Scheme + "://127.0.0.1:" + u.Port(), true
	}
	return u.Scheme + "://" + u.Host, ip.IsLoopback() || u.Hostname() == "localhost"
}

func isAlive(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	return !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
