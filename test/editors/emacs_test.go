//go:build editors

package editors

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// emacsInit stands in for go-mode, which Emacs does not ship.
const emacsInit = `
(setq native-comp-jit-compilation nil inhibit-startup-screen t)
(define-derived-mode go-mode prog-mode "Go")
(add-to-list 'auto-mode-alist '("\\.go\\'" . go-mode))
(add-hook 'go-mode-hook #'eglot-ensure)
(setq server-name %q)
(server-start)

(add-to-list 'load-path %q)
(autoload 'opencode-lsp "opencode-lsp" nil t)
(keymap-global-set "C-c o" #'opencode-lsp)
`

// emacs drives Emacs by its keys, and looks at it through its socket.
type emacs struct {
	*terminal
	server string
}

// startEmacs opens cart.go, and returns when gopls is up.
func startEmacs(t *testing.T, w *world) emacs {
	t.Helper()
	tool(t, "gopls")
	e := emacs{server: w.socket(t)}
	init := filepath.Join(w.Home, "init.el")
	writeFile(t, init, fmt.Sprintf(emacsInit, e.server, filepath.Join(root, "clients", "emacs")))
	e.terminal = w.terminal(t, "emacs", "-Q", "-nw", "-l", init, "cart.go")
	eventually(t, "Emacs's socket", func() bool { return w.command(t, "emacsclient", "-s", e.server, "--eval", "t").Run() == nil })
	eventually(t, "gopls's diagnostic", func() bool {
		return strings.Contains(e.eval(`(if (featurep 'flymake) (mapconcat #'flymake-diagnostic-text (flymake-diagnostics)) "")`), goplsError)
	})
	return e
}

func TestEmacs(t *testing.T) {
	w := newWorld(t)
	e := startEmacs(t, w)
	runScenarios(t, w, e)
	runFix(t, w, e)
	e.expectGopls("cart.go")

	t.Log("a conversation")
	route := w.Model.Handle("", model.Say("It is the sum."))
	e.Run("newChat", 1, "")
	eventually(t, "the conversation to take focus", func() bool {
		return strings.HasSuffix(e.eval(`(buffer-name (window-buffer))`), ".opencode.md")
	})
	e.terminal.Type("What is Total?")
	e.Keys("C-c", "C-c")
	awaitPrompt(t, route, 0, "What is Total?")
	e.Await("It is the sum.")
	if modified := e.eval(`(format "%s" (buffer-modified-p (window-buffer)))`); modified != "nil" {
		t.Error("the conversation is unsaved")
	}

	t.Log("a file that an edit opens goes to gopls too")
	writeFile(t, filepath.Join(w.Dir, "doc.go"), "// Old words.\npackage shop\n")
	w.Model.Handle("reword it", model.Script(
		model.Edit("doc.go", "Old", "New"),
		model.Reply{Text: "Reworded."},
	))
	e.terminal.Type("reword it")
	e.Keys("C-c", "C-c")
	eventually(t, "the edit", func() bool {
		return strings.HasPrefix(e.eval(`(with-current-buffer (or (get-buffer "doc.go") (current-buffer)) (buffer-string))`), "// New words.")
	})
	e.expectGopls("doc.go")

	t.Log("an unsent message is kept")
	e.terminal.Type("not sent")
	e.Await("not sent")
	file := e.eval(`(prog1 (buffer-file-name (window-buffer)) (kill-buffer (window-buffer)))`)
	if kept := readFile(t, file); !strings.Contains(kept, "not sent") {
		t.Errorf("the conversation's file is:\n%s", kept)
	}
}

// eval returns the string that a form gives in cart.go's buffer.
func (e emacs) eval(form string) string {
	e.t.Helper()
	out := e.world.run(e.t, "emacsclient", "-s", e.server, "--eval",
		`(with-current-buffer (find-file-noselect `+strconv.Quote(e.world.File)+`) (url-hexify-string `+form+`))`)
	value, err := url.PathUnescape(strings.Trim(out, "\"\n"))
	must(e.t, err)
	return value
}

func (e emacs) expectGopls(buffer string) {
	e.t.Helper()
	if server := e.eval(`(with-current-buffer "` + buffer + `" (plist-get (eglot--server-info (eglot-current-server)) :name))`); server != "gopls" {
		e.t.Errorf("the server of %s is %q, want gopls", buffer, server)
	}
}

func (e emacs) goTo(line int) {
	e.Keys("M-g", "g", strconv.Itoa(line), "Enter")
}

func (e emacs) Text() string { return e.eval(`(buffer-string)`) }

func (e emacs) Type(line int, text string) {
	e.goTo(line)
	e.terminal.Type(text)
}

// Run leaves it to the server to ask for the instruction.
func (e emacs) Run(command string, line int, instruction string) {
	e.goTo(line)
	e.Keys("C-c", "o")
	e.terminal.Type(command + "\r")
	if instruction != "" {
		eventually(e.t, "the prompt", func() bool {
			prompt := e.eval(`(or (minibuffer-prompt) "")`)
			return prompt != "" && prompt != "OpenCode: "
		})
		e.terminal.Type(instruction + "\r")
	}
}

func (e emacs) Undo() { e.Keys("C-x", "u") }
