//go:build editors

package editors

import (
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

const (
	changeRow   = `[id="workbench.view.extension.opencode-lsp"] .monaco-list-row`
	verdictItem = `[id="opencode-lsp.opencode-lsp.verdict"]`
	block       = ".review-widget"
	oldTax      = `package tax

import "errors"

// ErrUnknown is returned for a country that has no rate.
var ErrUnknown = errors.New("unknown country")

var rates = map[string]int{"de": 19, "fr": 20}

// Rate returns a country's rate in percent.
func Rate(country string) (int, error) {
	if country == "" {
		// Orders from before the shop went abroad have none.
		country = "de"
	}
	rate, ok := rates[country]
	if !ok {
		return 0, ErrUnknown
	}
	return rate, nil
}
`
	fallback = "\tif country == \"\" {\n\t\t// Orders from before the shop went abroad have none.\n\t\tcountry = \"de\"\n\t}\n"
	oldLoop  = "\tfor i := 0; i < len(items); i++ {\n\t\tsum = sum + items[i].Cents*items[i].Count\n"
	newLoop  = "\tfor _, item := range items {\n\t\tcents := item.Cents * item.Count\n\t\tsum += cents\n"
)

// TestReviewInVSCode is one sitting with code-server's defaults, so every change is saved a second after it lands.
func TestReviewInVSCode(t *testing.T) {
	w := newWorld(t)
	taxFile := filepath.Join(w.Dir, "tax", "tax.go")
	writeFile(t, taxFile, oldTax)
	w.commit(t, w.Dir)
	cart := readFile(t, w.File)
	v := openVSCode(t, w, "cart.go")
	onDisk := func(path, want string) {
		t.Helper()
		eventually(t, want+" on disk", func() bool { return readFile(t, path) == want })
	}

	w.Model.Handle("", model.Script(
		model.Edit("cart.go", oldLoop, newLoop),
		model.Edit("cart.go", "item.Title", "item.Name"),
		model.Edit("tax/tax.go", fallback, ""),
		model.Reply{Text: "I tidied the loop, mended the label and took the default country out. Old orders have no country, so migrate them before you deploy this.", Rate: 30}))
	v.Run("agent", 1, "tidy up")
	changed := strings.NewReplacer(oldLoop, newLoop, "item.Title", "item.Name").Replace(cart)
	onDisk(w.File, changed)
	onDisk(taxFile, strings.Replace(oldTax, fallback, "", 1))

	t.Log("what was removed shows in place, and the list has every hunk")
	v.do("palette", "OpenCode: List Changes")
	v.await(changeRow, "tax.go")
	v.await(block, "items[i].Cents")
	v.awaitDrawn("Title")
	v.do("hover", ".minimap") // away from the tab, whose tooltip would be in the picture
	v.screenshots("review")
	v.expect(block+" code span", "it.style.color", "var(--vscode-gitDecoration-deletedResourceForeground)") // so it follows the theme
	if v.has(".part.panel", "") {
		t.Error("the panel has opened")
	}

	t.Log("a key acts on the hunk at the cursor, and Redo undoes a revert")
	v.goTo(1)
	v.do("palette", "OpenCode: Revert This Change")
	v.await(toast, "no change")
	v.focus()
	v.do("press", "Alt+]")
	v.await(".statusbar-item", "Ln 11,")
	v.do("press", "Alt+n")
	onDisk(w.File, strings.Replace(changed, newLoop, oldLoop, 1))
	v.awaitGone(block, "")
	v.await(verdictItem, "Redo undoes this")
	if v.has(toast, "Redo") || v.has(toast, "tidy up") {
		v.t.Error("a notification repeats what is in view")
	}
	v.do("palette", "OpenCode: Redo Latest Reverted Change")
	onDisk(w.File, changed)
	v.await(block, "items[i].Cents")

	t.Log("comments go together as one follow-up")
	v.goTo(12)
	v.do("palette", "OpenCode: Comment on This Change")
	v.do("input", "drop the <b>cents</b> variable")
	v.await(block, "drop the <b>cents</b> variable")
	v.do("click", changeRow, "tax.go")
	v.await(block, "went abroad")
	v.do("palette", "OpenCode: Comment on This Change")
	v.do("input", "was this needed?")
	v.await(block, "was this needed?")
	v.screenshots("review-removal")
	route := w.Model.Handle("was this needed?", model.Say("Only for old orders."))
	v.do("palette", "OpenCode: Send Comments")
	awaitPrompt(t, route, 0, "drop the <b>cents</b> variable", "went abroad")
	v.awaitReply("Only for old orders.")
	v.await(inView+"article.user pre", "went abroad")
	v.await(inView+"article.outcome button", "Keep")
	v.screenshots("review-comments")

	t.Log("Keep and Revert from inside the diff")
	v.goTo(12)
	v.do("hover", changeRow, "tidy up")
	v.do("click", changeRow+` [aria-label="Show Diff"]`, "")
	v.await(".multiDiffEditor", "went abroad")
	v.do("click", ".multiDiffEditor .modified .view-line", "item.Name")
	v.screenshots("review-diff")
	v.do("click", `.editor-actions [aria-label^="Revert This Change"]`, "")
	onDisk(w.File, strings.Replace(changed, "item.Name", "item.Title", 1))
	v.do("click", ".multiDiffEditor .modified .view-line", "range items")
	v.do("press", "Alt+y")
	v.awaitGone(changeRow, "cart.go")

	t.Log("a commit ends the review")
	w.commit(t, w.Dir)
	v.awaitGone(changeRow, "")
	v.do("palette", "View: Close All Editors")
	v.open("cart.go")

	t.Log("a proposal shows its new text, and one key drops or takes it")
	w.settings(t, `"languageServers": false, "edits": "review"`)
	before := v.Text()
	w.Model.Handle("", model.Say(replacement(cart[strings.Index(cart, "func Total"):strings.Index(cart, "\n\nfunc Label")])))
	for _, key := range []string{"Alt+n", "Alt+y"} {
		v.Run("edit", 12, "index the items")
		v.await(block, "items[i].Cents")
		v.screenshots("review-proposal")
		awaitText(t, v, "no change", before)
		if key == "Alt+y" { // a diff has its buttons as it opens
			v.do("click", lensLink, "Diff")
			v.await(`.editor-actions [aria-label^="Discard This Proposal"]`, "")
			v.screenshots("review-proposal-diff")
			v.do("palette", "View: Close All Editors in Group")
			v.goTo(12)
		}
		v.do("press", key)
		v.awaitGone(block, "")
		v.awaitGone(verdictItem, "Proposes")
		v.awaitGone(lensLink, "Diff") // VS Code redraws lenses last
		if v.has(toast, "Proposes") {
			t.Error("a notification still offers the proposal")
		}
	}
	onDisk(w.File, cart)

	v.nextEdit()
}

// awaitDrawn waits for text that a decoration adds to a line, which is no part of the page's own text.
func (v *vscode) awaitDrawn(text string) {
	v.t.Helper()
	const drawn = `[...it.querySelectorAll('.view-line [class*="ced-"]')].flatMap((span) => ["::before", "::after"].map((side) => getComputedStyle(span, side).content)).join()`
	eventually(v.t, text+" drawn in a line", func() bool { return strings.Contains(v.do("evaluate", "body", drawn)[0], text) })
}
