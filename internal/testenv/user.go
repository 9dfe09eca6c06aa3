package testenv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// Files holds texts by relative path, with forward slashes.
type Files = map[string]string

// Settings are the server's.
type Settings = map[string]any

// A Setup describes a user.
type Setup struct {
	Editor editor.Options // no Folders means the project's
	Files  Files          // the project
	Name   string         // of the project's folder; "project" by default
	Git    bool           // the files are committed to a repository
	Env    []string       // more of the server's environment

	// Servers leaves language servers on. Otherwise what is on PATH would decide how a test goes.
	Servers bool
}

// A User has a project, a cache and a settings file of their own. After Launch they have an editor too.
type User struct {
	*editor.Editor
	Dir    string    // the project
	Home   string    // holds the project, and the folders "cache" and "config"
	Server *exec.Cmd // the editor's

	t      editor.T
	env    *Env
	setup  Setup
	stderr bytes.Buffer // read only once the server has exited
}

// NewUser writes the user's files. They go when the env is closed.
func (s *Env) NewUser(t editor.T, setup Setup) *User {
	t.Helper()
	u := &User{t: t, env: s, setup: setup}
	home, err := os.MkdirTemp(s.OpenCode.Home, "user-")
	u.check(err)
	u.Home, err = filepath.EvalSymlinks(home)
	u.check(err)
	u.Dir = filepath.Join(u.Home, cmp.Or(setup.Name, "project"))
	u.check(os.MkdirAll(u.Dir, 0o700))
	for name, content := range setup.Files {
		u.Write(name, content)
	}
	u.WriteSettings(nil)
	if setup.Git {
		u.Git("init")
		u.Git("add", ".")
		u.Git("commit", "--message", "Start")
	}
	return u
}

func (u *User) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatalf("%v", err)
	}
}

// Git runs git in the project.
func (u *User) Git(args ...string) {
	u.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = u.Dir, u.env.OpenCode.Env()
	if out, err := cmd.CombinedOutput(); err != nil {
		u.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

// Command returns `opencode-lsp args...` as the user would run it in the project.
func (u *User) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(u.env.Binary, args...)
	cmd.Dir = u.Dir
	cmd.Env = append(u.env.OpenCode.Env(),
		"XDG_CACHE_HOME="+filepath.Join(u.Home, "cache"),
		"LOCALAPPDATA="+filepath.Join(u.Home, "cache"),
		"GORACE=halt_on_error=1 atexit_sleep_ms=0")
	if u.env.started { // or else the server starts OpenCode, which needs the env's own
		cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+filepath.Join(u.Home, "config"))
	}
	if u.attaches() {
		cmd.Env = append(cmd.Env, "OPENCODE_SERVER_PASSWORD="+u.env.OpenCode.Password())
	}
	cmd.Env = append(cmd.Env, u.setup.Env...)
	return cmd
}

// attaches reports whether the server must be told where OpenCode is, as 1.x has no service to find.
func (u *User) attaches() bool { return u.env.started && u.env.OpenCode.V1 }

// SettingsFile returns the path of the user's lsp.jsonc. The users of an env that is not started share one.
func (u *User) SettingsFile() string {
	if !u.env.started {
		return filepath.Join(u.env.OpenCode.Home, ".config", "opencode", "lsp.jsonc")
	}
	return filepath.Join(u.Home, "config", "opencode", "lsp.jsonc")
}

// WriteSettings replaces that file, and keeps in it what leads to the env's OpenCode.
func (u *User) WriteSettings(settings Settings) {
	u.t.Helper()
	all := Settings{}
	if !u.setup.Servers {
		all["languageServers"] = false
	}
	if u.attaches() {
		all["opencodeUrl"] = u.env.OpenCode.URL
	}
	maps.Copy(all, settings)
	data, err := json.MarshalIndent(all, "", "  ")
	u.check(err)
	u.Write(u.SettingsFile(), string(data))
}

// Launch starts the editor, and it the server. After Close it does so again.
func (u *User) Launch() *User {
	u.t.Helper()
	u.stderr.Reset()
	u.Server = u.Command()
	u.Server.Stderr, u.Server.WaitDelay = &u.stderr, time.Second
	server, err := editor.Spawn(u.Server)
	u.check(err)
	options := u.setup.Editor
	if options.Folders == nil {
		options.Folders = []string{u.Dir}
	}
	u.Editor = editor.Start(u.t, server, options)
	return u
}

// Close quits the editor. A breach of the protocol, a data race or any other unclean exit is an error.
func (u *User) Close() error {
	if u.Editor == nil {
		return nil
	}
	err := u.Quit()
	if err != nil {
		_ = u.Server.Process.Kill() // it may have exited already
		_ = u.Wait()
		err = fmt.Errorf("the server: %w\n%s", err, &u.stderr)
	}
	if faults := u.State().Faults; len(faults) > 0 {
		err = errors.Join(err, fmt.Errorf("breaches of the protocol: %q", faults))
	}
	u.Editor = nil
	return err
}

// Handle has h answer the model's requests from this user's folders, which OpenCode names in each.
func (u *User) Handle(h model.Handler) *model.Route {
	return u.env.Model.Handle(u.Home+string(filepath.Separator), h)
}

// Script has the model give the replies, one a step, in each of this user's tasks.
func (u *User) Script(replies ...model.Reply) *model.Route { return u.Handle(model.Script(replies...)) }

// AwaitRequest returns a route's request, counted from 0, once the model has it.
func (u *User) AwaitRequest(route *model.Route, index int) model.Request {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(u.setup.Editor.Timeout, time.Minute))
	defer cancel()
	request, err := route.Await(ctx, index)
	if err != nil && u.Editor != nil {
		err = fmt.Errorf("%w\n%s", err, u.State())
	}
	u.check(err)
	return request
}

// Path returns the path of a name that may be relative to the project.
func (u *User) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(u.Dir, filepath.FromSlash(name))
}

// Write writes a file behind the editor.
func (u *User) Write(name, content string) {
	u.t.Helper()
	u.check(os.MkdirAll(filepath.Dir(u.Path(name)), 0o700))
	u.check(os.WriteFile(u.Path(name), []byte(content), 0o600))
}

// Disk returns the project as it is saved, without .git.
func (u *User) Disk() Files {
	u.t.Helper()
	files, project := Files{}, os.DirFS(u.Dir)
	u.check(fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(project, name)
		files[name] = string(data)
		return err
	}))
	return files
}
