package actions

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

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
	d := newDesk(t)
	before, after, _ := strings.Cut(string(archive.Files[0].Data), "‸")
	cmd := Command{Path: d.file(archive.Files[0].Name, before+after), Span: &text.Span{Start: len(before), End: len(before)}}
	for line := range strings.Lines(string(archive.Comment)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "run":
			cmd.Name = value
		case "say":
			cmd.Instruction = value
		case "diagnostic":
			cmd.Diagnostics = []Diagnostic{{Line: strings.Count(before, "\n"), Message: value}}
		}
	}
	var menu, tools []string
	for _, offer := range d.Menu(cmd) {
		if menu = append(menu, offer.Title); cmd.Name == "" {
			cmd.Name, cmd.ID, cmd.Instruction = offer.Name, offer.ID, offer.Instruction
		}
	}
	d.replies(string(archive.Files[1].Data))
	require.NoError(t, d.do(cmd))
	for _, tool := range d.requests[0].Tools {
		tools = append(tools, tool.Name)
	}
	var files []txtar.File
	for _, f := range [][2]string{
		{"menu", strings.Join(menu, ", ")}, {"title", d.requests[0].Title}, {"tools", strings.Join(tools, ", ")},
		{"prompt", d.requests[0].Prompt.String()}, {"page", strings.Join(d.pages, "")}, {"buffer", d.textOf(cmd.Path)},
	} {
		if f[1] != "" && f[1] != before+after {
			files = append(files, txtar.File{Name: f[0], Data: []byte(f[1])})
		}
	}
	return files
}

func TestEachActionHasItsPromptAndItsCommand(t *testing.T) {
	for _, a := range builtins {
		require.NotEmpty(t, promptFile(a.name))
		require.True(t, slices.Contains(Commands(), a.name))
	}
}

func TestALongTargetAsksForPairsAndAPlanForNoChange(t *testing.T) {
	d := newDesk(t)
	path := d.file("a.go", "package a\n\nfunc Long() {\n"+strings.Repeat("\tstep()\n", longTarget)+"}\n")
	d.replies("<find>Long</find><replace>Longer</replace>")
	require.NoError(t, d.do(d.at("refactor", path, 3)))
	require.Contains(t, d.requests[0].Prompt.String(), "use pairs")
	d.Settings.SetEditor([]byte(`{"mode": "plan"}`))
	require.NoError(t, d.do(Command{Name: "chat", Instruction: "rename it"}))
	require.NotContains(t, d.requests[1].Prompt.String(), "<find>")
	require.Contains(t, d.textOf(path), "func Longer()")
}
