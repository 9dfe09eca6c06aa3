//go:build editors

// Package editors tests the server and its clients in real editors, against the
// real OpenCode. Only the model is scripted.
package editors

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

// patience bounds every wait. It is long because CI runs several programs on each core.
const patience = time.Minute

// alreadyBuilt is set in the environment of a test that another has started, with the server on PATH.
const alreadyBuilt = "OPENCODE_LSP_TEST_BUILT"

// root is the repository.
var root string

func TestMain(m *testing.M) {
	if err := withServer(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// withServer runs the tests with a fresh build of the server first on PATH.
func withServer(m *testing.M) (err error) {
	if root, err = filepath.Abs("../.."); err != nil {
		return err
	}
	if os.Getenv(alreadyBuilt) != "" {
		m.Run()
		return nil
	}
	bin, err := os.MkdirTemp("", "opencode-lsp-bin-")
	if err != nil {
		return err
	}
	if out, err := exec.Command("go", "build", "-o", bin, "opencode-lsp/cmd/opencode-lsp").CombinedOutput(); err != nil {
		return fmt.Errorf("building the server: %w\n%s", err, out)
	}
	if err := os.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return err
	}
	m.Run()
	return os.RemoveAll(bin)
}

// A world is one user: a home, an OpenCode with a scripted model, and a Go project.
type world struct {
	Dir      string // the project, a git repository copied from testdata/shop
	File     string // cart.go in it
	Home     string
	Env      []string // the whole environment of the user's programs
	Model    *model.Server
	OpenCode *opencodetest.Instance
}

// newWorld starts no OpenCode: the server does that on the first action. Every
// process that is started with Env ends with the test.
func newWorld(t *testing.T) *world {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := &world{Dir: filepath.Join(parent, "shop"), Model: model.Start()}
	t.Cleanup(w.Model.Close)
	w.OpenCode, err = opencodetest.New(opencodetest.Options{ModelURL: w.Model.URL})
	must(t, err)
	t.Cleanup(func() { must(t, w.OpenCode.Close()) })
	w.File, w.Home = filepath.Join(w.Dir, "cart.go"), w.OpenCode.Home
	w.Env = append(w.OpenCode.Env(), "LANG=C.UTF-8", "GOFLAGS=", "GOPROXY=off")
	must(t, os.CopyFS(w.Dir, os.DirFS("testdata/shop")))
	w.commit(t, w.Dir)
	w.settings(t, `"languageServers": false`)
	return w
}

// settings replaces the user's lsp.jsonc with some keys and their values.
func (w *world) settings(t *testing.T, members string) {
	t.Helper()
	writeFile(t, filepath.Join(w.Home, ".config", "opencode", "lsp.jsonc"), "{"+members+"}")
}

// commit makes dir a git repository of all that it holds.
func (w *world) commit(t *testing.T, dir string) {
	t.Helper()
	w.run(t, "git", "-C", dir, "init", "--quiet")
	w.run(t, "git", "-C", dir, "add", ".")
	w.run(t, "git", "-C", dir, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--quiet", "-m", "Start")
}

// command returns a program on PATH as the user would start it in the project.
func (w *world) command(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(tool(t, name), args...)
	cmd.Dir, cmd.Env = w.Dir, w.Env
	return cmd
}

// run returns the output of a program that must succeed.
func (w *world) run(t *testing.T, name string, args ...string) string {
	t.Helper()
	cmd := w.command(t, name, args...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	must(t, cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop() // Wait reports it
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String()
}

// tool returns the path of a program that a test needs.
func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%s is not on PATH: run `make test-editors`", name)
	}
	return path
}

// writeFile creates the file's folders too.
func writeFile(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
