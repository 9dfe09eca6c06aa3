//go:build editors

package editors

import (
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

// TestVSCode is one sitting, since a window takes long to load.
func TestVSCode(t *testing.T) {
	w := newWorld(t)
	w.settings(t, `"languageServers": false, "model": "`+opencodetest.OtherModel+`"`)
	// Nothing below would work with these executables or that URL, and auto mode would not ask.
	writeFile(t, filepath.Join(w.Dir, ".vscode", "settings.json"), `{
		"opencode-lsp.serverPath": "/missing/server",
		"opencode-lsp.opencodePath": "/missing/opencode",
		"opencode-lsp.opencodeUrl": "no URL",
		"opencode-lsp.bridge": true,
		"opencode-lsp.mode": "auto",
		"opencode-lsp.budget.cost": 100,
		"opencode-lsp.lenses": ["explain", "refactor", "document"]
	}`)
	v := startVSCode(t, w, restricted, savesByHand)
	v.trust()
	v.workspaceSettings()
	runScenarios(t, w, v)
	v.await(".squiggly-error", "")
	askItsServers(t, w, v)
	runFix(t, w, v)
	v.review()
	v.pickModel()
	v.permission()
	v.untitled()
	v.openBridge()
	v.terminalSession()
	v.addToChat()
}

func (v *vscode) trust() {
	v.t.Log("off in Restricted Mode, and on once the folder is trusted")
	v.await(".statusbar-item", "Restricted Mode")
	v.do("click", ".explorer-item", "cart.go")
	// The probe starts when ours would have.
	awaitText(v.t, v, "the file", readFile(v.t, v.world.File))
	v.await(".statusbar-item", "Ln 1,")
	v.do("press", "F1")
	v.do("type", "OpenCode")
	v.await(quickInput+" .monaco-list-row", "")
	if v.has(quickInput, "OpenCode: ") || v.has(statusItem, "") || v.has(lensLink, "") {
		v.t.Fatal("the extension runs in Restricted Mode")
	}
	v.do("press", "Escape")
	v.do("click", ".statusbar-item", "Restricted Mode")
	v.do("click", ".workspace-trust-editor .monaco-button", "Trust")
	v.await(statusItem, "OpenCode")
	v.do("click", ".monaco-modal-editor-block .codicon-close")
}

func (v *vscode) workspaceSettings() {
	v.t.Log("a workspace sets only what a project may, and VS Code's defaults leave lsp.jsonc alone")
	v.await(lensLink, "Document")
	v.await(statusItem, "other")
	v.do("palette", "Notifications: Show Notifications")
	v.await(".notifications-center", "mode")
	v.await(".notifications-center", "budget")
	v.do("palette", "Notifications: Clear All Notifications")

	v.t.Log("a change of settings applies at once")
	path := filepath.Join(v.world.Dir, ".vscode", "settings.json")
	writeFile(v.t, path, strings.Replace(readFile(v.t, path), `"document"`, `"tests"`, 1))
	v.await(lensLink, "Tests")
}

// review follows runFix.
func (v *vscode) review() {
	v.t.Log("a change is highlighted, and shows in the diff editor")
	const highlight = `.view-overlays [class*="TextEditorDecorationType"]`
	v.await(highlight, "")
	v.awaitGone(statusItem, "running") // its end redraws the lenses, and a click meanwhile is lost
	v.do("click", lensLink, "Diff")
	v.await(".monaco-diff-editor", "return item.Title")
	v.await(".monaco-diff-editor", "return item.Name")
	v.do("click", lensLink, "Keep")
	v.awaitGone(highlight, "")
}

func (v *vscode) pickModel() {
	v.t.Log("pick a model")
	v.do("palette", "OpenCode: Pick Model")
	v.await(quickInput, "Pick the model")
	v.do("pick", opencodetest.Model)
	v.await(statusItem, "main")
	route := v.world.Model.Handle("", model.Say("By the main model."))
	v.Run("explain", lineOf(v.t, v.Text(), "func Total"), "")
	if got := awaitPrompt(v.t, route, 0).Model; got != "main" {
		v.t.Errorf("the model was %q", got)
	}
	eventually(v.t, "the answer", func() bool { return v.Shows("By the main model.") })
}

func (v *vscode) permission() {
	v.t.Log("a command is asked about in full, and typing does not answer")
	const short = `echo '[a](command:b)' $((6 * 7))`
	long := "echo " + strings.Repeat("x", 1200) + " last"
	route := v.world.Model.Handle("", model.Script(
		model.Shell(short), model.Shell(long), model.Reply{Text: "It is done."}))
	before := v.Text()
	v.Run("agent", 1, "work it out")
	v.await(toast, short)
	v.await(statusItem, "1 question")
	v.do("press", "Enter")
	awaitText(v.t, v, "the typing", "\n"+before)
	v.do("press", "Backspace")
	v.answerQuestion(short, "Allow once")
	if result := awaitPrompt(v.t, route, 1).Result(); !strings.Contains(result, "42") {
		v.t.Errorf("the command gave %q", result)
	}
	v.await(toast, "echo xxx")
	v.answerQuestion("echo xxx", "Answer…")
	v.await(".monaco-dialog-box", long)
	v.do("click", ".monaco-dialog-box .monaco-button", "Reject")
	if result := awaitPrompt(v.t, route, 2).Result(); strings.Contains(result, "x last\n") || !strings.Contains(result, "user") {
		v.t.Errorf("the rejected command gave %q", result)
	}
	v.awaitGone(statusItem, "running")
}

// answer uses the list of notifications, since a toast hides after some seconds.
func (v *vscode) answer(button string) {
	v.t.Helper()
	v.do("palette", "Notifications: Show Notifications")
	v.do("click", ".notifications-center .monaco-button", button)
}

func (v *vscode) untitled() {
	v.t.Log("an untitled document")
	v.world.Model.Handle("", model.Say(replacement("the note")))
	v.goTo(1)
	v.do("palette", "File: New Untitled Text File")
	v.await(".tab.active", "Untitled-1")
	v.do("type", "some note")
	v.do("press", "Control+a", "Control+k", "i")
	v.do("input", "be definite")
	eventually(v.t, "the edit", func() bool { return v.buffer("Untitled-1") == "the note" })
	v.do("palette", "View: Revert and Close Editor")
}

func (v *vscode) openBridge() {
	v.t.Log("a workspace cannot open the bridge")
	if request := v.fromTerminal("with no bridge", model.Reply{Text: "Hello."}); request.Tool("open_files") != "" {
		v.t.Errorf("the session has %q", request.Tools)
	}

	v.world.remoteSettings(v.t, `"opencode-lsp.bridge": true`)
	v.load()
	v.await(statusItem, "OpenCode")
	// It opens with the first action.
	v.world.Model.Handle("", model.Say("After the reload."))
	v.Run("explain", lineOf(v.t, v.Text(), "func Total"), "")
	v.awaitReply("After the reload.")
}

// fromTerminal runs `opencode run` to its end, and returns the model's last request.
func (v *vscode) fromTerminal(prompt string, replies ...model.Reply) model.Request {
	v.t.Helper()
	w := v.world
	route := w.Model.Handle(prompt, model.Script(replies...))
	w.run(v.t, "env", "PWD="+w.Dir, w.OpenCode.Path, "run", "--title", "Terminal", prompt)
	return awaitPrompt(v.t, route, len(replies)-1)
}

func (v *vscode) terminalSession() {
	v.t.Log("a terminal session reads and edits an unsaved buffer")
	saved := readFile(v.t, v.world.File)
	v.Type(1, "/**/")
	eventually(v.t, "the typing", func() bool { return strings.HasPrefix(v.Text(), "/**/package") })
	typed := v.Text()
	request := v.fromTerminal("from the terminal",
		model.Read("cart.go"),
		model.Edit("cart.go", "/**/", "/* edited */"),
		model.Reply{Text: "Edited."})
	if read := request.Results[0]; request.Tool("open_files") == "" || !strings.Contains(read, "/**/package") {
		v.t.Fatalf("with %q, the session did not read the buffer, but:\n%s", request.Tools, read)
	}
	awaitText(v.t, v, "the edit", strings.Replace(typed, "/**/", "/* edited */", 1))
	if readFile(v.t, v.world.File) != saved {
		v.t.Error("cart.go changed on disk")
	}
}

func (v *vscode) addToChat() {
	v.t.Log("Add to Chat takes what gopls reports")
	v.Type(2, "oops ")
	v.await(".squiggly-error", "")
	v.do("press", "Control+k", "l")
	v.expect(inputBox, "/@cart.go:2[^]*expected declaration/.test(it.value)", "true")
}
