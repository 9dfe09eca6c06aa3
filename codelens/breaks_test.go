package codelens

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestValidCodeBreaksNothing(t *testing.T) {
	for _, c := range []struct{ path, after string }{
		{"a.tsx", "const a = <p>A & B</p>"},
		{"a.tsx", "const a = <p>1) A & B, 5\" or `so :(</p>"},
		{"a.jsx", "const a = <p>A & B at http://x {b && (\n<i/>\n)}</p>"},
		{"a.ts", "const a = sql<Row[]>`select (`"},
		{"a.ts", "if (a) /[(]/.test(b)"},
		{"a.cpp", "void g(O o = {});\nint n = 1'000; auto s = R\"x(})x\";"},
		{"a.c", "#ifdef A\nvoid f(int a) {\n#else\nvoid f() {\n#endif\n}"},
		{"a.c", "#if 0\nit's (not code\n#endif\n#define OPEN {\n"},
		{"a.c", "#ifdef A\nif (a) {\n#endif\nf();\n#ifndef A\n#else\n}\n#endif"},
		{"a.h", "#define A(b) (/* c */ 1 + \\\n /* d\n */ (b)/*e*/) /* ( */\n#define S \"/*\""},
		{"a.rs", "fn f<'a>(c: &'a str) -> char { '{' }"},
		{"a.cs", `var a = $"{(b ? "(" : "")}{{";`},
		{"a.swift", `let a = /\(/; let b = "\(f(")"))"`},
		{"a.py", "a = f\"{d[\"(\"]}\"\nif a: b = \\\n  1\nc = {\n1:\n2}\n"},
		{"a.rb", "a = b.split /\\(/\nc = ?(\n"},
		{"a.sh", "case $a in\n  b) cat <<EOF\n{ it's\nEOF\n;;\nesac"},
		{"a.zsh", "for a (b c) print ${(U)a}"},
		{"a.json", "\ufeff// note\r\n{\"a\": [1,],} // end"},
		{"a.json", "// nothing yet"},
		{"a.json5", "{a: 'b'}"},
		{"a.yml", "a: !Ref b\n---\n- &c d\n- *c\n"},
		{"a.yml", "%YAML 1.2\n---\na: 1"},
		{"a.yml", "{{- if .Values.a }}\na: 1\n{{- end }}"},
		{"a.toml", "[a]\nb = {\n  c = 1,\n}"},
		{"a.vue", "<template><p>:) {</p></template>\n<script lang=\"coffee\">\n# {\n</script>"},
		{"a.md", "a :) ```"},
	} {
		assert.NoError(t, Detect(c.path, "").Breaks("", c.after), "%s: %s", c.path, c.after)
	}
}

func TestBreaks(t *testing.T) {
	for _, c := range []struct{ path, before, after, want string }{
		{"a.go", "package p", "package p\nHere it is", "line 2 has a syntax error (expected declaration, found Here)"},
		{"a.go", "", "package p\nfunc f() {", "line 2 has a syntax error"},
		{"a.json", "{}", "{\n\"a\": 1\n\"b\": 2}", "line 3"},
		{"a.yml", "a: ${{ b }}", "a: ${{ b }}\n---\nb:\n    c: 1\n  d: 2", "not valid YAML"},
		{"a.toml", "a = 1", "a = 1\nb = [", "line 2"},
		{"a.sh", "a", "a\nif b; then\n  c\n", "line 2"},
		{"a.sh", "a", "a\n}\n", "line 2"},
		{"a.cpp", "void g(O o = {}) {}", "void g(O o = {}) {}\n}", "line 2 has a } that closes nothing"},
		{"a.h", "", "#ifndef A\nvoid f() {\n#endif", "line 2 has a { that is never closed"},
		{"a.java", "", "class A {\n  int a = f(1;\n}", "line 2 has a ( that is never closed"},
		{"a.rs", "", "fn f() {\n  g(1));\n}", "line 2 has a ) that closes nothing"},
		{"a.cs", "", "class A {}\n/* a", "line 2 has a string or comment that is never closed"},
		{"a.tsx", "", "function A() {\n  return <p>a</p>", "line 1 has a { that is never closed"},
		{"a.svelte", "", "<p>:)</p>\n<script>\nfunction f() {\n</script>", "line 3 has a { that is never closed"},
		{"a.py", "", "def f():\n    # gone\nx = 1", "line 1 has a block with no indented body"},
		{"a.py", "", "if a:\n", "line 1 has a block with no indented body"},
		{"a.py", "", "a = 1\n  b = 2", "line 2 has more indentation"},
		{"a.py", "", "if a:\n    b\n  c", "line 3 has indentation that matches no block"},
	} {
		l := Detect(c.path, "")
		if !TreeSitter && hasWord(lexedRoughly+" svelte", l.ID) {
			assert.NoError(t, l.Breaks(c.before, c.after), "the lexer alone is not believed")
			continue
		}
		assert.ErrorContains(t, l.Breaks(c.before, c.after), c.want, "%s: %s", c.path, c.after)
		assert.NoError(t, l.Breaks(c.after, strings.Repeat("\n", 2)+c.after), "%s was broken before", c.path)
	}
}
