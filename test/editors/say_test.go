//go:build editors

package editors

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/model"
)

// What the model says at the end of its work. The warnings come last, where a cut would take them.
const (
	closingWords = "I added a test for Total and ran the package's tests. The build stops before it, at `Label`, which reads a field that `Item` lacks.\n\n" +
		"Do not deploy this yet."
	remark     = "This counts the items, and no longer adds up what they cost, so the checkout will charge too little. Update its callers."
	sayVerdict = "Changed total_test.go (new), +1 -0; `go vet ./...` failed."
)

// small returns a terminal at the default size of most.
func small(term *terminal) *terminal {
	term.tmux("resize-window", "-x", "80", "-y", "24")
	return term
}

// awaitWords waits for text that may be wrapped, in a frame or not.
func (term *terminal) awaitWords(words string) {
	term.t.Helper()
	pattern := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(words), " ", `(?: +|.*\n.*)`))
	eventually(term.t, words+" on the screen", func() bool { return pattern.MatchString(term.Screen()) })
	require.NotContains(term.t, term.Screen(), "Press ENTER")
}

func (term *terminal) awaitGone(text string) {
	term.t.Helper()
	eventually(term.t, text+" to go", func() bool { return !term.Shows(text) })
}

// scriptFailingCheck has the agent ask to run a check that fails, and end with closingWords.
func scriptFailingCheck(w *world) {
	w.Model.Handle("", model.Script(
		model.Write("total_test.go", "package shop\n"),
		model.Shell("go vet ./..."),
		model.Reply{Text: closingWords},
	))
}

func scriptRemark(w *world) { w.Model.Handle("", model.Say(replacement(edited)+"\n\n"+remark)) }

// scriptReview changes cart.go on disk, and has a review find fault with that.
func scriptReview(t *testing.T, w *world) {
	t.Helper()
	writeFile(t, filepath.Join(w.Dir, "tax.go"), "package shop\n\nconst Tax = 120\n")
	w.Model.Handle("const Tax", model.Script(
		model.Use("finding", model.Args{"path": "tax.go", "line": 3, "message": "The tax is over 100%."}), model.Reply{Text: "Only the rate looks wrong."}))
}

func TestNeovimSaysWhatMatters(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	installPlugin(t, w, fmt.Sprintf(`vim.lsp.config('gopls', { cmd = { %q }, filetypes = { 'go' } }) vim.lsp.enable('gopls')`, tool(t, "gopls")))
	n := &neovim{t: t, world: w, socket: w.socket(t)}
	term := small(w.terminal(t, "nvim", "--listen", n.socket))

	t.Log("Review, with no file open")
	scriptReview(t, w)
	term.Await("[No Name]")
	term.Type(":OpenCode review\r")
	term.awaitWords("Only the rate looks wrong.")
	term.awaitWords("1 finding in tax.go.")

	t.Log("a question takes one key, and goes")
	scriptFailingCheck(w)
	term.Type(":only | edit cart.go\r10G:OpenCode agent\r")
	term.awaitWords("[Total in cart.go · main] What should the agent do?")
	term.Type("add a test, and make sure that the whole of the package still builds and passes\r")
	term.awaitWords("g2  Allow once")
	term.Type("g2")
	term.awaitGone("Allow once")
	term.awaitWords("Do not deploy this yet.")
	term.awaitWords(sayVerdict)

	t.Log("the words outlast messages, which ask for no key: a short one, a long one and those after a menu")
	term.Type(":OpenCode cancel\r")
	term.awaitWords("No task is running")
	term.Type(":OpenCode " + strings.Repeat("x", 50) + "\r")
	term.awaitWords("there is no command")
	term.Type("j")
	term.Type(":OpenCode model\r")
	term.awaitWords("OpenCode's default, test/main (current)")
	term.Type("1\r")
	term.awaitGone("(current)")
	term.awaitWords("Do not deploy this yet.")

	t.Log("a remark on a quick edit")
	scriptRemark(w)
	term.Type(":only\r:OpenCode edit count them\r")
	term.awaitWords("Update its callers.")

	t.Log("a new error that gopls shows is not shown twice")
	n.await(fmt.Sprintf(`vim.inspect(vim.diagnostic.get(0)):find(%q, 1, true)`, goplsError))
	w.settings(t, `"languageServers": {"go": "no-such-server"}`)
	w.Model.Handle("", model.Say(replacement(strings.Replace(edited, "(items)", "(itmes)", 1))))
	term.Type(":OpenCode edit misspell it\r")
	term.awaitWords("; 1 new error.")
	n.await(`vim.inspect(vim.diagnostic.get(0)):find('This error came with Edit')`)
	n.expect(`#vim.tbl_filter(function(d) return d.message:find('itmes') ~= nil end, vim.diagnostic.get(0))`, "1")
}

func TestPlainNeovimSaysWhatMatters(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	configureNeovim(t, w, plainConfig(t))
	n := startNeovim(t, w)
	term := small(n.term)
	run := func(command, instruction string) {
		n.lua(`vim.lsp.get_clients()[1]:exec_cmd({ command = 'opencode-lsp.` + command + `', arguments = { 'cart.go', 10, '` + instruction + `' } })`)
	}
	scriptRemark(w)
	run("edit", "count them")
	term.awaitWords("Update its callers.")

	scriptFailingCheck(w)
	run("agent", "add a test")
	term.awaitWords("2: Allow once")
	term.Type("2\r")
	term.awaitWords("Do not deploy this yet.")
	term.awaitWords(sayVerdict)
	require.NotContains(t, term.Screen(), "Allow once")
	n.expect(`vim.fn.expand('%')`, "cart.go")
}

func TestHelixSaysWhatMatters(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	writeFile(t, filepath.Join(w.Home, ".config", "helix", "config.toml"), readFile(t, filepath.Join(root, "clients", "helix", "testdata", "unlabelled.toml")))
	w.run(t, "opencode-lsp", "setup", "helix", "--write")
	term := small(w.terminal(t, "hx"))

	t.Log("Review, with no file open and so no server")
	scriptReview(t, w)
	term.Await("[scratch]")
	term.Type(":sh opencode-lsp run review 2>&1\r")
	term.awaitWords("tax.go:3: The tax is over 100%.")

	t.Log("the popups of an install that has been upgraded")
	term.Keys("Escape")
	term.awaitGone("tax.go:3")
	term.Type(":open cart.go\r")
	term.Await("● 1")
	term.Type("10G o")
	term.awaitWords("Answer 3")
	for _, label := range []string{"Explain", "Edit…", "Yes, allow once"} {
		require.Regexp(t, `│ \w +@.`+label+` +│`, term.Screen())
	}
	term.Type("g")
	term.awaitWords("Next change")
	require.NotContains(t, term.Screen(), "lsp-workspace-command")
	term.Keys("Escape")
	term.awaitGone("Next change")

	t.Log("a question stays in sight, takes one key, and goes")
	scriptFailingCheck(w)
	term.Type(" oa")
	term.Await(`""`)
	term.Type("add a test\r")
	const question = "[Space o y/n] OpenCode wants to run: go vet ./..."
	term.awaitWords(question)
	term.Type("gg")
	term.Await("1:1")
	term.awaitWords(question)
	term.Type("10G oy")
	term.awaitWords(sayVerdict)
	term.awaitWords("Do not deploy this yet.")
	require.NotContains(t, term.Screen(), "wants to run")

	t.Log("the words outlast the next message, and take no keys until they are asked for")
	term.Type(" ox")
	term.awaitWords("No task is running")
	term.awaitWords("Do not deploy this yet.")
	term.Type(" ow")
	term.awaitWords("# Changed")

	scriptRemark(w)
	term.Type(":quit\r oi")
	term.Await(`""`)
	term.Type("count them\r")
	term.awaitWords("Update its callers.")
}

func TestEmacsSaysWhatMatters(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	e := startEmacs(t, w)
	term := small(e.terminal)

	scriptFailingCheck(w)
	e.Run("agent", 10, "add a test")
	term.awaitWords("C-c 2  Allow once")
	term.Keys("C-c", "2")
	term.awaitGone("Allow once")
	term.awaitWords("Do not deploy this yet.")
	term.awaitWords(sayVerdict)

	scriptRemark(w)
	e.Run("edit", 10, "count them")
	term.awaitWords("Update its callers.")

	t.Log("Review, with no file open")
	scriptReview(t, w)
	term.Keys("C-x", "1", "C-x", "d", "Enter")
	term.Await("go.mod")
	term.Keys("C-c", "o")
	term.Type("review\r")
	term.awaitWords("Only the rate looks wrong.")
}

// answerQuestion clicks until the question has gone, as one that has only just appeared takes no click.
func (v *vscode) answerQuestion(question, answer string) {
	v.t.Helper()
	eventually(v.t, "the answer to be taken", func() bool {
		v.do("evaluate", "body", fmt.Sprintf(`[...document.querySelectorAll(%q)].find((a) => a.innerText.replaceAll("\u00a0", " ") === %q)?.click()`, toast+" a", answer))
		return !v.has(toast, question)
	})
}

func TestVSCodeSaysWhatMatters(t *testing.T) {
	w := newWorld(t)
	v := startVSCode(t, w, trusted)
	v.await(statusItem, "")

	t.Log("Review, with no file open")
	scriptReview(t, w)
	v.do("palette", "OpenCode: Review Uncommitted Changes")
	v.await(verdictItem, "1 finding in tax.go.")
	v.await(statusItem, "main")
	v.await(transcript, "tax.go:3 The tax is over 100%.")
	v.screenshots("say-finding")
	v.do("click", inView+"article.outcome button", "Go to tax.go:3")
	v.await(".statusbar-item", "Ln 3,")

	t.Log("a double click runs once, and a remark on a quick edit is shown")
	v.open("cart.go")
	hold := make(chan struct{})
	route := w.Model.Handle("", model.Script(model.Reply{Hold: hold, Rest: replacement(edited) + "\n\n" + remark}))
	v.do("doubleClick", `.codelens-decoration a:text-is("Refactor"):above(.view-line:has-text("func Total"), 10)`, "")
	awaitPrompt(t, route, 0)
	v.await(statusItem, "1 running")
	close(hold)
	v.await(toast, remark)
	require.Len(t, route.Requests(), 1)
	v.screenshots("say-remark")

	t.Log("a question takes one key; one that is answered elsewhere goes too")
	w.Model.Handle("", model.Script(
		model.Write("total_test.go", "package shop\n"),
		model.Shell("echo first"), model.Shell("go vet ./..."), model.Reply{Text: closingWords}))
	v.goTo(10)
	v.do("press", "Control+k", "a")
	v.await(quickInput, "[Total in cart.go · main] What should the agent do?")
	v.do("input", "add a test")
	v.await(toast, "echo first")
	v.screenshots("say-question")
	v.expect(toast+" .notification-list-item-message", `/^OpenCode wants to run:\s+echo first\s[^⏎]+$/.test(it.textContent)`, "true")
	v.do("click", statusItem, "")
	v.do("click", ".monaco-dialog-box .monaco-button", "Reject")
	v.awaitGone(toast, "echo first")
	v.await(toast, "go vet")
	eventually(t, "the key to answer", func() bool { v.do("press", "Control+k", "2"); return !v.has(toast, "wants to run") })
	v.await(verdictItem, "go vet ./... failed.")
	v.await(inView+"body", "Do not deploy this yet.")
	v.screenshots("say-verdict")
}

func TestTheCommandLineSaysWhatMatters(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	scriptFailingCheck(w)
	term := w.terminal(t, "opencode-lsp", "run", "agent", "add a test", "--write")
	term.awaitWords("Press a number.")
	term.Type("2")
	term.AwaitExit()
	term.awaitWords("Your answer: Allow once\n" + sayVerdict)
	term.awaitWords("Do not deploy this yet.")

	t.Log("Ctrl-C at a question still interrupts")
	w.Model.Handle("", model.Script(model.Shell("go vet ./..."), model.Reply{Silent: true}))
	term = w.terminal(t, "opencode-lsp", "run", "agent", "add a test")
	term.awaitWords("Press a number.")
	term.Keys("C-c")
	term.AwaitExit()
	term.awaitWords("Cancelled")
}
