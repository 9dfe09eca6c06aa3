package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/rewrite"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// target locates a file to change, and says why the user must be asked first, if so.
func (s *Set) target(rules agent.Rules, given string) (file policy.File, why string, err error) {
	if file, err = s.gate.Confine(given); err != nil {
		return file, "", err
	}
	if notebook, isCell := workspace.NotebookOf(s.gate.Target); isCell && notebook == file.Path {
		cell, _ := workspace.Rel(s.gate.Root, s.gate.Target)
		return file, "", fmt.Errorf("%s is open as a notebook. Only the user's cell can be changed, by the path %q.", file.Name, cell)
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
	after := ""
	if err == nil {
		after, err = a.apply(content)
	}
	if err == nil {
		err = s.question(file, rewrite.Check(codelens.Detect(file.Path, ""), content, after))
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
		s.draft.Show(a.NewString)
		return explain(file.Name, s.draft.Write(file.Path, content))
	})
}

func (a editArguments) apply(content string) (string, error) {
	old, now := text.Plain(a.OldString), text.Plain(a.NewString)
	limit := 2
	if a.ReplaceAll {
		limit = -1
	}
	edits := rewrite.Find(content, old, now, limit)
	if old == "" {
		edits = []text.Edit{{New: now}}
	}
	switch {
	case old == now:
		return "", errors.New("oldString and newString are the same. Line ends always follow the file.")
	case old == "" && content != "":
		return "", errors.New("oldString is empty. Quote the text to replace, or use write.")
	case !workspace.IsText(now):
		return "", errNotText
	case len(edits) == 0:
		return "", errors.New("oldString was not found. Read the file, and quote it exactly, with its indentation and without line numbers.")
	case !a.ReplaceAll && len(edits) > 1:
		return "", errors.New("oldString occurs more than once. Quote more lines around it, or set replaceAll.")
	case len(content)+len(edits)*(len(now)-len(old)) > workspace.MaxFileSize:
		return "", explain("The result", workspace.ErrTooLarge)
	}
	return text.Apply(content, edits...), nil
}

// question turns a doubtful change down once, so that the model can mend it. If
// it insists, or cannot be asked again, the result will wait for the user.
func (s *Set) question(file policy.File, doubt *rewrite.Doubt) error {
	if doubt == nil || s.pool == nil || s.draft.Doubt(file.Path+doubt.Advice) {
		return nil
	}
	return fmt.Errorf("Nothing was changed, as this %s: %s If you mean just that, send it again.", doubt.What, doubt.Advice)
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
	if before, _ := s.draft.Peek(file.Path); err == nil {
		if line := s.draft.Unshown(before, text.Plain(a.Content)); line > 0 {
			return "", fmt.Errorf("This would erase lines of %s that you have not seen, from line %d on. Read them first, or use edit.", file.Name, line)
		}
		err = s.question(file, rewrite.CheckFile(codelens.Detect(file.Path, ""), before, text.Plain(a.Content)))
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
		s.draft.Show(a.Content)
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
	case err == nil && s.draft.Unread(file.Path):
		return false, fmt.Errorf("%s has changed since you read it. Read it again before you replace it.", file.Name)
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
	if !filepath.IsAbs(file.Path) {
		return file, "", errors.New("A notebook's cell cannot be deleted or renamed.")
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
