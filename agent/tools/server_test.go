package tools

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestServerGuards(t *testing.T) {
	var s Server
	defer s.Close()
	url, token, err := s.Serve("name", nil, nil)
	require.NoError(t, err)
	const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`
	for _, c := range []struct {
		token, origin, body string
		want                int
	}{
		{token, "", hello, http.StatusOK},
		{"", "", hello, http.StatusUnauthorized},
		{"wrong", "", hello, http.StatusUnauthorized},
		{token, "null", hello, http.StatusForbidden},
		{token, s.url, hello, http.StatusForbidden},
		{token, "", strings.Repeat(" ", maxCall) + hello, http.StatusRequestEntityTooLarge},
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(c.body))
		require.NoError(t, err)
		req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if c.token != "" {
			req.Header.Set("Authorization", "Bearer "+c.token)
		}
		if c.origin != "" {
			req.Header.Set("Origin", c.origin)
		}
		resp, err := new(http.Transport).RoundTrip(req)
		require.NoError(t, err)
		resp.Body.Close()
		require.Equal(t, c.want, resp.StatusCode)
	}
}
