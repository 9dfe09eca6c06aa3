package scratch

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"opencode-lsp/internal/workspace"
)

// homePrefixes are the ways to begin a path in the user's home.
var homePrefixes = []string{"~", "$HOME", "${HOME}"}

// pathWord matches what may be a path in a line: the inside of quotes, or a word.
var pathWord = regexp.MustCompile(`"[^"]*/[^"]*"|'[^']*/[^']*'|(\\.|[^\s"'=:;&|()<>])*/(\\.|[^\s"':;&|()<>])*`)

// pathsIn returns the absolute paths that a line seems to name, as it spells them but for quotes.
func pathsIn(line, dir string) (paths []string) {
	home, _ := os.UserHomeDir()
	for _, word := range pathWord.FindAllString(line, -1) {
		word = strings.ReplaceAll(strings.Trim(word, `"'`), `\ `, " ")
		if first, rest, _ := strings.Cut(word, "/"); slices.Contains(homePrefixes, first) {
			word = filepath.Join(home, rest)
		} else if !filepath.IsAbs(word) {
			word = filepath.Join(dir, word)
		}
		paths = append(paths, filepath.Clean(word))
	}
	return paths
}

// retarget points a line's paths into the project at its copy. The model knows
// only the project's path, and `cd` to it would leave the copy.
func (t *Tree) retarget(line string) string {
	places := map[string]string{t.root: t.dir}
	for _, named := range pathsIn(line, t.root) {
		// The outermost part of it that leads into the project is a symlink.
		var link, target string
		for at := named; at != filepath.Dir(at); at = filepath.Dir(at) {
			if _, plain := workspace.Rel(t.root, at); plain {
				break
			} else if rel, inside := workspace.Rel(t.root, workspace.Resolve(at)); inside {
				link, target = at, t.path(rel)
			}
		}
		if link != "" {
			places[link] = target
		}
	}
	for from, to := range places {
		line = redirect(line, from, to)
	}
	return line
}

// redirect replaces one folder in a line with another, however the line spells it.
func redirect(line, root, copied string) string {
	root, copied = filepath.ToSlash(root), filepath.ToSlash(copied)
	spellings := []string{root}
	if home, err := os.UserHomeDir(); err == nil {
		if rel, inside := workspace.Rel(workspace.Resolve(home), root); inside && rel != "." {
			for _, h := range homePrefixes {
				spellings = append(spellings, h+"/"+rel)
			}
		}
	}
	for _, spelling := range spellings {
		for _, spelled := range slices.Compact([]string{spelling, strings.ReplaceAll(spelling, " ", `\ `)}) {
			line = replacePath(line, spelled, func(offset int) string {
				if quoted, err := syntax.Quote(copied, syntax.LangBash); err == nil && !inQuotes(line, offset) {
					return quoted
				}
				return copied
			})
		}
	}
	return line
}

func inQuotes(line string, offset int) (quoted bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return false
	}
	holds := func(n syntax.Node) bool { return int(n.Pos().Offset()) <= offset && offset < int(n.End().Offset()) }
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted:
			quoted = quoted || holds(n)
		case *syntax.Redirect:
			quoted = quoted || n.Hdoc != nil && holds(n.Hdoc)
		case *syntax.CmdSubst:
			quoted = quoted && !holds(n)
		}
		return true
	})
	return quoted
}

// replacePath replaces the folder dir wherever s names it or something in it,
// but not where it is only a part of a longer path. with is given each offset.
func replacePath(s, dir string, with func(offset int) string) string {
	inName := func(b byte) bool {
		return b >= 0x80 || b == '_' || b == '-' || b == '.' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
	}
	var out strings.Builder
	for at := 0; ; {
		i := strings.Index(s[at:], dir)
		if i < 0 {
			return out.String() + s[at:]
		}
		start, end := at+i, at+i+len(dir)
		afterFlag := start >= 2 && s[start-2] == '-' && (start == 2 || s[start-3] == ' ') // as in -I/path
		if out.WriteString(s[at:start]); start > 0 && inName(s[start-1]) && !afterFlag || end < len(s) && inName(s[end]) {
			out.WriteString(dir)
		} else {
			out.WriteString(with(start))
		}
		at = end
	}
}
