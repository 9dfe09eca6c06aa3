package opencode

// This file has what both generations put on the wire alike.

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
)

// modelRef is how both generations name a session's model.
type modelRef struct {
	ProviderID string `json:"providerID"`
	ID         string `json:"id"`
	Variant    string `json:"variant,omitempty"`
}

func (spec runSpec) modelRef() modelRef {
	provider, id, _ := strings.Cut(spec.model, "/")
	return modelRef{provider, id, spec.variant}
}

func (m modelRef) String() string {
	if m.ID == "" {
		return ""
	}
	return m.ProviderID + "/" + m.ID
}

// An attachment is a file that goes with a message.
type attachment struct {
	name, mediaType string
	data            []byte
}

func (a attachment) url() string {
	return "data:" + a.mediaType + ";base64," + base64.StdEncoding.EncodeToString(a.data)
}

// attachments returns a prompt's images and, for a command, its text, which the template then cannot expand.
func (spec runSpec) attachments() (all []attachment) {
	if text := spec.prompt.String(); spec.command != nil && text != "" {
		all = append(all, attachment{"editor.md", "text/plain", []byte(text)})
	}
	for _, part := range spec.prompt {
		if image := part.Image; image != nil {
			all = append(all, attachment{cmp.Or(image.Name, "image"), image.MediaType, image.Data})
		}
	}
	return all
}

// sessionFields are those that both generations have.
type sessionFields struct {
	ID, ParentID, Title, Agent string
	Model                      modelRef
	Cost                       float64
	Time                       struct{ Updated int64 }
}

func (s sessionFields) info(rules []policy.Rule) sessionInfo {
	session := agent.Session{ID: s.ID, Title: s.Title, Model: s.Model.String(), Agent: s.Agent, Updated: time.UnixMilli(s.Time.Updated), Cost: s.Cost, Quick: isQuick(rules)}
	return sessionInfo{session, s.ParentID, s.Model.Variant, rules}
}

// billing is how both generations state what a step cost.
type billing struct {
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning float64
		Cache                    struct{ Read, Write float64 }
	}
}

func (b billing) usage() agent.Usage {
	t := b.Tokens
	return agent.Usage{Cost: b.Cost, Steps: 1, Context: int(t.Input + t.Output + t.Reasoning + t.Cache.Read + t.Cache.Write)}
}

// mcpConfig registers our tool server, but for its time limit, which is toolTimeout.
func mcpConfig(url, token string) object {
	return object{"type": "remote", "url": url, "oauth": false, "headers": object{"Authorization": "Bearer " + token}}
}

// toolTimeout is in milliseconds. It is a day, since a call may wait for the user.
const toolTimeout = 24 * 60 * 60 * 1000

// maxPage is the most that OpenCode lists at once.
const maxPage = "200"

// decodeEvent reads what it can: other events use the same field names for other types.
func decodeEvent(data []byte, event any) bool {
	var mismatch *json.UnmarshalTypeError
	err := json.Unmarshal(data, event)
	return err == nil || errors.As(err, &mismatch)
}

// permissionRequest answers at path, with the decision under key.
func (a *api) permissionRequest(path, key string, p agent.Permission) *inputRequest {
	return &inputRequest{
		permission: p,
		// "always" would be saved for the user's other sessions too.
		accept: func(ctx context.Context, _ [][]string) error { return a.post(ctx, path, object{key: "once"}, nil) },
		refuse: func(ctx context.Context, message string) error {
			return a.post(ctx, path, object{key: "reject", "message": message}, nil)
		},
	}
}

// convert returns what f makes of each item.
func convert[A, B any](items []A, f func(A) B) (converted []B) {
	for _, item := range items {
		converted = append(converted, f(item))
	}
	return converted
}

// first returns the first item that fits.
func first[T any](items []T, fits func(T) bool) (item T, ok bool) {
	if i := slices.IndexFunc(items, fits); i >= 0 {
		return items[i], true
	}
	return item, false
}
