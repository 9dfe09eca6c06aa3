package model

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// tokenSize is how many characters count as a token.
const tokenSize = 4

// A Reply is what the model does, in the order of its fields.
type Reply struct {
	Status int  // if set, the request fails with this HTTP status, and Text is the provider's message
	Silent bool // nothing is ever sent, not even headers

	Reasoning  string
	Commentary string // an aside before the text, which only the Responses format marks as one
	Text       string
	Rate       float64         // tokens a second for those two; 0 sends them at once
	Hold       <-chan struct{} // the reply pauses here until it is closed
	Rest       string          // more text
	Calls      []Call

	Cut    bool   // the connection breaks here
	Finish string // such as "length"; by default "stop" or "tool_calls"
	Usage  Usage  // by default, a token for every four bytes
}

// Usage is what a request is billed for, in tokens.
type Usage struct{ Input, Output int }

// A Call is the use of a tool.
type Call struct {
	Name      string // resolved by Request.Tool; one that is not offered is sent as it is
	Exact     bool   // Name is not resolved
	Arguments Args
}

// Args is a JSON object.
type Args = map[string]any

// Use returns a reply that calls one tool.
func Use(tool string, arguments Args) Reply {
	return Reply{Calls: []Call{{Name: tool, Arguments: arguments}}}
}

func refuse(w http.ResponseWriter, reply Reply) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Status)
	// A client that has gone needs no answer.
	_ = json.NewEncoder(w).Encode(Args{"error": Args{"message": cmp.Or(reply.Text, http.StatusText(reply.Status))}})
}

// send calls complete just before the reply's end, and reports whether the connection must break.
func send(ctx context.Context, w http.ResponseWriter, wire format, req Request, reply Reply, complete func() bool) (cut bool) {
	switch {
	case reply.Status != 0:
		complete()
		refuse(w, reply)
		return false
	case reply.Silent:
		<-ctx.Done()
		return true
	}
	w.Header().Set("Content-Type", "text/event-stream")
	s := &stream{w: w, wire: wire, model: req.Model, rate: reply.Rate}
	wire.begin(s)
	s.write(ctx, reasoning, reply.Reasoning)
	s.write(ctx, commentary, reply.Commentary)
	s.write(ctx, answer, reply.Text)
	if reply.Hold != nil {
		select {
		case <-reply.Hold:
		case <-ctx.Done():
		}
	}
	s.write(ctx, answer, reply.Rest)
	finish := "stop"
	for i, call := range reply.Calls {
		finish = "tool_calls"
		if !call.Exact {
			call.Name = cmp.Or(req.Tool(call.Name), call.Name)
		}
		arguments := []byte("{}")
		if call.Arguments != nil {
			arguments = encode(call.Arguments)
		}
		wire.call(s, i, "call_"+rand.Text(), call.Name, arguments)
		s.written += len(arguments)
	}
	if ctx.Err() != nil || !complete() || reply.Cut {
		return true
	}
	usage := cmp.Or(reply.Usage, Usage{len(req.Body) / tokenSize, s.written/tokenSize + 1})
	wire.end(s, cmp.Or(reply.Finish, finish), usage)
	return false
}

// A stream writes server-sent events. It ignores write errors: the request's context reports them.
type stream struct {
	w       http.ResponseWriter
	wire    format
	model   string
	rate    float64
	written int
}

func (s *stream) write(ctx context.Context, to channel, text string) {
	s.written += len(text)
	if s.rate == 0 {
		if text != "" {
			s.wire.text(s, to, text)
		}
		return
	}
	due := time.Now()
	for token := range slices.Chunk([]rune(text), tokenSize) {
		due = due.Add(time.Duration(float64(time.Second) / s.rate))
		select {
		case <-time.After(time.Until(due)):
			s.wire.text(s, to, string(token))
		case <-ctx.Done():
			return
		}
	}
}

// typed writes an event that is named by its type.
func (s *stream) typed(kind string, fields Args) {
	fields["type"] = kind
	_, _ = fmt.Fprintf(s.w, "event: %s\n", kind)
	s.event(encode(fields))
}

func (s *stream) event(data []byte) {
	_, _ = fmt.Fprintf(s.w, "data: %s\n\n", data)
	_ = http.NewResponseController(s.w).Flush()
}

func encode(value Args) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // a mistake in the script
	}
	return data
}
