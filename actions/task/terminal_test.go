package task

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATerminalsOutputIsSentAsItWasSeen(t *testing.T) {
	require.Equal(t, "FAIL cart\n100%\nlink", onScreen("\x1b]633;C\a\x1b[1;31mFAIL\x1b(B\x1b[m cart\r\n 10%\r\x1b[K100%\r\n\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\r\n"))
}
