package opencode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"opencode-lsp/internal/safe"
)

// An object is a request's JSON body.
type object = map[string]any

// An api is HTTP to one OpenCode server. Its password can reach no other: it
// uses no proxy, follows no redirect, and dials only loopback addresses.
type api struct {
	url, user, password string
	timeout             time.Duration
	transport           *http.Transport
	trace               func(method, path string, body, result any) // if set, sees every call
}

func newTransport() *http.Transport {
	dialer := net.Dialer{KeepAlive: -1, Control: func(_, address string, _ syscall.RawConn) error {
		if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
			return errors.New("not a loopback address")
		}
		return nil
	}}
	// Idle connections go before the server's own limit of 5 s could close one under a request.
	return &http.Transport{DialContext: dialer.DialContext, IdleConnTimeout: 3 * time.Second, MaxIdleConnsPerHost: 8, DisableCompression: true}
}

func (a *api) get(ctx context.Context, path string, result any) error {
	return again(ctx, func() error { return a.call(ctx, http.MethodGet, path, nil, result) })
}

// again makes a request that is safe to repeat, and once more if its connection breaks.
func again(ctx context.Context, request func() error) error {
	if err := request(); !errors.Is(err, errGone) || ctx.Err() != nil {
		return err
	}
	return request()
}

// getAll fetches several paths at once, each into its result.
func (a *api) getAll(ctx context.Context, query string, results map[string]any) error {
	var group safe.Group
	for path, result := range results {
		group.Go(func() error { return a.get(ctx, path+query, result) })
	}
	return group.Wait()
}

func (a *api) post(ctx context.Context, path string, body, result any) error {
	return a.call(ctx, http.MethodPost, path, body, result)
}

// call sends a request that OpenCode answers by itself. The body and the result may be nil.
func (a *api) call(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := withAlarm(ctx, a.timeout, errHung)
	defer cancel()
	return a.await(ctx, method, path, body, result)
}

// await is call with no time limit, for an answer that waits for a model.
func (a *api) await(ctx context.Context, method, path string, body, result any) error {
	if a.trace != nil {
		a.trace(method, path, body, result)
	}
	reply, err := a.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	data, err := io.ReadAll(reply)
	if err != nil {
		return cmp.Or(context.Cause(ctx), error(errGone))
	}
	if result != nil && json.Unmarshal(data, result) != nil {
		return errUnreadable
	}
	return nil
}

// open returns the body of a successful response.
func (a *api) open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var data bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&data).Encode(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, a.url+path, &data)
	if err != nil {
		return nil, err
	}
	req.SetBasicAuth(a.user, a.password)
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := a.transport.RoundTrip(req)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), error(errGone))
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	return nil, refusal(resp)
}

func refusal(resp *http.Response) error {
	var body struct {
		Tag     string `json:"_tag"`
		Status  int    // the provider's
		Message string
		Data    struct{ Message, Path string }
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&body) // without one, the status is the reason
	reason := quote(cmp.Or(body.Message, body.Data.Message, body.Data.Path, resp.Status))
	err := fail(errRefused, "OpenCode refused the request (%s); check its configuration and try again.", reason)
	switch resp.StatusCode {
	case http.StatusUnauthorized:
		return errPassword
	case http.StatusNotFound:
		err = fail(errNotFound, "OpenCode could not find what was asked for (%s); check that it still exists.", reason)
	}
	return refusedError{err, body.Tag, reason, body.Status}
}

// A refusedError is a failure with OpenCode's own name and words for it.
type refusedError struct {
	error
	tag, reason string
	status      int
}

func (r refusedError) Unwrap() error { return r.error }

// escape makes text one segment of a path.
func escape(text string) string { return "/" + url.PathEscape(text) }
