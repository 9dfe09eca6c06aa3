package opencode

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"opencode-lsp/agent"
)

func (v v2) providers(ctx context.Context, dir string) (providers []provider, err error) {
	var list data[[]struct {
		ID, Name string
		Metadata struct{ Source string }
		Methods  []struct {
			ID, Type, Label string
			Form            []loginField
		}
	}]
	err = v.get(ctx, "/api/integration"+v.dirQuery(dir), &list)
	for _, integration := range list.Data {
		p := provider{id: integration.ID, name: integration.Name}
		for _, m := range integration.Methods {
			switch m.Type { // the others use a variable, or another program's sign-in
			case "key":
				p.methods = append(p.methods, loginMethod{agent.LoginMethod{ID: keyMethod.ID, Label: cmp.Or(m.Label, keyMethod.Label), NeedsKey: true}, m.Form})
			case "oauth":
				p.methods = append(p.methods, loginMethod{agent.LoginMethod{ID: m.ID, Label: m.Label}, m.Form})
			}
		}
		if integration.Metadata.Source != "mcp" {
			providers = append(providers, p)
		}
	}
	return providers, err
}

func (v2) connectPath(provider string) string {
	return "/api/integration" + escape(provider) + "/connect"
}

func (v v2) saveKey(ctx context.Context, dir, provider, key string, answers object) error {
	return v.post(ctx, v.connectPath(provider)+"/key"+v.dirQuery(dir), object{"key": key, "answer": answers}, nil)
}

func (v v2) authorize(ctx context.Context, dir, provider, method string, answers object) (authorization, error) {
	var begun data[struct{ AttemptID, URL, Instructions, Mode string }]
	path, query := v.connectPath(provider)+"/oauth", v.dirQuery(dir)
	err := v.post(ctx, path+query, object{"methodID": method, "answer": answers}, &begun)
	path += escape(begun.Data.AttemptID)
	finish := func(ctx context.Context, code string) (err error) {
		if code != "" {
			err = v.post(ctx, path+"/complete"+query, object{"code": code}, nil)
		}
		for err == nil {
			var attempt data[struct{ Status, Message string }]
			switch err = v.get(ctx, path+query, &attempt); {
			case err != nil:
			case attempt.Data.Status == "complete":
				return nil
			case attempt.Data.Status == "pending":
				err = sleep(ctx, 3*retryPause)
			default:
				return signInFailed(cmp.Or(attempt.Data.Message, attempt.Data.Status))
			}
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = v.call(ctx, http.MethodDelete, path+query, nil, nil) // or else it expires
		return err
	}
	return authorization{begun.Data.URL, begun.Data.Instructions, begun.Data.Mode == "code", finish}, err
}
