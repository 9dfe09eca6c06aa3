package opencode

import (
	"cmp"
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/safe"
)

func (v v1) servers(ctx context.Context, dir string) (servers []agent.Server, err error) {
	var states map[string]mcpStatus
	err = v.get(ctx, "/mcp"+v.dirQuery(dir), &states)
	for name, state := range states {
		servers = append(servers, state.server(name))
	}
	return servers, err
}

// configFiles follows 1.x's own search, of which its API tells only the ends.
func (v v1) configFiles(ctx context.Context, dir string, getenv func(string) string) (folder string, paths []string, err error) {
	var places struct{ Home, Config, Worktree string }
	if err := v.get(ctx, "/path"+v.dirQuery(dir), &places); err != nil || places.Config == "" {
		return "", nil, cmp.Or(err, errUnreadable)
	}
	var project []string
	for at := dir; ; at = filepath.Dir(at) {
		if project = slices.Concat(configNames(at), project, configNames(filepath.Join(at, ".opencode"))); at == places.Worktree || at == filepath.Dir(at) {
			break
		}
	}
	return places.Config, slices.Concat(
		[]string{filepath.Join(places.Config, "config.json")}, configNames(places.Config), []string{getenv("OPENCODE_CONFIG")},
		project, configNames(filepath.Join(places.Home, ".opencode")), configNames(getenv("OPENCODE_CONFIG_DIR")),
	), nil
}

func (v v1) start(ctx context.Context, dir, name string, config object) error {
	return v.post(ctx, "/mcp"+v.dirQuery(dir), object{"name": name, "config": config}, nil)
}

func (v v1) toggle(ctx context.Context, dir, name, verb string) error {
	return v.post(ctx, "/mcp"+escape(name)+"/"+verb+v.dirQuery(dir), nil, nil)
}

// signInServer leaves the browser to OpenCode: its callback takes only an attempt whose page it has opened itself.
func (v v1) signInServer(ctx context.Context, dir, name string, open opener) error {
	if err := open(ctx, "", "OpenCode 1 opens the page in a browser itself. If none opens, cancel, and run `opencode mcp auth` in a terminal."); err != nil {
		return err
	}
	var state mcpStatus
	if err := v.await(ctx, http.MethodPost, "/mcp"+escape(name)+"/auth/authenticate"+v.dirQuery(dir), nil, &state); err != nil || state.Status == agent.ServerConnected {
		return err
	}
	return errRefused
}

// A v1Charge is what a message cost.
type v1Charge struct {
	billing
	v1Model
	Time struct{ Created, Completed int64 }
}

// spending adds up messages, as 1.x has no totals. It keeps to one folder: to read
// another's sessions, OpenCode would load that project and run its plugins.
func (v v1) spending(ctx context.Context, dir string, since []time.Time) ([]agent.Spending, error) {
	var sessions []struct{ ID string }
	start := strconv.FormatInt(slices.MinFunc(since, time.Time.Compare).UnixMilli(), 10)
	if err := v.get(ctx, "/session"+v.dirQuery(dir)+"&limit=1000000&start="+start, &sessions); err != nil {
		return nil, err
	}
	messages := make([][]struct{ Info v1Charge }, len(sessions))
	var group safe.Group
	group.SetLimit(4)
	for i, s := range sessions {
		group.Go(func() error { return v.get(ctx, v.sessionPath(sessionRef{dir, s.ID}, "/message"), &messages[i]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	periods := slices.Repeat([]agent.Spending{{OnlyDir: true}}, len(since))
	counted := map[v1Charge]bool{} // a fork has copies of its parent's messages
	for _, m := range slices.Concat(messages...) {
		for i, from := range since {
			if !counted[m.Info] && m.Info.Time.Created >= from.UnixMilli() {
				m.Info.addTo(&periods[i], m.Info.String())
			}
		}
		counted[m.Info] = true
	}
	return periods, nil
}

func (v1) quotas(context.Context, string) ([]agent.Quota, error) { return nil, nil }
