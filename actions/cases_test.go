package actions_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/testenv/fake"
	"opencode-lsp/internal/text"
)

var update = flag.Bool("update", false, "rewrite what the cases in testdata expect")

// A case's comment has "run:", "say:" and "diagnostic:" lines; with no "run:", the
// menu's first entry is picked. Its first file is the buffer, with ‸ at the cursor, and
// its second the model's reply. The rest is what should come of them.
func TestCases(t *testing.T) {
	cases, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, cases)
	for _, name := range cases {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			require.NoError(t, err)
			want := string(txtar.Format(archive))
			archive.Files = append(archive.Files[:2], play(t, archive)...)
			if *update {
				require.NoError(t, os.WriteFile(name, txtar.Format(archive), 0o600))
			} else {
				require.Equal(t, want, string(txtar.Format(archive)))
			}
		})
	}
}

func play(t *testing.T, archive *txtar.Archive) []txtar.File {
	t.Helper()
	e := fake.New(t)
	before, after, _ := strings.Cut(string(archive.Files[0].Data), "‸")
	at := document.Location{Path: e.File(archive.Files[0].Name, before+after), Span: &text.Span{Start: len(before), End: len(before)}}
	var named command.Action
	for line := range strings.Lines(string(archive.Comment)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "run":
			named.Name = value
		case "say":
			named.Instruction = value
		case "diagnostic":
			at.Diagnostics = []document.Diagnostic{{Line: strings.Count(before, "\n"), Message: value}}
		}
	}
	var menu, tools []string
	_, offers := e.Menu(e.Snapshot(at.Path), at, false)
	for _, offer := range offers {
		menu = append(menu, offer.Title)
	}
	var cmd command.Command = named
	if named.Name == "" {
		cmd = offers[0].Command
	}
	e.Replies(string(archive.Files[1].Data))
	require.NoError(t, e.Run(t.Context(), at, cmd))
	seen := e.Seen()
	for _, tool := range seen.Requests[0].Tools {
		tools = append(tools, tool.Name)
	}
	var files []txtar.File
	for _, f := range [][2]string{
		{"menu", strings.Join(menu, ", ")}, {"title", seen.Requests[0].Title}, {"tools", strings.Join(tools, ", ")},
		{"prompt", seen.Requests[0].Prompt.String()}, {"page", strings.Join(seen.Pages, "")}, {"buffer", e.Text(at.Path)},
	} {
		if f[1] != "" && f[1] != before+after {
			files = append(files, txtar.File{Name: f[0], Data: []byte(f[1])})
		}
	}
	return files
}

func TestEveryCommandHasAHandler(t *testing.T) {
	e := fake.New(t)
	e.OnAsk = func(editor.Question) ([]string, error) { return nil, nil }
	for _, cmd := range command.All() {
		if err := e.Do(cmd); err != nil {
			require.NotContains(t, err.Error(), "no command named")
		}
	}
	require.ErrorContains(t, e.Do(command.Action{Name: "nope"}), "no command named")
}

func TestTheMenuMovesMarksAlongWithTyping(t *testing.T) {
	e := fake.New(t)
	path := e.File("a.go", "package a\n\nfunc Old() {}\n")
	e.Replies("<find>Old</find><replace>New</replace>")
	require.NoError(t, e.DoAt(path, 3, command.Action{Name: "refactor"}))
	require.Len(t, e.Marks(e.Snapshot(path)), 1)
	e.Type(path, text.Edit{New: "// A\n// comment.\n"})
	for line, offers := range map[int]int{3: 0, 5: 3} {
		at, err := e.Documents.AtLines(path, line, line)
		require.NoError(t, err)
		ofMarks, _ := e.Menu(e.Snapshot(path), at, false)
		require.Len(t, ofMarks, offers)
	}
}
