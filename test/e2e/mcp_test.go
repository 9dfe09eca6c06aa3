package e2e_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// localServer is an MCP server with no tools. It notes its arguments and a variable beside itself.
const localServer = `printf '%s\n' "$KEY" "$@" > "$0.args"
while read -r line; do
	id=$(printf '%s' "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) echo '{"jsonrpc":"2.0","id":'$id',"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"l","version":"1"}}}' ;;
	*'"tools/list"'*) echo '{"jsonrpc":"2.0","id":'$id',"result":{"tools":[]}}' ;;
	*'"id"'*) echo '{"jsonrpc":"2.0","id":'$id',"error":{"code":-32601,"message":"no"}}' ;;
	esac
done
`

// remoteServers serves MCP at /open, and at /locked for those who have signed in with OAuth.
func remoteServers(t *testing.T) string {
	server, token, mux := mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, nil), rand.Text(), http.NewServeMux()
	mcp.AddTool(server, &mcp.Tool{Name: "forecast"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{}, nil, nil
	})
	tools, web := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}), httptest.NewServer(mux)
	t.Cleanup(web.Close)
	mux.Handle("/open", tools)
	mux.HandleFunc("/locked", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+token {
			tools.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+web.URL+`/.well-known/oauth-protected-resource/locked"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	serveJSON(mux, "/.well-known/oauth-protected-resource/locked", model.Args{"resource": web.URL + "/locked", "authorization_servers": []string{web.URL}})
	serveJSON(mux, "/.well-known/oauth-authorization-server", model.Args{
		"issuer": web.URL, "authorization_endpoint": web.URL + "/authorize", "token_endpoint": web.URL + "/token", "registration_endpoint": web.URL + "/register",
		"response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
	})
	serveJSON(mux, "/register", model.Args{"client_id": "client", "redirect_uris": []string{}})
	serveJSON(mux, "/token", model.Args{"access_token": token, "token_type": "Bearer"})
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {"c"}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	})
	return web.URL
}

func serveJSON(mux *http.ServeMux, pattern string, body any) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // a client that has gone needs no answer
	})
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestMCPServersAreManagedFromTheEditorAndSurviveARestart(t *testing.T) {
	t.Parallel()
	env, remote := ownEnv(t), remoteServers(t)
	// 1.x opens a sign-in's page itself, and its callback has a fixed port unless it is given one.
	bin, free := t.TempDir(), httptest.NewServer(nil)
	free.Close()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "xdg-open"), []byte("#!/bin/sh\nprintf %s \"$1\" > \"$0.new\"; mv \"$0.new\" \"$0.url\"\n"), 0o700))
	path := "PATH=" + strings.Join([]string{bin, filepath.Dir(env.OpenCode.Path), os.Getenv("PATH")}, string(os.PathListSeparator))
	u := newUser(t, env, testenv.Setup{Editor: editor.Options{Profile: editor.Helix}, Env: []string{path}, Files: shop(
		"server.sh", localServer,
		"opencode.json", `{"mcp": {"theirs": {"type": "remote", "url": "`+remote+`/open"}}}`,
	)})
	mine := filepath.Join(u.Home, "dotfiles", "opencode.jsonc")
	original := "\uFEFF" + strings.ReplaceAll(fmt.Sprintf(`{
	"$schema": "https://opencode.ai/config.json",
	// My servers.
	"mcp": {
		"tracker": {"type": "remote", "url": "%s/locked", "oauth": {"callbackPort": %d}}, // work
	},
}
`, remote, free.Listener.Addr().(*net.TCPAddr).Port), "\n", "\r\n")
	u.Write(mine, original)
	link := filepath.Join(filepath.Dir(u.SettingsFile()), "opencode.jsonc")
	require.NoError(t, os.Symlink(mine, link))
	b := u.Launch().Open("shop.go")
	run := func(instruction string, told ...string) {
		t.Helper()
		before := len(u.State().Messages)
		u.Run("mcp", instruction)
		u.Await(fmt.Sprintf("a message that says %q", told), func(s editor.State) bool {
			return slices.ContainsFunc(s.Messages[before:], func(m editor.Message) bool {
				return !slices.ContainsFunc(told, func(words string) bool { return !strings.Contains(m.Text, words) })
			})
		})
	}

	t.Log("adding, by arguments")
	run("add weather "+remote+"/open", "weather: connected", link)
	run("add local KEY=hunter2 sh "+u.Path("server.sh")+` "a b" '$(c)' {env:HOME}`, "local: connected")
	run("add broken no-such-program --key hunter2", "broken: failed, as its program was not found")
	run("add weather "+remote+"/open", "already")
	run("add editor01234567 true", "reserved")
	require.Contains(t, contentOf(t, mine), "// work\r\n\t\t\"weather\": {\r\n\t\t\t\"type\": \"remote\",\r\n")

	t.Log("for now, and for good")
	run("disconnect theirs", "theirs: disconnected", "until OpenCode restarts")
	run("connect theirs", "theirs: connected")
	run("remove theirs", "The project defines", u.Path("opencode.json"))
	run("disable broken", "broken: disconnected", link)

	t.Log("signing in, by code actions")
	b.At("Half").Run("mcp", "")
	b.AwaitMark("MCP servers").Actions().Click("tracker: needs you to sign in")
	b.AwaitMark("It is yours").Actions().Click("Sign in to tracker")
	var page string
	if env.OpenCode.V1 {
		require.Eventually(t, func() bool { _, err := os.Stat(filepath.Join(bin, "xdg-open.url")); return err == nil }, patience, patience/1000)
		page = contentOf(t, filepath.Join(bin, "xdg-open.url"))
	} else {
		page = u.Await("the browser", func(s editor.State) bool { return len(s.Browsed) > 0 }).Browsed[0]
	}
	require.True(t, strings.HasPrefix(page, remote+"/authorize?"), page)
	visit, err := http.Get(page)
	require.NoError(t, err)
	require.NoError(t, visit.Body.Close())
	u.AwaitTold("tracker: connected")
	require.NotContains(t, strings.Join(u.State().Told(), "\n"), "hunter2")

	t.Log("a restart")
	require.NoError(t, u.Close())
	require.NoError(t, env.OpenCode.Kill())
	require.NoError(t, os.Remove(u.Path("server.sh.args")))
	b = u.Launch().Open("shop.go")
	status := ": connecting"
	for strings.Contains(status, ": connecting") {
		shown := len(u.State().Shown)
		u.Run("status")
		s := u.Await("the status", func(s editor.State) bool { return len(s.Shown) > shown && s.Buffers[s.Shown[shown]] != "" })
		status = s.Buffers[s.Shown[shown]]
	}
	for _, line := range []string{"broken: disconnected\n", "local: connected\n", "theirs: connected · defined by the project\n", "tracker: connected\n", "weather: connected\n"} {
		require.Contains(t, status, line)
	}
	require.Equal(t, "hunter2\na b\n$(c)\n{env:HOME}\n", contentOf(t, u.Path("server.sh.args")))

	t.Log("removing, while our own tools are there")
	hold := make(chan struct{})
	route := u.Script(model.Reply{Text: "Looking.", Hold: hold})
	b.At("Half").Run("agent", "look")
	ours, _, _ := strings.Cut(bridged(u.AwaitRequest(route, 0).Tools, "read")[0], "_")
	run("remove "+ours, "There is no MCP server of that name")
	run("enable broken", "broken: failed")
	run("remove broken", "broken is removed")
	b.At("Half").Run("mcp", "")
	menu := b.AwaitMark("MCP servers").Actions()
	require.False(t, menu.Has(ours), menu.Titles())
	menu.Click("local: connected")
	b.AwaitMark("It is yours").Actions().Click("Remove local")
	b.AwaitMark("and its settings").Actions().Click("Remove it")
	u.AwaitTold("local is removed")
	close(hold)
	u.AwaitShown("Looking.")
	run("remove weather", "weather is removed")
	run("connect weather", "There is no MCP server of that name")
	require.Equal(t, original, contentOf(t, link))
	require.Equal(t, original, contentOf(t, mine))
}

func TestAddingAnMCPServerAsksForWhatItNeeds(t *testing.T) {
	t.Parallel()
	env, remote := ownEnv(t), remoteServers(t)
	custom := filepath.Join(env.OpenCode.Home, "custom.json")
	u := newUser(t, env, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode, Extensions: []string{"ask", "page"}}, Env: []string{"OPENCODE_CONFIG=" + custom}})
	u.Write(custom, `{"mcp": {}}`)
	at := u.Launch().Open("shop.go").At("Half")
	at.Run("status", "")
	u.AwaitShown("## MCP servers\n\nNone.")
	at.Run("mcp", "")
	u.Answer(u.AwaitPrompt("MCP servers"), "Add a server…")
	u.Answer(u.AwaitPrompt("be called"), "weather")
	u.Answer(u.AwaitPrompt("its URL"), remote+"/open")
	u.AwaitTold("weather: connected", custom)
	require.Contains(t, contentOf(t, custom), remote)
	u.Await("the status to be up to date", func(s editor.State) bool {
		return strings.Contains(s.Pages[len(s.Pages)-1].Text, "- weather: connected")
	})
}
