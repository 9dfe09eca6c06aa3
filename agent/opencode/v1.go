package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/xslices"
)

// v1 speaks to OpenCode 1.x.
type v1 struct{ *api }

func (v1) features() features {
	return features{
		generation: "1.x", events: "/global/event", summaryIsStep: true, hasTodos: true,
		native: []string{"read", "edit", "grep", "glob", "list", "lsp", "bash", "plan_enter", "plan_exit"},
	}
}

// dirQuery escapes the folder twice, since the server unescapes it twice.
func (v1) dirQuery(dir string) string {
	return "?" + url.Values{"directory": {strings.ReplaceAll(dir, "%", "%25")}}.Encode()
}

func (v v1) sessionPath(ref sessionRef, rest string) string {
	return "/session" + escape(ref.session) + rest + v.dirQuery(ref.dir)
}

type v1Rule struct {
	Action   string `json:"permission"`
	Resource string `json:"pattern"`
	Effect   string `json:"action"`
}

func toV1(rules []policy.Rule) []v1Rule {
	return xslices.Map(rules, func(r policy.Rule) v1Rule { return v1Rule(r) })
}

func fromV1(rules []v1Rule) []policy.Rule {
	return slices.DeleteFunc(xslices.Map(rules, func(r v1Rule) policy.Rule { return policy.Rule(r) }), func(r policy.Rule) bool { return r.Action == v1Placeholder })
}

// v1Name returns 2.x's name for a tool or an action.
func v1Name(name string) string {
	return cmp.Or(map[string]string{"bash": agent.ActionShell, "task": "subagent"}[name], name)
}

type v1Model struct{ ProviderID, ModelID string }

func (m v1Model) String() string { return modelRef{ProviderID: m.ProviderID, ID: m.ModelID}.String() }

type v1Commands []struct {
	agent.Command
	Source   string
	Template json.RawMessage // not a string for an MCP server's prompt
}

func (v v1) catalog(ctx context.Context, dir string) (*catalog, error) {
	var agents []struct {
		Name, Description, Mode, Variant string
		Hidden                           bool
		Model                            v1Model
		Permission                       []v1Rule
		Steps                            float64
	}
	var providers struct {
		Default   map[string]string
		Providers []struct {
			ID      string
			Options struct{ APIKey isPublic }
			Models  map[string]struct {
				Name         string
				Capabilities struct {
					Toolcall bool
					Input    struct{ Image bool }
				}
				Variants map[string]struct{}
				Limit    struct{ Context float64 }
			}
		}
	}
	var skills []struct{ Name, Location string }
	var commands v1Commands
	var config struct{ Model string }
	var paths struct{ Worktree, Directory string }
	err := v.getAll(ctx, v.dirQuery(dir), map[string]any{
		"/agent": &agents, "/config/providers": &providers, "/command": &commands, "/config": &config, "/path": &paths, "/skill": &skills,
	})
	if err != nil {
		return nil, err
	}
	// It unescapes a session's folder too, and would work in another one.
	if other, err := url.PathUnescape(paths.Directory); err == nil && other != paths.Directory {
		return nil, errors.New("OpenCode 1 cannot work in a folder whose path has a % before two hex digits; rename it, or install OpenCode 2.")
	}
	cat := &catalog{defaultUnknown: config.Model == "", evaluator: policy.Evaluator{Shell: "bash", Bases: v1Bases(paths.Worktree, paths.Directory)}}
	cat.DefaultModel, cat.configured = config.Model, config.Model != ""
	cat.Instructions = agent.Instructions{Names: []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"}, Before: "<system-reminder>\n", After: "\n</system-reminder>"}
	for _, skill := range skills {
		cat.addSkill(skill.Name, skill.Location)
	}
	for _, a := range agents {
		cat.profiles = append(cat.profiles, profile{agent.Profile{Name: a.Name, Description: a.Description, Subagent: a.Mode == "subagent"}, a.Hidden, a.Model.String(), a.Variant, fromV1(a.Permission), int(a.Steps)})
	}
	for _, provider := range providers.Providers {
		cat.DefaultModel = cmp.Or(cat.DefaultModel, v1Model{provider.ID, providers.Default[provider.ID]}.String())
		for _, id := range slices.Sorted(maps.Keys(provider.Models)) {
			m := provider.Models[id]
			cat.Models = append(cat.Models, agent.Model{ID: provider.ID + "/" + id, Name: m.Name, Variants: slices.Sorted(maps.Keys(m.Variants)), ContextLimit: int(m.Limit.Context)})
			if provider.ID == "opencode" && provider.Options.APIKey {
				cat.free = append(cat.free, provider.ID+"/"+id)
			}
			if !m.Capabilities.Input.Image {
				cat.imageless = append(cat.imageless, provider.ID+"/"+id)
			}
			if !m.Capabilities.Toolcall {
				cat.toolless = append(cat.toolless, provider.ID+"/"+id)
			}
		}
	}
	for _, command := range commands {
		if command.Source != "skill" {
			cat.Commands = append(cat.Commands, command.Command)
		}
	}
	return cat, nil
}

// v1Bases follows 1.x in matching paths from the repository's root. Outside a
// repository it matches them from the file system's, which no user means, so both count.
func v1Bases(worktree, dir string) []string {
	base, err := filepath.Rel(worktree, dir)
	switch {
	case err != nil || base == ".":
		return []string{""}
	case worktree == "/":
		return []string{"", filepath.ToSlash(base) + "/"}
	}
	return []string{filepath.ToSlash(base) + "/"}
}

func (v v1) templates(ctx context.Context, dir, name string) ([]string, error) {
	var template string
	var commands v1Commands
	err := v.get(ctx, "/command"+v.dirQuery(dir), &commands)
	for _, command := range commands {
		if command.Name == name && json.Unmarshal(command.Template, &template) != nil {
			return nil, fail(errRefused, "OpenCode 1 would run the shell commands in /%s without showing them; run it in OpenCode itself.", name)
		}
	}
	return []string{template}, err
}

func (v v1) register(ctx context.Context, dir, name, url, token string) error {
	config := mcpConfig(url, token)
	config["timeout"] = toolTimeout
	return v.start(ctx, dir, name, config)
}

func (v v1) withdraw(ctx context.Context, dir, name string) error {
	return v.toggle(ctx, dir, name, "disconnect")
}

type v1Session struct {
	sessionFields
	Permission []v1Rule
}

func (v v1) sessions(ctx context.Context, dir, search string) ([]sessionInfo, error) {
	var list []v1Session
	err := v.get(ctx, "/session"+v.dirQuery(dir)+"&roots=true&limit="+maxPage+searchQuery(search), &list)
	return xslices.Map(list, func(s v1Session) sessionInfo { return s.info(fromV1(s.Permission)) }), err
}

func (v v1) session(ctx context.Context, ref sessionRef) (sessionInfo, error) {
	var s v1Session
	err := v.get(ctx, v.sessionPath(ref, ""), &s)
	return s.info(fromV1(s.Permission)), err
}

func (v v1) busy(ctx context.Context, ref sessionRef) (bool, error) {
	var states map[string]struct{ Type string }
	err := v.get(ctx, "/session/status"+v.dirQuery(ref.dir), &states)
	return cmp.Or(states[ref.session].Type, "idle") != "idle", err
}

func (v v1) keptFrom(ctx context.Context, ref sessionRef) (tail string, err error) {
	var messages v1Messages
	err = v.get(ctx, v.sessionPath(ref, "/message"), &messages)
	for _, m := range messages {
		for _, part := range m.Parts {
			if part.Type == "compaction" {
				tail = part.TailStartID
			}
		}
	}
	return tail, err
}

func (v1) attach(ref sessionRef, url string) []string {
	return []string{"attach", url, "--dir", ref.dir, "--session", ref.session}
}

func (v v1) create(ctx context.Context, spec runSpec) (string, error) {
	var created struct{ ID string }
	err := v.post(ctx, "/session"+v.dirQuery(spec.dir), object{"title": spec.title, "permission": toV1(spec.rules)}, &created)
	return created.ID, err
}

// resume has nothing to do, since each message names its model and agent.
func (v1) resume(context.Context, runSpec, sessionInfo) error { return nil }

// v1Placeholder is the one rule left when a session's are cleared, and is about nothing.
const v1Placeholder = rulesDivider + "-cleared"

// setRules first clears the old ones. A PATCH only adds to them; what replaces
// them is a message's list of tools, so an empty message is sent and deleted.
func (v v1) setRules(ctx context.Context, ref sessionRef, rules []policy.Rule) error {
	var sent struct{ Info struct{ ID string } }
	err := v.post(ctx, v.sessionPath(ref, "/message"), object{"noReply": true, "parts": []object{}, "tools": object{v1Placeholder: false}}, &sent)
	if err == nil {
		err = v.call(ctx, http.MethodDelete, v.sessionPath(ref, "/message"+escape(sent.Info.ID)), nil, nil)
	}
	if err == nil && len(rules) > 0 {
		err = v.call(ctx, http.MethodPatch, v.sessionPath(ref, ""), object{"permission": toV1(rules)}, nil)
	}
	return err
}

func (v v1) send(ctx context.Context, spec runSpec) error {
	files := xslices.Map(spec.attachments(), func(a attachment) object {
		return object{"type": "file", "mime": a.mediaType, "filename": a.name, "url": a.url}
	})
	body := object{"agent": spec.agent, "parts": files}
	if spec.variant != "" {
		body["variant"] = spec.variant
	}
	if spec.command == nil {
		if ref := spec.modelRef(); spec.model != "" {
			body["model"] = object{"providerID": ref.ProviderID, "modelID": ref.ID}
		}
		body["parts"] = append([]object{{"type": "text", "text": spec.prompt.String()}}, files...)
		return v.post(ctx, v.sessionPath(spec.sessionRef, "/prompt_async"), body, nil)
	}
	if body["command"], body["arguments"] = spec.command.Name, spec.command.Arguments; spec.model != "" {
		body["model"] = spec.model
	}
	return v.await(ctx, http.MethodPost, v.sessionPath(spec.sessionRef, "/command"), body, nil)
}

func (v v1) compact(ctx context.Context, spec runSpec) error {
	return v.await(ctx, http.MethodPost, v.sessionPath(spec.sessionRef, "/summarize"), object{"providerID": spec.modelRef().ProviderID, "modelID": spec.modelRef().ID}, nil)
}

// interrupt is final, since 1.x resumes nothing by itself.
func (v v1) interrupt(ctx context.Context, ref sessionRef) (bool, error) {
	err := v.post(ctx, v.sessionPath(ref, "/abort"), nil, nil)
	return err == nil, err
}
