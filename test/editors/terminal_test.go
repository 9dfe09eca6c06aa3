//go:build editors

package editors

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A terminal is a program in a tmux of its own. A failed test logs its screen.
type terminal struct {
	t      *testing.T
	world  *world
	socket string
}

func (w *world) terminal(t *testing.T, name string, args ...string) *terminal {
	t.Helper()
	term := &terminal{t: t, world: w, socket: w.socket(t)}
	config := filepath.Join(w.Home, "tmux.conf")
	writeFile(t, config, "set -s escape-time 0\nset -g status off\nset -g remain-on-exit on\n")
	// Through env, so that tmux never takes a lone argument for a shell command.
	term.tmux(append([]string{"-u", "-f", config, "new-session", "-d", "-x", "170", "-y", "45", "env", tool(t, name)}, args...)...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the screen of %s:\n%s", name, term.Screen())
		}
		term.tmux("kill-server")
	})
	return term
}

// socket returns a new path that is short enough for a Unix socket.
func (w *world) socket(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp(w.Home, "")
	must(t, err)
	return filepath.Join(dir, "s")
}

func (term *terminal) tmux(args ...string) string {
	term.t.Helper()
	return term.world.run(term.t, "tmux", append([]string{"-S", term.socket}, args...)...)
}

// Keys presses keys by their names in tmux, such as "Enter", "Escape" and "C-x".
func (term *terminal) Keys(keys ...string) {
	term.t.Helper()
	term.tmux(append([]string{"send-keys"}, keys...)...)
}

// Type types text as it is.
func (term *terminal) Type(text string) {
	term.t.Helper()
	term.Keys("-l", "--", text)
}

func (term *terminal) Screen() string { return term.tmux("capture-pane", "-p") }

func (term *terminal) Shows(text string) bool { return strings.Contains(term.Screen(), text) }

// Await returns once text is on the screen.
func (term *terminal) Await(text string) {
	term.t.Helper()
	eventually(term.t, text+" on the screen", func() bool { return term.Shows(text) })
}

// AwaitExit returns once the program has ended.
func (term *terminal) AwaitExit() {
	term.t.Helper()
	eventually(term.t, "the program to end", func() bool { return term.tmux("display-message", "-p", "#{pane_dead}") == "1\n" })
}
