package model

import (
	"cmp"
	"encoding/json"
)

// gemini is Google's generateContent, which names the model in the path.
type gemini struct{ model string }

func (g gemini) parse(body []byte) (Request, error) {
	var wire struct {
		SystemInstruction struct{ Parts content }
		Contents          []struct {
			Role  string
			Parts []struct {
				Text             string
				FunctionResponse *struct{ Response struct{ Content content } }
			}
		}
		Tools []struct{ FunctionDeclarations []struct{ Name string } }
	}
	err := json.Unmarshal(body, &wire)
	req := Request{Model: g.model, Messages: []Message{{"system", string(wire.SystemInstruction.Parts)}}}
	for _, turn := range wire.Contents {
		message := Message{Role: cmp.Or(map[string]string{"model": "assistant"}[turn.Role], turn.Role)}
		for _, part := range turn.Parts {
			if message.Text += part.Text; part.FunctionResponse != nil {
				req.Messages = append(req.Messages, Message{"tool", string(part.FunctionResponse.Response.Content)})
			}
		}
		if message.Text != "" || message.Role == "assistant" {
			req.Messages = append(req.Messages, message)
		}
	}
	for _, tools := range wire.Tools {
		for _, tool := range tools.FunctionDeclarations {
			req.Tools = append(req.Tools, tool.Name)
		}
	}
	return req, err
}

func (gemini) begin(*stream) {}

func (gemini) part(s *stream, part Args) {
	s.event(encode(Args{"candidates": []Args{{"content": Args{"role": "model", "parts": []Args{part}}}}}))
}

func (g gemini) text(s *stream, to channel, text string) {
	g.part(s, Args{"text": text, "thought": to == reasoning})
}

func (g gemini) call(s *stream, _ int, _, name string, arguments []byte) {
	g.part(s, Args{"functionCall": Args{"name": name, "args": json.RawMessage(arguments)}})
}

func (gemini) end(s *stream, finish string, usage Usage) {
	reason := cmp.Or(map[string]string{"length": "MAX_TOKENS", "content_filter": "SAFETY"}[finish], "STOP")
	s.event(encode(Args{
		"candidates":    []Args{{"content": Args{"role": "model", "parts": []Args{}}, "finishReason": reason}},
		"usageMetadata": Args{"promptTokenCount": usage.Input, "candidatesTokenCount": usage.Output, "totalTokenCount": usage.Input + usage.Output},
	}))
}
