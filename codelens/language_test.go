package codelens

import (
	"slices"
	"testing"
)

func TestDetect(t *testing.T) {
	for _, c := range []struct{ path, id, want, alias string }{
		{"/p/a.go", "", "go", "golang"},
		{"/p/run", "bash", "shellscript", "sh"},
		{`C:\p\A.CS`, "c-sharp", "csharp", "cs"},
		{"/p/a.tsx", "typescript", "typescriptreact", "typescript"},
		{"/p/a.h", "c", "c", "C"},
		{"/p/a.py", "unheard-of", "python", "py"},
		{"/p/Makefile", "", "makefile", "make"},
		{"/p/a.cob", "cobol", "cobol", "cobol"},
		{"", "", "plaintext", "plaintext"},
	} {
		if l := Detect(c.path, c.id); l.ID != c.want || !l.Is(c.alias) || l.Is("java") || l.Is("") {
			t.Errorf("Detect(%q, %q) = %s, want %s, also called %s", c.path, c.id, l.ID, c.want, c.alias)
		}
	}
}

func TestValid(t *testing.T) {
	for _, c := range []struct {
		path, src string
		want      bool
	}{
		{"a.go", "package p\nfunc f() {}", true},
		{"a.go", "package p\nfunc f() {", false},
		{"a.py", "def f(): pass", true},
		{"a.py", "def f(: pass", !TreeSitter},
		{"a.py", "def f():\nreturn 1", !TreeSitter},
		{"a.py", "def f():\n    # nothing\nx = 1", !TreeSitter},
		{"a.py", "class A:\n    def f(self):\n        a = 1\n          b = 2\n", !TreeSitter},
		{"a.py", "if a:\n    b = (1,\n 2); c = 3\n  # note\n    d()\nelse: e()\n", true},
		{"a.js", "const a = <p>hi</p>", true},
		{"a.ts", "function f() {", !TreeSitter},
		{"a.c", "#define A 1", true},
		{"a.lua", "function (", true},
	} {
		if got := Detect(c.path, "").Valid(c.src); got != c.want {
			t.Errorf("%s: Valid(%q) = %t", c.path, c.src, got)
		}
	}
}

func TestLiterals(t *testing.T) {
	for _, c := range []struct {
		path, src string
		want      []string
	}{
		{"a.go", "a := `x\n y` // `\nb := `z`", []string{"`x\n y`", "`z`"}},
		{"a.py", "def f():\n  r'''doc\n  '''\n  g(\n    f'''a\nb''')", []string{"f'''a\nb'''"}},
		{"a.ts", "a = /`/; b = `${`\n`}\n`", []string{"/`/", "`${`\n`}\n`"}},
		{"a.sh", "  cat <<EOF | wc\n a\nEOF\n  b", []string{"<<EOF", "\n a\nEOF"}},
		{"a.rs", "fn f<'a>() { r#\"\"\n\"# }", []string{"r#\"\"\n\"#"}},
		{"a.yml", "- run: | # why\n    a\n\n     b\n  name: it's\n  if: a > 1", []string{"| # why\n    a\n\n     b"}},
		{"a.yml", "a: !Sub >-\n  x\nb:\n  - |\n   y\n  - z\nc:\n  |\n  w\nd: 1", []string{">-\n  x", "|\n   y", "|\n  w"}},
		{"a.yml", "a: 'x''\n  y'\nb: 5\" or, 'so\nc: [\"p\n q\"]", []string{"'x''\n  y'", "\"p\n q\""}},
		{"a.toml", "a = '''\nx\\'''\nb = 'c:\\'", []string{"'''\nx\\'''", `'c:\'`}},
		{"a.cs", `f($"{{{(a ? "(" : "")}", @"a""\", """"a"""b"""")`, []string{`$"{{{(a ? "(" : "")}"`, `@"a""\"`, `""""a"""b""""`}},
		{"a.rb", "f(<<~A, <<~B)\n  a\nA\n  b\n  B\nc", []string{"<<~A", "<<~B", "\n  a\nA\n  b\n  B"}},
		{"a.php", "$a = <<<'A'\n  x\n  A;", []string{"<<<'A'", "\n  x\n  A"}},
	} {
		var got []string
		_, literals := Detect(c.path, "").NonCode(c.src)
		for _, s := range literals {
			got = append(got, c.src[s.Start:s.End])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %q, want %q", c.path, got, c.want)
		}
	}
}

func TestTestFiles(t *testing.T) {
	for path, want := range map[string]bool{
		"/p/a_test.go": true, "/p/test/a.go": false, "/p/test_a.py": true, "/p/tests/a.rs": true, "/p/a.spec.ts": true,
		`C:\p\__tests__\x\a.js`: true, "/p/BoxTest.java": true, "/p/latest.py": false, "/test/p/src/a.py": false,
	} {
		if IsTestFile(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}
