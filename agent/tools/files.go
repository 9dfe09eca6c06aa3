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
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

const maxLineWidth = 2000

type pathArgument struct {
	Path string `json:"path"`
}

type readArguments struct {
	pathArgument
	Offset int `json:"offset,omitempty" jsonschema:"First line, from 1"`
	Limit  int `json:"limit,omitempty" jsonschema:"Number of lines"`
}

func (s *Set) read(ctx context.Context, rules agent.Rules, a readArguments) (string, error) {
	file, err := s.gate.Confine(a.Path)
	if err != nil {
		return "", err
	}
	content, isFolder := s.folder(file)
	if isFolder {
		err = s.gate.SendFile(ctx, rules, file, "")
	} else if content, err = s.readable(ctx, rules, file); err == nil {
		s.draft.Pin(file.Path, content)
	}
	if err != nil {
		return "", err
	}
	total, first := text.CountLines(content), max(a.Offset, 1)
	if total == 0 {
		return file.Name + " is empty.", nil
	} else if first > total {
		return "", fmt.Errorf("%s has only %d lines.", file.Name, total)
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

// folder returns the names in a folder, one to a line, if file is one.
func (s *Set) folder(file policy.File) (string, bool) {
	names := map[string]bool{}
	entries, err := os.ReadDir(file.Path)
	for _, e := range entries {
		if e.IsDir() {
			names[e.Name()+"/"] = true
		} else {
			names[e.Name()] = true
		}
	}
	for name, t := range s.texts() {
		if rest, below := project.Under(name, file.Name); below && rest != "" {
			if first := strings.SplitAfter(rest, "/")[0]; t.Gone {
				delete(names, rest)
			} else {
				names[first] = true
			}
		}
	}
	delete(names, ".git/")
	return strings.Join(slices.Sorted(maps.Keys(names)), "\n"), err == nil || len(names) > 0
}

// readable returns a file's text, if the model may learn of it.
func (s *Set) readable(ctx context.Context, rules agent.Rules, file policy.File) (string, error) {
	content, err := s.draft.Peek(file.Path)
	if err != nil && s.gate.FileEffect(rules, agent.ActionRead, file) != agent.Deny {
		return "", explain(file.Name, err)
	}
	return content, s.gate.SendFile(ctx, rules, file, content)
}

// target locates a file to change, and says why the user must be asked first, if so.
func (s *Set) target(rules agent.Rules, given string) (file policy.File, why string, err error) {
	if file, err = s.gate.Confine(given); err != nil {
		return file, "", err
	}
	why, err = s.gate.Writable(rules, file)
	if info, _ := os.Stat(file.Path); err == nil && info != nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder. Name one file at a time.", file.Name)
	}
	return file, why, err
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
	pathArgument
	OldString  string `json:"oldString"`
	NewString  string `json:"newString"`
	ReplaceAll bool   `json:"replaceAll,omitempty"`
}

func (s *Set) edit(ctx context.Context, rules agent.Rules, a editArguments) (string, error) {
	file, why, err := s.target(rules, a.Path)
	if err != nil {
		return "", err
	}
	// Whether a text occurs in a file tells of the file, so editing takes the right to read.
	content, err := s.readable(ctx, rules, file)
	if err == nil {
		_, err = a.apply(content)
	}
	if err == nil {
		err = s.gate.Approve(ctx, "edit", why, file.Name)
	}
	if err != nil {
		return "", err
	}
	return "Edited " + file.Name + ".", s.change(ctx, func() error {
		s.draft.Pin(file.Path, content)
		if content, err = s.draft.Read(file.Path); err != nil { // a parallel call may have changed it
			return explain(file.Name, err)
		}
		if content, err = a.apply(content); err != nil {
			return err
		}
		return explain(file.Name, s.draft.Write(file.Path, content))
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

type writeArguments struct {
	pathArgument
	Content string `json:"content"`
}

func (s *Set) write(ctx context.Context, rules agent.Rules, a writeArguments) (string, error) {
	if !workspace.IsText(a.Content) {
		return "", errNotText
	}
	file, why, err := s.target(rules, a.Path)
	if err == nil {
		_, err = s.checkOverwrite(file)
	}
	if err == nil {
		err = s.gate.Approve(ctx, "write", why, file.Name)
	}
	if err != nil {
		return "", err
	}
	return "Wrote " + file.Name + ".", s.change(ctx, func() error {
		isNew, err := s.checkOverwrite(file) // the user may have made the file meanwhile
		if err != nil {
			return err
		}
		if err = s.draft.Write(file.Path, text.Plain(a.Content)); err == nil && isNew {
			s.gate.MarkReadable(file) // it holds nothing but the model's own words
		}
		return explain(file.Name, err)
	})
}

// checkOverwrite makes sure that writing a file would lose no text that the task has not seen.
func (s *Set) checkOverwrite(file policy.File) (isNew bool, err error) {
	seen := false
	for _, c := range s.draft.Seen() {
		seen = seen || c.Path == file.Path
		_, above := workspace.Rel(c.Path, file.Path)
		_, below := workspace.Rel(file.Path, c.Path)
		if above != below && !c.Deleted {
			return false, fmt.Errorf("%s clashes with %s: a path cannot be both a file and a folder.", file.Name, s.gate.Locate(c.Path).Name)
		}
	}
	switch _, err := s.draft.Peek(file.Path); {
	case errors.Is(err, fs.ErrNotExist):
		return !seen, nil
	case err == nil && !seen:
		return false, fmt.Errorf("%s exists already. Read it before you replace it, or choose another path.", file.Name)
	default:
		return false, explain(file.Name, err)
	}
}

// movable is target for a file that is to go. Through a symlink, it is its target that would.
func (s *Set) movable(rules agent.Rules, given string) (file policy.File, why string, err error) {
	if file, why, err = s.target(rules, given); err != nil {
		return file, "", err
	}
	if project.IsLink(filepath.Clean(given)) && filepath.IsAbs(given) || project.IsLink(filepath.Join(s.gate.Root, given)) {
		return file, "", fmt.Errorf("%s is a symlink, which cannot be deleted or renamed. Tell the user if it should be.", given)
	}
	_, err = s.draft.Peek(file.Path)
	return file, why, explain(file.Name, err)
}

const deleting = "Revert can bring it back."

func (s *Set) delete(ctx context.Context, rules agent.Rules, a pathArgument) (string, error) {
	file, _, err := s.movable(rules, a.Path)
	if err == nil {
		err = s.gate.Approve(ctx, "delete", deleting, file.Name)
	}
	if err != nil {
		return "", err
	}
	return "Deleted " + file.Name + ".", s.change(ctx, func() error { return explain(file.Name, s.draft.Delete(file.Path)) })
}

type renameArguments struct {
	pathArgument
	NewPath string `json:"newPath"`
}

func (s *Set) rename(ctx context.Context, rules agent.Rules, a renameArguments) (string, error) {
	from, whyFrom, err := s.movable(rules, a.Path)
	if err != nil {
		return "", err
	}
	to, whyTo, err := s.target(rules, a.NewPath)
	if err != nil {
		return "", err
	}
	if _, err = s.draft.Peek(to.Path); err == nil {
		return "", explain(to.Name, fs.ErrExist)
	}
	if _, err = s.checkOverwrite(to); err == nil {
		// Under its new name, the rules might let anyone read it.
		_, err = s.readable(ctx, rules, from)
	}
	if err == nil {
		err = s.gate.Approve(ctx, "rename", cmp.Or(whyFrom, whyTo), from.Name+" to "+to.Name)
	}
	if err != nil {
		return "", err
	}
	return "Renamed " + from.Name + " to " + to.Name + ".", s.change(ctx, func() error {
		return explain(to.Name, s.draft.Rename(from.Path, to.Path))
	})
}
