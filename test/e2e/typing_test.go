package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/editor"
)

func TestTypingOnTheSameLineHoldsTheResult(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := openShop(t, o)
		task := refactorWhile(t, u, b, func() { b.TypeAfter("prices[i]", " * 2") })
		typed := swap(source, "prices[i]", "prices[i] * 2")
		require.Equal(t, typed, b.Text())
		require.Contains(t, task.End, "same lines")

		click(t, u, b.AwaitMark("proposal"), "Diff")
		u.AwaitShown("-\t\tsum += prices[i] * 2\n", "+\t\tsum += price\n")

		route := u.Script(pairs("sum := 0", "var sum int"))
		click(t, u, b.AwaitMark("proposal"), "Retry")
		u.AwaitEnd()
		require.Contains(t, route.Requests()[0].Prompt(), "prices[i] * 2")
		require.Equal(t, swap(typed, "sum := 0", "var sum int"), b.Text())
	}, editor.Neovim, editor.Helix)
}

func TestTheEditGoesToTheTextItWasAskedFor(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode}, "copy/shop.go", source)
	var other *editor.Buffer
	refactorWhile(t, u, b, func() {
		other = u.Open("copy/shop.go")
		other.Append("// typed\n")
	})
	require.Equal(t, refactored, b.Text())
	require.Equal(t, source+"// typed\n", other.Text())
	b.Undo()

	// A formatter replaces the whole text at a save.
	formatted := func(text string) string {
		return swap(text, "package shop\n", "package shop\n\nimport (\n\t_ \"os\"\n)\n")
	}
	refactorWhile(t, u, b, func() {
		b.Replace(source, formatted(source))
		b.Save()
	})
	require.Equal(t, formatted(refactored), b.Text())
	b.Replace(b.Text(), source)

	moved := "package shop\n\n" + half + "\n\n" + oldTotal + "\n"
	refactorWhile(t, u, b, func() { b.Replace(source, moved) })
	require.Contains(t, []string{moved, swap(moved, oldLoop, newLoop)}, b.Text(), "held or merged")
	b.Replace(b.Text(), source)

	refactorWhile(t, u, b, func() { b.Rename("moved.go") })
	require.NotContains(t, u.Disk(), "shop.go")
	require.Contains(t, []string{source, refactored}, b.Text())
}

func TestAnEditThatTypingOvertakesIsSentAgain(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := openShop(t, o)
		b.Append("// first\n")
		keys := 2
		u.OnEdit(func(editor.Edit) editor.Verdict {
			if keys--; keys >= 0 {
				b.TypeBefore("", "// key\n")
			}
			return editor.Apply
		})
		refactorWhile(t, u, b, func() {})
		require.Equal(t, "// key\n// key\n"+refactored+"// first\n", b.Text())
		require.Len(t, u.State().Edits, 3)
	})
}

// Neovim does not check an edit for version 0, which a buffer has until its first change.
func TestTheFirstKeyInNeovimDoesNotMisplaceTheEdit(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Neovim})
	var first sync.Once
	u.OnEdit(func(editor.Edit) editor.Verdict {
		first.Do(func() { b.TypeBefore("", "// key\n") })
		return editor.Apply
	})
	refactorWhile(t, u, b, func() {})
	require.Equal(t, "// key\n"+refactored, b.Text())
}

func TestAnEditThatNeovimReportsInPartsLandsOnce(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Neovim, Debounce: 150 * time.Millisecond})
	u.Script(pairs("\tsum := 0\n", "\tsum := 0\n\tsum += 0\n", "\treturn n / 2", "\tn++\n\treturn n / 2"))
	b.Select(oldTotal+"\n\n"+half).Run("edit", "add two lines")
	u.Await("the edit", func(s editor.State) bool { return len(s.Edits) > 0 })
	b.TypeAfter("sum += 0", "1")
	require.Contains(t, u.AwaitEnd().End, "Changed shop.go, +2 -0")
	require.Equal(t, swap(source, "sum := 0\n", "sum := 0\n\tsum += 01\n", "return n", "n++\n\treturn n"), b.Text())
	require.Len(t, u.State().Edits, 1)
}

func TestAnEditWithNoProofIsNotSentTwice(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Eglot})
	task := refactorWhile(t, u, b, func() { u.HoldChanges(true) })
	require.Contains(t, task.End, "unconfirmed")
	u.HoldChanges(false)
	require.Equal(t, refactored, b.Text())
	require.Len(t, u.State().Edits, 1)
	require.False(t, b.At("range prices").Actions().Has("Apply"), "no proposal is left")
}

func TestAResultThatTheEditorDoesNotTakeWaits(t *testing.T) {
	t.Parallel()
	for name, verdict := range map[string]editor.Verdict{"refused": editor.Refuse, "declined": editor.Pretend, "unanswered": editor.Ignore} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, b := openShop(t, editor.Options{Profile: editor.Eglot})
			u.OnEdit(func(editor.Edit) editor.Verdict { return verdict })
			refactorWhile(t, u, b, func() {})
			require.Equal(t, source, b.Text())
			require.Len(t, u.State().Edits, 1)

			u.OnEdit(nil)
			b.AwaitMark("proposal").Actions().Click("Apply")
			b.AwaitText(refactored)
		})
	}
}

// A typist adds numbered comments anywhere, and knows what each line should then be.
type typist struct {
	random *rand.Rand
	b      *editor.Buffer

	mu    sync.Mutex // guards random and words
	words []string
}

func (p *typist) key() {
	p.mu.Lock()
	defer p.mu.Unlock()
	word := fmt.Sprintf("/*я😀%d*/", len(p.words))
	if p.random.IntN(2) == 0 {
		word = "\n" + word
	}
	p.words = append(p.words, word)
	p.b.Type(func(text string) (int, int, string) {
		lines := strings.SplitAfter(text, "\n")
		end := len(strings.Join(lines[:1+p.random.IntN(len(lines)-1)], "")) - 1
		return end, end, word
	})
}

// erase returns the text without what was typed, all of which must be in it.
func (p *typist) erase(t *testing.T, text string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, word := range p.words {
		require.Equal(t, 1, strings.Count(text, word), "%q in\n%s", word, text)
		text = swap(text, word, "")
	}
	return text
}

func TestRandomTypingDuringATaskIsNeverLost(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		o.Debounce = 5 * time.Millisecond
		u, b := openShop(t, o)
		padding := strings.Repeat("\nvar _ = 0\n", 12)
		landed := 0
		for seed := range uint64(6) {
			b.Replace(b.Text(), source+padding)
			p := &typist{random: rand.New(rand.NewPCG(seed, uint64(len(o.Profile)))), b: b}
			races := seed % 3
			u.OnEdit(func(editor.Edit) editor.Verdict {
				if races > 0 {
					races--
					p.key()
				}
				return editor.Apply
			})
			task := refactorWhile(t, u, b, func() {
				for range 1 + seed {
					p.key()
				}
			})
			want := source
			if strings.HasPrefix(task.End, "Changed") {
				want, landed = refactored, landed+1
			}
			require.Equal(t, want+padding, p.erase(t, b.Text()), "seed %d: %s", seed, task.End)
		}
		require.Positive(t, landed)
	})
}
