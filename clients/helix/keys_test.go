package helix

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions"
)

func TestAnEarlierInstallIsUpgradedButForTheUsersOwnKeys(t *testing.T) {
	const own = `t = ':lsp-workspace-command opencode-lsp.tests "%{buffer_name}" %{cursor_line} "use testify"' # mine`
	earlier, err := os.ReadFile("testdata/unlabelled.toml")
	require.NoError(t, err)
	lines := strings.Split(string(earlier), "\n")
	lines[slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "t = ") })] = own
	dir := t.TempDir()
	put(t, dir, "config.toml", strings.Join(lines, "\n")+"z = \":write\"\n")
	require.Contains(t, install(t, dir), "In normal mode, these keep your own binding after Space o: t")

	upgraded := contents(t, dir)["config.toml"]
	require.Contains(t, upgraded, own)
	got, err := parse(upgraded)
	require.NoError(t, err)
	want, err := parse(Config())
	require.NoError(t, err)
	for _, key := range []string{"t", "z"} {
		want.get("keys", "normal", "space", "o").(map[string]any)[key] = got.get("keys", "normal", "space", "o", key)
	}
	require.Equal(t, want.values, got.values)
	require.Equal(t, ":write", got.get("keys", "normal", "space", "o", "z"))
	require.Contains(t, install(t, dir), "config.toml is already set up")
}

func TestEachKeyRunsACommandOfTheServers(t *testing.T) {
	var check func([]key)
	check = func(keys []key) {
		for _, k := range keys {
			if check(k.menu); k.menu == nil {
				require.Contains(t, actions.Commands(), k.command)
			}
		}
	}
	check(keys)
	require.LessOrEqual(t, len(keys), 22, "the popup must fit 24 rows")
}
