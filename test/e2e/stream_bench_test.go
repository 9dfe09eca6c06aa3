package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// BenchmarkStreaming compares the server's CPU time for an answer of 8 KB and for one ten
// times as long, at 1,000 tokens a second, in each of the forms that show one. It needs Linux.
func BenchmarkStreaming(b *testing.B) {
	section := "## The loop\n\n" + strings.Repeat("`Total` walks the prices by index, as shop.go:6 shows, and so a < b holds. ", 5) +
		"\n\n- It reads each price once.\n- It adds it to `sum`.\n\n```go\n" + newTotal + "\n```\n\n"
	for _, form := range []string{"page", "document", "conversation"} {
		b.Run(form, func(b *testing.B) {
			var short, long time.Duration
			answer := strings.Repeat(section, 8<<10/len(section))
			for b.Loop() {
				short += streamingCost(b, form, answer)
				long += streamingCost(b, form, strings.Repeat(answer, 10))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(short.Seconds()*1000/float64(b.N), "cpu-ms/short")
			b.ReportMetric(long.Seconds()*1000/float64(b.N), "cpu-ms/long")
			b.ReportMetric(float64(long)/float64(short), "times")
		})
	}
}

// streamingCost returns the CPU time that a warm server spends on one answer.
func streamingCost(b *testing.B, form, answer string) time.Duration {
	options := editor.Options{Profile: editor.VSCode, Extensions: []string{form}, Timeout: 5 * time.Minute}
	u := shared.NewUser(b, testenv.Setup{Editor: options, Files: shop()}).Launch()
	defer func() { require.NoError(b, u.Close()) }()
	u.Handle(model.Sequence(say("Warm."), model.Reply{Text: answer, Rate: 1000}))
	at := u.Open("shop.go").At("Total(")
	at.Run("explain", "")
	u.AwaitEnd()
	ask := func() { at.Run("explain", "") }
	if form == "document" {
		awaitChat(u, func() { u.Run("chat") })
		ask = func() { u.Run("chat", "go on") }
	}
	before := cpuTime(b, u.Server.Process.Pid)
	ask()
	require.Contains(b, u.AwaitEnd().End, "Answered")
	return cpuTime(b, u.Server.Process.Pid) - before
}

func cpuTime(b *testing.B, pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) // the pattern is sound
	require.NotEmpty(b, threads)
	for _, path := range threads {
		stat, err := os.ReadFile(path)
		require.NoError(b, err)
		running, err := strconv.ParseInt(strings.Fields(string(stat))[0], 10, 64)
		require.NoError(b, err)
		total += time.Duration(running)
	}
	return total
}
