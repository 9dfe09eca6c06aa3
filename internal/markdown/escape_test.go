package markdown

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEscapeLeavesNoMarkup(t *testing.T) {
	require.Equal(t, "rm a\\*b\\* \\`c\\`\\\n\\!\\[x\\]\\(y\\) \\<b\\> \\\\ é", Escape("rm a*b* `c`\n![x](y) <b> \\ é\n"))
}
