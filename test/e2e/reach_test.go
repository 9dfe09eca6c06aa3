package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

func search(pattern, path string) model.Reply {
	return model.Use("grep", model.Args{"pattern": pattern, "path": path})
}

// allSent returns the latest request of a route, which repeats the earlier ones.
func allSent(route *model.Route) string {
	requests := route.Requests()
	return requests[len(requests)-1].Text()
}

func TestCoreIgnoredSecretsAreSentOnlyAfterAYes(t *testing.T) {
	t.Parallel()
	u := launch(t, testenv.Setup{Git: true, Files: shop(".gitignore", ".npmrc\n.envrc\ncredentials.json\nnotes.txt\n",
		".npmrc", "_authToken=hush-1\n", ".envrc", "export A=hush-2\n", "credentials.json", `{"a": "hush-3"}`, "notes.txt", "hush-4\n")})
	b := u.Open("shop.go")
	u.Open("notes.txt")
	envrc := u.Open(".envrc")
	route := u.Script(search("hush", ""), search("hush", ".npmrc"), read(".npmrc"), read(".envrc"), read("credentials.json"), say("Done."))
	b.At("Half").Run("agent", "look around")
	answer(t, u, b, ".npmrc", "Reject")
	answer(t, u, b, ".envrc", "Reject")
	require.Contains(t, answer(t, u, b, "credentials.json", "Allow once"), "Git ignores it")
	u.AwaitEnd()
	require.Equal(t, []string{"hush-3"}, regexp.MustCompile(`hush-\d`).FindAllString(allSent(route), -1))

	route = u.Script(say("An answer."))
	envrc.Select("export").Run("explain", "")
	answer(t, u, envrc, ".envrc", "Reject")
	require.Contains(t, u.AwaitEnd().End, "did not allow")
	require.Empty(t, route.Requests())
}

func TestCoreARuleHoldsUnderEachNameThatAFileIsOpenedBy(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Files: shop("vault/a.txt", "hush\n", "plain.txt", "hush\n", "../outside/b.txt", "hush\n", "locked.txt", "hush\n", "docs/keep", "",
		"opencode.json", `{"permission": {"read": {"*vault/*": "deny"}, "edit": {"*locked.txt": "deny"}}}`)})
	for link, target := range map[string]string{
		"docs/a.txt": "../vault/a.txt", "vault/plain.txt": "../plain.txt", "vault/b.txt": "../../outside/b.txt", "docs/open.txt": "../locked.txt",
	} {
		require.NoError(t, os.Symlink(target, u.Path(link)))
	}
	route := u.Launch().Script(replacement("changed"))
	u.Open("vault/a.txt")
	u.Open("locked.txt")
	for _, name := range []string{"docs/a.txt", "vault/plain.txt", "vault/b.txt", "docs/open.txt"} {
		u.Open(name).Select("hush").Run("edit", "change it")
		require.Contains(t, u.AwaitEnd().End, "rules deny", name)
	}
	older := map[string]any{"uri": "git:" + u.Path("vault/a.txt") + "?HEAD", "languageId": "plaintext", "version": 1, "text": "hush\n"}
	u.Notify("textDocument/didOpen", map[string]any{"textDocument": older})
	u.Run("explain", map[string]any{"uri": older["uri"], "range": editor.Range{End: editor.Position{Character: 4}}})
	require.Contains(t, u.AwaitEnd().End, "rules deny")
	u.Open("shop.go").At("Half").Run("explain", "compare with @plain.txt")
	require.Contains(t, u.AwaitEnd().End, "rules deny")
	require.Empty(t, route.Requests())

	u.Open("docs/open.txt").Select("hush").Run("explain", "")
	u.AwaitEnd()
	require.Contains(t, allSent(route), "hush")
}

func TestCoreReviewSeesSubmodulesAndOtherEncodingsButNothingIgnored(t *testing.T) {
	t.Parallel()
	wide := func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" }
	u := newUser(t, shared, testenv.Setup{Git: true, Files: shop(".gitignore", "[[:digit:]]*\n", "latin.txt", "caf\xe9 1\n", "wide.sql", wide("SELECT 1\r\n"), "../library/lib.go", "package old\n")})
	u.Git("-C", "../library", "init")
	u.Git("-C", "../library", "add", ".")
	u.Git("-C", "../library", "commit", "--message", "Start")
	u.Git("-c", "protocol.file.allow=always", "submodule", "add", filepath.Join(u.Home, "library"), "lib")
	u.Git("commit", "--message", "Add the library")
	for name, content := range map[string]string{"lib/lib.go": "package changed\n", "latin.txt": "caf\xe9 2\n", "wide.sql": wide("SELECT 2\r\n"), "1.txt": "hush\n", "logo.png": "\x00"} {
		u.Write(name, content)
	}
	route := u.Launch().Script(search("SELECT|café", ""), model.Use("finding", model.Args{"path": "latin.txt", "line": 1, "message": "Too many."}), say("Done."))
	u.Run("review")
	u.AwaitTold("Left out as binary: logo.png")
	require.Contains(t, u.AwaitEnd().End, "1 finding in latin.txt")
	for _, want := range []string{"+++ b/lib/lib.go\n@@ -1 +1 @@\n-package old\n+package changed\n", "-café 1\n+café 2\n", "-SELECT 1\n+SELECT 2\n", "latin.txt:1: café 2\nwide.sql:1: SELECT 2"} {
		require.Contains(t, allSent(route), want)
	}
	require.NotContains(t, allSent(route), "hush")
	latin := u.OpenUnsaved(u.Path("latin.txt"), "café 2\n")
	latin.AwaitMark("Too many.")
	u.Script(edit("latin.txt", "2", "3"), say("Done."))
	latin.At("2").Run("agent", "add one")
	latin.AwaitText("café 3\n")
}

func TestCoreAMentionReachesEveryWorkspaceFolder(t *testing.T) {
	t.Parallel()
	u := launch(t, testenv.Setup{Files: shop("../api/routes.go", "saved\n", "../api/types.go", "one\nsecond line\n", "../api/latin.txt", "caf\xe9\n", "../api/only.go", "only there\n",
		"../api/vault.txt", "hush\n", "../api/.env", "hush\n", "../api/opencode.json", `{"permission": {"read": {"*vault.txt": "deny"}}}`, "../private.txt", "hush\n")})
	api := filepath.Join(u.Home, "api")
	u.ChangeFolders([]string{api}, nil)
	u.Open(filepath.Join(api, "routes.go")).Replace("saved", "typed in api")
	b := u.Open("shop.go")
	route := u.Script(say("An answer."))
	b.At("Half").Run("explain", "see @api/routes.go, @../api/types.go:2, @"+api+"/latin.txt, @only.go, @../private.txt and @nobody")
	u.AwaitTold("../private.txt was not sent", "outside")
	u.AwaitEnd()
	for _, want := range []string{"typed in api", ">\nsecond line\n<", "café", "only there"} {
		require.Contains(t, allSent(route), want)
	}
	b.At("Half").Run("explain", "see @api/vault.txt")
	require.Contains(t, u.AwaitEnd().End, "rules deny")
	b.At("Half").Run("explain", "see @api/.env")
	answer(t, u, b, ".env", "Reject")
	u.AwaitEnd()
	require.Len(t, route.Requests(), 1)
	require.NotContains(t, allSent(route), "hush")
}

func TestCoreASubfoldersInstructionsAreSent(t *testing.T) {
	t.Parallel()
	u, top := openShop(t, editor.Options{}, "AGENTS.md", "Rule of the root.", "a/AGENTS.md", "Rule of a.", "a/b/AGENTS.md", "Rule of b.", "a/b/shop.go", source,
		"c/AGENTS.md", "Rule of c.", "c/x.txt", "x\n", "c/y.txt", "y\n", "d/AGENTS.md", "Rule of d.")
	rules := func(route *model.Route) []string {
		return regexp.MustCompile(`Rule of [\w ]+`).FindAllString(allSent(route), -1)
	}
	b := u.Open("a/b/shop.go")
	route := u.Script(replacement(newTotal))
	b.At("Total(").Run("refactor", "")
	u.AwaitEnd()
	require.Equal(t, refactored, b.Text())
	require.Equal(t, []string{"Rule of the root", "Rule of b", "Rule of a"}, rules(route))

	route = u.Script(say("An answer."))
	top.At("Half").Run("explain", "compare with @c/x.txt")
	u.AwaitEnd()
	require.Equal(t, []string{"Rule of the root", "Rule of c"}, rules(route))

	route = u.Handle(model.Sequence(read("a/b/shop.go"), read("c/x.txt"), read("c/y.txt"), say("Done.")))
	b.At("Half").Run("agent", "look around")
	u.AwaitEnd()
	require.Len(t, route.Requests(), 4)
	require.Equal(t, []string{"Rule of the root", "Rule of b", "Rule of a", "Rule of c"}, rules(route))
}

func TestCoreAGlobalSkillsFilesAndSavedOutputCanBeRead(t *testing.T) {
	t.Parallel()
	env := ownEnv(t)
	skill := filepath.Join(env.OpenCode.Home, ".config", "opencode", "skills", "tidy")
	projecttest.Write(t, skill, testenv.Files{
		"SKILL.md": "---\nname: tidy\ndescription: Tidies\n---\nSee notes.md.\n" + strings.Repeat("A step.\n", 10_000) + "The last step.\n",
		"notes.md": "Sort the imports.\n", "vault.md": "hush\n",
	})
	require.NoError(t, env.Start())
	u := newUser(t, env, testenv.Setup{Files: shop("opencode.json", `{"permission": {"read": {"*vault.md": "deny"}}}`)}).Launch()
	b := u.Open("shop.go")
	steps := 0
	route := u.Handle(func(r model.Request) model.Reply {
		saved := regexp.MustCompile(`/\S+/tool-output/tool_\w+`).FindString(r.Text())
		steps++
		return []model.Reply{
			model.Use("skill", model.Args{"name": "tidy", "id": "tidy"}), read(skill + "/notes.md"), search("imports|hush", skill), search("last step", saved),
			model.Use("read", model.Args{"path": saved, "offset": 9000, "limit": 1}), read(skill + "/vault.md"), write(skill+"/new.md", "x"),
			read(filepath.Join(skill, "..", "..", "opencode.json")), say("Done."),
		}[min(steps-1, 8)]
	})
	b.At("Half").Run("agent", "tidy up")
	u.AwaitEnd()
	require.Len(t, route.Requests(), 9)
	if !env.OpenCode.V1 {
		require.Equal(t, 1, strings.Count(route.Requests()[0].Text(), "<skill>"), "only the user's skills are listed")
	}
	for i, want := range []string{"tool-output", "1: Sort the imports.", "notes.md:1: Sort", ": The last step.", "9000: A step.", "rules deny", "outside the workspace", "outside the workspace"} {
		messages := route.Requests()[i+1].Messages
		require.Contains(t, messages[len(messages)-1].Text, want)
	}
	require.NotContains(t, allSent(route), ": hush")
	require.Empty(t, u.State().Prompts)
}

func TestCoreOurPromptOverrulesThatOfAModelsFamily(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Settings: testenv.Settings{"model": "test/kimi-k2"}},
		"opencode.json", `{"provider": {"test": {"npm": "@ai-sdk/openai-compatible", "models": {"kimi-k2": {}}}}}`)
	route := u.Script(replacement(newTotal))
	b.At("Total(").Run("refactor", "")
	u.AwaitEnd()
	require.Regexp(t, `(?s)NOT saved to the file system.*saves the code that you reply with.*this message holds`, allSent(route))
}
