package tools

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/dap"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/sandbox/sandboxtest"
	"opencode-lsp/internal/testenv/debugtest"
	"opencode-lsp/internal/xslices"
)

func (f *fixture) debugTools() []agent.Tool {
	return Debug{Set: f.Set, Debuggers: dap.Find(f.root, nil)}.Tools()
}

// debug returns the debug tool's result, or its error.
func (f *fixture) debug(all ...args) string {
	a := args{}
	for _, more := range all {
		maps.Copy(a, more)
	}
	raw, err := json.Marshal(a)
	require.NoError(f, err)
	content, err := f.debugTools()[0].Call(f.Context(), f.rules, raw)
	if err != nil {
		content = agent.Text("Error: " + err.Error())
	}
	return content.String()
}

func TestADebuggerRunsAsACommandDoes(t *testing.T) {
	t.Setenv("PATH", debugtest.Path(t))
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		for _, p := range debugtest.All {
			t.Run(p.Language, func(t *testing.T) {
				f := newFixture(t, p.Files)
				f.keepsDisk()
				f.open(p.File, strings.Replace(p.Files[p.File], debugtest.Right, debugtest.Wrong, 1))
				got := f.debug(p.Test, args{"breakpoints": []string{f.root + "/" + p.Return + " if sum > 1"}})
				assert.Contains(t, got, "Paused (breakpoint) at "+p.Return+" in ")
				assert.Regexp(t, `(?s)> \d+: \s+return sum - discount.*discount \(int\) = 200\n.*Stack:`, got)
				assert.Contains(t, f.prompts[0].Message, "That is a debugger")
				assert.Regexp(t, `(?s)120.*80`, f.debug(args{"expression": "prices"}))
				assert.Contains(t, f.debug(args{"expression": "missing"}), "Error: The debugger says")
				assert.Regexp(t, `(?s)^prices.*120`, f.debug(p.Test, args{"expression": "prices"}), "naming the program again does not start it again")
				assert.Contains(t, f.debug(args{"frame": 1}), "Frame 1 is at ")

				f.ok("edit", args{"path": p.File, "oldString": debugtest.Wrong, "newString": debugtest.Right})
				assert.Regexp(t, `^OLD CODE.*`+p.File+`.*\nPaused \(step\) at .*test`, f.debug(args{"action": "out"}))
				got = f.debug(args{"action": "continue"})
				assert.Contains(t, got, "got 0")
				assert.NotContains(t, got, "a cache", "paths are the user's")
				assert.Contains(t, f.debug(args{"action": "over"}), "Error: The program has ended.")

				// It floods its output, has a huge value, and never stops.
				mark := rand.Text()
				got = f.debug(args{"program": p.Main, "args": []string{mark}, "timeout": 500})
				assert.Regexp(t, `(?s)Paused \(pause\).*It had not stopped after 500ms`, got)
				assert.Less(t, len(got), 20<<10)
				assert.Less(t, len(f.debug(args{"expression": "huge"})), 30<<10)
				f.open("notes.txt", "typed")
				f.open(p.File, p.Files[p.File]+"\n\n")
				assert.Regexp(t, `^OLD CODE.*`+p.File, f.debug())
				require.NotEmpty(t, debugtest.Running(mark))
				assert.Equal(t, Report{Ran: true}, f.Report(), "a debug run is no check")
				assert.Contains(t, f.sh("ls"), "ended the program that you were debugging")
				assert.Len(t, f.changes(), 1, "what the program wrote is dropped")
				assert.Eventually(t, func() bool { return debugtest.Running(mark) == nil }, time.Minute, 20*time.Millisecond)
			})
		}
	}, sandbox.Bubblewrap, sandbox.Landlock)
}

func TestADebuggerIsHeldToTheRulesOfACommand(t *testing.T) {
	t.Setenv("PATH", debugtest.Path(t))
	project := maps.Clone(debugtest.Go.Files)
	project["bad/main.go"] = "package main\n\nfunc main() { undefined() }\n"
	project["boom/main.go"] = "package main\n\nfunc main() {\n\tvar empty []int\n\t_ = empty[3]\n}\n"
	project["hang/hang_test.go"] = "package hang\n\nimport (\n\t\"testing\"\n\t\"time\"\n)\n\nfunc TestHang(t *testing.T) {\n\tlong := time.Hour\n\ttime.Sleep(long)\n}\n"
	f := newFixture(t, project, rule{agent.ActionShell, "go test ./cart*", agent.Deny}, rule{agent.ActionShell, "dlv debug ./spin*", agent.Deny}, rule{agent.ActionRead, "cart/cart.go", agent.Deny})
	assert.Contains(t, f.debug(debugtest.Go.Test), "rules deny `go test")
	assert.Contains(t, f.debug(args{"program": "spin"}), "rules deny `dlv debug")
	assert.Contains(t, f.debug(args{"program": "boom", "breakpoints": []string{debugtest.Go.Return}}), "rules deny reading")
	assert.Contains(t, f.debug(args{"program": "../elsewhere"}), "outside the workspace")
	assert.Contains(t, f.debug(args{"program": "main.py"}), "must be a Go package's folder.")
	assert.Contains(t, f.debug(args{"program": "boom", "breakpoints": []string{"main.go"}}), "is no breakpoint")
	assert.Contains(t, f.debug(), "No program is being debugged")
	assert.Empty(t, f.prompts)
	assert.Contains(t, f.debug(args{"program": "bad"}), "undefined: undefined")
	got := f.debug(args{"program": "boom/main.go", "breakpoints": []string{"boom/main.go:2"}})
	assert.Regexp(t, `(?s)index out of range.*at boom/main.go:5.*empty = .*boom/main.go:2 is not in effect`, got)
	got = f.debug(args{"program": "hang/hang_test.go", "timeout": 1})
	for range 100 { // until it has got that far
		if !strings.Contains(got, "hang_test.go:10") {
			got = f.debug(args{"action": "continue", "timeout": 100})
		}
	}
	assert.Regexp(t, `(?s)is at hang/hang_test.go:10.*long`, got)
	f.reply = policy.Reject
	assert.Contains(t, f.debug(args{"program": "boom"}), "did not allow")
	f.gate.Mode = config.Plan
	assert.Contains(t, f.debug(args{"action": "continue"}), "Plan mode")
}

func TestDebuggersAreOfferedOnlyWhereTheyCanWork(t *testing.T) {
	names := func(project files) []string {
		return xslices.Map(newFixture(t, project).debugTools(), func(tool agent.Tool) string { return tool.Name })
	}
	t.Setenv("PATH", debugtest.Path(t))
	assert.Equal(t, []string{"debug"}, names(files{"api/go.mod": "module api\n"}))
	assert.Empty(t, names(files{"index.ts": ""}))
	without := newFixture(t, debugtest.Python.Files)
	own := newFixture(t, files{".venv/bin/python": "", ".venv/lib/python3.13/site-packages/debugpy/__init__.py": ""})
	t.Setenv("PATH", "")
	assert.Empty(t, without.debugTools())
	assert.Len(t, own.debugTools(), 1)
}
