package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// Any program may keep a token among the home folder's settings, so those are
// hidden unless they are known to belong to a toolchain. The names have no dot.
const toolchains = " cache asdf mise rtx volta nvm fnm n nodenv npm npm-global node-gyp node_modules pnpm pnpm-store yarn bun deno corepack" +
	" pyenv virtualenv virtualenvs venv venvs uv pipx pip pypoetry pdm hatch rye pixi conda mamba micromamba miniconda miniconda3 anaconda3" +
	" go goenv gvm cargo rustup rbenv rvm rubies gem bundle m2 gradle ivy2 sbt sdkman jdks jenv konan coursier dotnet nuget swiftpm" +
	" ghcup cabal stack opam mix hex julia juliaup pub-cache zig luarocks composer conan conan2 vcpkg ccache nix-profile nix linuxbrew" +
	" git gitconfig gitignore gitignore_global gitattributes npmrc yarnrc yarnrc.yml condarc tool-versions python-version nvmrc editorconfig" +
	" bin lib lib64 include opt fonts "

// settings are the files of toolchains that may hold a token among lines that commands need, such as a registry's address.
var settings = []string{".gitconfig", ".npmrc", ".yarnrc", ".yarnrc.yml", ".condarc", "config", "config.toml", "env", "rc", "pip.conf", "uv.toml", "gradle.properties"}

// secrets are what a command must not see of the user's files.
type secrets struct {
	needed   []string // the project, and the places that the environment names
	hidden   []string
	redacted map[string]string // texts to show instead, by path
}

func findSecrets(root string) secrets {
	home, _ := os.UserHomeDir()
	s := secrets{redacted: map[string]string{}}
	s.needed = pathsIn(func(name, variable string) bool {
		return !isSecret(variable) && name != "OLDPWD" && !project.Matches(name, "*HIST*", "*CONFIG", "*CONFIG_DIR", "*CONFIG_FILE", "ZDOTDIR")
	})
	s.needed = slices.DeleteFunc(s.needed, project.NamesSecrets)
	s.needed = append(append(s.needed, resolved(s.needed...)...), root)
	for _, path := range resolved(pathsIn(func(_, variable string) bool { return isSecret(variable) })...) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 == 0 {
			s.hide(path)
		}
	}
	for _, path := range resolved(os.Getenv("OPENCODE_CONFIG_DIR"), os.Getenv("OPENCODE_CONFIG")) {
		s.hide(path)
	}
	if !filepath.IsAbs(home) {
		return s
	}
	home = workspace.Resolve(home)
	shelves := resolved(home+"/.config", home+"/.local", home+"/.local/share", home+"/.local/state",
		os.Getenv("XDG_CONFIG_HOME"), os.Getenv("XDG_DATA_HOME"), os.Getenv("XDG_STATE_HOME"))
	for _, dir := range append(shelves, home) {
		entries, _ := os.ReadDir(dir) // what we cannot list, a command cannot
		for _, e := range entries {
			switch path := filepath.Join(dir, e.Name()); {
			case slices.Contains(shelves, workspace.Resolve(path)) || path == home:
			case dir != home || e.Name()[0] == '.':
				s.judge(path)
			case e.Name() == "snap" || project.NamesSecrets(e.Name()):
				s.hide(path)
			}
		}
	}
	if cache, err := os.UserCacheDir(); err == nil {
		for _, name := range []string{"huggingface/token", "huggingface/stored_tokens", "mozilla", "chromium", "google-chrome"} {
			s.hide(workspace.Resolve(filepath.Join(cache, name)))
		}
	}
	return s
}

// judge decides about one program's settings.
func (s *secrets) judge(path string) {
	name := strings.TrimPrefix(filepath.Base(path), ".")
	known := strings.Contains(toolchains, " "+name+" ") || strings.HasSuffix(name, "envs") || exists(filepath.Join(path, "pyvenv.cfg"))
	if !known && !containsAny(path, s.needed) {
		if !s.showEnvironments(path) {
			s.hide(path)
		}
		return
	}
	s.redact(path)
	if name == "bin" || name == "lib" {
		return
	}
	dir := workspace.Resolve(path)
	entries, _ := os.ReadDir(dir) // a file has none
	for _, e := range entries {
		switch inner := filepath.Join(dir, e.Name()); {
		case project.NamesSecrets(e.Name()), project.Matches(e.Name(), "auth.*", "settings.xml", "settings-security.xml", "hex.config", "NuGet", "_logs"):
			s.hide(inner)
		case known:
			s.redact(inner)
		case e.Type().IsRegular() && !isProgram(inner): // it is shown only for the programs in it
			s.hide(inner)
		}
	}
}

// showEnvironments hides all in a folder but the virtualenvs in it, and reports whether it has any.
func (s *secrets) showEnvironments(dir string) bool {
	entries, _ := os.ReadDir(dir) // a file has none
	isEnvironment := func(e os.DirEntry) bool { return e.IsDir() && exists(filepath.Join(dir, e.Name(), "pyvenv.cfg")) }
	if !slices.ContainsFunc(entries, isEnvironment) {
		return false
	}
	for _, e := range slices.DeleteFunc(entries, isEnvironment) {
		s.hide(workspace.ResolveIn(dir, e.Name()))
	}
	return true
}

// hide hides a path, and what it links to.
func (s *secrets) hide(path string) {
	for _, path := range slices.Compact([]string{path, workspace.Resolve(path)}) {
		if exists(path) && !containsAny(path, s.needed) {
			s.hidden = append(s.hidden, path)
		}
	}
}

func (s *secrets) redact(path string) {
	if !slices.Contains(settings, filepath.Base(path)) {
		return
	}
	if content, err := os.ReadFile(path); err == nil && project.HoldsCredential(string(content)) {
		s.redacted[workspace.Resolve(path)] = project.WithoutCredentials(string(content))
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o100 != 0
}
