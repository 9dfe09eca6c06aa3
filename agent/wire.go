package agent

// This file has what both generations put on the wire alike.

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// modelRef is how both generations name a session's model.
type modelRef struct {
	ProviderID string `json:"providerID"`
	ID         string `json:"id"`
	Variant    string `json:"variant,omitempty"`
}

func (t turn) ref() modelRef {
	provider, id, _ := strings.Cut(t.model, "/")
	return modelRef{provider, id, t.variant}
}

func (m modelRef) String() string {
	if m.ID == "" {
		return ""
	}
	return m.ProviderID + "/" + m.ID
}

// attachment carries text that a command's template cannot expand.
func attachment(text string) string {
	return "data:text/plain;base64," + base64.StdEncoding.EncodeToString([]byte(text))
}

const attachmentName = "editor.md"

// sessionFields are those that both generations have.
type sessionFields struct {
	ID, ParentID, Title, Agent string
	Model                      modelRef
	Cost                       float64
	Time                       struct{ Updated int64 }
}

func (s sessionFields) info(rules []rule) sessionInfo {
	session := Session{ID: s.ID, Title: s.Title, Model: s.Model.String(), Agent: s.Agent, Updated: time.UnixMilli(s.Time.Updated), Cost: s.Cost}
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

func (b billing) usage() Usage {
	t := b.Tokens
	return Usage{Cost: b.Cost, Steps: 1, Context: int(t.Input + t.Output + t.Reasoning + t.Cache.Read + t.Cache.Write)}
}

// mcpConfig registers our endpoint, but for its time limit, which is toolTimeout.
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
