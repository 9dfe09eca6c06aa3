package chat_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/command"
	"opencode-lsp/internal/testenv/fake"
)

func TestApplyIsOfferedOnlyOnABlockThatCouldReplaceTheTarget(t *testing.T) {
	const (
		python = "class Cart:\n    def total(self):\n        result = 0\n        for item in self.items:\n            result += item.price\n        return result\n"
		script = "export class Cart {\n  total(): number {\n    let sum = 0;\n    for (const item of this.items) sum += item.price;\n    return sum;\n  }\n}\n"
		build  = "set -e\ngo build -o dist/shop ./cmd/shop\ntar -czf shop.tgz dist\n"
	)
	for _, c := range []struct {
		file, source string
		first, last  int
		block        string
		offered      bool
	}{
		{"a.py", python, 2, 2, "python\ndef total(self):\n    return sum(item.price for item in self.items)", true},
		{"a.py", python, 2, 2, "\n    def total(self):\n        return sum(item.price for item in self.items)", true},
		{"a.py", python, 2, 2, "py\n    def subtotal(self):\n        return sum(item.price for item in self.items)", true},
		{"a.py", python, 2, 2, "py\ndef subtotal(self):\n    return sum(item.price for item in self.items)", false}, // it would leave the class empty
		{"a.py", python, 2, 2, "python\ncart = Cart()\nprint(cart.total())", false},
		{"a.py", python, 2, 2, "python\n>>> cart.total()\n3", false},
		{"a.py", python, 2, 2, "python\ndef test_total():\n    assert Cart().total() == 0", false},
		{"a.py", python, 2, 2, "python\nfor item in self.items:\n    result += item.price", false},
		{"a.py", python, 2, 2, "\nTraceback (most recent call last):\n  File \"a.py\", line 5, in total\n    result += item.price\nTypeError: no", false},
		{"a.py", python, 4, 5, "python\nresult += sum(item.price for item in self.items)", true},
		{"a.py", python, 4, 5, "\npip install pytest", false},
		{"a.ts", script, 2, 2, "TypeScript\ntotal(): number {\n  return this.items.reduce((sum, item) => sum + item.price, 0);\n}", true},
		{"a.ts", script, 2, 2, "ts\nconst due = new Cart().total();", false},
		{"a.ts", script, 2, 2, "ts\ndescribe('total', () => {\n  it('is 0', () => expect(new Cart().total()).toBe(0));\n});", false},
		{"a.ts", script, 2, 2, "diff\n-    let sum = 0;\n+    let sum = 1;", false},
		{"a.sh", build, 2, 3, "sh\ngo build -trimpath -o dist/shop ./cmd/shop\ntar -czf shop.tgz dist", true},
		{"a.sh", build, 2, 3, "sh\nchmod +x a.sh && ./a.sh", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := fake.New(t)
			e.Replies("Try:\n\n```" + c.block + "\n```")
			at, err := e.Documents.AtLines(e.File(c.file, c.source), c.first, c.last)
			require.NoError(t, err)
			require.NoError(t, e.Run(t.Context(), at, command.Action{Name: "explain"}))
			require.NoError(t, e.Do(command.Chat{}))
			first := e.Lenses(e.Snapshot(openDocument(t, e, "").Path))[0].Offers[0].Title
			if strings.HasPrefix(first, "Apply") != c.offered {
				t.Errorf("offered is not %t for %s", c.offered, c.block)
			}
		})
	}
}
