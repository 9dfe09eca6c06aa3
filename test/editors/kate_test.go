//go:build editors && desktop

package editors

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

type kate struct{ *desktop }

// startKate opens cart.go, with the server settings that the manual gives.
func startKate(t *testing.T, w *world) kate {
	t.Helper()
	writeFile(t, filepath.Join(w.Home, ".config", "kate", "lspclient", "settings.json"), manual(t, "## Kate", "json"))
	k := kate{w.desktop(t)}
	w.Env = append(w.Env, "QT_FONT_DPI=130")
	k.start("kate", "--block", w.File)
	k.Find("Do you want the LSP server to be started")
	k.Keys("alt+y")
	k.Fill("cart.go")
	return k
}

func TestKate(t *testing.T) {
	w := newWorld(t)
	k := startKate(t, w)
	runMenus(t, w, k)

	t.Log("Follow up brings the reply into the conversation")
	k.Pick("Follow up")
	k.AwaitTitle(".opencode.md")
	eventually(t, "the reply", func() bool { return strings.Contains(k.Copy(), "You wrote that yourself.") })
}

func (k kate) front() {
	k.world.run(k.t, "kate", k.world.File)
	k.AwaitTitle("cart.go")
}

func (k kate) Text() string {
	k.front()
	return k.Copy()
}

func (k kate) GoTo(line int) {
	k.front()
	k.ToLine(line)
}

func (k kate) ToLine(line int) {
	k.Keys("ctrl+Home")
	k.xdotool("key", "--repeat", strconv.Itoa(line-1), "Down")
}

func (k kate) Pick(title string) {
	k.t.Helper()
	k.Click("OpenCode: "+title, "Escape", "alt+Return")
}

// Answer uses the code actions, as this Kate has no prompts.
func (k kate) Answer(_, option string) {
	k.t.Helper()
	k.Click(option, "Escape", "alt+Return")
}

// Proposes looks on a line that the result does not change.
func (k kate) Proposes(string) bool {
	k.t.Helper()
	k.GoTo(3)
	k.Find("Apply the proposal", "Escape", "alt+Return")
	k.Picture("proposal")
	k.Keys("Escape")
	return true
}
