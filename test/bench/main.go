// Command bench measures the built server beside its peers, all in one run, and
// prints Markdown tables. Only the ratios mean anything on another machine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/xslices"
)

type bench struct {
	testenv.Program
	binary, helixAssist, gopls, typescript, python, repos string
	ripgrep, projects                                     string
	env                                                   *testenv.Env // with OpenCode running, once a part has asked for it
}

func main() {
	b := &bench{}
	flag.StringVar(&b.binary, "server", "bin/opencode-lsp", "the server to measure")
	flag.StringVar(&b.helixAssist, "helix-assist", "", "path of helix-assist, an optional peer")
	flag.StringVar(&b.gopls, "gopls", ".tools/servers/gopls", "path of gopls, an optional peer")
	flag.StringVar(&b.typescript, "typescript", ".tools/corpus/rxjs", "a folder of real TypeScript")
	flag.StringVar(&b.python, "python", ".tools/corpus/rich", "a folder with the Python package rich")
	flag.StringVar(&b.repos, "repos", ".", "the git repositories whose commits are typed, as a list like PATH")
	flag.StringVar(&b.ripgrep, "ripgrep", ".tools/ripgrep/bin/rg", "path of ripgrep")
	flag.StringVar(&b.projects, "projects", "", "a folder in which the large projects are kept for the next run")
	var names, took []string
	for _, t := range b.tables() {
		names = append(names, xslices.Map(t.parts, func(p part) string { return p.name })...)
	}
	only := flag.String("only", "", "a pattern for the parts to run: "+strings.Join(names, ", "))
	flag.Parse()
	b.Run(func() (err error) {
		for _, program := range []*string{&b.binary, &b.helixAssist, &b.gopls} {
			if *program != "" {
				*program = must(filepath.Abs(*program))
			}
		}
		if b.projects == "" {
			b.projects = must(os.MkdirTemp("", "opencode-lsp-bench-"))
			defer func() { err = errors.Join(err, os.RemoveAll(b.projects)) }()
		}
		defer func() {
			if b.env != nil {
				err = errors.Join(err, b.env.Close())
			}
		}()
		for _, t := range b.tables() {
			for i, p := range xslices.Filter(t.parts, func(p part) bool { return must(regexp.MatchString(*only, p.name)) }) {
				if i == 0 {
					fmt.Printf("\n## %s\n\n| Measure | opencode-lsp | Beside | Its figure | Ratio |\n|---|---|---|---|---|\n", t.title)
				}
				took = append(took, fmt.Sprintf("%s %.0f s", p.name, timed(p.run).Seconds()))
			}
		}
		fmt.Printf("\nThe parts took: %s.\n", strings.Join(took, ", "))
		return nil
	})
}

// A part is some rows that -only can pick.
type part struct {
	name string
	run  func()
}

// A table is one of docs/performance.md.
type table struct {
	title string
	parts []part
}

func (b *bench) tables() []table {
	return []table{
		{"Start and idle", []part{{"start", b.start}, {"idle", b.idle}}},
		{"Typing", []part{{"typing", b.typing}, {"lenses", b.lenses}, {"marks", b.keyAmongChanges}}},
		{"From a click to an edit", []part{{"edit", b.edit}, {"cold", b.cold}, {"long", b.longFunction}, {"tools", b.toolBytes}}},
		{"Whole jobs", []part{
			{"commit", b.commit}, {"jobs-callers", b.fixCallers}, {"jobs-cause", b.fixCause}, {"jobs-tests", b.passingTests}, {"jobs-rename", b.rename},
		}},
		{"Review", []part{{"hunks", b.manyHunks}, {"review", b.review}}},
		{"Conversations", []part{{"chat", b.chat}, {"stream", b.streaming}}},
		{"Search", []part{{"grep", b.grep}, {"mentions", b.mentions}, {"sessions", b.sessionSearch}}},
		{"Commands", []part{{"sandbox", b.sandbox}, {"scratch", b.scratch}}},
		{"Large inputs", []part{{"limits", b.limits}, {"ulimit", b.underUlimit}}},
		{"Suggestions", []part{{"suggest-call", b.suggest}, {"suggest-keys", b.suggestKeys}, {"suggest-next", b.nextEdit}, {"suggest-requests", b.suggestRequests}}},
	}
}

func check(err error) {
	if err != nil {
		testenv.Program{}.Fatalf("%v", err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// A size is a number of bytes.
type size int

func (s size) String() string {
	if s >= 1e6 {
		return fmt.Sprintf("%.1f MB", float64(s)/1e6)
	}
	return fmt.Sprintf("%.2f KB", float64(s)/1e3)
}

func show[T time.Duration | size](v T) string {
	d, isTime := any(v).(time.Duration)
	switch {
	case !isTime:
		return size(v).String()
	case d >= 999*time.Millisecond:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.3g ms", float64(d)/1e6)
}

// row prints our figure beside another; the ratio is theirs over ours, so above 1 is better. A peer's 0 means that it was not given.
func row[T time.Duration | size](measure string, ours T, beside string, theirs T) {
	if theirs == 0 {
		fmt.Printf("| %s | %s | | | |\n", measure, show(ours))
		return
	}
	fmt.Printf("| %s | %s | %s | %s | %.2fx |\n", measure, show(ours), beside, show(theirs), float64(theirs)/float64(ours))
}

// medians runs the measures in shuffled turns, so that all meet the same noise, and returns the median of each.
// The first round only warms up, and a nil measure gives 0.
func medians(rounds int, measures ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(measures))
	order := rand.New(rand.NewPCG(1, 1))
	for range rounds + 1 {
		for _, i := range order.Perm(len(measures)) {
			if measures[i] != nil {
				samples[i] = append(samples[i], measures[i]())
			}
		}
	}
	result := make([]time.Duration, len(measures))
	for i, s := range samples {
		if s != nil {
			result[i] = slices.Sorted(slices.Values(s[1:]))[rounds/2]
		}
	}
	return result
}

func timed(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}
