package model

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
)

// responses is OpenAI's Responses.
type responses struct {
	done    []Args
	item    Args // the open one, if any
	channel channel
	written string // in that item
}

func (*responses) parse(body []byte) (Request, error) {
	var wire struct {
		Model, Instructions string
		Reasoning           struct{ Effort string }
		Input               []struct {
			Type, Role      string
			Content, Output content
		}
		Tools []struct{ Name string }
	}
	err := json.Unmarshal(body, &wire)
	req := Request{Model: wire.Model, Effort: wire.Reasoning.Effort, Messages: []Message{{"system", wire.Instructions}}}
	for _, item := range wire.Input {
		role := cmp.Or(map[string]string{"function_call_output": "tool", "developer": "system"}[cmp.Or(item.Role, item.Type)], item.Role, "assistant")
		if last := &req.Messages[len(req.Messages)-1]; role == "assistant" && last.Role == role {
			last.Text += string(item.Content) // one reply is several items
		} else {
			req.Messages = append(req.Messages, Message{role, string(item.Content + item.Output)})
		}
	}
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, tool.Name)
	}
	return req, err
}

func (*responses) begin(s *stream) {
	s.typed("response.created", Args{"response": Args{"id": "resp_scripted", "created_at": 1, "model": s.model}})
}

func (r *responses) start(s *stream, to channel, item Args) {
	r.stop(s)
	item["id"] = "item_" + rand.Text()
	r.item, r.channel, r.written = item, to, ""
	s.typed("response.output_item.added", Args{"output_index": len(r.done), "item": item})
}

// within writes an event about the open item.
func (r *responses) within(s *stream, kind string, fields Args) {
	maps.Copy(fields, Args{"item_id": r.item["id"], "output_index": len(r.done)})
	s.typed("response."+kind, fields)
}

func (r *responses) stop(s *stream) {
	if r.item == nil {
		return
	}
	switch r.item["status"] = "completed"; r.item["type"] {
	case "reasoning":
		r.within(s, "reasoning_summary_part.done", Args{"summary_index": 0})
		r.item["summary"] = []Args{{"type": "summary_text", "text": r.written}}
	case "message":
		r.item["content"] = []Args{{"type": "output_text", "text": r.written, "annotations": []Args{}}}
	default:
		r.item["arguments"] = r.written
	}
	s.typed("response.output_item.done", Args{"output_index": len(r.done), "item": r.item})
	r.done, r.item = append(r.done, r.item), nil
}

func (r *responses) text(s *stream, to channel, text string) {
	switch {
	case r.channel == to:
	case to == reasoning:
		r.start(s, to, Args{"type": "reasoning", "summary": []Args{}})
	default:
		r.start(s, to, Args{"type": "message", "role": "assistant", "phase": to, "content": []Args{}})
	}
	if r.written += text; to == reasoning {
		r.within(s, "reasoning_summary_text.delta", Args{"summary_index": 0, "delta": text})
	} else {
		r.within(s, "output_text.delta", Args{"content_index": 0, "delta": text})
	}
}

func (r *responses) call(s *stream, _ int, id, name string, arguments []byte) {
	r.start(s, "", Args{"type": "function_call", "call_id": id, "name": name, "arguments": ""})
	r.written = string(arguments)
	r.within(s, "function_call_arguments.delta", Args{"delta": r.written})
}

func (r *responses) end(s *stream, finish string, usage Usage) {
	r.stop(s)
	kind, response := "response.completed", Args{"id": "resp_scripted", "output": r.done, "usage": Args{"input_tokens": usage.Input, "output_tokens": usage.Output}}
	if reason, ok := map[string]string{"length": "max_output_tokens", "content_filter": finish}[finish]; ok {
		kind, response["incomplete_details"] = "response.incomplete", Args{"reason": reason}
	}
	s.typed(kind, Args{"response": response})
}
