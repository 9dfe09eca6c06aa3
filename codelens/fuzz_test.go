package codelens

import (
	"flag"
	"strings"
	"testing"

	"opencode-lsp/internal/text"
)

var (
	rounds       = flag.Int("rounds", 6, "of random edits for each sample")
	pathological = flag.Int("pathological", 20<<10, "bytes of each pathological input")
)

// check holds for any text at all.
func check(t *testing.T, path, src string) {
	x := open(path, src)
	defer x.Close()
	within := func(inner, outer text.Span) bool {
		return outer.Start <= inner.Start && inner.Start <= inner.End && inner.End <= outer.End
	}
	whole, previous := text.Span{End: len(src)}, 0
	for _, d := range x.Definitions() {
		if !within(d.Span, whole) || !within(d.NameSpan, d.Span) || d.Span.Start < previous || d.Name != src[d.NameSpan.Start:d.NameSpan.End] {
			t.Fatalf("definition %+v", d)
		}
		previous = d.Span.Start
	}
	for i, d := range x.Directives() {
		if !within(d.Span, whole) || !within(d.Target, whole) || !strings.Contains(strings.ToLower(src[d.Span.Start:d.Span.End]), "ai") {
			t.Fatalf("directive %+v", d)
		}
		if i > 0 {
			continue
		}
		if at, ok := x.DirectiveAt(d.Span.Start); !ok || at != d {
			t.Fatalf("on the line of %+v: %+v, %t", d, at, ok)
		}
	}
	comments, literals := x.language.NonCode(src)
	for _, s := range append(comments, literals...) {
		if !within(s, whole) {
			t.Fatalf("literal %v", s)
		}
	}
	x.Generated()
	if err := x.language.Breaks(src, src); err != nil {
		t.Fatalf("no change, and yet %v", err)
	}
}

func seed(f *testing.F) {
	for _, sample := range samples(f) {
		for i := range languages {
			if Detect(sample.Name, "") == &languages[i] {
				f.Add(uint8(i), string(sample.Data))
			}
		}
	}
}

// FuzzScanner runs the scanner on every language, those with a grammar too.
func FuzzScanner(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, row uint8, src string) {
		l := &languages[int(row)%len(languages)]
		if l.outline == nil {
			return
		}
		for _, found := range scan(l, src, 0) {
			if found.span.Start > found.span.End || found.span.End > len(src) || found.name.End > len(src) {
				t.Fatalf("%s: %+v", l.ID, found)
			}
		}
	})
}

func FuzzComments(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, row uint8, src string) {
		name := strings.Fields(languages[int(row)%len(languages)].files)[0]
		check(t, name, src)
	})
}

func FuzzDeclarations(f *testing.F) {
	for _, seed := range []string{"const (\n\tA = 1\n)\ntype T struct{ a, b int }\nfunc (t T) M() {}", "class A(B):\n  '''x'''\n  def f(self):\n    self.x = 1\n", "export type A = {\n  b?: 1\n}\nclass C<\n T> {\n #d(\n) {}\n}", "impl<T> X for Y {\n fn a() {}\n}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, src string) {
		for _, name := range []string{"a.go", "a.py", "a.ts", "a.rs", "a.cpp", "a.rb"} {
			l := Detect(name, "")
			for i, d := range l.Declarations(src, l.Masked(src)) {
				if d.Head.Start > d.Head.End || d.Head.End > d.End || d.End > len(src) || d.Doc.Start > d.Doc.End || d.Parent >= i {
					t.Fatalf("%s: %+v", name, d)
				}
			}
		}
	})
}
