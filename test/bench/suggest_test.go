package main

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/history"
	"opencode-lsp/internal/testenv/typist"
	"opencode-lsp/internal/text"
)

var (
	repos = flag.String("repos", "../..", "the git repositories whose commits are typed, as a list like PATH")
	keys  = flag.Int("keys", 1500, "how many keys are typed for each")
)

// A rhythm is how someone types. Each time is the median of a log-normal distribution.
type rhythm struct {
	name                   string
	key                    time.Duration
	beforeWord, beforeLine float64 // the chance of a pause to think: 1.2 s before a word, and 2.5 s before a line
}

var rhythms = []rhythm{{"fast", 120 * time.Millisecond, 0.08, 0.3}, {"average", 200 * time.Millisecond, 0.15, 0.5}, {"slow", 400 * time.Millisecond, 0.3, 0.7}}

// A session types with an editor that asks after every key. No suggestion is ever right, so none saves a request.
type session struct {
	*typist.Typist
	rhythm
	random           *rand.Rand
	keys, thoughts   int
	thoughtsAnswered int
}

func (s *session) pause(median time.Duration, sigma float64) {
	time.Sleep(time.Duration(float64(median) * math.Exp(sigma*s.random.NormFloat64())))
}

func (s *session) press(e text.Edit) {
	s.pause(s.key, 0.5)
	s.Edit(e)
	s.keys++
	s.Suggest(false)
}

func (s *session) insert(typed string) {
	s.press(text.Edit{Span: text.Span{Start: s.Cursor, End: s.Cursor}, New: typed})
}

func (s *session) think(chance float64, median time.Duration) {
	if s.random.Float64() < chance {
		s.pause(median, 0.8)
		if s.thoughts++; s.Suggestions.Kept(s.File(), s.Cursor).New != "" {
			s.thoughtsAnswered++
		}
	}
}

// retype makes one of a commit's edits. A line end with its indentation is one key, and 3% of letters are mistyped first.
func (s *session) retype(e text.Edit) {
	s.pause(8*time.Second, 0.8)
	if s.Cursor = e.Start; !e.Empty() {
		s.press(text.Edit{Span: e.Span})
	}
	rest := e.New
	if lines, whole := strings.CutSuffix(rest, "\n"); whole && e.Start > 0 && s.File().Text.Head(e.Start) == "" {
		rest, s.Cursor = "\n"+lines, e.Start-1 // new lines are opened from the end of the one above
	}
	for inWord := false; rest != ""; {
		r := []rune(rest[:min(len(rest), 4)])[0]
		key, isWord := string(r), unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_'
		if r == '\n' {
			key += text.Indent(rest[1:])
		}
		if isWord && !inWord {
			s.think(s.beforeWord, 1200*time.Millisecond)
		}
		if isWord && s.random.Float64() < 0.03 {
			s.insert("q")
			s.press(text.Edit{Span: text.Span{Start: s.Cursor - 1, End: s.Cursor}})
		}
		if s.insert(key); r == '\n' {
			s.think(s.beforeLine, 2500*time.Millisecond)
		}
		rest, inWord = rest[len(key):], isWord
	}
}

func TestTypingCommits(t *testing.T) {
	const longest = 1500 // bytes of an edit that someone may have typed
	for _, repo := range filepath.SplitList(*repos) {
		commits, err := history.Of(repo)
		require.NoError(t, err)
		for _, r := range rhythms {
			t.Run(r.name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s := &session{Typist: typist.New(t, store.Dir(t.TempDir()), `{"suggestions": "auto", "budget": {"suggestions": 0}}`), rhythm: r, random: rand.New(rand.NewPCG(1, 1))}
					s.Reply = func(ctx context.Context, prompt string) (string, error) {
						select {
						case <-time.After(600 * time.Millisecond):
						case <-ctx.Done():
						}
						file := strings.LastIndex(prompt, "\n<file ")
						if file < 0 { // a request for the next edit
							return "", nil
						}
						before, after, _ := strings.Cut(prompt[file:], "<|cursor|>")
						return "<suggestion>\n" + before[text.LineStart(before, len(before)):] + "ω" + after[:text.NextLine(after, 0)] + "</suggestion>", nil
					}
					files := 0
					for change := range commits {
						if s.keys >= *keys {
							break
						} else if !project.IsSource(change.Name) || strings.HasSuffix(change.Name, ".md") {
							continue
						}
						files++
						s.Open(change.Name, change.Before)
						for _, e := range slices.Backward(text.NarrowDiff(change.Before, change.After)) {
							if len(e.New) <= longest && s.keys < *keys {
								s.retype(e)
							}
						}
						s.Closed(s.Path)
					}
					seen := s.Seen()
					require.NotContains(t, strings.Join(seen.Messages, "\n"), "Suggestions are paused", "a rest after failures would flatter the count")
					require.NotEmpty(t, seen.Prompts)
					fmt.Printf("| Keys for one request, %s typist, %s: %d keys in %d files, a suggestion in %d%% of pauses | %.1f | | | |\n",
						r.name, filepath.Base(repo), s.keys, files, 100*s.thoughtsAnswered/max(1, s.thoughts), float64(s.keys)/float64(len(seen.Prompts)))
					require.LessOrEqual(t, 10*len(seen.Prompts), s.keys)
				})
			})
		}
	}
}
