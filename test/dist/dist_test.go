//go:build editors

// Package dist tests the packages as a user gets them, outside the checkout.
package dist

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/disttest"
	"opencode-lsp/internal/testenv/model"
)

const version = "9.8.7"

func run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	return output(t, cmd)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestArchive(t *testing.T) {
	// With no release flags, the grammars come from the build cache.
	mainJob(t, unpack(t, runtime.GOOS+"_"+runtime.GOARCH, "RELEASEFLAGS="))
}

// unpack builds and checks the packages for a target, and returns the archive's executable.
func unpack(t *testing.T, target string, variables ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my dist")
	run(t, "../..", "make", append(variables, "dist", "DIST="+dir, "TARGETS="+target, "VERSION="+version)...)
	name := "opencode-lsp_" + version + "_" + target
	archive := name + ".tar.gz"
	sum := func(file string) string {
		return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, dir, file))), file)
	}
	if got, want := read(t, dir, "checksums.txt"), sum(archive)+sum(name+".vsix"); got != want {
		t.Errorf("the checksums are %q, want %q", got, want)
	}
	if got := read(t, dir, "contents.txt"); got != archive+": with tree-sitter\n" {
		t.Errorf("the contents are %q", got)
	}
	run(t, dir, "tar", "-xzf", archive)
	if !strings.HasPrefix(read(t, dir, name+"/LICENSE"), "MIT") {
		t.Error("the licence is missing")
	}
	binary := filepath.Join(dir, name, "opencode-lsp")
	disttest.CheckExtension(t, filepath.Join(dir, name+".vsix"), binary, strings.NewReplacer("_", "-", "amd64", "x64").Replace(target))
	return binary
}

// TestInstallFromGit installs what is committed, not the working tree.
func TestInstallFromGit(t *testing.T) {
	dir := t.TempDir()
	repository := strings.TrimSpace(run(t, ".", "git", "rev-parse", "--show-toplevel"))
	run(t, dir, "git", "clone", "--quiet", "file://"+repository, "my clone")
	clone := filepath.Join(dir, "my clone")
	run(t, clone, "make", "install", "PREFIX="+filepath.Join(dir, "my tools"), "VERSION="+version)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	mainJob(t, filepath.Join(dir, "my tools", "bin", "opencode-lsp"))
}

// mainJob refactors a function through the real OpenCode, which the binary has to start.
func mainJob(t *testing.T, binary string) {
	t.Helper()
	const (
		head   = "import math\n\n\n"
		before = "def double(n):\n    twice = n + n\n    return twice\n"
		after  = "def double(n):\n    return 2 * n\n"
	)
	env, err := testenv.NewEnv(binary, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = env.Close() })
	user := env.NewUser(t, testenv.Setup{Files: testenv.Files{"numbers.py": head + before}})
	if got := output(t, user.Command("--version")); !strings.Contains(got, version) {
		t.Errorf("the version is %q", got)
	}
	// Only tree-sitter finds fault with the first reply, which is then asked for again.
	user.Handle(model.Sequence(
		model.Reply{Text: "<replacement>\ndef double(n):\n    m = n;\\n    return 2 * m\n</replacement>"},
		model.Reply{Text: "<replacement>\n" + after + "</replacement>"}))
	output(t, user.Command("run", "refactor", "numbers.py:5", "--write"))
	if got := read(t, user.Dir, "numbers.py"); got != head+after {
		t.Errorf("the file is:\n%s", got)
	}
}
