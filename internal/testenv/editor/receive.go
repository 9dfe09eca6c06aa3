package editor

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// receive handles the server's messages one at a time, as an editor's main loop does.
func (e *Editor) receive(m message) {
	optional, isOptional := strings.CutPrefix(m.Method, Name+"/")
	switch {
	case isOptional && !slices.Contains(e.options.Extensions, optional):
		e.update(func() { e.fault("%s was not advertised", m.Method) })
		e.refuse(m.ID, methodNotFound, "method not found")
	case m.Method == "workspace/applyEdit":
		e.receiveEdit(m)
	case m.Method == Name+"/ask", m.Method == "window/showMessageRequest":
		e.receivePrompt(m)
	case m.Method == "":
		e.update(func() { e.receiveReply(m) })
	case m.ID == nil:
		e.update(func() { e.receiveNotification(m) })
	default:
		e.update(func() { e.receiveRequest(m) })
	}
}

func (e *Editor) reply(id json.RawMessage, result any) { e.tell(object{"id": id, "result": result}) }

func (e *Editor) refuse(id json.RawMessage, code int, why string) {
	if id != nil {
		e.tell(object{"id": id, "error": Error{code, why}})
	}
}

// decode returns a message's params. The lock must be held.
func decode[P any](e *Editor, m message) P {
	var params P
	if err := json.Unmarshal(m.Params, &params); err != nil {
		e.fault("%s: %v", m.Method, err)
	}
	return params
}

func (e *Editor) receiveReply(m message) {
	call, ok := e.calls[string(m.ID)]
	if !ok {
		e.fault("a reply to no request: %s", m.ID)
		return
	}
	if m.Result == nil && m.Error == nil {
		e.fault("a reply with neither result nor error")
	}
	delete(e.calls, string(m.ID))
	call <- m
}

func (e *Editor) receiveRequest(m message) {
	var result any
	switch m.Method {
	case "client/registerCapability", "client/unregisterCapability":
		p := decode[struct{ Registrations, Unregisterations []struct{ ID string } }](e, m)
		e.state.Registered = maps.Clone(e.state.Registered) // a snapshot may share it
		for _, r := range slices.Concat(p.Registrations, p.Unregisterations) {
			e.state.Registered[r.ID] = p.Registrations != nil
		}
	case "window/workDoneProgress/create":
		e.tokens[string(decode[struct{ Token json.RawMessage }](e, m).Token)] = true
	case "workspace/codeLens/refresh":
		if !e.Profile().HasLenses() {
			e.fault("%s has no lenses to refresh", e.Profile())
		}
		e.state.Refreshes++
	case Name + "/debug":
		result = e.options.Debug
	case "workspace/workspaceFolders":
		result = e.Profile().folders(e.options.Folders)
	case "workspace/configuration":
		result = e.sections(m)
	case "window/showDocument":
		p := decode[struct {
			URI      string
			External bool
		}](e, m)
		if p.External {
			e.state.Browsed = append(e.state.Browsed, p.URI)
		}
		result = object{"success": p.External || e.show(Path(p.URI))}
	default:
		e.refuse(m.ID, methodNotFound, "method not found")
		return
	}
	e.reply(m.ID, result)
}

// sections answers workspace/configuration. Helix's settings are flat, so it has no section by our name.
func (e *Editor) sections(m message) []any {
	items := decode[struct{ Items []struct{ Section string } }](e, m).Items
	values := make([]any, len(items))
	for i, item := range items {
		if flat := e.Profile() == Helix; flat && item.Section == "" || !flat && item.Section == Name {
			values[i] = e.settings
		}
	}
	return values
}

func (e *Editor) show(path string) bool {
	b, err := e.open(path)
	if err != nil {
		e.fault("showDocument: %v", err)
		return false
	}
	if e.Profile() == VSCode && b.text == b.saved { // the only one that notices a rewritten file
		err = b.reload()
	}
	e.state.Shown = append(e.state.Shown, path)
	return err == nil
}

func (e *Editor) receiveNotification(m message) {
	s := &e.state
	if name, optional := strings.CutPrefix(m.Method, Name+"/"); optional {
		s.Latest[name] = m.Params
	}
	switch m.Method {
	case "$/progress":
		e.progress(m)
	case "$/cancelRequest":
		id := decode[struct{ ID json.RawMessage }](e, m).ID
		if e.closePrompt(id) {
			e.refuse(id, requestCancelled, "cancelled")
		}
	case "window/showMessage":
		s.Messages = append(s.Messages, decode[Message](e, m))
	case "window/logMessage":
		s.Logs = append(s.Logs, decode[Message](e, m))
	case "textDocument/publishDiagnostics":
		p := decode[struct {
			URI         string
			Diagnostics []Diagnostic
		}](e, m)
		if p.Diagnostics == nil {
			e.fault("diagnostics must be a list: %s", m.Params)
		}
		record(s.Diagnostics, p.URI, p.Diagnostics)
	case Name + "/marks":
		p := decode[struct {
			URI   string
			Marks []Mark
		}](e, m)
		record(s.Marks, p.URI, p.Marks)
	case Name + "/status":
		s.Status = decode[Status](e, m)
	case Name + "/diff":
		s.Diffs = append(s.Diffs, decode[Diff](e, m))
	case Name + "/conversation":
		e.conversation(m)
	case Name + "/page":
		e.page(decode[Page](e, m))
	}
}

func record[V any](byPath map[string][]V, uri string, list []V) {
	if byPath[Path(uri)] = list; len(list) == 0 {
		delete(byPath, Path(uri))
	}
}

func (e *Editor) page(p Page) {
	i := slices.IndexFunc(e.state.Pages, func(old Page) bool { return old.ID == p.ID })
	if i < 0 {
		e.state.Pages = append(e.state.Pages, p)
		return
	}
	old := e.state.Pages[i]
	if p.Show = p.Show || old.Show; !p.Replace {
		p.Text = old.Text + p.Text
	}
	e.state.Pages[i] = p
}

func (e *Editor) progress(m message) {
	p := decode[struct {
		Token json.RawMessage
		Value struct {
			Kind, Title, Message string
			Cancellable          bool
		}
	}](e, m)
	if p.Value.Kind == "begin" && e.tokens[string(p.Token)] {
		delete(e.tokens, string(p.Token))
		e.state.Tasks = append(e.state.Tasks, Task{Token: p.Token, Title: p.Value.Title, Cancellable: p.Value.Cancellable})
		p.Value.Kind = "report"
	}
	i := slices.IndexFunc(e.state.Tasks, func(t Task) bool { return !t.Ended && bytes.Equal(t.Token, p.Token) })
	switch {
	case i >= 0 && p.Value.Kind == "end":
		e.state.Tasks[i].Ended, e.state.Tasks[i].End = true, p.Value.Message
	case i < 0 || p.Value.Kind != "report":
		e.fault("progress out of turn: %s", m.Params)
	case p.Value.Message != "":
		e.state.Tasks[i].Reports = append(e.state.Tasks[i].Reports, p.Value.Message)
	}
}

// Cancel presses a task's cancel button.
func (e *Editor) Cancel(t Task) {
	e.Notify("window/workDoneProgress/cancel", object{"token": t.Token})
}
