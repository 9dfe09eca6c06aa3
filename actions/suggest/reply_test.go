package suggest

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/document"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

func positionIn(name, content string) (position, bool) {
	before, after, _ := strings.Cut(content, "▮")
	return positionAt(document.Snapshot{Path: name, Language: codelens.Detect(name, ""), Text: text.New(before + after)}, len(before))
}

func tagged(lines string) string { return "<suggestion>\n" + lines + "\n</suggestion>\n" }

func TestARightReplyFits(t *testing.T) {
	const top, end = "package a\n\nfunc f() error {\n", "\n\treturn nil\n}\n"
	for name, c := range map[string]struct{ line, reply, want string }{
		"the rest of a word":         {"\tsum := to▮", "\tsum := total(prices)", "\tsum := total(prices)"},
		"a space at the join":        {"\tsum :=▮", "\tsum := 0", "\tsum := 0"},
		"a blank line":               {"\t▮", "\tsum := 0", "\tsum := 0"},
		"a line with no indentation": {"▮", "\tsum := 0", "\tsum := 0"},
		"before a closer":            {"\tg(▮)", "\tg(h(1), 2)", "\tg(h(1), 2)"},
		"a closer left out":          {"\tg(▮)", "\tg(h(1)", "\tg(h(1))"},
		"a bracket in a string":      {"\tg(▮)", "\tg(\"(\")", "\tg(\"(\")"},
		"in quotes":                  {"\tg(\"я😀▮\")", "\tg(\"я😀!\", 1)", "\tg(\"я😀!\", 1)"},
		"past a closer":              {"\tif g(▮)", "\tif g(1) {\n\t\treturn err\n\t}", "\tif g(1) {\n\t\treturn err\n\t}"},
		"opening a block":            {"\tif g(▮)", "\tif g(1) {", "\tif g(1) {"},
		"between braces":             {"\tif x {▮}", "\tif x {\n\t\tg()\n\t}", "\tif x {\n\t\tg()\n\t}"},
		"the next lines again":       {"\tsum▮", "\tsum := 0\n\n\treturn nil\n}", "\tsum := 0"},
		"a like line deeper":         {"\tif x ▮", "\tif x {\n\t\treturn nil\n\t}", "\tif x {\n\t\treturn nil\n\t}"},
		"spaces for tabs":            {"\tif x ▮", "    if x {\n        g()\n    }", "\tif x {\n\t\tg()\n\t}"},
		"mixed indentation":          {"\tif x ▮", "\tif x {\n        g()\n\t}", "\tif x {"},
		"no indentation":             {"\tif x ▮", "if x {\n\tg()\n}", "\tif x {"},
		"CRLF":                       {"\tif x ▮", "\tif x {\r\n\t\tg()\r\n\t}\r", "\tif x {\n\t\tg()\n\t}"},
		"the user's own markup":      {"\tg(\"<think>\", ▮)", "\tg(\"<think>\", 1)", "\tg(\"<think>\", 1)"},
		"a comment":                  {"\t// Adds ▮", "\t// Adds up the prices.", "\t// Adds up the prices."},
	} {
		t.Run(name, func(t *testing.T) {
			at, _ := positionIn("a.go", top+c.line+end)
			edit, understood := read(at, tagged(c.reply))
			require.True(t, understood)
			require.Equal(t, top+c.want+end, at.file.Text.Apply(edit).String())
		})
	}
}

func TestADoubtfulReplyShowsNothing(t *testing.T) {
	const good = "    total = sum(prices)"
	for name, c := range map[string]struct{ line, reply string }{
		"cut":                  {"    total▮", "<suggestion>\n    total = sum(pri"},
		"cut in the tag":       {"    total▮", "<suggestion>\n" + good + "\n</sugg"},
		"no tags":              {"    total▮", good},
		"prose before":         {"    total▮", "Here it is:\n" + tagged(good)},
		"prose after":          {"    total▮", tagged(good) + "This adds them up."},
		"prose inside":         {"    ▮", tagged("    I cannot tell what should go here.")},
		"prose below":          {"    total▮", tagged(good + "\n\nThis adds up the prices.")},
		"a fence around":       {"    total▮", "```\n" + tagged(good) + "```"},
		"a fence inside":       {"▮", tagged("```python\n" + good + "\n```")},
		"reasoning":            {"    total▮", "<think>A sum.</think>" + tagged(good)},
		"reasoning inside":     {"▮", tagged("<think>A sum.</think>\n" + good)},
		"two":                  {"    total▮", tagged(good) + tagged(good)},
		"the cursor's mark":    {"    total▮", tagged("    total<|cursor|> = 1")},
		"another line":         {"    total▮", tagged("    count = 1")},
		"only the rest":        {"    total▮", tagged(" = sum(prices)")},
		"the next line":        {"    ret▮", tagged("    return total")},
		"less indentation":     {"    ▮", tagged("total = 1")},
		"a tab among spaces":   {"▮", tagged("\ttotal = 1")},
		"an elision":           {"    total▮", tagged(good + "\n    # ... the rest")},
		"an escape character":  {"    total▮", tagged("    total = '\x1b[2J'")},
		"reordering":           {"    total▮", tagged("    total = 1 # \u202e")},
		"escaped":              {"    total▮", tagged("    total = a &lt; b")},
		"what follows is lost": {"    total = ▮ + tax", tagged("    total = 1")},
		"an open bracket":      {"    g(▮)", tagged("    g(h(i(1)")},
		"a whole file":         {"    total▮", tagged(good + strings.Repeat("\n    g()", 30))},
		"empty":                {"    total▮", "<suggestion></suggestion>"},
		"nothing new":          {"    total▮", tagged("    total")},
	} {
		t.Run(name, func(t *testing.T) {
			at, _ := positionIn("a.py", "def f(prices):\n"+c.line+"\n    return total\n")
			edit, _ := read(at, c.reply)
			require.Empty(t, edit.New)
		})
	}
}

func TestPlacesWithNoSuggestion(t *testing.T) {
	for content, want := range map[string]bool{"to▮tal": false, "я▮я": false, "to▮(": true, "(▮tal": true, "▮": true, strings.Repeat("a ", 300) + "▮": false} {
		_, usable := positionIn("a.go", content)
		require.Equal(t, want, usable, content)
	}
}

// Whatever the reply, a suggestion only adds to the text, at the cursor.
func FuzzRead(f *testing.F) {
	f.Add("\tg(", ")\n}\n", "\tg(1) {\n\t}")
	f.Add("  ", "", "\t\n\n x")
	f.Fuzz(func(t *testing.T, before, after, reply string) {
		at, usable := positionIn("a.go", strings.ReplaceAll(before, "▮", "")+"▮"+after)
		if !usable || !utf8.ValidString(before) || !utf8.ValidString(after) {
			return
		}
		edit, _ := read(at, tagged(reply))
		if edit.New == "" {
			return
		}
		require.Equal(t, at.offset, edit.Start)
		rest := edit.New
		for _, r := range at.file.Text.Slice(edit.Start, edit.End) {
			var found bool
			_, rest, found = strings.Cut(rest, string(r))
			require.True(t, found)
		}
	})
}
