package project

import (
	"os"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A pattern is one line of a .gitignore.
type pattern struct {
	glob     string
	needle   string // plain text that every match holds, to spare most calls of the matcher
	base     string // the folder of its file: "" or "a/b/"
	literal  bool
	anchored bool // matched against the path from base, not against the name
	dirOnly  bool
	negated  bool
}

// readPatterns returns outer and then the patterns in file, if it can be read.
func readPatterns(outer []pattern, file, base string) []pattern {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > workspace.MaxFileSize {
		return outer
	}
	raw, _ := os.ReadFile(file) // not ReadDisk: a comment in Latin-1 must not void the patterns
	patterns := slices.Clip(outer)
	for line := range strings.SplitSeq(workspace.Fold(text.Plain(string(raw))), "\n") {
		glob := strings.TrimRight(line, " ")
		if strings.HasSuffix(glob, `\`) && glob != line {
			glob += " "
		}
		if glob == "" || glob[0] == '#' {
			continue
		}
		p := pattern{base: base}
		glob, p.negated = strings.CutPrefix(glob, "!")
		glob, p.dirOnly = strings.CutSuffix(glob, "/")
		p.anchored = strings.Contains(glob, "/")
		glob = strings.TrimPrefix(glob, "/")
		p.literal = !strings.ContainsAny(glob, `*?[\`)
		p.needle = strings.TrimLeft(glob, "*?/")
		if end := strings.IndexAny(p.needle, `*?[\/`); end >= 0 {
			p.needle = p.needle[:end]
		}
		if !p.literal {
			// Unlike doublestar, git knows no braces, and its a/** does not match a.
			glob = strings.ReplaceAll(strings.ReplaceAll(glob, "{", `\{`), "}", `\}`)
			if strings.HasSuffix(glob, "/**") {
				glob += "/*"
			}
		}
		p.glob = glob
		patterns = append(patterns, p)
	}
	return patterns
}

// ignored reports what the last pattern that matches says of a path in the repository.
func ignored(patterns []pattern, path, name string, isDir bool) bool {
	for i := range slices.Backward(patterns) {
		p, subject := &patterns[i], name
		if p.dirOnly && !isDir {
			continue
		}
		if p.anchored {
			subject = path[len(p.base):]
		}
		if subject = workspace.Fold(subject); p.literal && p.glob == subject ||
			!p.literal && strings.Contains(subject, p.needle) && doublestar.MatchUnvalidated(p.glob, subject) {
			return !p.negated
		}
	}
	return false
}
