package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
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
	Offset int `json:"offset,omitempty"`
	Limit  int `json:"limit,omitempty"`
}

func (s *Set) read(ctx context.Context, rules agent.Rules, a readArguments) (string, error) {
	file, err := s.gate.ConfineReading(a.Path)
	if err != nil {
		return "", err
	}
	content, isFolder := s.folder(file)
	found := workspace.Decoded{Text: content}
	if isFolder {
		err = s.gate.SendFile(ctx, rules, file, "")
	} else if found, err = s.view(ctx, rules, file); err == nil && found.Encoding == "" && file.Inside() {
		s.draft.Pin(file.Path, found.Text)
		s.draft.NoteRead(file.Path)
	}
	if err != nil {
		return "", err
	}
	total, first, notes := text.CountLines(found.Text), max(a.Offset, 1), ""
	if first > total && total > 0 {
		return "", fmt.Errorf("%s has only %d lines.", file.Name, total)
	}
	if found.Encoding != "" {
		notes = "\n(It is not UTF-8, so it cannot be changed. It is shown as " + found.Encoding + ".)"
	}
	if !isFolder {
		notes += s.InstructionsFor(ctx, rules, file.Path)
	}
	if total == 0 {
		return file.Name + " is empty." + notes, nil
	}
	// The notes take their room from the page, up to half of it.
	room, lines := maxResultSize-min(len(notes), maxResultSize/2), maxResultLines-min(text.CountLines(notes), maxResultLines/2)
	out, n := page{limit: min(cmp.Or(max(a.Limit, 0), lines), lines)}, 0
	for line := range strings.Lines(found.Text) {
		if n++; n < first {
			continue
		}
		shown := strings.TrimSuffix(line, "\n")
		if !isFolder {
			shown = fmt.Sprintf("%d: %s", n, shown)
		}
		if out.Len() > room || !out.add(shown, maxLineWidth) {
			return fmt.Sprintf("%s(%d lines in all; go on with offset %d)%s", out.String(), total, n, notes), nil
		} else if len(shown) <= maxLineWidth {
			s.draft.Show(line)
		}
	}
	return out.String() + notes, nil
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

// readable returns the text of a file that is to be changed, if the model may learn of it.
func (s *Set) readable(ctx context.Context, rules agent.Rules, file policy.File) (string, error) {
	content, err := s.draft.Peek(file.Path)
	return content, s.admit(ctx, rules, file, content, err)
}

// view is readable for a file that is only looked at, which may have any encoding.
func (s *Set) view(ctx context.Context, rules agent.Rules, file policy.File) (workspace.Decoded, error) {
	found, err := workspace.ReadDecoded(file.Path, s.draft.Peek)
	if err := s.admit(ctx, rules, file, found.Text, err); err != nil {
		return workspace.Decoded{}, err
	}
	return found, nil
}

// admit judges what came of reading a file. Of a denied one, the model does not even learn why that failed.
func (s *Set) admit(ctx context.Context, rules agent.Rules, file policy.File, content string, err error) error {
	if err != nil && s.gate.FileEffect(rules, agent.ActionRead, file) != agent.Deny {
		return explain(file.Name, err)
	}
	return s.gate.SendFile(ctx, rules, file, content)
}
