package policy

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/workspace"
)

// asks reports whether a command asks, which the user then refuses.
func (f *fixture) asks(c Command) bool {
	f.reply, f.prompts = Reject, nil
	_ = f.command(c)
	return len(f.prompts) > 0
}

func sandboxed(line string) Command { return Command{Line: line, Level: sandbox.Bubblewrap} }

func TestADeniedCommandHasNoOtherSpelling(t *testing.T) {
	f := newFixture(t, Rule{agent.ActionShell, "git push*", "deny"})
	f.reply = Wider
	require.NoError(t, f.command(sandboxed("true")))
	for _, line := range []string{
		"bash -c -- 'git push'", "bash -c -e 'git push'", "bash -c - 'git push'", "bash -o pipefail -c 'git push'", "bash -co pipefail 'git push'", "bash +e -c 'git push'",
		"bash -c +x 'git push'", "bash -O extglob -c -- 'git push'", "bash --rcfile x -c 'git push'", "/bin/sh -ec -- 'ls; git push' name", `sh -c '"$@"' sh git push`, "eval -- 'git push'",
		"env -S 'git push'", "env -S'git push'", "env --split-string='git push'", "busybox sh -c 'git push'", "flock f -c 'git push'", "su -c 'git push'", "watch 'git push'",
		"trap 'git push' EXIT", "bash <<< 'git push'", "sh -s x <<E\ngit push\nE", "git -C . push", "git -c a=b --no-pager push origin", "git --git-dir=.git push",
		"uv run git push", "npm exec -c 'git push'", "timeout 5 nice -n 1 bash -c -- 'git push'", "echo . | xargs -I{} sh -c -- 'git push'", "f() { git push; }",
	} {
		assert.ErrorContains(t, f.command(sandboxed(line)), "rules deny", line)
	}
	for _, line := range []string{"git $X", "git -C . ${X:-push}", "git pu?h", "env $X", "timeout 5 $X", "echo x | sh /dev/stdin", "echo x | bash -s a", "source <(echo x)", `bash -c -- "$X"`, "bash $FLAGS x"} {
		assert.True(t, f.asks(sandboxed(line)), line)
	}
	for _, line := range []string{"git commit -m push", "git -C . log --grep push", "git log $X", "echo git push", "bash -e test.sh -c", "timeout 5 go test $PKG", "bash --version", "find . -name '*.go'"} {
		assert.False(t, f.asks(sandboxed(line)), line)
		assert.NoError(t, f.command(sandboxed(line)), line)
	}
}

func TestAYesInTheSandboxHoldsOnlyThere(t *testing.T) {
	for reply, grant := range map[Reply]string{Always: "make" + inSandbox, Wider: sandboxGrant} {
		f := newFixture(t)
		f.reply = reply
		require.NoError(t, f.command(sandboxed("make")))
		assert.Equal(t, "Always allow in the sandbox", f.prompts[0].Wider)
		assert.Equal(t, []string{grant}, f.gate.Grants.List())
		assert.False(t, f.asks(Command{Line: "make", Level: sandbox.Bubblewrap, Changes: []workspace.Change{{Path: filepath.Join(f.gate.Root, "Makefile")}}}))
		assert.Equal(t, reply == Always, f.asks(sandboxed("$PYTHON -m pytest")), "with no rule on commands, there is none to check")
		assert.True(t, f.asks(Command{Line: "make", Level: sandbox.Landlock}))
		assert.True(t, f.asks(Command{Line: "make", Level: sandbox.Bubblewrap, Network: true}))
		for _, rule := range []Rule{{agent.ActionShell, "make", "ask"}, {agent.ActionRemember, "shell:make", "deny"}} {
			f.own = []Rule{rule}
			require.True(t, f.asks(sandboxed("make")))
			assert.Equal(t, Prompt{Command: "make", Message: f.prompts[0].Message}, f.prompts[0])
		}
		f.own = nil
		require.NoError(t, f.gate.Grants.Revoke(grant))
		assert.True(t, f.asks(sandboxed("make")))
	}
}

func TestOnlyTheUsersOwnRuleOnOutsidePathsAsksInTheSandbox(t *testing.T) {
	f := newFixture(t, Rule{actionOutside, "*", "ask"})
	line := "ls " + t.TempDir()
	f.reply = Wider
	require.NoError(t, f.command(sandboxed(line)))
	assert.False(t, f.asks(sandboxed(line)))
	f.own = append(f.own, f.own[0])
	assert.True(t, f.asks(sandboxed(line)))
}

func TestAPrefixCoversOnlyItsOwnCommand(t *testing.T) {
	for line, want := range map[string]string{
		"go test ./... 2>&1 | tail -30": "go test", "pytest -x": "pytest", "python3 -m pytest a": "python3 -m pytest", "npm run lint": "npm run lint", "npm test": "npm test",
		"uv run pytest": "uv run pytest", "npx jest a": "npx jest", "node --test a": "node --test", "./gradlew test": "./gradlew test",
		"python3 a.py": "", "uv run python": "", "sh a.sh": "", "go run .": "", "make test": "", "git -C x log": "", "env go test": "", "rm a": "", "go vet && go test": "", "X=1 go test": "",
	} {
		assert.Equal(t, want, prefixOf(line), line)
	}
	f := newFixture(t)
	f.reply = Wider
	require.NoError(t, f.run("go test ./a"))
	assert.Equal(t, "Always allow go test *", f.prompts[0].Wider)
	for _, line := range []string{"go test", "go test -run 'A|B' ./... 2>&1 | tail -n 5", "go test ./a && go test ./b >/dev/null"} {
		assert.False(t, f.asks(Command{Line: line}), line)
	}
	for _, line := range []string{"go testx", "go vet", "go test; rm a", "go test $(rm a)", "go test > a", "X=1 go test", "go test -exec rm", "go test | tail a", "go test -o ../a", "go test -o ~/a", "go test -o " + t.TempDir()} {
		assert.True(t, f.asks(Command{Line: line}), line)
	}
	require.NoError(t, f.gate.Grants.Revoke(f.gate.Grants.List()[0]))
	assert.True(t, f.asks(Command{Line: "go test"}))

	require.NoError(t, f.gate.Grants.update(func(f *grantsFile) { f.Commands = []string{"ls *"} }))
	assert.False(t, f.asks(sandboxed("ls *")))
	assert.True(t, f.asks(Command{Line: "ls a"}), "a stored line stays an exact one")
}

func TestAnAllowedCommandAsksAgainOnceTheTaskChangesWhatItRuns(t *testing.T) {
	f := newFixture(t)
	projecttest.Write(t, f.gate.Root, projecttest.Files{"Makefile": "test:\n\tnode tools/check.js\n"})
	const line = "make test && python3 gen.py"
	f.reply = Always
	require.NoError(t, f.run(line))
	with := func(name, text string) Command {
		return Command{Line: line, Changes: []workspace.Change{{Path: filepath.Join(f.gate.Root, name), Text: text}}}
	}
	for _, name := range []string{"Makefile", "sub/rules.mk", "package.json", "tools/check.js", "gen.py", "conftest.py", "jest.config.js", "node_modules/a/i.js", "a.sh"} {
		require.True(t, f.asks(with(name, "1")), name)
		assert.Contains(t, f.prompts[0].Message, "has changed "+name)
	}
	for _, name := range []string{"a.go", "a_test.go", "README.md"} {
		assert.False(t, f.asks(with(name, "1")), name)
	}
	f.reply = Once
	require.NoError(t, f.command(with("Makefile", "1")))
	assert.False(t, f.asks(with("Makefile", "1")))
	assert.True(t, f.asks(with("Makefile", "2")))
	assert.True(t, f.gate.Outdated(with("Makefile", "1"), with("Makefile", "2").Changes))
	assert.False(t, f.gate.Outdated(with("a.go", "1"), with("a.go", "2").Changes))
}

func TestAPromptSaysEachThingOnce(t *testing.T) {
	f := newFixture(t)
	t.Setenv(sandbox.Variable, "landlok")
	outside := filepath.Join(t.TempDir(), "a.pem")
	require.NoError(t, f.command(Command{Line: "cp " + outside + " " + outside, Level: sandbox.Bubblewrap}))
	for _, line := range []string{"outside the workspace: " + outside + ".", "sensitive path " + outside + ".", "Always allow is for this exact command", `"landlok" is ignored`} {
		assert.Contains(t, f.prompts[0].Message, line)
	}
}
