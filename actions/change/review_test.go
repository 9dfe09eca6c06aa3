package change_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/testenv/fake"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

const (
	old = "package a\n\nfunc A() int {\n\treturn 1+1\n}\n\nfunc B() {\n\tlog(1)\n\tlog(2)\n}\n\nfunc C() {\n\trun()\n}\n"
	// changed has a replacement, a removal and an addition.
	changed = "package a\n\nfunc A() int {\n\treturn 2*size\n}\n\nfunc B() {\n\tlog(2)\n}\n\nfunc C() {\n\trun()\n\tstop()\n}\n"
)

func landed(t *testing.T) (*fake.Engine, string) {
	e := fake.New(t)
	path := e.File("a.go", old)
	require.NoError(t, land(t, e, workspace.Change{Path: path, Base: old, Text: changed}).Err)
	require.Equal(t, all, marked(e, path))
	return e, path
}

var all = []string{"return 2*size", "^log(2)", "stop()"}

// marked returns the text of each hunk's mark or, after "^", of the line that it stands before.
func marked(e *fake.Engine, path string) (texts []string) {
	now := e.Snapshot(path)
	for _, m := range e.Marks(now) {
		if line := now.Text.LineSpan(now.Text.Line(m.Span.Start)); m.Hunk != nil && m.Hunk.Lines == 0 {
			texts = append(texts, "^"+strings.TrimSpace(now.Text.Slice(line.Start, line.End)))
		} else if m.Hunk != nil {
			texts = append(texts, strings.TrimSpace(now.Text.Slice(m.Span.Start, m.Span.End)))
		}
	}
	return texts
}

// replace types over the first of some text, as the smallest edit, and has the marks looked at.
func replace(e *fake.Engine, path, was, typed string) {
	at := strings.Index(e.Text(path), was)
	e.Type(path, text.Narrow(e.Text(path), text.Edit{Span: text.Span{Start: at, End: at + len(was)}, New: typed}))
	e.Marks(e.Snapshot(path))
}

func lastMessage(e *fake.Engine) string { return e.Seen().Messages[len(e.Seen().Messages)-1] }

func TestMarksFollowWhatIsDoneToTheText(t *testing.T) {
	for name, c := range map[string]struct{ steps, want []string }{
		"typing in a hunk":            {[]string{"2*size", "2*sizes"}, []string{"return 2*sizes", "^log(2)", "stop()"}},
		"a line typed after a hunk":   {[]string{"stop()", "stop()\n\t", "stop()\n\t", "stop()\n\tx"}, all},
		"an undone replacement":       {[]string{"2*size", "1+1", "1+1", "1+12"}, all[1:]},
		"an undone removal":           {[]string{"\tlog(2)", "\tlog(1)\n\tlog(2)", "log(1)", "log(11)", "log(11)\n", "log(11)\n\n"}, []string{all[0], all[2]}},
		"an undone addition":          {[]string{"\tstop()\n", "", "run()\n", "run()\n\tother()\n"}, all[:2]},
		"an undo, then a rewrite":     {[]string{changed, old, old, strings.ReplaceAll(old, "1", "3")}, nil},
		"the editor's redo":           {[]string{changed, old, old, changed}, all},
		"a stash of an edited hunk":   {[]string{"2*size", "3*size", strings.Replace(changed, "2*", "3*", 1), old, old, strings.Replace(changed, "2*", "3*", 1)}, []string{"return 3*size", "^log(2)", "stop()"}},
		"a formatter":                 {[]string{changed, strings.NewReplacer("\t", "  ", "2*size", "2 * size").Replace(changed)}, []string{"return 2 * size", "^log(2)", "stop()"}},
		"a function cut and pasted":   {[]string{"func A() int {\n\treturn 2*size\n}\n\n", "", "stop()\n}\n", "stop()\n}\nfunc A() int {\n\treturn 2*size\n}\n\n"}, all},
		"a hunk's function deleted":   {[]string{"func A() int {\n\treturn 2*size\n}\n\n", ""}, all[1:]},
		"a line joined to a hunk":     {[]string{"int {\n", "int {"}, []string{"func A() int {\treturn 2*size", "^log(2)", "stop()"}},
		"a line typed above them all": {[]string{"package", "// Package a.\npackage"}, all},
	} {
		t.Run(name, func(t *testing.T) {
			e, path := landed(t)
			for step := range slices.Chunk(c.steps, 2) {
				replace(e, path, step[0], step[1])
			}
			require.Equal(t, c.want, marked(e, path))
		})
	}
}

func TestMarksStayWithinTheTextWhateverIsTyped(t *testing.T) {
	e := fake.New(t)
	files := 0
	rapid.Check(t, func(r *rapid.T) {
		files++
		path := e.File(fmt.Sprint(files, ".txt"), old)
		require.NoError(r, land(t, e, workspace.Change{Path: path, Base: old, Text: changed}).Err)
		for range rapid.IntRange(1, 12).Draw(r, "edits") {
			size := len(e.Text(path))
			start := rapid.IntRange(0, size).Draw(r, "start")
			end := min(size, start+rapid.SampledFrom([]int{0, 0, 1, 8, 40}).Draw(r, "length"))
			e.Type(path, text.Edit{Span: text.Span{Start: start, End: end}, New: rapid.SampledFrom([]string{"", "x", "\n", "\tlog(1)\n", "\tstop()\n"}).Draw(r, "typed")})
			for _, m := range e.Marks(e.Snapshot(path)) {
				now := e.Text(path)
				require.True(r, 0 <= m.Span.Start && m.Span.Start <= m.Span.End && m.Span.End <= len(now) && text.LineStart(now, m.Span.Start) == m.Span.Start, "%v in %q", m.Span, now)
			}
		}
		if typed := e.Text(path); e.Do(command.Revert{}) == nil && e.Text(path) != typed {
			require.NoError(r, e.Do(command.Redo{}))
			require.Equal(r, typed, e.Text(path), "Redo undoes the Revert")
		}
	})
}

func TestACommandAtTheCursorTakesThatHunkOrNothing(t *testing.T) {
	e, path := landed(t)
	for _, line := range []int{1, 3, 5, 7, 9, 12} {
		require.ErrorContains(t, e.DoAt(path, line, command.Revert{}), "no change or proposal on this line")
		require.ErrorContains(t, e.DoAt(path, line, command.Keep{}), "no change or proposal on this line")
	}
	require.NoError(t, e.DoAt(path, 8, command.Revert{}))
	require.Equal(t, strings.Replace(changed, "\tlog(2)", "\tlog(1)\n\tlog(2)", 1), e.Text(path))
	require.Regexp(t, `^Reverted a.go at line \d.*Redo`, lastMessage(e))

	lines, err := e.Documents.AtLines(path, 1, 11)
	require.NoError(t, err)
	require.NoError(t, e.Run(t.Context(), lines, command.Keep{}))
	require.Equal(t, []string{"stop()"}, marked(e, path))
}

func TestARemovalAtTheEndIsFoundOnTheLastLine(t *testing.T) {
	e := fake.New(t)
	path := e.File("a.txt", "a\nb\nc\n")
	land(t, e, workspace.Change{Path: path, Base: "a\nb\nc\n", Text: "a\nb\n"})
	require.Error(t, e.DoAt(path, 1, command.Revert{}))
	require.NoError(t, e.DoAt(path, 2, command.Revert{}))
	require.Equal(t, "a\nb\nc\n", e.Text(path))
}

func TestTheLatestNeverMeansAnOlderChange(t *testing.T) {
	for name, end := range map[string]func(e *fake.Engine, path string){
		"kept":     func(e *fake.Engine, _ string) { require.NoError(t, e.Do(command.Keep{})) },
		"reverted": func(e *fake.Engine, _ string) { require.NoError(t, e.Do(command.Revert{})) },
		"stashed":  func(e *fake.Engine, path string) { e.Retype(path, "b\n") },
	} {
		e, older := landed(t)
		path := e.File("b.txt", "b\n")
		land(t, e, workspace.Change{Path: path, Base: "b\n", Text: "B\n"})
		require.NoError(t, e.DoAt(older, 4, command.Keep{}), "deciding on a hunk does not make its change the latest")
		end(e, path)
		require.ErrorContains(t, e.Do(command.Revert{}), "the latest change has been", name)
		require.Equal(t, changed, e.Text(older), name)
	}
}

func TestRevertGoesThroughAFormatterButNotThroughANewBlock(t *testing.T) {
	e, path := landed(t)
	replace(e, path, "2*size", "2 * size")
	require.NoError(t, e.Do(command.Revert{}))
	require.Equal(t, old, e.Text(path))

	path = e.File("a.py", "def f():\n    a = 1\n    b()\n")
	land(t, e, workspace.Change{Path: path, Base: e.Text(path), Text: "def f():\n    a = 2\n    b()\n"})
	replace(e, path, "    a = 2\n", "    if x:\n        a = 2\n")
	require.NoError(t, e.Do(command.Revert{}))
	require.Contains(t, lastMessage(e), "waits for your review")
	require.Contains(t, e.Text(path), "a = 2")
}

func TestRedoUndoesEachRevertInTurn(t *testing.T) {
	e := fake.New(t)
	path, added, script := e.File("a.go", old), filepath.Join(e.Root, "new.sh"), "echo\n"
	land(t, e, workspace.Change{Path: path, Base: old, Text: changed}, workspace.Change{Path: added, Created: true, Text: script, Mode: 0o700})
	require.NoError(t, e.DoAt(path, 4, command.Revert{}))
	require.NoError(t, e.Do(command.Revert{}))
	require.NoFileExists(t, added)
	require.Contains(t, lastMessage(e), "new.sh (deleted)")
	replace(e, path, "package a", "package b")

	require.NoError(t, e.Do(command.Redo{}))
	require.Equal(t, all[1:], marked(e, path))
	info, err := os.Stat(added)
	require.NoError(t, err)
	require.Equal(t, []any{script, os.FileMode(0o700)}, []any{e.Text(added), info.Mode()})
	require.NoError(t, e.Do(command.Redo{}))
	require.Equal(t, strings.Replace(changed, "package a", "package b", 1), e.Text(path))
	require.Equal(t, all, marked(e, path))
	require.ErrorContains(t, e.Do(command.Redo{}), "no Revert to undo")
}

func TestRedoBringsBackADiscardedProposal(t *testing.T) {
	e := fake.New(t)
	e.Settings.SetEditor([]byte(`{"edits": "review"}`))
	path := e.File("a.go", old)
	land(t, e, workspace.Change{Path: path, Base: old, Text: changed})
	require.NoError(t, e.Do(command.Revert{}))
	require.Contains(t, lastMessage(e), "Discarded")
	require.Empty(t, marked(e, path))
	require.NoError(t, e.Do(command.Redo{}))
	require.NoError(t, e.Do(command.Keep{}))
	require.Equal(t, changed, e.Text(path))
}

func TestRedoUndoesARevertThatHadToWait(t *testing.T) {
	for _, applied := range []bool{false, true} {
		e, path := landed(t)
		replace(e, path, "2*size", "3*size")
		typed := e.Text(path)
		require.NoError(t, e.Do(command.Revert{}))
		if applied {
			require.ErrorContains(t, e.Do(command.Keep{}), "a Revert waits", "keeping the latest task must not take it back")
			require.NoError(t, e.Run(t.Context(), everyLine(t, e, path), command.Keep{}))
			require.Equal(t, old, e.Text(path))
		}
		require.NoError(t, e.Do(command.Redo{}))
		require.Equal(t, typed, e.Text(path))
		require.Equal(t, []string{"return 3*size", "^log(2)", "stop()"}, marked(e, path))
	}
}

func everyLine(t *testing.T, e *fake.Engine, path string) document.Location {
	lines, err := e.Documents.AtLines(path, 1, strings.Count(e.Text(path), "\n"))
	require.NoError(t, err)
	return lines
}

func TestDecliningARevertLeavesTheChangeWaiting(t *testing.T) {
	for name, c := range map[string]struct {
		decide func(*fake.Engine, string) error
		left   []string
	}{
		"twice at the cursor": {func(e *fake.Engine, path string) error {
			return errors.Join(e.DoAt(path, 4, command.Revert{}), e.DoAt(path, 4, command.Revert{}))
		}, []string{"return 3*size", "^log(2)", "stop()"}},
		"twice for the task": {func(e *fake.Engine, _ string) error {
			return errors.Join(e.Do(command.Revert{}), e.Do(command.Revert{}))
		}, []string{"return 3*size", "^log(2)", "stop()"}},
		"one hunk declined, and the rest applied": {func(e *fake.Engine, path string) error {
			return errors.Join(e.Do(command.Revert{}), e.DoAt(path, 4, command.Revert{}), e.Run(t.Context(), everyLine(t, e, path), command.Keep{}))
		}, []string{"return 3*size"}},
	} {
		e, path := landed(t)
		replace(e, path, "2*size", "3*size")
		require.NoError(t, c.decide(e, path), name)
		require.Equal(t, c.left, marked(e, path), name)
	}
}

func TestAnAddedFunctionIsMarkedFromItsFirstLine(t *testing.T) {
	const a, b, c = "func a() {\n\tx()\n}\n", "func b() {\n\tx()\n}\n", "func c() {\n\tx()\n}\n"
	e := fake.New(t)
	before := "package p\n\nvar n = 1\n\n" + a + "\n" + c
	path := e.File("a.go", before)
	land(t, e, workspace.Change{Path: path, Base: before, Text: "package p\n\nvar n = 2\n\n" + a + "\n" + b + "\n" + c + "\nvar m = 1\n"})
	require.Equal(t, strings.TrimSpace(b), marked(e, path)[1])
}

func TestKeepingAChangeKeepsTheOlderOneThatItReplaced(t *testing.T) {
	e, path := landed(t)
	land(t, e, workspace.Change{Path: path, Base: changed, Text: strings.Replace(changed, "2*size", "size<<1", 1)})
	require.NoError(t, e.DoAt(path, 4, command.Keep{}))
	require.Equal(t, all[1:], marked(e, path))
}

func TestAConflictNamesAnotherTaskEvenAfterItsChangeWasKept(t *testing.T) {
	e, path := landed(t)
	require.NoError(t, e.Do(command.Keep{}))
	out := land(t, e, workspace.Change{Path: path, Base: old, Text: strings.Replace(old, "1+1", "2", 1)})
	require.Contains(t, out.String(), "another task (Task) changed the same lines")
}

func TestALineShowsAtMostFiveLensesAndMoreHasTheRest(t *testing.T) {
	e := fake.New(t)
	path, other := e.File("a.go", old), e.File("b.txt", "b\n")
	land(t, e, workspace.Change{Path: path, Base: old, Text: strings.Replace(changed, "A()", "A(size int)", 1)}, workspace.Change{Path: other, Base: "b\n", Text: "B\n"})
	now, titles := e.Snapshot(path), map[int][]string{}
	for _, lens := range e.Lenses(now) {
		for _, o := range lens.Offers {
			titles[now.Text.Line(lens.Span.Start)] = append(titles[now.Text.Line(lens.Span.Start)], o.Title)
		}
	}
	require.Equal(t, []string{"Keep", "Revert", "Keep all 2 files", "Revert all 2 files", "More…"}, titles[2])
	require.Equal(t, []string{"Keep", "Revert", "Diff"}, titles[7])
	e.OnAsk = func(q editor.Question) ([]string, error) {
		require.Subset(t, q.Options, []string{"Diff", "Keep file", "Diff all 2 files", "Explain", "Tests"})
		return []string{"Revert file"}, nil
	}
	require.NoError(t, e.DoAt(path, 3, command.More{Lenses: true}))
	require.Equal(t, []string{old, "B\n"}, []string{e.Text(path), e.Text(other)})
}

func TestAProposedFileCanBeOpenedAndAppliedThere(t *testing.T) {
	e := fake.New(t)
	e.Settings.SetEditor([]byte(`{"edits": "review"}`))
	path := filepath.Join(e.Root, "new", "a.go")
	land(t, e, workspace.Change{Path: path, Created: true, Text: old})
	require.NoError(t, e.Opened(path, "", 1, "\n"))
	require.Equal(t, old, e.Marks(e.Snapshot(path))[0].Hunk.Added)
	require.NoError(t, e.DoAt(path, 1, command.Keep{}))
	require.Equal(t, old, e.Text(path))
	require.DirExists(t, filepath.Dir(path))
}

func TestUndoAndRedoAreSeenHoweverADiffCutsThem(t *testing.T) {
	e := fake.New(t)
	files, lines := 0, rapid.SliceOfN(rapid.SampledFrom([]string{"a()\n", "b()\n", "c()\n", "d()\n", "}\n", "\n"}), 1, 25)
	rapid.Check(t, func(r *rapid.T) {
		files++
		before, after := "top\n"+strings.Join(lines.Draw(r, "before"), ""), "top\n"+strings.Join(lines.Draw(r, "after"), "")
		path := e.File(fmt.Sprint(files, ".txt"), before)
		require.NoError(r, land(t, e, workspace.Change{Path: path, Base: before, Text: after}).Err)
		require.Len(r, marked(e, path), len(text.Diff(before, after)))
		e.Retype(path, before)
		require.Empty(r, marked(e, path))
		e.Retype(path, after)
		require.Len(r, marked(e, path), len(text.Diff(before, after)))
	})
}
