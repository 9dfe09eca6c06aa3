package opencode

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/process"
	"opencode-lsp/internal/safe"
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
	home, _ := f.home()
	data, err := os.ReadFile(filepath.Join(cmp.Or(f.getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "opencode", "service.json"))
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
	path, missing := f.executable()
	// A chosen executable may be of the generation that has no service.
	if f.opts.URL != "" || f.opts.Path == "" {
		if inst, err := f.running(ctx); !errors.Is(err, errDown) {
			inst.info.Path = path
			return inst, err
		}
	}
	if missing != nil {
		return instance{}, missing
	}
	ctx, cancel := context.WithTimeoutCause(ctx, f.limits.start, errors.New("OpenCode took too long to start; run it in a terminal to see why."))
	defer cancel()
	if f.opts.Path == "" {
		starting()
	}
	inst, err := f.start(ctx, path, starting)
	inst.info.Path = path
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return inst, err
}

func (f *finder) start(ctx context.Context, path string, starting func()) (instance, error) {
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
		return f.servePrivately(ctx, path)
	}
	if inst, err := f.running(ctx); !errors.Is(err, errDown) {
		return inst, err
	}
	starting()
	if _, err := f.output(ctx, path, "service", "start"); err != nil {
		return instance{}, err
	}
	return f.running(ctx)
}

// probe asks a server what it is. 1.x answers 2.x's question with a web page.
func (f *finder) probe(ctx context.Context, address, user, password string) (instance, error) {
	a := &api{url: address, user: user, password: password, timeout: f.limits.request, transport: f.transport, trace: f.trace}
	ctx, cancel := context.WithTimeoutCause(ctx, f.limits.probe, errHung)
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
	if err == nil {
		_, err = generation(version)
	}
	_, steers := inst.protocol.(steerer)
	features := inst.protocol.features()
	inst.info = agent.Info{Version: version, Generation: features.generation, URL: address, CanSteer: steers, CanBridge: features.namesCallers}
	inst.id = fmt.Sprint(address, " ", info.PID)
	return inst, err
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

// privateConfig lets a subagent that is denied all but a few tools see ours,
// and lets a run go on when one refusal takes the other questions with it.
const privateConfig = `{"permission":{"` + anyToolset + `_*":"allow"},"experimental":{"continue_loop_on_deny":true}}`

var errNoPrivate = errors.New("OpenCode's server did not start; run `opencode serve` in a terminal to see why.")

// servePrivately starts a 1.x that only we use. It ends with its connection, or with this process, however that ends.
func (f *finder) servePrivately(ctx context.Context, path string) (instance, error) {
	// Left to choose, it would take the port that the user's own servers expect.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || free.Close() != nil {
		return instance{}, errNoPrivate
	}
	url, password := "http://"+free.Addr().String(), rand.Text()
	cmd := exec.Command(path, "serve", "--hostname", "127.0.0.1", "--port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	f.inHome(cmd)
	cmd.Env = append(cmd.Environ(), "OPENCODE_SERVER_USERNAME=opencode", "OPENCODE_SERVER_PASSWORD="+password)
	if f.getenv("OPENCODE_CONFIG_CONTENT") == "" {
		cmd.Env = append(cmd.Env, "OPENCODE_CONFIG_CONTENT="+privateConfig)
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return instance{}, errNoPrivate
	}
	kill, err := process.Start(cmd)
	if err != nil {
		return instance{}, errNoPrivate
	}
	exited := make(chan struct{})
	safe.Go(func() {
		defer close(exited)
		_ = cmd.Wait() // why it ended makes no difference
	})
	stop := func() {
		kill()
		<-exited
	}
	// The password is sent only once it says that the port is its own.
	listening := make(chan struct{})
	safe.Go(func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if strings.Contains(lines.Text(), url) {
				close(listening)
				break
			}
		}
		_, _ = io.Copy(io.Discard, output)
	})
	select {
	case <-listening:
		if inst, err := f.probe(ctx, url, "opencode", password); err == nil {
			inst.stop = stop
			return inst, nil
		}
	case <-exited:
	case <-ctx.Done():
	}
	stop()
	return instance{}, errNoPrivate
}

func (f *finder) getenv(name string) string {
	if f.opts.Env == nil {
		return os.Getenv(name)
	}
	for _, entry := range slices.Backward(f.opts.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (f *finder) home() (string, bool) {
	home := f.getenv("HOME")
	if runtime.GOOS == "windows" {
		home = f.getenv("USERPROFILE")
	}
	info, err := os.Stat(home)
	return home, err == nil && info.IsDir()
}

// executable finds OpenCode. Only absolute folders are searched, so a project cannot supply its own.
func (f *finder) executable() (string, error) {
	name := cmp.Or(f.opts.Path, "opencode")
	home, _ := f.home()
	candidates := []string{name}
	if filepath.Base(name) == name {
		// An editor started from the desktop often lacks the installer's folder on its PATH.
		for _, dir := range append(filepath.SplitList(f.getenv("PATH")), filepath.Join(home, ".opencode", "bin")) {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil && filepath.IsAbs(candidate) {
			return behindShim(path), nil
		}
	}
	if f.opts.Path != "" {
		return "", fmt.Errorf("There is no program at %s; set opencodePath to OpenCode's absolute path, or unset it.", f.opts.Path)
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
func (f *finder) inHome(cmd *exec.Cmd) {
	cmd.Env, cmd.WaitDelay = f.opts.Env, time.Second
	if home, ok := f.home(); ok {
		cmd.Dir = home
	}
}

func (f *finder) output(ctx context.Context, path string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, path, args...)
	f.inHome(cmd)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("`opencode %s` failed (%s); run it in a terminal to see why.", strings.Join(args, " "), quote(stderr.String()+string(out)))
	}
	return string(out), nil
}
