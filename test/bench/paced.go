package main

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"opencode-lsp/internal/testenv/model"
)

// The pace and the prices of a real model.
const (
	bytesPerToken           = 4
	toBegin                 = 500 * time.Millisecond
	inputRate, outputRate   = 10_000, 80  // tokens a second; cached input takes no time
	inputPrice, outputPrice = 3e-6, 15e-6 // dollars a token
	cachedPrice             = inputPrice / 10
)

// A prefixCache holds prompts, as a provider's does.
type prefixCache [][]byte

// hit returns how many tokens at a prompt's start the cache has.
func (c prefixCache) hit(prompt []byte) (tokens float64) {
	for _, earlier := range c {
		n := 0
		for n < min(len(earlier), len(prompt)) && earlier[n] == prompt[n] {
			n++
		}
		tokens = max(tokens, float64(n)/bytesPerToken)
	}
	return tokens
}

// A bill is what one job has taken of the model.
type bill struct {
	requests              int
	input, cached, output float64 // tokens; input includes cached
	cachedIfWarm          float64 // had the cache begun with the tools and the system prompt of the job before
	waited                time.Duration
}

func (b bill) cost(cached float64) float64 {
	return (b.input-cached)*inputPrice + cached*cachedPrice + b.output*outputPrice
}

// A pacer gives a script's replies as late as a real model would. Each job begins with an empty cache.
type pacer struct {
	mu          sync.Mutex // guards the rest
	bill        bill
	cache       prefixCache
	fixed, warm []byte // the tools and the system prompt of this job, and of the one before
}

func (p *pacer) begin(script model.Handler) model.Handler {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bill, p.cache, p.warm = bill{}, nil, p.fixed
	return func(r model.Request) model.Reply {
		due := time.Now()
		reply := script(r)
		time.Sleep(time.Until(due.Add(p.charge(r, reply))))
		return reply
	}
}

func (p *pacer) end() bill {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bill
}

// charge bills a request, and returns how long its reply takes.
func (p *pacer) charge(r model.Request, reply model.Reply) time.Duration {
	var body struct {
		Tools    json.RawMessage
		Messages []json.RawMessage
	}
	check(json.Unmarshal(r.Body, &body))
	prompt := slices.Concat(body.Tools, slices.Concat(body.Messages...)) // in the order of a provider's cache
	written := bytes.NewBufferString(reply.Text)
	arguments := json.NewEncoder(written)
	arguments.SetEscapeHTML(false)
	for _, call := range reply.Calls {
		written.WriteString(r.Tool(call.Name))
		check(arguments.Encode(call.Arguments))
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	input, cached, output := float64(len(prompt))/bytesPerToken, p.cache.hit(prompt), float64(written.Len())/bytesPerToken
	wait := toBegin + time.Duration(((input-cached)/inputRate+output/outputRate)*float64(time.Second))
	b := p.bill
	p.bill = bill{b.requests + 1, b.input + input, b.cached + cached, b.output + output, b.cachedIfWarm + max(cached, prefixCache{p.warm}.hit(prompt)), b.waited + wait}
	p.cache, p.fixed = append(p.cache, prompt), slices.Concat(body.Tools, body.Messages[0])
	return wait
}
