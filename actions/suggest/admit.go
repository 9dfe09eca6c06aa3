package suggest

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"opencode-lsp/actions/document"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// A withheldError says why a file gets no suggestions.
type withheldError string

func (e withheldError) Error() string { return "This file gets no suggestions, as " + string(e) + "." }

// An Admission says which of a workspace's files may be sent. Nobody is asked, so a question in the rules is a no.
type Admission struct {
	s     *Suggester
	agent agent.Agent
	rules agent.Rules
	gate  *policy.Gate
}

// Allowed reports whether a file gets suggestions. It may start OpenCode, which has the user's rules.
func (s *Suggester) Allowed(ctx context.Context, file document.Snapshot) bool {
	_, err := s.Admit(ctx, file)
	return err == nil
}

// Admit is Allowed with the reason, or else with what may be sent beside the file.
func (s *Suggester) Admit(ctx context.Context, file document.Snapshot) (*Admission, error) {
	if s.Mode(file) == config.Off {
		return nil, ErrNotAsked
	}
	// What needs no rules comes first, so that typing in such a file starts nothing.
	may := &Admission{s: s, gate: &policy.Gate{Root: file.Root}, rules: func(string, string) agent.Effect { return agent.Allow }}
	err := may.check(ctx, file.Path, file.Text.String(), true)
	if err == nil {
		may.agent, err = s.Backends.Connect(ctx, file.Root, func() {})
	}
	if err == nil {
		may.rules, err = may.agent.Rules(ctx, file.Root, s.Settings.Get(file.Root).Suggester.Agent)
	}
	if err == nil && !may.ruled(may.names(file.Path)) {
		err = errRules
	}
	return may, err
}

const errRules = withheldError("your OpenCode rules deny reading it, or ask first")

// Admits reports whether a file with that text may be sent.
func (a *Admission) Admits(ctx context.Context, path, content string) bool {
	return a.check(ctx, path, content, true) == nil
}

// names returns a file under its path, and under the link by which it was opened.
func (a *Admission) names(path string) []policy.File {
	names := []policy.File{a.gate.Locate(path)}
	if link := a.s.Documents.OpenedAs(path); link != "" {
		names = append(names, a.gate.Locate(link))
	}
	return names
}

func (a *Admission) ruled(names []policy.File) bool {
	return !slices.ContainsFunc(names, func(f policy.File) bool { return a.gate.FileEffect(a.rules, agent.ActionRead, f) != agent.Allow })
}

// check asks git about a file only if told to: the index of declarations has done so already.
func (a *Admission) check(ctx context.Context, path, content string, askGit bool) error {
	files := a.names(path)
	names := []string{files[0].Name}
	if link := a.s.Documents.OpenedAs(path); link != "" {
		name, inside := workspace.Rel(a.gate.Root, link)
		if names = append(names, name); !inside {
			return withheldError("it was opened through a link in another folder")
		}
	}
	if !files[0].Inside() {
		return withheldError("it is not a file of the project")
	}
	for _, name := range names {
		switch {
		case project.HasPart(name, ".git"):
			return withheldError("it is one of git's own")
		// The name alone counts, as the secret may be what is being typed.
		case project.LooksSecret(name, "") || a.gate.IsSecret(name, content, false):
			return withheldError("it may hold a secret")
		case askGit && a.s.ignored(ctx, a.gate.Root, path, name):
			return withheldError("git ignores it")
		}
	}
	if !a.ruled(files) {
		return errRules
	}
	return ctx.Err() // which would have kept git from answering
}

// An ignoreCheck is git's word on a name of one file.
type ignoreCheck struct {
	at      time.Time
	rules   [2]int64 // the sum of the times, and of the sizes, of the files that decided
	name    string
	ignored bool
}

// ignored spares most requests a run of git. A change to the user's global list shows within half a minute.
func (s *Suggester) ignored(ctx context.Context, root, path, name string) bool {
	now := ignoreCheck{at: time.Now(), name: name}
	for dir := filepath.Join(root, name); dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		for _, list := range []string{".gitignore", ".git/info/exclude"} {
			if info, err := os.Stat(filepath.Join(dir, list)); err == nil {
				now.rules[0], now.rules[1] = now.rules[0]+info.ModTime().UnixNano(), now.rules[1]+info.Size()
			}
		}
	}
	stored, _ := s.ignores.Load(path)
	if last, ok := stored.(ignoreCheck); ok && last.name == name && last.rules == now.rules && now.at.Sub(last.at) < 30*time.Second {
		return last.ignored
	}
	if now.ignored = project.Ignored(ctx, root, []string{name})[name]; ctx.Err() == nil {
		s.ignores.Store(path, now)
	}
	return now.ignored
}
