package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/textproto"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"opencode-lsp/internal/testenv/editor"
)

type object = map[string]any

// A peer is a language server behind the thinnest client: it reads replies but
// does not decode them, so that the time is the server's.
type peer struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *textproto.Reader
	dir string
	id  int
}

// launch starts a server in an empty home, and returns once it has answered initialize.
func launch(dir, program string, args ...string) *peer {
	p := &peer{cmd: exec.Command(program, args...), dir: dir}
	// helix-assist needs a provider to start. It is never called.
	p.cmd.Env = append(os.Environ(), "HOME="+dir, "XDG_CONFIG_HOME="+dir, "XDG_CACHE_HOME="+dir, "GOTELEMETRY=off", "GOPROXY=off",
		"OPENAI_API_KEY=none", "OPENAI_ENDPOINT=http://127.0.0.1:1")
	p.cmd.Dir, p.in = dir, must(p.cmd.StdinPipe())
	p.out = textproto.NewReader(bufio.NewReaderSize(must(p.cmd.StdoutPipe()), 64<<10))
	check(p.cmd.Start())
	p.call("initialize", object{"processId": nil, "rootUri": editor.URI(dir), "capabilities": object{
		"textDocument": object{"documentSymbol": object{"hierarchicalDocumentSymbolSupport": true}},
	}})
	p.notify("initialized", object{})
	return p
}

func (p *peer) stop() {
	_ = p.cmd.Process.Kill() // it may have gone already
	_ = p.cmd.Wait()         // with the error of being killed
}

func (p *peer) send(message object) {
	message["jsonrpc"] = "2.0"
	body := must(json.Marshal(message))
	must(fmt.Fprintf(p.in, "Content-Length: %d\r\n\r\n%s", len(body), body))
}

func (p *peer) notify(method string, params any) { p.send(object{"method": method, "params": params}) }

// call returns the reply to a request, undecoded.
func (p *peer) call(method string, params any) []byte {
	p.id++
	p.send(object{"id": p.id, "method": method, "params": params})
	id := []byte(`"id":` + strconv.Itoa(p.id))
	for {
		header := must(p.out.ReadMIMEHeader())
		body := make([]byte, must(strconv.Atoi(header.Get("Content-Length"))))
		must(io.ReadFull(p.out.R, body))
		ends := append(bytes.Clone(body[:min(len(body), 80)]), body[max(0, len(body)-40):]...)
		if !bytes.Contains(ends, id) || bytes.Contains(ends, []byte(`"method":`)) {
			continue
		}
		if bytes.Contains(ends, []byte(`"error":`)) {
			check(fmt.Errorf("%s answered %s with %s", p.cmd.Path, method, body))
		}
		return body
	}
}

func (p *peer) process() process { return process(p.cmd.Process.Pid) }

// A buffer is an open document with a cursor, at which a key is typed and removed in turn.
type buffer struct {
	*peer
	uri          string
	lines        []string
	line, column int
	version      int
	whole        bool // its server takes only whole texts
}

func (p *peer) open(name, language, content string) *buffer {
	b := &buffer{peer: p, uri: editor.URI(filepath.Join(p.dir, name)), lines: strings.SplitAfter(content, "\n"), version: 1}
	p.notify("textDocument/didOpen", object{"textDocument": object{"uri": b.uri, "languageId": language, "version": 1, "text": content}})
	// The cursor goes behind the first return in the second half, which is in a function's body.
	for b.line = len(b.lines) / 2; b.line < len(b.lines)-1; b.line++ {
		if line := b.lines[b.line]; strings.HasPrefix(strings.TrimSpace(line), "return ") {
			b.column = strings.Index(line, "return ") + len("return ")
			break
		}
	}
	return b
}

func (b *buffer) at(width int) object {
	return object{"start": object{"line": b.line, "character": b.column}, "end": object{"line": b.line, "character": b.column + width}}
}

// key returns a keystroke, to be sent by calling it, so that making it is not timed.
func (b *buffer) key() func() {
	b.version++
	typed, removed := "-", 0
	if b.version%2 == 1 {
		typed, removed = "", 1
	}
	line := b.lines[b.line]
	b.lines[b.line] = line[:b.column] + typed + line[b.column+removed:]
	change := object{"range": b.at(removed), "text": typed}
	if b.whole {
		change = object{"text": strings.Join(b.lines, "")}
	}
	params := json.RawMessage(must(json.Marshal(object{"textDocument": object{"uri": b.uri, "version": b.version}, "contentChanges": []object{change}})))
	body := fmt.Sprintf(`{"jsonrpc":"2.0","method":"textDocument/didChange","params":%s}`, params)
	frame := fmt.Appendf(nil, "Content-Length: %d\r\n\r\n%s", len(body), body)
	return func() { must(b.in.Write(frame)) }
}

func (b *buffer) ask(method string) []byte {
	return b.call("textDocument/"+method, object{"textDocument": object{"uri": b.uri}, "range": b.at(0), "context": object{"diagnostics": []object{}}})
}
