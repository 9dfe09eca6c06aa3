//go:build editors && desktop

package editors

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// zedSettings keep Zed off the network, and make its screen easy to read.
const zedSettings = `{
  "server_url": %[1]q, "proxy": %[1]q, "auto_update": false,
  "telemetry": {"diagnostics": false, "metrics": false},
  "auto_install_extensions": {"html": false}, "auto_update_extensions": {"opencode-lsp": false}, "disable_ai": true,
  "lsp": {"opencode-lsp": {"initialization_options": {"actions": {"risks": {"title": "Find risks", "prompt": "List the risks.", "lane": "answer"}}}}},
  "session": {"trust_all_worktrees": true},
  "theme": "One Light", "buffer_font_size": 20, "ui_font_size": 20, "cursor_blink": false,
  "experimental.theme_overrides": {"text.accent": "#000000ff", "ghost_element.selected": "#00000000"},
  "git": {"inline_blame": {"enabled": false}}, "project_panel": {"starts_open": false}
}`

type zed struct{ *desktop }

// startZed installs the extension that `make test-zed` has built, and opens cart.go.
func startZed(t *testing.T, w *world) zed {
	t.Helper()
	nowhere := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(nowhere.Close)
	writeFile(t, filepath.Join(w.Home, ".config", "zed", "settings.json"), fmt.Sprintf(zedSettings, nowhere.URL))
	installed := filepath.Join(w.Home, ".local", "share", "zed", "extensions", "installed", "opencode-lsp")
	writeFile(t, filepath.Join(installed, "extension.wasm"), readFile(t, filepath.Join(root, ".tools", "zed", "extension.wasm")))
	writeFile(t, filepath.Join(installed, "extension.toml"), readFile(t, filepath.Join(root, "clients", "zed", "extension.toml"))+"\n[lib]\nkind = \"Rust\"\nversion = \"0.7.0\"\n")
	// Zed takes its PATH from a login shell.
	writeFile(t, filepath.Join(w.Home, ".profile"), "PATH='"+filepath.Dir(w.OpenCode.Path)+":"+os.Getenv("PATH")+"'\n")
	z := zed{w.desktop(t)}
	w.Env = append(w.Env, "ZED_ALLOW_EMULATED_GPU=1", "XKB_CONFIG_ROOT=/usr/share/X11/xkb",
		"VK_DRIVER_FILES="+filepath.Join(root, ".tools", "zed", "share", "vulkan", "icd.d", "lvp_icd.x86_64.json"))
	log := filepath.Join(w.Home, "zed.log")
	z.start("sh", "-c", `exec zed --foreground "$1" "$2" >"$3" 2>&1`, "sh", w.Dir, w.File, log)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(readFile(t, log))
		}
	})
	z.Fill("cart.go")
	z.Find("func Total")
	// Zed may start no server for a file that it opened before it had loaded the extension.
	eventually(t, "Zed to start the server", func() bool {
		started := strings.Contains(readFile(t, log), `/opencode-lsp", working directory`)
		if !started {
			t.Log("opening cart.go again")
			z.Keys("ctrl+w")
			eventually(t, "cart.go to close", func() bool { return !strings.Contains(z.title(), "cart.go") })
			z.Keys("ctrl+shift+t")
			z.AwaitTitle("cart.go")
			z.Find("func Total")
		}
		return started
	})
	return z
}

// rerunAsNobody runs the test again as an ordinary user, since Zed does not run as root.
func rerunAsNobody(t *testing.T) {
	const nobody = 65534
	home, err := os.MkdirTemp("", "ordinary-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(home)) })
	pictures := filepath.Join(root, ".tools", "pictures")
	must(t, errors.Join(os.RemoveAll(pictures), os.Mkdir(pictures, 0o755), os.Chown(pictures, nobody, nobody), os.Chown(home, nobody, nobody)))
	for name, from := range map[string]string{"test": os.Args[0], "opencode-lsp": tool(t, "opencode-lsp")} {
		must(t, os.WriteFile(filepath.Join(home, name), []byte(readFile(t, from)), 0o755))
	}
	cmd := exec.Command(filepath.Join(home, "test"), "-test.v", "-test.run", "^"+t.Name()+"$")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	cmd.Env = []string{"HOME=" + home, "SHELL=/bin/sh", "PATH=" + home + ":" + os.Getenv("PATH"), alreadyBuilt + "=1"}
	out, err := cmd.CombinedOutput()
	t.Log(string(out))
	must(t, err)
}

func TestZed(t *testing.T) {
	if os.Getuid() == 0 {
		rerunAsNobody(t)
		return
	}
	w := newWorld(t)
	z := startZed(t, w)
	runMenus(t, w, z)

	t.Log("fix what gopls reports")
	before := z.Text()
	route := w.Model.Handle("", model.Say(replacement(fixed)))
	z.GoTo(lineOf(t, before, "item.Title"))
	z.Keys("End", "Left")
	z.Pick("Fix")
	awaitPrompt(t, route, 0, goplsError)
	awaitText(t, z, "the fix", withFunc(t, before, fixed))

	t.Log("one undo takes it back")
	z.Keys("ctrl+z")
	awaitText(t, z, "the undo", before)

	t.Log("Zed's settings reach the server")
	route = w.Model.Handle("", model.Say("An overflow."))
	z.GoTo(4)
	z.Pick("Find risks")
	awaitPrompt(t, route, 0, "List the risks.")
	z.Read("An overflow.")

	t.Log("Escape closes a question, and does not answer it")
	route = w.Model.Handle("", model.Script(model.Shell("echo allowed"), model.Reply{Text: "It ran."}))
	z.GoTo(lineOf(t, before, "func Label") - 1)
	z.Type("// ai! run it")
	z.Pick("Agent")
	z.Find("Allow once")
	z.Find("still waits", "Escape")
	z.Pick("Allow once")
	awaitPrompt(t, route, 1, "allowed\nExit code 0")
}

func (z zed) front() {
	z.Keys("alt+1")
	z.AwaitTitle("cart.go")
}

func (z zed) Text() string {
	z.front()
	return z.Copy()
}

func (z zed) GoTo(line int) {
	z.front()
	z.ToLine(line)
}

func (z zed) ToLine(line int) {
	z.Keys("ctrl+Home")
	z.xdotool("key", "--repeat", strconv.Itoa(line-1), "Down")
}

// Pick asks again until the entry is there, since Zed fills its menu some time after the cursor moves.
func (z zed) Pick(title string) {
	z.t.Helper()
	z.Click("OpenCode: "+title, "Escape", "Left", "Right", "ctrl+period")
}

func (z zed) Answer(question, option string) {
	z.t.Helper()
	z.Find(question)
	z.Picture("question-" + question)
	z.Click(option)
}

func (z zed) Proposes(text string) bool { return landsByItself(z.t, z, text) }
