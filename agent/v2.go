package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"opencode-lsp/internal/text"
)

// v2 speaks to OpenCode 2.x.
type v2 struct{ *api }

// data is the envelope of its answers.
type data[T any] struct{ Data T }

func (v2) traits() traits {
	return traits{
		generation: "2.x", events: "/api/event", namesCallers: true, settle: 150 * time.Millisecond,
		// The tools named opencode_* can move the session, make worktrees and schedule commands.
		native: []string{"read", "edit", "grep", "glob", "shell", "opencode_*"},
	}
}

func (v2) in(dir string) string {
	return "?" + url.Values{"location[directory]": {dir}}.Encode()
}

func (v2) at(p place) string { return "/api/session" + escape(p.session) }

type v2Config []struct {
	Type, Path string
	Info       struct {
		Commands map[string]struct{ Template string }
		Policies []rule
	}
}

func (v v2) catalog(ctx context.Context, dir string) (*catalog, error) {
	var agents data[[]struct {
		ID, Description, Mode string
		Hidden                bool
		Model                 modelRef
		Permissions           []rule
	}]
	var models data[[]struct {
		ProviderID, ID, Name string
		Capabilities         struct{ Tools bool }
		Variants             []struct{ ID string }
		Limit                struct{ Context float64 }
	}]
	var preferred data[struct{ ProviderID, ID string }]
	var commands data[[]Command]
	var config v2Config
	// This list waits for the workspace to load. The others may come early, without the user's rules.
	if err := v.get(ctx, "/api/integration"+v.in(dir), nil); err != nil {
		return nil, err
	}
	err := v.getAll(ctx, v.in(dir), map[string]any{
		"/api/agent": &agents, "/api/model": &models, "/api/model/default": &preferred, "/api/command": &commands, "/api/config": &config,
	})
	if err != nil {
		return nil, err
	}
	cat := &catalog{judge: judge{shell: "shell", bases: []string{""}}}
	cat.DefaultModel, cat.Commands = modelRef{ProviderID: preferred.Data.ProviderID, ID: preferred.Data.ID}.String(), commands.Data
	for _, a := range agents.Data {
		cat.profiles = append(cat.profiles, profile{Profile{a.ID, a.Description, a.Mode == "subagent"}, a.Hidden, a.Model.String(), a.Model.Variant, a.Permissions})
	}
	for _, m := range models.Data {
		model := Model{ID: m.ProviderID + "/" + m.ID, Name: m.Name, ContextLimit: int(m.Limit.Context)}
		for _, variant := range m.Variants {
			model.Variants = append(model.Variants, variant.ID)
		}
		if cat.Models = append(cat.Models, model); !m.Capabilities.Tools {
			cat.toolless = append(cat.toolless, model.ID)
		}
	}
	// Among policies the more general document wins, so a project cannot lift the user's.
	for _, document := range slices.Backward(config) {
		for _, policy := range document.Info.Policies {
			if policy.Action == "tool.use" {
				cat.judge.policies = append(cat.judge.policies, policy)
			}
		}
	}
	return cat, nil
}

// templates reads what the API does not give from where it says that commands
// are defined. Only those have their shell commands run: not the built-in ones,
// nor an MCP server's prompts.
func (v v2) templates(ctx context.Context, dir, command string) (templates []string, err error) {
	var config v2Config
	err = v.get(ctx, "/api/config"+v.in(dir), &config)
	for _, source := range config {
		if defined, ok := source.Info.Commands[command]; ok {
			templates = append(templates, defined.Template)
		}
		for _, folder := range []string{"command", "commands"} {
			if file, err := os.ReadFile(filepath.Join(source.Path, folder, command+".md")); err == nil && source.Type == "directory" {
				_, body := splitFrontMatter(text.Plain(string(file)))
				templates = append(templates, body)
			}
		}
	}
	return templates, err
}

func (v v2) servers(ctx context.Context, dir string) ([]Server, error) {
	var list data[[]struct {
		Name   string
		Status struct{ Status string }
	}]
	err := v.get(ctx, "/api/mcp"+v.in(dir), &list)
	var servers []Server
	for _, s := range list.Data {
		servers = append(servers, Server{s.Name, s.Status.Status})
	}
	return servers, err
}

func (v v2) register(ctx context.Context, dir, name, url, token string) error {
	config := mcpConfig(url, token)
	config["codemode"], config["timeout"] = false, object{"execution": toolTimeout}
	return v.call(ctx, http.MethodPut, "/api/experimental/mcp"+escape(name)+v.in(dir), object{"config": config}, nil)
}

func (v v2) withdraw(ctx context.Context, dir, name string) error {
	return v.call(ctx, http.MethodDelete, "/api/experimental/mcp"+escape(name)+v.in(dir), nil, nil)
}

type v2Session struct {
	sessionFields
	Permissions []rule
}

func (v v2) sessions(ctx context.Context, dir string) ([]sessionInfo, error) {
	var list data[[]v2Session]
	err := v.get(ctx, "/api/session?"+url.Values{"directory": {dir}, "parentID": {"null"}, "order": {"desc"}, "limit": {maxPage}}.Encode(), &list)
	var infos []sessionInfo
	for _, s := range list.Data {
		infos = append(infos, s.info(s.Permissions))
	}
	return infos, err
}

func (v v2) session(ctx context.Context, at place) (sessionInfo, error) {
	var s data[v2Session]
	err := v.get(ctx, v.at(at), &s)
	return s.Data.info(s.Data.Permissions), err
}

func (v v2) history(ctx context.Context, at place) ([]stored, error) {
	var history []stored
	for query := (url.Values{"order": {"asc"}, "limit": {maxPage}}); ; {
		var page struct {
			Cursor struct{ Next string }
			Data   []struct {
				billing
				Type, Text string
				Model      modelRef
				Content    []struct {
					Type, Text, Name string
					State            struct {
						Status string
						Input  json.RawMessage
					}
				}
			}
		}
		if err := v.get(ctx, v.at(at)+"/message?"+query.Encode(), &page); err != nil {
			return nil, err
		}
		for _, m := range page.Data {
			switch m.Type {
			case "user":
				history = append(history, stored{Message: Message{User: true, Text: m.Text}})
			case "assistant":
				step := stored{Message{Usage: m.usage()}, m.Model.String()}
				for _, part := range m.Content {
					tool := toolStarted(part.Name, part.State.Input)
					tool.Failed = part.State.Status == "error"
					step.add(part.Type, part.Text, tool)
				}
				history = append(history, step)
			}
		}
		if page.Cursor.Next == "" || len(page.Data) == 0 {
			return history, nil
		}
		query = url.Values{"cursor": {page.Cursor.Next}, "limit": {maxPage}}
	}
}

func (v v2) busy(ctx context.Context, at place) (bool, error) {
	var active data[map[string]struct{}]
	err := v.get(ctx, "/api/session/active", &active)
	_, busy := active.Data[at.session]
	return busy, err
}

func (v v2) keptFrom(ctx context.Context, at place) (string, error) {
	var latest data[[]struct{ Metadata struct{ KeepID string } }]
	if err := v.get(ctx, v.at(at)+"/message?type=compaction&order=desc&limit=1", &latest); len(latest.Data) == 0 {
		return "", err
	}
	return latest.Data[0].Metadata.KeepID, nil
}

func (v2) terminal(at place, url string) []string {
	if url != "" {
		return []string{"--server", url, "--session", at.session, at.dir}
	}
	return []string{"--session", at.session, at.dir}
}

func (v v2) create(ctx context.Context, t turn) (string, error) {
	var created data[struct{ ID string }]
	body := object{"location": object{"directory": t.dir}, "title": t.title, "agent": t.agent, "model": t.ref(), "permissions": t.rules}
	err := v.post(ctx, "/api/session", body, &created)
	return created.Data.ID, err
}

// resume changes only what differs, since each change is a message in the session.
func (v v2) resume(ctx context.Context, t turn, was sessionInfo) (err error) {
	if was.Agent != t.agent {
		err = v.post(ctx, v.at(t.place)+"/agent", object{"agent": t.agent}, nil)
	}
	if err == nil && (was.Model != t.model || cmp.Or(was.variant, "default") != cmp.Or(t.variant, "default")) {
		err = v.post(ctx, v.at(t.place)+"/model", object{"model": t.ref()}, nil)
	}
	return err
}

func (v v2) setRules(ctx context.Context, at place, rules []rule) error {
	return v.call(ctx, http.MethodPatch, v.at(at), object{"permissions": append([]rule{}, rules...)}, nil)
}

func (v v2) send(ctx context.Context, t turn) error {
	if t.command == nil {
		return v.post(ctx, v.at(t.place)+"/prompt", object{"text": t.prompt}, nil)
	}
	body := object{"name": t.command.Name, "text": t.command.Arguments}
	if t.prompt != "" {
		body["files"] = []object{{"uri": attachment(t.prompt), "name": attachmentName}}
	}
	return v.post(ctx, v.at(t.place)+"/command", body, nil)
}

func (v v2) steer(ctx context.Context, at place, message string) (string, error) {
	var queued data[struct{ ID string }]
	err := v.post(ctx, v.at(at)+"/prompt", object{"text": message, "delivery": "steer"}, &queued)
	return queued.Data.ID, err
}

func (v v2) compact(ctx context.Context, t turn) error {
	return v.post(ctx, v.at(t.place)+"/compact", object{}, nil)
}

func (v v2) interrupt(ctx context.Context, at place) (bool, error) {
	var result struct{ Interrupted bool }
	err := v.post(ctx, v.at(at)+"/interrupt", nil, &result)
	return result.Interrupted, err
}
