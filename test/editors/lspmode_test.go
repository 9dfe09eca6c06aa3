//go:build editors

package editors

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/markdown"
)

// elpa is where Debian puts Emacs packages.
const elpa = "/usr/share/emacs/site-lisp/elpa-src"

// lspModeInit is a user's own set-up of lsp-mode with gopls. It stands in for go-mode too.
const lspModeInit = `
(setq native-comp-jit-compilation nil inhibit-startup-screen t warning-minimum-level :error)
(dolist (dir (directory-files %q t "^[^.]")) (add-to-list 'load-path dir))
(setq lsp-client-packages '(lsp-go) lsp-enable-snippet nil lsp-headerline-breadcrumb-enable nil lsp-completion-provider :none)
(require 'lsp-mode)
(dolist (part '(lsp-lens lsp-modeline lsp-diagnostics lsp-completion lsp-headerline flymake)) (require part))
(lsp-workspace-folders-add default-directory)
(define-derived-mode go-mode prog-mode "Go")
(add-to-list 'auto-mode-alist '("\\.go\\'" . go-mode))
(add-hook 'go-mode-hook #'lsp)
(add-hook 'markdown-mode-hook #'lsp)
(keymap-global-set "C-c a" #'lsp-execute-code-action)
(setq server-name %q)
(server-start)
`

// manual returns the first block of code in a language under a heading of docs/editors/others.md.
func manual(t *testing.T, heading, language string) string {
	t.Helper()
	_, section, _ := strings.Cut(readFile(t, filepath.Join(root, "docs", "editors", "others.md")), heading+"\n")
	for _, block := range markdown.Blocks(section) {
		if block.Language == language {
			return strings.ReplaceAll(block.Code, "/path/to/opencode-lsp", root)
		}
	}
	t.Fatalf("the manual has no %s under %s", language, heading)
	return ""
}

type lspMode struct{ emacs }

func TestLspMode(t *testing.T) {
	t.Parallel()
	if found, _ := filepath.Glob(elpa + "/lsp-mode-*"); found == nil {
		t.Fatal("this test needs Debian's lsp-mode: apt-get install elpa-lsp-mode")
	}
	w := newWorld(t)
	e := lspMode{emacs{server: w.socket(t)}}
	init := filepath.Join(w.Home, "init.el")
	writeFile(t, init, fmt.Sprintf(lspModeInit, elpa, e.server)+manual(t, "## Emacs with lsp-mode", "elisp"))
	e.terminal = w.terminal(t, "emacs", "-Q", "-nw", "-l", init, "cart.go")
	eventually(t, "Emacs's socket", func() bool { _, err := os.Stat(e.server); return err == nil })
	eventually(t, "both servers", func() bool {
		return e.eval(`(format "%s" (mapcar #'lsp--workspace-status (lsp-workspaces)))`) == "(initialized initialized)"
	})
	runMenus(t, w, e)
}

func (e lspMode) GoTo(line int) {
	e.Keys("C-x", "b")
	e.Type("cart.go\r")
	e.Keys("C-x", "1")
	e.ToLine(line)
}

func (e lspMode) ToLine(line int) { e.goTo(line) }

func (e lspMode) Type(text string) { e.terminal.Type(text) }

func (e lspMode) Pick(title string) {
	e.t.Helper()
	e.Keys("C-c", "a")
	if title != "Follow up" { // lsp-mode runs a lone action at once
		e.Answer("Select code action", "OpenCode: "+title)
	}
}

// Answer types the first of the prompt's options that begins so.
func (e lspMode) Answer(question, option string) {
	e.t.Helper()
	whole := ""
	eventually(e.t, question+" with "+option, func() bool {
		whole = e.eval(fmt.Sprintf(`(or (when (string-search %q (or (minibuffer-prompt) ""))
			(with-current-buffer (window-buffer (minibuffer-window)) (car (all-completions %q minibuffer-completion-table)))) "")`, question, option))
		return whole != ""
	})
	e.eval(fmt.Sprintf(`(with-current-buffer (window-buffer (minibuffer-window)) (insert %q) "")`, whole))
	e.Keys("Enter")
}

func (e lspMode) Read(text string) {
	e.t.Helper()
	e.Await(text)
	e.eval(fmt.Sprintf(`(let ((there (get-window-with-predicate (lambda (w) (with-current-buffer (window-buffer w) (string-search %q (buffer-string)))))))
		(select-window there) "")`, text))
}

func (e lspMode) Proposes(text string) bool { return landsByItself(e.t, e, text) }

func (lspMode) Picture(string) {}
