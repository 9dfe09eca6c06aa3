package opencode

import (
	"context"
	"net/http"
	"strconv"

	"opencode-lsp/agent"
)

func (v v1) providers(ctx context.Context, dir string) (providers []provider, err error) {
	var list struct{ All []struct{ ID, Name string } }
	var special map[string][]struct {
		Type, Label string
		Prompts     []struct {
			Key, Message string
			Options      []struct{ Value, Label string }
			When         loginCondition
		}
	}
	err = v.getAll(ctx, v.dirQuery(dir), map[string]any{"/provider": &list, "/provider/auth": &special})
	for _, listed := range list.All {
		p := provider{id: listed.ID, name: listed.Name}
		for i, m := range special[p.id] {
			method := loginMethod{LoginMethod: agent.LoginMethod{ID: strconv.Itoa(i), Label: m.Label, NeedsKey: m.Type == "api"}}
			for _, prompt := range m.Prompts {
				field := loginField{v2Field: v2Field{Key: prompt.Key, Type: "string", Title: prompt.Message}, Required: true}
				for _, option := range prompt.Options {
					field.Options = append(field.Options, v2Option{Value: option.Value, Label: option.Label})
				}
				if prompt.When.Key != "" {
					field.When = []loginCondition{prompt.When}
				}
				method.fields = append(method.fields, field)
			}
			p.methods = append(p.methods, method)
		}
		if p.methods == nil {
			p.methods = []loginMethod{{LoginMethod: keyMethod}}
		}
		providers = append(providers, p)
	}
	return providers, err
}

func (v v1) saveKey(ctx context.Context, _, provider, key string, answers object) error {
	return v.call(ctx, http.MethodPut, "/auth"+escape(provider), object{"type": "api", "key": key, "metadata": answers}, nil)
}

func (v v1) authorize(ctx context.Context, dir, provider, method string, answers object) (authorization, error) {
	var begun struct{ URL, Instructions, Method string }
	index, _ := strconv.Atoi(method) // providers made it
	path := "/provider" + escape(provider) + "/oauth"
	err := v.post(ctx, path+"/authorize"+v.dirQuery(dir), object{"method": index, "inputs": answers}, &begun)
	finish := func(ctx context.Context, code string) error {
		return v.await(ctx, http.MethodPost, path+"/callback"+v.dirQuery(dir), object{"method": index, "code": code}, nil)
	}
	return authorization{begun.URL, begun.Instructions, begun.Method == "code", finish}, err
}
