package main

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A corpus is real code in one language.
type corpus struct{ name, language, extension, dir string }

func output(program string, args ...string) string {
	return strings.TrimSpace(string(must(exec.Command(program, args...).Output())))
}

func goCorpus() corpus {
	return corpus{"Go", "go", ".go", filepath.Join(output("go", "env", "GOROOT"), "src", "net")}
}

func (b *bench) corpora() []corpus {
	python := output("python3", "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))")
	return []corpus{goCorpus(), {"Python", "python", ".py", python}, {"TypeScript", "typescript", ".ts", b.typescript}}
}

// files returns up to n ordinary files: written by hand, of 100 to 1,000 lines, and no tests.
func (c corpus) files(n int) (files []string) {
	check(filepath.WalkDir(must(filepath.EvalSymlinks(c.dir)), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case len(files) == n:
			return fs.SkipAll
		case entry.IsDir() && (strings.Contains(entry.Name(), "test") || entry.Name() == "site-packages"):
			return fs.SkipDir
		case filepath.Ext(path) != c.extension || strings.Contains(entry.Name(), "test"):
			return nil
		}
		content := string(must(os.ReadFile(path)))
		if lines := strings.Count(content, "\n"); lines >= 100 && lines <= 1000 && !strings.Contains(strings.ToLower(content), "generated") {
			files = append(files, content)
		}
		return nil
	}))
	if len(files) == 0 {
		check(fmt.Errorf("%s holds no %s", c.dir, c.name))
	}
	return files
}

// text joins whole files into one of at least that many lines, going round again if they run out.
func (c corpus) text(lines int) string {
	var b strings.Builder
	if c.language == "go" {
		b.WriteString("package corpus\n")
	}
	files := c.files(lines / 100)
	for i := 0; lines > 0; i++ {
		content := files[i%len(files)]
		if c.language == "go" {
			head := must(parser.ParseFile(token.NewFileSet(), "", content, parser.ImportsOnly))
			content = content[head.End()-1:]
		}
		b.WriteString(content)
		lines -= strings.Count(content, "\n")
	}
	return b.String()
}
