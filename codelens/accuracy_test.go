//go:build accuracy

package codelens

import (
	"bufio"
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/text"
)

// A verdict is a definition as a judge sees it: the first and last line of
// its code, counted from 1, with decorators and without comments.
type verdict struct {
	Name        string
	First, Last int
}

// The judges read paths and write one JSON line each: the verdicts, or null if the file doesn't parse.
const pythonJudge = `
import ast, json, sys, warnings
warnings.simplefilter("ignore")
for path in sys.stdin.read().splitlines():
    try: tree = ast.parse(open(path, encoding="utf-8-sig").read())
    except (SyntaxError, ValueError): print("null"); continue
    print(json.dumps([{"name": n.name, "first": min(x.lineno for x in [n, *n.decorator_list]), "last": n.end_lineno}
        for n in ast.walk(tree) if isinstance(n, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))]))`

const scriptJudge = `
const acorn = require(process.argv[1]), fs = require("fs");
for (const path of fs.readFileSync(0, "utf8").split("\n")) {
  const src = fs.readFileSync(path, "utf8"), found = [];
  const parse = sourceType => { try { return acorn.parse(src, {ecmaVersion: "latest", locations: true, allowReturnOutsideFunction: true, sourceType}) } catch {} };
  const defines = n => /^(Function|ArrowFunction|Class)(Declaration|Expression)$/.test(n?.type);
  const walk = (n, named) => {
    const value = n.init ?? n.value ?? n.right, holds = /^(VariableDeclarator|MethodDefinition|PropertyDefinition|Property|AssignmentExpression)$/.test(n.type) && defines(value) && (n.operator ?? "=") == "=";
    const name = holds ? n.key ?? n.id ?? n.left : defines(n) && !named && n.id, text = name && src.slice(name.start, name.end);
    if (name && !(holds && n.type == "Property" && n.loc.start.line == n.loc.end.line)) found.push({name: n.computed ? "[" + text + "]" : text, first: n.loc.start.line, last: n.loc.end.line});
    for (const child of Object.values(n).flat()) if (typeof child?.type == "string") walk(child, holds && child == value);
  };
  const tree = parse("script") ?? parse("module");
  if (tree) walk(tree);
  console.log(JSON.stringify(tree ? found : null));
}`

func TestAccuracyGo(t *testing.T) {
	paths := sources(t, filepath.Join(output(t, "", "go", "env", "GOROOT"), "src"), ".go")
	measure(t, paths, func(i int) []verdict { return judgeGo(paths[i]) })
}

func TestAccuracyPython(t *testing.T) {
	paths := sources(t, output(t, "", "python3", "-c", "import os; print(os.path.dirname(os.__file__))"), ".py")
	measure(t, paths, ask(t, paths, "python3", "-c", pythonJudge))
}

func TestAccuracyJavaScript(t *testing.T) {
	tools, err := filepath.Abs("../.tools/acorn")
	if err != nil {
		t.Fatal(err)
	}
	acorn := filepath.Join(tools, "node_modules", "acorn")
	if _, err := os.Stat(acorn); err != nil {
		output(t, "", "npm", "install", "--prefix", tools, "acorn@8.15.0")
	}
	npm, err := exec.LookPath("npm")
	if err == nil {
		npm, err = filepath.EvalSymlinks(npm)
	}
	if err != nil {
		t.Fatal(err)
	}
	paths := sources(t, filepath.Dir(filepath.Dir(npm)), ".js")
	measure(t, paths, ask(t, paths, "node", "-e", scriptJudge, acorn))
}

func output(t *testing.T, input, name string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return string(bytes.TrimSpace(out))
}

func sources(t *testing.T, root, extension string) (paths []string) {
	err := filepath.WalkDir(root+"/", func(path string, d fs.DirEntry, err error) error {
		if err == nil && hasWord("testdata site-packages", d.Name()) {
			return fs.SkipDir
		}
		if err == nil && d.Type().IsRegular() && filepath.Ext(path) == extension {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func ask(t *testing.T, paths []string, name string, args ...string) func(int) []verdict {
	answers := json.NewDecoder(bufio.NewReader(strings.NewReader(output(t, strings.Join(paths, "\n"), name, args...))))
	return func(int) (verdicts []verdict) {
		if err := answers.Decode(&verdicts); err != nil {
			t.Fatal(err)
		}
		return verdicts
	}
}

func judgeGo(path string) []verdict {
	set := gotoken.NewFileSet()
	file, err := parser.ParseFile(set, path, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	verdicts := []verdict{}
	add := func(name *ast.Ident, n ast.Node) {
		verdicts = append(verdicts, verdict{name.Name, set.PositionFor(n.Pos(), false).Line, set.PositionFor(n.End(), false).Line})
	}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			if n.Body != nil {
				add(n.Name, n)
			}
		case *ast.TypeSpec:
			add(n.Name, n)
		case *ast.File, *ast.GenDecl:
			return true
		}
		return false
	})
	return verdicts
}

// measure counts a definition as right if its name, first line and last line are all the judge's.
func measure(t *testing.T, paths []string, judge func(i int) []verdict) {
	var files, wanted, offered, right, invalid int
	for i, path := range paths {
		verdicts := judge(i)
		raw, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		l, doc := Detect(path, ""), text.New(text.Plain(string(raw)))
		x := NewIndex(l, path, doc)
		if verdicts == nil || x.Generated() {
			continue
		}
		if !l.Valid(doc.String()) {
			invalid++
		}
		missed := map[verdict]int{}
		for _, v := range verdicts {
			missed[v]++
		}
		for _, d := range x.Definitions() {
			c := readCode(l.syntax, doc.Slice(d.Span.Start, d.Span.End), 0)
			code := shift(c.span(0, len(c.tokens)-1), d.Span.Start)
			v := verdict{d.Name, doc.Line(code.Start) + 1, doc.Line(code.End) + 1}
			if offered++; missed[v] > 0 {
				right++
			}
			missed[v]--
		}
		files, wanted = files+1, wanted+len(verdicts)
		for v, n := range missed {
			if n != 0 && os.Getenv("MISSES") != "" {
				t.Logf("%s: %+d %v", path, -n, v)
			}
		}
	}
	t.Logf("%d files, %d definitions: %.3f%% found, %.3f%% right; Valid rejects %d files",
		files, wanted, 100*float64(right)/float64(wanted), 100*float64(right)/float64(offered), invalid)
	if wanted < 1000 || 100*right < 99*max(wanted, offered) {
		t.Error("want at least 1,000 definitions, 99% found and 99% right")
	}
}
