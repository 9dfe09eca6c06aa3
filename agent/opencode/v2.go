package opencode

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// v2 speaks to OpenCode 2.x.
type v2 struct{ *api }

// data is the envelope of its answers.
type data[T any] struct{ Data T }

func (v2) features() features {
	return features{
		generation: "2.x", events: "/api/event", namesCallers: true, toolDelay: 150 * time.Millisecond,
		// The tools named opencode_* can move the session, make worktrees and schedule commands.
		native: []string{"read", "edit", "grep", "glob", "shell", "opencode_*"},
	}
}

func (v2) dirQuery(dir string) string {
	return "?" + url.Values{"location[directory]": {dir}}.Encode()
}

func (v2) sessionPath(ref sessionRef) string { return "/api/session" + escape(ref.session) }

type v2Config []struct {
	Type, Path string
	Info       struct {
		Commands       map[string]struct{ Template string }
		Policies       []policy.Rule
		Model, Warming json.RawMessage
	}
}

func (v v2) catalog(ctx context.Context, dir string) (*catalog, error) {
	var agents data[[]struct {
		ID, Description, Mode string
		Hidden                bool
		Model                 modelRef
		Permissions           []policy.Rule
		Steps                 float64
	}]
	var models data[[]struct {
		ProviderID, ID, Name string
		Capabilities         struct {
			Tools bool
			Input []string
		}
		Settings struct{ APIKey isPublic }
		Variants []struct{ ID string }
		Limit    struct{ Context float64 }
		Cost     []agent.Price // the first is for short prompts
	}]
	var preferred data[struct{ ProviderID, ID string }]
	var commands data[[]agent.Command]
	var skills data[[]struct{ ID, Path string }]
	var config v2Config
	// This list waits for the workspace to load. The others may come early, without the user's rules.
	if err := v.get(ctx, "/api/integration"+v.dirQuery(dir), nil); err != nil {
		return nil, err
	}
	err := v.getAll(ctx, v.dirQuery(dir), map[string]any{
		"/api/agent": &agents, "/api/model": &models, "/api/model/default": &preferred, "/api/command": &commands, "/api/config": &config,
		"/api/skill": &skills,
	})
	if err != nil {
		return nil, err
	}
	cat := &catalog{evaluator: policy.Evaluator{Shell: "shell", Bases: []string{""}}, prices: map[string]agent.Price{}}
	cat.DefaultModel, cat.Commands = modelRef{ProviderID: preferred.Data.ProviderID, ID: preferred.Data.ID}.String(), commands.Data
	for _, a := range agents.Data {
		cat.profiles = append(cat.profiles, profile{agent.Profile{Name: a.ID, Description: a.Description, Subagent: a.Mode == "subagent"}, a.Hidden, a.Model.String(), a.Model.Variant, a.Permissions, int(a.Steps)})
	}
	for _, m := range models.Data {
		model := agent.Model{ID: m.ProviderID + "/" + m.ID, Name: m.Name, ContextLimit: int(m.Limit.Context)}
		model.Variants = xslices.Map(m.Variants, func(variant struct{ ID string }) string { return variant.ID })
		if cat.Models = append(cat.Models, model); !m.Capabilities.Tools {
			cat.toolless = append(cat.toolless, model.ID)
		}
		if !slices.Contains(m.Capabilities.Input, "image") {
			cat.imageless = append(cat.imageless, model.ID)
		}
		if len(m.Cost) > 0 {
			cat.prices[model.ID] = m.Cost[0]
		}
		if m.ProviderID == "opencode" && m.Settings.APIKey {
			cat.free = append(cat.free, model.ID)
		}
	}
	for _, skill := range skills.Data {
		cat.addSkill(skill.ID, skill.Path)
	}
	cat.Instructions.Names = []string{"AGENTS.md"}
	config.applyTo(cat)
	return cat, nil
}

func (config v2Config) applyTo(cat *catalog) {
	for _, document := range config {
		if model := document.Info.Model; model != nil {
			var name string
			var ref struct{ ProviderID, Model string }
			if json.Unmarshal(model, &name) != nil && json.Unmarshal(model, &ref) == nil {
				name = ref.ProviderID + "/" + ref.Model
			}
			name, _, _ = strings.Cut(name, "#")
			cat.configured = name == cat.DefaultModel
		}
		if warming := document.Info.Warming; warming != nil {
			cat.warms = string(warming) != "false"
		}
	}
	// Among policies the more general document wins, so a project cannot lift the user's.
	for _, document := range slices.Backward(config) {
		cat.policies = append(cat.policies, document.Info.Policies...)
	}
	cat.addNotices()
}

// templates reads what the API does not give from where it says that commands
// are defined. Only those have their shell commands run: not the built-in ones,
// nor an MCP server's prompts.
func (v v2) templates(ctx context.Context, dir, command string) (templates []string, err error) {
	var config v2Config
	err = v.get(ctx, "/api/config"+v.dirQuery(dir), &config)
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

func (v v2) register(ctx context.Context, dir, name, url, token string) error {
	config := mcpConfig(url, token)
	config["codemode"], config["timeout"] = false, object{"execution": toolTimeout}
	return v.start(ctx, dir, name, config)
}

func (v v2) withdraw(ctx context.Context, dir, name string) error {
	return v.call(ctx, http.MethodDelete, "/api/experimental/mcp"+escape(name)+v.dirQuery(dir), nil, nil)
}

type v2Session struct {
	sessionFields
	Permissions []policy.Rule
}

func (v v2) sessions(ctx context.Context, dir, search string) ([]sessionInfo, error) {
	var list data[[]v2Session]
	err := v.get(ctx, "/api/session?"+url.Values{"directory": {dir}, "parentID": {"null"}, "order": {"desc"}, "limit": {maxPage}}.Encode()+searchQuery(search), &list)
	return xslices.Map(list.Data, func(s v2Session) sessionInfo { return s.info(s.Permissions) }), err
}

func (v v2) session(ctx context.Context, ref sessionRef) (sessionInfo, error) {
	var s data[v2Session]
	err := v.get(ctx, v.sessionPath(ref), &s)
	return s.Data.info(s.Data.Permissions), err
}

func (v v2) busy(ctx context.Context, ref sessionRef) (bool, error) {
	var active data[map[string]struct{}]
	err := v.get(ctx, "/api/session/active", &active)
	_, busy := active.Data[ref.session]
	return busy, err
}

func (v v2) keptFrom(ctx context.Context, ref sessionRef) (string, error) {
	var latest data[[]struct{ Metadata struct{ KeepID string } }]
	if err := v.get(ctx, v.sessionPath(ref)+"/message?type=compaction&order=desc&limit=1", &latest); len(latest.Data) == 0 {
		return "", err
	}
	return latest.Data[0].Metadata.KeepID, nil
}

func (v2) attach(ref sessionRef, url string) []string {
	return []string{"--server", url, "--session", ref.session, ref.dir}
}

func (v v2) create(ctx context.Context, spec runSpec) (string, error) {
	var created data[struct{ ID string }]
	body := object{"location": object{"directory": spec.dir}, "title": spec.title, "agent": spec.agent, "model": spec.modelRef(), "permissions": spec.rules}
	if spec.parent != "" {
		body["parentID"] = spec.parent
	}
	err := v.post(ctx, "/api/session", body, &created)
	return created.Data.ID, err
}

// resume changes only what differs, since each change is a message in the session.
func (v v2) resume(ctx context.Context, spec runSpec, was sessionInfo) (err error) {
	if was.Agent != spec.agent {
		err = v.post(ctx, v.sessionPath(spec.sessionRef)+"/agent", object{"agent": spec.agent}, nil)
	}
	if err == nil && (was.Model != spec.model || cmp.Or(was.variant, "default") != cmp.Or(spec.variant, "default")) {
		err = v.post(ctx, v.sessionPath(spec.sessionRef)+"/model", object{"model": spec.modelRef()}, nil)
	}
	return err
}

func (v v2) setRules(ctx context.Context, ref sessionRef, rules []policy.Rule) error {
	return v.call(ctx, http.MethodPatch, v.sessionPath(ref), object{"permissions": append([]policy.Rule{}, rules...)}, nil)
}

// v2Message returns the body of a prompt, with its attachments.
func v2Message(spec runSpec) object {
	body := object{"text": spec.prompt.String()}
	if files := xslices.Map(spec.attachments(), func(a attachment) object { return object{"uri": a.url, "name": a.name} }); len(files) > 0 {
		body["files"] = files
	}
	return body
}

func (v v2) send(ctx context.Context, spec runSpec) error {
	body, route := v2Message(spec), "/prompt"
	if spec.command != nil {
		body["name"], body["text"], route = spec.command.Name, spec.command.Arguments, "/command"
	}
	return v.post(ctx, v.sessionPath(spec.sessionRef)+route, body, nil)
}

func (v v2) steer(ctx context.Context, ref sessionRef, id string, message agent.Content) error {
	body := v2Message(runSpec{prompt: message})
	body["id"], body["delivery"] = id, "steer"
	return again(ctx, func() error { return v.post(ctx, v.sessionPath(ref)+"/prompt", body, nil) })
}

func (v v2) unsteer(ctx context.Context, ref sessionRef, id string) error {
	return v.call(ctx, http.MethodDelete, v.sessionPath(ref)+"/inbox"+escape(id), nil, nil)
}

// newMessageID returns one in OpenCode's form, which ascends with the time.
func newMessageID() string {
	return fmt.Sprintf("msg_%012x%s", time.Now().UnixMilli()<<12&(1<<48-1), rand.Text()[:14])
}

func (v v2) compact(ctx context.Context, spec runSpec) error {
	return v.post(ctx, v.sessionPath(spec.sessionRef)+"/compact", object{}, nil)
}

func (v v2) interrupt(ctx context.Context, ref sessionRef) (bool, error) {
	var result struct{ Interrupted bool }
	err := v.post(ctx, v.sessionPath(ref)+"/interrupt", nil, &result)
	return result.Interrupted, err
}
