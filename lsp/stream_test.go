package lsp

import (
	"bufio"
	"bytes"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.lsp.dev/jsonrpc2"
)

func TestALongMessageIsWrittenWithNoCopyAndReadWithFew(t *testing.T) {
	result := jsonrpc2.RawMessage(`"` + strings.Repeat("a", 9<<20) + `"`)
	wire := bytes.NewBuffer(make([]byte, 0, 10<<20))
	s := &stream{in: bufio.NewReader(wire), out: wire}
	allocated := func(f func()) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		f()
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / float64(len(result))
	}
	require.Less(t, allocated(func() {
		_, err := s.Write(t.Context(), jsonrpc2.NewResponse(jsonrpc2.NewNumberID(7), result, nil))
		require.NoError(t, err)
	}), 0.5)
	require.Less(t, allocated(func() {
		message, _, err := s.Read(t.Context())
		require.NoError(t, err)
		require.True(t, bytes.Equal(result, message.(*jsonrpc2.Response).Result()))
	}), 4.0, "a buffer that doubled would take more")
}
