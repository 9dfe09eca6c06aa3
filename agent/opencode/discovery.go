package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"opencode-lsp/agent"
)

// errDown means that no server is running, but one may be started.
var errDown = errors.New("OpenCode's service did not come up; run `opencode service start` to see why.")

// An instance is a running OpenCode that has answered.
type instance struct {
	protocol protocol
	api      *api
	info     agent.Info
	id       string // differs after a restart, if that can be told
	stop     func() // set if it is private; ends it and what it started, and waits
}

func (inst instance) private() bool { return inst.stop != nil }

// A finder finds or starts the user's OpenCode.
type finder struct {
	opts      Options
	limits    limits
	transport *http.Transport
	trace     func(method, path string, body, result any)
	npmBin    atomic.Pointer[string]   // where npm puts programs, once it has been asked
	terminal  atomic.Pointer[[]string] // the environment with the login shell's added, once that has been read
}

// running returns the OpenCode that is there already, and starts none.
func (f *finder) running(ctx context.Context) (instance, error) {
	if f.opts.URL != "" {
		address, ok := loopback(f.opts.URL)
		if !ok {
			return instance{}, errors.New("opencodeUrl must name a server on this machine, such as http://127.0.0.1:4096.")
		}
		inst, err := f.probe(ctx, address, cmp.Or(f.getenv("OPENCODE_SERVER_USERNAME"), "opencode"), f.getenv("OPENCODE_SERVER_PASSWORD"))
		if errors.Is(err, errLost) {
			err = fmt.Errorf("Nothing answers at %s; start OpenCode there, or unset opencodeUrl.", address)
		}
		return inst, err
	}
	// A release channel other than the usual ones has a file of its own.
	files, _ := fs.Glob(os.DirFS(f.stateDir()), "service-*.json")
	for _, name := range append([]string{"service.json"}, files...) {
		if inst, err := f.service(ctx, filepath.Join(f.stateDir(), name)); !errors.Is(err, errDown) {
			return inst, err
		}
	}
	return instance{}, errDown
}

// service returns the one that a file describes.
func (f *finder) service(ctx context.Context, file string) (instance, error) {
	data, err := os.ReadFile(file)
	var service struct {
		URL, Password string
		PID           int
	}
	// After a crash the file is stale, and another program may have the port.
	if err != nil || json.Unmarshal(data, &service) != nil || !isAlive(service.PID) {
		return instance{}, errDown
	}
	address, ok := loopback(service.URL)
	if !ok {
		return instance{}, errors.New("OpenCode's service does not listen on loopback; run `opencode service unset hostname`.")
	}
	inst, err := f.probe(ctx, address, "opencode", service.Password)
	switch {
	case errors.Is(err, errHung), errors.Is(err, errPassword):
		err = errors.New("OpenCode's service is not answering as it should; run `opencode service restart`.")
	case errors.Is(err, errLost), errors.Is(err, errRefused):
		err = errDown // or still coming up, which `service start` waits for
	}
	return inst, err
}

// find returns a running OpenCode, and calls starting if it has to start one.
func (f *finder) find(ctx context.Context, starting func()) (instance, error) {
	path, _ := f.executable()
	// A chosen executable may be of the generation that has no service.
	if f.opts.URL != "" || f.opts.Path == "" {
		if inst, err := f.running(ctx); !errors.Is(err, errDown) {
			inst.info.Path = path
			return inst, err
		}
	}
	likeTerminal := f.readShell(ctx)
	path, err := f.search(ctx)
	if err != nil {
		return instance{}, err
	}
	ctx, cancel := withAlarm(ctx, f.limits.start, errors.New("OpenCode took too long to start; run it in a terminal to see why."))
	defer cancel()
	if f.opts.Path == "" {
		starting()
	}
	inst, err := f.start(ctx, path, likeTerminal, starting)
	inst.info.Path = path
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return inst, err
}

// start starts the shared service only in an environment like the terminal's, since the terminal would get it too.
func (f *finder) start(ctx context.Context, path string, likeTerminal bool, starting func()) (instance, error) {
	out, err := f.output(ctx, path, "--version")
	if err != nil {
		return instance{}, err
	}
	major, err := generation(out)
	if err != nil {
		return instance{}, err
	}
	if major == 1 {
		starting()
		return f.servePrivately(ctx, path, major)
	}
	if inst, err := f.running(ctx); !errors.Is(err, errDown) {
		return inst, err
	}
	starting()
	// A release that lacks the setting fails to get it.
	if disabled, _ := f.output(ctx, path, "service", "get", "disabled"); strings.TrimSpace(disabled) == "true" || !likeTerminal {
		return f.servePrivately(ctx, path, major)
	}
	if _, err := f.output(ctx, path, "service", "start"); err != nil {
		return instance{}, err
	}
	return f.running(ctx)
}

// probe asks a server what it is. 1.x answers 2.x's question with a web page.
func (f *finder) probe(ctx context.Context, address, user, password string) (instance, error) {
	a := &api{url: address, user: user, password: password, timeout: f.limits.request, transport: f.transport, trace: f.trace}
	ctx, cancel := withAlarm(ctx, f.limits.probe, errHung)
	defer cancel()
	var health struct{ Version string }
	var info struct {
		Version string
		PID     int
	}
	inst := instance{protocol: v2{a}, api: a}
	err := a.get(ctx, "/api/info", &info)
	if errors.Is(err, errUnreadable) || errors.Is(err, errNotFound) || errors.Is(err, errRefused) && f.opts.URL != "" {
		inst.protocol, err = v1{a}, a.get(ctx, "/global/health", &health)
	}
	version := cmp.Or(info.Version, health.Version)
	if errors.Is(err, errUnreadable) || errors.Is(err, errNotFound) || err == nil && version == "" {
		err = fail(errRefused, "The server at %s is not OpenCode; check opencodeUrl.", address)
	}
	_, steers := inst.protocol.(steerer)
	if err == nil && (!steers || !strings.HasPrefix(version, preview)) {
		_, err = generation(version)
	}
	features := inst.protocol.features()
	inst.info = agent.Info{Version: version, Generation: features.generation, URL: address, CanSteer: steers, CanBridge: features.namesCallers}
	inst.id = fmt.Sprint(address, " ", info.PID)
	return inst, err
}

// preview begins the version of a build from another release channel, such as beta.
const preview = "0.0.0-"

// generation returns the major number in a version, or in the output of --version.
func generation(text string) (int, error) {
	if strings.Contains(text, "opencode v"+preview) { // 1.x prints the version alone
		return 2, nil
	}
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
