// Package testenv sets up end-to-end tests, demos and benchmarks: the
// built server between a fake editor and a real OpenCode with a scripted model.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"

	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

// Build builds the server into dir and returns its path. It has the race detector if the caller does.
func Build(dir string) (string, error) {
	binary := filepath.Join(dir, "opencode-lsp")
	args := []string{"build", "-o", binary}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "opencode-lsp/cmd/opencode-lsp")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the server: %w\n%s", err, out)
	}
	return binary, nil
}

// An Env is what any number of users share.
type Env struct {
	Binary   string
	Model    *model.Server
	OpenCode *opencodetest.Instance

	started bool
}

// NewEnv starts the model alone, so the server starts OpenCode unless Start
// has. config holds top-level keys of the user's opencode.json.
func NewEnv(binary string, config map[string]any) (*Env, error) {
	llm := model.Start()
	box, err := opencodetest.New(opencodetest.Options{ModelURL: llm.URL, Config: config})
	if err != nil {
		llm.Close()
		return nil, err
	}
	return &Env{Binary: binary, Model: llm, OpenCode: box}, nil
}

// Start starts one OpenCode for all the users made after it, in either generation.
func (s *Env) Start() error {
	s.started = true
	return s.OpenCode.Start()
}

// Close ends every process of the env, and removes its files.
func (s *Env) Close() error {
	defer s.Model.Close()
	return s.OpenCode.Close()
}

// Program stands in for a *testing.T outside tests.
type Program struct{}

type failure struct{ error }

// Run runs main, with its deferred calls, and exits with 1 if it fails by an error or by Fatalf.
func (p Program) Run(main func() error) {
	defer func() {
		if r := recover(); r != nil {
			f, ok := r.(failure)
			if !ok {
				panic(r)
			}
			fmt.Fprintln(os.Stderr, f.error)
			os.Exit(1)
		}
	}()
	if err := main(); err != nil {
		p.Fatalf("%v", err)
	}
}

// Helper does nothing.
func (Program) Helper() {}

// Fatalf ends Run. It must be called on Run's goroutine.
func (Program) Fatalf(format string, args ...any) {
	panic(failure{fmt.Errorf(format, args...)})
}
