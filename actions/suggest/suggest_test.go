package suggest_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/suggest"
	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/typist"
	"opencode-lsp/internal/text"
)

const (
	auto, manual = `{"suggestions": "auto"}`, `{"suggestions": "manual"}`
	source       = "package shop\n\nfunc Sum(prices []int) int {\n\tsum :=▮\n\treturn sum\n}\n"
)

type user struct {
	*typist.Typist
	t *testing.T
}

// goOn has the model end the cursor's line with some text.
func goOn(rest string) func(context.Context, string) (string, error) {
	return func(_ context.Context, prompt string) (string, error) {
		before := prompt[:strings.LastIndex(prompt, "<|cursor|>")]
		return "<suggestion>\n" + before[strings.LastIndex(before, "\n")+1:] + rest + "\n</suggestion>", nil
	}
}

func newUser(t *testing.T, cache store.Dir, settings string) user {
	u := user{typist.New(t, cache, settings), t}
	u.Reply = goOn("total(prices, 0)")
	u.Open("shop.go", source)
	return u
}

// typing runs a test in virtual time.
func typing(t *testing.T, settings string, test func(*testing.T, user)) {
	synctest.Test(t, func(t *testing.T) { test(t, newUser(t, store.Dir(t.TempDir()), settings)) })
}

func (u user) shown() string   { return u.Suggest(false).Wait(u.t.Context()).New }
func (u user) invoked() string { return u.Suggest(true).Wait(u.t.Context()).New }
func (u user) requests() int   { return len(u.Seen().Prompts) }

func (u user) after(key string) string {
	u.Key(key)
	return u.shown()
}

func (u user) erase(n int) { u.Edit(text.Edit{Span: text.Span{Start: u.Cursor - n, End: u.Cursor}}) }

func TestNothingIsSentUnlessItIsOnOrAskedFor(t *testing.T) {
	for _, settings := range []string{"", manual} {
		typing(t, settings, func(t *testing.T, u user) {
			require.Empty(t, u.after(" "))
			_, err := u.Suggestions.Ask(t.Context(), suggest.Question{File: u.File()})
			require.ErrorIs(t, err, suggest.ErrNotAsked)
			time.Sleep(time.Minute)
			require.Zero(t, u.Seen().Connects)
			require.Equal(t, settings == manual, u.invoked() != "")
			require.Equal(t, settings == manual, u.Suggestions.Edits(u.Path) != nil)
		})
	}
}

func TestOneRequestAfterAPauseAndNoneForWhatIsKept(t *testing.T) {
	typing(t, auto, func(t *testing.T, u user) {
		require.Empty(t, u.shown(), "a cursor that only moved")
		for _, key := range " 1 + " {
			u.Key(string(key))
			u.Suggest(false)
			time.Sleep(200 * time.Millisecond)
		}
		require.Zero(t, u.requests())
		require.Equal(t, "total(prices, 0)", u.shown())

		start := u.Cursor
		require.Equal(t, "otal(prices, 0)", u.after("t"))
		u.Key("otal()") // the editor closes the bracket
		u.Cursor--
		require.Equal(t, "prices, 0", u.shown())
		require.Empty(t, u.after("prices, 0"), "all of it has been typed")
		u.Cursor++
		u.erase(u.Cursor - start)
		require.Equal(t, "total(prices, 0)", u.shown(), "back at the place")
		require.Equal(t, 1, u.requests())

		u.Cursor = 0
		u.Key("//\n")
		require.Empty(t, u.Suggestions.Kept(u.File(), start+3).New, "it was for older text")
		require.Empty(t, u.Suggestions.Kept(u.File(), start).New)
	})
}

func TestAnOutdatedRequestEndsBeforeTheNextStarts(t *testing.T) {
	typing(t, auto, func(t *testing.T, u user) {
		var flying atomic.Int32
		u.Reply = func(ctx context.Context, prompt string) (string, error) {
			if flying.Add(1) > 1 {
				t.Error("two requests are in flight")
			}
			defer flying.Add(-1)
			time.Sleep(2 * time.Second) // it is slow to notice, and answers all the same
			return goOn("1")(ctx, prompt)
		}
		u.Key(" ")
		old := u.Suggest(false)
		time.Sleep(time.Second)
		u.Key("2 + ")

		withdrawn, withdraw := context.WithCancel(t.Context())
		withdraw()
		require.Empty(t, u.Suggest(false).Wait(withdrawn).New)
		require.Equal(t, "1", u.shown(), "asked again at once")
		require.Empty(t, old.Wait(t.Context()).New)
		require.Equal(t, 2, u.requests())

		u.Key("3 + ")
		u.Suggest(false).Wait(withdrawn)
		time.Sleep(time.Minute)
		require.Equal(t, 2, u.requests(), "nobody waits for it")
	})
}

func TestAskWaitsItsTurn(t *testing.T) {
	typing(t, auto, func(t *testing.T, u user) {
		u.Reply = func(context.Context, string) (string, error) { return "<suggestion></suggestion>", nil }
		u.Key(" ")
		u.Suggest(false)
		said, err := u.Suggestions.Ask(t.Context(), suggest.Question{File: u.File(), Prompt: func(*suggest.Admission) string { return "What next?" }})
		require.NoError(t, err)
		require.NotEmpty(t, said)
		require.Equal(t, []string{"What next?"}, u.Seen().Prompts[1:])
		require.Contains(t, u.Suggestions.Status(u.Root).Detail, "2 requests")
	})
}

func TestFailuresBringARestAndOneMessage(t *testing.T) {
	for name, reply := range map[string]func(context.Context, string) (string, error){
		"an error": func(context.Context, string) (string, error) { return "", errors.New("The model failed.") },
		"silence":  func(ctx context.Context, _ string) (string, error) { <-ctx.Done(); return "", ctx.Err() },
		"prose":    func(context.Context, string) (string, error) { return "Certainly!", nil },
	} {
		t.Run(name, func(t *testing.T) {
			typing(t, auto, func(t *testing.T, u user) {
				u.Reply = reply
				for range 100 {
					require.Empty(t, u.after("\n\tsum += 1 + "))
					time.Sleep(10 * time.Second)
				}
				require.Less(t, u.requests(), 14)
				require.Len(t, u.Seen().Messages, 1)
				require.Contains(t, u.Seen().Messages[0], "paused")
				require.True(t, u.Suggestions.Status(u.Root).Paused)

				u.Reply = goOn("1")
				time.Sleep(10 * time.Minute)
				require.Equal(t, "1", u.after("2 + "))
				require.False(t, u.Suggestions.Status(u.Root).Paused)
			})
		})
	}
}

func TestTheDailyLimitHoldsForAllEditors(t *testing.T) {
	const settings = `{"suggestions": "auto", "budget": {"suggestions": 0.001}}` // about three requests, at the price assumed
	typing(t, settings, func(t *testing.T, first user) {
		second := newUser(t, first.Cache, settings)
		for range 6 {
			first.after("\n\tsum += 1 + ")
			second.after("\n\tsum += 1 + ")
		}
		sent := first.requests() + second.requests()
		require.InDelta(t, 3, sent, 1)
		require.Positive(t, second.requests())
		require.Len(t, first.Seen().Messages, 1)
		require.Contains(t, first.Seen().Messages[0], "today's limit of $0.0010")

		restarted := newUser(t, first.Cache, settings)
		restarted.Key(" ")
		require.Empty(t, restarted.invoked())
		require.Zero(t, restarted.requests())
		require.Contains(t, restarted.Suggestions.Status(restarted.Root).Detail, "daily limit")

		time.Sleep(24 * time.Hour)
		require.NotEmpty(t, first.after("\n\tsum += 1 + "))
	})
}

func TestSomeFilesGetNoneAndAreNeverContext(t *testing.T) {
	const key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n"
	typing(t, auto, func(t *testing.T, u user) {
		u.Rules = func(_, name string) agent.Effect {
			return map[string]agent.Effect{"denied.go": agent.Deny, "asked.go": agent.Ask}[name]
		}
		require.NoError(t, os.WriteFile(filepath.Join(u.Root, ".gitignore"), []byte("ignored.go\n"), 0o600))
		page, _ := filepath.Rel(u.Root, u.Cache.Path("pages/answer.md"))
		for _, name := range []string{"denied.go", "asked.go", "ignored.go", "key.go", "secrets.go", ".env", ".git/config", "talk.opencode.md", page, "open.go"} {
			content, word := "package shop\n\nfunc Hidden(mark string) {}\n\nvar _ =▮\n", " hidden"
			switch name {
			case "open.go":
				content, word = strings.ReplaceAll(content, "Hidden", "Visible"), " visible"
			case "key.go":
				content += "/*\n" + key + "*/\n"
			}
			u.Open(name, content)
			u.Key(word + " + ")
			require.Equal(t, name == "open.go", u.invoked() != "", name)
			_, err := u.Suggestions.Admit(t.Context(), u.File())
			require.Equal(t, name == "open.go", err == nil, name)

			u.Open("shop.go", source)
			u.Key(" Hidden(Visible() + ")
			require.NotEmpty(t, u.invoked())
			prompt := u.Seen().Prompts[u.requests()-1]
			require.NotContains(t, prompt, "func Hidden", name)
			require.NotContains(t, prompt, "hidden", name)
		}
		require.Subset(t, strings.Split(u.Seen().Prompts[u.requests()-1], "\n"), []string{"func Visible(mark string) {}", "+var _ = visible + "})

		t.Log("an edit that takes a secret out")
		for _, secret := range []string{key, "password = \"hunter2-hunter2\"\n"} {
			u.Open("was.go", "package shop\n/*\n"+secret+"▮*/\n")
			u.erase(len(secret) - strings.Index(secret[:len(secret)-1], "\n") - 1)
			u.Key("\n")
			u.Cursor--
			require.NotEmpty(t, u.invoked())
			require.NotRegexp(t, "MIIE|hunter2", u.Seen().Prompts[u.requests()-1])
		}

		t.Log("a file that comes to be ignored")
		require.NoError(t, os.WriteFile(filepath.Join(u.Root, ".gitignore"), []byte("was.go\n"), 0o600))
		_, err := u.Suggestions.Admit(t.Context(), u.File())
		require.Error(t, err)
	})
}

func TestKeysOnOneLineAreOneEdit(t *testing.T) {
	typing(t, manual, func(t *testing.T, u user) {
		u.Key(" 1")
		u.erase(2)
		require.Empty(t, u.Suggestions.Edits(u.Path), "it was taken back")
		u.Cursor = strings.Index(source, "prices") + len("prices")
		u.erase(len("prices"))
		u.Key("cost")
		u.Key("s")
		u.Cursor = 0
		u.Key("// A shop.\n")
		var got []string
		for _, e := range u.Suggestions.Edits(u.Path) {
			got = append(got, e.Before.Slice(e.Old.Start, e.Old.End), e.After.Slice(e.New.Start, e.New.End))
		}
		require.Equal(t, []string{"prices", "costs", "", "// A shop.\n"}, got)
	})
}

func TestTheToggleComesBackToTheSameMode(t *testing.T) {
	typing(t, "", func(t *testing.T, u user) {
		for _, step := range [][2]string{{"", "auto"}, {"manual", "manual"}, {"", ""}, {"", "manual"}} {
			require.NoError(t, u.Run(t.Context(), document.Location{}, command.Suggestions{Instruction: step[0]}))
			require.Equal(t, step[1], u.Suggestions.Status(u.Root).Mode)
		}
		require.Equal(t, "manual", newUser(t, u.Cache, "").Suggestions.Status("").Mode, "after a restart")
		require.Error(t, u.Run(t.Context(), document.Location{}, command.Suggestions{Instruction: "always"}))
		require.Zero(t, u.Seen().Connects)
	})
}
