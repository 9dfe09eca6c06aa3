package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/config"
)

func inProject(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func printedBy(t *testing.T, args ...string) string {
	var stdout, stderr strings.Builder
	require.Equal(t, exitOK, execute(t.Context(), args, &stdout, &stderr), &stderr)
	return stdout.String()
}

func TestAPlaceIsToldFromAnInstruction(t *testing.T) {
	inProject(t, map[string]string{"a.go": "", "b c.go": "", "test": ""})
	for words, want := range map[string]string{
		"explain|a.go":               `all of a.go, ""`,
		"edit|b c.go|handle|nil":     `all of b c.go, "handle nil"`,
		"edit|a.go:3-4|see @a.go:9":  `a.go 3-4, "see @a.go:9"`,
		"review|a.go":                `all of a.go, ""`,
		"review|look|closely":        ` 0-0, "look closely"`,
		"agent|a.go|split it":        `all of a.go, "split it"`,
		"agent|test|the|cart":        ` 0-0, "test the cart"`,
		"agent|see @a.go:9":          ` 0-0, "see @a.go:9"`,
		"/lint|a.go":                 ` 0-0, "a.go"`,
		"commit|a.go:3":              ` 0-0, "a.go:3"`,
		"fix|briefly":                ` 0-0, "briefly" piped`,
		"fix|a.go":                   `all of a.go, ""`,
		"review|a.go|b c.go":         "run takes one file at a time",
		"edit|handle nil everywhere": "edit needs a place",
	} {
		var a runArguments
		err := a.parse(config.Defaults(), strings.Split(words, "|"), true)
		got := fmt.Sprintf("%s %d-%d, %q", a.file, a.first, a.last, a.instruction)
		switch {
		case err != nil:
			got, _, _ = strings.Cut(err.Error(), ",")
		case a.whole:
			got = fmt.Sprintf("all of %s, %q", a.file, a.instruction)
		case a.piped:
			got += " piped"
		}
		require.Equal(t, want, got, words)
	}
}

func TestEachCommandHasHelp(t *testing.T) {
	for _, name := range []string{"run", "doctor", "usage", "setup", "completion"} {
		require.Contains(t, printedBy(t, "--help"), "\n  "+name+" ")
		for _, args := range [][]string{{name, "--help"}, {name, "-h"}, {"help", name}} {
			require.Contains(t, printedBy(t, args...), "Usage:\n  opencode-lsp "+name)
		}
	}
}

func TestAnEditorsFlagsStartTheServer(t *testing.T) {
	for _, args := range []string{"", "--stdio", "--stdio --clientProcessId=7 --unheard-of", "--clientProcessId 7 --stdio"} {
		require.True(t, fromEditor(strings.Fields(args)), args)
	}
	require.False(t, fromEditor([]string{"run", "--stdio"}))
}

func TestCompletionOffersWhatTheFilesName(t *testing.T) {
	inProject(t, map[string]string{
		".opencode/lsp.jsonc":        `{"model": "a/b", "actions": {"tidy": {"prompt": "Tidy.", "title": "Tidy\nup\u001b", "model": "c/d"}, "$(id)": {"prompt": "No."}}}`,
		".opencode/commands/lint.md": "---\ndescription: Lint it\n---\nLint.",
	})
	actions := printedBy(t, "__complete", "run", "")
	for _, want := range []string{"explain\tExplain\n", "tidy\tTidy up\uFFFD\n", "continue\t", "/lint\tLint it\n"} {
		require.Contains(t, actions, want)
	}
	require.NotContains(t, actions, "$(id)")
	require.Equal(t, ":0\n", printedBy(t, "__complete", "run", "fix", ""), "the shell's own files")
	require.Equal(t, "a/b\nc/d\n:4\n", printedBy(t, "__complete", "run", "fix", "--model", ""))
}
