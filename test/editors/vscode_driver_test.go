//go:build editors

package editors

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Parts of VS Code's window.
const (
	statusItem = `[id="opencode-lsp.opencode-lsp.status"]`
	lensLink   = ".codelens-decoration a"
	toast      = ".notification-toast"
	quickInput = ".quick-input-widget"
)

// A selector that starts with one of these looks inside a webview.
const (
	inView = "view >> " // the one in the side bar
	inPage = "page >> " // the one in an editor's tab
)

// vscodeSettings leave code-server's defaults, Auto Save among them. They only keep
// its advertisements away, and let the browser say whether the theme is dark.
const vscodeSettings = `"workbench.startupEditor": "none", "workbench.secondarySideBar.defaultVisibility": "hidden",
	"extensions.ignoreRecommendations": true, "remote.autoForwardPorts": false, "window.autoDetectColorScheme": true`

// Settings for startVSCode.
const (
	trusted    = `"security.workspace.trust.enabled": false`
	restricted = `"security.workspace.trust.startupPrompt": "never"`
	// savesByHand is a user who formats and trims on save, in a window with no distractions.
	savesByHand = `"files.autoSave": "off", "editor.formatOnSave": true, "files.trimTrailingWhitespace": true,
		"editor.quickSuggestions": {"other": "off"}, "workbench.editor.enablePreview": false, "git.enabled": false`
)

// vscodeData is code-server's folder in the user's home.
const vscodeData = "code"

// remoteSettings is for the settings of scope "machine", which code-server does not reliably take from the user's.
func (w *world) remoteSettings(t *testing.T, members string) {
	t.Helper()
	writeFile(t, filepath.Join(w.Home, vscodeData, "Machine", "settings.json"), "{"+members+"}")
}

// vscode is code-server with the built extension, in a Chromium that clients/vscode/test/drive.ts controls.
type vscode struct {
	t       *testing.T
	world   *world
	url     string
	data    string // the user data folder
	buffers string // where the probe extension copies each buffer
	steps   *json.Encoder
	replies *json.Decoder
}

// openVSCode opens the project as a trusted one, with a file of it in the editor. Settings are keys and their values.
func openVSCode(t *testing.T, w *world, file string, settings ...string) *vscode {
	t.Helper()
	v := startVSCode(t, w, append(settings, trusted)...)
	v.await(statusItem, "")
	v.open(file)
	return v
}

// startVSCode opens the project's folder, or the one *.code-workspace file in it.
func startVSCode(t *testing.T, w *world, settings ...string) *vscode {
	t.Helper()
	client := filepath.Join(root, "clients", "vscode")
	vsix := filepath.Join(root, "dist", "opencode-lsp.vsix")
	if _, err := os.Stat(vsix); err != nil {
		t.Fatalf("%v: run `make test-editors`", err)
	}
	tool(t, "gopls")
	w.run(t, "npm", "--prefix", client, "run", "--silent", "build:test")

	v := &vscode{t: t, world: w, data: filepath.Join(w.Home, vscodeData), buffers: t.TempDir()}
	writeFile(t, filepath.Join(v.data, "User", "settings.json"), "{"+strings.Join(append(settings, vscodeSettings), ",")+"}")
	extensions := filepath.Join(w.Home, "extensions")
	writeFile(t, filepath.Join(extensions, "probe", "package.json"), readFile(t, filepath.Join(client, "test", "probe", "package.json")))
	writeFile(t, filepath.Join(extensions, "probe", "extension.js"), readFile(t, filepath.Join(client, "out", "test", "probe", "extension.js")))
	// Without VSCODE_CLI, extensions get the PATH of a login shell, not the world's.
	w.Env = append(w.Env, "VSCODE_CLI=1", "EXTENSIONS_GALLERY={}", "PROBE_BUFFERS="+v.buffers)
	folders := []string{"--user-data-dir", v.data, "--extensions-dir", extensions}
	w.run(t, "code-server", append(folders, "--install-extension", vsix)...)
	v.serve(folders)
	v.browse(filepath.Join(client, "out", "test", "drive.js"))
	v.load()
	return v
}

// serve starts code-server on a free port. It ends with the world.
func (v *vscode) serve(folders []string) {
	v.t.Helper()
	log, err := os.Create(filepath.Join(v.world.Home, "code-server.log"))
	must(v.t, err)
	cmd := v.world.command(v.t, "code-server", append(folders,
		"--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check", "--disable-proxy")...)
	cmd.Stdout, cmd.Stderr = log, log
	must(v.t, errors.Join(cmd.Start(), log.Close()))
	go func() { _ = cmd.Wait() }() // it reports the kill
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+/`)
	eventually(v.t, "code-server to listen", func() bool { v.url = address.FindString(readFile(v.t, log.Name())); return v.url != "" })
}

// browse starts the driver. A failed test logs the window's text, its notifications and the server's log, and leaves a screenshot.
func (v *vscode) browse(driver string) {
	v.t.Helper()
	cmd := v.world.command(v.t, "node", driver, tool(v.t, "chromium"), strconv.FormatInt(patience.Milliseconds(), 10))
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	must(v.t, err)
	out, err := cmd.StdoutPipe()
	must(v.t, err)
	must(v.t, cmd.Start())
	v.steps, v.replies = json.NewEncoder(in), json.NewDecoder(out)
	v.t.Cleanup(func() { must(v.t, errors.Join(in.Close(), cmd.Wait())) })
	v.t.Cleanup(func() {
		if v.t.Failed() {
			path := filepath.Join(root, "dist", "vscode-failure.png")
			v.do("screenshot", path)
			v.t.Logf("the window, also in %s:\n%s", path, v.do("texts", ".part.editor, .part.statusbar, .notifications-toasts, "+quickInput))
			v.do("evaluate", `[id="status.notifications"] a`, "it.click()")
			v.t.Logf("its notifications, hidden ones too:\n%s", v.do("texts", ".notifications-center"))
			outputs, _ := filepath.Glob(filepath.Join(v.data, "logs", "*", "exthost*", "*", "*OpenCode*.log"))
			for _, output := range outputs {
				v.t.Logf("the server's log:\n%s", readFile(v.t, output))
			}
		}
	})
}

// load opens the window, or reloads it, which restarts the extension and the server.
func (v *vscode) load() {
	v.t.Helper()
	query := "?folder=" + v.world.Dir
	if found, _ := filepath.Glob(filepath.Join(v.world.Dir, "*.code-workspace")); len(found) == 1 {
		query = "?workspace=" + found[0]
	}
	v.do("load", v.url+query)
}

// open shows a file of the project, and gives it the keyboard.
func (v *vscode) open(file string) {
	v.t.Helper()
	v.do("press", "Control+p")
	v.do("pick", filepath.Join(v.world.Dir, file), filepath.Base(file))
	v.await(".tab.active", filepath.Base(file))
	if filepath.Ext(file) == ".go" {
		eventually(v.t, "the probe to copy "+file, func() bool { return v.buffer(filepath.Base(file)) != "" })
		v.await(fmt.Sprintf(`.monaco-editor[data-uri$="/%s"]`, filepath.Base(file)), "")
		v.do("idle")
	}
}

// screenshots leaves the window in dist/screenshots, as NAME-light.png and NAME-dark.png.
func (v *vscode) screenshots(name string) {
	v.t.Helper()
	for _, theme := range []string{"light", "dark"} {
		v.do("theme", theme)
		v.do("screenshot", filepath.Join(root, "dist", "screenshots", name+"-"+theme+".png"))
	}
}

// do carries out one of the driver's steps.
func (v *vscode) do(step ...string) []string {
	v.t.Helper()
	var reply struct {
		Result []string
		Error  string
	}
	must(v.t, v.steps.Encode(step))
	must(v.t, v.replies.Decode(&reply))
	if reply.Error != "" {
		v.t.Fatalf("%q: %s", step, reply.Error)
	}
	return reply.Result
}

func (v *vscode) has(selector, text string) bool {
	v.t.Helper()
	return slices.ContainsFunc(v.do("texts", selector), func(s string) bool { return strings.Contains(s, text) })
}

func (v *vscode) await(selector, text string) {
	v.t.Helper()
	eventually(v.t, fmt.Sprintf("%q in %s", text, selector), func() bool { return v.has(selector, text) })
}

func (v *vscode) awaitGone(selector, text string) {
	v.t.Helper()
	eventually(v.t, fmt.Sprintf("no %q in %s", text, selector), func() bool { return !v.has(selector, text) })
}

// buffer returns the text of the file with that name.
func (v *vscode) buffer(name string) string {
	v.t.Helper()
	content, err := os.ReadFile(filepath.Join(v.buffers, name))
	if !errors.Is(err, fs.ErrNotExist) {
		must(v.t, err)
	}
	return string(content)
}

// focus gives cart.go the keyboard.
func (v *vscode) focus() {
	v.t.Helper()
	v.do("click", ".tab", "cart.go")
	v.await(`.monaco-editor.focused[data-uri$="/cart.go"]`, "")
}

// goTo puts the cursor at the start of a line of cart.go.
func (v *vscode) goTo(line int) {
	v.t.Helper()
	v.focus()
	v.do(slices.Concat([]string{"press", "Control+Home"}, slices.Repeat([]string{"ArrowDown"}, line-1))...)
}

func (v *vscode) Text() string { return v.buffer("cart.go") }

func (v *vscode) Type(line int, text string) {
	v.goTo(line)
	v.do("type", text)
}

// Run takes another way in for each command: a lens, a key or the palette.
func (v *vscode) Run(command string, line int, instruction string) {
	v.goTo(line)
	switch command {
	case "refactor":
		v.do("lens", "Refactor", "func Total")
	case "edit", "agent", "askQuestion":
		v.do("press", "Control+k", map[string]string{"edit": "i", "agent": "a", "askQuestion": "q"}[command])
		v.do("input", instruction)
	default:
		v.do("palette", "OpenCode: "+map[string]string{
			"explain": "Explain", "fix": "Fix Problems Here", "revert-latest": "Revert Latest Change", "revert": "Revert Latest Change", "cancel": "Cancel Latest Task",
		}[command])
	}
}

func (v *vscode) Undo() {
	v.focus()
	v.do("press", "Control+z")
}

// Shows looks in the conversation view.
func (v *vscode) Shows(text string) bool {
	return strings.Contains(strings.Join(v.do("texts", transcript), "\n"), text)
}
