package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// v2Event has the fields of all the events that we read.
type v2Event struct {
	Type     string
	Location struct{ Directory string }
	Data     struct {
		billing
		SessionID, ParentID, InboxID, AssistantMessageID string
		ID, RequestID, Name, Agent, Server               string
		Text, Delta, Finish, Reason, Action              string
		Ordinal                                          int
		At                                               int64
		Model                                            modelRef
		Error                                            problem
		Input                                            json.RawMessage
		Content                                          []struct{ Text string }
		Metadata                                         struct{ SessionID, Status string }
		Resources                                        []string
		Form                                             v2Form
	}
}

func (v v2) translate(data []byte) []happening {
	var e v2Event
	if !decodeEvent(data, &e) {
		return nil
	}
	d := &e.Data
	h := happening{dir: e.Location.Directory, session: d.SessionID, id: d.ID}
	part := func(kind kind, text string) {
		_, channel, _ := strings.Cut(e.Type, ".")
		h.kind, h.id, h.text = kind, fmt.Sprint(channel[:1], d.Ordinal), text
	}
	switch e.Type {
	case "agent.updated", "command.updated", "config.updated", "model.updated", "provider.updated":
		h.kind = catalogChanged
	case "mcp.status.changed":
		h.kind, h.name = toolsChanged, d.Server
	case "location.shutdown":
		h.kind = reloaded
	case "session.created":
		h.kind, h.id, h.name = spawned, d.ParentID, d.Agent
	case "session.tool.progress":
		if d.Metadata.SessionID == "" || d.Metadata.Status != "running" {
			return nil
		}
		// A subagent of an earlier run is taken up again.
		h.kind, h.session, h.id = spawned, d.Metadata.SessionID, d.SessionID
	case "session.execution.started":
		h.kind = began
	case "session.execution.succeeded":
		h.kind = ended
	case "session.execution.failed":
		h.kind, h.err = ended, d.Error.err()
	case "session.execution.interrupted":
		if h.kind, h.err = ended, errStopped; d.Reason == "shutdown" {
			h.err = errGone
		}
	case "session.deleted":
		h.kind, h.err = ended, errStopped
	case "session.inbox.delivered":
		h.kind, h.id = taken, d.InboxID
	case "session.step.started":
		choice := happening{kind: chosen, session: d.SessionID, name: d.Agent, text: d.Model.String()}
		h.kind, h.id = stepBegan, d.AssistantMessageID
		return []happening{choice, h}
	case "session.step.ended":
		h.kind, h.text, h.usage = stepEnded, d.Finish, d.usage()
	case "session.step.failed":
		h.kind, h.usage = spent, d.usage()
	case "session.retry.scheduled":
		h.kind, h.problem, h.at = retrying, d.Error, time.UnixMilli(d.At)
	case "session.text.started":
		part(textBegan, "")
	case "session.reasoning.started":
		part(thoughtBegan, "")
	case "session.text.delta", "session.reasoning.delta":
		part(partGrew, d.Delta)
	case "session.text.ended", "session.reasoning.ended":
		part(partEnded, d.Text)
	case "session.tool.input.started":
		h.kind, h.name = toolNamed, d.Name
	case "session.tool.input.delta", "session.compaction.delta":
		h.kind = alive
	case "session.tool.called":
		h.kind, h.input = toolBegan, d.Input
	case "session.tool.success":
		texts := make([]string, len(d.Content))
		for i, content := range d.Content {
			texts[i] = content.Text
		}
		h.kind, h.text = toolEnded, paragraphs(texts)
	case "session.tool.failed":
		if h.kind, h.text, h.err = toolEnded, d.Error.Message, errRefused; strings.HasPrefix(h.text, "No tool named") {
			h.err = errNoTools
		}
	case "session.compaction.started":
		h.kind = compacting
	case "session.compaction.ended":
		h.kind = compacted
		return []happening{{kind: spent, session: d.SessionID, usage: d.usage()}, h}
	case "session.compaction.failed":
		h.kind, h.err = faulted, d.Error.err()
		return []happening{{kind: spent, session: d.SessionID, usage: d.usage()}, h}
	case "permission.asked":
		h.kind, h.ask = asked, v.permission(d.SessionID, d.ID, Permission{Action: d.Action, Resources: d.Resources})
	case "form.created":
		h.kind, h.session, h.id, h.ask = asked, d.Form.SessionID, d.Form.ID, v.form(d.Form)
	case "permission.replied", "form.replied", "form.cancelled":
		h.kind, h.id = answered, cmp.Or(d.RequestID, d.ID)
	default:
		return nil
	}
	return []happening{h}
}

func (v v2) permission(session, id string, p Permission) *ask {
	path := v.at(place{session: session}) + "/permission" + escape(id) + "/reply"
	return &ask{
		permission: p,
		// "always" would be saved for the user's other sessions too.
		accept: func(ctx context.Context, _ [][]string) error {
			return v.post(ctx, path, object{"decision": "once"}, nil)
		},
		refuse: func(ctx context.Context, message string) error {
			return v.post(ctx, path, object{"decision": "reject", "message": message}, nil)
		},
	}
}

// A v2Form holds the agent's questions, or those of one of the user's MCP servers.
type v2Form struct {
	ID, SessionID string
	Fields        []v2Field
}

type v2Field struct {
	Key, Type, Title, Description string
	Custom                        bool
	Options                       []struct{ Value, Label string }
}

func (v v2) form(form v2Form) *ask {
	path := v.at(place{session: form.SessionID}) + "/form" + escape(form.ID)
	a := &ask{
		accept: func(ctx context.Context, answers [][]string) error {
			values := object{}
			for i, field := range form.Fields {
				if len(answers[i]) > 0 {
					values[field.Key] = field.value(answers[i])
				}
			}
			return v.post(ctx, path+"/reply", object{"answer": values}, nil)
		},
		refuse: func(ctx context.Context, message string) error {
			return v.call(ctx, http.MethodDelete, path+"?"+url.Values{"message": {message}}.Encode(), nil, nil)
		},
	}
	for _, field := range form.Fields {
		q := Question{Text: cmp.Or(field.Description, field.Title, field.Key), Multiple: field.Type == "multiselect"}
		for _, option := range field.Options {
			q.Options = append(q.Options, option.Label)
		}
		if field.Type == "boolean" {
			q.Options = []string{"Yes", "No"}
		}
		q.FreeText = field.Custom || len(q.Options) == 0
		a.questions = append(a.questions, q)
	}
	return a
}

// value returns an answer in the field's type. OpenCode refuses one that does not fit.
func (f v2Field) value(answer []string) any {
	for i, label := range answer {
		for _, option := range f.Options {
			if option.Label == label {
				answer[i] = option.Value
			}
		}
	}
	var number float64
	switch {
	case f.Type == "multiselect":
		return answer
	case f.Type == "boolean":
		return answer[0] == "Yes"
	case f.Type != "string" && json.Unmarshal([]byte(answer[0]), &number) == nil:
		return number
	}
	return answer[0]
}
