package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

const maxLineWidth = 2000

type readArguments struct {
	Path          string
	Offset, Limit int
}

func (s *Set) read(ctx context.Context, rules agent.Rules, a readArguments) (string, error) {
	p, err := s.gate.confine(a.Path)
	if err != nil {
		return "", err
	}
	content, isFolder := s.folder(p)
	if isFolder {
		err = s.gate.send(ctx, rules, p, "")
	} else if content, err = s.look(ctx, rules, p); err == nil {
		s.draft.Pin(p.path, content)
	}
	if err != nil {
		return "", err
	}
	total, first := text.CountLines(content), max(a.Offset, 1)
	if total == 0 {
		return p.name + " is empty.", nil
	} else if first > total {
		return "", fmt.Errorf("%s has only %d lines.", p.name, total)
	}
	out, n := page{limit: a.Limit}, 0
	for line := range strings.Lines(content) {
		if n++; n < first {
			continue
		}
		if line = strings.TrimSuffix(line, "\n"); !isFolder {
			line = fmt.Sprintf("%d: %s", n, line)
		}
		if !out.add(line, maxLineWidth) {
			return fmt.Sprintf("%s(%d lines in all; go on with offset %d)", out.String(), total, n), nil
		}
	}
	return out.String(), nil
}

// folder returns the names in a folder, one to a line, if p is one.
func (s *Set) folder(p place) (string, bool) {
	names := map[string]bool{}
	var entries []fs.DirEntry
	info, err := os.Stat(p.path)
	exists := err == nil && info.IsDir()
	if exists {
		entries, _ = os.ReadDir(p.path)
	}
	for _, e := range entries {
		if e.IsDir() {
			names[e.Name()+"/"] = true
		} else {
			names[e.Name()] = true
		}
	}
	for name, t := range s.texts() {
		if rest, below := project.Under(name, p.name); below && rest != "" {
			if first := strings.SplitAfter(rest, "/")[0]; t.Gone {
				delete(names, rest)
			} else {
				names[first] = true
			}
		}
	}
	delete(names, ".git/")
	return strings.Join(slices.Sorted(maps.Keys(names)), "\n"), exists || len(names) > 0
}

// look returns a file's text, if the model may learn of it.
func (s *Set) look(ctx context.Context, rules agent.Rules, p place) (string, error) {
	content, err := s.draft.Peek(p.path)
	if err != nil && s.gate.effect(rules, agent.ActionRead, p) != agent.Deny {
		return "", explain(p.name, err)
	}
	return content, s.gate.send(ctx, rules, p, content)
}

// target locates a file to change, and says why the user must be asked first, if so.
func (s *Set) target(rules agent.Rules, given string) (p place, why string, err error) {
	if p, err = s.gate.confine(given); err != nil {
		return p, "", err
	}
	ask, err := s.gate.editable(rules, p)
	if info, _ := os.Stat(p.path); err == nil && info != nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder. Name one file at a time.", p.name)
	}
	if ask {
		why = rulesAsk
	} else if steersOpenCode(p.name) && s.gate.Mode != config.Auto {
		why = "This can change what OpenCode may do and run."
	}
	return p, why, err
}

// approve asks the user if there is a reason to.
func (s *Set) approve(ctx context.Context, verb, why string, names ...string) error {
	if why == "" {
		return nil
	}
	return s.gate.confirmEach(ctx, verb, why, names...)
}

// change runs an update of the draft alone, and not after the run was interrupted.
func (s *Set) change(ctx context.Context, update func() error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	return update()
}

var errNotText = errors.New("The text holds a NUL character, and only text files can be written.")

type editArguments struct {
	Path, OldString, NewString string
	ReplaceAll                 bool
}

func (s *Set) edit(ctx context.Context, rules agent.Rules, a editArguments) (string, error) {
	p, why, err := s.target(rules, a.Path)
	if err != nil {
		return "", err
	}
	// Whether a text occurs in a file tells of the file, so editing takes the right to read.
	content, err := s.look(ctx, rules, p)
	if err == nil {
		_, err = a.apply(content)
	}
	if err == nil {
		err = s.approve(ctx, "edit", why, p.name)
	}
	if err != nil {
		return "", err
	}
	return "Edited " + p.name + ".", s.change(ctx, func() error {
		s.draft.Pin(p.path, content)
		if content, err = s.draft.Read(p.path); err != nil { // a parallel call may have changed it
			return explain(p.name, err)
		}
		if content, err = a.apply(content); err != nil {
			return err
		}
		return explain(p.name, s.draft.Write(p.path, content))
	})
}

func (a editArguments) apply(content string) (string, error) {
	old, now := text.Plain(a.OldString), text.Plain(a.NewString)
	first := strings.Index(content, old)
	switch {
	case old == now:
		return "", errors.New("oldString and newString are the same. Line ends always follow the file.")
	case old == "" && content != "":
		return "", errors.New("oldString is empty. Quote the text to replace, or use write.")
	case !workspace.IsText(now):
		return "", errNotText
	case first < 0:
		return "", errors.New("oldString was not found. Read the file, and quote it exactly, with its indentation and without line numbers.")
	case !a.ReplaceAll && first != strings.LastIndex(content, old):
		return "", errors.New("oldString occurs more than once. Quote more lines around it, or set replaceAll.")
	case len(content)+strings.Count(content, old)*(len(now)-len(old)) > workspace.MaxFileSize:
		return "", explain("The result", workspace.ErrTooLarge)
	}
	return strings.ReplaceAll(content, old, now), nil
}

func (s *Set) write(ctx context.Context, rules agent.Rules, a struct{ Path, Content string }) (string, error) {
	if !workspace.IsText(a.Content) {
		return "", errNotText
	}
	p, why, err := s.target(rules, a.Path)
	if err == nil {
		_, err = s.vacant(p)
	}
	if err == nil {
		err = s.approve(ctx, "write", why, p.name)
	}
	if err != nil {
		return "", err
	}
	return "Wrote " + p.name + ".", s.change(ctx, func() error {
		isNew, err := s.vacant(p) // the user may have made the file meanwhile
		if err != nil {
			return err
		}
		if err = s.draft.Write(p.path, text.Plain(a.Content)); err == nil && isNew {
			s.gate.readable.Store(p.name, true) // it holds nothing but the model's own words
		}
		return explain(p.name, err)
	})
}

// vacant makes sure that writing a file would lose no text that the task has not seen.
func (s *Set) vacant(p place) (isNew bool, err error) {
	seen := false
	for _, c := range s.draft.Seen() {
		seen = seen || c.Path == p.path
		_, above := workspace.Rel(c.Path, p.path)
		_, below := workspace.Rel(p.path, c.Path)
		if above != below && !c.Deleted {
			return false, fmt.Errorf("%s clashes with %s: a path cannot be both a file and a folder.", p.name, s.gate.locate(c.Path).name)
		}
	}
	switch _, err := s.draft.Peek(p.path); {
	case errors.Is(err, fs.ErrNotExist):
		return !seen, nil
	case err == nil && !seen:
		return false, fmt.Errorf("%s exists already. Read it before you replace it, or choose another path.", p.name)
	default:
		return false, explain(p.name, err)
	}
}

// movable is target for a file that is to go. Through a symlink, it is its target that would.
func (s *Set) movable(rules agent.Rules, given string) (p place, why string, err error) {
	if p, why, err = s.target(rules, given); err != nil {
		return p, "", err
	}
	if isLink(filepath.Clean(given)) && filepath.IsAbs(given) || isLink(filepath.Join(s.gate.Root, given)) {
		return p, "", fmt.Errorf("%s is a symlink, which cannot be deleted or renamed. Tell the user if it should be.", given)
	}
	_, err = s.draft.Peek(p.path)
	return p, why, explain(p.name, err)
}

const deleting = "Revert can bring it back."

func (s *Set) delete(ctx context.Context, rules agent.Rules, a struct{ Path string }) (string, error) {
	p, _, err := s.movable(rules, a.Path)
	if err == nil {
		err = s.approve(ctx, "delete", deleting, p.name)
	}
	if err != nil {
		return "", err
	}
	return "Deleted " + p.name + ".", s.change(ctx, func() error { return explain(p.name, s.draft.Delete(p.path)) })
}

func (s *Set) rename(ctx context.Context, rules agent.Rules, a struct{ Path, NewPath string }) (string, error) {
	from, whyFrom, err := s.movable(rules, a.Path)
	if err != nil {
		return "", err
	}
	to, whyTo, err := s.target(rules, a.NewPath)
	if err != nil {
		return "", err
	}
	if _, err = s.draft.Peek(to.path); err == nil {
		return "", explain(to.name, fs.ErrExist)
	}
	if _, err = s.vacant(to); err == nil {
		// Under its new name, the rules might let anyone read it.
		_, err = s.look(ctx, rules, from)
	}
	if err == nil {
		err = s.approve(ctx, "rename", cmp.Or(whyFrom, whyTo), from.name+" to "+to.name)
	}
	if err != nil {
		return "", err
	}
	return "Renamed " + from.name + " to " + to.name + ".", s.change(ctx, func() error {
		return explain(to.name, s.draft.Rename(from.path, to.path))
	})
}
