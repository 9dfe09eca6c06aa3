//go:build editors

package helix

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// health returns what the real Helix says with the configuration in home/helix.
func health(t *testing.T, home string, args ...string) string {
	t.Helper()
	cmd := exec.Command("hx", append([]string{"--health"}, args...)...)
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("hx (make test-editors installs it): %v\n%s", err, out)
	}
	return regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(string(out), "")
}

func servers(t *testing.T, home, language string) []string {
	t.Helper()
	out := health(t, home, language)
	if !strings.HasPrefix(out, "Configured language servers") {
		t.Fatalf("Helix says of %s:\n%s", language, out)
	}
	list, _, _ := strings.Cut(out, "Configured debug adapter")
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^  \S (\S+):`).FindAllStringSubmatch(list, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestHelixKeepsItsDefaultServers(t *testing.T) {
	bare, home := t.TempDir(), t.TempDir()
	install(t, filepath.Join(home, "helix"))
	shipped, err := parse(shippedLanguages)
	if err != nil {
		t.Fatal(err)
	}
	for _, language := range languages(shipped) {
		name, _ := language["name"].(string)
		if want, got := append(servers(t, bare, name), server), servers(t, home, name); !slices.Equal(want, got) {
			t.Errorf("%s has %q, not %q", name, got, want)
		}
	}
}

func TestHelixReadsEveryMergedFile(t *testing.T) {
	for _, f := range languageFiles {
		t.Run(f.name, func(t *testing.T) {
			home := t.TempDir()
			dir := filepath.Join(home, "helix")
			if err := os.Mkdir(dir, 0o700); err != nil {
				t.Fatal(err)
			}
			put(t, dir, "languages.toml", f.before)
			before := slices.DeleteFunc(servers(t, home, "go"), func(name string) bool { return name == server })
			install(t, dir)
			if want, got := slices.Concat(before, []string{server}), servers(t, home, "go"); !slices.Equal(want, got) {
				t.Errorf("Go has %q, not %q", got, want)
			}
		})
	}
}
