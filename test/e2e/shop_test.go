package e2e_test

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// The shop is the project that most tests work on.
const (
	oldLoop = "\tfor i := 0; i < len(prices); i++ {\n\t\tsum += prices[i]\n"
	newLoop = "\tfor _, price := range prices {\n\t\tsum += price\n"

	beforeLoop = "// Total adds up the prices.\nfunc Total(prices []int) int {\n\tsum := 0\n"
	afterLoop  = "\t}\n\treturn sum\n}"
	oldTotal   = beforeLoop + oldLoop + afterLoop
	newTotal   = beforeLoop + newLoop + afterLoop
	half       = "func Half(n int) int {\n\treturn n / 2\n}"

	source     = "package shop\n\n" + oldTotal + "\n\n" + half + "\n"
	refactored = "package shop\n\n" + newTotal + "\n\n" + half + "\n"
)

func shop(namesAndTexts ...string) testenv.Files {
	files := testenv.Files{"go.mod": "module shop\n\ngo 1.22\n", "shop.go": source}
	for pair := range slices.Chunk(namesAndTexts, 2) {
		files[pair[0]] = pair[1]
	}
	return files
}

// swap replaces each old text with the new one after it.
func swap(text string, oldsAndNews ...string) string {
	return strings.NewReplacer(oldsAndNews...).Replace(text)
}

func crlf(text string) string { return swap(text, "\n", "\r\n") }

// What the model can reply.

func say(text string) model.Reply { return model.Reply{Text: text} }

func replacement(code string) model.Reply {
	return say("<replacement>\n" + code + "\n</replacement>")
}

func pairs(findsAndReplacements ...string) (reply model.Reply) {
	for pair := range slices.Chunk(findsAndReplacements, 2) {
		reply.Text += "<find>" + pair[0] + "</find><replace>" + pair[1] + "</replace>\n"
	}
	return reply
}

var read, write, edit, shell = model.Read, model.Write, model.Edit, model.Shell

// held returns a reply that stops halfway until release is called.
func held(reply model.Reply) (_ model.Reply, release func()) {
	hold, middle := make(chan struct{}), len(reply.Text)/2
	reply.Text, reply.Rest, reply.Hold = reply.Text[:middle], reply.Text[middle:], hold
	return reply, func() { close(hold) }
}

// What the user can do.

// click runs an offer at a place: from its lens where the editor has lenses, and else from the menu.
func click(t *testing.T, u *testenv.User, at editor.Place, title string) {
	t.Helper()
	if u.Profile().HasLenses() {
		at.Lenses().Click(title)
	} else {
		at.Actions().Click(title)
	}
}

// answer picks an option of the question that holds the words: at the prompt, or else at its mark in b.
// It returns the question.
func answer(t *testing.T, u *testenv.User, b *editor.Buffer, words, option string) string {
	t.Helper()
	if u.Profile().HasPrompts() {
		prompt := u.AwaitPrompt(words)
		require.Contains(t, prompt.Options, option)
		u.Answer(prompt, option)
		return prompt.Message
	}
	at, question := b.AwaitMark(words), ""
	for _, d := range u.State().Diagnostics[b.Path()] {
		if d.Range.Start == at.Range.Start && strings.Contains(d.Message, words) {
			question = d.Message
		}
	}
	at.Actions().Click(option)
	return question
}

// refactorWhile asks to refactor Total, does something while the model is halfway through its reply, and waits for the end.
func refactorWhile(t *testing.T, u *testenv.User, b *editor.Buffer, meanwhile func()) editor.Task {
	t.Helper()
	reply, release := held(replacement(newTotal))
	route := u.Script(reply)
	click(t, u, b.At("Total("), "Refactor")
	u.AwaitRequest(route, 0)
	meanwhile()
	release()
	return u.AwaitEnd()
}

// results returns what each tool call of a route's latest run has returned.
func results(route *model.Route) []string {
	requests := route.Requests()
	return requests[len(requests)-1].Results
}

// awaitDropped waits until OpenCode has hung up on the model. Interrupt it before the reply
// or in its midst: just as the headers arrive, OpenCode may leave the connection open.
func awaitDropped(t *testing.T, request model.Request) {
	t.Helper()
	select {
	case <-request.Dropped:
	case <-time.After(patience):
		t.Fatal("the request to the model is still open")
	}
}

// eventually is for what happens outside the editor, where nothing signals a change.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// isRunning is false for a zombie too, which a container may never reap.
func isRunning(pid int) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && !strings.Contains(string(state), "Z")
}
