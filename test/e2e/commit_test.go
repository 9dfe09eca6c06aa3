package e2e_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

const (
	writeMessage = "Write the commit message"
	rangeMessage = "Range over the prices\n\nThe index had no other use."
	stagedLine   = "+\t\tsum += price\n"
	privateKey   = "-----BEGIN OPENSSH PRIVATE KEY-----\nclassifiedAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZWQyNTUxOQ\n-----END OPENSSH PRIVATE KEY-----\n"
	readRules    = `{"permission": {"read": {"*denied*": "deny", "*asked*": "ask"}}}`
)

func commitMessage(message string) model.Reply {
	return say("<commit-message>\n" + message + "\n</commit-message>")
}

// stage writes files and adds them.
func stage(u *testenv.User, namesAndTexts ...string) {
	for i := 0; i < len(namesAndTexts); i += 2 {
		u.Write(namesAndTexts[i], namesAndTexts[i+1])
		u.Git("add", "--force", namesAndTexts[i])
	}
}

func gitIn(u *testenv.User, dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = u.Path(dir), u.Command().Env
	return cmd
}

// A commit is a git command that waits for its message, in a buffer of the user's editor.
type commit struct {
	*editor.Buffer
	t *testing.T
	u *testenv.User
	// finish saves and closes the buffer, and returns the message that git has then recorded.
	finish func() string
}

func startCommit(t *testing.T, u *testenv.User, dir string, args ...string) commit {
	t.Helper()
	cmd, said := gitIn(u, dir, args...), &strings.Builder{}
	cmd.Env, cmd.Stderr = append(cmd.Env, `GIT_EDITOR=wait() { echo "edit $1"; cat; }; wait`), said
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() }) // finish may have done both
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if path, ok := strings.CutPrefix(lines.Text(), "edit "); ok {
			b := u.Open(path)
			return commit{b, t, u, func() string {
				b.Save()
				b.Close()
				require.NoError(t, in.Close())
				require.NoError(t, cmd.Wait(), "%s", said)
				message, _ := printed(t, gitIn(u, dir, "log", "-1", "--format=%B"), 0)
				return strings.TrimSpace(message)
			}}
		}
	}
	t.Fatalf("git started no editor: %v\n%s", cmd.Wait(), said)
	return commit{}
}

// allowOutside answers what OpenCode 1.x's default rules ask about a commit buffer outside the workspace.
func allowOutside(u *testenv.User) {
	u.OnPrompt(func(p editor.Prompt) []string {
		if shared.OpenCode.V1 && strings.Contains(p.Message, "wants to edit "+u.Path(".git")) {
			return []string{"Allow once"}
		}
		return nil
	})
}

// write has the model write a message, and returns all that it was sent.
func (c commit) write(message string) string {
	c.t.Helper()
	route := c.u.Script(commitMessage(message))
	click(c.t, c.u, c.At(""), writeMessage)
	require.Contains(c.t, c.u.AwaitEnd().End, "Changed")
	require.Len(c.t, route.Requests(), 1)
	require.Empty(c.t, route.Requests()[0].Tools)
	return route.Requests()[0].Text()
}

// tagged returns the text of one attachment of a prompt, or "".
func tagged(prompt, tag string) string {
	_, rest, _ := strings.Cut(prompt, "\n<"+tag+">\n")
	inside, _, _ := strings.Cut(rest, "\n</"+tag+">")
	return inside
}

func TestCoreACommitBufferGetsAMessageForWhatIsStaged(t *testing.T) {
	inEach(t, func(t *testing.T, options editor.Options) {
		u := launch(t, testenv.Setup{Git: true, Editor: options})
		u.Git("commit", "--allow-empty", "--message", "shop: open the doors")
		stage(u, "shop.go", refactored)
		u.Write("shop.go", refactored+"// not staged\n")
		c := startCommit(t, u, ".", "commit", "--verbose")
		given := c.Text()
		sent := c.write(rangeMessage)
		require.Contains(t, tagged(sent, "staged"), stagedLine)
		require.Equal(t, "<message>\nshop: open the doors\n</message>\n<message>\nStart\n</message>", tagged(sent, "recent-log"))
		require.NotContains(t, sent, "not staged")
		require.NotContains(t, sent, ">8", "the buffer is not sent")
		require.Equal(t, rangeMessage+"\n"+given, c.Text())
		require.Equal(t, rangeMessage, c.finish())
	})
}

func TestACommitsMessageKeepsWhatTheUserTypedAndReplacesItsOwn(t *testing.T) {
	t.Parallel()
	u := launch(t, testenv.Setup{Git: true})
	const signed = "\n\nSigned-off-by: test <test@example.com>"
	stage(u, "shop.go", refactored)
	c := startCommit(t, u, ".", "commit", "--signoff")
	c.TypeBefore("", "Asked for by Ann.")
	require.Equal(t, "Asked for by Ann.", tagged(c.write("A first try\n\nWith a body."), "typed"))
	require.True(t, strings.HasPrefix(c.Text(), "A first try\n\nWith a body.\n\nAsked for by Ann."+signed+"\n\n#"), c.Text())

	reply, release := held(commitMessage("A second try"))
	route := u.Script(reply)
	c.At("").Run("commit", "shorter")
	sent := u.AwaitRequest(route, 0).Prompt()
	require.Contains(t, sent, "shorter")
	require.Equal(t, "A first try\n\nWith a body.", tagged(sent, "earlier-message"))
	c.TypeAfter("by Ann.", "\nAnd by Bob.")
	release()
	u.AwaitEnd()
	require.Equal(t, "A second try\n\nAsked for by Ann.\nAnd by Bob."+signed, c.finish())

	stage(u, "shop.go", source)
	c = startCommit(t, u, ".", "commit")
	reply, release = held(commitMessage("Too late"))
	route = u.Script(reply)
	c.At("").Run("commit", "")
	u.AwaitRequest(route, 0)
	c.TypeBefore("", "By hand")
	require.Equal(t, "By hand", c.finish())
	stage(u, "shop.go", refactored)
	next := startCommit(t, u, ".", "commit")
	next.At("").Lenses() // the server has seen it open
	release()
	u.AwaitShown("Too late")
	require.NotContains(t, next.Text(), "Too late", "it is another commit's buffer")
}

func TestEachWayToCommitIsDescribedByItsOwnChanges(t *testing.T) {
	t.Parallel()
	const message = "Range over the prices\n\n#12 asked for it.\n; so did Ann"
	for name, c := range map[string]struct {
		before, command string // git's arguments; commands are parted by commas
		dir             string
		has, lacks      string // of the files
		recorded        string
	}{
		"all":               {command: "commit --all", has: "shop.go notes.txt go.mod"},
		"one file":          {command: "commit go.mod", has: "go.mod", lacks: "shop.go notes.txt"},
		"amend":             {command: "commit --amend", has: "shop.go last.txt", lacks: "go.mod"},
		"reword":            {before: "reset", command: "commit --amend --reset-author --no-status", has: "last.txt", lacks: "shop.go"},
		"a reused message":  {command: "commit --reedit-message HEAD", has: "shop.go", lacks: "last.txt", recorded: swap(message, "#", " #") + "\n\nThe last one"},
		"a comment char":    {before: "config core.commentChar ;", command: "commit --verbose", has: "shop.go", recorded: swap(message, ";", " ;")},
		"an automatic char": {before: "config core.commentChar auto", command: "commit", has: "shop.go"},
		"a first commit":    {before: "checkout --orphan fresh", command: "commit", has: "shop.go go.mod last.txt"},
		"a subfolder":       {dir: "sub", command: "commit", has: "shop.go"},
		"a linked work tree": {
			before: "worktree add ../linked, -C ../linked rm last.txt", dir: "../linked", command: "commit", has: "last.txt", lacks: "shop.go",
		},
		"a merge": {
			before:  "stash, checkout -b side, rm last.txt, commit -m Side, checkout -",
			command: "merge --no-ff --edit side", has: "last.txt", recorded: swap(message, "#", " #") + "\n\nMerge branch 'side'",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, shared, testenv.Setup{Git: true, Files: shop("sub/a.txt", "a\n")})
			stage(u, "last.txt", "last\n")
			u.Git("commit", "--message", "The last one")
			stage(u, "shop.go", refactored, "notes.txt", "notes\n")
			u.Write("go.mod", "module store\n")
			for command := range strings.SplitSeq(c.before, ",") {
				if command != "" {
					u.Git(strings.Fields(command)...)
				}
			}
			allowOutside(u.Launch())
			buffer := startCommit(t, u, c.dir, strings.Fields(c.command)...)
			sent := buffer.write(message)
			for file := range strings.FieldsSeq(c.has) {
				require.Contains(t, tagged(sent, "staged"), file+": ")
			}
			for file := range strings.FieldsSeq(c.lacks) {
				require.NotContains(t, tagged(sent, "staged"), file)
			}
			require.Equal(t, name == "a first commit", tagged(sent, "recent-log") == "")
			if c.recorded == "" {
				c.recorded = swap(message, "#", " #")
			}
			require.Equal(t, c.recorded, buffer.finish())
		})
	}
}

func TestACommitSendsNoTextThatWouldTakeAQuestion(t *testing.T) {
	t.Parallel()
	u := launch(t, testenv.Setup{Git: true, Editor: editor.Options{Profile: editor.VSCode}, Files: shop(
		"opencode.json", readRules, "old-denied.txt", strings.Repeat("classified\n", 20), "was-a-key.txt", privateKey)})
	u.Git("mv", "old-denied.txt", "moved.txt")
	stage(u, "shop.go", refactored, "denied.txt", "classified\n", "sub/asked.txt", "classified\n", ".env", "A=classified\n", "deploy", privateKey,
		"credentials.json", `{"password": "classified-9f8e7d"}`, "was-a-key.txt", "gone\n", "moved.txt", strings.Repeat("classified\n", 21))
	c := startCommit(t, u, ".", "commit", "--verbose")
	require.Contains(t, c.Text(), "classified")
	sent := c.write(rangeMessage)
	require.Contains(t, sent, stagedLine)
	require.Contains(t, sent, "denied.txt: added")
	require.NotContains(t, sent, "classified")
	u.AwaitTold("Not all of the staged changes were sent", ".env")

	route := u.Script(say("Seen."))
	conversation := awaitChat(u, func() { u.Run("chat") })
	conversation.turn("why? see @staged, @buffers and @.git/COMMIT_EDITMSG")
	require.Contains(t, lastMessage(route.Requests()[0]), stagedLine)
	require.NotContains(t, route.Requests()[0].Text(), "classified")
	require.Empty(t, u.State().Prompts)

	c.Select("Range over").Run("edit", "reword it")
	answer(t, u, c.Buffer, "It holds a diff", "Reject")
	u.AwaitEnd()
	require.Len(t, route.Requests(), 1)
}

func TestAnEditorOnASubfolderDescribesTheWholeCommitUnderEachFoldersRules(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Git: true, Editor: editor.Options{Folders: []string{}}, Files: shop(
		"opencode.json", readRules, "web/opencode.json", `{"permission": {"read": {"*inner*": "deny"}}}`)})
	u.Launch().ChangeFolders([]string{u.Path("web")}, nil)
	allowOutside(u)
	stage(u, "shop.go", refactored, "denied.txt", "classified\n", "web/inner.txt", "classified\n", "web/z.txt", "a space at the end \n")
	c := startCommit(t, u, "web", "commit")
	sent := c.write(rangeMessage)
	require.Contains(t, sent, stagedLine)
	require.Contains(t, sent, "+a space at the end \n")
	require.NotContains(t, sent, "classified")
	require.Equal(t, rangeMessage, c.finish())

	u.Git("-c", "protocol.file.allow=always", "submodule", "add", u.Dir, "web/lib")
	u.Write("web/lib/go.mod", "module lib\n")
	c = startCommit(t, u, "web/lib", "commit", "--all")
	require.Equal(t, "go.mod: modified", strings.Split(tagged(c.write("Rename the module"), "staged"), "\n")[0])
	require.Equal(t, "Rename the module", c.finish())
	require.Contains(t, startCommit(t, u, ".", "commit").write("Add lib"), "web/lib: submodule added")
}

func TestRunCommitPrintsOnlyTheMessage(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Files: shop("sub/why.txt", "because\n")})
	route := u.Handle(model.Sequence(say("Here you are: Range"), commitMessage(rangeMessage)))
	fails := func(code int, words string, args ...string) {
		t.Helper()
		out, said := cli(t, u, code, append([]string{"run", "commit"}, args...)...)
		require.Empty(t, out)
		require.Contains(t, said, words)
	}
	fails(1, "no git repository")
	u.Git("init")
	fails(1, "Nothing is staged")
	u.Git("add", ".")
	fails(1, "no commit to amend", "--amend")
	fails(2, "--write", "--write")
	require.Empty(t, route.Requests())
	out, _ := cli(t, u, 0, "run", "commit")
	require.Equal(t, rangeMessage+"\n", out, "a reply with no message is asked for again")
	u.Git("commit", "--message", "Start")

	u.Write(".git/index.lock", "left by a crash")
	fails(1, "Nothing is staged")
	require.NoError(t, os.Remove(u.Path(".git/index.lock")))

	u.Git("mv", "go.mod", "sub/go.mod")
	stage(u, "shop.go", refactored, "logo.png", "\x89PNG\x00\x00", "go.sum", strings.Repeat("a sum\n", 5000),
		"long.txt", strings.Repeat("a line\n", 50_000), "huge.txt", strings.Repeat("a line\n", 500_000))
	for i := range 500 {
		u.Write(fmt.Sprintf("vendor/%d.go", i), fmt.Sprintf("package p%d\n", i))
	}
	u.Git("add", "vendor")
	route = u.Script(commitMessage(rangeMessage))
	cmd := u.Command("run", "commit", "see", "@why.txt")
	cmd.Dir = u.Path("sub")
	out, said := printed(t, cmd, 0)
	require.Equal(t, rangeMessage+"\n", out)
	require.Contains(t, said, "huge.txt")
	sent := route.Requests()[0].Prompt()
	for _, want := range []string{stagedLine, "sub/go.mod: renamed from go.mod", "logo.png: added", "+a line\n[lines left out]", "106 more files in vendor/", "\nbecause\n"} {
		require.Contains(t, sent, want)
	}
	require.NotContains(t, sent, "PNG")
	require.Less(t, strings.Count(sent, "a sum"), 200, "a lock file says little")
	require.Less(t, len(sent), 128<<10)

	u.Git("reset", "--hard")
	cli(t, u, 0, "run", "commit", "--amend")
	require.Contains(t, route.Requests()[1].Prompt(), "shop.go: added")
	u.Script(say("I would rather not."))
	fails(1, "no commit message", "--amend")
}

// The hook is the one in docs/cli.md.
func TestAHookThatStartsOpenCodeLeavesItNothingOfTheCommit(t *testing.T) {
	t.Parallel()
	env := ownEnv(t)
	u := newUser(t, env, testenv.Setup{Git: true})
	opencode, started := filepath.Join(u.Home, "opencode"), filepath.Join(u.Home, "environment")
	for path, script := range map[string]string{
		".git/hooks/prepare-commit-msg": fmt.Sprintf(`[ -z "$2" ] && message=$(%q run commit) || exit 0`+"\n"+`printf '%%s\n%%s\n' "$message" "$(cat "$1")" >"$1"`, env.Binary),
		opencode:                        fmt.Sprintf(`env >>%q; exec %q "$@"`, started, env.OpenCode.Path),
	} {
		u.Write(path, "#!/bin/sh\n"+script+"\n")
		require.NoError(t, os.Chmod(u.Path(path), 0o700))
	}
	u.WriteSettings(testenv.Settings{"opencodePath": opencode})
	u.Write("shop.go", refactored)
	route := u.Script(commitMessage(rangeMessage))
	printed(t, gitIn(u, ".", "-c", "core.editor=true", "commit", "--all"), 0)
	require.Contains(t, route.Requests()[0].Prompt(), stagedLine)
	message, _ := printed(t, gitIn(u, ".", "log", "-1", "--format=%B"), 0)
	require.Equal(t, rangeMessage, strings.TrimSpace(message))
	variables, err := os.ReadFile(started)
	require.NoError(t, err)
	require.Empty(t, regexp.MustCompile(`(?m)^GIT_(INDEX_FILE|AUTHOR_DATE)=`).FindAllString(string(variables), -1))
}

func TestWithNoBufferOrInPlanModeTheMessageIsAPage(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Git: true})
	u.WriteSettings(testenv.Settings{"mode": "plan"})
	stage(u, "shop.go", refactored)
	u.Script(commitMessage("From a file"))
	u.Launch().Open("shop.go").At("Total(").Run("commit", "")
	u.AwaitShown("From a file")
	u.Script(commitMessage("From the buffer"))
	c := startCommit(t, u, ".", "commit")
	c.At("").Lenses().Click(writeMessage)
	u.AwaitShown("From the buffer")
	require.NotContains(t, c.Text(), "From the buffer")
}

func TestTheUsersOwnCommitActionWins(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Git: true})
	u.WriteSettings(testenv.Settings{"actions": map[string]any{"commit": map[string]any{"prompt": "Is this fit to commit?", "lane": "answer"}}})
	stage(u, "notes.txt", "notes\n")
	route := u.Script(say("It is fit."))
	out, _ := cli(t, u, 0, "run", "commit", "shop.go:5")
	require.Contains(t, out, "It is fit.")
	u.Launch().Open("shop.go").At("Total(").Run("commit", "")
	u.AwaitShown("It is fit.")
	require.Len(t, route.Requests(), 2)
	for _, request := range route.Requests() {
		require.Contains(t, request.Prompt(), "Is this fit to commit?")
		require.Contains(t, request.Prompt(), oldLoop)
		require.NotContains(t, request.Prompt(), "notes")
	}
	require.False(t, startCommit(t, u, ".", "commit").Lenses().Has(writeMessage))
	require.NotContains(t, strings.Join(u.State().Told(), "\n"), "actions", "the setting is no problem")
}
