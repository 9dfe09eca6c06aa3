package repeat_test

import (
	"flag"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/repeat"
	"opencode-lsp/internal/text"
)

// typeOver replaces the first old from a marker on, or inserts after the marker.
func typeOver(now *text.Text, changes []repeat.Change, marker, old, typed string) (*text.Text, []repeat.Change) {
	from := strings.Index(now.String(), marker)
	at := from + len(marker)
	if old != "" {
		at = from + strings.Index(now.String()[from:], old)
	}
	return learn(now, changes, text.Edit{Span: text.Span{Start: at, End: at + len(old)}, New: typed})
}

func learn(before *text.Text, changes []repeat.Change, e text.Edit) (*text.Text, []repeat.Change) {
	now := before.Apply(e)
	if c, ok := repeat.Learn(before, now, text.Span{Start: e.Start, End: e.Start + len(e.New)}); ok {
		return now, append(changes, c)
	}
	return now, nil
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		name, file, text string
		typed            [][3]string // a marker, the old text and the new
		want             []string    // each line that is offered, as it would be
	}{
		{
			"a local name, in its function and only in code", "a.go",
			"package a\n\nfunc A() int {\n\tn := 0 // n counts\n\tn += x.n\n\tprint(\"n\", nn)\n\treturn n\n}\n\nfunc B(n int) {}\n",
			[][3]string{{"\tn :=", "n", "größe"}}, []string{"\tgröße += x.n", "\treturn größe"},
		},
		{
			"a local name that another function has", "a.go",
			"package a\n\nfunc A() string {\n\tu, err := f()\n\treturn u.Path\n}\n\nfunc B(got, u int) {}\n",
			[][3]string{{"\tu, err", "u", "got"}}, []string{"\treturn got.Path"},
		},
		{
			"no more, once a local name is done", "a.go",
			"package a\n\n// B takes h.\nfunc B(h, next int) {}\n\nfunc A() int {\n\th := 1\n\treturn h\n}\n",
			[][3]string{{"\th :=", "h", "next"}, {"return ", "h", "next"}}, nil,
		},
		{
			"a function's name, below first and then above", "a.py",
			"def top():\n    return load(1)\n\ndef load(n):\n    return n\n\nx = load(2)\n",
			[][3]string{{"def load", "load", "read"}}, []string{"x = read(2)", "    return read(1)"},
		},
		{
			"a field", "a.ts",
			"class A {\n  f(size: number) {\n    this.size = size;\n    return other.size;\n  }\n}\n",
			[][3]string{{"this.", "size", "length"}}, []string{"    return other.length;"},
		},
		{
			"one name that the file has for another is no rename", "a.go",
			"package a\n\nfunc A(x, y int) int {\n\tz := x * 2\n\treturn x + y + z\n}\n",
			[][3]string{{"z := ", "x", "y"}}, nil,
		},
		{
			"another function to call", "a.js",
			"console.log(a);\nconsole.error(b);\nconsole.log(c);\n",
			[][3]string{{"", "console.log", "logger.info"}}, []string{"logger.info(c);"},
		},
		{"an insertion, once", "a.go", "f(a)\nf(b)\nf(c)\n", [][3]string{{"f(", "", "ctx, "}}, nil},
		{
			"an insertion, twice", "a.go", "f(a)\nf(b)\ng(c)\nf(d)\nff(e)\n",
			[][3]string{{"f(", "", "ctx, "}, {"a)\nf(", "", "ctx, "}}, []string{"f(ctx, d)"},
		},
		{
			"twice on one line", "a.go", "package a\n\nfunc A(n int) int { return n * n }\n",
			[][3]string{{"A(", "n", "side"}, {" n *", "n", "side"}}, []string{"func A(side int) int { return side * side }"},
		},
		{"indentation", "a.py", "if a:\n  b()\nif a:\n  b()\n", [][3]string{{":\n", "", "  "}}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			var changes []repeat.Change
			now := text.New(c.text)
			for _, typed := range c.typed {
				now, changes = typeOver(now, changes, typed[0], typed[1], typed[2])
			}
			var offered []string
			for _, e := range repeat.Find(repeat.File{Text: now.String(), Language: codelens.Detect(c.file, "")}, changes) {
				line := now.Apply(e).LineSpan(now.Line(e.Start))
				offered = append(offered, now.Apply(e).Slice(line.Start, line.End))
			}
			require.Equal(t, c.want, offered)
		})
	}
}

func TestOffersAreWholeAndApart(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	piece := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "é", "世", " ", "\n", "(", ")", ".", "\"", "😀"}), 0, 30), func(s []string) string { return strings.Join(s, "") })
	rapid.Check(t, func(t *rapid.T) {
		var changes []repeat.Change
		now := text.New(strings.Repeat(piece.Draw(t, "text"), 3))
		for range 4 {
			runes := []rune(now.String())
			start := rapid.IntRange(0, len(runes)).Draw(t, "start")
			end := min(len(runes), start+rapid.IntRange(0, 3).Draw(t, "length"))
			e := text.Edit{Span: text.Span{Start: len(string(runes[:start])), End: len(string(runes[:end]))}, New: rapid.SampledFrom([]string{"", "c", "è", "\n", "a.c"}).Draw(t, "new")}
			now, changes = learn(now, changes, e)
			made := now
			for edits := repeat.Find(repeat.File{Text: now.String(), Language: codelens.Detect("a.go", "")}, changes); len(edits) > 0; edits = repeat.After(edits[1:], edits[0]) {
				require.Equal(t, changes[len(changes)-1].Old, made.Slice(edits[0].Start, edits[0].End))
				made = made.Apply(edits[0])
				require.True(t, utf8.ValidString(made.String()))
			}
		}
	})
}
