package markdown

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	ordinary = []string{
		"If a < b, x<5 and <-done, see [this](a.go) or <https://example.com/a>!",
		"Use `List<T>`, `A<B | C>` and ``vec![`a`]``.",
		"```html\n<img src=x>\n![a](b)\n```\n",
		"1. Run:\n   ```sh\n   cat <in\n   ```\n2. Done",
		"```go\nif a <b {",
	}
	live = map[string]string{
		"![a](u) <img src=u>":                   "`![a](u)` `<img src=u>`",
		"A Map<K, List<V>> or vec![1], if a<b.": "A `Map<K, List<V>>` or `vec![1]`, if `a<b`.",
		"\\a<b> `c`<d> <e>`f` www.a.b/<g>":      "\\a`<b>` `c`\\<d> \\<e>`f` www.a.b/\\<g>",
		"`a\n` ![a](u) `":                       "\\`a\n` ![a](u) `",
		"    ```\n![a](u)":                      "```\n![a](u)\n```\n",
		"> ```\n![a](u)":                        "> \\`\\`\\`\n`![a](u)`",
		"|a|b|\n|-|-|\n|`a|b` <i>|":             "|a|b|\n|-|-|\n|`a|b` \\<i>|",
		"- ~~~\n  a":                            "- \\~~~\n  a",
		"```\ra\r```\r<b>":                      "```\na\n```\n`<b>`",
		"[a](`) ![a](u) `":                      "[a](\\`) !\\[a](u) \\`",
		"|a|b|\n|-|-|\n|`|![a](u)`|":            "|a|b|\n|-|-|\n|\\`|!\\[a](u)\\`|",
		"```\n\t```\n![a](u)\n```\n<script>a":   "``````\n\t```\n![a](u)\n``````\n`<script>`a",
	}
)

func TestInert(t *testing.T) {
	for _, doc := range ordinary {
		require.Equal(t, doc, Inert(doc))
	}
	for doc, want := range live {
		require.Equal(t, want, Inert(doc), doc)
	}
}

func TestBlocks(t *testing.T) {
	blocks := Blocks("a\n```go x\nb\n    ```\n```\n```c```\n  ~~~\n  d")
	require.Len(t, blocks, 2)
	require.Equal(t, []any{"go", "b\n    ```\n", true}, []any{blocks[0].Language, blocks[0].Code, blocks[0].Closed})
	require.Equal(t, []any{"", "  d", false}, []any{blocks[1].Language, blocks[1].Code, blocks[1].Closed})
	require.Equal(t, "  ~~~\n  d\n  ~~~", Close("  ~~~\n  d"))
}

func TestOtherPeoplesTextStaysText(t *testing.T) {
	require.Equal(t, "a_b `<i>` [c] `__init__.py`, `go test` `` `![a](u) `` `*.go`.", Line("a_b\n<i>  [c] __init__.py, `go test` `![a](u) *.go."))
	require.Equal(t, "> a\n> `<i>`\n", Quote("a\n<i>\n"))
}

func FuzzMarkdown(f *testing.F) {
	for doc := range live {
		f.Add(doc)
	}
	f.Fuzz(func(t *testing.T, doc string) {
		require.Equal(t, doc, Prose(doc, func(s string) string { return s }))
		blocks := Blocks(Fenced("go", doc))
		require.Len(t, blocks, 1)
		require.Equal(t, strings.TrimSuffix(doc, "\n")+"\n", blocks[0].Code)
		for _, b := range Blocks(Close(doc)) {
			require.True(t, b.Closed)
		}
		Prose(Inert(doc), func(prose string) string {
			if !strings.Contains(prose, "`") {
				require.NotRegexp(t, `!\[|(^|[^\\])<img`, prose)
			}
			return prose
		})
	})
}
