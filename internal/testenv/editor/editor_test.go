package editor

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// A peer is a server that a test drives by hand.
type peer struct {
	out     *outbox
	replies chan message
}

func connect(t *testing.T, profile Profile, content string) (*Buffer, peer) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.txt"), []byte(content), 0o600))
	p := peer{&outbox{}, make(chan message, 1)}
	e := Start(t, InProcess(func(in io.Reader, out io.Writer) error {
		p.out.to = out
		for r := bufio.NewReader(in); ; {
			m, err := readMessage(r)
			switch {
			case err != nil:
			case m.Method == "":
				p.replies <- m
			case m.ID != nil:
				err = p.out.send(object{"id": m.ID, "result": object{}})
			}
			if err != nil || m.Method == "exit" {
				return err
			}
		}
	}), Options{Profile: profile, Folders: []string{dir}})
	t.Cleanup(func() { require.NoError(t, e.Quit()) })
	return e.Open("a.txt"), p
}

// insert returns the editor's answer to an edit: "true", "false" or "error".
func (p peer) insert(t *testing.T, b *Buffer, version any, line int, text string) string {
	document := object{"uri": URI(b.Path()), "version": version}
	if version == "missing" {
		delete(document, "version")
	}
	at := Position{Line: line}
	change := object{"textDocument": document, "edits": []object{{"range": Range{at, at}, "newText": text}}}
	require.NoError(t, p.out.send(object{"id": 1, "method": "workspace/applyEdit", "params": object{"edit": object{"documentChanges": []object{change}}}}))
	reply := <-p.replies
	if reply.Error != nil {
		return "error"
	}
	var result struct{ Applied json.RawMessage }
	require.NoError(t, json.Unmarshal(reply.Result, &result))
	return string(result.Applied)
}

func TestEachProfileChecksVersionsInItsOwnWay(t *testing.T) {
	for _, c := range []struct {
		profile      Profile
		version      any
		answer, text string
	}{
		{Neovim, 4, "true", "xba\n"},
		{Neovim, 3, "true", "ba\n"},
		{Neovim, 0, "true", "xba\n"},
		{Neovim, "missing", "error", "ba\n"},
		{Helix, 1, "false", "ba\n"},
		{Helix, "missing", "true", "xba\n"},
		{Eglot, 1, "error", "ba\n"},
		{VSCode, 1, "false", "ba\n"},
		{VSCode, nil, "true", "xba\n"},
		{VSCode, "missing", "error", "ba\n"},
	} {
		b, server := connect(t, c.profile, "\n")
		b.TypeBefore("", "a")
		b.TypeBefore("", "b")
		require.Equal(t, c.answer, server.insert(t, b, c.version, 0, "x"), "%v", c)
		require.Equal(t, c.text, b.Text(), "%v", c)
	}
}

func TestEachProfileSpellsLineEndsInItsOwnWay(t *testing.T) {
	for profile, want := range map[Profile]string{
		Neovim: "a\r\nb\r\nc\r\n\r\n", Helix: "a\r\nb\nc\r\n", Eglot: "a\r\nb\r\nc\r\r\n", VSCode: "a\r\nb\r\nc\r\n",
	} {
		b, server := connect(t, profile, bom+"a\r\n")
		server.insert(t, b, nil, 1, "b\nc\r\n")
		b.Save()
		saved, err := os.ReadFile(b.Path())
		require.NoError(t, err)
		require.Equal(t, bom+want, string(saved), profile)
	}
}

func TestPositionsInEachEncoding(t *testing.T) {
	const text = "a\r\nя😀x\r\n"
	for encoding, character := range map[Encoding]int{UTF8: 6, UTF16: 3, UTF32: 2} {
		at := Position{1, character}
		require.Equal(t, at, encoding.position(text, 9))
		offset, err := encoding.offset(text, at)
		require.NoError(t, err)
		require.Equal(t, 9, offset)
	}
	for _, wrong := range []Position{{1, 2}, {0, 2}, {3, 0}} {
		_, err := UTF16.offset(text, wrong)
		require.Error(t, err, "%v", wrong)
	}
}
