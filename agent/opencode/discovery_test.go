package opencode

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/testenv/opencodetest"
)

func connect(t *testing.T, opts Options) error {
	c := New(opts)
	defer c.Close()
	_, err := c.Connect(t.Context(), nil)
	return err
}

func write(t *testing.T, path, text string) string {
	require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)))
	return path
}

func TestAMissingOrOldOpenCodeIsNamed(t *testing.T) {
	home := t.TempDir()
	env := []string{"HOME=" + home, "PATH=.:" + home}
	program := func(name, script string) string { return write(t, filepath.Join(home, name), "#!/bin/sh\n"+script) }
	t.Chdir(filepath.Dir(program("project/opencode", "echo 0.1.0")))
	for want, path := range map[string]string{
		"npm install -g":         "",
		"no program at /nothing": "/nothing",
		"no program at ./":       "./opencode",
		"0.15.3 is too old":      program("zero", "echo 0.15.3"),
		"1.2.0 is too old":       program("one", "echo 1.2.0"),
		"2.0.9 is too old":       filepath.Base(program("two", "echo opencode v2.0.9")),
		"does not say which":     program("other", "echo hello"),
		"failed (broken)":        program("broken", "echo broken >&2; exit 1"),
		"did not come up":        program("idle", "echo 2.2.5"),
		"did not start":          program("quits", "echo 1.19.5"),
	} {
		requireSentence(t, connect(t, Options{Path: path, Env: env}), want)
	}
}

func TestThePasswordGoesOnlyToItsOwnServer(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	redirect := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer redirect.Close()
	home := t.TempDir()
	env := []string{"HOME=" + home, "OPENCODE_SERVER_PASSWORD=secret"}
	requireSentence(t, connect(t, Options{URL: redirect.URL, Env: env}), "307")

	dead := exec.Command("true")
	require.NoError(t, dead.Run())
	write(t, filepath.Join(home, ".local/state/opencode/service.json"), fmt.Sprintf(`{"url":%q,"pid":%d,"password":"secret"}`, other.URL, dead.Process.Pid))
	requireSentence(t, connect(t, Options{Env: env}), "not installed")
	require.False(t, reached.Load())
	require.Nil(t, newTransport().Proxy)
}

func TestOnlyLoopbackAddressesAreTaken(t *testing.T) {
	for address, want := range map[string]bool{
		"http://127.0.0.1:1/": true, "http://localhost:1": true, "http://[::1]:1": true, "http://0.0.0.0:1": true,
		"http://example.invalid": false, "http://127.0.0.1.example.invalid": false, "http://localhost@example.invalid": false,
		"http://192.0.2.1": false, "127.0.0.1:1": false, "file:///": false,
	} {
		_, ok := loopback(address)
		require.Equal(t, want, ok, address)
	}
	requireSentence(t, connect(t, Options{URL: "file:///"}), "on this machine")
}

func TestAServerThatIsNotAWorkingOpenCodeIsNamed(t *testing.T) {
	t.Parallel()
	for want, handler := range map[string]http.HandlerFunc{
		"is not OpenCode":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>") },
		"1.0.1 is too old": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"version":"1.0.1"}`) },
		"Nothing answers":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		server := httptest.NewServer(handler)
		requireSentence(t, connect(t, Options{URL: server.URL, Env: []string{}}), want)
		server.Close()
	}
}

func TestAWrongPasswordIsNamed(t *testing.T) {
	oc := newFixture(t).oc
	requireSentence(t, connect(t, Options{URL: oc.URL, Env: []string{"OPENCODE_SERVER_PASSWORD=wrong"}}), "refused the password")
}

func TestHavingNoModelIsNamedAndCanBeMended(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{})
	f.opts.Path = f.oc.Path
	_, err := f.task(say("never")).run()
	requireSentence(t, err, "opencode auth login")
	require.ErrorIs(t, err, agent.ErrSignIn)

	require.NoError(t, f.oc.Configure(opencodetest.Options{ModelURL: shared.llm.URL}))
	require.Eventually(t, func() bool {
		result, _ := f.task(say("now")).run()
		return result.Text == "now"
	}, timeout, poll, "following the advice is enough")
}

func TestNpmsShimLeadsToTheExecutable(t *testing.T) {
	dir := t.TempDir()
	shim := write(t, filepath.Join(dir, "opencode.cmd"), "@ECHO off\r\n"+`"%dp0%\node_modules\@opencode\cli\bin\opencode.exe"   %*`)
	require.Equal(t, shim, behindShim(shim))
	exe := write(t, filepath.Join(dir, "node_modules/@opencode/cli/bin/opencode.exe"), "")
	require.Equal(t, exe, behindShim(shim))

	write(t, shim, `endLocal & "%_prog%"  "%dp0%\node_modules\opencode-ai\bin\opencode" %*`)
	for _, arch := range []string{"x64", "arm64"} {
		write(t, filepath.Join(dir, "node_modules/opencode-ai/node_modules/opencode-windows-"+arch+"/bin/opencode.exe"), "")
	}
	require.Contains(t, behindShim(shim), "opencode-windows-")
}
