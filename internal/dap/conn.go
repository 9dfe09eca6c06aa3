package dap

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/textproto"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	godap "github.com/google/go-dap"

	"opencode-lsp/internal/safe"
)

const (
	maxMessage = 4 << 20
	maxOutput  = 8 << 10
)

// ErrEnded is the error of a request that the debugger did not live to answer.
var ErrEnded = errors.New("the debugger has ended")

// A Conn is a Peer at the other end of a stream. It is safe for concurrent use.
type Conn struct {
	out     io.Writer
	started func(pid int)
	writing sync.Mutex // orders writes to out

	mu                  sync.Mutex    // guards the fields below
	changed             chan struct{} // closed and replaced at each change to them, but for output
	seq                 int
	responses           map[int]*message // by request; nil while it waits
	state               State
	output              []byte
	initialized, closed bool
}

// A message has the fields of responses and events. go-dap's own decoder refuses those that an adapter adds to the protocol.
type message struct {
	Type, Event, Message string
	RequestSeq           int `json:"request_seq"`
	Success              bool
	Body                 json.RawMessage
}

// NewConn reads from in until that fails. It tells started of each process that the debugger starts.
func NewConn(in io.Reader, out io.Writer, started func(pid int)) *Conn {
	c := &Conn{out: out, started: started, changed: make(chan struct{}), responses: map[int]*message{}}
	safe.Go(func() {
		defer c.update(func() { c.closed, c.state.Ended, c.state.Stopped = true, true, nil })
		for reader := textproto.NewReader(bufio.NewReader(in)); ; {
			m, err := read(reader)
			if err != nil {
				return
			}
			c.receive(m)
		}
	})
	return c
}

var requestSeq = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"request_seq":\s*(\d+)`) })

// read returns the next message. One that is too large is passed over, where go-dap's reader would lose its place.
func read(r *textproto.Reader) (m message, err error) {
	header, err := r.ReadMIMEHeader()
	size, notNumber := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if err = cmp.Or(err, notNumber); err != nil {
		return m, err
	}
	content, err := io.ReadAll(io.LimitReader(r.R, min(size, maxMessage)))
	if err != nil || size <= maxMessage {
		return m, cmp.Or(err, json.Unmarshal(content, &m))
	}
	if found := requestSeq().FindSubmatch(content[:200]); found != nil {
		m.Type, m.Message = "response", "the answer is too large; ask for a part of it"
		m.RequestSeq, _ = strconv.Atoi(string(found[1])) // or it answers nothing
	}
	_, err = io.CopyN(io.Discard, r.R, size-maxMessage)
	return m, err
}

func (c *Conn) receive(m message) {
	var body struct {
		Stop
		godap.ExitedEventBody
		SystemProcessID  int
		Category, Output string
	}
	if m.Type == "event" {
		_ = json.Unmarshal(m.Body, &body) // some have none
	}
	switch m.Event {
	case "process":
		c.started(body.SystemProcessID)
	case "output":
		if body.Category == "stdout" || body.Category == "stderr" { // the rest is the debugger's own talk
			c.addOutput(body.Output)
		}
	case "initialized":
		c.update(func() { c.initialized = true })
	case "stopped":
		c.update(func() { c.state.Stopped = &body.Stop })
	case "exited":
		c.update(func() { c.state.ExitCode = &body.ExitCode })
	case "terminated":
		c.update(func() { c.state.Ended, c.state.Stopped = true, nil })
	case "":
		c.update(func() {
			if _, waits := c.responses[m.RequestSeq]; waits && m.Type == "response" {
				c.responses[m.RequestSeq] = &m
			}
		})
	}
}

func (c *Conn) addOutput(p string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.output = append(c.output, p[max(0, len(p)-maxOutput):]...)
	c.output = c.output[max(0, len(c.output)-maxOutput):]
}

func (c *Conn) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// await returns once done, which is called under the lock, says so.
func (c *Conn) await(ctx context.Context, done func() bool) error {
	for {
		c.mu.Lock()
		isDone, closed, changed := done(), c.closed, c.changed
		c.mu.Unlock()
		if isDone {
			return nil
		} else if closed {
			return ErrEnded
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// State implements Peer.
func (c *Conn) State(ctx context.Context, wait time.Duration) (State, error) {
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	_ = c.await(limited, func() bool { return !c.state.Running() }) // the state says how that went
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.state
	state.Output = strings.ToValidUTF8(string(c.output), "\uFFFD")
	return state, ctx.Err()
}

// Focus makes a thread the one that a paused program's state names.
func (c *Conn) Focus(thread int) {
	c.update(func() {
		if c.state.Stopped != nil {
			stop := *c.state.Stopped
			stop.ThreadId = thread
			c.state.Stopped = &stop
		}
	})
}

// Request implements Peer.
func (c *Conn) Request(ctx context.Context, command string, arguments, body any) error {
	var was *Stop
	if slices.Contains([]string{"continue", "next", "stepIn", "stepOut"}, command) { // no event need say that it runs
		c.update(func() { was, c.state.Stopped = c.state.Stopped, nil })
	}
	err := c.finish(ctx, c.send(command, arguments), body)
	if err != nil && was != nil && ctx.Err() == nil {
		c.update(func() {
			if c.state.Running() {
				c.state.Stopped = was
			}
		})
	}
	return err
}

func (c *Conn) send(command string, arguments any) (seq int) {
	c.update(func() {
		c.seq++
		seq, c.responses[c.seq] = c.seq, nil
	})
	content, _ := json.Marshal(object{"seq": seq, "type": "request", "command": command, "arguments": arguments}) // they are plain values
	safe.Go(func() {                                                                                              // a debugger that does not read must not hold up a cancel
		c.writing.Lock()
		defer c.writing.Unlock()
		_ = godap.WriteBaseMessage(c.out, content) // reading fails too
	})
	return seq
}

// finish waits for the response to a request.
func (c *Conn) finish(ctx context.Context, seq int, body any) error {
	var m *message
	err := c.await(ctx, func() bool { m = c.responses[seq]; return m != nil })
	c.update(func() { delete(c.responses, seq) })
	switch {
	case err != nil:
		return err
	case !m.Success:
		var failure godap.ErrorResponseBody
		if json.Unmarshal(m.Body, &failure) == nil && failure.Error != nil {
			m.Message = failure.Error.Format
		}
		return errors.New(m.Message)
	case body == nil || m.Body == nil:
		return nil
	}
	return json.Unmarshal(m.Body, body)
}

// Launch starts a program, and calls configure to set its breakpoints before it runs.
func (c *Conn) Launch(ctx context.Context, l Launch, configure func()) error {
	err := c.Request(ctx, "initialize", godap.InitializeRequestArguments{
		AdapterID: "opencode-lsp", PathFormat: "path", LinesStartAt1: true, ColumnsStartAt1: true, SupportsVariableType: true,
	}, nil)
	if err != nil {
		return err
	}
	// Delve answers at once, and debugpy only after the configuration.
	seq, failed := c.send("launch", l.arguments), false
	err = c.await(ctx, func() bool {
		failed = c.responses[seq] != nil && !c.responses[seq].Success
		return failed || c.initialized
	})
	if err == nil && !failed {
		configure()
		err = c.Request(ctx, "configurationDone", object{}, nil)
	}
	if err != nil {
		return err
	}
	return c.finish(ctx, seq, nil)
}
