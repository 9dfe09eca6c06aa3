package console

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// maxName is the length in bytes of the longest name of a file that is looked for.
const maxName = 400

// An Output is what a program has printed about a project.
type Output struct {
	Text  string // plain
	Dir   string // where the program ran
	Files []File // in the order that they are first named in
	// Foreign are the paths of the other files that it names: installed ones, and those outside the project.
	Foreign []string
}

// A File is one of the project's own, with the lines that an output names.
type File struct {
	Path  string // absolute; its symlinks are not resolved
	Lines []int  // counted from 1
}

// lineNumber matches what follows the name in a.go:3, A.java:[3,1], a.ts(3,1): and "a.py", line 3.
var lineNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?::\[?|", line )([1-9]\d{0,8})\b|\(([1-9]\d{0,8})(?:,\d+)*\) ?:`)
})

// Read returns what a program has printed in dir, a folder of the project at root.
func Read(ctx context.Context, printed, root, dir string) Output {
	out := Output{Text: Plain(strings.ToValidUTF8(printed, "\uFFFD")), Dir: dir}
	f := finder{root: root, dir: dir, found: map[string][]string{}, byBase: sync.OnceValue(func() map[string][]string { return byBase(ctx, root) })}
	index := map[string]int{}
	for line := range strings.Lines(out.Text) {
		from := 0
		for _, m := range lineNumber().FindAllStringSubmatchIndex(line, -1) {
			number, _ := strconv.Atoi(line[max(m[2], m[4]):max(m[3], m[5])]) // the pattern has let only digits through
			for _, path := range f.ending(line[max(from, m[0]-maxName):m[0]]) {
				if f.foreign(path) {
					if !slices.Contains(out.Foreign, path) {
						out.Foreign = append(out.Foreign, path)
					}
					continue
				} else if _, known := index[path]; !known {
					index[path], out.Files = len(out.Files), append(out.Files, File{Path: path})
				}
				if file := &out.Files[index[path]]; !slices.Contains(file.Lines, number) {
					file.Lines = append(file.Lines, number)
				}
			}
			from = m[1]
		}
	}
	return out
}

// A finder tells the names of a project's files from other words.
type finder struct {
	root, dir string
	found     map[string][]string // by name
	byBase    func() map[string][]string
}

// ending returns the files whose name a text ends in. A name may have spaces, so the longest is tried first.
func (f finder) ending(text string) []string {
	for start := range len(text) {
		if start > 0 && !strings.ContainsRune(" \t\"'([", rune(text[start-1])) {
			continue
		}
		name := strings.TrimPrefix(text[start:], "file://")
		if _, known := f.found[name]; !known {
			f.found[name] = f.named(name)
		}
		if paths := f.found[name]; paths != nil {
			return paths
		}
	}
	return nil
}

// named returns the file of a name as seen from dir. Failing that, it returns each that the name could
// mean from another folder of the project: `go test` prints them from the package's, and make from any.
func (f finder) named(name string) (paths []string) {
	direct := workspace.Abs(f.dir, name)
	if workspace.IsRemote(f.root, direct) {
		return nil
	} else if info, err := os.Stat(direct); err == nil && info.Mode().IsRegular() {
		return []string{direct}
	}
	if name = filepath.ToSlash(filepath.Clean(name)); filepath.IsAbs(name) || path.Ext(name) == "" {
		return nil
	}
	for strings.HasPrefix(name, "../") {
		name = name[len("../"):]
	}
	for _, file := range f.byBase()[path.Base(name)] {
		if strings.HasSuffix("/"+file, "/"+name) {
			paths = append(paths, filepath.Join(f.root, file))
		}
	}
	return paths
}

func (f finder) foreign(path string) bool {
	name, inside := workspace.Rel(f.root, workspace.Resolve(path))
	return !inside || project.IsInstalled(name) || project.HasPart(name, ".git")
}

func byBase(ctx context.Context, root string) map[string][]string {
	files, _ := project.Files(ctx, root) // of a project that is too large, some
	grouped := map[string][]string{}
	for _, file := range files {
		grouped[path.Base(file)] = append(grouped[path.Base(file)], file)
	}
	return grouped
}
