package opencode

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"opencode-lsp/agent"
)

// v1Event has the fields of all the events that we read.
type v1Event struct {
	Directory string
	Payload   struct {
		Type       string
		Properties struct {
			SessionID, ID, RequestID, PartID string
			Delta, Permission                string
			Patterns                         []string
			Info                             v1Message
			Part                             v1Part
			Error                            v1Error
			Questions                        []v1Question
			Status                           struct {
				Type, Message string
				Next          int64
			}
		}
	}
}

// A v1Message also has the fields that we read of a new session.
type v1Message struct {
	billing
	v1Model
	ID, ParentID, Role, Agent string
}

type v1Part struct {
	billing
	ID, MessageID, Type, Text, Prompt string
	Tool, Reason                      string
	TailStartID                       string `json:"tail_start_id"`
	Synthetic                         bool
	Metadata                          v1Metadata
	Time                              struct{ Start, End int64 }
	State                             struct {
		toolState
		Output, Error string
		Metadata      json.RawMessage
	}
}

// v1Metadata is what the provider said of a part, under the name of its package.
type v1Metadata map[string]json.RawMessage

func (m v1Metadata) commentary() bool {
	for _, said := range m {
		if part := (phase{}); json.Unmarshal(said, &part) == nil && part.commentary() {
			return true
		}
	}
	return false
}

type v1Error struct {
	Name string
	Data struct {
		Message    string
		StatusCode int
	}
}

func (e v1Error) err() error {
	p := modelError{Status: e.Data.StatusCode, Message: e.Data.Message}
	switch e.Name {
	case "MessageAbortedError":
		return errStopped
	case "MessageOutputLengthError":
		p.Type = "output-limit"
	case "ContextOverflowError":
		p.Type = "overflow"
	case "ProviderAuthError":
		p.Type = "provider.auth"
	case "ContentFilterError":
		p.Type = "provider.content-filter"
	case "APIError":
		p.Type = v1ModelError(p.Message).Type
	}
	return p.err()
}

// v1ModelError has only a message to go by.
func v1ModelError(message string) modelError {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(message), word) })
	}
	p := modelError{Type: "provider.unknown", Message: message}
	switch {
	case says("quota", "credit", "balance"):
		p.Type = "provider.quota"
	case says("rate limit", "too many requests"):
		p.Type = "provider.rate-limit"
	case says("connect", "socket", "timed out"):
		p.Type = "provider.transport"
	}
	return p
}

func (v v1) translate(data []byte) []event {
	var raw v1Event
	if !decodeEvent(data, &raw) {
		return nil
	}
	p := &raw.Payload.Properties
	e := event{dir: raw.Directory, session: p.SessionID, id: p.ID}
	switch raw.Payload.Type {
	case "server.instance.disposed", "global.disposed":
		e.kind = reloaded
	case "session.created":
		e.kind, e.id, e.name = childStarted, p.Info.ParentID, p.Info.Agent
	case "session.deleted":
		e.kind, e.err = sessionIdle, errStopped
	case "session.status":
		switch p.Status.Type {
		case "idle":
			e.kind = sessionIdle
		case "retry":
			e.kind, e.modelError, e.at = retrying, v1ModelError(p.Status.Message), time.UnixMilli(p.Status.Next)
		default:
			e.kind = sessionBusy
		}
	case "session.error":
		e.kind, e.err = stepFailed, p.Error.err()
	case "session.compacted":
		e.kind = compactionEnded
	case "message.updated":
		// Even the first of these may show the message as it is later on.
		if p.Info.Role != "assistant" {
			return nil
		}
		return p.Info.translate(p.SessionID)
	case "message.part.updated":
		return p.Part.translate(p.SessionID)
	case "message.part.delta":
		e.kind, e.id, e.text = partGrew, p.PartID, p.Delta
	case "permission.asked":
		e.kind, e.request = inputRequested, v.permission(raw.Directory, p.ID, agent.Permission{Action: v1Name(p.Permission), Resources: p.Patterns})
	case "question.asked":
		e.kind, e.request = inputRequested, v.questions(raw.Directory, p.ID, p.Questions)
	case "permission.replied", "question.replied", "question.rejected":
		e.kind, e.id = inputSettled, p.RequestID
	default:
		return nil
	}
	return []event{e}
}

// translate is for one of the model's messages.
func (m v1Message) translate(session string) []event {
	if m.Agent == "compaction" {
		return []event{{kind: compactionBegan, session: session, id: m.ID, dedupeKey: m.ID}}
	}
	return []event{
		{kind: messageDelivered, session: session, id: m.ParentID, dedupeKey: m.ParentID},
		{kind: modelChosen, session: session, name: m.Agent, text: m.v1Model.String(), dedupeKey: m.ID},
	}
}

func (p *v1Part) translate(session string) []event {
	e := event{session: session, id: p.ID, dedupeKey: p.ID, commentary: p.Metadata.commentary()}
	switch {
	case p.Type == "step-start":
		e.kind, e.id = stepBegan, p.MessageID
	case p.Type == "step-finish":
		e.kind, e.text, e.usage = stepEnded, p.Reason, p.usage()
	case p.Type == "tool":
		return p.translateTool(e)
	case p.Type != "text" && p.Type != "reasoning", p.Time.Start == 0: // the user's text has no time
		return nil
	case p.Type == "text":
		e.kind = textBegan
	default:
		e.kind = reasoningBegan
	}
	if p.Time.End != 0 && (e.kind == textBegan || e.kind == reasoningBegan) {
		return []event{e, {kind: partEnded, session: session, id: p.ID, text: p.Text, commentary: e.commentary}}
	}
	return []event{e}
}

// translateTool repeats what led up to the state, of which the run takes each once.
func (p *v1Part) translateTool(e event) []event {
	e.name, e.input = v1Name(p.Tool), p.State.Input
	as := func(kind eventKind) event {
		e.kind, e.dedupeKey = kind, fmt.Sprint(p.ID, " ", kind)
		return e
	}
	all := []event{as(toolNamed)}
	if p.State.Status == "pending" {
		return all
	}
	all = append(all, as(toolBegan))
	var subagent struct{ SessionID string }
	if e.name == "subagent" && json.Unmarshal(p.State.Metadata, &subagent) == nil && subagent.SessionID != "" {
		// It may be a subagent of an earlier run, taken up again.
		all = append(all, event{kind: childStarted, session: subagent.SessionID, id: e.session, text: e.id})
	}
	switch p.State.Status {
	case "running":
		return all
	case "error":
		e.err = errRefused
	}
	e.text = p.State.Output + p.State.Error
	return append(all, as(toolEnded))
}

func (v v1) permission(dir, id string, p agent.Permission) *inputRequest {
	return v.permissionRequest("/permission"+escape(id)+"/reply"+v.dirQuery(dir), "reply", p)
}

type v1Question struct {
	Question string
	Multiple bool
	Custom   *bool // true unless it is said
	Options  []struct{ Label, Description string }
}

func (v v1) questions(dir, id string, questions []v1Question) *inputRequest {
	request := &inputRequest{accept: func(ctx context.Context, answers [][]string) error {
		return v.post(ctx, "/question"+escape(id)+"/reply"+v.dirQuery(dir), object{"answers": answers}, nil)
	}}
	// A rejection carries no message, and ends the run.
	request.refuse = func(ctx context.Context, message string) error {
		return request.accept(ctx, slices.Repeat([][]string{{"(no answer) " + message}}, len(questions)))
	}
	for _, question := range questions {
		q := agent.Question{Text: question.Question, Multiple: question.Multiple, FreeText: question.Custom == nil || *question.Custom}
		for _, option := range question.Options {
			addOption(&q, option.Label, option.Description)
		}
		request.questions = append(request.questions, q)
	}
	return request
}
