package editor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// A Prompt is a window/showMessageRequest or an opencode-lsp/ask.
type Prompt struct {
	Message                                string
	Options                                []string
	Multiple, FreeText, Secret, Unprompted bool
	Open                                   bool // neither answered nor withdrawn

	id      json.RawMessage
	buttons []object // of a window/showMessageRequest, which gets one of them back
	plain   bool     // it is one
}

// OnPrompt answers each prompt from now on with what answer returns; nothing
// dismisses it. Without one, prompts stay open until Answer. It must not wait for the server.
func (e *Editor) OnPrompt(answer func(Prompt) []string) { e.update(func() { e.onPrompt = answer }) }

// AwaitPrompt returns the oldest open prompt that holds all the words, in any case.
func (e *Editor) AwaitPrompt(words ...string) Prompt {
	e.t.Helper()
	open := func(p Prompt) bool { return p.Open && holds(p.Message, words...) }
	prompts := e.Await(fmt.Sprintf("a prompt that says %q", words), func(s State) bool { return slices.ContainsFunc(s.Prompts, open) }).Prompts
	return prompts[slices.IndexFunc(prompts, open)]
}

// Answer picks options by title, or types text. With neither it dismisses the prompt.
func (e *Editor) Answer(p Prompt, answers ...string) {
	e.update(func() {
		if !e.closePrompt(p.id) {
			return
		}
		var result any = answers
		for _, answer := range answers {
			i := slices.Index(p.Options, answer)
			if i < 0 && !p.FreeText {
				e.fault("%q offers %q, not %q", p.Message, p.Options, answer)
				result = nil
			} else if p.plain {
				result = p.buttons[i]
			}
		}
		e.reply(p.id, result)
	})
}

// closePrompt reports whether the prompt was open.
func (e *Editor) closePrompt(id json.RawMessage) bool {
	i := slices.IndexFunc(e.state.Prompts, func(p Prompt) bool { return p.Open && bytes.Equal(p.id, id) })
	if i >= 0 {
		e.state.Prompts[i].Open = false
	}
	return i >= 0
}

func (e *Editor) receivePrompt(m message) {
	if !e.Profile().HasPrompts() {
		e.refuse(m.ID, methodNotFound, "method not found")
		return
	}
	var p Prompt
	var answer func(Prompt) []string
	e.update(func() {
		p, answer = decode[Prompt](e, m), e.onPrompt
		p.id, p.Open, p.plain = m.ID, true, m.Method == "window/showMessageRequest"
		p.buttons = decode[struct{ Actions []object }](e, m).Actions
		for _, button := range p.buttons {
			title, _ := button["title"].(string)
			p.Options = append(p.Options, title)
		}
		e.state.Prompts = append(e.state.Prompts, p)
	})
	if answer != nil {
		e.Answer(p, answer(p)...)
	}
}
