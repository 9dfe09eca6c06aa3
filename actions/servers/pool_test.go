package servers

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/sandbox/sandboxtest"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/servertest"
	"opencode-lsp/internal/workspace"
)

type fixture struct {
	*Pool
	t         *testing.T
	root, bin string
}

// newFixture has a home of its own, and a folder that comes first on PATH.
func newFixture(t *testing.T, files map[string]string) fixture {
	t.Helper()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	f := fixture{t: t, root: workspace.Resolve(t.TempDir()), bin: t.TempDir()}
	t.Setenv("PATH", f.bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	f.Pool = &Pool{
		Documents: document.NewStore(t.TempDir()), Settings: config.NewStore(config.Defaults().Lenses, func(p config.Problem) { t.Error(p) }),
		Work: safe.NewScope(func(err error) { t.Error(err) }), Dir: store.Dir(t.TempDir()),
	}
	t.Cleanup(f.Work.Close)
	for name, content := range files {
		f.write(filepath.Join(f.root, name), content)
	}
	// Whichever of these the machine has must not be found.
	for _, name := range []string{"ty", "pyright-langserver", "basedpyright-langserver", "tsc", "tsgo", "typescript-language-server"} {
		f.write(filepath.Join(f.bin, name), "#!/bin/sh\nexit 1\n")
	}
	return f
}

func (f fixture) write(path, content string) {
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(f.t, os.WriteFile(path, []byte(content), 0o700))
}

// install puts a server in a folder, as a script that first runs some commands.
func (f fixture) install(dir string, s servertest.Server, first string) {
	path, err := s.Path()
	require.NoError(f.t, err)
	f.write(filepath.Join(dir, filepath.Base(path)), fmt.Sprintf("#!/bin/sh\n%s\nexec %q \"$@\"\n", first, path))
}

func (f fixture) change(name, old, now string) workspace.Change {
	path := filepath.Join(f.root, name)
	content, err := workspace.ReadDisk(path)
	require.NoError(f.t, err)
	require.Contains(f.t, content, old)
	return workspace.Change{Path: path, Base: content, Text: strings.Replace(content, old, now, 1)}
}

func (f fixture) check(changes ...workspace.Change) langserver.Verdict {
	verdict, done := f.Begin(f.t.Context(), f.root, changes).Wait(f.t.Context(), 2*Patience)
	require.True(f.t, done)
	return verdict
}

func (f fixture) running() *langserver.Server {
	server, _, err := f.server(f.t.Context(), f.root, filepath.Join(f.root, servertest.Python.Main))
	require.NoError(f.t, err)
	return server
}

func TestTheSandboxHoldsAServer(t *testing.T) {
	sandboxtest.Use(t, sandbox.Bubblewrap)
	p := servertest.Python
	f := newFixture(t, p.Files())
	home := os.Getenv("HOME")
	f.write(filepath.Join(home, ".ssh", "id_test"), "made up")
	t.Setenv("MADE_UP_TOKEN", "made up")
	port, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, port.Close()) })
	socket, err := net.Listen("unix", filepath.Join(f.root, "s"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, socket.Close()) })
	connect := `node -e 'require("net").connect(%s).on("connect", () => process.exit(0))' </dev/null >/dev/null`
	reaches := []string{
		`test -e ~/.ssh/id_test`, `test -n "$MADE_UP_TOKEN"`, `touch written`,
		fmt.Sprintf(connect, fmt.Sprintf(`%d, "127.0.0.1"`, port.Addr().(*net.TCPAddr).Port)), fmt.Sprintf(connect, `"s"`),
	}
	// It starts only if all of them fail.
	f.install(f.bin, servertest.Ty, "{ "+strings.Join(reaches, " || ")+"; } && exit\necho noise >&2; touch ~/left")
	require.Equal(t, "no new errors from ty", f.check(f.change(p.Main, p.Sum, "tax")).Clean())
	f.Work.Close()
	require.NoFileExists(t, filepath.Join(home, "left"))
	left, err := os.ReadDir(string(f.Dir))
	require.NoError(t, err)
	require.Empty(t, left)

	t.Log("and outside it, all of them succeed")
	t.Setenv(sandbox.Variable, "off")
	f.Work = safe.NewScope(func(err error) { t.Error(err) })
	defer f.Work.Close()
	f.install(f.bin, servertest.Ty, strings.Join(reaches, " && ")+" || exit")
	require.True(t, f.check(f.change(p.Main, p.Sum, "tax")).Sure)
}

func TestInTheSandboxGoplsFillsItsCacheUnlessItIsTheProjectsOwn(t *testing.T) {
	sandboxtest.Use(t, sandbox.Bubblewrap)
	for _, inProject := range []bool{false, true} {
		p := servertest.Go
		f := newFixture(t, p.Files())
		if inProject {
			f.bin = filepath.Join(f.root, "bin")
			t.Setenv("PATH", f.bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		}
		f.install(f.bin, servertest.Gopls, "")
		require.True(t, f.check(f.change(p.Main, p.Sum, "tax")).Sure)
		f.Work.Close()
		kept, _ := os.ReadDir(filepath.Join(os.Getenv("XDG_CACHE_HOME"), "gopls"))
		require.Equal(t, inProject, len(kept) == 0)
	}
}

func TestACheckStandsOnlyForTheSameTexts(t *testing.T) {
	p := servertest.Python
	f := newFixture(t, p.Files())
	f.install(f.bin, servertest.Ty, "")
	changes := []workspace.Change{f.change(p.Main, p.Sum, "tax")}
	first := f.Begin(t.Context(), f.root, changes)
	verdict, _ := first.Wait(t.Context(), Patience)
	require.True(t, verdict.Sure)
	stands := func(changes ...workspace.Change) bool {
		next, _ := f.BeginAfter(t.Context(), f.root, changes, first).Wait(t.Context(), Patience)
		return &next.Servers[0] == &verdict.Servers[0]
	}
	require.True(t, stands(changes...))
	require.False(t, stands(f.change(p.Main, p.Sum, "pirce")))
	f.write(changes[0].Path, "# Saved meanwhile.\n"+changes[0].Base)
	require.False(t, stands(changes...))
}

func TestACheckDoesNotStandOnceAnotherFileIsSaved(t *testing.T) {
	f := newFixture(t, map[string]string{"pyproject.toml": "", "rates.py": "def rate() -> int:\n    return 1\n"})
	f.install(f.bin, servertest.Ty, "")
	changes := []workspace.Change{f.change("rates.py", "def rate", "def tax")}
	first := f.Begin(t.Context(), f.root, changes)
	verdict, _ := first.Wait(t.Context(), Patience)
	require.NotEmpty(t, verdict.Clean())
	f.write(filepath.Join(f.root, "price.py"), "from rates import rate\n\nprint(rate())\n")
	verdict, _ = f.BeginAfter(t.Context(), f.root, changes, first).Wait(t.Context(), Patience)
	require.Len(t, verdict.Errors, 1)
}

func TestAChangeToAGoTestIsCheckedOnlyWithTheTestsBesideIt(t *testing.T) {
	change := workspace.Change{Path: "/a/a_test.go", Base: "package a\n", Text: "package a\n\nfunc helper() {}\n"}
	view := langserver.View{}
	others := []string{"/a/a.go", "/a/b_test.go", "/b/b.go", "/b/b_test.go"}
	for _, path := range others {
		view[path] = langserver.File{Text: "package x\n\nvar _ = a.helper\n"}
	}
	near, far, more := toCheck([]workspace.Change{change}, view, others)
	require.Equal(t, []string{"/a/a_test.go", "/a/b_test.go"}, append(near, far...))
	require.False(t, more)
}

func TestNoServerRunsTheProjectsCodeOutsideASandboxUnlessNamed(t *testing.T) {
	p := servertest.Python
	for name, c := range map[string]struct {
		server            servertest.Server
		inProject         bool
		sandbox, settings string
		starts            bool
	}{
		"pyright in a sandbox":     {servertest.Pyright, false, "", "", true},
		"pyright with none":        {servertest.Pyright, false, "off", "", false},
		"pyright under Landlock":   {servertest.Pyright, false, "landlock", "", false},
		"pyright by name":          {servertest.Pyright, false, "off", `{"languageServers": {"python": "pyright-langserver"}}`, true},
		"ty with none":             {servertest.Ty, false, "off", "", true},
		"the project's ty":         {servertest.Ty, true, "off", "", false},
		"the project's, sandboxed": {servertest.Ty, true, "", "", true},
	} {
		t.Run(name, func(t *testing.T) {
			if c.sandbox == "" {
				sandboxtest.Need(t, sandbox.Bubblewrap)
			}
			f, ran := newFixture(t, p.Files()), filepath.Join(t.TempDir(), "ran")
			t.Setenv(sandbox.Variable, c.sandbox)
			if c.inProject {
				f.bin = filepath.Join(f.root, "bin")
				t.Setenv("PATH", f.bin+string(os.PathListSeparator)+os.Getenv("PATH"))
			}
			f.install(f.bin, c.server, fmt.Sprintf("touch %q", ran))
			f.Settings.SetEditor([]byte(c.settings))
			require.Equal(t, c.starts, len(f.check(f.change(p.Main, p.Sum, "pirce")).Errors) == 1)
			if !c.starts {
				require.NoFileExists(t, ran)
			}
		})
	}
}

func TestOneServerRunsUntilItIsIdleOrOutOfDate(t *testing.T) {
	p := servertest.Python
	f := newFixture(t, p.Files())
	f.install(f.bin, servertest.Ty, "")
	first := f.running()
	require.Same(t, first, f.running())

	f.write(filepath.Join(f.root, "pyproject.toml"), p.Files()["pyproject.toml"]+"dependencies = []\n")
	second := f.running()
	require.True(t, first.Stopped())

	second.Close() // as by a crash
	require.Len(t, f.check(f.change(p.Main, p.Sum, "pirce")).Errors, 1)

	third := f.running()
	f.Idle = time.Millisecond
	f.Warm(f.root, filepath.Join(f.root, p.Main))
	require.Eventually(t, third.Stopped, time.Minute, 10*time.Millisecond)
}

func TestTwoDraftsAreCheckedAtOnceEachOnItsOwnText(t *testing.T) {
	p := servertest.TypeScript
	f := newFixture(t, p.Files())
	f.install(f.bin, servertest.TSC, "")
	var checks []*Check
	for _, now := range slices.Repeat([]string{p.Wider, "tax: number = 0)"}, 3) {
		checks = append(checks, f.Begin(t.Context(), f.root, []workspace.Change{f.change(p.Main, p.Header, now)}))
	}
	for i, check := range checks {
		verdict, _ := check.Wait(t.Context(), 2*Patience)
		require.True(t, verdict.Sure)
		require.Len(t, verdict.Errors, []int{servertest.Callers, 0}[i%2])
	}
}

func TestWhatCountsAsANewError(t *testing.T) {
	const header = "package shop\n\n"
	f := newFixture(t, map[string]string{
		"go.mod":           "module shop\n\ngo 1.22\n",
		"old.go":           header + "func Old() int {\n\treturn missing\n}\n",
		"shape.go":         header + "type Shape interface{ Area() int }\n\ntype Box struct {\n\tSide int\n}\n\nfunc (b Box) Area() int {\n\treturn 1\n}\n",
		"fits.go":          header + "var _ Shape = Box{}\n",
		"field.go":         header + "func side() int { return made().Side }\n",
		"made.go":          header + "func made() (b Box) { return }\n",
		"tagged.go":        "//go:build never\n\n" + header + "func tagged() {}\n",
		"syntax/syntax.go": "package syntax\n\nfunc A() int {\n\treturn 1 +\n}\n\nfunc B() int {\n\treturn hidden\n}\n",
	})
	f.install(f.bin, servertest.Gopls, "")
	old := f.change("old.go", "Old", "Old")
	gone := func(c workspace.Change) workspace.Change {
		return workspace.Change{Path: c.Path, Base: c.Base, Deleted: true}
	}
	for name, c := range map[string]struct {
		changes []workspace.Change
		in      []string
		sure    bool
	}{
		"an old error that moves":       {[]workspace.Change{f.change("old.go", "func", "// Old.\n\nfunc")}, nil, true},
		"one more of the same":          {[]workspace.Change{f.change("old.go", "missing", "missing +\n\t\tmissing")}, []string{"old.go:5"}, true},
		"another in its place":          {[]workspace.Change{f.change("old.go", "missing", "mising")}, []string{"old.go:4"}, true},
		"an old error in a moved file":  {[]workspace.Change{gone(old), {Path: filepath.Join(f.root, "new.go"), Text: old.Base, Created: true, From: old.Path}}, nil, false},
		"a deleted file":                {[]workspace.Change{gone(f.change("made.go", "made", "made"))}, []string{"field.go:3"}, false},
		"a field that others use":       {[]workspace.Change{f.change("shape.go", "Side int", "Width int")}, []string{"field.go:3"}, true},
		"a method of an interface":      {[]workspace.Change{f.change("shape.go", "Box) Area", "Box) Size")}, []string{"fits.go:3"}, true},
		"what broken syntax had hidden": {[]workspace.Change{f.change("syntax/syntax.go", "1 +", "1")}, nil, true},
		"a file that is not built":      {[]workspace.Change{f.change("tagged.go", "{}", "{ missing() }")}, nil, false},
	} {
		verdict := f.check(c.changes...)
		var in []string
		for _, p := range verdict.Errors {
			in = append(in, fmt.Sprintf("%s:%d", filepath.Base(p.Path), p.Line+1))
		}
		require.Equal(t, c.in, in, name)
		require.Equal(t, c.sure, verdict.Sure, name)
	}
}

func TestPythonsTypesCountOnlyWhereTheAuthorMindsThem(t *testing.T) {
	p, files := servertest.Python, servertest.Python.Files()
	files["test_shop.py"] = "from shop import total\n\n\ndef test_total():\n    assert total(1, 2).real == 3\n"
	files["uninstalled.py"] = "import elsewhere\n"
	for _, s := range []servertest.Server{servertest.Ty, servertest.Pyright} {
		f := newFixture(t, files)
		path, err := s.Path()
		require.NoError(t, err)
		f.Settings.SetEditor(fmt.Appendf(nil, `{"languageServers": {"python": %q}}`, path))
		for _, c := range []struct {
			file, old, now string
			counts         bool
		}{
			{p.Main, p.Sum, `"free"`, true},
			{p.Main, p.Sum, `"free"  # type: ignore[return-value]`, false},
			{"test_shop.py", "(1, 2)", `("1", 2)`, false},
			{"test_shop.py", "(1, 2)", "(1)", true},
			{"test_shop.py", "(1, 2)", "(one, 2)", true},
			{"test_shop.py", "(1, 2)", "(1, 2", true},
			{"test_shop.py", "import total", "import total, totl", true},
			{"test_shop.py", "import total", "import total\nimport nowhere", true},
			{"test_shop.py", "import total", "import total\nimport elsewhere", false},
		} {
			require.Equal(t, c.counts, len(f.check(f.change(c.file, c.old, c.now)).Errors) > 0, "%s: %s", s.Name, c.now)
		}
		broken := f.check(f.change(p.Main, "tax: int)", "tax: str)")).Errors
		require.True(t, slices.ContainsFunc(broken, func(p langserver.Problem) bool { return filepath.Base(p.Path) == "test_shop.py" }), "a test that the change breaks counts: %s", s.Name)
	}
}

func TestTypesDoNotCountInATestFileThatNeverHeededThem(t *testing.T) {
	const test = "import { total } from \"./shop\";\ntotal(1, 2);\n"
	files := servertest.TypeScript.Files()
	files["strict.test.ts"], files["lax.test.ts"], files["lax.ts"] = test, test+"total(null, 4);\n", test+"total(null, 4);\n"
	f := newFixture(t, files)
	f.install(f.bin, servertest.TSC, "")
	for name, want := range map[string]int{"strict.test.ts": 1, "lax.test.ts": 0, "lax.ts": 1} {
		require.Len(t, f.check(f.change(name, "(1, 2)", `("1", 2)`)).Errors, want, name)
		require.Len(t, f.check(f.change(name, "(1, 2)", "(1)")).Errors, 1, name)
		require.Len(t, f.check(f.change(name, "(1, 2)", "(one, 2)")).Errors, 1, name)
	}
	f.write(filepath.Join(f.root, "globals.test.ts"), test+"runner();\n")
	require.Empty(t, f.check(f.change("globals.test.ts", "runner();", "runner();\nrunner();")).Errors)
}

func TestAFileThatBreaksWithoutNamingWhatChangedIsFound(t *testing.T) {
	for _, c := range []struct {
		server         servertest.Server
		file, old, now string
		files          []string // the last one breaks
	}{
		{servertest.TSC, "d.ts", "n: number", "n: number, m: number", []string{
			"d.ts", "export default function format(n: number) {\n  return n;\n}\n", "e.ts", "import show from \"./d\";\nshow(1);\n"}},
		{servertest.TSC, "a.ts", "return 1", `return "1"`, []string{
			"a.ts", "export function count() {\n  return 1;\n}\n", "b.ts", "import { count } from \"./a\";\nexport const size = count();\n",
			"c.ts", "import { size } from \"./b\";\nexport const n: number = size;\n"}},
		{servertest.Ty, "box.py", "self.total", "self.amount", []string{
			"box.py", "class Box:\n    def __init__(self) -> None:\n        self.total = 1\n\n\ndef make() -> Box:\n    return Box()\n", "use.py", "from box import make\n\nprint(make().total)\n"}},
		{servertest.Gopls, "a/a.go", "Close() error {\n\treturn nil", "Close() {\n\treturn", []string{
			"a/a.go", "package a\n\ntype File struct{}\n\nfunc (File) Close() error {\n\treturn nil\n}\n", "b/b.go", "package b\n\nimport \"shop/a\"\n\nvar Open a.File\n",
			"c/c.go", "package c\n\nimport (\n\t\"io\"\n\n\t\"shop/b\"\n)\n\nvar _ io.Closer = b.Open\n"}},
		{servertest.Gopls, "a.go", "f()", "f(int)", []string{
			".gitignore", "made.go\n", "a.go", "package shop\n\nfunc f() {}\n", "made.go", "package shop\n\nfunc g() { f() }\n"}},
	} {
		files := map[string]string{"go.mod": "module shop\n\ngo 1.22\n", "pyproject.toml": "", "tsconfig.json": servertest.TypeScript.Files()["tsconfig.json"]}
		for pair := range slices.Chunk(c.files, 2) {
			files[pair[0]] = pair[1]
		}
		f := newFixture(t, files)
		f.install(f.bin, c.server, "")
		found := f.check(f.change(c.file, c.old, c.now)).Errors
		require.Len(t, found, 1, c.now)
		require.Equal(t, filepath.Join(f.root, c.files[len(c.files)-2]), found[0].Path)
	}
}

func TestAVerdictSaysWhenMoreFilesCouldBreakThanWereChecked(t *testing.T) {
	files := map[string]string{"pyproject.toml": "", "core.py": "def typed() -> int:\n    return 1\n\n\ndef inferred():\n    return 2\n"}
	for i := range maxUsers + 1 {
		files[fmt.Sprintf("user%d.py", i)] = "import core\n"
	}
	f := newFixture(t, files)
	f.install(f.bin, servertest.Ty, "")
	require.Equal(t, "no new errors from ty in the 61 files checked", f.check(f.change("core.py", "2", "3")).Clean())
	typed := f.check(f.change("core.py", "1", "3"))
	require.Equal(t, "no new errors from ty", typed.Clean())
	require.Len(t, typed.Texts, 1)
}

func TestANewPythonModulesRelativeImportIsNoError(t *testing.T) {
	f := newFixture(t, map[string]string{"pyproject.toml": "", "src/shop/__init__.py": "", "src/shop/tax.py": "RATE = 1\n"})
	f.install(f.bin, servertest.Ty, "")
	verdict := f.check(workspace.Change{Path: filepath.Join(f.root, "src/shop/till.py"), Created: true, Text: "from .tax import RATE\n\nprint(RATE, missing)\n"})
	require.Len(t, verdict.Errors, 1)
	require.Contains(t, verdict.Errors[0].Message, "missing")
}

func TestAVerdictIsOnlyOfTheTextThatLanded(t *testing.T) {
	p := servertest.Python
	f := newFixture(t, p.Files())
	f.install(f.bin, servertest.Ty, "")
	change := f.change(p.Main, p.Sum, "tax")
	typed := "# Typed.\n"
	_, err := f.Documents.Open(change.Path, "", 1, typed+change.Base)
	require.NoError(t, err)
	check := f.Begin(t.Context(), f.root, []workspace.Change{change})
	for landed, sure := range map[string]bool{typed + change.Text: true, typed + typed + change.Text: false, change.Text: false} {
		_, err = f.Documents.Open(change.Path, "", 2, landed)
		require.NoError(t, err)
		require.Equal(t, sure, check.Landed(t.Context(), func() {}).Sure, landed)
	}
}
