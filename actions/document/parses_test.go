package document

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAKeptParseIsOnlyUsedForTheSameText(t *testing.T) {
	s, path := NewStore(t.TempDir()), filepath.Join(t.TempDir(), "a.go")
	s.KeepsParses = true
	for _, name := range []string{"One", "Two"} {
		require.NoError(t, os.WriteFile(path, []byte("package a\n\nfunc "+name+"() {}\n"), 0o600))
		first, definitions, _ := s.Outline(path)
		require.Equal(t, name, definitions[0].Name)
		again, _, _ := s.Outline(path)
		require.Same(t, first.Text, again.Text)
	}
}
