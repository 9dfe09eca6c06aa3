package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"opencode-lsp/agent"
)

// A v2Stored is a message of any type in OpenCode's record of a session.
type v2Stored struct {
	billing
	ID, Type, Text, Agent   string
	Finish, Status, Outcome string
	Model                   modelRef
	Error                   modelError
	Time                    struct{ Created, Completed int64 }
	Metadata                struct{ Source string }
	Content                 []v2StoredPart
}

type v2StoredPart struct {
	ID, Type, Text, Name string
	Native               phase
	State                struct {
		toolState
		Content  []struct{ Text string }
		Error    json.RawMessage
		Metadata struct{ SessionID string }
	}
}

// messages returns those of a session since a time, oldest first.
func (v v2) messages(ctx context.Context, ref sessionRef, since time.Time) (all []v2Stored, err error) {
	for query := (url.Values{"order": {"desc"}, "limit": {maxPage}}); ; {
		var page struct {
			Cursor struct{ Next string }
			Data   []v2Stored
		}
		if err := v.get(ctx, v.sessionPath(ref)+"/message?"+query.Encode(), &page); err != nil {
			return nil, err
		}
		older := slices.IndexFunc(page.Data, func(m v2Stored) bool { return m.Time.Created < since.UnixMilli() })
		if older >= 0 {
			page.Data = page.Data[:older]
		}
		if all = append(all, page.Data...); older >= 0 || page.Cursor.Next == "" || len(page.Data) == 0 {
			slices.Reverse(all)
			return all, nil
		}
		query = url.Values{"cursor": {page.Cursor.Next}, "limit": {maxPage}}
	}
}

func (v v2) history(ctx context.Context, ref sessionRef) (history []storedMessage, err error) {
	messages, err := v.messages(ctx, ref, time.Time{})
	for _, m := range messages {
		switch m.Type {
		case "user":
			history = append(history, storedMessage{Message: agent.Message{User: true, Time: time.UnixMilli(m.Time.Created), Text: m.Text}, id: m.ID})
		case "assistant":
			step := storedMessage{Message: agent.Message{Usage: m.usage()}, model: m.Model.String()}
			for _, part := range m.Content {
				var failure modelError
				_ = json.Unmarshal(part.State.Error, &failure) // most have none
				step.add(storedKind(part.Type, part.Native.commentary()), part.Text, part.Name, part.State.toolState, failure.Message)
			}
			history = append(history, step)
		}
	}
	return history, err
}

// record makes again the events that OpenCode made its messages from, so that one place says what they mean.
func (v v2) record(ctx context.Context, ref sessionRef, since time.Time) (events []event, err error) {
	messages, err := v.messages(ctx, ref, since)
	// The call to a subagent is stored with its session only once it has ended.
	var children data[[]sessionFields]
	err = cmp.Or(err, v.get(ctx, "/api/session?"+url.Values{"parentID": {ref.session}, "limit": {maxPage}}.Encode(), &children))
	for _, child := range children.Data {
		if child.Time.Updated >= since.UnixMilli() {
			events = append(events, event{kind: childStarted, session: child.ID, id: ref.session, name: child.Agent})
		}
	}
	end := []event{{kind: sessionIdle, session: ref.session}}
	for _, m := range messages {
		var raw v2Event
		d := &raw.Data
		d.billing, d.SessionID, d.Agent, d.Model, d.Finish, d.Error = m.billing, ref.session, m.Agent, m.Model, m.Finish, m.Error
		d.ID, d.InboxID, d.InputID, d.AssistantMessageID = m.ID, m.ID, m.ID, m.ID
		as := func(kind string) []event {
			raw.Type = "session." + kind
			return v.interpret(raw)
		}
		switch {
		case m.Type == "user", m.Type == "synthetic" && m.Metadata.Source == "subagent":
			events = append(events, as("inbox.delivered")...)
		case m.Type == "compaction":
			if events = append(events, as("compaction.started")...); m.Status == "completed" {
				events = append(events, as("compaction.ended")...)
			}
		case m.Type == "idle":
			end = as("execution." + m.Outcome)
		case m.Type == "assistant":
			events = slices.Concat(events, as("step.started"), v.partEvents(raw, m))
			if m.Error.Type != "" {
				events = append(events, as("step.failed")...)
			} else if m.Time.Completed != 0 {
				events = append(events, as("step.ended")...)
			}
		}
	}
	if events == nil {
		return nil, err
	}
	return append(events, end...), err
}

func (v v2) partEvents(step v2Event, m v2Stored) (events []event) {
	ordinals := map[string]int{}
	for _, part := range m.Content {
		raw := step
		d := &raw.Data
		d.ID, d.Name, d.Text, d.Native, d.Ordinal = part.ID, part.Name, part.Text, part.Native, ordinals[part.Type]
		d.Input, d.Content, d.Metadata.SessionID, d.Metadata.Status = part.State.Input, part.State.Content, part.State.Metadata.SessionID, "running"
		_ = json.Unmarshal(part.State.Error, &d.Error) // most have none
		ordinals[part.Type]++
		kinds := []string{"started"}
		switch {
		case part.Type == "tool":
			kinds = map[string][]string{
				"streaming": {"input.started"},
				"running":   {"input.started", "called", "progress"},
				"completed": {"input.started", "called", "progress", "success"},
				"error":     {"input.started", "called", "progress", "failed"},
			}[part.State.Status]
		case part.Text != "": // it is stored only once it is whole
			kinds = append(kinds, "ended")
		}
		for _, kind := range kinds {
			raw.Type = "session." + part.Type + "." + kind
			events = append(events, v.interpret(raw)...)
		}
	}
	return events
}

func (v v2) asked(ctx context.Context, ref sessionRef) (events []event, err error) {
	var permissions data[[]struct {
		ID, Action string
		Resources  []string
	}]
	var forms data[[]v2Form]
	err = v.getAll(ctx, "", map[string]any{v.sessionPath(ref) + "/permission": &permissions, v.sessionPath(ref) + "/form": &forms})
	for _, p := range permissions.Data {
		request := v.permission(ref.session, p.ID, agent.Permission{Action: p.Action, Resources: p.Resources})
		events = append(events, event{kind: inputRequested, session: ref.session, id: p.ID, request: request})
	}
	for _, form := range forms.Data {
		events = append(events, event{kind: inputRequested, session: ref.session, id: form.ID, request: v.form(form)})
	}
	return events, err
}
