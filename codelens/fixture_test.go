package codelens

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"opencode-lsp/internal/text"
)

var update = flag.Bool("update", false, "rewrite what the fixtures want")

// A fixture holds source files, then "want". Where the scanner stands in for
// tree-sitter and finds something else, that is in "want without cgo".
func TestFixtures(t *testing.T) {
	for path, archive := range fixtures(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var got strings.Builder
			sections := map[string]string{}
			for _, f := range archive.Files {
				if sections[f.Name] = string(f.Data); !strings.HasPrefix(f.Name, "want") {
					got.WriteString(describe(f.Name, string(f.Data)))
				}
			}
			name := "want"
			if !TreeSitter && got.String() != sections[name] {
				name = "want without cgo"
			}
			if got.String() == sections[name] {
				return
			}
			if !*update {
				t.Fatal(text.Unified(name, "got", sections[name], got.String()))
			}
			archive.Files = slices.DeleteFunc(archive.Files, func(f txtar.File) bool { return f.Name == name })
			archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(got.String())})
			if err := os.WriteFile(path, txtar.Format(archive), 0o600); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func fixtures(t testing.TB) map[string]*txtar.Archive {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatal("no fixtures", err)
	}
	archives := map[string]*txtar.Archive{}
	for _, path := range paths {
		if archives[path], err = txtar.ParseFile(path); err != nil {
			t.Fatal(err)
		}
	}
	return archives
}

// samples returns the fixtures' source files in a fixed order.
func samples(t testing.TB) (files []txtar.File) {
	for _, archive := range fixtures(t) {
		files = append(files, archive.Files...)
	}
	files = slices.DeleteFunc(files, func(f txtar.File) bool { return strings.HasPrefix(f.Name, "want") })
	slices.SortFunc(files, func(a, b txtar.File) int { return strings.Compare(a.Name, b.Name) })
	return files
}

func open(path, src string) *Index { return NewIndex(Detect(path, ""), path, text.New(src)) }

func describe(path, src string) string {
	x := open(path, src)
	defer x.Close()
	place := func(s text.Span) string {
		first, last := x.text.Line(s.Start), x.text.Line(s.End)
		return fmt.Sprintf("%d:%d-%d:%d", first+1, s.Start-x.text.LineStart(first), last+1, s.End-x.text.LineStart(last))
	}
	lines := []string{path + ": " + x.language.ID}
	if x.Generated() {
		lines[0] += ", generated"
	}
	for _, d := range x.Definitions() {
		line := fmt.Sprintf("  %s %s %s", []string{"function", "method", "type"}[d.Kind], d.Name, place(d.Span))
		if d.Test {
			line += " test"
		}
		lines = append(lines, line)
	}
	for _, d := range x.Directives() {
		lines = append(lines, fmt.Sprintf("  ai%c %q %s on %s", directiveMarks[d.Kind], d.Instruction, place(d.Span), place(d.Target)))
	}
	return strings.Join(lines, "\n") + "\n"
}
