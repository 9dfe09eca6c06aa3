package symbols

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

// The project's own code is edited at random, and a patch must give what a whole parse does.
func TestAPatchedFileIsAsIfParsedWhole(t *testing.T) {
	for pattern, additions := range map[string][]string{
		"../../codelens/*.go":           {"\tx := 1\n", "\n", "// A comment.\n", "func Added() {\n}\n\n", "const added = 1\n", "import \"os\"\n"},
		"../../clients/vscode/src/*.ts": {"  const x = 1;\n", "\n", "export function added() {\n}\n\n", "import { a } from './a';\n"},
	} {
		var all strings.Builder
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			if all.Len() < 30<<10 {
				all.Write(content)
			}
		}
		name, random, patches := "a"+filepath.Ext(pattern), rand.New(rand.NewPCG(1, 1)), 0
		source := Source{"/" + name, all.String(), codelens.Detect(name, "")}
		last := &parsed{source, source.parse("/")}
		const edits = 60
		for range edits {
			at, added := text.LineStart(source.Text, random.IntN(len(source.Text))), additions[random.IntN(len(additions))]
			next := source
			next.Text = source.Text[:at] + added + source.Text[at:]
			if f := last.patched(next); f != nil {
				patches++
				whole := next.parse("/")
				require.Equal(t, moved(whole.declarations, 0, 0), moved(f.declarations, 0, 0), "%q at %d", added, at)
				require.Equal(t, whole.imports, f.imports)
			}
		}
		require.Greater(t, patches, edits/2, pattern)
	}
}
