//go:build unix

package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/sandbox/sandboxtest"
)

// editableFinder is the kind of hook that setuptools installs where a path would show too much.
const editableFinder = `import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, "ROOT/src/shop/__init__.py") if name == "shop" else None
sys.meta_path.append(Finder)
`

func python(hooks files, command string) realProject {
	return realProject{
		files: files{".gitignore": "__pycache__\n", "src/shop/__init__.py": "", "src/shop/add.py": "def add(a, b):\n    return a + b\n",
			"tests/test_add.py": "import unittest\nfrom shop.add import add\n\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual(add(1, 2), 3)\n",
			"Makefile":          "test:\n\t../env/bin/python -m unittest discover -s tests\n"},
		setUp: func(t *testing.T, root string) {
			terminal(t, root, "python3 -m venv --without-pip ../env")
			packages, _ := filepath.Glob(filepath.Join(root, "../env/lib/*/site-packages"))
			for name, content := range hooks {
				projecttest.Write(t, packages[0], files{name: strings.ReplaceAll(content, "ROOT", root)})
			}
		},
		source: "src/shop/add.py", command: command,
	}
}

// A realProject has a command that passes until the "a + b" in its source changes.
type realProject struct {
	files                      files
	setUp                      func(t *testing.T, root string)
	workspace, source, command string
	ownRepository              bool // the workspace is one, and the top is none
}

var npmMonorepo = files{
	".gitignore": "node_modules\ndist\n", "package.json": `{"workspaces": ["packages/*"]}`,
	"packages/app/package.json": `{"name": "app", "scripts": {"test": "runner"}}`, "packages/app/index.js": "module.exports = (a, b) => a + b\n",
	"packages/app/test.js":      "require('assert').equal(require('app')(1, require('two')), 3)\n",
	"packages/two/package.json": `{"name": "two", "main": "dist/index.js"}`, "packages/two/dist/index.js": "module.exports = 2\n",
	"node_modules/app": "-> ../packages/app", "node_modules/two": "-> ../packages/two", "node_modules/.bin/runner": "-> ../runner/cli.js",
	"node_modules/runner/process.env": "", "node_modules/runner/cli.js": "#!/usr/bin/env node\nrequire('./process.env')\nrequire(process.cwd() + '/test.js')\n",
}

var goWorkspace = files{"go.work": "go 1.22\n\nuse (\n\t./app\n\t./two\n)\n", "two/go.mod": "module two\n\ngo 1.22\n", "two/two.go": "package two\n\nconst N = 2\n",
	"app/go.mod": "module app\n\ngo 1.22\n", "app/add.go": "package app\n\nfunc Add(a, b int) int { return a + b }\n",
	"app/add_test.go": "package app\n\nimport (\n\t\"testing\"\n\t\"two\"\n)\n\nfunc TestAdd(t *testing.T) {\n\tif t.TempDir(); Add(1, two.N) != 3 {\n\t\tt.Fail()\n\t}\n}\n"}

var realProjects = map[string]realProject{
	"Go workspace":                   {files: goWorkspace, workspace: "app", source: "add.go", command: "go test -vet=off ./..."},
	"Go workspace of repositories":   {files: goWorkspace, workspace: "app", ownRepository: true, source: "add.go", command: "go test -vet=off ./..."},
	"npm in a repository of its own": {files: npmMonorepo, workspace: "packages/app", ownRepository: true, source: "index.js", command: "npm test"},
	"Python with a PYTHONPATH":       python(files{"shop.pth": "ROOT/src\n"}, "PYTHONPATH=tests ../env/bin/python -m unittest test_add"),
	"Python by a path":               python(files{"shop.pth": "ROOT/src\n"}, "make test"),
	"Python by a finder":             python(files{"shop.pth": "import shop_finder\n", "shop_finder.py": editableFinder}, "make test"),
	"npm at its top":                 {files: npmMonorepo, source: "packages/app/index.js", command: "npm test -w app"},
	"npm in a package":               {files: npmMonorepo, workspace: "packages/app", source: "index.js", command: "npm test"},
}

func terminal(t *testing.T, dir, line string) {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
}

func TestRealProjectsPassAsInATerminalAndFailWhenBroken(t *testing.T) {
	t.Setenv("npm_config_update_notifier", "false")
	for name, p := range realProjects {
		t.Run(name, func(t *testing.T) {
			top := projecttest.New(t, p.files)
			if p.setUp != nil {
				p.setUp(t, top)
			}
			if p.ownRepository {
				projecttest.Commit(t, filepath.Join(top, p.workspace))
			} else {
				projecttest.Commit(t, top)
			}
			line := "git describe --always && " + p.command
			terminal(t, filepath.Join(top, p.workspace), line)
			before := projecttest.Read(t, filepath.Dir(top))
			sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
				f := newFixture(t, nil)
				f.root = filepath.Join(top, p.workspace)
				f.nextTask()
				expect := func(fails bool) {
					t.Helper()
					out := f.sh(line)
					checks := f.Report().Checks
					require.Len(t, checks, 1, out)
					assert.Equal(t, fails, checks[0].Failed(), out)
					assert.Equal(t, Report{Ran: true, Checks: []Check{{Command: p.command, ExitCode: checks[0].ExitCode}}}, f.Report(), out)
				}
				expect(false)
				f.ok("edit", args{"path": p.source, "oldString": "a + b", "newString": "a - b"})
				expect(true)
				f.ok("edit", args{"path": p.source, "oldString": "a - b", "newString": "b + a"})
				expect(false)
				assert.Len(t, f.changes(), 1)
				assert.Equal(t, before, projecttest.Read(t, filepath.Dir(top)))
			})
		})
	}
}

func TestALinesOwnPythonPathKeepsImportsInTheDraft(t *testing.T) {
	p := python(files{"shop.pth": "ROOT/src\n"}, "")
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		f := newFixture(t, p.files)
		p.setUp(t, f.root)
		f.ok("edit", args{"path": p.source, "oldString": "a + b", "newString": "a - b"})
		for _, line := range []string{"export PYTHONPATH=tests; RUN", `env A=1 PYTHONPATH="$PWD/tests" RUN`, "bash -c 'PYTHONPATH=tests RUN'", "cd tests; PYTHONPATH= ../RUN"} {
			assert.Contains(t, f.sh(strings.Replace(line, "RUN", "../env/bin/python -m unittest test_add", 1)), "-1 != 3", line)
		}
	})
}

func TestAWriteNeverReachesTheUsersFilesUnnoticed(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, level sandbox.Level) {
		f := newFixture(t, files{".gitignore": "node_modules\n", "a": "1\n", "node_modules/dep/i.js": "1\n", "../door": "-> my app",
			"../env/pyvenv.cfg": "", "../env/bin/pip": "#!/bin/sh\necho 2 > \"${0%/bin/pip}/site-packages/dep.py\"\n", "../env/site-packages/dep.py": "1\n", "Makefile": "deps:\n\tpip install dep\n"})
		above := filepath.Dir(f.root)
		t.Setenv("PATH", above+"/env/bin:"+os.Getenv("PATH"))
		t.Setenv("DOOR", " "+above+"/door")
		before := projecttest.Read(t, above)
		for _, line := range []string{"sed -i.bak s/1/2/ node_modules/dep/i.js", "rm -r node_modules/dep"} {
			assert.Contains(t, f.sh(line), "Exit code 0.\nChanged for this task's commands alone, and not for the user: node_modules/dep/i.js")
			f.nextTask()
		}
		f.sh("cd " + above + "/door && echo 2 > a")
		assert.Equal(t, files{"a": "1\n => 2\n"}, f.changes())
		assert.Equal(t, before, projecttest.Read(t, above))

		f.sh(`make deps; cd "${DOOR# }" && echo 3 > a`)
		switch report := f.Report(); level {
		case sandbox.None:
			assert.Subset(t, report.Escaped, []string{"a", above + "/env/site-packages/dep.py"})
			return
		case sandbox.Landlock:
			assert.True(t, report.Checks[0].Failed())
		case sandbox.Bubblewrap:
			assert.Equal(t, []string{above + "/env/site-packages/dep.py"}, report.Private)
			assert.Equal(t, files{"a": "1\n => 3\n"}, f.changes())
		}
		assert.Equal(t, before, projecttest.Read(t, above))
	})
}

// Root may do much that others may not, so root runs these tests again as nobody.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		return // they have just run as one
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("", "ordinary-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	self, err := os.ReadFile(os.Args[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "test"), self, 0o755))
	require.NoError(t, os.Chown(dir, nobody, nobody))
	cmd := exec.Command(filepath.Join(dir, "test"), "-test.run", "RealProjects|AWriteNever|HistoryIsNoWay|RemovedFolders|TheSandbox")
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "CGO_ENABLED=0", sandboxtest.Required + "=" + os.Getenv(sandboxtest.Required)}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
}
