package e2e_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

const (
	typedHead = "\tif _ = \"я😀\"; Ha"
	suggested = typedHead + "lf(sum) > 1 {\n\t\treturn 1\n\t}"
)

func suggestion(lines string) model.Reply { return say("<suggestion>\n" + lines + "\n</suggestion>") }

// startTyping types the start of a line in a file with CRLF. It returns the cursor, and the text that the suggestion should give.
func startTyping(u *testenv.User) (b *editor.Buffer, cursor int, want string) {
	u.Write("shop.go", crlf("// "+u.Home+"/\n"+swap(source, "\treturn sum", "\n\treturn sum"))) // the model knows the user by that path
	b = u.Open("shop.go")
	b.TypeBefore(b.Text()[strings.Index(b.Text(), "\treturn sum")-len(lineEnd(b)):], typedHead)
	return b, strings.Index(b.Text(), typedHead) + len(typedHead), swap(b.Text(), typedHead, suggested)
}

func lineEnd(b *editor.Buffer) string {
	if strings.Contains(b.Text(), "\r") {
		return "\r\n"
	}
	return "\n"
}

func TestCoreSuggestions(t *testing.T) {
	t.Parallel()
	u := launch(t, testenv.Setup{Git: true, Editor: editor.Options{Profile: editor.VSCode}, Files: shop(
		"opencode.json", `{"model": "`+opencodetest.OtherModel+`", "provider": {"test": {"models": {"main": {"cost": {"input": 0.000001, "output": 0.000001}}}}}}`,
		".opencode/lsp.jsonc", `{"model": "`+opencodetest.OtherModel+`"}`,
	)})
	require.NoError(t, shared.OpenCode.ConfigFolder(u.Path(".opencode")))
	route := u.Handle(model.Sequence(model.Reply{Silent: true}, model.Reply{Silent: true}, suggestion(suggested), model.Reply{Status: 401}))
	b, cursor, want := startTyping(u)
	suggest := func(invoked bool, selected ...string) []editor.Suggestion {
		items, err := b.Suggest(cursor, invoked, selected...)
		if err != nil || items == nil {
			t.Errorf("want a list, got %v, %v", items, err)
		}
		return items
	}
	registered := func(want bool) {
		u.Await("the registration to change", func(s editor.State) bool { return s.Registered["suggestions"] == want })
	}
	require.Empty(t, suggest(true), "they are off")
	require.False(t, u.State().Registered["suggestions"])
	u.Run("suggestions")
	registered(true)
	retype := func() {
		b.Replace(typedHead, typedHead[:len(typedHead)-1])
		b.TypeAfter(typedHead[:len(typedHead)-1], "a")
	}
	if shared.OpenCode.V1 {
		for range 3 {
			retype()
			require.Empty(t, suggest(false))
		}
		u.AwaitTold("need OpenCode 2")
		require.Equal(t, 1, strings.Count(strings.Join(u.State().Told(), "\n"), "need OpenCode 2"))
		require.Empty(t, route.Requests())
		return
	}

	t.Log("an edit drops the request at the provider, and so does the editor's withdrawing it")
	for i, outdate := range []func(){retype, u.CancelLatest} {
		retype()
		answer := make(chan []editor.Suggestion)
		go func() { answer <- suggest(false) }()
		request := u.AwaitRequest(route, i)
		outdate()
		awaitDropped(t, request)
		require.Empty(t, <-answer)
	}

	items := suggest(true)
	require.Len(t, items, 1)
	require.Equal(t, want, b.With(items[0]))
	request := u.AwaitRequest(route, 2)
	require.Equal(t, "main", request.Model, "the project picks no model")
	require.NotContains(t, request.Prompt(), "\r")
	require.Len(t, request.Messages, 1)

	t.Log("beside an open menu it goes on from the selected item")
	items = suggest(false, "Half")
	require.Equal(t, want, b.With(items[0]))
	require.True(t, strings.HasPrefix(items[0].InsertText, "Half("))
	require.Len(t, route.Requests(), 3)

	u.Run("status")
	u.AwaitShown("3 requests, about $0.003") // at the user's $3 for a million tokens
	var sessions struct{ Data []any }
	for _, dir := range []string{u.Dir, u.Path("../config/opencode"), shared.OpenCode.Home + "/.config/opencode"} {
		require.NoError(t, shared.OpenCode.Call(t.Context(), "GET", "/api/session?directory="+url.QueryEscape(dir), nil, &sessions))
		require.Empty(t, sessions.Data)
	}

	b.TypeAfter("package shop", " ")
	cursor++
	require.Empty(t, suggest(true))
	u.AwaitTold("The model failed", "Unauthorized")
	u.Run("suggestions")
	registered(false)
}

func TestSuggestionsAsCompletionItems(t *testing.T) {
	inEach(t, func(t *testing.T, options editor.Options) {
		if shared.OpenCode.V1 {
			t.Skip("1.x has no suggestions, as TestCoreSuggestions shows")
		}
		options.Settings = testenv.Settings{"suggestions": "manual"}
		u := launch(t, testenv.Setup{Editor: options})
		hold := make(chan struct{})
		route := u.Handle(model.Sequence(suggestion(suggested), model.Reply{Hold: hold, Rest: suggestion(typedHead + "lf(1)").Text}))
		b, cursor, want := startTyping(u)
		complete := func() []editor.Suggestion {
			items, err := b.Complete(cursor)
			require.NoError(t, err)
			return items
		}
		require.Nil(t, complete())
		require.Empty(t, route.Requests())

		u.Run("suggest")
		items := complete()
		require.Len(t, items, 1)
		require.True(t, items[0].Preselect)
		require.Equal(t, swap(want, "\r\n", lineEnd(b), "\n", lineEnd(b)), b.With(items[0]))

		t.Log("as the user types, completion does not wait for the model")
		u.Run("suggestions", "auto")
		u.AwaitTold("as you type")
		b.TypeAfter(typedHead, "l")
		cursor++
		u.AwaitRequest(route, 1)
		require.Nil(t, complete())
		close(hold)
		u.AwaitTold("Suggestion: Half(1)")
		items = complete()
		require.Len(t, items, 1)
		require.False(t, items[0].Preselect)
		require.Len(t, route.Requests(), 2)
	}, editor.Helix, editor.Eglot)
}
