package opencode

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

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
