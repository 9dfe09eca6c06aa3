package chat_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/chat"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/agent"
	"opencode-lsp/internal/testenv/fake"
)

const twoMethods = "package a\n\nfunc (A) String() string { return \"a\" }\n\nfunc (B) String() string { return \"b\" }\n\nfunc Only() {}\n"

// openDocument opens the one conversation's document, with more written in it.
func openDocument(t *testing.T, e *fake.Engine, more string) document.Location {
	t.Helper()
	paths, err := filepath.Glob(e.Cache.Path("chats/*/*" + chat.Suffix))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	content, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	require.NoError(t, e.Opened(paths[0], "markdown", 1, string(content)+more))
	synctest.Wait()
	return document.Location{Path: paths[0]}
}

func TestAFollowUpHasNoMoreToolsThanItsTask(t *testing.T) {
	e := fake.New(t)
	e.Replies("It is sound.")
	require.NoError(t, e.DoAt(e.File("a.go", twoMethods), 7, command.Action{Name: "review"}))
	require.NoError(t, e.Do(command.Chat{Instruction: "why?"}))
	require.NoError(t, e.Do(command.Chat{Instruction: "@agent mend it"}))
	requests := e.Seen().Requests
	require.Len(t, requests[1].Tools, 3)
	require.Equal(t, agent.OnlyOurs, requests[1].Reach)
	require.Equal(t, "session", requests[1].Session)
	require.Greater(t, len(requests[2].Tools), 3)
}

func TestABlockReplacesOnlyAnUnambiguousNamesakeThatMayBeEdited(t *testing.T) {
	for _, c := range []struct{ file, code, refusal string }{
		{"a.go", "func Only() { return }", ""},
		{"frozen.go", "func Only() { return }", "rules deny"},
		{"a.go", `func (B) String() string { return "" }`, "Select what"},
		{"a.go", "func Only() { more() }\n\nfunc more() {}", "Select what"},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := fake.New(t)
			path := e.File(c.file, twoMethods)
			e.Replies("Try:\n\n```go\n" + c.code + "\n```")
			require.NoError(t, e.DoAt(path, 1, command.FileChat{Instruction: "how?"}))
			doc := openDocument(t, e, "")
			if err := e.Run(t.Context(), doc, e.Lenses(e.Snapshot(doc.Path))[0].Offers[0].Command); c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				require.Equal(t, twoMethods, e.Text(path))
			} else {
				require.Equal(t, strings.Replace(twoMethods, "func Only() {}", c.code, 1), e.Text(path))
			}
		})
	}
}

func TestAMessagePastTheLimitIsRefusedHoweverItIsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := fake.New(t)
		require.NoError(t, e.Do(command.NewChat{}))
		doc := openDocument(t, e, strings.Repeat("x", command.MaxInstruction+1))
		for _, send := range []command.Send{{}, {Queue: true}, {Agent: true}} {
			require.ErrorContains(t, e.Run(t.Context(), doc, send), "longer than 256 KB")
		}
	})
}

func TestAQueuedMessageIsSentAfterAGoodTurnAndGoesBackAfterABadOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, ends := fake.New(t), make(chan error)
		e.OnRun = func(context.Context, agent.Request) (agent.Result, error) { return agent.Result{Text: "Yes."}, <-ends }
		e.Execute(document.Location{}, command.NewChat{Instruction: "one"})
		synctest.Wait()
		doc := openDocument(t, e, "")
		require.NoError(t, e.Do(command.Chat{Instruction: "two"}))
		require.NoError(t, e.Do(command.Chat{Instruction: "three"}))
		ends <- nil
		ends <- agent.ErrModel
		synctest.Wait()
		require.Len(t, e.Seen().Requests, 2)
		require.Regexp(t, `(?s)> one.*> two.*the model failed.*-->\nthree\n$`, e.Text(doc.Path))
	})
}

func TestABlockLeavesTheCommentAboveItsDefinitionUnlessItHasOne(t *testing.T) {
	for _, c := range []struct{ file, before, code, after string }{
		{"a.go", "package a\n\n// Only is\n// alone.\nfunc Only() {}\n", "func Only() { return }", "package a\n\n// Only is\n// alone.\nfunc Only() { return }\n"},
		{"a.go", "package a\n\n// Only is\n// alone.\nfunc Only() {}\n", "// Only returns.\nfunc Only() { return }", "package a\n\n// Only returns.\nfunc Only() { return }\n"},
		{"a.ts", "class A {\n\n  /**\n   * Größe. */\n  size() { return 1; }\n}\n", "size() {\n  return 2;\n}", "class A {\n\n  /**\n   * Größe. */\n  size() {\n    return 2;\n  }\n}\n"},
		{"a.rs", "use a;\n\n/// One.\n/// Two.\nfn one() -> u8 { 1 }\n", "fn one() -> u8 { 2 }", "use a;\n\n/// One.\n/// Two.\nfn one() -> u8 { 2 }\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := fake.New(t)
			path := e.File(c.file, c.before)
			e.Replies("Try:\n\n```\n" + c.code + "\n```")
			require.NoError(t, e.DoAt(path, 5, command.Action{Name: "explain", Instruction: "how?"}))
			require.NoError(t, e.DoAt(path, 5, command.Chat{}))
			doc := openDocument(t, e, "")
			require.NoError(t, e.Run(t.Context(), doc, e.Lenses(e.Snapshot(doc.Path))[0].Offers[0].Command))
			require.Equal(t, c.after, e.Text(path))
		})
	}
}
