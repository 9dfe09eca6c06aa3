//go:build editors

package editors

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

const (
	pastedKey   = "sk-pasted-4711"
	installLine = "npm install -g @opencode/cli"
	freeTier    = "free tier works only in"
)

// freshWorld has no OpenCode and no key. It also returns cart.go as its model refactors it, given the key.
func freshWorld(t *testing.T) (_ *world, refactored string) {
	t.Helper()
	w := newWorld(t)
	machine, err := w.OpenCode.Uninstall(w.Model.URL)
	must(t, err)
	w.Env = append(w.Env, machine...)
	w.Model.Handle("", func(r model.Request) model.Reply {
		if r.Key != pastedKey {
			return model.Reply{Status: http.StatusUnauthorized}
		}
		return model.Reply{Text: "<find>sum := 0</find><replace>var sum int</replace>"}
	})
	return w, strings.Replace(readFile(t, w.File), "sum := 0", "var sum int", 1)
}

// choose answers a numbered list with the entry of that title.
func (term *terminal) choose(title string) {
	term.t.Helper()
	entry, number := regexp.MustCompile(`(?m)^ *(\d+)[:.] `+regexp.QuoteMeta(title)+` *$`), ""
	eventually(term.t, title+" in a list", func() bool {
		if all := entry.FindAllStringSubmatch(term.tmux("capture-pane", "-p", "-S", "-"), -1); all != nil {
			number = all[len(all)-1][1]
		}
		return number != ""
	})
	term.Type(number + "\r")
}

// pasteKey types the key, which must not show, and picks the model if that is needed.
func (term *terminal) pasteKey() {
	term.t.Helper()
	term.Await("Paste your key")
	term.Type(pastedKey)
	if term.Shows(pastedKey[:6]) {
		term.t.Error("the key is on the screen")
	}
	if term.Keys("Enter"); !term.world.OpenCode.V1 {
		term.choose(opencodetest.FreshModel)
	}
}

func TestNeovimFromNothingInstalledToAnEdit(t *testing.T) {
	w, want := freshWorld(t)
	installPlugin(t, w, "")
	n := startNeovim(t, w)
	n.Run("refactor", lineOf(t, n.Text(), "func Total"), "")
	n.term.Await("not installed")
	n.term.Type("\r:OpenCode install\r")
	n.term.Await(installLine)
	n.term.choose("Install")
	n.term.Await(freeTier)
	n.term.Type("\r:OpenCode signIn\r")
	n.term.choose("Another provider…")
	n.term.choose(opencodetest.FreshProvider)
	n.term.pasteKey()
	awaitText(t, n, "the edit", want)
	n.expect(`vim.fn.execute('history all'):find('`+pastedKey+`', 1, true)`, "nil")
}

func TestVSCodeFromNothingInstalledToAnEdit(t *testing.T) {
	w, want := freshWorld(t)
	v := openVSCode(t, w, "cart.go")
	v.Run("refactor", lineOf(t, v.Text(), "func Total"), "")
	v.await(toast, "not installed")
	v.answer("Install OpenCode…")
	v.await(".monaco-dialog-box", installLine)
	v.do("click", ".monaco-dialog-box .monaco-button", "Install")
	v.await(".notification-list-item", freeTier)
	v.do("click", lensLink, "Sign in…")
	v.await(quickInput, "which provider")
	v.do("pick", "Another provider…")
	v.awaitGone(quickInput, "Another provider…")
	v.do("pick", opencodetest.FreshProvider)
	v.await(quickInput+` input[type="password"]`, "")
	if v.do("input", pastedKey); !w.OpenCode.V1 {
		v.await(quickInput, "Pick the model")
		v.do("pick", opencodetest.FreshModel)
	}
	awaitText(t, v, "the edit", want)
}

func TestEmacsFromNothingInstalledToAnEdit(t *testing.T) {
	w, want := freshWorld(t)
	e := startEmacs(t, w)
	reply := func(question, answer string) {
		e.Await(question)
		e.terminal.Type(answer + "\r")
	}
	line := lineOf(t, e.Text(), "func Total")
	e.Run("refactor", line, "")
	e.Await("not installed")
	e.Run("install", line, "")
	reply("by running this command", "Install")
	e.Await(freeTier)
	e.Run("signIn", line, "")
	reply("which provider", "Another provider…")
	eventually(t, "the whole list", func() bool {
		return e.eval(`(format "%s" (with-current-buffer (window-buffer (minibuffer-window)) (car (member "`+opencodetest.FreshProvider+`" minibuffer-completion-table))))`) != "nil"
	})
	reply("which provider", opencodetest.FreshProvider)
	if reply("Paste your key", pastedKey); !w.OpenCode.V1 {
		reply("Pick the model", opencodetest.FreshModel)
	}
	awaitText(t, e, "the edit", want)
	if history := e.eval(`(format "%s" minibuffer-history)`); strings.Contains(history, pastedKey) {
		t.Errorf("the key is in the history: %s", history)
	}

	t.Log("a provider's page goes to the browser, and a follow-up on an earlier answer to that conversation")
	const page = "https://provider.invalid/sign-in"
	if opened := e.eval(`(progn (require 'browse-url) (setq browse-url-browser-function (lambda (url &rest _) (setq opened url)))
		(eglot-handle-request (opencode-lsp--server) 'window/showDocument :uri "` + page + `" :external t)
		(if (get-buffer "sign-in") "a buffer" opened))`); opened != page {
		t.Errorf("the page opened as %q", opened)
	}
	for _, name := range []string{"first", "second"} {
		w.Model.Handle(name+" question", model.Say("The "+name+" answer."))
		e.eval(`(progn (opencode-lsp "explain" "` + name + ` question") "")`)
		e.Await("The " + name + " answer.")
	}
	e.eval(`(with-current-buffer (car (match-buffers "first question")) (opencode-lsp "chat") "")`)
	eventually(t, "the first conversation", func() bool {
		return strings.Contains(e.eval(`(mapconcat (lambda (it) (with-current-buffer it (buffer-string))) (match-buffers "opencode.md$"))`), "The first answer.")
	})
}

func TestTheCommandLineFromNothingInstalledToAnEdit(t *testing.T) {
	w, want := freshWorld(t)
	run := []string{"run", "refactor", "cart.go:" + strconv.Itoa(lineOf(t, want, "func Total")), "--write"}
	term := w.terminal(t, "opencode-lsp", run...)
	term.choose("Not now")
	term.AwaitExit()
	if code := term.tmux("display-message", "-p", "#{pane_dead_status}"); code != "1\n" {
		t.Errorf("with nothing installed, the exit code is %s", code)
	}

	term = w.terminal(t, "opencode-lsp", run...)
	term.Await(installLine)
	term.choose("Install")
	term.Await(freeTier)
	term.choose("Another provider…")
	term.choose(opencodetest.FreshProvider)
	term.pasteKey()
	term.AwaitExit()
	if code := term.tmux("display-message", "-p", "#{pane_dead_status}"); code != "0\n" || readFile(t, w.File) != want {
		t.Errorf("the exit code is %s, and the file:\n%s", code, readFile(t, w.File))
	}
}

func TestNeovimContinuesAStoppedTaskAndFollowsUpOnAnEarlierAnswer(t *testing.T) {
	w := newWorld(t)
	installPlugin(t, w, "")
	n := startNeovim(t, w)
	before, line := n.Text(), lineOf(t, n.Text(), "func Total")
	edit := func(old, text string) model.Reply {
		return model.Edit("cart.go", old, text)
	}
	route := w.Model.Handle("", model.Sequence(edit("sum := 0", "var sum int"), model.Reply{Silent: true}, edit("return sum", "return +sum"), model.Reply{Text: "Done."}))
	n.Run("agent", line, "tidy")
	awaitPrompt(t, route, 1)
	n.term.Type(":OpenCode cancel\r")
	n.term.Await("wait for your review")
	n.term.Await("Continue")
	n.term.Type("\r:OpenCode continue\r")
	awaitText(t, n, "both edits", strings.NewReplacer("sum := 0", "var sum int", "return sum", "return +sum").Replace(before))

	for _, name := range []string{"first", "second"} {
		w.Model.Handle(name+" question", model.Say("The "+name+" answer."))
		n.Run("explain", line, name+" question")
		n.term.Await("The " + name + " answer.")
	}
	n.keys(`:execute 'sbuffer' bufnr('opencode://*first question*')<CR>:OpenCode chat<CR>`)
	n.await(`vim.fn.bufname():find('%.opencode%.md$') and vim.fn.search('The first answer.', 'n') > 0`)
}
