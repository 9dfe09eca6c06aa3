package config

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachFolderHasItsOwnSettingsWithAProjectsLimits(t *testing.T) {
	f := setUp(t, "", "")
	link := filepath.Join(t.TempDir(), "api")
	require.NoError(t, os.Symlink(f.root, link))
	first := fmt.Appendf(nil, `{"workspace": {"maxTasks": 2}, "folders": {%q: {"model": "a/b", "mode": "auto", "budget": {"steps": 9}}}}`, link)
	f.SetInit(first)
	f.SetEditor(first)
	f.want(func(s *Settings) { s.MaxTasks, s.Model, s.Budget.Steps = 2, "a/b", 9 },
		`Skipped "mode" in the folder api's editor settings: a project cannot set that, so move it to your own settings.`)
	other := Defaults()
	other.MaxTasks = 2
	equal(t, other, f.Get(t.TempDir()))

	f.SetEditor([]byte(`{"workspace": {}, "folders": {}}`))
	f.want(nil)
}
