package lsp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"opencode-lsp/internal/workspace"
)

const (
	// maxMessage leaves room for the largest document after JSON's escapes.
	maxMessage = 2 * workspace.MaxFileSize
	// keptBuffer is the largest buffer that stays allocated between messages.
	keptBuffer = 1 << 20
	// longResult is the size from which a result is written from where it is.
	longResult = 64 << 10
	// edgeSize is how much of each end of a skipped message is searched for its document.
	edgeSize = 4 << 10
)

var errHeader = errors.New("a message has no valid Content-Length header")

// A stream frames LSP messages. Unlike the library's, it allocates nothing on
// a header's word alone, and it skips a message that is too large or malformed
// instead of ending the connection.
type stream struct {
	in   *bufio.Reader
	body bytes.Buffer
	// skipped gets what could be kept of a message that was not delivered.
	skipped func(remains []byte, why string)

	mu    sync.Mutex // guards the fields below, and keeps frames whole
	out   io.Writer
	frame []byte
}

func (s *stream) Read(context.Context) (jsonrpc2.Message, int64, error) {
	for {
		if s.body.Reset(); s.body.Cap() > keptBuffer {
			s.body = bytes.Buffer{}
		}
		size, err := s.readHeader()
		if err != nil {
			return nil, 0, err
		}
		if size > maxMessage {
			if err := s.skip(size); err != nil {
				return nil, 0, err
			}
			s.skipped(s.body.Bytes(), fmt.Sprintf("it is larger than %d MB", maxMessage>>20))
			continue
		}
		if err := s.readBody(size); err != nil {
			return nil, 0, err
		}
		if message, err := jsonrpc2.DecodeMessage(s.body.Bytes()); err == nil {
			return message, size, nil
		}
		s.skipped(s.body.Bytes(), "it is not valid JSON-RPC")
	}
}

func (s *stream) readHeader() (int64, error) {
	size := int64(-1)
	for {
		line, err := s.in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return 0, errHeader
		} else if err != nil {
			return 0, err
		}
		name, value, _ := strings.Cut(strings.TrimSpace(string(line)), ":")
		if strings.EqualFold(name, "Content-Length") {
			if size, err = strconv.ParseInt(strings.TrimSpace(value), 10, 64); err != nil {
				return 0, errHeader
			}
		} else if name == "" && size < 0 {
			return 0, errHeader
		} else if name == "" {
			return size, nil
		}
	}
}

// readBody believes a size once the first part has come. A buffer that doubled its way there would take four times the memory.
func (s *stream) readBody(size int64) error {
	read, err := io.CopyN(&s.body, s.in, min(size, keptBuffer))
	if err == nil && read < size {
		s.body.Grow(int(size-read) + bytes.MinRead)
		_, err = io.CopyN(&s.body, s.in, size-read)
	}
	return err
}

// skip reads past a message, keeping only its two ends.
func (s *stream) skip(size int64) error {
	_, first := io.CopyN(&s.body, s.in, edgeSize)
	_, middle := io.CopyN(io.Discard, s.in, size-2*edgeSize)
	_, last := io.CopyN(&s.body, s.in, edgeSize)
	return errors.Join(first, middle, last)
}

func (s *stream) Write(_ context.Context, message jsonrpc2.Message) (int64, error) {
	const room = 40 // for the header, which is known only after the body
	s.mu.Lock()
	defer s.mu.Unlock()
	var long []byte // a long file's lenses, which are not worth a copy after each key
	if r, ok := message.(*jsonrpc2.Response); ok && len(r.Result()) > longResult {
		long, message = r.Result(), jsonrpc2.NewResponse(r.ID(), jsonrpc2.RawMessage(" "), nil)
	}
	frame := jsonrpc2.AppendMessage(append(s.frame[:0], make([]byte, room)...), message)
	header := "Content-Length: " + strconv.Itoa(len(frame)-room+len(long)) + "\r\n\r\n"
	copy(frame[room-len(header):], header)
	if cap(frame) <= keptBuffer {
		s.frame = frame
	}
	parts := net.Buffers{frame[room-len(header):]}
	if end := len(frame) - len("}"); long != nil { // the result is the last field
		parts = net.Buffers{frame[room-len(header) : end], long, frame[end:]}
	}
	return parts.WriteTo(s.out)
}

// Close leaves the streams open: closing stdin would wait for a read that never ends.
func (s *stream) Close() error { return nil }

// codec writes with the protocol package, which knows its unions.
type codec struct{ jsonrpc2.JSONCodec }

func (codec) Marshal(v any) ([]byte, error) {
	if raw, ok := v.(jsonrpc2.RawMessage); ok {
		return raw, nil
	}
	return protocol.Marshal(v)
}
