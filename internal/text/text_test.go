package text

import (
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still name another
	os.Exit(m.Run())
}

func TestTextMatchesAString(t *testing.T) {
	piece := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.SampledFrom([]string{"", "a", "\n", "я😀\n", "line of text\n"}).Draw(t, "piece"), rapid.SampledFrom([]int{1, 3, 2000}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		want := piece.Draw(t, "start")
		got := New(want)
		for range 12 {
			start := rapid.IntRange(0, len(want)).Draw(t, "start")
			e := Edit{Span{start, rapid.IntRange(start, len(want)).Draw(t, "end")}, piece.Draw(t, "new")}
			older, was := got, want
			got, want = got.Apply(e), Apply(want, e)
			if got.Slice(0, len(want)+5) != want || got.Len() != len(want) || older.String() != was {
				t.Fatalf("the texts differ after %v", e.Span)
			}
			at := rapid.IntRange(0, len(want)).Draw(t, "at")
			line := strings.Count(want[:at], "\n")
			span := Span{LineStart(want, at), at + len(strings.SplitN(want[at:], "\n", 2)[0])}
			if got.Line(at) != line || got.LineSpan(line) != span || got.Head(at) != want[span.Start:at] {
				t.Fatalf("offset %d is on line %d, %v; want %d, %v", at, got.Line(at), got.LineSpan(line), line, span)
			}
		}
	})
}

func smallText() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "é", "è", "😀", "😁", "\n", "\n", "}\n"}), 0, 25).Draw(t, "parts"), "")
	})
}

func TestDiffIsWholeLinesAndRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := smallText().Draw(t, "before"), smallText().Draw(t, "after")
		edits := Diff(before, after)
		var narrow []Edit
		for _, e := range edits {
			if e.Start != LineStart(before, e.Start) || e.End != LineStart(before, e.End) && e.End != len(before) {
				t.Fatalf("%v is not of whole lines", e)
			}
			n := Narrow(before, e)
			if !utf8.ValidString(n.New) || !utf8.ValidString(before[n.Start:n.End]) {
				t.Fatalf("%v splits a rune", n)
			}
			narrow = append(narrow, n)
		}
		if Apply(before, edits...) != after || Apply(before, narrow...) != after {
			t.Fatalf("%v does not make the new text", edits)
		}
	})
}

func TestDiffOfManyDistinctLines(t *testing.T) {
	var b strings.Builder
	for i := range 70_000 { // past the surrogates, when lines are numbered as runes
		b.WriteString(string(rune('a'+i%26)) + strings.Repeat("x", i%7) + string(rune(0x4e00+i/26)) + "\n")
	}
	before := b.String()
	after := "first\n" + before[:len(before)/2] + before[NextLine(before, len(before)/2):] + "last\n"
	if edits := Diff(before, after); len(edits) != 3 || Apply(before, edits...) != after {
		t.Errorf("got %d edits, want 3 that make the new text", len(edits))
	}
}

func TestFollow(t *testing.T) {
	for name, c := range map[string]struct {
		edit Edit
		want Span
	}{
		"before":         {Edit{Span{0, 2}, "x"}, Span{9, 19}},
		"at its start":   {Edit{Span{10, 10}, "xx"}, Span{12, 22}},
		"inside":         {Edit{Span{12, 13}, "xxx"}, Span{10, 22}},
		"at its end":     {Edit{Span{20, 20}, "xx"}, Span{10, 20}},
		"over its start": {Edit{Span{8, 12}, "x"}, Span{8, 17}},
		"over all of it": {Edit{Span{5, 25}, ""}, Span{5, 5}},
	} {
		if got := Follow(Span{10, 20}, []Edit{c.edit}); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestRespellKeepsWhatDidNotChange(t *testing.T) {
	for _, c := range []struct{ raw, plain, want string }{
		{"a\r\nb\r\n", "a\nx\ny\nb\n", "a\r\nx\r\ny\r\nb\r\n"},
		{"\uFEFFa\nb", "x\nb", "\uFEFFx\nb"},
		{"a\r\nb\nc\r\nd\r\n", "a\nb\nc\ne\n", "a\r\nb\nc\r\ne\r\n"},
		{"", "a\n", "a\n"},
	} {
		if got := Respell(c.raw, c.plain); got != c.want {
			t.Errorf("Respell(%q, %q) = %q, want %q", c.raw, c.plain, got, c.want)
		}
	}
}

func TestUnified(t *testing.T) {
	const want = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n-b\n+x\n c\n"
	if got := Unified("a/f", "b/f", "a\nb\nc\n", "a\nx\nc\n"); got != want {
		t.Errorf("got\n%s", got)
	}
}
