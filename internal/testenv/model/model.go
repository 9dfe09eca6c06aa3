// Package model is a scripted language model: a server on loopback that speaks OpenAI's chat
// completions and Responses, Anthropic's messages and Gemini's, for tests, the demo and the benchmarks.
package model

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// A Handler decides the reply to a request. It may block, and may be called concurrently.
type Handler func(Request) Reply

// Say always replies with text.
func Say(text string) Handler { return Script(Reply{Text: text}) }

// Script gives the reply at each request's Step, and the last one from then
// on. A retried request gets the same reply again, and so does a new session.
func Script(replies ...Reply) Handler {
	return func(r Request) Reply { return replies[min(r.Step, len(replies)-1)] }
}

// Sequence gives one reply a request, retries included, and the last one from then on.
func Sequence(replies ...Reply) Handler {
	return func(r Request) Reply { return replies[min(r.Index, len(replies)-1)] }
}

// A Server answers each request by the route whose marker is in the prompt.
type Server struct {
	URL string // the provider's base URL

	http   *httptest.Server
	mu     sync.Mutex // guards routes
	routes map[string]*Route
}

// Start listens on a free port.
func Start() *Server {
	s := &Server{routes: map[string]*Route{}}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL + "/v1"
	return s
}

// Close drops the requests in flight and stops listening.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// Handle routes to h the requests that hold marker in a user or system message, in place
// of any earlier handler for it. The latest message with a marker decides, and
// there the longest marker. The marker "" takes whatever no other does.
func (s *Server) Handle(marker string, h Handler) *Route {
	route := &Route{handler: h, arrived: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.routes[marker] = route
	return route
}

// route also returns the index of the message that decided.
func (s *Server) route(messages []Message) (*Route, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, message := range slices.Backward(messages) {
		best := ""
		for marker := range s.routes {
			if (message.Role == "user" || message.Role == "system") && len(marker) > len(best) && strings.Contains(message.Text, marker) {
				best = marker
			}
		}
		if best != "" {
			return s.routes[best], i
		}
	}
	return s.routes[""], 0
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	wire := formatOf(r.URL.Path)
	req, err := wire.parse(body)
	req.Body, req.Key = body, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if err != nil {
		refuse(w, Reply{Status: http.StatusBadRequest, Text: err.Error()})
		return
	}
	route, from := s.route(req.Messages)
	if route == nil {
		refuse(w, Reply{Status: http.StatusBadRequest, Text: "the script has no handler for this prompt"})
		return
	}
	for _, message := range req.Messages[from:] {
		switch message.Role {
		case "assistant":
			req.Step++
		case "tool":
			req.Results = append(req.Results, message.Text)
		}
	}
	dropped := make(chan struct{})
	req.Dropped = dropped
	keep := context.AfterFunc(r.Context(), func() { close(dropped) })
	req = route.record(req)
	if send(r.Context(), w, wire, req, route.handler(req), keep) {
		// Only a panic makes net/http end a response without its last chunk.
		panic(http.ErrAbortHandler)
	}
}

// A Route records the requests for one marker.
type Route struct {
	handler Handler

	mu       sync.Mutex // guards the rest
	requests []Request
	arrived  chan struct{} // closed and replaced at each request
}

func (r *Route) record(req Request) Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	req.Index = len(r.requests)
	r.requests = append(r.requests, req)
	close(r.arrived)
	r.arrived = make(chan struct{})
	return req
}

// Requests returns those that have arrived so far.
func (r *Route) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Await returns the request with an index, counted from 0, once it has arrived.
func (r *Route) Await(ctx context.Context, index int) (Request, error) {
	for {
		r.mu.Lock()
		requests, arrived := r.requests, r.arrived
		r.mu.Unlock()
		if index < len(requests) {
			return requests[index], nil
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return Request{}, fmt.Errorf("the model got %d requests, not %d: %w", len(requests), index+1, ctx.Err())
		}
	}
}
