package model

import (
	"crypto/rand"
	"encoding/json"
)

// anthropic is Anthropic's messages.
type anthropic struct {
	blocks int
	open   string // the type of the latest block, until it is stopped
}

func (*anthropic) parse(body []byte) (Request, error) {
	var wire struct {
		Model    string
		System   content
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
		Tools []struct{ Name string }
	}
	err := json.Unmarshal(body, &wire)
	req := Request{Model: wire.Model, Messages: []Message{{"system", string(wire.System)}}}
	for _, message := range wire.Messages {
		var text content
		var blocks []struct {
			Type    string
			Content content
		}
		_, _ = json.Unmarshal(message.Content, &text), json.Unmarshal(message.Content, &blocks) // a string has no blocks
		results := 0
		for _, block := range blocks {
			if block.Type == "tool_result" {
				req.Messages, results = append(req.Messages, Message{"tool", string(block.Content)}), results+1
			}
		}
		if results == 0 || results < len(blocks) {
			req.Messages = append(req.Messages, Message{message.Role, string(text)})
		}
	}
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, tool.Name)
	}
	return req, err
}

func (*anthropic) begin(s *stream) {
	s.typed("message_start", Args{"message": Args{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": s.model, "content": []Args{},
		"usage": Args{"input_tokens": 0, "output_tokens": 0},
	}})
}

func (a *anthropic) start(s *stream, kind string, block Args) {
	a.stop(s)
	a.open, block["type"] = kind, kind
	s.typed("content_block_start", Args{"index": a.blocks, "content_block": block})
}

func (a *anthropic) delta(s *stream, delta Args) {
	s.typed("content_block_delta", Args{"index": a.blocks, "delta": delta})
}

func (a *anthropic) stop(s *stream) {
	if a.open == "thinking" {
		a.delta(s, Args{"type": "signature_delta", "signature": "scripted"})
	}
	if a.open != "" {
		s.typed("content_block_stop", Args{"index": a.blocks})
		a.blocks, a.open = a.blocks+1, ""
	}
}

func (a *anthropic) text(s *stream, to channel, text string) {
	kind := "text"
	if to == reasoning {
		kind = "thinking"
	}
	if a.open != kind {
		a.start(s, kind, Args{kind: ""})
	}
	a.delta(s, Args{"type": kind + "_delta", kind: text})
}

func (a *anthropic) call(s *stream, _ int, id, name string, arguments []byte) {
	a.start(s, "tool_use", Args{"id": id, "name": name, "input": Args{}})
	a.delta(s, Args{"type": "input_json_delta", "partial_json": string(arguments)})
}

func (a *anthropic) end(s *stream, finish string, usage Usage) {
	a.stop(s)
	reason := map[string]string{"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}[finish]
	s.typed("message_delta", Args{"delta": Args{"stop_reason": reason}, "usage": Args{"input_tokens": usage.Input, "output_tokens": usage.Output}})
	s.typed("message_stop", Args{})
}
