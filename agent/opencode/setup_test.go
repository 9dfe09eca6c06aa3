package opencode

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
	"opencode-lsp/internal/xslices"
)

// oneProvider is a configuration whose only model is the scripted one, under another provider's name.
func oneProvider(name string, options object) object {
	options["baseURL"] = shared.llm.URL
	return object{"model": name + "/main", "provider": object{name: object{"npm": "@ai-sdk/openai-compatible", "options": options, "models": object{"main": object{}}}}}
}

func (f *fixture) setenv(entries ...string) { f.opts.Env = append(f.opts.Env, entries...) }

func (f *fixture) serviceIsRunning() bool {
	_, err := f.running(f.ctx)
	return err == nil
}

func TestTheTerminalsModelIsTheDefault(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{ModelURL: shared.llm.URL})
	config := filepath.Join(f.oc.Home, ".config/opencode/opencode.json")
	text, err := os.ReadFile(config)
	require.NoError(t, err)
	write(t, config, strings.Replace(string(text), `"model":"test/main",`, "", 1))
	pick := func(name string) {
		write(t, filepath.Join(f.stateDir(), "model.json"),
			`{"recent":[{"providerID":"gone","modelID":"x"},{"providerID":"test","modelID":"`+name+`"}],"variant":{"test/main":"high"}}`)
	}
	for name, effort := range map[string]string{"other": "", "main": "high"} {
		pick(name)
		job := f.task(say("done"))
		require.Equal(t, "test/"+name, job.succeed().Model)
		require.Equal(t, effort, job.request(0).Effort)
	}
	pick("other")
	chosen, err := f.Check(f.ctx, agent.Request{Dir: f.inOwnWorkspace(map[string]string{"opencode.json": `{"model":"test/main"}`}).dir})
	require.NoError(t, err)
	require.Equal(t, opencodetest.Model, chosen, "the configuration comes first")
}

func TestAnEditorFromTheDesktopGetsTheProfilesKeyAndPath(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{Config: oneProvider("test", object{"apiKey": "{env:PROFILE_KEY}"})})
	write(t, filepath.Join(f.oc.Home, ".profile"), "echo Welcome\nexport PROFILE_KEY='a key=1' PATH='"+filepath.Dir(f.oc.Path)+"':$PATH\n")
	f.setenv("SHELL=/bin/sh", "PATH=/usr/bin:/bin")
	job := f.task(say("done"))
	job.succeed()
	require.Equal(t, "a key=1", job.request(0).Key)
	require.Equal(t, !f.oc.V1, f.serviceIsRunning(), "the terminal shares that service, key and all")
}

func TestNoServiceIsStartedIfDisabledOrUnlikeTheTerminals(t *testing.T) {
	for name, arrange := range map[string]func(*fixture){
		"disabled": func(f *fixture) {
			if !f.oc.V1 {
				require.NoError(f.t, f.oc.Command(f.ctx, "service", "set", "disabled", "true").Run())
			}
		},
		"a broken shell": func(f *fixture) {
			f.setenv("SHELL=" + write(f.t, filepath.Join(f.oc.Home, "shell"), "#!/bin/sh\nexit 1"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := ownFixture(t, opencodetest.Options{ModelURL: shared.llm.URL})
			arrange(f)
			f.requireWorking()
			require.False(t, f.serviceIsRunning())
			f.Close()
			require.Eventually(t, func() bool { pids, err := f.oc.PIDs(); return err == nil && len(pids) == 0 }, timeout, poll)
		})
	}
}

func TestAnotherChannelsServiceIsFound(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"version":"0.0.0-nightly-17236"}`) }))
	defer service.Close()
	home := t.TempDir()
	write(t, filepath.Join(home, ".local/state/opencode/service-nightly.json"), fmt.Sprintf(`{"url":%q,"pid":%d}`, service.URL, os.Getpid()))
	c := New(Options{Env: []string{"HOME=" + home}})
	defer c.Close()
	inst, err := c.running(t.Context())
	require.NoError(t, err)
	require.Equal(t, "2.x", inst.info.Generation)
}

func TestAnInstallThatIsOnNoPathIsFound(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{".opencode", ".bun", ".local", ".linuxbrew"} {
		home := t.TempDir()
		want := write(t, filepath.Join(home, folder, "bin", "opencode"), "#!/bin/sh\n")
		path, err := (&finder{opts: Options{Env: []string{"HOME=" + home}}}).executable()
		require.NoError(t, err)
		require.Equal(t, want, path)
	}
}

func TestOurToolsBypassTheUsersProxy(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{ModelURL: shared.llm.URL})
	var leaked atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		leaked.Store(leaked.Load() || r.URL.Hostname() == "127.0.0.1")
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	f.setenv("HTTP_PROXY="+proxy.URL, "http_proxy="+proxy.URL, "NO_PROXY=example.invalid")
	f.requireWorking()
	require.False(t, leaked.Load())
}

func TestPoliciesThatForbidUsAreNamed(t *testing.T) {
	f := newFixture(t)
	under := func(policies string) *fixture {
		return f.inOwnWorkspace(map[string]string{"opencode.json": `{"experimental":{"policies":[` + policies + `]}}`})
	}
	if f.oc.V1 { // it has no such policies
		f.requireWorking()
		return
	}
	const allowlist = `{"action":"mcp.use","resource":"*","effect":"deny"},{"action":"mcp.use","resource":"docs","effect":"allow"}`
	_, err := under(allowlist).task(say("never")).with(agent.OnlyOurs, fixed("read", "")).run()
	requireSentence(t, err, "mcp.use")
	require.Equal(t, "quick", f.task(say("quick")).succeed().Text)
	under(allowlist + `,{"action":"mcp.use","resource":"editor*","effect":"allow"}`).requireWorking()

	job := under(`{"action":"provider.use","resource":"test","effect":"deny"}`).task(say("never"))
	job.Model = opencodetest.Model
	_, err = job.run()
	requireSentence(t, err, "provider.use")
}

// The OpenCode under test drops these two, which came later.
func TestPoliciesOnAskingAndSavingAreApplied(t *testing.T) {
	cat := catalog{policies: []policy.Rule{
		{Action: "experimental.tool.auto", Resource: "shell:git push *", Effect: "deny"},
		{Action: "experimental.permission.save", Resource: "shell:*", Effect: "deny"},
		{Action: "experimental.permission.save", Resource: "shell:go *", Effect: "allow"},
	}}
	rules := cat.withPolicies(func(string, string) agent.Effect { return agent.Allow })
	require.Equal(t, agent.Ask, rules(agent.ActionShell, "git push"))
	require.Equal(t, agent.Allow, rules(agent.ActionShell, "make"))
	require.Equal(t, agent.Deny, rules(agent.ActionRemember, "shell:make"))
	require.Equal(t, agent.Allow, rules(agent.ActionRemember, "shell:go test"))
}

func TestAQuickActionIsNotWarmed(t *testing.T) {
	f := newFixture(t)
	if f.oc.V1 { // it has no warming
		f.requireWorking()
		return
	}
	f.inOwnWorkspace(map[string]string{"opencode.json": `{"warming":{"interval":"200 millis","duration":"3 seconds"}}`})
	quick, long := f.task(say("quick")), f.task(say("long")).with(agent.Everything)
	session := quick.succeed().Session
	require.Equal(t, "again", f.task(say("again")).after(session).succeed().Text)
	long.succeed()
	require.Contains(t, long.request(2).Prompt(), "keep-alive")
	info, err := f.conn.protocol.session(f.ctx, sessionRef{f.dir, session})
	require.NoError(t, err)
	require.NotEmpty(t, info.parent)
	require.Len(t, quick.route.Requests(), 1)
	cat, err := f.Catalog(f.ctx, f.dir)
	require.NoError(t, err)
	require.Contains(t, strings.Join(cat.Notices, ""), "warming")
}

func TestTheCatalogNamesWhatOpenCodePointsTheModelTo(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{ModelURL: shared.llm.URL})
	skill := write(t, filepath.Join(f.oc.Home, ".config/opencode/skills/tidy/SKILL.md"), "---\nname: tidy\ndescription: Tidies\n---\nSee notes.md")
	f.inOwnWorkspace(map[string]string{"a/AGENTS.md": "Use tabs.", "a/b/CLAUDE.md": "Be brief.", "a/b/x.go": "package x"})
	cat, err := f.Catalog(f.ctx, f.dir)
	require.NoError(t, err)
	require.Len(t, cat.Readable, 2)
	require.Contains(t, cat.Readable, filepath.Dir(skill))

	job := f.task(callTool("read"), say("done")).with(agent.OnlyOurs, fixed("read", strings.Repeat("a line\n", 3000)))
	job.succeed()
	require.Contains(t, job.request(1).Result(), cat.Readable[1]+"/tool_")

	path := filepath.Join(f.dir, "a/b/x.go")
	read := model.Call{Name: "read", Exact: true, Arguments: model.Args{map[bool]string{false: "path", true: "filePath"}[f.oc.V1]: path}}
	native := f.task(model.Reply{Calls: []model.Call{read}}, say("done"))
	f.runInTerminal(native, "build")
	files := cat.Instructions.Files(f.dir, path, func(path string) bool { _, err := os.Stat(path); return err == nil })
	ours := cat.Instructions.Format(files, func(path string) string { text, _ := os.ReadFile(path); return string(text) })
	require.Contains(t, native.request(1).Text(), strings.TrimSpace(ours))
	require.Len(t, files, strings.Count(native.request(1).Text(), "Instructions from:"))
}

func TestTheFreeTierIsNamedWithoutCallingAModel(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{Config: object{"disabled_providers": []string{}}})
	f.setenv("OPENCODE_DISABLE_FREE_MODELS=0")
	_, err := f.Check(f.ctx, agent.Request{Dir: f.dir})
	require.ErrorIs(t, err, agent.ErrFreeTier)
	require.ErrorIs(t, err, agent.ErrSignIn)
	requireSentence(t, err, "free tier")
}

func TestARefusalByTheFreeTierIsNamed(t *testing.T) {
	_, err := newFixture(t).task(model.Reply{Status: http.StatusForbidden, Text: "OpenCode's free tier can only be used from within OpenCode"}).run()
	require.ErrorIs(t, err, agent.ErrFreeTier)
}

func TestAKeyGoesToOpenCodeAndThenWorks(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{Config: oneProvider("302ai", object{})})
	providers, err := f.Providers(f.ctx, f.dir)
	require.NoError(t, err)
	require.Contains(t, wellKnown, providers[0].ID)
	chosen, ok := xslices.First(providers, func(p agent.Provider) bool { return p.ID == "302ai" })
	require.True(t, ok)
	require.True(t, chosen.Methods[0].NeedsKey)
	require.NoError(t, f.SignIn(f.ctx, f.dir, agent.Login{Provider: chosen.ID, Method: chosen.Methods[0].ID, Key: " pasted-key\n"}))
	job := f.task(say("done"))
	job.succeed()
	require.Equal(t, "pasted-key", job.request(0).Key)
}

// OpenCode is a mock here, since the real one would reach out to the provider.
func TestSigningInWithABrowser(t *testing.T) {
	t.Parallel()
	const form = `[{"key":"kind","type":"string","title":"Which?","options":[{"value":"p","label":"Public"}]},` +
		`{"key":"host","type":"string","title":"Never","when":[{"key":"kind","op":"eq","value":"e"}]}]`
	for version, routes := range map[string]map[string]string{
		"2.2.5": {
			"/api/info":                                     `{"version":"2.2.5"}`,
			"/api/integration":                              `{"data":[{"id":"hub","methods":[{"type":"oauth","id":"0","form":` + form + `}]}]}`,
			"/api/integration/hub/connect/oauth":            `{"data":{"attemptID":"a","url":"page","mode":"code"}}`,
			"/api/integration/hub/connect/oauth/a/complete": `{}`,
			"/api/integration/hub/connect/oauth/a":          `{"data":{"status":"complete"}}`,
		},
		"1.19.5": {
			"/global/health": `{"version":"1.19.5"}`, "/provider": `{"all":[{"id":"hub"}]}`,
			"/provider/auth":                `{"hub":[{"type":"oauth","prompts":[{"key":"kind","message":"Which?","options":[{"value":"p","label":"Public"}]}]}]}`,
			"/provider/hub/oauth/authorize": `{"url":"page","method":"code"}`, "/provider/hub/oauth/callback": `true`,
		},
	} {
		bodies := make(chan string, 8)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body := json.RawMessage(nil); json.NewDecoder(r.Body).Decode(&body) == nil {
				bodies <- string(body)
			}
			if fmt.Fprint(w, routes[r.URL.Path]); strings.HasSuffix(r.URL.Path, "/event") {
				fmt.Fprint(w, "data: {}\n\n")
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}
		}))
		c := New(Options{URL: server.URL, Env: []string{}})
		var shown []string
		require.NoError(t, c.SignIn(t.Context(), "/w", agent.Login{
			Provider: "hub", Method: "0",
			Open: func(_ context.Context, url, _ string) error { shown = append(shown, url); return nil },
			Answer: func(_ context.Context, q agent.Question) ([]string, error) {
				shown = append(shown, q.Text)
				return append(slices.Clone(q.Options), "1234")[:1], nil
			},
		}), version)
		require.Equal(t, []string{"Which?", "page", "Paste the code from the page"}, shown)
		require.Contains(t, <-bodies, `{"kind":"p"}`)
		require.Contains(t, <-bodies, `"code":"1234"`)
		c.Close()
		server.Close()
	}
}

func TestFromNothingInstalledToARun(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{ModelURL: shared.llm.URL})
	bin := filepath.Join(f.oc.Home, "node/bin")
	f.setenv("PATH="+bin+":/usr/bin:/bin", "SHELL="+write(t, filepath.Join(f.oc.Home, "shell"), "#!/bin/sh\nexec /bin/sh -c \"$4\""))
	npm := write(t, filepath.Join(bin, "npm"), "#!/bin/sh\necho 'npm error code EACCES' >&2; echo see the log; exit 1")
	_, err := f.task(say("never")).run()
	require.ErrorIs(t, err, agent.ErrNotInstalled)

	command, err := f.InstallCommand(f.ctx)
	require.NoError(t, err)
	require.Equal(t, []string{npm, "install", "-g", "@opencode/cli"}, command)
	requireSentence(t, f.Install(f.ctx, []string{"true"}), "has changed")
	requireSentence(t, f.Install(f.ctx, command), "EACCES")
	write(t, npm, fmt.Sprintf("#!/bin/sh\nln -s '%s' '%s/opencode'", f.oc.Path, bin))
	require.NoError(t, f.Install(f.ctx, command))
	f.requireWorking()
}
