package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/workspace"
)

// wide returns ASCII as UTF-16 with a byte order mark.
func wide(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" }

func (f *fixture) diff() string {
	f.Helper()
	out, err := Uncommitted(f.Context(), f.gate, f.rules, f.ws)
	require.NoError(f, err)
	return out
}

func TestIgnoredSecretsTakeAYes(t *testing.T) {
	secrets := files{
		".npmrc": "//registry/:_authToken=hush\n", ".envrc": "export A=hush\n", "credentials.json": `{"a": "hush"}`, "local/prod.tfvars": "a = \"hush\"\n",
		"local/app.yml": "db:\n  password: hush\n", "local/settings.py": "SECRET_KEY = 'hush'\n", "local/wp-config.php": "define( 'DB_PASSWORD', 'hush' );\n",
		"local/db.conf": "url postgres://me:hush@db/x\n", "local/pay.ini": "stripe sk_live_hush0123456789abcdef\n", "local/web.config": wide("Password=hush;\n"),
		"local/rc": "hush\n",
	}
	plain := files{"local/notes.txt": "hush\n", "local/api.pb.go": "// hush\ntoken := next()\nx := T{Password: password}\n", "node_modules/a/credentials.js": "// hush\n"}
	f := newFixture(t, files{
		".gitignore": ".npmrc\n.envrc\n/credentials.json\nlocal/\nnode_modules/\n", ".pgpass": "-> local/rc",
		"credentials.go": "password := \"hush\"\n", "web/.npmrc": "hush=true\n", "compose.yml": "password: hush\n",
	})
	projecttest.Git(t, f.root, "init", "-q")
	projecttest.Git(t, f.root, "add", "-f", ".")
	projecttest.Write(t, f.root, secrets)
	projecttest.Write(t, f.root, plain)
	f.reply = policy.Reject
	for name := range secrets {
		f.fails("read", args{"path": name}, "did not allow")
		f.open(name, "hush, password: hush, SECRET = 'hush'\n")
		assert.NotContains(t, f.ok("grep", args{"pattern": "hush", "path": name}), ": hush", name)
		f.fails("rename", args{"path": name, "newPath": "public"}, "did not allow")
	}
	f.prompts = nil
	for name := range plain {
		f.ok("read", args{"path": name})
	}
	const tracked = "compose.yml:1: password: hush\ncredentials.go:1: password := \"hush\"\nweb/.npmrc:1: hush=true\n"
	assert.Equal(t, tracked, f.ok("grep", args{"pattern": "hush"}), "neither being open nor having been read brings a file in")
	assert.Equal(t, "No files match.", f.ok("glob", args{"pattern": "*.{txt,py}"}))
	assert.Regexp(t, `^local/api.pb.go:1: // hush\nlocal/notes.txt:1: hush\n\(Not searched, .*local/app.yml`, f.ok("grep", args{"pattern": "hush", "path": "local"}))
	assert.NotContains(t, f.diff(), "b/local/")
	for _, name := range []string{"compose.yml", "credentials.go", "web/.npmrc"} {
		f.ok("read", args{"path": name})
	}
	assert.Empty(t, f.prompts)

	f.reply = policy.Once
	assert.Contains(t, f.ok("read", args{"path": ".envrc"}), "hush")
	assert.Contains(t, f.ok("grep", args{"pattern": "hush", "path": ".envrc"}), ".envrc:1: hush")
	assert.Len(t, f.prompts, 1)
}

func TestAStoreOfCredentialsTakesAYesThoughNothingIgnoresIt(t *testing.T) {
	f := newFixture(t, files{".npmrc": "_authToken=hush\n", "a/.npmrc": "_authToken=${TOKEN}\n", "testdata/auth.json": `{"password": "made up"}`})
	f.reply = policy.Reject
	f.fails("read", args{"path": ".npmrc"}, "did not allow")
	f.ok("read", args{"path": "a/.npmrc"})
	f.ok("read", args{"path": "testdata/auth.json"})
	assert.NotContains(t, f.ok("grep", args{"pattern": "Token"}), "hush")
	f.reply = policy.Once
	assert.NotContains(t, f.sh("cat .npmrc"), "hush")
	projecttest.Git(t, f.root, "init", "-q")
	assert.Contains(t, f.diff(), "Left out as sensitive: .npmrc\n")
}

func TestReviewLacksWhatGitIgnores(t *testing.T) {
	f := newFixture(t, files{".gitignore": "[[:digit:]]*.txt\nPRIVATE.*\n", "dotfiles/kept": "1\n"})
	projecttest.Commit(t, f.root)
	projecttest.Git(t, f.root, "config", "core.ignoreCase", "true")
	projecttest.Write(t, f.root, files{".git/info/exclude": "notes*\ndotfiles/\n"})
	projecttest.Git(t, f.root, "worktree", "add", "-q", "../linked")
	f.root = filepath.Join(f.root, "../linked")
	f.nextTask()
	projecttest.Write(t, f.root, files{"1.txt": "x\n", "private.md": "x\n", "notes": "x\n", "only/notes": "x\n"})
	for _, name := range []string{"notes", "notes-unsaved", "new/2.txt", "only/new"} {
		f.open(name, "typed\n")
	}
	assert.Equal(t, "--- /dev/null\n+++ b/only/new\n@@ -0,0 +1 @@\n+typed\n", f.diff())

	f.root = filepath.Join(f.root, "dotfiles")
	f.nextTask()
	projecttest.Write(t, f.root, files{"kept": "2\n", "other": "x\n"})
	assert.Equal(t, "--- a/kept\n+++ b/kept\n@@ -1 +1 @@\n-1\n+2\n", f.diff())
}

func TestReviewGoesIntoSubmodules(t *testing.T) {
	library := projecttest.New(t, files{"edited": "1\n", "committed": "1\n", "typed": "1\n", "same": "1\n", ".gitignore": "out\n"})
	projecttest.Commit(t, library)
	f := newFixture(t, files{".gitignore": "new\n"})
	projecttest.Git(t, f.root, "init", "-q")
	for _, name := range []string{"lib", "absent"} {
		projecttest.Git(t, f.root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, name)
	}
	projecttest.Commit(t, f.root)
	projecttest.Git(t, f.root, "submodule", "deinit", "-q", "absent")
	projecttest.Git(t, f.root, "clone", "-q", library, "deps/clone")
	require.Empty(t, f.diff())

	projecttest.Write(t, f.root, files{"lib/committed": "2\n"})
	projecttest.Commit(t, filepath.Join(f.root, "lib"))
	projecttest.Write(t, f.root, files{"lib/edited": "2\n", "lib/new": "2\n", "lib/out": "2\n", "deps/clone/edited": "2\n"})
	f.open("lib/typed", "2\n")
	change := func(name string) string { return "--- a/" + name + "\n+++ b/" + name + "\n@@ -1 +1 @@\n-1\n+2\n" }
	assert.Equal(t, change("deps/clone/edited")+change("lib/committed")+change("lib/edited")+
		"--- /dev/null\n+++ b/lib/new\n@@ -0,0 +1 @@\n+2\n"+change("lib/typed"), f.diff())
}

func TestOtherEncodingsAreSearchedReadAndReviewed(t *testing.T) {
	f := newFixture(t, files{"latin": "caf\xe9 = 1\r\n", "wide": wide("name = 1\r\n"), "open": "\xe9 = 1\n", "image": "\x00 = 1", "same": "\x00", "key": wide(projecttest.Key()), "huge": ""})
	projecttest.Commit(t, f.root)
	require.NoError(t, os.Truncate(filepath.Join(f.root, "huge"), workspace.MaxFileSize+1))
	f.open("open", "é = 1\n")
	assert.Equal(t, "latin:1: café = 1\nopen:1: é = 1\nwide:1: name = 1\n(Not searched, as reading them is denied or takes the user's yes: key)\n"+
		"(Not searched: huge (it is larger than 32 MB))\n", f.ok("grep", args{"pattern": "= 1$"}))
	assert.Contains(t, f.ok("grep", args{"pattern": "1", "path": "image"}), "image (it is binary)")
	assert.Equal(t, "1: café = 1\n\n(It is not UTF-8, so it cannot be changed. It is shown as Latin-1.)", f.ok("read", args{"path": "latin"}))
	f.fails("edit", args{"path": "latin", "oldString": "1", "newString": "2"}, "not UTF-8")
	f.fails("write", args{"path": "latin", "content": "2"}, "not UTF-8")

	require.NoError(t, os.Remove(filepath.Join(f.root, "key")))
	projecttest.Write(t, f.root, files{"latin": "caf\xe9 = 2\r\n", "wide": wide("name = 2\r\n"), "image": "\x00 = 2"})
	assert.Equal(t, "--- a/latin\n+++ b/latin\n@@ -1 +1 @@\n-café = 1\n+café = 2\n--- a/wide\n+++ b/wide\n@@ -1 +1 @@\n-name = 1\n+name = 2\n"+
		"\nLeft out as binary: image\n\nLeft out as sensitive: key\n\nLeft out for size: huge\n"+
		"\nNot UTF-8, and shown as Latin-1: latin\n\nNot UTF-8, and shown as UTF-16: wide\n", f.diff())
}

func TestTheFoldersThatOpenCodePointsToCanOnlyBeRead(t *testing.T) {
	f := newFixture(t, files{
		"../dotfiles/tidy/SKILL.md": "word\n", "../dotfiles/tidy/docs/a.md": "word\n", "../dotfiles/tidy/denied.md": "word\n", "../dotfiles/tidy/.git/config": "word\n",
		"../dotfiles/tidy/linked": "-> ../../private", "../skills/tidy": "-> ../dotfiles/tidy", "../output/tool_1": "word\n", "../private": "word\n",
		"skill/SKILL.md": "", "skill/out": "-> ../../private",
	}, rule{agent.ActionRead, "*/dotfiles/tidy/denied.md", agent.Deny}, rule{agent.ActionRead, "*/private", agent.Ask})
	home := filepath.Dir(f.root)
	skill := home + "/skills/tidy"
	f.gate.Readable, f.reply = []string{skill, home + "/output", f.root + "/skill"}, policy.Reject
	f.keepsDisk()
	for _, path := range []string{skill + "/docs/a.md", home + "/dotfiles/tidy/SKILL.md", home + "/output/tool_1"} {
		assert.Equal(t, "1: word\n", f.ok("read", args{"path": path}))
		assert.Contains(t, f.ok("grep", args{"pattern": "word", "path": path}), ":1: word\n")
		for _, tool := range []string{"edit", "write", "delete", "rename"} {
			f.fails(tool, args{"path": path, "oldString": "word", "newString": "y", "content": "y", "newPath": "b"}, "outside")
		}
	}
	assert.Equal(t, "SKILL.md\ndenied.md\ndocs/\nlinked\n", f.ok("read", args{"path": skill}))
	assert.Equal(t, skill+"/docs/a.md\n", f.ok("glob", args{"pattern": "docs/*", "path": skill}))
	assert.Equal(t, "S/SKILL.md:1: word\nS/docs/a.md:1: word\n(Not searched, as reading them is denied or takes the user's yes: S/denied.md)\n",
		strings.ReplaceAll(f.ok("grep", args{"pattern": "word", "path": skill}), skill, "S"))
	for path, message := range map[string]string{
		skill + "/denied.md": "rules deny", skill + "/linked": "did not allow", skill + "/../../private": "outside", skill + "/.git/config": "outside",
		f.root + "/skill/out": "outside", home + "/output": "other sessions", home + "/skills": "outside",
	} {
		f.fails("read", args{"path": path}, message)
	}
	assert.Empty(t, f.draft.Seen())
}

func TestReadAddsEachFoldersInstructionsOnce(t *testing.T) {
	f := newFixture(t, files{
		"AGENTS.md": "top", "a/AGENTS.md": "saved", "a/x": "1\n", "a/b/AGENTS.md": "caf\xe9", "a/b/y": "", "denied/AGENTS.md": "no", "denied/x": "1\n",
		"out/AGENTS.md": "-> ../../private", "../private": "no", "out/x": "1\n",
		"long/AGENTS.md": strings.Repeat("A rule of some length.\n", 500), "long/x": strings.Repeat("a line of code that is some forty bytes\n", 3000),
	}, rule{agent.ActionRead, "denied/AGENTS.md", agent.Deny})
	f.Instructions = agent.Instructions{Names: []string{"AGENTS.md"}}
	f.open("a/AGENTS.md", "typed")
	read := func(path string) string { return strings.ReplaceAll(f.ok("read", args{"path": path}), f.root, "") }
	f.fails("read", args{"path": "a/x", "offset": 9}, "only 1 line")
	assert.Equal(t, "1: 1\n\n\nInstructions from: /a/AGENTS.md\ntyped", read("a/x"))
	assert.Equal(t, "a/b/y is empty.\n\nInstructions from: /a/b/AGENTS.md\ncafé", read("a/b/y"))
	for _, path := range []string{"a/x", "denied/x", "out/x"} {
		assert.Equal(t, "1: 1\n", read(path))
	}
	long := read("long/x")
	assert.Equal(t, 500, strings.Count(long, "A rule"))
	assert.Less(t, len(long), 50<<10)
	assert.Less(t, strings.Count(long, "\n"), 2000)
	for _, session := range []string{"one", "two"} {
		ctx := agent.WithSession(agent.WithSubagent(t.Context(), "explore"), session)
		assert.Contains(t, f.InstructionsFor(ctx, f.rules, filepath.Join(f.root, "a/x")), "typed")
	}
}
