//go:build editors

package editors

import (
	"context"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// What the model answers about testdata/shop/cart.go.
const (
	explanation = "Adds up what each item costs."
	refactored  = "func Total(items []Item) int {\n\tsum := 0\n\tfor _, item := range items {\n\t\tsum += item.Cents * item.Count\n\t}\n\treturn sum\n}"
	edited      = "func Total(items []Item) int {\n\treturn len(items)\n}"
	fixed       = "func Label(item Item) string {\n\treturn item.Name\n}"
)

// goplsError is part of what gopls says about Label.
const goplsError = "item.Title undefined"

// An editor has cart.go open, and does things as its user would. Lines count from 1.
type editor interface {
	// Text returns that of cart.go's buffer.
	Text() string
	// Type types text on the empty line with that number.
	Type(line int, text string)
	// Run runs a command, such as "explain", with the cursor on a line. The instruction may be empty.
	// "revert-latest" takes back all of the latest task's change, wherever the cursor is.
	Run(command string, line int, instruction string)
	// Undo undoes one step in cart.go.
	Undo()
	// Shows reports whether text is on the screen.
	Shows(text string) bool
}

// runScenarios is what must work in every editor. It leaves cart.go unsaved, with one comment typed into it.
func runScenarios(t *testing.T, w *world, ed editor) {
	t.Helper()
	saved := readFile(t, w.File)
	awaitText(t, ed, "the file", saved)
	explain(t, w, ed)
	typed := refactorWhileTyping(t, w, ed)

	t.Log("one undo takes the change and leaves the typing")
	ed.Undo()
	awaitText(t, ed, "the undo", typed)

	t.Log("a free-text edit, and its revert")
	route := w.Model.Handle("", model.Say(replacement(edited)))
	line := lineOf(t, typed, "func Total")
	ed.Run("edit", line, "just count them")
	awaitPrompt(t, route, 0, "just count them")
	awaitText(t, ed, "the edit", withFunc(t, typed, edited))
	ed.Run("revert", line+1, "")
	awaitText(t, ed, "the revert", typed)

	t.Log("cancel drops the model's request")
	route = w.Model.Handle("", model.Script(model.Reply{Silent: true}))
	ed.Run("refactor", line, "")
	request := awaitPrompt(t, route, 0, "func Total")
	ed.Run("cancel", line, "")
	eventually(t, "the request to be dropped", func() bool {
		select {
		case <-request.Dropped:
			return true
		default:
			return false
		}
	})
	awaitText(t, ed, "nothing to change", typed)
	if readFile(t, w.File) != saved {
		t.Error("cart.go changed on disk")
	}
}

func explain(t *testing.T, w *world, ed editor) {
	t.Helper()
	t.Log("explain")
	route := w.Model.Handle("", model.Say(explanation))
	ed.Run("explain", lineOf(t, ed.Text(), "func Total"), "")
	awaitPrompt(t, route, 0, "func Total")
	eventually(t, "the explanation", func() bool { return ed.Shows(explanation) })
}

// refactorWhileTyping returns the text with the typing, but without the change.
func refactorWhileTyping(t *testing.T, w *world, ed editor) string {
	t.Helper()
	t.Log("refactor while typing above")
	const comment = "// typed meanwhile"
	before := ed.Text()
	line := lineOf(t, before, "func Total")
	hold := make(chan struct{})
	route := w.Model.Handle("", model.Script(model.Reply{Hold: hold, Rest: replacement(refactored)}))
	ed.Run("refactor", line, "")
	awaitPrompt(t, route, 0, "func Total")
	ed.Type(lineOf(t, before, "\n\n")+1, comment)
	typed := strings.Replace(before, "\n\n", "\n"+comment+"\n", 1)
	awaitText(t, ed, "the typing", typed)
	close(hold)
	awaitText(t, ed, "the refactoring", withFunc(t, typed, refactored))
	return typed
}

// runFix needs the editor to have goplsError from gopls already.
func runFix(t *testing.T, w *world, ed editor) {
	t.Helper()
	t.Log("fix what gopls reports")
	before := ed.Text()
	route := w.Model.Handle("", model.Say(replacement(fixed)))
	ed.Run("fix", lineOf(t, before, "item.Title"), "")
	awaitPrompt(t, route, 0, goplsError)
	awaitText(t, ed, "the fix", withFunc(t, before, fixed))
}

// terminalSession needs the bridge to be on, and an action to have run.
func terminalSession(t *testing.T, w *world, ed editor) {
	t.Helper()
	t.Log("a terminal session reads and edits an unsaved buffer")
	saved := readFile(t, w.File)
	ed.Type(2, "// unsaved")
	typed := strings.Replace(saved, "\n\n", "\n// unsaved\n", 1)
	awaitText(t, ed, "the typing", typed)
	route := w.Model.Handle("from the terminal", model.Script(
		model.Read("cart.go"),
		model.Edit("cart.go", "// unsaved", "// edited"),
		model.Reply{Text: "Edited."},
	))
	w.run(t, "env", "PWD="+w.Dir, w.OpenCode.Path, "run", "--title", "Terminal", "from the terminal")
	if read := awaitPrompt(t, route, 1); !strings.Contains(read.Result(), "// unsaved") {
		t.Fatalf("offered %v, the session did not read the buffer, but:\n%s", read.Tools, read.Result())
	}
	awaitText(t, ed, "the edit", strings.Replace(typed, "// unsaved", "// edited", 1))
	if readFile(t, w.File) != saved {
		t.Error("cart.go changed on disk")
	}
}

func replacement(code string) string { return "<replacement>\n" + code + "\n</replacement>" }

// withFunc returns text with the function that has the same first line as function replaced by it.
func withFunc(t *testing.T, text, function string) string {
	t.Helper()
	signature, _, _ := strings.Cut(function, "\n")
	before, rest, _ := strings.Cut(text, signature)
	_, after, found := strings.Cut(rest, "\n}")
	if !found {
		t.Fatalf("no %q in:\n%s", signature, text)
	}
	return before + function + after
}

func lineOf(t *testing.T, text, part string) int {
	t.Helper()
	before, _, found := strings.Cut(text, part)
	if !found {
		t.Fatalf("no %q in:\n%s", part, text)
	}
	return strings.Count(before, "\n") + 1
}

func awaitText(t *testing.T, ed interface{ Text() string }, what, want string) {
	t.Helper()
	var got string
	defer func() {
		if got != want {
			t.Logf("the buffer:\n%s\nwant:\n%s", got, want)
		}
	}()
	eventually(t, what, func() bool { got = ed.Text(); return got == want })
}

// awaitPrompt returns the route's request with an index, which must hold each of parts.
func awaitPrompt(t *testing.T, route *model.Route, index int, parts ...string) model.Request {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	request, err := route.Await(ctx, index)
	must(t, err)
	for _, part := range parts {
		if !strings.Contains(request.Text(), part) {
			t.Fatalf("the model was not sent %q, but:\n%s", part, request.Text())
		}
	}
	return request
}
