// Package opencodetest gives a real OpenCode a throwaway home and a scripted model,
// so that tests and demos never touch the user's own data.
package opencodetest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// The models that an instance offers. Both cost $3 and $15 for a million tokens in and out.
const (
	Model      = "test/main"  // the default; 200,000 tokens of context, images, and the variants "low" and "high"
	OtherModel = "test/other" // 32,000 tokens of context
)

// The other values of a provider's "npm" setting whose wire formats a model.Server speaks.
const (
	Anthropic = "@ai-sdk/anthropic"
	Responses = "@ai-sdk/openai"
	Gemini    = "@ai-sdk/google"
)

// Version returns the version of OpenCode under test.
func Version() string { return cmp.Or(os.Getenv("OPENCODE_LSP_TEST_VERSION"), "2.2.5") }

// Options describe an instance.
type Options struct {
	ModelURL string         // a model.Server's URL; "" leaves OpenCode with no model
	Config   map[string]any // top-level keys of the user's opencode.json, in place of the instance's own; nil leaves a key out
	Version  string         // by default, Version()
}

// An Instance is one user's OpenCode.
type Instance struct {
	Version string
	V1      bool   // it is of the generation with no shared service
	Path    string // the executable
	Home    string
	URL     string // where Start listens

	port     string
	password string // of a 1.x server; 2.x picks its own
	started  bool
}

// New installs nothing and starts nothing: the product, given Env, starts
// OpenCode as it would for a user. Call Close to stop whatever it started.
func New(opts Options) (*Instance, error) {
	s := &Instance{Version: cmp.Or(opts.Version, Version()), password: rand.Text()}
	s.V1 = strings.HasPrefix(s.Version, "1.")
	target := filepath.Join(".tools", "opencode", s.Version, "opencode")
	_, source, _, _ := runtime.Caller(0)
	path := cmp.Or(os.Getenv("OPENCODE_LSP_TEST_OPENCODE"), filepath.Join(filepath.Dir(source), "..", "..", "..", target))
	// Its service runs under the executable's real path, by which PIDs knows it.
	var err error
	if s.Path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, fmt.Errorf("OpenCode %s is not installed: run `make %s`", s.Version, target)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	s.port, s.URL = strconv.Itoa(port), "http://"+listener.Addr().String()
	if err := listener.Close(); err != nil {
		return nil, err
	}
	if s.Home, err = os.MkdirTemp("", "opencode-home-"); err != nil {
		return nil, err
	}
	folder := filepath.Join(s.Home, ".config", "opencode")
	err = errors.Join(
		s.ConfigFolder(folder),
		s.Configure(opts),
		writeJSON(filepath.Join(folder, "service.json"), object{"port": port}),
		s.placeRipgrep(),
	)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.Home))
	}
	return s, nil
}

// Configure writes the user's opencode.json anew.
func (s *Instance) Configure(opts Options) error {
	config := userConfig(opts.ModelURL)
	maps.Copy(config, opts.Config)
	maps.DeleteFunc(config, func(_ string, value any) bool { return value == nil })
	return writeJSON(filepath.Join(s.Home, ".config", "opencode", "opencode.json"), config)
}

type object = map[string]any

func userConfig(modelURL string) object {
	config := object{"disabled_providers": []string{"opencode"}}
	if modelURL == "" {
		return config
	}
	cost := object{"input": 3, "output": 15}
	config["model"] = Model
	config["provider"] = object{"test": object{
		"npm":     "@ai-sdk/openai-compatible",
		"options": object{"baseURL": modelURL, "apiKey": "none"},
		"models": object{
			"main": object{
				"name": "Scripted", "cost": cost, "limit": object{"context": 200000, "output": 32000},
				"modalities": object{"input": []string{"text", "image"}, "output": []string{"text"}},
				"variants":   object{"low": object{"reasoningEffort": "low"}, "high": object{"reasoningEffort": "high"}},
			},
			"other": object{"name": "Other", "cost": cost, "limit": object{"context": 32000, "output": 4000}},
		},
	}}
	return config
}

// placeRipgrep puts an rg that finds nothing where OpenCode would download one if PATH had none.
func (s *Instance) placeRipgrep() error {
	bin := filepath.Join(s.Home, ".cache", "opencode", "bin")
	if runtime.GOOS == "windows" { // which has no such program, so this one fails to start
		return errors.Join(os.MkdirAll(bin, 0o700), os.WriteFile(filepath.Join(bin, "rg.exe"), nil, 0o600))
	}
	nothing, err := exec.LookPath("false")
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(bin, 0o700), os.Symlink(nothing, filepath.Join(bin, "rg")))
}

// ConfigFolder makes a folder such as a project's .opencode, marked so that 1.x
// does not download its plugin package into it.
func (s *Instance) ConfigFolder(dir string) error {
	plugin := object{"dependencies": object{"@opencode-ai/plugin": s.Version}}
	return errors.Join(
		os.MkdirAll(filepath.Join(dir, "node_modules"), 0o700),
		writeJSON(filepath.Join(dir, "package-lock.json"), object{"packages": object{"": plugin}}),
	)
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// Env returns the whole environment for a process of this user: its home, its
// opencode first on PATH, and none of the real user's keys. Go keeps its caches.
func (s *Instance) Env() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"LANG", "LC_ALL", "TERM", "TMPDIR", "USER", "SHELL", "DISPLAY", "CC", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "COMPUTERNAME"}, strings.ToUpper(name)) &&
			(!strings.HasPrefix(name, "GO") || strings.HasPrefix(name, "GOOGLE"))
	})
	return slices.Concat(goEnv(), env, []string{
		s.mark(),
		"HOME=" + s.Home, "USERPROFILE=" + s.Home,
		"XDG_CONFIG_HOME=" + filepath.Join(s.Home, ".config"),
		"XDG_CACHE_HOME=" + filepath.Join(s.Home, ".cache"),
		"XDG_DATA_HOME=" + filepath.Join(s.Home, ".local", "share"),
		"XDG_STATE_HOME=" + filepath.Join(s.Home, ".local", "state"),
		"PATH=" + filepath.Dir(s.Path) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_FREE_MODELS=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	})
}

// goEnv names Go's default caches, which would otherwise move with the home.
func goEnv() []string {
	home, _ := os.UserHomeDir()
	cache, _ := os.UserCacheDir()
	return []string{"GOPATH=" + filepath.Join(home, "go"), "GOCACHE=" + filepath.Join(cache, "go-build")}
}

// Command returns `opencode args...` as this user would run it.
func (s *Instance) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.Path, args...)
	cmd.Env, cmd.Dir = s.Env(), s.Home
	return cmd
}

// Password returns that of the server at URL.
func (s *Instance) Password() string {
	service := struct{ Password string }{s.password}
	if data, err := os.ReadFile(filepath.Join(s.Home, ".local", "state", "opencode", "service.json")); err == nil {
		_ = json.Unmarshal(data, &service) // half a file leaves a wrong password, which the caller meets
	}
	return service.Password
}

// Call sends a request to the server at URL. The body and result are JSON, and either may be nil.
func (s *Instance) Call(ctx context.Context, method, path string, body, result any) error {
	var data []byte
	if body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, s.URL+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	req.Close = true
	req.SetBasicAuth("opencode", s.Password())
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	data, err = io.ReadAll(resp.Body)
	switch err = errors.Join(err, resp.Body.Close()); {
	case err == nil && resp.StatusCode >= http.StatusBadRequest:
		return fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, data)
	case err == nil && result != nil:
		return json.Unmarshal(data, result)
	}
	return err
}
