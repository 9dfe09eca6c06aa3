package text

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct {
		base, ours, theirs, want string
		clean                    bool
	}{
		"far apart":                   {"a b c d e ", "A b c d e ", "a b c d E ", "A b c d E ", true},
		"adjacent lines":              {"a b c ", "A b c ", "a B c ", "A B c ", true},
		"typed just above":            {"a b ", "a x b ", "a B ", "a x B ", true},
		"typed just below":            {"a b ", "a x b ", "A b ", "A x b ", true},
		"the same change":             {"a b c d ", "a B c D ", "a B c d ", "a B c D ", true},
		"the same line":               {"a b c ", "a x c y ", "a B c ", "a B c y ", false},
		"typed inside a rewrite":      {"a b c d ", "a b x c d ", "a X d ", "a X d ", false},
		"two insertions at one place": {"a b ", "a x b ", "a y b ", "a y b ", false},
		"deleted and changed":         {"a b c ", "a c ", "a B c ", "a B c ", false},
		"below an indented block":     {"a b c ", "w \ta \tb c ", "a b x c ", "w \ta \tb x c ", false},
		"one of two equal lines":      {"a x x b ", "a x b ", "a X x b ", "a X x b ", false},
		"after a lost final line end": {"a b ", "a c", "a b d ", "a b d ", false},
	} {
		lines := func(s string) string { return strings.ReplaceAll(s, " ", "\n") }
		if got, clean := Merge(lines(c.base), lines(c.ours), lines(c.theirs)); got != lines(c.want) || clean != c.clean {
			t.Errorf("%s: got %q, %v; want %q, %v", name, got, clean, lines(c.want), c.clean)
		}
	}
}

// edited returns lines after a few random edits, whose new lines are unique.
func edited(t *rapid.T, lines []string, who string) string {
	lines = slices.Clone(lines)
	for i := range rapid.IntRange(1, 3).Draw(t, "edits") {
		start := rapid.IntRange(0, len(lines)).Draw(t, "start")
		end := min(len(lines), start+rapid.IntRange(0, 2).Draw(t, "removed"))
		var added []string
		for j := range rapid.IntRange(0, 2).Draw(t, "added") {
			added = append(added, fmt.Sprintf("%s %d.%d\n", who, i, j))
		}
		lines = slices.Replace(lines, start, end, added...)
	}
	return strings.Join(lines, "")
}

func gitMerge(t *rapid.T, dir, base, ours, theirs string) (merged string, clean bool) {
	for name, content := range map[string]string{"base": base, "ours": ours, "theirs": theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "git", "merge-file", "-p", "ours", "base", "theirs")
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return string(out), err == nil
}

// adjacent reports whether two sides have edits that meet but share no line and no place of insertion.
func adjacent(base, ours, theirs string) (meet bool) {
	for _, a := range Diff(base, ours) {
		for _, b := range Diff(base, theirs) {
			if a != b && (a.Start < b.End && b.Start < a.End || a.Span == b.Span) {
				return false
			}
			meet = meet || a != b && a.Touches(b.Span)
		}
	}
	return meet
}

func TestMergeAcceptsNoConflictOfGits(t *testing.T) {
	dir, accepted := t.TempDir(), 0
	for _, repeats := range []bool{false, true} {
		rapid.Check(t, func(t *rapid.T) {
			lines := make([]string, rapid.IntRange(0, 30).Draw(t, "lines"))
			for i := range lines {
				if lines[i] = fmt.Sprintf("line %d\n", i); repeats && i%4 == 3 {
					lines[i] = "}\n"
				}
			}
			base, ours, theirs := strings.Join(lines, ""), edited(t, lines, "ours"), edited(t, lines, "theirs")
			got, clean := Merge(base, ours, theirs)
			if !clean {
				return
			}
			accepted++
			want, gitClean := gitMerge(t, dir, base, ours, theirs)
			if gitClean && got != want || !gitClean && !adjacent(base, ours, theirs) {
				t.Fatalf("accepted as\n%s\nbut git gives\n%s", got, want)
			}
			for line := range strings.Lines(ours + theirs) {
				if !strings.Contains(base, line) && strings.Count(got, line) != 1 {
					t.Fatalf("%q is not there exactly once in\n%s", line, got)
				}
			}
		})
	}
	if accepted < 50 {
		t.Errorf("only %d merges were clean", accepted)
	}
}

func TestMergeAlwaysGivesText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, ours, theirs := smallText().Draw(t, "base"), smallText().Draw(t, "ours"), smallText().Draw(t, "theirs")
		one, clean := Merge(base, ours, theirs)
		if other, cleanToo := Merge(base, theirs, ours); clean != cleanToo || clean && one != other {
			t.Fatalf("the order of the sides matters: %q, %v and %q, %v", one, clean, other, cleanToo)
		}
	})
}
