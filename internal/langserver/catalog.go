package langserver

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// A Family is the languages that one server takes together.
type Family struct {
	Name string // as the settings know it

	extensions string   // with none, it is the language of that name
	manifests  []string // files whose change a running server cannot be trusted to follow
	programs   []Program
}

// A Program is one way to start a server.
type Program struct {
	Name    string
	Command []string
	Env     []string
	// RunsProject is whether a project can make it run the project's code.
	RunsProject bool
	// NeedsOpen is whether it may miss a symbol's uses in files that are not open.
	NeedsOpen bool
	// Cache returns the folder in which it keeps what saves its next start seconds of work. It is nil if there is none.
	Cache func() string

	settings func(root string) object // by section
	section  string                   // of the settings, to be its initializationOptions
	// readsDisk: it answers about a file that is not open, which saves it work.
	readsDisk bool
	// tsserver: its published diagnostics have no version, but it passes requests on to tsserver.
	tsserver bool
	// loads: it answers with too little until it has said that the project is loaded.
	loads bool
}

type object = map[string]any

func fixed(settings object) func(string) object { return func(string) object { return settings } }

// noTypings keeps TypeScript from installing packages of types.
var noTypings = object{"disableAutomaticTypeAcquisition": true, "tsserver": object{"automaticTypeAcquisition": object{"enabled": false}}}

func nativeTypeScript(name string) Program {
	return Program{Name: name, Command: []string{name, "--lsp", "--stdio"}, NeedsOpen: true, settings: fixed(object{"typescript": noTypings, "javascript": noTypings, "js/ts": noTypings})}
}

// pyright runs the project's interpreter, to learn where its packages are.
func pyright(name string) Program {
	return Program{Name: name, Command: []string{name + "-langserver", "--stdio"}, RunsProject: true, settings: func(root string) object {
		python := object{"analysis": object{"autoSearchPaths": true}}
		for _, name := range []string{"venv", ".venv"} {
			if _, err := os.Stat(filepath.Join(root, name, "pyvenv.cfg")); err == nil {
				python["pythonPath"] = project.Interpreter(filepath.Join(root, name))
			}
		}
		return object{"python": python, "basedpyright": object{"analysis": object{"autoSearchPaths": true, "typeCheckingMode": "standard"}}}
	}}
}

func goplsCache() string {
	cache, _ := os.UserCacheDir() // without one the result is not absolute
	return cmp.Or(os.Getenv("GOPLSCACHE"), filepath.Join(cache, "gopls"))
}

var families = []Family{
	{Name: "go", extensions: ".go", manifests: []string{"go.mod", "go.sum", "go.work"}, programs: []Program{{
		Name: "gopls", Command: []string{"gopls"}, Env: []string{"GOPROXY=off", "GONOPROXY=none"}, Cache: goplsCache, readsDisk: true, section: "gopls",
		settings: fixed(object{"gopls": object{"pullDiagnostics": true, "diagnosticsTrigger": "Save", "staticcheck": false, "symbolScope": "workspace", "symbolMatcher": "caseInsensitive", "linksInHover": false}}),
	}}},
	{Name: "python", extensions: ".py .pyi .pyw", manifests: []string{"pyproject.toml", "ty.toml", "pyrightconfig.json", "requirements*.txt", "uv.lock", "poetry.lock"}, programs: []Program{
		{Name: "ty", Command: []string{"ty", "server"}}, pyright("pyright"), pyright("basedpyright"),
	}},
	{Name: "typescript", extensions: ".ts .tsx .mts .cts .js .jsx .mjs .cjs", manifests: []string{"[tj]sconfig*.json", "package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"}, programs: []Program{
		nativeTypeScript("tsc"), nativeTypeScript("tsgo"),
		{Name: "typescript-language-server", Command: []string{"typescript-language-server", "--stdio"}, RunsProject: true, NeedsOpen: true, tsserver: true, section: "init",
			settings: fixed(object{"init": object{"disableAutomaticTypingAcquisition": true, "tsserver": object{"useSyntaxServer": "never"}}})},
	}},
	{Name: "c", extensions: ".c .h .cc .cpp .cxx .hh .hpp .hxx", manifests: []string{"compile_commands.json", "compile_flags.txt", ".clangd"}, programs: []Program{
		{Name: "clangd", Command: []string{"clangd", "--background-index=false", "--clang-tidy=false", "--use-dirty-headers", "--log=error"}, NeedsOpen: true}, // its index would be written into the project
	}},
	{Name: "rust", extensions: ".rs", manifests: []string{"Cargo.toml", "Cargo.lock"}, programs: []Program{{
		Name: "rust-analyzer", Command: []string{"rust-analyzer"}, Env: []string{"RUSTUP_AUTO_INSTALL=0", "CARGO_NET_OFFLINE=true"}, RunsProject: true, loads: true, section: "rust-analyzer",
		settings: fixed(object{"rust-analyzer": object{
			"checkOnSave": false, "cargo": object{"extraEnv": object{"CARGO_TARGET_DIR": filepath.Join(os.TempDir(), "rust-analyzer")}},
			"diagnostics": object{"experimental": object{"enable": true}}, // or it says nothing of a name that is not there
		}}),
	}}},
}

// Families returns those that have a server by default.
func Families() []Family { return families }

// FamilyOf returns the family of a file. That of a language with no known server has no programs.
func FamilyOf(path string) Family {
	if i := slices.IndexFunc(families, func(f Family) bool { return f.Has(path) }); i >= 0 {
		return families[i]
	}
	return Family{Name: codelens.Detect(path, "").ID}
}

// IsCode reports whether a file is a program's source.
func IsCode(path string) bool {
	return FamilyOf(path).extensions != "" || project.IsSource(path) && filepath.Ext(path) != ".md"
}

// Has reports whether a file is in one of the family's languages.
func (f Family) Has(path string) bool {
	if f.extensions == "" {
		return codelens.Detect(path, "").ID == f.Name
	}
	return strings.Contains(" "+f.extensions+" ", " "+filepath.Ext(path)+" ")
}

// IsManifest reports whether a file has the settings or dependencies of a project.
func (f Family) IsManifest(path string) bool {
	return project.Matches(filepath.Base(path), f.manifests...)
}

// Installed returns the family's programs that are on PATH, the best first.
func (f Family) Installed(root string) (found []Program) {
	for _, p := range f.programs {
		path, err := exec.LookPath(p.Command[0])
		if err != nil {
			continue
		}
		_, inside := workspace.Rel(root, workspace.Resolve(filepath.Dir(path))) // such as an activated .venv
		p.Command, p.RunsProject = slices.Concat([]string{path}, p.Command[1:]), p.RunsProject || inside
		found = append(found, p)
	}
	return found
}

// Named returns the program of a command that the user has set. A known one
// keeps its settings and, if the command has none, its arguments.
func (f Family) Named(command []string) Program {
	name := strings.TrimSuffix(filepath.Base(command[0]), filepath.Ext(command[0]))
	for _, p := range f.programs {
		if p.Command[0] == name {
			if len(command) == 1 {
				command = slices.Concat(command, p.Command[1:])
			}
			p.Command = command
			return p
		}
	}
	return Program{Name: name, Command: command}
}

// setting returns the value of a dotted section, or nil.
func (p Program) setting(root, section string) any {
	if p.settings == nil || section == "" {
		return nil
	}
	var value any = p.settings(root)
	for key := range strings.SplitSeq(section, ".") {
		parent, _ := value.(object)
		value = parent[key]
	}
	return value
}
