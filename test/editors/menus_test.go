//go:build editors

package editors

import (
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// A menuEditor has cart.go open, and reaches the server by code actions alone. Lines count from 1.
type menuEditor interface {
	// Text returns that of cart.go's buffer.
	Text() string
	// GoTo puts the cursor at the start of a line of cart.go.
	GoTo(line int)
	// ToLine is GoTo for the document that has the keyboard.
	ToLine(line int)
	// Type types text at the cursor.
	Type(text string)
	// Pick runs the code action with a title at the cursor.
	Pick(title string)
	// Answer picks an option of a question, once a part of that is asked.
	Answer(question, option string)
	// Proposes returns once there is a result that adds some text, and reports whether it waits to be applied.
	Proposes(text string) bool
	// Read returns once text is on the screen, with the keyboard in the document that has it.
	Read(text string)
	// Picture keeps the screen for a person to look at, if it can.
	Picture(name string)
}

// slowly is a reply of several seconds, which is longer than Kate waits for an edit.
func slowly(text string) model.Reply { return model.Reply{Text: text, Rate: float64(len(text)) / 16} }

// landsByItself is Proposes for an editor that takes an edit at any time.
func landsByItself(t *testing.T, ed menuEditor, text string) bool {
	t.Helper()
	eventually(t, "the edit", func() bool { return strings.Contains(ed.Text(), text) })
	return false
}

// runMenus is what must work in an editor that has no client of ours to speak of.
func runMenus(t *testing.T, w *world, ed menuEditor) {
	t.Helper()
	saved := readFile(t, w.File)
	total := lineOf(t, saved, "func Total")

	t.Log("an answer, about the definition around the cursor")
	route := w.Model.Handle("", model.Say(explanation+"\n\n"+strings.Repeat("- More.\n", 6)+"\nNothing checks for an overflow."))
	ed.GoTo(total + 1)
	ed.Pick("Explain")
	awaitPrompt(t, route, 0, "func Total")
	ed.Read("Explain Total in")
	ed.Read(explanation)
	ed.Read("Nothing checks for an overflow.")
	ed.Picture("answer")

	t.Log("a slow edit, with typing meanwhile")
	hold := make(chan struct{})
	reply := slowly(replacement(refactored))
	reply.Hold = hold
	route = w.Model.Handle("", model.Script(reply))
	ed.GoTo(total + 1)
	ed.Pick("Refactor")
	awaitPrompt(t, route, 0, "func Total")
	ed.GoTo(2)
	ed.Type("// typed meanwhile")
	typed := strings.Replace(saved, "\n\n", "\n// typed meanwhile\n", 1)
	awaitText(t, ed, "the typing", typed)
	close(hold)
	waits := ed.Proposes("range items")
	if !waits {
		awaitText(t, ed, "the refactoring", withFunc(t, typed, refactored))
	}

	t.Log("the list of changes, and a revert")
	ed.GoTo(3)
	ed.Pick("More")
	ed.Answer("What should OpenCode do", "Changes")
	ed.Answer("Changes", "List the changes")
	ed.Read("Waiting for your review")
	ed.Picture("list")
	ed.ToLine(5)
	if waits {
		ed.Pick("Apply")
		awaitText(t, ed, "the refactoring", withFunc(t, typed, refactored))
		ed.GoTo(3)
		ed.Pick("More")
		ed.Answer("What should OpenCode do", "Revert: Refactor")
	} else {
		ed.Pick("Revert")
	}
	awaitText(t, ed, "the revert", typed)

	t.Log("an agent's question, edit and closing words")
	const comment, command = "// ai! count them", "echo a*b*c"
	w.Model.Handle("", model.Script(
		model.Shell(command),
		model.Edit("cart.go", "sum := 0", "sum := 1"),
		model.Reply{Text: "The sum now starts at one."},
	))
	ed.GoTo(total - 1)
	ed.Type(comment)
	awaitText(t, ed, "the comment", strings.Replace(typed, "\n\nfunc Total", "\n"+comment+"\nfunc Total", 1))
	ed.GoTo(total - 1)
	ed.Pick("Agent")
	ed.Answer("echo", "Allow once")
	if ed.Proposes("sum := 1") {
		ed.Pick("Apply the proposal")
	}
	eventually(t, "the agent's edit", func() bool { return strings.Contains(ed.Text(), "sum := 1") })
	ed.GoTo(3)
	ed.Pick("More")
	ed.Answer("What should OpenCode do", "Summary, log and status")
	ed.Answer("Summary", "Read the latest summary")
	ed.Read("Earlier:")
	ed.Read("The sum now starts at one.")

	t.Log("a conversation with a slow reply, which sees the unsaved buffer")
	route = w.Model.Handle("who typed", model.Script(model.Read("cart.go"), slowly("You wrote that yourself.")))
	ed.Pick("Follow up")
	ed.Read("build mode")
	ed.Type("who typed that")
	ed.Pick("Send")
	if read := awaitPrompt(t, route, 1).Result(); !strings.Contains(read, "// typed meanwhile") {
		t.Errorf("the conversation did not read the buffer, but:\n%s", read)
	}
	ed.Read("You wrote that yourself.")
	ed.Picture("conversation")
	if readFile(t, w.File) != saved {
		t.Error("cart.go changed on disk")
	}
}
