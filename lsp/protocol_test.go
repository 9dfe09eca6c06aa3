package lsp

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheProtocolListsEveryOptionalMessage(t *testing.T) {
	page, err := os.ReadFile("../docs/protocol.md")
	require.NoError(t, err)
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	message, found := regexp.MustCompile(`\bName ?\+ ?"/(\w+)"`), 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range message.FindAllSubmatch(source, -1) {
			found++
			listed := regexp.MustCompile("(?m)^\\| \\[?`" + string(match[1]) + "`.*\\| (request|notification|`\\{)|`opencode-lsp/" + string(match[1]) + "`")
			assert.True(t, listed.Match(page), "docs/protocol.md lacks the message %s of %s", match[1], file)
		}
	}
	require.Positive(t, found)
}
