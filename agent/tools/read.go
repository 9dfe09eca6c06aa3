package tools

import (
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
		shown := strings.TrimSuffix(line, "\n")
		if !isFolder {
			shown = fmt.Sprintf("%d: %s", n, shown)
		}
		if !out.add(shown, maxLineWidth) {
			return fmt.Sprintf("%s(%d lines in all; go on with offset %d)", out.String(), total, n), nil
		} else if len(shown) <= maxLineWidth {
			s.draft.Show(line)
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
