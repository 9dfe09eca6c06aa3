package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// maxLeftOver is how many remaining mentions of a renamed name are listed.
const maxLeftOver = 10

type renameSymbolArguments struct {
	symbolArguments
	NewName string `json:"newName"`
}

// A renamed is one file's part of a rename.
type renamed struct {
	policy.File
	before, after string
}

func (c Code) renameSymbol(ctx context.Context, rules agent.Rules, a renameSymbolArguments) (string, error) {
	s, err := c.subject(ctx, rules, a.symbolArguments)
	if err != nil {
		return "", err
	} else if words := text.Words(a.NewName); len(words) != 1 || words[0] != strings.TrimPrefix(a.NewName, "#") || a.NewName == s.word {
		return "", errors.New("newName must be another name, with nothing before or after it.")
	}
	all, err := s.Rename(ctx, s.file.Path, s.offset, a.NewName)
	if err != nil {
		return "", c.unanswered(ctx, rules, err)
	} else if len(all) == 0 {
		return "", fmt.Errorf("The language server finds nothing to rename at that %s.", s.word)
	}
	var files []renamed
	why, places := "", 0
	for _, path := range slices.Sorted(maps.Keys(all)) {
		file, reason, err := c.planRename(ctx, rules, s, path, all[path])
		if err != nil {
			return "", fmt.Errorf("Nothing was renamed. %w", err)
		}
		files, why, places = append(files, file), cmp.Or(why, reason), places+len(all[path])
	}
	names := xslices.Map(files, func(f renamed) string { return f.Name })
	if err := c.gate.Approve(ctx, "edit", why, names...); err != nil {
		return "", err
	}
	if err := c.change(ctx, func() error { return c.writeAll(files) }); err != nil {
		return "", err
	}
	return fmt.Sprintf("Renamed %s to %s at %s in %s: %s.%s", s.word, a.NewName, phrase.Count(places, "place"), phrase.Count(len(files), "file"),
		phrase.Line(strings.Join(names, ", "), maxLineWidth), c.leftOver(ctx, rules, s.word)), nil
}

// planRename moves a server's edits of a file to the draft's text, and says why the user must be asked first, if so.
func (c Code) planRename(ctx context.Context, rules agent.Rules, s subject, path string, edits []text.Edit) (file renamed, why string, err error) {
	if c.gate.Effect(rules, agent.ActionRead, path) == agent.Deny {
		return file, "", errors.New("It is used in a file that you may not read.")
	} else if file.File, why, err = c.target(rules, path); err != nil {
		return file, "", err
	} else if project.IsInstalled(file.Name) {
		return file, "", fmt.Errorf("It belongs to an installed package, in %s.", file.Name)
	} else if file.before, err = c.readable(ctx, rules, file.File); err != nil {
		return file, "", err
	}
	seen, _ := s.Read(path) // without it no edit is carried
	between := text.NarrowDiff(seen, file.before)
	for i, e := range edits {
		span, ok := carry(e.Span, seen, file.before, between)
		if !ok || !strings.Contains(seen[e.Start:e.End], s.word) && !strings.Contains(s.word, seen[e.Start:e.End]) || i > 0 && span.Start < edits[i-1].End {
			return file, "", fmt.Errorf("The language server has other text for %s than you have. Use edit.", file.Name)
		}
		edits[i].Span = span
	}
	file.after = text.Apply(file.before, edits...)
	return file, why, nil
}

// writeAll changes all of some files in the draft, or none.
func (c Code) writeAll(files []renamed) error {
	for _, f := range files {
		c.draft.Pin(f.Path, f.before)
		if now, _ := c.draft.Peek(f.Path); now != f.before {
			return fmt.Errorf("Nothing was renamed, as another call has changed %s meanwhile. Try again.", f.Name)
		}
	}
	for i, f := range files {
		if err := c.draft.Write(f.Path, f.after); err != nil {
			for _, done := range files[:i] {
				_ = c.draft.Write(done.Path, done.before) // it had room for that
			}
			return explain(f.Name, err)
		}
	}
	return nil
}

// leftOver lists where a renamed word still occurs, so that the model need not search for what the server has missed.
func (c Code) leftOver(ctx context.Context, rules agent.Rules, word string) string {
	names, err := c.names(ctx, "")
	if err != nil {
		return ""
	}
	out := c.listing(ctx, rules, maxLeftOver)
	for _, name := range names {
		path := filepath.Join(c.gate.Root, name)
		content, _ := c.draft.Peek(path) // what is no text has no words
		if offsets := text.Occurrences(content, word); offsets != nil && c.admits(ctx, rules, path) {
			in := text.New(content)
			for _, line := range slices.Compact(xslices.Map(offsets, in.Line)) {
				out.addAt(langserver.Location{Path: path, Line: line, Source: in.Slice(in.LineStart(line), in.LineStart(line+1))}, "")
			}
		}
	}
	if out.lines == 0 {
		return "\nThe old name occurs nowhere else."
	}
	return "\nThe old name still occurs here, where it may mean something else:\n" + out.text()
}
