package lsp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"opencode-lsp/actions"
	"opencode-lsp/actions/backend"
	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

func frame(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

func notification(method, params string) string {
	return frame(`{"jsonrpc":"2.0","method":"` + method + `","params":` + params + `}`)
}

func request(method, params string) string {
	return frame(`{"jsonrpc":"2.0","id":"` + method + `","method":"` + method + `","params":` + params + `}`)
}

const address = `"uri":"untitled:a.go"`

var (
	opening = request("initialize", `{"capabilities":{}}`) +
		notification("textDocument/didOpen", `{"textDocument":{`+address+`,"languageId":"go","version":1,"text":"package a\n\nfunc Old() {}\n"}}`)
	lensRequest = request("textDocument/codeLens", `{"textDocument":{`+address+`}}`)
)

func didChange(changes string) string {
	return notification("textDocument/didChange", `{"textDocument":{`+address+`,"version":null},"contentChanges":[`+changes+`]}`)
}

// converse feeds the server raw input, and returns all that it has written once it is idle.
func converse(t *testing.T, input io.Reader) (output string, err error) {
	t.Helper()
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	opts := Options{Engine: actions.Options{Cache: store.Dir(t.TempDir()), Driver: backend.Driver{
		New:      func(string, string) agent.Agent { panic("OpenCode was contacted") },
		Commands: func(string) []agent.Command { return nil },
	}}}
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		open, end := io.Pipe()
		done := make(chan error, 1)
		go func() { done <- Serve(t.Context(), io.MultiReader(input, open), &out, opts) }()
		synctest.Wait()
		_ = end.Close()
		err = <-done
		synctest.Wait()
		output = out.String()
	})
	return output, err
}

func TestBadInputNeverEndsTheSessionOrCorruptsText(t *testing.T) {
	const rename = `{"range":{"start":{"line":2.0,"character":5},"end":{"line":2,"character":8e0}},"text":"New"}`
	const refactor = `{"command":"opencode-lsp.refactor","arguments":[{` + address + `}]}`
	for name, c := range map[string]struct{ input, want string }{
		"numbers with a fraction": {didChange(rename), `"definition":"New"`},
		"a huge column":           {didChange(`{"range":{"start":{"line":1,"character":-1},"end":{"line":1,"character":9007199254740991}},"text":"//"}`), `"definition":"Old"`},
		"a null range":            {didChange(`{"range":null,"text":"package a\nfunc Whole() {}"}`), `"definition":"Whole"`},
		"unknown notification":    {notification("$/foo", `{}`), `"definition":"Old"`},
		"unknown request":         {request("foo", `{}`), "-32601"},
		"params of a wrong type":  {request("textDocument/codeAction", `[1]`), "-32602"},
		"not JSON":                {frame(`{"oops`), `"definition":"Old"`},
		"odd arguments":           {request("workspace/executeCommand", `{"command":"opencode-lsp.edit","arguments":[true]}`), "arguments cannot be read"},
		"unknown command":         {request("workspace/executeCommand", `{"command":"opencode-lsp.nope"}`), "no command named"},
		"a change with no text":   {didChange(`{}`) + request("workspace/executeCommand", refactor), "a change with no text"},
		"invalid UTF-8":           {didChange("{\"text\":\"\xff\"}") + request("workspace/executeCommand", refactor), "not UTF-8"},
		"whole text after a loss": {didChange(`{}`) + didChange(`{"text":"package a\nfunc Back() {}"}`), `"definition":"Back"`},
		"a document too large":    {didChange(`{"text":"`+strings.Repeat("x", workspace.MaxFileSize+1)+`"}`) + request("workspace/executeCommand", refactor), "larger than 32 MB"},
	} {
		t.Run(name, func(t *testing.T) {
			out, err := converse(t, strings.NewReader(opening+c.input+lensRequest))
			if err != nil || !strings.Contains(out, c.want) || !strings.Contains(out, `"id":"textDocument/codeLens","result"`) {
				t.Errorf("got %v and\n%s\nwant %q and an answer to the last request", err, out, c.want)
			}
		})
	}
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	return len(p), nil
}

func TestOversizedMessageIsSkippedWithoutBeingHeld(t *testing.T) {
	head := `{"jsonrpc":"2.0","method":"textDocument/didChange","params":{"textDocument":{` + address + `}`
	huge := func() io.Reader {
		return io.MultiReader(strings.NewReader(fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(head)+maxMessage, head)), io.LimitReader(spaces{}, maxMessage))
	}
	out, err := converse(t, io.MultiReader(strings.NewReader(opening), huge(), strings.NewReader(lensRequest)))
	if err != nil || !strings.Contains(out, "larger than 64 MB") || !strings.Contains(out, `"result":[]`) {
		t.Errorf("got %v and\n%s\nwant a message, and no lenses from the stale text", err, out)
	}
	s := &stream{in: bufio.NewReader(huge()), skipped: func([]byte, string) {}}
	if _, _, err := s.Read(t.Context()); !errors.Is(err, io.EOF) || s.body.Cap() > keptBuffer {
		t.Errorf("got %v with a buffer of %d bytes", err, s.body.Cap())
	}
}

func TestLifecycle(t *testing.T) {
	exit := frame(`{"jsonrpc":"2.0","method":"exit"}`)
	for name, c := range map[string]struct {
		input, want string
		err         error
	}{
		"before initialize":  {lensRequest, "-32002", nil},
		"after shutdown":     {opening + request("shutdown", "null") + lensRequest, "-32600", nil},
		"exit alone":         {opening + exit, "capabilities", ErrNoShutdown},
		"a header with none": {opening + "Content-Type: x\r\n\r\n", "capabilities", errHeader},
	} {
		t.Run(name, func(t *testing.T) {
			if out, err := converse(t, strings.NewReader(c.input)); !errors.Is(err, c.err) || !strings.Contains(out, c.want) {
				t.Errorf("got %v and\n%s", err, out)
			}
		})
	}
}

func FuzzFraming(f *testing.F) {
	f.Add([]byte(opening))
	f.Add([]byte("Content-Length: 999999999999\r\n\r\n{}"))
	f.Add([]byte("content-length:2\n\n[]" + frame("null")))
	f.Fuzz(func(t *testing.T, input []byte) {
		s := &stream{in: bufio.NewReader(bytes.NewReader(input)), skipped: func([]byte, string) {}}
		for {
			if _, _, err := s.Read(t.Context()); err != nil {
				break
			}
		}
		if s.body.Cap() > 4*len(input)+edgeSize {
			t.Errorf("%d bytes of input took a buffer of %d", len(input), s.body.Cap())
		}
	})
}

func FuzzDidChange(f *testing.F) {
	f.Add("я😀\r\nb\n", "x\r", 0.0, 3.0, 1.0, -1.0, uint8(1))
	f.Add("a\r\r\n", "\n", 0.0, 2.0, 0.0, 1e300, uint8(0))
	f.Fuzz(func(t *testing.T, content, typed string, line1, column1, line2, column2 float64, unit uint8) {
		if !workspace.IsText(content) || !workspace.IsText(typed) {
			return // decoding has refused it
		}
		m := newSynced(content)
		before := m.Text
		edit := m.change([]encoding{utf8Units, utf16Units, utf32Units}[unit%3], &span{position{line1, column1}, position{line2, column2}}, typed)
		if got := m.Text.String(); got != plain(m.Raw.String()) || got != before.Apply(edit).String() || !workspace.IsText(got) {
			t.Errorf("have %q and %q after %v", m.Raw, got, edit)
		}
	})
}

func TestARequestIsAnsweredAsItselfWhileTheNextIsRead(t *testing.T) {
	const times = 10000
	pair := request(Name+"/transcript", `{"id":"none"}`) + notification("$/foo", `{"padding":"`+strings.Repeat("x", 100)+`"}`)
	out, err := converse(t, strings.NewReader(opening+strings.Repeat(pair, times)))
	if got := strings.Count(out, `"result":false`); err != nil || got != times {
		t.Errorf("got %v and %d right answers, want %d", err, got, times)
	}
}
