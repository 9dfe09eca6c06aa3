package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/testenv/servertest"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

func defaultJudge(family string) string {
	switch family {
	case "python":
		return `PATH="$PWD/.venv/bin:$PATH" ` + filepath.Join(filepath.Dir(must(servertest.Pyright.Path())), "pyright")
	case "typescript":
		return "find . -name node_modules -prune -o -name tsconfig.json -print | xargs -n 1 " + must(servertest.TSC.Path()) + " --noEmit -p"
	}
	return "go vet ./..."
}

// A function is one that an error can be seeded in.
type function struct {
	codelens.Definition
	path, content string
}

// A mutation replaces the first group of a pattern, in a function's body or from its name on.
type mutation struct {
	name    string
	header  bool
	pattern *regexp.Regexp
	with    map[string]string // by family, or under ""; $1 is what was there
}

var mutations = []mutation{
	{"a misspelt call", false, regexp.MustCompile(`[ \t(!](\w{3,})\(`), map[string]string{"": "${1}Seeded"}},
	{"a misspelt member", false, regexp.MustCompile(`\w\.([A-Za-z_]\w+)`), map[string]string{"": "${1}Seeded"}},
	{"more arguments", false, regexp.MustCompile(`\w{3,}(\()[^)]`), map[string]string{"": "(1, 2, 3, "}},
	{"a result of another type", false, regexp.MustCompile(`(?m)return ([\w.]+);?$`), map[string]string{"go": "[]bool{$1 == $1}", "python": "{1j: $1}", "typescript": "new Map([[1, $1]])"}},
	{"another name", true, regexp.MustCompile(`^(\w+)`), map[string]string{"": "${1}Seeded"}},
	{"another parameter", true, regexp.MustCompile(`^\w+(?: = (?:async )?)?(\((?:\s*self, )?)`), map[string]string{"go": "${1}seeded complex64, ", "python": "${1}seeded: complex, ", "typescript": "${1}seeded: symbol, "}},
}

func (m mutation) apply(f function, family string, random *rand.Rand) (c workspace.Change, line int, ok bool) {
	start := f.NameSpan.Start
	if !m.header {
		start = min(f.Span.End, text.NextLine(f.content, start))
	}
	comments, literals := codelens.Detect(f.path, "").NonCode(f.content)
	matches := slices.DeleteFunc(m.pattern.FindAllStringSubmatchIndex(f.content[start:f.Span.End], -1), func(at []int) bool {
		return slices.ContainsFunc(slices.Concat(comments, literals), func(s text.Span) bool { return s.Start <= start+at[2] && start+at[2] < s.End })
	})
	if len(matches) == 0 {
		return c, 0, false
	}
	at := matches[random.IntN(len(matches))]
	with := m.pattern.ExpandString(nil, m.with[""]+m.with[family], f.content[start:f.Span.End], at)
	edit := text.Edit{Span: text.Span{Start: start + at[2], End: start + at[3]}, New: string(with)}
	return workspace.Change{Path: f.path, Base: f.content, Text: text.Apply(f.content, edit)}, strings.Count(f.content[:edit.Start], "\n") + 1, true
}

func (r *run) functions() (all []function) {
	for _, path := range r.files {
		content, err := workspace.ReadDisk(path)
		if err != nil {
			continue
		}
		index := codelens.NewIndex(codelens.Detect(path, ""), path, text.New(content))
		for _, d := range index.Definitions() {
			if d.Kind != codelens.Type && !d.Test {
				all = append(all, function{d, path, content})
			}
		}
		index.Close()
	}
	return all
}

var errorLine = regexp.MustCompile(`(?m)\.go:\d+|\berror( TS|:|\[)`)

// errorsOnDisk counts those that the judge finds in the whole project.
func (r *run) errorsOnDisk() int {
	out, _ := r.shell(cmp.Or(*judge, defaultJudge(r.family.Name))) // errors make it fail
	return len(errorLine.FindAllString(out, -1))
}

// seed makes random mistakes. One that the check misses counts only if the judge, run on the whole project, finds more errors with it.
func (r *run) seed() (cells string) {
	functions, random, limit := r.functions(), rand.New(rand.NewPCG(1, 1)), *seeds
	if len(functions) == 0 || limit == 0 {
		return "|"
	}
	before, caught, inCallers, missed := r.errorsOnDisk(), 0, 0, 0
	judged := func(c workspace.Change) bool {
		must(0, os.WriteFile(c.Path, []byte(c.Text), 0o600))
		defer func() { must(0, os.WriteFile(c.Path, []byte(c.Base), 0o600)) }()
		return r.errorsOnDisk() > before
	}
	sighted := false // a judge that sees nothing would excuse every miss
	for try := 0; caught+missed < limit && try < 50*limit; try++ {
		m := mutations[try%len(mutations)]
		change, line, ok := m.apply(functions[random.IntN(len(functions))], r.family.Name, random)
		if !ok {
			continue
		}
		if verdict := r.check(change); len(verdict.Errors) > 0 {
			if caught++; !slices.ContainsFunc(verdict.Errors, func(p langserver.Problem) bool { return p.Path == change.Path }) {
				inCallers++
			}
			sighted = sighted || judged(change)
		} else if judged(change) {
			missed++
			r.note("missed "+m.name, change.Path, line, strings.Split(change.Text, "\n")[line-1])
		}
	}
	if !sighted {
		return "the judge saw none of them |"
	}
	return fmt.Sprintf("%d of %d | %d", caught, caught+missed, inCallers)
}
