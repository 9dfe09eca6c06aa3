package rewrite

import (
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

func TestFind(t *testing.T) {
	for name, c := range map[string]struct{ in, find, replace, want string }{
		"exact, before a near match": {"a = “x”\na = \"x\"\n", `a = "x"`, `a = "y"`, "a = “x”\na = \"y\"\n"},
		"trailing spaces stay":       {"one  \ntwo\n", "one\ntwo", "one\n2", "one  \n2\n"},
		"trailing spaces too many":   {"one\ntwo\n", "one \ntwo", "one \n2", "one\n2\n"},
		"curly quotes stay":          {"say(“it’s”, 1)\n", `say("it's", 1)`, `say("it's", 2)`, "say(“it’s”, 2)\n"},
		"a pair of quotes matches":   {"error(\"a b:\", e)\n", "error(“a b:”, e)", "warn(“a:”, e)", "warn(\"a:\", e)\n"},
		"a no-break space stays":     {"10\u00a0km, far\n", "10 km, far", "10 km, near", "10\u00a0km, near\n"},
		"indentation is no detail":   {"if a:\n\tb\n", "if a:\n    b", "if a:\n    c", "if a:\n\tb\n"},
	} {
		require.Equal(t, c.want, text.Apply(c.in, Find(c.in, c.find, c.replace, 2)...), name)
	}
	require.Len(t, Find("aaa", "aa", "b", 2), 2, "matches that overlap leave open which was meant")
	require.Len(t, Find("aaa", "aa", "b", -1), 1)
}

func TestCombine(t *testing.T) {
	for name, c := range map[string]struct{ base, ours, theirs, want string }{
		"new_test.go": {
			ours:   "package p\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {\n\ta()\n}\n",
			theirs: "package p\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\n// TestB tests b.\nfunc TestB(t *testing.T) {\n\tb(os.Args)\n}\n",
			want:   "package p\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestA(t *testing.T) {\n\ta()\n}\n\n// TestB tests b.\nfunc TestB(t *testing.T) {\n\tb(os.Args)\n}\n",
		},
		"test_class.py": {
			base:   "import m\n\n\nclass TestM:\n    def test_old(self):\n        pass\n",
			ours:   "import m\n\n\nclass TestM:\n    def test_old(self):\n        pass\n\n    def test_a(self):\n        m.a()\n",
			theirs: "import m\nimport pytest\n\n\nclass TestM:\n    def test_old(self):\n        pass\n\n    @pytest.mark.slow\n    def test_b(self):\n        m.b()\n",
			want:   "import m\nimport pytest\n\n\nclass TestM:\n    def test_old(self):\n        pass\n\n    def test_a(self):\n        m.a()\n\n    @pytest.mark.slow\n    def test_b(self):\n        m.b()\n",
		},
		"names.test.ts": {
			ours:   "import { a } from './m';\n\ntest('a', () => {\n  a();\n});\n",
			theirs: "import { b } from './m';\n\ntest('b', () => {\n  b();\n});\n",
			want:   "import { a, b } from './m';\n\ntest('a', () => {\n  a();\n});\n\ntest('b', () => {\n  b();\n});\n",
		},
		"same_name_test.go": {
			ours:   "package p\n\nfunc TestA() {\n\ta()\n}\n",
			theirs: "package p\n\nfunc TestA() {\n\tb()\n}\n",
		},
		"prose.md": {ours: "One.\n", theirs: "Two.\n"},
	} {
		got, ok := Combine(codelens.Detect(name, ""), c.base, c.ours, c.theirs)
		if require.Equal(t, c.want != "", ok, name); ok {
			require.Equal(t, c.want, got, name)
		}
	}
}
