//go:build editors

package editors

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

// Parts of the conversation view.
const (
	transcript = inView + ".transcript"
	inputBox   = inView + "textarea"
	composer   = inView + ".composer"
	asking     = inView + ".question"
)

// TestVSCodeConversationView is one sitting with code-server's default settings.
func TestVSCodeConversationView(t *testing.T) {
	w := newWorld(t)
	writeFile(t, filepath.Join(w.Dir, "tax", "tax.go"), "package tax\n\n// Percent is the sales tax.\nconst Percent = 19\n")
	writeFile(t, filepath.Join(w.Dir, "checkout", "checkout.go"), "package checkout\n\nimport (\n\t\"shop\"\n\t\"shop/tax\"\n)\n\n"+
		"// Due is what the customer pays.\nfunc Due(items []shop.Item) int {\n\treturn shop.Total(items) * (100 + tax.Percent) / 100\n}\n")
	writeFile(t, w.File, strings.Replace(readFile(t, w.File), "item.Title", "item.Name", 1))
	addReports(t, w)
	w.commit(t, w.Dir)
	v := openVSCode(t, w, "cart.go")
	v.streamedAnswer()
	v.blocksAndLinks()
	v.inertReply()
	v.agentTurn()
	v.steerQueueAndStop()
	v.reloaded()
	v.history()
	v.notebook()
}

// expect waits until a JavaScript expression about an element, `it`, has a value.
func (v *vscode) expect(selector, expression, want string) {
	v.t.Helper()
	var got string
	defer func() {
		if got != want {
			v.t.Logf("it is %q", got)
		}
	}()
	eventually(v.t, expression+" of "+selector+" to be "+want, func() bool { got = v.do("evaluate", selector, expression)[0]; return got == want })
}

func (v *vscode) awaitKeyboard(selector string) {
	v.t.Helper()
	v.expect(selector, "document.hasFocus() && document.activeElement === it", "true")
}

// say types a message into the box, which must have the keyboard, and presses a key.
func (v *vscode) say(message, key string) {
	v.t.Helper()
	v.awaitKeyboard(inputBox)
	v.do("type", message)
	v.do("press", key)
}

// awaitReply waits for a turn to end with these words.
func (v *vscode) awaitReply(words string) {
	v.t.Helper()
	v.await(transcript, words)
	v.awaitGone(composer, "Stop")
}

const atEnd = "it.scrollHeight - it.scrollTop - it.clientHeight < 4"

func (v *vscode) streamedAnswer() {
	v.t.Log("an answer streams into the view, and leaves the keyboard in the code")
	hold := make(chan struct{})
	v.world.Model.Handle("", model.Script(model.Reply{
		Text: readFile(v.t, "testdata/conversation/explain.md"), Hold: hold, Rest: readFile(v.t, "testdata/conversation/explain-more.md"), Rate: 90}))
	v.do("lens", "Explain", "func Total")
	v.await(inView+".hljs-keyword", "return")
	v.await(`.monaco-editor.focused[data-uri$="/cart.go"]`, "")
	for _, inSight := range []string{"Stop", "main", "build", "context", "$"} {
		v.await(composer, inSight)
	}
	v.expect(transcript, atEnd+" && it.scrollTop > 0", "true")
	v.screenshots("streaming")
	v.expect(inView+".hljs-keyword", "getComputedStyle(it).color === it.ownerDocument.body.style.getPropertyValue('--syntax-keyword').replace("+
		"/#(..)(..)(..)/, (_, ...c) => `rgb(${c.slice(0, 3).map((x) => parseInt(x, 16)).join(', ')})`)", "true")

	v.t.Log("it keeps a selection, and stays where the user has scrolled to")
	v.do("wheel", transcript, "-2000")
	v.expect(transcript, "it.scrollTop", "0")
	v.do("doubleClick", inView+"strong", "in cents")
	selected := v.do("evaluate", transcript, "String(getSelection())")[0]
	close(hold)
	v.awaitReply("That is all there is to it.")
	v.expect(transcript, "it.scrollTop + ' ' + getSelection().isCollapsed + ' ' + getSelection()", "0 false "+selected)
	v.do("click", inView+".jump")
	v.expect(transcript, atEnd, "true")
}

func (v *vscode) blocksAndLinks() {
	v.t.Log("Copy, Apply on the block that fits, and a link to a file")
	v.do("click", inView+`.code:has(.language-sh) [aria-label="Copy the code"]`)
	v.expect("body", "navigator.clipboard.readText()", "go test ./checkout/...\n")
	if offered := v.do("all", inView+".code .apply"); len(offered) != 1 {
		v.t.Errorf("the blocks offer %q", offered)
	}
	v.do("click", inView+".code .apply")
	eventually(v.t, "the block in the saved file", func() bool { return strings.Contains(readFile(v.t, v.world.File), "sum := 0 // in cents") })
	v.await(lensLink, "Keep")
	v.screenshots("answer")
	v.do("click", inView+"a.file", "tax/tax.go:4")
	v.await(".tab.active", "tax.go")
	v.await(".statusbar-item", "Ln 4,")
	v.open("cart.go")
}

func (v *vscode) inertReply() {
	v.t.Log("a follow-up by keyboard, whose reply loads and runs nothing")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(v.t, err)
	var connections atomic.Int32
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			connections.Add(1)
			_ = c.Close() // it has been counted
		}
	}()
	address := "http://" + listener.Addr().String() + "/a.png"
	html := `<img src="` + address + `"> <script src="` + address + `"></script> <style>@import "` + address + `";</style>`
	route := v.world.Model.Handle("is it safe", model.Say("![a]("+address+") "+html+
		"\n\n[b](command:workbench.action.closeAllEditors) [c](javascript:close()) [d](vscode://x/y)\n\n```\"><img/src="+address+">\nx\n```\n\nSafe enough."))
	v.do("press", "Control+k", "h")
	v.say("is it safe <b>here</b>", "Enter")
	awaitPrompt(v.t, route, 0, "What to watch for")
	v.awaitReply("Safe enough.")
	v.await(transcript, "is it safe <b>here</b>")
	v.await(transcript, "<style>@import")
	if live := v.do("all", transcript+` :is(img, script, style, b, a[href]:not([href^="http"]))`); len(live) > 0 {
		v.t.Errorf("the reply has live HTML, or links that are not to the web: %q", live)
	}
	// Even an image that did get in would not load.
	v.expect(transcript, "new Promise((done) => { document.addEventListener('securitypolicyviolation', (e) => done(e.violatedDirective)); new Image().src = '"+address+"' })", "img-src")
	if must(v.t, listener.Close()); connections.Load() > 0 {
		v.t.Error("the view connected to an address in the reply")
	}
}

func (v *vscode) agentTurn() {
	v.t.Log("a new conversation, with a model of its own and a completed mention")
	v.do("click", inView+`[aria-label="New chat"]`)
	v.await(inView+".welcome", "Ask about your code")
	v.screenshots("empty")
	v.do("click", inView+`[aria-label^="Model"]`)
	v.do("pick", opencodetest.OtherModel)
	v.await(composer, "other")
	v.do("click", inputBox)
	v.do("type", "/co")
	v.await(inView+"[role=option]", "/compact")
	v.do("press", "Control+a")
	v.do("type", "Lower the rate in @tax/t")
	v.await(inView+`[aria-selected="true"]`, "tax/tax.go")
	v.screenshots("completion")
	v.do("press", "Tab")
	v.expect(inputBox, "it.value", "Lower the rate in @tax/tax.go ")

	llm := v.world.Model
	llm.Handle("Find the uses", model.Script(model.Use("grep", model.Args{"pattern": "Percent"}), model.Reply{Text: "Only Due uses it."}))
	reading := model.Read("checkout/checkout.go")
	reading.Reasoning = "The rate is a constant. I should see who depends on it."
	route := llm.Handle("Lower the rate", model.Script(reading,
		model.Use("subagent", model.Args{"agent": "general", "description": "Look for callers", "prompt": "Find the uses of Percent."}),
		model.Use("question", model.Args{"question": "Which rate should apply?", "options": []string{"7 percent", "16 percent"}}),
		model.Edit("tax/tax.go", "19", "16"),
		model.Shell("grep -n Percent tax/tax.go"),
		model.Shell("git stash list"),
		model.Reply{Text: "The rate in `tax/tax.go:4` is now **16**. Do not deploy this before the first of the month.", Rate: 60}))
	v.say("please", "Enter")
	if got := awaitPrompt(v.t, route, 0, "const Percent = 19").Model; got != "other" {
		v.t.Errorf("the model was %q", got)
	}

	v.t.Log("questions and permissions are answered in place, and nowhere else")
	v.await(asking, "Which rate should apply?")
	v.do("press", "ArrowUp")
	v.awaitKeyboard(asking)
	v.do("press", "2")
	awaitPrompt(v.t, route, 3, "16 percent")
	v.await(asking+" .command", "grep -n Percent")
	v.awaitKeyboard(inputBox)
	v.screenshots("permission")
	if v.has(toast, "grep") || v.has(quickInput, "") {
		v.t.Error("the question also shows outside the view")
	}
	v.do("doubleClick", asking+" button", "Allow once")
	v.await(asking, "git stash list")
	v.focus()
	v.do("press", "Control+k", "1")
	v.awaitReply("before the first of the month.")
	v.await(inView+".changed", "tax.go")

	v.t.Log("the steps have folded, and open")
	if v.has(transcript, "Look for callers") {
		v.t.Error("the steps are not folded")
	}
	v.screenshots("agent")
	v.do("click", inView+".steps > summary", "steps")
	v.await(inView+`.step[data-state="rejected"]`, "git stash list")
	v.do("click", inView+".step.subagent > summary")
	v.await(inView+".subagent .step", "Percent")
	v.do("click", inView+".step > summary", "grep -n Percent")
	v.await(inView+".detail", "const Percent = 16")
	v.screenshots("steps")
}

func (v *vscode) steerQueueAndStop() {
	v.t.Log("steer, queue and stop")
	llm, hold := v.world.Model, make(chan struct{})
	llm.Handle("and the docs", model.Script(model.Reply{Text: "The docs name the rate twice.", Hold: hold}))
	steered := llm.Handle("be brief", model.Say("Briefly: the README."))
	queued := llm.Handle("then the tests", model.Script(model.Reply{Text: "The tests are next, and", Hold: make(chan struct{})}))
	v.do("click", inputBox)
	v.say("and the docs?", "Enter")
	v.await(transcript, "name the rate twice.")
	v.await(composer, "Steer")
	v.say("be brief", "Enter")
	v.say("then the tests", "Alt+Enter")
	v.await(inView+".queued", "then the tests")
	v.screenshots("queued")
	close(hold)
	awaitPrompt(v.t, steered, 0, "and the docs?")
	awaitPrompt(v.t, queued, 0, "Briefly: the README.")
	v.await(transcript, "The tests are next")
	v.say("and later", "Alt+Enter")
	v.await(inView+".queued", "and later")
	v.do("press", "Escape")
	v.awaitReply("What you queued was not sent")
	v.expect(inputBox, "it.value", "and later")
	v.do("press", "Control+a", "Backspace")
}

func (v *vscode) reloaded() {
	v.t.Log("Add to Chat, and a reload that keeps the conversation and the unsent text")
	v.goTo(3)
	v.do("press", "Shift+End", "Control+k", "l")
	v.expect(inputBox, "it.value.includes('@cart.go:3')", "true")
	v.awaitKeyboard(inputBox)
	v.do("press", "Shift+Enter")
	v.do("type", "half a thought")
	unsent := v.do("evaluate", inputBox, "it.value")[0]
	eventually(v.t, "the text to be stored", func() bool {
		files, _ := filepath.Glob(filepath.Join(v.data, "User", "globalStorage", "opencode-lsp.*", "*.json"))
		return len(files) == 1 && strings.Contains(readFile(v.t, files[0]), "half a thought")
	})
	v.load()
	v.await(statusItem, "")
	v.do("click", `.activitybar .action-item:has([aria-label^="OpenCode"])`) // a browser's reload goes back to the Explorer
	v.await(transcript, "Briefly: the README.")
	v.expect(inputBox, "it.value", unsent)
	route := v.world.Model.Handle("half a thought", model.Say("A whole answer."))
	v.do("click", inputBox)
	v.do("press", "Enter")
	awaitPrompt(v.t, route, 0, "Lower the rate", "type Item struct")
	v.awaitReply("A whole answer.")
}

func (v *vscode) history() {
	v.t.Log("fork from a turn")
	v.do("hover", inView+"article.user", "and the docs?")
	v.do("click", inView+`article.user:has-text("and the docs?") [aria-label^="Fork"]`)
	v.awaitGone(transcript, "A whole answer.")
	v.await(transcript, "before the first of the month.")

	v.t.Log("search, rename, delete and open")
	const rows = inView + ".session .title"
	v.do("palette", "OpenCode: Show Conversations")
	v.await(rows, "Lower the rate")
	v.screenshots("history")
	v.awaitKeyboard(inView + "input")
	v.do("type", "total")
	v.awaitGone(rows, "Lower the rate")
	v.do("click", inView+`.history [aria-label^="Rename"]`)
	v.do("input", "Total, explained")
	v.await(rows, "Total, explained")
	v.do("click", inView+"input")
	v.do("press", "Enter")
	v.await(transcript, "Safe enough.")
	v.do("click", inView+`[aria-label="Earlier conversations"]`)
	v.do("click", inView+`.history [aria-label^="Delete"][aria-label$="Total, explained"]`)
	v.await(".monaco-dialog-box", "Keep it")
	if v.has(".monaco-dialog-box .monaco-button", "Cancel") {
		v.t.Error("the dialog has two ways to say no")
	}
	v.do("click", ".monaco-dialog-box .monaco-button, "+quickInput+" .monaco-list-row", "Delete")
	v.awaitGone(rows, "Total, explained")
	v.await(rows, "Lower the rate")
	v.do("click", inView+`[aria-label="Back to the conversation"]`)
	v.await(inView+".welcome", "Ask about your code")
	v.expect(inputBox, "it.clientHeight >= it.scrollHeight", "true") // its conversation changed while it was hidden
	if unnamed := v.do("evaluate", inView+"body", "[...it.querySelectorAll('button, input, textarea')].filter((e) => !e.textContent && !e.ariaLabel).length"); !slices.Equal(unnamed, []string{"0"}) {
		v.t.Errorf("%s controls have no name for a screen reader", unnamed)
	}
}
