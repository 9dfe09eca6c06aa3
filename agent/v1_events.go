package agent

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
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
	Time                              struct{ Start, End int64 }
	State                             struct {
		Status, Output, Error string
		Input                 json.RawMessage
		Metadata              json.RawMessage
	}
}

type v1Error struct {
	Name string
	Data struct {
		Message    string
		StatusCode int
	}
}

func (e v1Error) err() error {
	p := problem{Status: e.Data.StatusCode, Message: e.Data.Message}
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
		p.Type = v1Problem(p.Message).Type
	}
	return p.err()
}

// v1Problem has only a message to go by.
func v1Problem(message string) problem {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(message), word) })
	}
	p := problem{Type: "provider.unknown", Message: message}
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

func (v v1) translate(data []byte) []happening {
	var e v1Event
	if !decodeEvent(data, &e) {
		return nil
	}
	p := &e.Payload.Properties
	h := happening{dir: e.Directory, session: p.SessionID, id: p.ID}
	switch e.Payload.Type {
	case "server.instance.disposed", "global.disposed":
		h.kind = reloaded
	case "session.created":
		h.kind, h.id, h.name = spawned, p.Info.ParentID, p.Info.Agent
	case "session.deleted":
		h.kind, h.err = ended, errStopped
	case "session.status":
		switch p.Status.Type {
		case "idle":
			h.kind = ended
		case "retry":
			h.kind, h.problem, h.at = retrying, v1Problem(p.Status.Message), time.UnixMilli(p.Status.Next)
		default:
			h.kind = began
		}
	case "session.error":
		h.kind, h.err = faulted, p.Error.err()
	case "session.compacted":
		h.kind = compacted
	case "message.updated":
		// Even the first of these may show the message as it is later on.
		if p.Info.Role != "assistant" {
			return nil
		}
		if h.once = p.Info.ID; p.Info.Agent == "compaction" {
			h.kind = compacting
			break
		}
		h.kind, h.name, h.text = chosen, p.Info.Agent, p.Info.v1Model.String()
		return []happening{{kind: taken, session: p.SessionID, id: p.Info.ParentID, once: p.Info.ParentID}, h}
	case "message.part.updated":
		return p.Part.translate(p.SessionID)
	case "message.part.delta":
		h.kind, h.id, h.text = partGrew, p.PartID, p.Delta
	case "permission.asked":
		h.kind, h.ask = asked, v.permission(e.Directory, p.ID, Permission{Action: v1Name(p.Permission), Resources: p.Patterns})
	case "question.asked":
		h.kind, h.ask = asked, v.questions(e.Directory, p.ID, p.Questions)
	case "permission.replied", "question.replied", "question.rejected":
		h.kind, h.id = answered, p.RequestID
	default:
		return nil
	}
	return []happening{h}
}

func (p *v1Part) translate(session string) []happening {
	h := happening{session: session, id: p.ID}
	switch {
	case p.Type == "step-start":
		h.kind, h.id = stepBegan, p.MessageID
	case p.Type == "step-finish":
		h.kind, h.text, h.usage = stepEnded, p.Reason, p.usage()
	case p.Type == "tool":
		return p.translateTool(h)
	case p.Type != "text" && p.Type != "reasoning", p.Time.Start == 0: // the user's text has no time
		return nil
	case p.Time.End != 0:
		h.kind, h.text = partEnded, p.Text
	case p.Type == "text":
		h.kind = textBegan
	default:
		h.kind = thoughtBegan
	}
	return []happening{h}
}

// translateTool repeats what led up to the state, of which the run takes each once.
func (p *v1Part) translateTool(h happening) []happening {
	h.name, h.input = v1Name(p.Tool), p.State.Input
	as := func(kind kind) happening {
		h.kind = kind
		return h
	}
	switch p.State.Status {
	case "pending":
		return []happening{as(toolNamed)}
	case "running":
		all := []happening{as(toolNamed), as(toolBegan)}
		var subagent struct{ SessionID string }
		if h.name == "subagent" && json.Unmarshal(p.State.Metadata, &subagent) == nil && subagent.SessionID != "" {
			// A subagent of an earlier run is taken up again.
			all = append(all, happening{kind: spawned, session: subagent.SessionID, id: h.session})
		}
		return all
	case "error":
		h.err = errRefused
	}
	h.text = p.State.Output + p.State.Error
	return []happening{as(toolEnded)}
}

func (v v1) permission(dir, id string, p Permission) *ask {
	path := "/permission" + escape(id) + "/reply" + v.in(dir)
	return &ask{
		permission: p,
		accept:     func(ctx context.Context, _ [][]string) error { return v.post(ctx, path, object{"reply": "once"}, nil) },
		refuse: func(ctx context.Context, message string) error {
			return v.post(ctx, path, object{"reply": "reject", "message": message}, nil)
		},
	}
}

type v1Question struct {
	Question string
	Multiple bool
	Custom   *bool // true unless it is said
	Options  []struct{ Label string }
}

func (v v1) questions(dir, id string, questions []v1Question) *ask {
	a := &ask{accept: func(ctx context.Context, answers [][]string) error {
		return v.post(ctx, "/question"+escape(id)+"/reply"+v.in(dir), object{"answers": answers}, nil)
	}}
	// A rejection carries no message, and ends the run.
	a.refuse = func(ctx context.Context, message string) error {
		return a.accept(ctx, slices.Repeat([][]string{{"(no answer) " + message}}, len(questions)))
	}
	for _, question := range questions {
		q := Question{Text: question.Question, Multiple: question.Multiple, FreeText: question.Custom == nil || *question.Custom}
		for _, option := range question.Options {
			q.Options = append(q.Options, option.Label)
		}
		a.questions = append(a.questions, q)
	}
	return a
}
