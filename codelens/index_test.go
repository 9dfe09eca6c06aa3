package codelens

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"opencode-lsp/internal/text"
)

func (x *Index) replace(start, end int, with string) {
	e := text.Edit{Span: text.Span{Start: start, End: end}, New: with}
	x.Edit(x.text.Apply(e), e)
}

func sameAsFresh(t *testing.T, x *Index) {
	t.Helper()
	fresh := open(x.path, x.text.String())
	if got, want := x.Definitions(), fresh.Definitions(); !slices.Equal(got, want) {
		t.Fatalf("%s: definitions\n%v\nwant\n%v\nin %q", x.path, got, want, x.text.String())
	}
	if got, want := x.Directives(), fresh.Directives(); !slices.Equal(got, want) || !slices.Equal(x.starts, fresh.starts) {
		t.Fatalf("%s: directives %v, cuts %v\nwant %v, %v\nin %q", x.path, got, x.starts, want, fresh.starts, x.text.String())
	}
}

var keystrokes = []string{"", "", "x", " ", "\n", "\n\n", "{", "}", "(", ")", `"`, "'", "`", `"""`, "/*", "*/", "//", "#", "@", ";", "é", "\\", "<<A\n", "\nA\n", "// ai: x\n", "# ai: x\n"}

func TestEditsGiveWhatAFreshParseGives(t *testing.T) {
	for n, f := range samples(t) {
		random := rand.New(rand.NewPCG(1, uint64(n)))
		for range *rounds {
			x := open(f.Name, strings.Repeat(string(f.Data), 1+random.IntN(5)))
			for range 12 {
				start := random.IntN(x.text.Len() + 1)
				if random.IntN(3) == 0 {
					start = x.text.LineStart(x.text.Line(start))
				}
				with := keystrokes[random.IntN(len(keystrokes))]
				if random.IntN(8) == 0 {
					from := random.IntN(len(f.Data))
					with = string(f.Data[from:min(len(f.Data), from+80)])
				}
				x.replace(start, min(x.text.Len(), start+[]int{0, 0, 1, 1, 5, 90}[random.IntN(6)]), with)
				switch random.IntN(3) {
				case 0:
					sameAsFresh(t, x)
				case 1:
					x.Around(random.IntN(x.text.Len() + 1))
				}
			}
			sameAsFresh(t, x)
			x.Close()
		}
	}
}

// units are ten lines each; %d makes a name unique. Their header opens a file.
var units = []struct{ path, header, unit, footer string }{
	{"a.go", "package p\n\n", "// F sums.\nfunc F%d(items []int) int {\n\ttotal := 0\n\tfor _, item := range items {\n\t\ttotal += item * 2\n\t}\n\tlog(\"sum\", total)\n\treturn total\n}\n\n", ""},
	{"a.py", "", "@cached\ndef f%d(items):\n    \"\"\"Sums.\"\"\"\n    total = 0\n    for item in items:\n        total += item * 2\n    log(\"sum\", total)\n    return total\n\n\n", ""},
	{"a.ts", "", "/** Sums. */\nexport function f%d(items: number[]): number {\n  let total = 0;\n  for (const item of items) {\n    total += item * 2;\n  }\n  log(\"sum\", total);\n  return total;\n}\n\n", ""},
	{"class.java", "class A {\n", "  /** Sums. */\n  int f%d(int[] items) {\n    int total = 0;\n    for (int item : items) {\n      total += item * 2;\n    }\n    log(\"sum\", total);\n    return total;\n  }\n\n", "}\n"},
	{"class.py", "class A:\n", "    @cached\n    def f%d(items):\n        \"\"\"Sums.\"\"\"\n        total = 0\n        for item in items:\n            total += item * 2\n        log(\"sum\", total)\n        return total\n\n\n", ""},
	{"class.ts", "export class A {\n", "  @cached\n  f%d(items: number[]): number {\n    let total = 0;\n    for (const item of items) {\n      total += item * 2;\n    }\n    log(\"sum\", total);\n    return total;\n  }\n\n", "}\n"},
}

// long returns a file of some lines, and a place to type in the middle of it.
func long(unit, lines int) (src string, middle int) {
	u := units[unit]
	parts := []string{u.header}
	for i := range lines / 10 {
		parts = append(parts, fmt.Sprintf(u.unit, i))
	}
	src = strings.Join(parts, "") + u.footer
	return src, len(src)/2 + strings.Index(src[len(src)/2:], " * 2")
}

// A long class keeps its tree. Tree-sitter may recover from an error in another
// way than a fresh parse would, so each broken state is mended before comparing.
func TestEditsInALongClass(t *testing.T) {
	for n, u := range units {
		src, _ := long(n, 400)
		x, random := open(u.path, src), rand.New(rand.NewPCG(2, uint64(n)))
		for i := range 5 * *rounds {
			at, key := random.IntN(x.text.Len()), keystrokes[random.IntN(len(keystrokes))]
			x.replace(at, at, key)
			x.Definitions()
			x.replace(at, at+len(key), "")
			if random.IntN(2) == 0 {
				x.Definitions()
			}
			definitions := open(u.path, x.text.String()).Definitions()
			d := definitions[1+random.IntN(len(definitions)-1)]
			if at := x.text.LineStart(x.text.Line(d.Span.Start)); i%2 == 0 {
				x.replace(at, at, fmt.Sprintf(u.unit, 1000+i))
			} else {
				x.replace(d.NameSpan.End, d.NameSpan.End, "x")
			}
			sameAsFresh(t, x)
		}
		x.Close()
	}
}

func TestAKeystrokeReparsesOneRegion(t *testing.T) {
	for n, u := range units[:3] {
		src, at := long(n, 1000)
		x := open(u.path, src)
		x.Definitions()
		before := slices.Clone(x.regions)
		x.replace(at, at, "s")
		got, _ := x.Around(at)
		if want, ok := open(u.path, x.text.String()).Around(at); !ok || got != want || !x.unsplit {
			t.Errorf("%s: Around = %v, parsed again: %t; want %v from the shifted result", u.path, got, !x.unsplit, want)
		}
		x.Definitions()
		if fresh := slices.DeleteFunc(slices.Clone(x.regions), func(r *region) bool { return slices.Contains(before, r) }); len(fresh) != 1 || fresh[0].size > len(u.unit)+2 {
			t.Errorf("%s: parsed %d regions again, want one function", u.path, len(fresh))
		}
	}
}

func TestHalfTypedCodeKeepsEveryDefinition(t *testing.T) {
	for n, u := range units {
		src, at := long(n, 200)
		at = text.NextLine(src, at)
		want := open(u.path, src).Definitions()
		for _, typed := range []string{"call(1,", "if (x) {", `x = "abc`, "x = [", "x.", "x = `a", "call(a, {"} {
			e := text.Edit{Span: text.Span{Start: at, End: at}, New: strings.Repeat(" ", 12) + typed + "\n"}
			got := open(u.path, text.Apply(src, e)).Definitions()
			if !slices.EqualFunc(got, want, func(g, w Definition) bool {
				return g.Name == w.Name && g.Kind == w.Kind && g.Span == text.Follow(w.Span, []text.Edit{e})
			}) {
				t.Errorf("%s with %s: %d definitions of %d, or some have moved", u.path, typed, len(got), len(want))
			}
		}
	}
}

func TestAround(t *testing.T) {
	const src = "class A {\n1 m() {\n    2\n  }  3\n4\n} 5\n6\n"
	for mark, want := range map[string]string{"1": "m", "2": "m", "3": "m", "4": "A", "5": "A", "6": ""} {
		blanked := strings.NewReplacer("1", " ", "2", " ", "3", " ", "4", " ", "5", " ", "6", " ").Replace(src)
		if d, ok := open("a.js", blanked).Around(strings.Index(src, mark)); ok != (want != "") || d.Name != want {
			t.Errorf("at %s: %q, %t; want %q", mark, d.Name, ok, want)
		}
	}
}

// With -pathological 5000000 this also shows whether some step is quadratic.
func TestPathologicalInput(t *testing.T) {
	shapes := []string{"{", "(", "f(){", "a+", "`${", "/*\n\nclass A {}\n", "/[", "def a ", "func a(", "type (", "a<", "@a\n", "<<A\n\n", "/* ai: x */", "// ai: x\n", "// x\n", "\"${", "a.", "function a() {\n", "x = \\\n"}
	for _, path := range []string{"a.go", "a.ts", "a.py", "a.cs", "a.sh", "a.kt", "a.lua"} {
		for _, shape := range shapes {
			t.Run(path+" "+shape, func(t *testing.T) { check(t, path, strings.Repeat(shape, *pathological/len(shape))) })
		}
	}
}

func BenchmarkIndex(b *testing.B) {
	for n, u := range units {
		for _, lines := range []int{1000, 10_000, 100_000} {
			src, at := long(n, lines)
			name := fmt.Sprintf("%s/%d/", u.path, lines)
			b.Run(name+"first", func(b *testing.B) {
				for b.Loop() {
					open(u.path, src).Definitions()
				}
			})
			typing := func(ask func(x *Index)) func(*testing.B) {
				return func(b *testing.B) {
					x := open(u.path, src)
					defer x.Close()
					x.replace(at, at, "s")
					x.Definitions()
					for i := 0; b.Loop(); i++ {
						x.replace(at, at+1, "xs"[i%2:i%2+1])
						ask(x)
					}
				}
			}
			b.Run(name+"lenses", typing(func(x *Index) { x.Definitions(); x.Directives() }))
			b.Run(name+"action", typing(func(x *Index) { x.Around(at); x.DirectiveAt(at) }))
		}
	}
}
