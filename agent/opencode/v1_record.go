package opencode

import (
	"context"
	"slices"
	"time"

	"opencode-lsp/agent"
)

type v1Messages []struct {
	Info struct {
		v1Message
		Error v1Error
		Time  struct{ Created, Completed int64 }
	}
	Parts []v1Part
}

func (v v1) history(ctx context.Context, ref sessionRef) ([]storedMessage, error) {
	var messages v1Messages
	err := v.get(ctx, v.sessionPath(ref, "/message"), &messages)
	var history []storedMessage
	for _, m := range messages {
		blank := storedMessage{Message: agent.Message{User: true, Time: time.UnixMilli(m.Info.Time.Created)}, id: m.Info.ID}
		if m.Info.Role == "assistant" {
			blank = storedMessage{Message: agent.Message{Usage: m.Info.usage()}, model: m.Info.v1Model.String()}
		}
		message := blank
		for _, part := range m.Parts {
			switch {
			case part.Type == "step-start":
				message = blank // what came before was broken off and tried again
			case part.Type == "subtask":
				message.Text = part.Prompt
			case !part.Synthetic:
				message.add(storedKind(part.Type, part.Metadata.commentary()), part.Text, v1Name(part.Tool), part.State.toolState, part.State.Error)
			}
		}
		if m.Info.Agent != "compaction" && (message.Text != "" || !message.User) {
			history = append(history, message)
		}
	}
	return history, err
}

func (v v1) record(ctx context.Context, ref sessionRef, since time.Time) (events []event, err error) {
	var messages v1Messages
	err = v.get(ctx, v.sessionPath(ref, "/message"), &messages)
	end := event{kind: sessionIdle, session: ref.session}
	for _, m := range messages {
		if m.Info.Role != "assistant" || m.Info.Time.Created < since.UnixMilli() {
			continue
		}
		events = append(events, m.Info.translate(ref.session)...)
		for _, part := range m.Parts {
			events = append(events, part.translate(ref.session)...)
		}
		switch end.err = nil; {
		case m.Info.Error.Name != "":
			end.err = m.Info.Error.err()
		case m.Info.Time.Completed == 0:
			end.err = errGone // if it is idle, it has been restarted
		case m.Info.Agent == "compaction":
			events = append(events, event{kind: compactionEnded, session: ref.session, id: m.Info.ID})
		}
	}
	if events == nil {
		return nil, err
	}
	return append(events, end), err
}

func (v v1) asked(ctx context.Context, ref sessionRef) (events []event, err error) {
	var permissions []struct {
		ID, SessionID, Permission string
		Patterns                  []string
	}
	var questions []struct {
		ID, SessionID string
		Questions     []v1Question
	}
	err = v.getAll(ctx, v.dirQuery(ref.dir), map[string]any{"/permission": &permissions, "/question": &questions})
	for _, p := range permissions {
		request := v.permission(ref.dir, p.ID, agent.Permission{Action: v1Name(p.Permission), Resources: p.Patterns})
		events = append(events, event{kind: inputRequested, session: p.SessionID, id: p.ID, request: request})
	}
	for _, q := range questions {
		events = append(events, event{kind: inputRequested, session: q.SessionID, id: q.ID, request: v.questions(ref.dir, q.ID, q.Questions)})
	}
	return slices.DeleteFunc(events, func(e event) bool { return e.session != ref.session }), err
}
