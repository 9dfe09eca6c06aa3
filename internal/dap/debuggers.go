package dap

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// Debuggers are those that are installed for a project's languages.
type Debuggers struct {
	root    string
	delve   string
	debugpy []string // the adapter's command
	python  string   // for the program
}

// Find looks for a project's debuggers, and runs nothing. open are the paths of the files that the user has open.
func Find(root string, open []string) Debuggers {
	glob := func(pattern string) []string {
		found, _ := fs.Glob(os.DirFS(root), pattern) // the patterns are valid
		return found
	}
	names := glob("*")
	for _, path := range open {
		if _, inside := workspace.Rel(root, path); inside {
			names = append(names, filepath.Base(path))
		}
	}
	uses := func(manifest string, others ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return name == manifest || project.Matches(name, others...) }) || glob("*/"+manifest) != nil
	}
	d := Debuggers{root: root}
	if dlv := onPath("dlv"); dlv != "" && uses("go.mod", "go.work", "*.go") {
		d.delve = dlv
	}
	var own []string
	for _, venv := range []string{".venv", "venv"} {
		if python := glob(filepath.ToSlash(project.Interpreter(venv))); python != nil && d.python == "" {
			d.python = filepath.Join(root, python[0])
			own = slices.Concat(glob(venv+"/lib/*/site-packages/debugpy"), glob(venv+"/Lib/site-packages/debugpy"))
		}
	}
	if own != nil {
		d.debugpy = []string{d.python, "-m", "debugpy.adapter"}
	} else if adapter := onPath("debugpy-adapter"); adapter != "" && uses("pyproject.toml", "*.py", "requirements*.txt") {
		d.debugpy, d.python = []string{adapter}, cmp.Or(d.python, onPath("python3"), onPath("python"))
	}
	return d
}

func onPath(name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		return ""
	}
	return path
}

// Programs says what can be debugged, or is "" if nothing can.
func (d Debuggers) Programs() string {
	var kinds []string
	if d.delve != "" {
		kinds = append(kinds, "a Go package's folder")
	}
	if d.debugpy != nil {
		kinds = append(kinds, "a Python file or module, such as pytest")
	}
	return strings.Join(kinds, ", or ")
}

// A Program is what to debug.
type Program struct {
	Name string // a path relative to the root, with forward slashes, or a Python module
	IsGo bool
	Test string // the pattern of the Go tests to run in place of the program
	Args []string
}

// Lines returns how a user would debug a program in a shell, and how they would only run it.
func (d Debuggers) Lines(p Program) (debugged, plain string, err error) {
	line := func(words ...string) string { return phrase.Command(append(words, p.Args...)...) }
	folder := strings.TrimSuffix("./"+p.Name, "/.")
	switch {
	case p.IsGo && d.delve == "", !p.IsGo && d.debugpy == nil:
		return "", "", errors.New("program must be " + d.Programs() + ".")
	case p.IsGo && p.Test != "":
		return line("dlv", "test", folder, "--", "-test.run", p.Test), line("go", "test", folder, "-run", p.Test), nil
	case p.IsGo:
		return strings.TrimSuffix(line("dlv", "debug", folder, "--"), " --"), line("go", "run", folder), nil
	case p.Test != "":
		return "", "", errors.New("test is for Go. For Python, give pytest or unittest as program, and the tests in args.")
	}
	python, what := filepath.Base(d.python), []string{"-m", p.Name}
	if name, inside := workspace.Rel(d.root, d.python); inside {
		python = name
	}
	if p.isScript() {
		what = what[1:]
	}
	return line(append([]string{python, "-m", "debugpy"}, what...)...), line(append([]string{python}, what...)...), nil
}

func (p Program) isScript() bool { return strings.HasSuffix(p.Name, ".py") }

// A Launch is how to start a program's debugger.
type Launch struct {
	Line string // for a shell
	// Dials says that the debugger connects to the socket. Otherwise it talks on its standard streams.
	Dials     bool
	arguments object
}

// A Place is where a debugger runs.
type Place struct {
	Inward         func(string) string // turns the user's paths into the debugger's
	Socket, Binary string              // the debugger's own paths: of our socket, and for what it builds
}

// Launch returns how to debug a program for which Lines has no error.
func (d Debuggers) Launch(p Program, at Place) Launch {
	inward := func(words ...string) []string {
		moved := make([]string, len(words))
		for i, word := range words {
			moved[i] = at.Inward(word)
		}
		return moved
	}
	root, path, args := at.Inward(d.root), at.Inward(filepath.Join(d.root, p.Name)), inward(p.Args...)
	if p.IsGo {
		// It is built in its own folder, which may be in another module than the root.
		arguments := object{"mode": "debug", "dlvCwd": path, "program": ".", "cwd": root, "args": args, "output": at.Binary, "outputMode": "remote", "hideSystemGoroutines": true}
		if p.Test != "" {
			arguments["mode"], arguments["cwd"], arguments["args"] = "test", path, append([]string{"-test.run", p.Test}, args...)
		}
		return Launch{"exec " + phrase.Command(at.Inward(d.delve), "dap", "--client-addr", "unix:"+at.Socket), true, arguments}
	}
	arguments := object{
		"python": inward(d.python), "cwd": root, "args": args, "console": "internalConsole", "subProcess": false, "showReturnValue": true,
		"variablePresentation": object{"special": "hide", "function": "hide", "class": "hide", "protected": "inline"},
	}
	if p.isScript() {
		arguments["program"] = path
	} else {
		arguments["module"] = p.Name
	}
	return Launch{"exec " + phrase.Command(inward(d.debugpy...)...) + " 2>/dev/null", false, arguments}
}
