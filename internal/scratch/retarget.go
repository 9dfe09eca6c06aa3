package scratch

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"opencode-lsp/internal/workspace"
)

// homePrefixes are the ways to begin a path in the user's home.
var homePrefixes = []string{"~", "$HOME", "${HOME}"}

// pathWord matches what may be a path in a line: the inside of quotes, or a word.
var pathWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]*/[^"]*"|'[^']*/[^']*'|(\\.|[^\s"'=:;&|()<>])*/(\\.|[^\s"':;&|()<>])*`)
})

// pathsIn returns the absolute paths that a line seems to name, as it spells them but for quotes.
func pathsIn(line, dir string) (paths []string) {
	for _, word := range pathWord().FindAllString(line, -1) {
		word = strings.ReplaceAll(strings.Trim(word, `"'`), `\ `, " ")
		if first, rest, _ := strings.Cut(word, "/"); slices.Contains(homePrefixes, first) {
			word = filepath.Join(workspace.ShellHome(), rest)
		}
		paths = append(paths, workspace.Abs(dir, word))
	}
	return paths
}

// pathStart matches how a path that could leave the copy begins: at a root, at home, above the working folder, or with a variable.
var pathStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + workspace.RootPattern + `|~|\.\.|` + variablePattern + `)`)
})

const variablePattern = `\$\{\w+\}|\$(?:env:)?\w+|%\w+%`

var (
	variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^~|` + variablePattern) })
	// quoting matches what a shell takes out of a word, and keeps the character that a backslash protects.
	quoting = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\([ ()&;'])|["']`) })
)

// maxName is more than the length of a file's name, with its quotes.
const maxName = 300

// retarget points the paths into the project, in a line that runs in dir, at its copy.
// The model knows only the project's path, and `cd` to it would leave the copy.
func (t *Tree) retarget(line, dir string) string {
	var out strings.Builder
	done := 0
	for start := 0; start < len(line); {
		head := pathStart().FindString(line[start:])
		if head == "" || !beginsPath(line, start) || head == "/" && strings.HasPrefix(line[start:], "//") {
			start++
		} else if end, rel, quotes := t.follow(line, start, start+len(head), dir); end == 0 {
			start += len(head)
		} else {
			out.WriteString(line[done:start] + spellLike(t.path(rel), line[start:end], inQuotes(line, start)) + quotes)
			start, done = end, end
		}
	}
	return out.String() + line[done:]
}

// follow reads a path in a line, name by name, until it is in the project. The file system judges
// that, as only it knows every name of a folder. It returns where that part ends or else 0, its
// path in the project, and the shell's quotes in it.
func (t *Tree) follow(line string, start, from int, dir string) (end int, rel, quotes string) {
	for end, name := from, from; end <= len(line) && end < name+maxName; end++ {
		if end < len(line) && inName(line[end]) {
			continue
		}
		spelled, exists := line[start:end], false
		for i, reading := range slices.Compact([]string{spelled, quoting().ReplaceAllString(spelled, "$1")}) {
			path, found := t.locate(reading, dir)
			if exists = exists || found; !found {
				continue
			}
			if rel, inside := t.inProject(path); inside && i == 0 {
				return end, rel, ""
			} else if inside {
				return end, rel, quotesIn(spelled)
			}
		}
		if end == len(line) || line[end] == '\n' {
			break
		}
		escapes := line[end] == '\\' && quoting().MatchString(line[end:min(end+2, len(line))])
		if os.IsPathSeparator(line[end]) && (exists || !escapes) {
			if name = end; !exists && !strings.HasPrefix(line[end+1:], "..") {
				break
			}
		}
	}
	return 0, "", ""
}

// locate returns the file that a word names, if it names just one.
func (t *Tree) locate(word, dir string) (path string, found bool) {
	known := true
	word = variable().ReplaceAllStringFunc(word, func(reference string) string {
		name := strings.TrimPrefix(strings.Trim(reference, "${}%"), "env:")
		value := os.Getenv(name)
		if name == "~" || name == "HOME" {
			value = workspace.ShellHome()
		}
		// A command has other values for those that lead into the project.
		_, moved := workspace.Rel(t.root, value)
		known = known && value != "" && !moved && name != "PWD" && name != "OLDPWD"
		return value
	})
	if path = workspace.Abs(dir, word); !known || workspace.IsRemote(t.root, path) {
		return "", false
	}
	if _, err := os.Stat(path); err == nil {
		return path, true
	}
	if matches, _ := filepath.Glob(path); len(matches) == 1 { // a malformed pattern has none
		return matches[0], true
	}
	return "", false
}

// inProject returns the path in the project of a file that is the project's folder, or that a symlink leads into it.
func (t *Tree) inProject(path string) (rel string, inside bool) {
	if _, ours := workspace.Rel(t.slot, path); ours { // the cache may lie in the project
		return "", false
	}
	root, _ := os.Stat(t.root) // nothing is the same as a file that is missing
	if info, err := os.Stat(path); err == nil && os.SameFile(root, info) {
		return ".", true
	}
	return workspace.Rel(t.root, workspace.Resolve(path))
}

// quotesIn returns the quotes that open or close in a part of a line.
func quotesIn(s string) (quotes string) {
	for _, found := range quoting().FindAllString(s, -1) {
		switch {
		case len(found) > 1:
		case strings.HasSuffix(quotes, found):
			quotes = quotes[:len(quotes)-1]
		default:
			quotes += found
		}
	}
	return quotes
}

// spellLike returns a path as it can stand in the place of another in a line.
func spellLike(path, other string, quoted bool) string {
	spellings := workspace.Spellings(path)
	switch path = filepath.ToSlash(path); {
	case strings.HasPrefix(other, "/") && !strings.HasPrefix(other, "//"), other[0] == '~', strings.HasPrefix(other, "$HOME"):
		path = spellings[len(spellings)-1] // the shell's own has no colon, so it can be in a PATH
	case quoted && strings.Contains(other, `\ `):
	case quoted && os.IsPathSeparator('\\') && strings.Contains(other[1:], `\\`):
		path = strings.ReplaceAll(path, "/", `\\`)
	case quoted && strings.Contains(other, `\`):
		path = filepath.FromSlash(path)
	}
	if word, err := syntax.Quote(path, syntax.LangBash); err == nil && !quoted {
		return word
	} else if strings.Contains(other, `\ `) && !strings.ContainsAny(other, `"'`) { // for a shell that is given the quoted text
		return strings.ReplaceAll(path, " ", `\ `)
	}
	return path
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

func inName(b byte) bool {
	return b >= 0x80 || strings.IndexByte("_-.~", b) >= 0 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// beginsPath reports whether what is at an offset is not just a part of a longer path.
func beginsPath(s string, at int) bool {
	afterFlag := at >= 2 && s[at-2] == '-' && (at == 2 || s[at-3] == ' ') // as in -I/path
	return at == 0 || !inName(s[at-1]) || afterFlag
}

// mask returns a text with the project's path changed to the copy's, but not where it is only a part of a longer path.
func (t *Tree) mask(s string) string {
	ours := workspace.Spellings(t.dir)
	for i, root := range workspace.Spellings(t.root) {
		var out strings.Builder
		done := 0
		for at := 0; strings.Contains(s[at:], root); {
			start := at + strings.Index(s[at:], root)
			if at = start + len(root); beginsPath(s, start) && (at == len(s) || !inName(s[at])) && !strings.HasPrefix(s[start:], ours[i]) {
				out.WriteString(s[done:start] + ours[i])
				done = at
			}
		}
		s = out.String() + s[done:]
	}
	return s
}
