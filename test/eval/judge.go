package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"opencode-lsp/internal/text"
)

// A language says how to run a task's checks.
type language struct {
	name, file string
	// checks returns the files, besides the task's own, that hold the checks.
	checks      func(code, lines string) map[string]string
	check       string     // the format of one line of them
	commands    [][]string // that compile and run them
	syntaxError string     // matches what the commands print for code that does not parse
	documented  string     // matches the quoted line of a definition, with a doc comment
}

// typescript is the folder of TypeScript's package, which the Makefile installs.
var typescript, _ = filepath.Abs(".tools/typescript/node_modules/typescript") // a failure shows as a missing compiler

var languages = []*language{
	{
		name: "go", file: "task.go",
		checks: func(_, lines string) map[string]string {
			return map[string]string{
				"go.mod":       "module task\n\ngo 1.22\n",
				"task_test.go": "package task\n\nimport \"testing\"\n\nfunc TestTask(t *testing.T) {\n" + lines + "}\n",
			}
		},
		check:       "if !(%s) { t.Error(%[1]q) }\n",
		commands:    [][]string{{"go", "test", "-vet=off", "."}},
		syntaxError: `syntax error|expected .*, found`,
		documented:  `(//.*\w.*|\*/)\n%s`,
	},
	{
		name: "python", file: "task.py",
		checks: func(_, lines string) map[string]string {
			return map[string]string{"check.py": "from task import *\n" + lines}
		},
		check:       "assert (%s)\n",
		commands:    [][]string{{"python3", "-B", "check.py"}},
		syntaxError: `(Syntax|Indentation|Tab)Error`,
		documented:  `%s\n\s+("""|''')\s*\w`,
	},
	{
		name: "typescript", file: "task.ts",
		checks: func(code, lines string) map[string]string {
			return map[string]string{"check.ts": code + "\n" + lines}
		},
		check: "if (!(%s)) throw new Error(%[1]q);\n",
		commands: [][]string{
			{"node", filepath.Join(typescript, "bin", "tsc"), "--strict", "--skipLibCheck", "--lib", "es2022", "--target", "es2022", "--module", "commonjs", "check.ts"},
			{"node", "check.js"},
		},
		syntaxError: `error TS1\d{3}:`,
		documented:  `\*/\n%s`,
	},
}

var (
	errSyntax = errors.New("it does not parse")
	markup    = regexp.MustCompile("</?(replacement|replace|find|target|file|editor|think)\\b|```")
)

// judge returns why code is no solution of the task, if it is not.
func (t task) judge(ctx context.Context, code string) error {
	if err := t.runChecks(ctx, code); err != nil {
		return err
	}
	size := func(s string) int { return len(strings.Join(strings.Fields(s), "")) }
	definition := regexp.QuoteMeta(strings.Split(t.code, "\n")[t.first-1])
	_, removed := text.Stat(t.code, code)
	switch {
	case t.action == "refactor" && size(code) >= size(t.code):
		return errors.New("it is no shorter")
	case t.action == "document" && removed > 0:
		return errors.New("the code was changed")
	case t.action == "document" && !regexp.MustCompile(fmt.Sprintf(t.language.documented, definition)).MatchString(code):
		return errors.New("it has no doc comment")
	}
	return nil
}

func (t task) runChecks(ctx context.Context, code string) (err error) {
	dir, err := os.MkdirTemp("", "opencode-lsp-judge-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	var lines strings.Builder
	for _, check := range t.checks {
		fmt.Fprintf(&lines, t.language.check, check)
	}
	files := t.language.checks(code, lines.String())
	files[t.language.file] = code
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, args := range t.language.commands {
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Dir, cmd.WaitDelay = dir, time.Second
		out, err := cmd.CombinedOutput()
		if regexp.MustCompile(t.language.syntaxError).Match(out) {
			return errSyntax
		}
		if err != nil {
			return fmt.Errorf("%s failed: %w", args[0], err)
		}
	}
	return nil
}
