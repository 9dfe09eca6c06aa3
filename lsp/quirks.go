package lsp

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"opencode-lsp/actions/editor"
)

// quirks are what an editor does that its capabilities have no word for. The zero
// value assumes the worst of an editor that we do not know.
type quirks struct {
	// receipt is what its applied:true is worth.
	receipt editor.Receipt
	// checksFromOne: it checks an edit's version only if that is above 0, and its own versions jump from 0 to above 1.
	checksFromOne bool
	// sharesAll: it shares every file that it has a buffer of.
	sharesAll bool
	// onCommand: it takes edits only just after a command of the user's, and applies them to whatever text it has.
	onCommand bool
	// showsEdited: it opens and shares a file when an edit changes it, and not for an edit that changes nothing.
	showsEdited bool
	// noPrompts: it has no window/showMessageRequest.
	noPrompts bool
	// oneLine: it shows a message on one line, with nothing where its line ends were.
	oneLine bool
	// splits: it has window/showDocument without saying so, and splits the view, with focus, unless told to take it.
	splits bool
	// grabs: whatever it is asked to show takes the keyboard.
	grabs bool
	// launchers, if set, returns command lines that open a file in it, at a line counted from 1. Its program may have any of their names.
	launchers func(path string, line int) [][]string
	// toasts: its messages take buttons without taking the keyboard, and turn [text](address) into a link.
	toasts bool
	// escapes: Escape closes its prompts even while the user is at work in their code.
	escapes bool
	// markdown: it draws all of a message as Markdown.
	markdown bool
	// quiet: a message for every task's end would be a nuisance there.
	quiet bool
	// room: if not 0, a message that is wider, or has two lines, makes the user press a key.
	room int
	// asksAlways: it requests code actions at each cursor move, and does not say when the user did.
	asksAlways bool
	// listsLenses: it draws no lenses, and puts them in its menu of code actions, which has them already.
	listsLenses bool
	// widens: with nothing selected, it requests code actions for the line or the word at the cursor.
	widens bool
}

type clientInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// since reports whether the editor's version is at least major.minor. One that cannot be read is not.
func (i clientInfo) since(major, minor int) bool {
	have := make([]int, 2)
	_, err := fmt.Sscanf(i.Version, "%d.%d", &have[0], &have[1])
	return err == nil && slices.Compare(have, []int{major, minor}) >= 0
}

// quirksOf tells an editor's family. What the family has changed over time goes by
// capabilities where one tells, and otherwise by version.
func quirksOf(info clientInfo, can capabilities) quirks {
	// Each word counts, as in "Zed Preview".
	is := func(name string) bool { return slices.Contains(strings.Fields(strings.ToLower(info.Name)), name) }
	switch {
	case can.General.Markdown.Parser == "marked" && can.Workspace.WorkspaceEdit.FailureHandling == "textOnlyTransactional":
		// VS Code's client library, which its many forks share under names of their own.
		return quirks{receipt: editor.Accepted, sharesAll: true, toasts: true, quiet: true}
	case is("neovim"):
		return quirks{receipt: editor.Claimed, checksFromOne: true, room: 49}
	case is("helix"):
		q := quirks{oneLine: true, grabs: true, noPrompts: can.Window.ShowMessage == nil, splits: !can.Window.ShowDocument.Support && info.since(24, 3)}
		if info.since(23, 3) {
			q.receipt = editor.Accepted
		}
		return q
	case is("eglot"):
		return quirks{receipt: editor.Accepted}
	case is("zed"):
		q := quirks{showsEdited: true, grabs: true, toasts: true, escapes: true, markdown: true, asksAlways: true, listsLenses: !info.since(0, 227)}
		q.launchers = func(path string, line int) [][]string {
			place := path + ":" + strconv.Itoa(line)
			return [][]string{{"zeditor", place}, {"zed", place}} // some distributions leave "zed" to another program
		}
		return q
	case is("kate"), info.Name == "" && os.Getenv("KATE_PID") != "": // it gives no name, and sets that for its children
		return quirks{onCommand: !can.Workspace.ApplyEdit, grabs: true, widens: true, launchers: func(path string, line int) [][]string {
			return [][]string{{"kate", "--line", strconv.Itoa(line), path}}
		}}
	}
	return quirks{asksAlways: true}
}
