// Package tools holds what the model can call, and the MCP server that offers
// it. The tools see a task's draft over the buffers over the disk, and write
// only to the draft. What is allowed is for a policy.Gate to say, and the
// package must not know OpenCode's API or the editor.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/workspace"
)

// The limits of a result, below those at which OpenCode would cut it.
const (
	maxResultSize  = 44 << 10
	maxResultLines = 1900
)

// A Set is one task's tools. It is safe for concurrent use.
type Set struct {
	// Merge is what workspace.Draft.CatchUp takes. Without it, commands see files as the task first read them.
	Merge func([]workspace.Change) []workspace.Change

	// Instructions say which files read adds to its results. They are set before the first call.
	Instructions agent.Instructions
	instructed   sync.Map

	gate  *policy.Gate
	draft *workspace.Draft
	pool  *scratch.Pool

	scanned               sync.Once  // the gate knows the project's symlinks
	writing               sync.Mutex // held from reading the draft to writing it, and never while asking
	running               sync.Mutex // held for a whole command; guards the fields below
	tree                  *scratch.Tree
	rules                 string   // the key of those for which denied was found
	denied                []string // outside the workspace
	toldOfSandbox, closed bool
	own, users            *debuggee // the task's latest program under a debugger, and the user's

	mu     sync.Mutex // guards the field below
	record record
}

// NewSet returns the tools for a task. Without a pool they are for a single call
// and have no shell; such calls share a recent walk of the project.
func NewSet(g *policy.Gate, d *workspace.Draft, pool *scratch.Pool) *Set {
	return &Set{gate: g, draft: d, pool: pool}
}

// Tools returns the named ones of read, edit, write, grep, glob, shell, delete and rename.
func (s *Set) Tools(names ...string) []agent.Tool {
	all := []agent.Tool{
		textTool(s, "read", s.read, "Read a file's numbered lines, or list a folder."),
		textTool(s, "edit", s.edit, "Replace exact text, which must occur once unless replaceAll."),
		textTool(s, "write", s.write, "Create or replace a file."),
		textTool(s, "grep", s.grep, "Find lines by RE2 regex. include is a glob."),
		textTool(s, "glob", s.glob, "Find files by glob."),
		textTool(s, "shell", s.shell, "Run POSIX sh on the project with your changes; only its edits of text files last. No input or background jobs. timeout is in ms. network asks the user."),
		textTool(s, "delete", s.delete, "Delete a file."),
		textTool(s, "rename", s.rename, "Move a file."),
	}
	if s.pool != nil && slices.Contains(names, "shell") {
		s.pool.Prepare(s.gate.Root)
	}
	return slices.DeleteFunc(all, func(t agent.Tool) bool { return !slices.Contains(names, t.Name) })
}

// textTool defines one of a Set's tools, none of which runs before the gate knows the project's symlinks.
func textTool[A any](s *Set, name string, call func(context.Context, agent.Rules, A) (string, error), description string) agent.Tool {
	tool := Define(name, description, func(ctx context.Context, rules agent.Rules, arguments A) (agent.Content, error) {
		s.scanned.Do(func() { s.gate.FindSymlinks(ctx, s.pool == nil) })
		text, err := call(ctx, rules, arguments)
		return agent.Text(text), err
	})
	tool.Edits = slices.Contains([]string{"edit", "write", "delete", "rename", "rename_symbol"}, name)
	return tool
}

// Define makes a tool whose parameters are the fields of the struct A: a json
// tag names one, omitempty makes it optional, and a jsonschema tag describes it.
// It panics if A has no JSON schema.
func Define[A any](name, description string, call func(context.Context, agent.Rules, A) (agent.Content, error)) agent.Tool {
	schema, err := jsonschema.For[A](nil)
	if err != nil {
		panic(err)
	}
	// Models add arguments of their own, and some providers refuse a list of types, or no properties.
	schema.AdditionalProperties = nil
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	for _, property := range schema.Properties {
		if types := property.Types; len(types) > 0 { // "null" comes first
			property.Type, property.Types = types[len(types)-1], nil
		}
	}
	encoded, _ := json.Marshal(schema) // an inferred one is valid
	// Every step pays for what is offered. Which parameters are needed is plain from their names, and a bad call is told.
	brief := *schema
	brief.Required = nil
	offered, _ := json.Marshal(&brief)
	return agent.Tool{Name: name, Description: description, Schema: offered,
		Call: func(ctx context.Context, rules agent.Rules, raw json.RawMessage) (agent.Content, error) {
			var arguments A
			var given map[string]any
			if len(raw) == 0 {
				raw = []byte("{}")
			}
			err := cmp.Or(json.Unmarshal(raw, &arguments), json.Unmarshal(raw, &given), ctx.Err())
			// A missing text must not pass for an empty one, which would erase something.
			if i := slices.IndexFunc(schema.Required, func(key string) bool { return given[key] == nil }); err == nil && i >= 0 {
				err = fmt.Errorf("%s is missing", schema.Required[i])
			}
			if err != nil {
				return nil, fmt.Errorf("Bad call: %w. The parameters are %s", err, encoded)
			}
			return call(ctx, rules, arguments)
		}}
}

// explain puts the reason that a file cannot be used in words for the model.
func explain(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist. Find the right path with glob.", name)
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s exists already. Choose another path, or delete it first.", name)
	case errors.Is(err, workspace.ErrNotText):
		return fmt.Errorf("%s is binary or not UTF-8, so it cannot be changed. Leave it, and tell the user if it matters.", name)
	}
	return fmt.Errorf("%s cannot be used: %w.", name, err)
}

// A page is a result that takes lines until it is full.
type page struct {
	strings.Builder
	lines, limit int // a limit of 0 is the largest
}

// add appends a line, shortened to width bytes, and reports whether there was room.
func (p *page) add(line string, width int) bool {
	if line = cut(line, width); p.lines == maxResultLines || p.limit > 0 && p.lines == p.limit || p.Len()+len(line) > maxResultSize {
		return false
	}
	p.lines++
	p.WriteString(line + "\n")
	return true
}

// cut shortens s to width bytes, and says so.
func cut(s string, width int) string {
	if len(s) > width {
		return phrase.Head(s, width) + "… [cut]"
	}
	return s
}
