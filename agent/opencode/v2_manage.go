package opencode

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

type v2Server struct {
	Name, IntegrationID string
	Status              mcpStatus
}

func (v v2) mcpList(ctx context.Context, dir string) ([]v2Server, error) {
	var list data[[]v2Server]
	err := v.get(ctx, "/api/mcp"+v.dirQuery(dir), &list)
	return list.Data, err
}

func (v v2) servers(ctx context.Context, dir string) ([]agent.Server, error) {
	list, err := v.mcpList(ctx, dir)
	return xslices.Map(list, func(s v2Server) agent.Server { return s.Status.server(s.Name) }), err
}

func (v v2) configFiles(ctx context.Context, dir string, _ func(string) string) (folder string, paths []string, err error) {
	var sources []struct{ Type, Path string }
	err = v.get(ctx, "/api/config"+v.dirQuery(dir), &sources)
	for _, source := range sources {
		switch source.Type {
		case "directory":
			folder = cmp.Or(folder, source.Path)
		case "document":
			paths = append(paths, source.Path)
		}
	}
	if err == nil && folder == "" {
		err = errUnreadable
	}
	return folder, paths, err
}

func (v v2) start(ctx context.Context, dir, name string, config object) error {
	return v.call(ctx, http.MethodPut, "/api/experimental/mcp"+escape(name)+v.dirQuery(dir), object{"config": config}, nil)
}

func (v v2) toggle(ctx context.Context, dir, name, verb string) error {
	return v.post(ctx, "/api/experimental/mcp"+escape(name)+"/"+verb+v.dirQuery(dir), nil, nil)
}

// signInServer goes as for a provider: each server that can sign in is an integration with one method.
func (v v2) signInServer(ctx context.Context, dir, name string, open opener) error {
	list, err := v.mcpList(ctx, dir)
	server, _ := xslices.First(list, func(s v2Server) bool { return s.Name == name })
	if err != nil || server.IntegrationID == "" {
		return cmp.Or(err, errNoSignIn)
	}
	var integration data[struct{ Methods []struct{ ID string } }]
	if err := v.get(ctx, "/api/integration"+escape(server.IntegrationID)+v.dirQuery(dir), &integration); err != nil || len(integration.Data.Methods) == 0 {
		return cmp.Or(err, errNoSignIn)
	}
	auth, err := v.authorize(ctx, dir, server.IntegrationID, integration.Data.Methods[0].ID, object{})
	if err == nil {
		err = auth.complete(ctx, agent.Login{Open: open})
	}
	if err == nil && server.Status.Status == agent.ServerDisabled { // any other connects by itself
		err = v.toggle(ctx, dir, name, "connect")
	}
	return err
}

func (v v2) spending(ctx context.Context, _ string, since []time.Time) ([]agent.Spending, error) {
	periods := make([]agent.Spending, len(since))
	for i, from := range since {
		var stats data[struct {
			Models []struct {
				billing
				Model modelRef
			}
		}]
		query := url.Values{"from": {strconv.FormatInt(from.UnixMilli(), 10)}, "tools": {"none"}}
		if err := v.get(ctx, "/api/experimental/session/stats?"+query.Encode(), &stats); err != nil {
			return nil, err
		}
		for _, row := range stats.Data.Models { // one for each variant
			row.addTo(&periods[i], row.Model.String())
		}
	}
	return periods, nil
}

type v2Allowance struct {
	Percent, ResetsAt float64
	Limited           bool
}

type v2Budget struct {
	Limit, Spent, ResetsAt float64
	Scope, Per, Coverage   string
	Models                 []v2BudgetModel
}

type v2BudgetModel struct {
	Name  string
	Spent float64
}

func (v v2) quotas(ctx context.Context, dir string) (quotas []agent.Quota, err error) {
	var limits data[struct {
		Go      *struct{ Rolling, Weekly, Monthly v2Allowance }
		Budgets []v2Budget
	}]
	err = v.get(ctx, "/api/experimental/usage/limits"+v.dirQuery(dir), &limits)
	switch {
	case errors.Is(err, errNotFound), errors.Is(err, errUnreadable): // 2.1 has no such route
		return nil, nil
	case errors.Is(err, errRefused):
		return nil, errors.New("OpenCode could not get your quota from its Console; try again later.")
	}
	if plan := limits.Data.Go; plan != nil {
		quotas = []agent.Quota{plan.Rolling.quota("rolling"), plan.Weekly.quota("weekly"), plan.Monthly.quota("monthly")}
	}
	for _, budget := range limits.Data.Budgets {
		quotas = append(quotas, budget.quotas()...)
	}
	return quotas, err
}

func (a v2Allowance) quota(period string) agent.Quota {
	if a.Limited {
		a.Percent = 100
	}
	return agent.Quota{Name: "OpenCode Go's " + period + " allowance", Used: min(1, a.Percent/100), Resets: time.UnixMilli(int64(a.ResetsAt))}
}

// quotas returns one for a budget or, if it holds for each of its models apart, one for each that has been used.
func (b v2Budget) quotas() (quotas []agent.Quota) {
	add := func(what string, spent float64) {
		q := agent.Quota{Name: "Your budget for " + what, Used: 1, Dollars: b.Limit, Resets: time.UnixMilli(int64(b.ResetsAt))}
		if b.Scope == "combined" {
			q.Name = "The shared budget for " + what
		}
		if spent < b.Limit {
			q.Used = spent / b.Limit
		}
		quotas = append(quotas, q)
	}
	switch {
	case b.Coverage == "all":
		add("all Console models", b.Spent)
	case b.Per == "model":
		for _, m := range b.Models {
			if m.Spent > 0 {
				add(m.Name, m.Spent)
			}
		}
	default:
		add(phrase.List(xslices.Map(b.Models, func(m v2BudgetModel) string { return m.Name })), b.Spent)
	}
	return quotas
}
