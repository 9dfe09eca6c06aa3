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

// Admit returns what may be sent beside a file, or why the file gets no suggestions. It may start OpenCode, which has the user's rules.
func (s *Suggester) Admit(ctx context.Context, file document.Snapshot) (*Admission, error) {
	if s.Mode(file) == config.Off {
		return nil, ErrNotAsked
	}
	may := &Admission{s: s, gate: &policy.Gate{Root: file.Root}}
	// What needs no rules comes first, so that typing in such a file starts nothing.
	located, err := may.locate(ctx, file.Path, file.Text.String())
	if err == nil {
		may.agent, err = s.Backends.Connect(ctx, file.Root, func() {})
	}
	if err == nil {
		may.rules, err = may.agent.Rules(ctx, file.Root, s.Settings.Get(file.Root).Suggester.Agent)
	}
	if err == nil && !may.readable(located) {
		err = withheldError("your OpenCode rules deny reading it, or ask first")
	}
	return may, err
}

// Admits reports whether a file with that text may be sent.
func (a *Admission) Admits(ctx context.Context, path, content string) bool {
	located, err := a.locate(ctx, path, content)
	return err == nil && a.readable(located)
}

// admitsListed is Admits for a file of the index, which has its real name and leaves out what git ignores.
func (a *Admission) admitsListed(ctx context.Context, path, content string) bool {
	if a.s.Documents.OpenedAs(path) != "" {
		return a.Admits(ctx, path, content)
	}
	name, _ := workspace.Rel(a.gate.Root, path)
	return a.gate.Admits(a.rules, name, a.secret(name, content))
}

func (a *Admission) readable(located []policy.File) bool {
	return !slices.ContainsFunc(located, func(f policy.File) bool { return a.gate.FileEffect(a.rules, agent.ActionRead, f) != agent.Allow })
}

// secret also goes by the name alone, as the secret may be what is being typed.
func (a *Admission) secret(name, content string) bool {
	return project.LooksSecret(name, "") || a.gate.IsSecret(name, content, false)
}

// locate returns a file under its path and under the link by which it was opened, unless it is withheld whatever the rules say.
func (a *Admission) locate(ctx context.Context, path, content string) ([]policy.File, error) {
	located := []policy.File{a.gate.Locate(path)}
	names, inside := []string{located[0].Name}, located[0].Inside()
	if link := a.s.Documents.OpenedAs(path); link != "" {
		name, linkInside := workspace.Rel(a.gate.Root, link)
		located, names, inside = append(located, a.gate.Locate(link)), append(names, name), inside && linkInside
	}
	for _, name := range names {
		switch {
		case !inside:
			return nil, withheldError("it is not a file of the project, or was opened through a link outside it")
		case project.HasPart(name, ".git"):
			return nil, withheldError("it is one of git's own")
		case a.secret(name, content):
			return nil, withheldError("it may hold a secret")
		case a.s.ignored(ctx, a.gate.Root, path, name):
			return nil, withheldError("git ignores it")
		}
	}
	return located, ctx.Err() // which would have kept git from answering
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
