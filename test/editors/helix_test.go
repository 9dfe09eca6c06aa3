//go:build editors

package editors

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"opencode-lsp/internal/testenv/model"
)

// helixKeys are the shipped bindings after Space o.
var helixKeys = map[string]string{"explain": "e", "refactor": "r", "edit": "i", "agent": "a", "cancel": "x", "revert": "gu", "chat": "c", "send": "s"}

// helix drives Helix by its keys, and knows only what is on its screen.
type helix struct{ *terminal }

// startHelix opens cart.go with the configuration that setup writes, and returns when both servers are up.
func startHelix(t *testing.T, w *world) helix {
	t.Helper()
	tool(t, "gopls")
	writeFile(t, filepath.Join(w.Home, ".config", "helix", "config.toml"), "[editor]\npopup-border = \"all\"\nauto-completion = false\n")
	w.run(t, "opencode-lsp", "setup", "helix", "--write")
	h := helix{w.terminal(t, "hx", "cart.go")}
	h.Await("● 1") // gopls's error, in the status line
	return h
}

func TestHelix(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	h := startHelix(t, w)
	runScenarios(t, w, h)
	runFix(t, w, h)

	t.Log("a permission is answered through its diagnostic's code actions")
	route := w.Model.Handle("", model.Script(model.Shell("grep -c meanwhile cart.go"), model.Reply{Text: "Counted."}))
	line := lineOf(t, h.Text(), "func Total")
	h.Run("agent", line, "count the comments")
	h.Await("OpenCode wants to run: grep -c meanwhile cart.go")
	if n := len(route.Requests()); n != 1 {
		t.Fatalf("%d requests to the model before the answer", n)
	}
	h.choose(line, "OpenCode: Allow once — run: grep -c meanwhile", "OpenCode: Always allow")
	if result := awaitPrompt(t, route, 1).Result(); !slices.Contains(strings.Split(result, "\n"), "1") {
		t.Errorf("the command did not see the unsaved comment:\n%s", result)
	}
	h.Await("Counted.")
}

func TestHelixConversation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.settings(t, `"languageServers": false, "bridge": true`)
	h := startHelix(t, w)
	explain(t, w, h)
	say := func(message string, reply model.Reply) *model.Route {
		route := w.Model.Handle(message, model.Script(reply))
		h.terminal.Type("gei" + message)
		h.leaveInsertMode()
		h.Keys("Space", "o", helixKeys["send"])
		h.Await("> " + message)
		return route
	}
	h.Keys("Space", "o", helixKeys["chat"])
	h.Await("Ready")
	awaitPrompt(t, say("second question", model.Reply{Text: "Second answer."}), 0, explanation)
	h.Await("Second answer.")
	h.Await("Ready")

	t.Log("a third turn, steered")
	hold := make(chan struct{})
	say("third question", model.Reply{Text: "Third answer.", Hold: hold})
	h.Await("Third answer.")
	steered := say("be brief", model.Reply{Text: "Steered answer."})
	close(hold)
	awaitPrompt(t, steered, 0, "third question")
	h.Await("Steered answer.")
	h.terminal.Type(":qa!\r")
	h.AwaitExit()

	t.Log("resumed after a restart")
	h = startHelix(t, w)
	h.Keys("Space", "o", helixKeys["chat"])
	h.Await("Steered answer.")
	awaitPrompt(t, say("fourth question", model.Reply{Text: "Fourth answer."}), 0, "Second answer.", "be brief")
	h.Await("Fourth answer.")
	terminalSession(t, w, h)
}

// Helix gives up on a request after 20 s.
func TestHelixWithASlowModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	h := startHelix(t, w)
	hold := make(chan struct{})
	route := w.Model.Handle("", model.Script(model.Reply{Hold: hold, Rest: replacement(refactored)}))
	before := h.Text()
	h.Run("refactor", lineOf(t, before, "func Total"), "")
	awaitPrompt(t, route, 0, "func Total")
	time.Sleep(30 * time.Second)
	if !strings.Contains(h.statusMessage(), "Refactor") {
		t.Errorf("the running task is not shown: %q", h.statusMessage())
	}
	close(hold)
	awaitText(t, h, "the refactoring", withFunc(t, before, refactored))
	eventually(t, "the outcome", func() bool { return strings.Contains(h.statusMessage(), "$") })
}

// Helix names a file from its own folder, and starts the server in the project's.
func TestHelixInASubfolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Dir = filepath.Join(w.Dir, "my sub")
	writeFile(t, filepath.Join(w.Dir, "cart.go"), readFile(t, w.File))
	h := startHelix(t, w)
	h.terminal.Type(":open ../cart.go\r")
	h.Await(filepath.Join("shop", "cart.go"))
	refactorWhileTyping(t, w, h)
}

func (h helix) statusMessage() string {
	rows := strings.Split(strings.TrimSuffix(h.Screen(), "\n"), "\n")
	return rows[len(rows)-1]
}

// Text reads the numbered rows of the leftmost window, where a tab shows as four spaces.
func (h helix) Text() string {
	var text strings.Builder
	for _, row := range regexp.MustCompile(`(?m)^[ ●] +\d+(?:$| .(.{0,60}))`).FindAllStringSubmatch(h.Screen(), -1) {
		code := strings.TrimLeft(row[1], " ")
		text.WriteString(strings.TrimRight(strings.Repeat("\t", (len(row[1])-len(code))/4)+code, " \t") + "\n")
	}
	return text.String()
}

// goTo closes the other windows, and puts the cursor on the last word of a line of cart.go.
func (h helix) goTo(line int) {
	h.terminal.Type(" wo:open cart.go\r" + strconv.Itoa(line) + "Ggl")
}

// leaveInsertMode waits, since Escape and a key sent together are read as Alt and that key.
func (h helix) leaveInsertMode() {
	h.Await(" INS ")
	h.Keys("Escape")
	h.Await(" NOR ")
}

func (h helix) Type(line int, text string) {
	h.goTo(line)
	h.terminal.Type("i" + text)
	h.leaveInsertMode()
}

func (h helix) Run(command string, line int, instruction string) {
	if command == "fix" {
		h.choose(line, "OpenCode: Fix", "OpenCode: More")
		return
	}
	h.goTo(line)
	h.Keys("Space", "o", helixKeys[command])
	if instruction != "" {
		h.Await(`""`)
		h.terminal.Type(instruction + "\r")
	}
}

// choose runs a code action. Ours come after gopls's, so it counts up from the last one.
func (h helix) choose(line int, title, last string) {
	h.goTo(line)
	h.Keys("Space", "a")
	h.Await("Browse documentation")
	h.Keys("Up")
	var below string
	eventually(h.t, "the end of the menu", func() bool {
		_, below, _ = strings.Cut(h.Screen(), title)
		below, _, _ = strings.Cut(below, "└")
		return strings.Contains(below, last)
	})
	for range strings.Count(below, "\n") - 1 {
		h.Keys("Up")
	}
	h.Keys("Enter")
}

func (h helix) Undo() { h.Keys("u") }
