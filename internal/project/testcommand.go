package project

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Interpreter returns the path of a virtualenv's Python.
func Interpreter(venv string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(venv, "Scripts", "python.exe")
	}
	return filepath.Join(venv, "bin", "python")
}

// TestCommand returns a shell line that runs the tests of a source file from the root, by
// the nearest build file of its language; or "". tests names its test file, if it has one.
func TestCommand(root, source, tests string) string {
	quote := func(s string) string {
		quoted, _ := syntax.Quote(s, syntax.LangPOSIX) // "" for a name that no shell can take
		return quoted
	}
	// nearest returns the first folder, from folder upwards, with one of the files.
	nearest := func(folder string, files ...string) (string, bool) {
		for ; ; folder = path.Dir(folder) {
			for _, file := range files {
				if _, err := os.Stat(filepath.Join(root, folder, file)); err == nil {
					return folder, true
				}
			}
			if folder == "." {
				return folder, false
			}
		}
	}
	has := func(files ...string) bool { _, found := nearest(path.Dir(source), files...); return found }
	// in returns a command that runs in the folder of a build file, on a file of the project.
	in := func(command, file string, buildFiles ...string) string {
		folder, found := nearest(path.Dir(source), buildFiles...)
		if rest, _ := filepath.Rel(folder, file); !found {
			return ""
		} else if file != "" {
			command += " " + quote(strings.TrimSuffix("./"+filepath.ToSlash(rest), "/."))
		}
		if folder != "." {
			return "cd " + quote(folder) + " && " + command
		}
		return command
	}
	switch path.Ext(source) {
	case ".go":
		return in("go test", path.Dir(source), "go.mod")
	case ".rs":
		return in("cargo test", "", "Cargo.toml")
	case ".py":
		python := "python3"
		if runtime.GOOS == "windows" {
			python = "python" // python3 opens the Microsoft Store
		}
		if folder, found := nearest(path.Dir(source), Interpreter(".venv")); found {
			python = quote(filepath.ToSlash(filepath.Join(root, folder, Interpreter(".venv"))))
		}
		return in(python+" -m pytest -q", tests, "pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
	case ".java", ".kt":
		return cmp.Or(in("mvn -q test", "", "pom.xml"), in("./gradlew test", "", "gradlew"))
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".vue", ".svelte":
		folder, _ := nearest(path.Dir(source), "package.json")
		var manifest struct{ Scripts struct{ Test string } }
		if data, _ := os.ReadFile(filepath.Join(root, folder, "package.json")); json.Unmarshal(data, &manifest) != nil || manifest.Scripts.Test == "" {
			return ""
		} else if has("pnpm-lock.yaml") {
			return in("pnpm test", tests, "package.json")
		} else if has("yarn.lock") {
			return in("yarn test", tests, "package.json")
		}
		return in("npm test --", tests, "package.json")
	}
	return ""
}
