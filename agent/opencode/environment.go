package opencode

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/process"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/xslices"
)

// editorEnv returns the environment that the editor gave us. OpenCode outlives a commit that started the editor.
func (f *finder) editorEnv() []string {
	if f.opts.Env == nil {
		return project.Environ()
	}
	return slices.Clone(f.opts.Env)
}

func (f *finder) environ() []string {
	if env := f.terminal.Load(); env != nil {
		return slices.Clone(*env)
	}
	return f.editorEnv()
}

// readShell adds what the user's shell profile sets, such as keys and PATH, which an editor started from
// the desktop lacks. The editor's own values win. It reports whether the environment is now like a terminal's.
func (f *finder) readShell(ctx context.Context) bool {
	if runtime.GOOS == "windows" {
		return true // its programs all get the user's variables
	}
	ctx, cancel := context.WithTimeout(ctx, f.limits.probe)
	defer cancel()
	own, mark := f.editorEnv(), rand.Text() // a profile may print anything
	cmd := exec.Command(cmp.Or(lookup(own, "SHELL"), "/bin/sh"), "-l", "-i", "-c", "echo "+mark+"; /usr/bin/env -0")
	f.inHome(cmd)
	cmd.Env = own
	out, _ := runToEnd(ctx, cmd, false) // what it printed tells whether it worked
	_, listed, _ := strings.Cut(out, mark+"\n")
	shell := strings.Split(listed, "\x00")
	if shell = shell[:len(shell)-1]; len(shell) == 0 {
		return false
	}
	path := slices.Concat(filepath.SplitList(lookup(own, "PATH")), filepath.SplitList(lookup(shell, "PATH")))
	env := slices.Concat(shell, own, []string{"PATH=" + strings.Join(path, string(os.PathListSeparator))})
	f.terminal.Store(&env)
	return true
}

// runToEnd returns what a program printed. It has no terminal, and ends with its children when ctx does.
func runToEnd(ctx context.Context, cmd *exec.Cmd, withErrors bool) (string, error) {
	var out bytes.Buffer
	if cmd.Stdout = &out; withErrors {
		cmd.Stderr = &out
	}
	kill, err := process.Start(cmd)
	if err != nil {
		return "", err
	}
	kill = sync.OnceFunc(kill)
	defer kill()
	defer safe.OnDone(ctx, kill)()
	if err = cmd.Wait(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return out.String(), err
}

// stateDir holds what OpenCode remembers.
func (f *finder) stateDir() string { return f.xdg("XDG_STATE_HOME", "state") }

func (f *finder) xdg(variable, folder string) string {
	home, _ := f.home()
	return filepath.Join(cmp.Or(f.getenv(variable), filepath.Join(home, ".local", folder)), "opencode")
}

func (f *finder) getenv(name string) string {
	if f.opts.Env == nil && f.terminal.Load() == nil {
		return os.Getenv(name) // on Windows, in any case
	}
	return lookup(f.environ(), name)
}

func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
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

// program finds one by its name or path. Only absolute folders are searched, so a project cannot supply its own.
func (f *finder) program(name string) (path string, ok bool) {
	candidates := []string{name}
	if filepath.Base(name) == name {
		// Installers use these, and one that has just run is not on any PATH yet.
		home, _ := f.home()
		dirs := append(filepath.SplitList(f.getenv("PATH")), filepath.Join(home, ".opencode", "bin"), filepath.Join(home, ".bun", "bin"),
			filepath.Join(home, ".local", "bin"), filepath.Join(home, ".linuxbrew", "bin"), "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin")
		if bin := f.npmBin.Load(); bin != nil {
			dirs = append(dirs, *bin)
		}
		candidates = xslices.Map(dirs, func(dir string) string { return filepath.Join(dir, name) })
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil && filepath.IsAbs(candidate) {
			return path, true
		}
	}
	return "", false
}

// executable finds OpenCode.
func (f *finder) executable() (string, error) {
	if path, ok := f.program(cmp.Or(f.opts.Path, "opencode")); ok {
		return behindShim(path), nil
	}
	if f.opts.Path != "" {
		return "", fmt.Errorf("There is no program at %s; set opencodePath to OpenCode's absolute path, or unset it.", f.opts.Path)
	}
	return "", fail(agent.ErrNotInstalled, "OpenCode is not installed, or not on PATH; run `npm install -g @opencode/cli`, or set opencodePath.")
}

// search is executable, but asks npm where it installs before giving up: its prefix need not be on PATH.
func (f *finder) search(ctx context.Context) (string, error) {
	path, err := f.executable()
	npm, ok := f.program("npm")
	if !errors.Is(err, agent.ErrNotInstalled) || !ok {
		return path, err
	}
	ctx, cancel := context.WithTimeout(ctx, f.limits.start)
	defer cancel()
	if out, err := f.output(ctx, npm, "prefix", "-g"); err == nil {
		bin := strings.TrimSpace(out)
		if runtime.GOOS != "windows" {
			bin = filepath.Join(bin, "bin")
		}
		f.npmBin.Store(&bin)
	}
	return f.executable()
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
	cmd.Env, cmd.WaitDelay = f.environ(), time.Second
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
