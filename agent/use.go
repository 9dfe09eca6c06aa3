package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
)

// A toolUse is a call to any tool, as OpenCode's events tell of it.
type toolUse struct {
	name    string
	input   json.RawMessage
	running bool
	granted bool // its call has reached us
}

// takesItsTime is false for a subagent, whose own model is watched.
func (u *toolUse) takesItsTime() bool { return u.running && u.name != "subagent" }

// A claim is a call to one of our tools that waits for OpenCode's event about
// it. That event proves whose call it is, and follows all that decides its rules.
type claim struct {
	call
	ctx     context.Context
	granted chan []sessionInfo // the agents that it answers to, its own first
	by      string             // the subagent
}

func (r *run) isOurs(tool string) bool {
	return r.offer != nil && strings.HasPrefix(tool, r.offer.name+"_")
}

func (r *run) use(t *thread, h happening) error {
	u := t.tools[h.id]
	switch {
	case u == nil && h.kind == toolNamed:
		t.tools[h.id] = &toolUse{name: h.name}
		t.calls++
		r.reply.closed = r.reply.closed || t == r.main
	case u != nil && h.kind == toolBegan && !u.running:
		u.running, u.input = true, h.input
		r.observe(t, toolStarted(u.name, h.input))
		if u.name == "todowrite" {
			r.observe(t, Event{Kind: Planned, Text: todoList(h.input)})
		}
		r.grant()
	case u != nil && h.kind == toolEnded:
		delete(t.tools, h.id)
		var input struct{ Background bool }
		if u.name == "subagent" && t == r.main && h.err == nil && json.Unmarshal(u.input, &input) == nil && input.Background {
			r.owed++
		}
		if !u.running {
			r.observe(t, toolStarted(u.name, nil))
		}
		r.observe(t, Event{Kind: ToolEnded, Tool: shortName(u.name), Text: h.text, Failed: h.err != nil})
		if _, offered := findTool(r.req.Tools, shortName(u.name)); offered && r.isOurs(u.name) && !u.granted && errors.Is(h.err, errNoTools) {
			return errNoTools
		}
	}
	return nil
}

func toolStarted(name string, input json.RawMessage) Event {
	var fields object
	_ = json.Unmarshal(input, &fields) // a model's input may be anything
	e := Event{Kind: ToolStarted, Tool: shortName(name)}
	for _, key := range []string{"command", "pattern", "path", "filePath", "from", "url", "query", "description", "name", "id"} {
		subject, _ := fields[key].(string)
		e.Text = cmp.Or(e.Text, subject)
	}
	return e
}

func todoList(input json.RawMessage) string {
	var list struct {
		Todos []struct{ Content, Status string }
	}
	_ = json.Unmarshal(input, &list) // a model's input may be anything
	var text strings.Builder
	for _, todo := range list.Todos {
		box := "- [ ] "
		if todo.Status == "completed" || todo.Status == "cancelled" {
			box = "- [x] "
		}
		text.WriteString(box + strings.Join(strings.Fields(todo.Content), " ") + "\n")
	}
	return text.String()
}

// call runs one of the request's tools. It is called by the endpoint's goroutines.
func (r *run) call(ctx context.Context, c call) (string, error) {
	defer func() {
		// An answer that came before the interrupt would start one more step, at the user's cost.
		if r.ctx.Err() != nil {
			<-r.stopped
		}
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	waiting, stop := context.WithTimeout(ctx, r.link.client.limits.probe)
	defer stop()
	cl := &claim{call: c, ctx: waiting, granted: make(chan []sessionInfo, 1)}
	r.inbox.put(happening{kind: claimed, claim: cl})
	var agents []sessionInfo
	select {
	case agents = <-cl.granted:
	case <-waiting.Done():
		return "", errStranger
	}
	rules, err := r.link.rules(ctx, r.req.Dir, agents)
	if err != nil {
		return "", err
	}
	r.calling.RLock()
	defer r.calling.RUnlock()
	tool, ok := findTool(r.req.Tools, c.tool)
	if !ok || r.ctx.Err() != nil {
		return "", errStranger
	}
	return tool.Call(WithSubagent(ctx, cl.by), rules, c.arguments)
}

// grant lets go the claims whose events have come.
func (r *run) grant() {
	r.claims = slices.DeleteFunc(r.claims, func(cl *claim) bool {
		if cl.ctx.Err() != nil {
			return true
		}
		for _, t := range r.threads {
			for _, u := range t.tools {
				mine := cl.session == t.session || cl.session == "" && sameJSON(cl.arguments, u.input)
				if mine && u.running && !u.granted && u.name == r.offer.name+"_"+cl.tool {
					u.granted, cl.by = true, t.subagent
					cl.granted <- t.lineage(r.own)
					return true
				}
			}
		}
		return false
	})
}

// lineage returns every agent that a thread or its ancestors have run as,
// each with the session's own rules and without, so that those can only narrow.
func (t *thread) lineage(own []rule) []sessionInfo {
	var agents []sessionInfo
	for ; t != nil; t = t.parent {
		for _, agent := range t.agents {
			agents = append(agents, sessionInfo{Session: Session{Agent: agent}}, sessionInfo{Session: Session{Agent: agent}, rules: own})
		}
	}
	return agents
}

func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// ask puts a permission or questions to the user, without holding up the run.
func (r *run) ask(t *thread, id string, a *ask) {
	ctx, withdraw := context.WithCancel(r.ctx)
	r.asks[id] = withdraw
	a.permission.Subagent = t.subagent
	go func() {
		answers, err := r.decide(ctx, a)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			// Without a message, OpenCode takes a refusal for a shutdown, and resumes the run later.
			err = a.refuse(r.ctx, cmp.Or(err.Error(), "The user declined."))
		} else if err = a.accept(r.ctx, answers); errors.Is(err, errRefused) && !errors.Is(err, errNotFound) {
			err = a.refuse(r.ctx, "The user's answer did not fit the question.")
		}
		if err != nil && !errors.Is(err, errRefused) { // refused, it is settled already
			r.inbox.put(happening{kind: broken, err: err})
		}
	}()
}

func (r *run) decide(ctx context.Context, a *ask) (answers [][]string, err error) {
	action := a.permission.Action
	switch {
	case r.isOurs(action):
		return nil, nil // they ask for themselves
	case shortName(action) != action:
		return nil, errStranger
	case action != "" && r.req.Permit != nil:
		return nil, r.req.Permit(ctx, a.permission)
	case len(a.questions) == 0 || r.req.Answer == nil:
		return nil, errCannotAsk
	}
	for _, question := range a.questions {
		answer, err := r.req.Answer(ctx, question)
		if err != nil {
			return nil, err
		}
		answers = append(answers, append([]string{}, answer...))
	}
	return answers, nil
}
