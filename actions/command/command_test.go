package command

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/prompt"
)

var update = flag.Bool("update", false, "rewrite the list of commands in docs/protocol.md")

func TestTheProtocolListsEveryCommand(t *testing.T) {
	const page, begin, end = "../../docs/protocol.md", "<!-- Generated from actions/command. -->\n", "<!-- End of the generated list. -->\n"
	file, err := parser.ParseFile(token.NewFileSet(), "command.go", nil, parser.ParseComments)
	require.NoError(t, err)
	comments := map[string]string{}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Doc != nil {
			comments[spec.Name.Name] = strings.Join(strings.Fields(spec.Doc.Text())[1:], " ") // a table's row is one line
		}
	}
	require.Len(t, All(), len(comments), "All lists every command that is declared")
	rows := []string{"\n| `opencode-lsp.` + | Does | Its own fields |\n|---|---|---|\n"}
	for _, c := range All() {
		does := comments[reflect.TypeOf(c).Name()]
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |\n", Name(c), strings.ToUpper(does[:1])+does[1:], fields(c)))
	}
	doc, err := os.ReadFile(page)
	require.NoError(t, err)
	before, rest, _ := strings.Cut(string(doc), begin)
	_, after, _ := strings.Cut(rest, end)
	want := before + begin + strings.Join(rows, "") + "\n" + end + after
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(want), 0o600))
	} else {
		require.Equal(t, want, string(doc))
	}
	require.Contains(t, before, fields(Action{}))
	for _, name := range prompt.Names() {
		require.Contains(t, before, "\n| `"+name+"` |")
	}
}

func fields(c Command) string {
	var names []string
	for field := range reflect.TypeOf(c).Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, "`"+name+"`")
		}
	}
	return strings.Join(names, ", ")
}

func TestACommandComesBackFromTheWire(t *testing.T) {
	for _, c := range append(All(), Action{Name: "fix", Finding: "f"}, Keep{Result: "r", File: 1, Hunk: 2}, Send{Queue: true}, Run{Action: "/x"}) {
		encoded, err := json.Marshal(c)
		require.NoError(t, err)
		decoded, err := Decode(Name(c), "", encoded)
		require.NoError(t, err)
		require.Equal(t, c, decoded)
	}
}

func TestDecodeTakesTheInstructionAndRefusesWhatCannotBeRead(t *testing.T) {
	c, err := Decode("chat", " why? ", []byte(`{"uri": "file:///a", "id": "c"}`))
	require.NoError(t, err)
	require.Equal(t, Chat{Conversation: "c", Instruction: "why?"}, c)
	_, err = Decode("keep", "", []byte(`{"hunk": "one"}`))
	require.ErrorContains(t, err, "cannot be read")
	_, err = Decode("edit", strings.Repeat("x", MaxInstruction+1), nil)
	require.ErrorContains(t, err, "longer than 256 KB")
}
