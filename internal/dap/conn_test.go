package dap

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	godap "github.com/google/go-dap"
	"github.com/stretchr/testify/require"
)

func TestAnAnswerThatIsTooLargeFailsOnlyItsRequest(t *testing.T) {
	requests, toAdapter := io.Pipe()
	fromAdapter, responses := io.Pipe()
	go func() {
		reader := bufio.NewReader(requests)
		for i, value := range []string{strings.Repeat("x", maxMessage), "1"} {
			_, _ = godap.ReadBaseMessage(reader)
			_ = godap.WriteBaseMessage(responses, fmt.Appendf(nil, `{"type": "response", "request_seq": %d, "success": true, "body": {"result": %q}}`, i+1, value))
		}
		_, _ = godap.ReadBaseMessage(reader)
		_, _ = io.WriteString(responses, "Traceback\r\n\r\n")
	}()
	s := Session{NewConn(fromAdapter, toAdapter, nil)}
	_, err := s.Evaluate(t.Context(), Frame{}, "huge")
	require.ErrorContains(t, err, "too large")
	small, err := s.Evaluate(t.Context(), Frame{}, "small")
	require.NoError(t, err)
	require.Equal(t, "1", small.Value)
	_, err = s.Evaluate(t.Context(), Frame{}, "crash")
	require.ErrorIs(t, err, ErrEnded)
	state, err := s.State(t.Context(), time.Hour)
	require.NoError(t, err)
	require.True(t, state.Ended)
}
