package e2e_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestATaskOf150StepsLandsWhole(t *testing.T) {
	t.Parallel()
	const steps, batch, helperPrompt = 150, 22, "Write the helper's file."
	lines := func(word string, count int) (text string) {
		for i := range count {
			text += fmt.Sprintf("%s %d.\n", word, i)
		}
		return text
	}
	proxy := shared.OpenCode.Proxy()
	t.Cleanup(proxy.Close)
	u := newUser(t, shared, testenv.Setup{
		Editor: editor.Options{Profile: editor.Neovim},
		Files:  shop("steps.txt", lines("todo", steps), "batch.txt", lines("todo", batch)),
		Env:    []string{"OPENCODE_SERVER_PASSWORD=" + shared.OpenCode.Password()},
	})
	u.WriteSettings(testenv.Settings{"opencodeUrl": proxy.URL, "budget": map[string]any{"steps": 0, "cost": 0}})

	var mu sync.Mutex
	var summaries atomic.Int64
	step, want := 0, lines("todo", steps)
	u.Handle(func(r model.Request) (reply model.Reply) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case strings.Contains(r.Prompt(), "## Objective") && !strings.Contains(r.Prompt(), "carry on in"):
			summaries.Add(1)
			return say("## Objective\n- carry on in " + u.Dir + "\n\n## Goal\n- carry on")
		case r.Prompt() == helperPrompt || strings.HasSuffix(r.Prompt(), "\n"+helperPrompt):
			return []model.Reply{write("helper.txt", "helped\n"), say("Helped.")}[min(r.Step, 1)]
		}
		switch step++; step {
		case 20, 120:
			proxy.Cut() // and it is back a moment later
			proxy.Mend()
		case 40:
			for i := range batch {
				reply.Calls = append(reply.Calls, edit("batch.txt", fmt.Sprintf("todo %d.", i), fmt.Sprintf("done %d.", i)).Calls...)
			}
			return reply
		case 80:
			proxy.Cut()
			proxy.Mend()
			if shared.OpenCode.V1 {
				return model.Use("task", model.Args{"subagent_type": "general", "description": "help", "prompt": helperPrompt})
			}
			return model.Use("subagent", model.Args{"agent": "general", "description": "help", "prompt": helperPrompt})
		case steps:
			return say("All done.")
		}
		old, text := fmt.Sprintf("todo %d.", step), fmt.Sprintf("done %d.", step)
		reply, want = edit("steps.txt", old, text), swap(want, old, text)
		if step == 60 {
			reply.Usage = model.Usage{Input: 199000, Output: 500}
		}
		return reply
	})
	b := u.Launch().Open("shop.go")
	stepsFile, batchFile := u.Open("steps.txt"), u.Open("batch.txt")
	b.At("Half").Run("agent", "Do everything in "+u.Dir)
	for done := 10; done < steps; done += 10 { // each wait has its own limit
		eventually(t, "more steps", func() bool {
			mu.Lock()
			defer mu.Unlock()
			return step >= done
		})
	}
	require.Contains(t, u.AwaitEnd().End, "Changed")
	require.Equal(t, steps, step)
	require.Positive(t, summaries.Load())
	require.Equal(t, want, stepsFile.Text())
	require.Equal(t, lines("done", batch), batchFile.Text())
	require.Equal(t, "helped\n", u.Open("helper.txt").Text())
}

func TestEditsLandInEachWireFormat(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{opencodetest.Anthropic, opencodetest.Responses, opencodetest.Gemini} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			u, b := openShop(t, editor.Options{Profile: editor.VSCode}, "opencode.json", `{"provider": {"test": {"npm": "`+provider+`"}}}`)
			reply := replacement(newTotal)
			if reply.Reasoning = "Let me see."; provider == opencodetest.Responses {
				reply.Commentary = replacement("func Total() {}").Text
			}
			route := u.Script(reply)
			b.At("Total(").Run("refactor", "")
			require.Contains(t, u.AwaitEnd().End, "Changed shop.go")
			require.Equal(t, refactored, b.Text())
			require.NotContains(t, string(route.Requests()[0].Body), "stream_options", "it is not chat completions")

			u.Script(read("shop.go"), edit("shop.go", "n / 2", "n >> 1"), say("Done."))
			b.At("Half").Run("agent", "shift")
			require.Contains(t, u.AwaitEnd().End, "Changed shop.go")
			require.Equal(t, swap(refactored, "n / 2", "n >> 1"), b.Text())
		})
	}
}
