// Package sandboxtest runs a test at each level of confinement that the machine has.
package sandboxtest

import (
	"os"
	"path/filepath"
	"testing"

	"opencode-lsp/internal/sandbox"
)

// Required names the environment variable that makes a missing sandbox a failure, as in CI.
const Required = "OPENCODE_LSP_TEST_SANDBOX"

// Setting returns the value of sandbox.Variable that chooses a level.
func Setting(level sandbox.Level) string {
	return []string{sandbox.None: "off", sandbox.Landlock: "landlock", sandbox.Bubblewrap: "on"}[level]
}

// Need skips a test if the machine lacks a level, or fails it if the sandbox is required.
func Need(t *testing.T, level sandbox.Level) {
	t.Helper()
	if level == sandbox.Landlock && !sandbox.HasLandlock() {
		t.Skip("Left out: the tests of the copy under Landlock, which this system lacks.")
	}
	if level != sandbox.Bubblewrap {
		return
	}
	dir := t.TempDir()
	box := sandbox.Box{Root: t.TempDir(), Layer: filepath.Join(dir, "layer"), Dir: dir}
	got, why := box.Choose(t.Context())
	box.Wait()
	works, _ := filepath.Glob(filepath.Join(dir, "work", "*", "work")) // the pattern is valid
	for _, work := range works {
		_ = os.Chmod(work, 0o700) // or the test's own clean-up says so
	}
	if got != level && os.Getenv(Required) != "" {
		t.Fatalf("%s is set, but %v", Required, why)
	} else if got != level {
		t.Skipf("Left out: the tests of the sandbox, as %v.", why)
	}
}

// Use makes a test's commands run at a level.
func Use(t *testing.T, level sandbox.Level) {
	t.Helper()
	t.Setenv(sandbox.Variable, Setting(level))
	Need(t, level)
}

// Each runs a test at the given levels, or else at all.
func Each(t *testing.T, test func(*testing.T, sandbox.Level), levels ...sandbox.Level) {
	if levels == nil {
		levels = []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock, sandbox.None}
	}
	for _, level := range levels {
		t.Run(Setting(level), func(t *testing.T) {
			Use(t, level)
			test(t, level)
		})
	}
}
