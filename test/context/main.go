// Command context measures what a quick action's prompt holds on a real project:
// how many of the symbols that a function uses are declared in it, as the
// language's own server judges, and how long that takes to gather.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/text"
)

var (
	binary    = flag.String("server", "bin/opencode-lsp", "the server to measure")
	functions = flag.Int("functions", 100, "how many to pick at random in each project")
	large     = flag.String("large", "", "a folder of many files, in which the context is only timed")
	verbose   = flag.Bool("v", false, "print each symbol that is missing")
)

func main() {
	flag.Parse()
	testenv.Program{}.Run(func() error {
		server, err := filepath.Abs(*binary)
		if err != nil {
			return err
		}
		env, err := testenv.NewEnv(server, nil)
		if err != nil {
			return err
		}
		fmt.Println("| Project | Files | Symbols used | Declared in the prompt | Median prompt | In files of 2,000 lines | Context: first | Warm |\n|---|---|---|---|---|---|---|---|")
		for _, dir := range flag.Args() {
			err = errors.Join(err, measure(env, dir))
		}
		if *large != "" {
			picked, files, sampleErr := sample(*large)
			if err = errors.Join(err, sampleErr); len(picked) > 0 {
				first, warm := timeContext(*large, picked)
				fmt.Printf("| %s | %d | | | | | %v | %v |\n", filepath.Base(*large), files, first, warm)
			}
		}
		return errors.Join(err, env.Close())
	})
}

// A function is one of a project's, with its file's text.
type function struct {
	codelens.Definition
	name, content string
}

func (f function) inLongFile() bool { return text.CountLines(f.content) >= 2000 }

// sample returns functions that are no tests, in the language that most of a project's files have. Some more are from its longest files.
func sample(dir string) (picked []function, files int, err error) {
	names, err := project.Files(context.Background(), dir)
	byLanguage, most := map[string][]function{}, ""
	for _, name := range names {
		language := codelens.Detect(name, "")
		data, _ := os.ReadFile(filepath.Join(dir, name))
		if !language.HasDefinitions() || strings.HasSuffix(name, ".d.ts") {
			continue
		}
		files++
		index := codelens.NewIndex(language, name, text.New(string(data)))
		for _, d := range index.Definitions() {
			if d.Kind != codelens.Type && !d.Test && !index.Generated() && strings.Count(string(data[d.NameSpan.Start:d.Span.End]), "\n") >= 3 {
				byLanguage[language.ID] = append(byLanguage[language.ID], function{d, name, string(data)})
			}
		}
		if index.Close(); len(byLanguage[language.ID]) > len(byLanguage[most]) {
			most = language.ID
		}
	}
	all := byLanguage[most]
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	picked = slices.Clone(all[:min(len(all), *functions)])
	for _, f := range all[len(picked):] {
		if f.inLongFile() && len(picked) < *functions+20 {
			picked = append(picked, f)
		}
	}
	return picked, files, err
}

func measure(env *testenv.Env, from string) (err error) {
	u := env.NewUser(testenv.Program{}, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode, Encoding: editor.UTF8, Extensions: []string{"page"}}})
	if err := os.CopyFS(u.Dir, os.DirFS(from)); err != nil {
		return err
	}
	picked, files, err := sample(u.Dir)
	if err != nil || len(picked) == 0 {
		return errors.Join(err, errors.New(from+" has no functions"))
	}
	first, warm := timeContext(u.Dir, picked)
	judge, err := startJudge(u.Dir, picked[0].name)
	if err != nil {
		return err
	}
	defer judge.Close()
	u.Launch()
	defer func() { err = errors.Join(err, u.Close()) }()
	var sizes, longSizes []int
	used, declared := 0, 0
	for _, f := range picked {
		b, in := u.Open(f.name), text.New(f.content)
		at := editor.Position{Line: in.Line(f.NameSpan.Start), Character: len(in.Head(f.NameSpan.Start))}
		route := u.Script(model.Reply{Text: "It works."})
		b.In(editor.Range{Start: at, End: at}).Run("explain", "")
		u.AwaitEnd()
		sent := u.AwaitRequest(route, 0).Prompt()
		b.Close()
		u.Forget()
		if sizes = append(sizes, len(sent)); f.inLongFile() {
			longSizes = append(longSizes, len(sent))
		}
		all, missing := judge.symbols(f, sent)
		if used, declared = used+all, declared+all-len(missing); *verbose && missing != nil {
			fmt.Printf("%s %s, %d bytes, lacks:\n\t%s\n", f.name, f.Name, len(sent), strings.Join(missing, "\n\t"))
		}
	}
	kilobytes := func(sizes []int) string {
		if sizes == nil {
			return "none"
		}
		return fmt.Sprintf("%.1f KB", float64(median(sizes))/1024)
	}
	fmt.Printf("| %s | %d | %d | %.1f%% | %s | %s | %v | %v |\n", filepath.Base(from), files, used, 100*float64(declared)/float64(used),
		kilobytes(sizes), kilobytes(longSizes), first, warm)
	return nil
}

func median[T int | time.Duration](all []T) T { return slices.Sorted(slices.Values(all))[len(all)/2] }
