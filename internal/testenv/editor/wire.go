package editor

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"os/exec"
	"strconv"
	"sync"
)

type object = map[string]any

// An Error is a JSON-RPC error.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (%d)", e.Message, e.Code) }

// The error codes that editors answer with.
const (
	methodNotFound   = -32601
	internalError    = -32603
	requestCancelled = -32800
)

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *Error          `json:"error"`
}

func readMessage(r *bufio.Reader) (message, error) {
	var m message
	header, err := textproto.NewReader(r).ReadMIMEHeader()
	if err != nil {
		return m, err
	}
	size, err := strconv.ParseUint(header.Get("Content-Length"), 10, 30)
	if err != nil {
		return m, err
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return m, err
	}
	return m, json.Unmarshal(body, &m)
}

// An outbox writes messages in order and never blocks the sender, so the
// editor keeps reading however slow the server is.
type outbox struct {
	to   io.Writer
	mu   sync.Mutex    // guards last
	last chan struct{} // closed when the latest message has been written
}

func (o *outbox) send(m object) error {
	m["jsonrpc"] = "2.0"
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	previous, done := o.last, make(chan struct{})
	o.last = done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		// A server that has gone is noticed by the reader.
		_, _ = fmt.Fprintf(o.to, "Content-Length: %d\r\n\r\n%s", len(body), body)
	}()
	return nil
}

// A Server is a running language server's end of the wire.
type Server struct {
	in   io.WriteCloser
	out  io.Reader
	wait func() error // called once, after out has ended
}

// Spawn starts a server that speaks on its standard input and output.
func Spawn(cmd *exec.Cmd) (Server, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return Server{}, err
	}
	return Server{in, out, cmd.Wait}, cmd.Start()
}

// InProcess runs a server in this process, over pipes.
func InProcess(serve func(in io.Reader, out io.Writer) error) Server {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	done := make(chan error, 1)
	go func() { done <- errors.Join(serve(serverIn, serverOut), serverIn.Close(), serverOut.Close()) }()
	return Server{in, out, func() error { return <-done }}
}
