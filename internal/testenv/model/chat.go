package model

import (
	"encoding/json"
	"strings"
)

// A format is one provider's way to put a request and its reply on the wire. Each value serves one request.
type format interface {
	parse(body []byte) (Request, error)
	begin(s *stream)
	text(s *stream, to channel, text string)
	call(s *stream, index int, id, name string, arguments []byte)
	// end takes the reason as chat completions name it.
	end(s *stream, finish string, usage Usage)
}

// A channel says what a stretch of text is.
type channel string

const (
	reasoning  channel = "reasoning"
	commentary channel = "commentary"
	answer     channel = "final_answer"
)

func formatOf(path string) format {
	switch {
	case strings.HasSuffix(path, "/messages"):
		return &anthropic{}
	case strings.HasSuffix(path, "/responses"):
		return &responses{}
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return gemini{strings.TrimSuffix(path[strings.LastIndex(path, "/")+1:], ":streamGenerateContent")}
	}
	return chat{}
}

// chat is OpenAI's chat completions.
type chat struct{}

func (chat) parse(body []byte) (Request, error) {
	var wire struct {
		Model    string
		Effort   string `json:"reasoning_effort"`
		Messages []struct {
			Role    string
			Content content
		}
		Tools []struct{ Function struct{ Name string } }
	}
	err := json.Unmarshal(body, &wire)
	req := Request{Model: wire.Model, Effort: wire.Effort}
	for _, message := range wire.Messages {
		req.Messages = append(req.Messages, Message{message.Role, string(message.Content)})
	}
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, tool.Function.Name)
	}
	return req, err
}

func (c chat) begin(s *stream) { c.delta(s, Args{"role": "assistant"}) }

func (c chat) text(s *stream, to channel, text string) {
	if to == reasoning {
		c.delta(s, Args{"reasoning_content": text})
	} else {
		c.delta(s, Args{"content": text})
	}
}

func (c chat) call(s *stream, index int, id, name string, arguments []byte) {
	c.delta(s, Args{"tool_calls": []Args{{"index": index, "id": id, "type": "function", "function": Args{"name": name, "arguments": string(arguments)}}}})
}

func (c chat) end(s *stream, finish string, usage Usage) {
	c.chunk(s, Args{
		"choices": []Args{{"index": 0, "delta": Args{}, "finish_reason": finish}},
		"usage":   Args{"prompt_tokens": usage.Input, "completion_tokens": usage.Output, "total_tokens": usage.Input + usage.Output},
	})
	s.event([]byte("[DONE]"))
}

func (c chat) delta(s *stream, delta Args) {
	c.chunk(s, Args{"choices": []Args{{"index": 0, "delta": delta}}})
}

func (chat) chunk(s *stream, chunk Args) {
	chunk["id"], chunk["object"], chunk["model"] = "scripted", "chat.completion.chunk", s.model
	s.event(encode(chunk))
}
