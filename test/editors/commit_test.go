//go:build editors

package editors

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

const (
	commitSubject = "Show the name of an item"
	commitBody    = "It has no title."
	commitMessage = commitSubject + "\n\n" + commitBody
)

// changeCart makes a change that is yet to be committed, and has the model describe it.
func changeCart(t *testing.T, w *world) *model.Route {
	t.Helper()
	w.run(t, "git", "config", "user.name", "test")
	w.run(t, "git", "config", "user.email", "test@localhost")
	writeFile(t, w.File, withFunc(t, readFile(t, w.File), fixed))
	return w.Model.Handle("", model.Say("<commit-message>\n"+commitMessage+"\n</commit-message>"))
}

func awaitCommit(t *testing.T, w *world, route *model.Route, message string) {
	t.Helper()
	awaitPrompt(t, route, 0, "+\treturn item.Name", "<message>\nStart\n")
	eventually(t, "the commit", func() bool { return strings.TrimSpace(w.run(t, "git", "log", "-1", "--format=%B")) == message })
}

func TestNeovimAsGitsEditor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	installPlugin(t, w, "")
	w.run(t, "nvim", "--headless", "+quit") // Neovim cannot clone a plugin with git's variables set
	route := changeCart(t, w)
	n := &neovim{t: t, world: w, socket: w.socket(t)}
	n.term = w.terminal(t, "env", "GIT_EDITOR=nvim --listen "+n.socket, "git", "commit", "--all", "--verbose")
	n.awaitServer()
	n.term.Await("Write the commit message")
	n.keys("iFor Ann.<Esc>grx")
	n.term.Await(commitBody)
	n.term.Type(":wq\r")
	n.term.AwaitExit()
	awaitCommit(t, w, route, commitMessage+"\n\nFor Ann.")
}

func TestHelixAsGitsEditor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.run(t, "opencode-lsp", "setup", "helix", "--write")
	route := changeCart(t, w)
	h := w.terminal(t, "env", "GIT_EDITOR=hx", "git", "commit", "--all", "--verbose")
	h.Await("COMMIT_EDITMSG")
	h.Type(" a")
	eventually(t, "the code action", func() bool {
		if h.Shows("No configured language server") { // it is still starting
			h.Type(" a")
		}
		return h.Shows("OpenCode: Write the commit message")
	})
	h.Keys("Enter")
	h.Await(commitBody)
	h.Type(":wq\r")
	h.AwaitExit()
	awaitCommit(t, w, route, commitMessage)
}

func TestEmacsAsGitsEditor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	route := changeCart(t, w)
	init := filepath.Join(w.Home, "init.el")
	writeFile(t, init, fmt.Sprintf(emacsInit, w.socket(t), filepath.Join(root, "clients", "emacs")))
	e := w.terminal(t, "env", "GIT_EDITOR=emacs -Q -nw -l "+init, "git", "commit", "--all")
	e.Await("Please enter the commit message")
	e.Keys("C-c", "o")
	e.Await("\nOpenCode:")
	e.Type("commit\r")
	e.Await(commitBody)
	e.Keys("C-x", "C-s", "C-x", "C-c")
	e.AwaitExit()
	awaitCommit(t, w, route, commitMessage)
}

func TestVSCodesSourceControlBox(t *testing.T) {
	w := newWorld(t)
	route := changeCart(t, w)
	w.run(t, "git", "add", ".")
	v := startVSCode(t, w, trusted)
	v.await(statusItem, "OpenCode")
	v.do("press", "Control+Shift+G")
	v.await(".scm-view", "Staged Changes")
	v.do("click", ".scm-editor", "")
	v.do("type", "For Ann.")
	v.do("click", `.action-label[aria-label*="Write Commit Message"]`, "")
	v.await(".scm-editor", commitBody)
	awaitPrompt(t, route, 0, "<typed>\nFor Ann.\n")
	v.do("click", ".scm-view .monaco-button", "Commit")
	awaitCommit(t, w, route, commitMessage+"\n\nFor Ann.")
}
