// Command bench measures the built server beside its peers, all in one run, and
// prints a Markdown table. Only the ratios mean anything on another machine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"opencode-lsp/internal/testenv"
)

type bench struct {
	testenv.Program
	binary, helixAssist, gopls, typescript, python, repos string
	env                                                   *testenv.Env // with OpenCode running, once a part has asked for it
}

func main() {
	b := &bench{}
	flag.StringVar(&b.binary, "server", "bin/opencode-lsp", "the server to measure")
	flag.StringVar(&b.helixAssist, "helix-assist", "", "path of helix-assist, an optional peer")
	flag.StringVar(&b.gopls, "gopls", "", "path of gopls, an optional peer")
	flag.StringVar(&b.typescript, "typescript", ".tools/corpus/rxjs", "a folder of real TypeScript")
	flag.StringVar(&b.python, "python", ".tools/corpus/rich", "a folder with the Python package rich")
	flag.StringVar(&b.repos, "repos", ".", "the git repositories whose commits are typed, as a list like PATH")
	only := flag.String("only", "", "a pattern for the parts to run: start, idle, typing, lenses, limits, edit, long, tools, cold, chat, commit, tests, rename, scratch, sandbox, suggest-call, suggest-keys, suggest-requests")
	flag.Parse()
	b.Run(func() (err error) {
		b.binary = must(filepath.Abs(b.binary))
		defer func() {
			if b.env != nil {
				err = errors.Join(err, b.env.Close())
			}
		}()
		fmt.Println("| Measure | opencode-lsp | Beside | Its figure | Ratio |\n|---|---|---|---|---|")
		for _, part := range []struct {
			name string
			run  func()
		}{
			{"start", b.start}, {"idle", b.idle}, {"typing", b.typing}, {"lenses", b.lenses}, {"limits", b.limits}, {"scratch", b.scratch}, {"sandbox", b.sandbox},
			{"cold", b.cold}, {"edit", b.edit}, {"long", b.longFunction}, {"tools", b.toolBytes}, {"chat", b.chat}, {"commit", b.commit},
			{"tests", b.passingTests}, {"rename", b.rename},
			{"suggest-call", b.suggest}, {"suggest-keys", b.suggestKeys}, {"suggest-requests", b.suggestRequests},
		} {
			if must(regexp.MatchString(*only, part.name)) {
				part.run()
			}
		}
		return nil
	})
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
	case d >= time.Second:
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
