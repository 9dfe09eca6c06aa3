package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// errDown means that no server is running, but one may be started.
var errDown = errors.New("OpenCode's service did not come up; run `opencode service start` to see why.")

// found is a running OpenCode that has answered.
type found struct {
	server   server
	api      *api
	info     Info
	instance string // differs after a restart, if that can be told
	private  bool   // it ends with this process
}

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
// Only one call runs at a time.
func (c *client) find(ctx context.Context, starting func()) (found, error) {
	if c.private != nil {
		if f, err := c.probePrivate(ctx); err == nil {
			return f, nil
		}
		c.private.stop()
		c.private = nil
	}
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
	return f, cmp.Or(context.Cause(ctx), err)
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
		if c.private, err = c.servePrivately(ctx, path); err != nil {
			return found{}, err
		}
		return c.probePrivate(ctx)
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

func (c *client) getenv(name string) string {
	if c.opts.Env == nil {
		return os.Getenv(name)
	}
	for _, entry := range slices.Backward(c.opts.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (c *client) home() (string, bool) {
	home := cmp.Or(c.getenv("USERPROFILE"), c.getenv("HOME"))
	info, err := os.Stat(home)
	return home, err == nil && info.IsDir()
}

// executable finds OpenCode. Only absolute folders are searched, so a project cannot supply its own.
func (c *client) executable() (string, error) {
	name := cmp.Or(c.opts.Path, "opencode")
	home, _ := c.home()
	if rest, ok := strings.CutPrefix(filepath.ToSlash(name), "~/"); ok {
		name = filepath.Join(home, rest)
	}
	candidates := []string{name}
	if filepath.Base(name) == name {
		// An editor started from the desktop often lacks the installer's folder on its PATH.
		for _, dir := range append(filepath.SplitList(c.getenv("PATH")), filepath.Join(home, ".opencode", "bin")) {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil && filepath.IsAbs(candidate) {
			return behindShim(path), nil
		}
	}
	if c.opts.Path != "" {
		return "", fmt.Errorf("There is no program at %s; set opencodePath to OpenCode's absolute path, or unset it.", c.opts.Path)
	}
	return "", errors.New("OpenCode is not installed, or not on PATH; run `npm install -g @opencode/cli`, or set opencodePath.")
}

// behindShim returns the executable that npm's opencode.cmd stands for, or else
// path. The shim passes its arguments through cmd.exe, and outlives being killed.
func behindShim(path string) string {
	if !strings.EqualFold(filepath.Ext(path), ".cmd") {
		return path
	}
	script, _ := os.ReadFile(path)
	for _, quoted := range slices.Backward(strings.Split(string(script), `"`)) {
		target, ok := strings.CutPrefix(strings.ReplaceAll(quoted, `\`, "/"), "%dp0%/node_modules/")
		if !ok {
			continue
		}
		// The target is the executable itself, or a script that picks it from a platform's package.
		target = filepath.Join(filepath.Dir(path), "node_modules", target)
		arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
		platform := filepath.Join(target, "..", "..", "node_modules")
		for _, exe := range []string{
			filepath.Join(platform, "@opencode", "cli-windows-"+arch, "bin", "opencode.exe"),
			filepath.Join(platform, "opencode-windows-"+arch, "bin", "opencode.exe"),
			strings.TrimSuffix(target, ".exe") + ".exe",
		} {
			if _, err := os.Stat(exe); err == nil {
				return exe
			}
		}
	}
	return path
}

// inHome runs a command outside any project, so that it learns of none.
func (c *client) inHome(cmd *exec.Cmd) {
	cmd.Env, cmd.WaitDelay = c.opts.Env, time.Second
	if home, ok := c.home(); ok {
		cmd.Dir = home
	}
}

func (c *client) output(ctx context.Context, path string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, path, args...)
	c.inHome(cmd)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("`opencode %s` failed (%s); run it in a terminal to see why.", strings.Join(args, " "), quote(stderr.String()+string(out)))
	}
	return string(out), nil
}
