package windows

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/disttest"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

var (
	archive = os.Getenv("OPENCODE_LSP_TEST_ARCHIVE") // unpacked, beside its .vsix
	shared  *testenv.Env                             // the server starts its OpenCode
)

func TestMain(m *testing.M) {
	deletesTheOldWay = true
	testenv.Program{}.Run(func() (err error) {
		if shared, err = testenv.NewEnv(filepath.Join(archive, "opencode-lsp.exe"), nil); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, shared.Close()) }()
		m.Run()
		return nil
	})
}

const (
	file   = "Source Files/Numbers.py"
	head   = "import math\n\n\n"
	before = "def double(n):\n    twice = n + n\n    return twice\n"
	after  = "def double(n):\n    return 2 * n\n"
)

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func replacement(code string) model.Reply {
	return model.Reply{Text: "<replacement>\n" + code + "</replacement>"}
}

func results(route *model.Route) []string {
	requests := route.Requests()
	return requests[len(requests)-1].Results
}

func newUser(t *testing.T, profile editor.Profile) *testenv.User {
	u := shared.NewUser(t, testenv.Setup{Name: "My Café", Editor: editor.Options{Profile: profile}, Files: testenv.Files{
		file: crlf(head + before), "Notes.txt": crlf("one\ntwo\n"), "Vault Keys.txt": "the combination\n",
		"opencode.json": `{"permission": {"read": {"*VAULT keys.TXT": "deny"}, "edit": {"*.LOCK": "deny"}, "bash": {"git push *": "deny"}}}`,
	}})
	t.Cleanup(func() { require.NoError(t, u.Close()) })
	return u
}

func run(t *testing.T, u *testenv.User, args ...string) string {
	cmd := u.Command(append([]string{"run"}, args...)...)
	cmd.Dir = strings.ToLower(cmd.Dir) // as `cd` leaves it
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func TestExtension(t *testing.T) {
	disttest.CheckExtension(t, archive+".vsix", shared.Binary, "win32-x64")
}

func TestQuickActionOnTheCommandLine(t *testing.T) {
	u := newUser(t, "")
	// Only tree-sitter finds fault with the first reply, which is then asked for again.
	route := u.Handle(model.Sequence(replacement("def double(n):\n    m = n;\\n    return 2 * m\n"), replacement(after)))
	run(t, u, "refactor", strings.ToLower(u.Path(file))+":5", "--write", `as @.\notes.txt says`)
	assert.Equal(t, crlf(head+after), u.Disk()[file])
	assert.Contains(t, string(route.Requests()[0].Body), `one\ntwo`)
}

func TestAgentOnTheCommandLine(t *testing.T) {
	u := newUser(t, "")
	u.Script(model.Edit(`source files\numbers.py`, before, after), model.Reply{Text: "Done."})
	assert.Contains(t, run(t, u, "agent", "simplify"), `+++ "b/`+file)
	assert.Equal(t, crlf(head+before), u.Disk()[file])
	run(t, u, "agent", "simplify", "--write")
	assert.Equal(t, crlf(head+after), u.Disk()[file])
}

// Neovim names a drive C:, and VS Code c%3A.
func TestQuickActionInAnEditor(t *testing.T) {
	for _, profile := range []editor.Profile{editor.Neovim, editor.VSCode} {
		t.Run(string(profile), func(t *testing.T) {
			u := newUser(t, profile).Launch()
			b := u.Open(file)
			b.Append(crlf("# unsaved\n"))
			u.Script(replacement(after))
			b.At("double").Lenses().Click("Refactor")
			u.AwaitEnd()
			assert.Equal(t, crlf(head+after+"# unsaved\n"), b.Text())
			b.AwaitMark("changed").Actions().Click("Revert")
			b.AwaitText(crlf(head + before + "# unsaved\n"))
		})
	}
}

func TestAgentInAnEditor(t *testing.T) {
	u := newUser(t, editor.VSCode).Launch()
	b := u.Open(file)
	b.Append(crlf("# unsaved\n"))
	saved := u.Disk()
	route := u.Script(
		model.Read(strings.ToUpper(u.Path(file))),
		model.Edit(`\\?\`+u.Path(file), before, after),
		model.Shell(`cd "`+strings.ToLower(u.Dir)+`" && printf 'one\r\n2\r\n' > notes.txt && pwd -W`),
		model.Use("glob", model.Args{"pattern": `Source Files\*.py`}),
		model.Read("vault keys.txt"),
		model.Read(shortPath(t, u.Path("Vault Keys.txt"))),
		model.Read("Vault Keys.txt."),
		model.Write("New.lock. ", "1"),
		model.Shell("GIT.EXE push"),
		model.Shell(`cmd //c "git push"`),
		model.Use("write", model.Args{"path": `tests\test_numbers.py`, "content": "import math\n"}),
		model.Reply{Text: "Done."})
	b.At("double").Run("agent", "simplify")
	u.Answer(u.AwaitPrompt("notes.txt"), "Allow once")
	u.AwaitEnd()

	got := results(route)
	require.Len(t, got, 11)
	assert.Contains(t, got[0], "# unsaved")
	assert.Contains(t, got[2], filepath.ToSlash(u.Dir)+"\nExit code 0.")
	assert.Contains(t, got[3], file)
	for _, refusal := range got[4:10] {
		assert.Contains(t, refusal, "rules")
	}
	assert.Equal(t, crlf(head+after+"# unsaved\n"), b.Text())
	assert.Equal(t, crlf("one\n2\n"), u.Open("Notes.txt").Text())
	saved["tests/test_numbers.py"] = "import math\n"
	assert.Equal(t, saved, u.Disk())
}
