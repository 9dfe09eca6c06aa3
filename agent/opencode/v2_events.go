package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/xslices"
)

// v2Event has the fields of all the events that we read.
type v2Event struct {
	ID, Type string
	Location struct{ Directory string }
	Data     struct {
		billing
		SessionID, ParentID, InboxID, InputID, AssistantMessageID string
		ID, RequestID, Name, Agent, Server                        string
		Text, Delta, Finish, Reason, Action                       string
		Ordinal                                                   int
		At                                                        int64
		Model                                                     modelRef
		Error                                                     modelError
		Input                                                     json.RawMessage
		Content                                                   []struct{ Text string }
		Metadata                                                  struct{ SessionID, Status string }
		Resources                                                 []string
		Native                                                    phase
		Form                                                      v2Form
	}
}

// A phase is what GPT models say of each part of their text.
type phase struct{ Phase string }

func (p phase) commentary() bool { return p.Phase == "commentary" }

func (v v2) translate(data []byte) []event {
	var raw v2Event
	if !decodeEvent(data, &raw) {
		return nil
	}
	return v.interpret(raw)
}

func (v v2) interpret(raw v2Event) []event {
	d := &raw.Data
	e := event{dir: raw.Location.Directory, session: d.SessionID, id: d.ID}
	part := func(kind eventKind, text string) {
		_, channel, _ := strings.Cut(raw.Type, ".")
		e.kind, e.id, e.text = kind, fmt.Sprint(channel[:1], d.Ordinal), text
		e.step, e.commentary = d.AssistantMessageID, d.Native.commentary()
	}
	tool := func(kind eventKind) {
		e.kind, e.dedupeKey = kind, fmt.Sprint(d.AssistantMessageID, " ", d.ID, " ", kind) // some providers use an id again
	}
	switch raw.Type {
	case "agent.updated", "command.updated", "config.updated", "model.updated", "provider.updated", "skill.updated":
		e.kind = catalogChanged
	case "mcp.status.changed":
		e.kind, e.name = toolsChanged, d.Server
	case "location.shutdown":
		e.kind = reloaded
	case "session.created":
		e.kind, e.id, e.name = childStarted, d.ParentID, d.Agent
	case "session.tool.progress":
		if d.Metadata.SessionID == "" || d.Metadata.Status != "running" {
			return nil
		}
		// A subagent of an earlier run is taken up again.
		e.kind, e.session, e.id, e.text = childStarted, d.Metadata.SessionID, d.SessionID, d.ID
	case "session.execution.started":
		e.kind = sessionBusy
	case "session.execution.succeeded":
		e.kind = sessionIdle
	case "session.execution.failed":
		e.kind, e.err = sessionIdle, d.Error.err()
	case "session.execution.interrupted":
		if e.kind, e.err = sessionIdle, errStopped; d.Reason == "shutdown" {
			e.err = errGone
		}
	case "session.deleted":
		e.kind, e.err = sessionIdle, errStopped
	case "session.inbox.delivered":
		e.kind, e.id, e.dedupeKey = messageDelivered, d.InboxID, d.InboxID
	case "session.step.started":
		choice := event{kind: modelChosen, session: d.SessionID, name: d.Agent, text: d.Model.String(), step: d.AssistantMessageID}
		e.kind, e.id, e.step = stepBegan, d.AssistantMessageID, d.AssistantMessageID
		return []event{choice, e}
	case "session.step.ended":
		e.kind, e.text, e.usage, e.step = stepEnded, d.Finish, d.usage(), d.AssistantMessageID
	case "session.step.failed":
		e.kind, e.usage, e.dedupeKey = costAdded, d.usage(), fmt.Sprint(d.AssistantMessageID, " failed ", d.Cost)
	case "session.retry.scheduled":
		e.kind, e.modelError, e.at = retrying, d.Error, time.UnixMilli(d.At)
	case "session.text.started":
		part(textBegan, "")
	case "session.reasoning.started":
		part(reasoningBegan, "")
	case "session.text.delta", "session.reasoning.delta":
		part(partGrew, d.Delta)
	case "session.text.ended", "session.reasoning.ended":
		part(partEnded, d.Text)
	case "session.tool.input.started":
		tool(toolNamed)
		e.name = d.Name
	case "session.tool.input.delta", "session.compaction.delta":
		e.kind = modelActive
	case "session.tool.called":
		tool(toolBegan)
		e.input = d.Input
	case "session.tool.success":
		tool(toolEnded)
		texts := xslices.Map(d.Content, func(part struct{ Text string }) string { return part.Text })
		e.text = strings.Join(xslices.Without(texts, ""), "\n\n")
	case "session.tool.failed":
		tool(toolEnded)
		if e.text, e.err = d.Error.Message, errRefused; strings.HasPrefix(e.text, "No tool named") {
			e.err = errNoTools
		}
	case "session.compaction.started":
		// Its message is named after the request for it, or else after this event.
		e.kind, e.id = compactionBegan, cmp.Or(d.InputID, strings.Replace(raw.ID, "evt_", "msg_", 1))
		e.dedupeKey = "compaction " + e.id
	case "session.compaction.ended":
		e.kind, e.usage = compactionEnded, d.usage()
	case "session.compaction.failed":
		e.kind, e.err = stepFailed, d.Error.err()
		return []event{{kind: costAdded, session: d.SessionID, usage: d.usage()}, e}
	case "permission.asked":
		e.kind, e.request = inputRequested, v.permission(d.SessionID, d.ID, agent.Permission{Action: d.Action, Resources: d.Resources})
	case "form.created":
		e.kind, e.session, e.id, e.request = inputRequested, d.Form.SessionID, d.Form.ID, v.form(d.Form)
	case "permission.replied", "form.replied", "form.cancelled":
		e.kind, e.id = inputSettled, cmp.Or(d.RequestID, d.ID)
	default:
		return nil
	}
	return []event{e}
}

func (v v2) permission(session, id string, p agent.Permission) *inputRequest {
	return v.permissionRequest(v.sessionPath(sessionRef{session: session})+"/permission"+escape(id)+"/reply", "decision", p)
}

// A v2Form holds the agent's questions, or those of one of the user's MCP servers.
type v2Form struct {
	ID, SessionID string
	Fields        []v2Field
}

type v2Field struct {
	Key, Type, Title, Description string
	Custom                        bool
	Options                       []v2Option
}

func (v v2) form(form v2Form) *inputRequest {
	path := v.sessionPath(sessionRef{session: form.SessionID}) + "/form" + escape(form.ID)
	request := &inputRequest{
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
		request.questions = append(request.questions, field.question())
	}
	return request
}

type v2Option struct{ Value, Label, Description string }

// addOption gives a question an answer. What that means goes below the question, since a button has no room for it.
func addOption(q *agent.Question, label, description string) {
	if q.Options = append(q.Options, label); description != "" && description != label {
		q.Text += "\n• " + label + ": " + description
	}
}

func (f v2Field) question() agent.Question {
	q := agent.Question{Text: cmp.Or(f.Description, f.Title, f.Key), Multiple: f.Type == "multiselect"}
	for _, option := range f.Options {
		addOption(&q, option.Label, option.Description)
	}
	if f.Type == "boolean" {
		q.Options = []string{"Yes", "No"}
	}
	q.FreeText = f.Custom || len(q.Options) == 0
	return q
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
