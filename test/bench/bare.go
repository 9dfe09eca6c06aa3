package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/tmaxmax/go-sse"

	"opencode-lsp/internal/testenv/opencodetest"
)

// A bare client is the least that can ask OpenCode for an edit: a session with
// no tools, a prompt, and a wait for the run's end. It applies nothing.
type bare struct {
	box   *opencodetest.Instance
	ended chan string // sessions whose run has succeeded
}

func newBare(ctx context.Context, box *opencodetest.Instance) *bare {
	request := must(http.NewRequestWithContext(ctx, http.MethodGet, box.URL+"/api/event?types=session.execution.succeeded", nil))
	request.SetBasicAuth("opencode", box.Password())
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // the goroutine closes it
	c := &bare{box, make(chan string, 1024)}
	go func() {
		defer func() { _ = response.Body.Close() }()
		for event, err := range sse.Read(response.Body, nil) {
			var e struct{ Data struct{ SessionID string } }
			if err == nil && json.Unmarshal([]byte(event.Data), &e) == nil {
				c.ended <- e.Data.SessionID
			}
		}
	}()
	return c
}

func (c *bare) run(ctx context.Context, dir, prompt string) {
	var created struct{ Data struct{ ID string } }
	check(c.box.Call(ctx, http.MethodPost, "/api/session", object{
		"location": object{"directory": dir}, "title": "Bare", "permissions": []object{{"action": "*", "resource": "*", "effect": "deny"}},
	}, &created))
	check(c.box.Call(ctx, http.MethodPost, "/api/session/"+created.Data.ID+"/prompt", object{"text": prompt}, nil))
	for {
		select {
		case session := <-c.ended:
			if session == created.Data.ID {
				return
			}
		case <-time.After(time.Minute):
			check(errors.New("the bare client's run did not end"))
		}
	}
}
