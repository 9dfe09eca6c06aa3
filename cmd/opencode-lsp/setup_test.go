package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestSetup(t *testing.T) {
	home := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("PATH", home)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	check := func(args string, code int, want string) {
		t.Helper()
		var stdout, stderr strings.Builder
		got, out := execute(t.Context(), strings.Fields("setup "+args), &stdout, &stderr), &stdout
		if code != 0 {
			out = &stderr
		}
		if got != code || !strings.Contains(out.String(), want) {
			t.Errorf("setup %s: exit code %d, want %d and %q in:\n%s", args, got, code, want, out)
		}
	}
	check("helix", 0, "command = "+strconv.Quote(self))
	check("helix --keys", 0, "[keys.select.space.o]")
	check("helix --help", 0, "Usage:")
	check("", 2, "see opencode-lsp setup --help")
	check("helix --keys --write", 2, "keys write")
	check("vim", 2, `no set-up command for "vim"`)
	check("helix --wrte", 2, "wrte")
	check("helix write", 2, "one editor")
	if written, _ := os.ReadDir(home); len(written) > 0 {
		t.Errorf("wrote %v without --write", written)
	}
	languages := filepath.Join(home, "helix", "languages.toml")
	check("helix --write", 0, "Wrote "+languages)
	check("--write helix", 0, languages+" is already set up")
	if err := os.WriteFile(languages, []byte("[[language"), 0o600); err != nil {
		t.Fatal(err)
	}
	check("helix --write", 1, "nothing was changed")
}
