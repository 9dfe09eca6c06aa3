package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// sandbox times whole calls of the shell tool, under OpenCode's default rules.
func (b *bench) sandbox() {
	ctx := context.Background()
	dir := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "opencode-lsp-bench-"))))
	defer func() { check(os.RemoveAll(dir)) }()
	pool := scratch.NewPool(store.Dir(dir).Sub("pool"))
	defer pool.Close()
	tree := must(pool.Take(ctx, must(os.Getwd())))
	level, why := tree.Level()
	if tree.Release(); level != sandbox.Bubblewrap {
		fmt.Printf("| The sandbox is left out, as %v | | | | |\n", why)
		return
	}
	terminal := func(dir, line string) time.Duration {
		cmd := exec.CommandContext(ctx, "bash", "-c", line)
		cmd.Dir = dir
		return timed(func() { check(cmd.Run()) })
	}
	// A model thinks between two commands, while the last one's mounts go and the disk is flushed.
	pause := func() { terminal(dir, "sync; sleep 0.1") }

	root := b.manyFiles(100_000)
	pause()
	var task shellTask
	row("First command on 100,000 files, with no head start", timed(func() { task = newShellTask(pool, root); task.run("true") }), "", 0)
	m := medians(15, func() time.Duration { pause(); return task.run("true") }, func() time.Duration { return terminal(root, "true") })
	row("A command in the sandbox, 100,000 files", m[0], "`bash -c true`", m[1])
	row("The first of a later task", medians(5, func() time.Duration {
		task.Close()
		task = newShellTask(pool, root)
		task.call("glob", map[string]any{"pattern": "none"})
		time.Sleep(2 * time.Second) // the model's first reply
		return task.run("true")
	})[0], "", 0)
	task.Close()

	const test = "go test -count 1 ./internal/text ./internal/markdown"
	task = newShellTask(pool, must(os.Getwd()))
	defer task.Close()
	m = medians(9, func() time.Duration { pause(); return task.run(test) }, func() time.Duration { pause(); return terminal(".", test) })
	row("A warm `go test` in the sandbox", m[0], "a terminal", m[1])
}

// A shellTask is a task whose user allows everything once.
type shellTask struct {
	*tools.Set
	list []agent.Tool
}

func newShellTask(pool *scratch.Pool, root string) shellTask {
	gate := &policy.Gate{Root: root, Mode: config.Build, Ask: func(context.Context, policy.Prompt) policy.Reply { return policy.Once }}
	set := tools.NewSet(gate, workspace.NewDraft(projecttest.Buffers{}), pool)
	return shellTask{set, set.Tools("glob", "shell")}
}

func (t shellTask) call(name string, arguments map[string]any) (out string) {
	written := policy.Written{Evaluator: policy.Evaluator{Shell: agent.ActionShell, Bases: []string{""}}, Lists: [][]policy.Rule{{
		{Action: "*", Resource: "*", Effect: "allow"}, {Action: "external_directory", Resource: "*", Effect: "ask"},
		{Action: "read", Resource: "*.env", Effect: "ask"}, {Action: "read", Resource: "*.env.*", Effect: "ask"}, {Action: "read", Resource: "*.env.example", Effect: "allow"},
	}}}
	for _, tool := range t.list {
		if tool.Name == name {
			out = must(tool.Call(policy.WithWritten(context.Background(), written), written.Evaluator.Rules(written.Lists...), must(json.Marshal(arguments)))).String()
		}
	}
	return out
}

func (t shellTask) run(line string) time.Duration {
	return timed(func() {
		if out := t.call("shell", map[string]any{"command": line}); !strings.HasSuffix(out, "Exit code 0.") {
			check(fmt.Errorf("%s: %s", line, out))
		}
	})
}
