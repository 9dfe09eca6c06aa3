// Package tools holds the tools that the model calls, and the gate that they
// pass. They see a task's draft over the buffers over the disk, and write only
// to the draft.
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
	"time"

	"opencode-lsp/agent"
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
	gate  *Gate
	draft *workspace.Draft
	pool  *scratch.Pool

	surveyed sync.Once  // the gate knows the project's symlinks
	writing  sync.Mutex // held from reading the draft to writing it, and never while asking
	running  sync.Mutex // held for a whole command; guards the fields below
	scratch  *scratch.Copy
	closed   bool

	mu    sync.Mutex // guards the fields below
	last  *Ran
	ranOn []workspace.Change
}

// NewSet returns the tools for a task. Without a pool they are for a single call
// and have no shell; such calls share a recent walk of the project.
func NewSet(g *Gate, d *workspace.Draft, pool *scratch.Pool) *Set {
	return &Set{gate: g, draft: d, pool: pool}
}

// Tools returns the named ones of read, edit, write, grep, glob, shell, delete and rename.
func (s *Set) Tools(names ...string) []agent.Tool {
	all := []agent.Tool{
		define(s, "read", s.read, "Read a text file, unsaved changes included, as numbered lines; or list a folder. Paths are relative to the project.",
			"path!", "offset integer First line, from 1", "limit integer Number of lines"),
		define(s, "edit", s.edit, "Replace exact text in a file. oldString must occur once, unless replaceAll. Leave out read's line numbers.",
			"path!", "oldString!", "newString!", "replaceAll boolean"),
		define(s, "write", s.write, "Create a file, or replace one that you have read.", "path!", "content!"),
		define(s, "grep", s.grep, "Find lines by regular expression (RE2), in files that git does not ignore.",
			"pattern!", "path string File or folder", "include string Glob, such as *.{ts,tsx}", "literal boolean", "caseSensitive boolean Default true", "limit integer"),
		define(s, "glob", s.glob, "Find files by a glob, such as **/*_test.go.", "pattern!", "path string Folder", "limit integer"),
		define(s, "shell", s.shell, "Run a POSIX shell command, such as the tests, in a scratch copy of the project that holds your changes but no .git. "+
			"Source files that it changes join your changes. No input and no background jobs.",
			"command!", "workdir", "timeout integer Milliseconds; default 120000"),
		define(s, "delete", s.delete, "Delete a file. The user is asked.", "path!"),
		define(s, "rename", s.rename, "Move a file to a path that has none.", "path!", "newPath!"),
	}
	return slices.DeleteFunc(all, func(t agent.Tool) bool { return !slices.Contains(names, t.Name) })
}

// define makes a tool. A parameter is "name type description": a string by
// default, and required if its name ends in "!".
func define[A any](s *Set, name string, call func(context.Context, agent.Rules, A) (string, error), description string, parameters ...string) agent.Tool {
	var properties, required []string
	for _, parameter := range parameters {
		key, rest, _ := strings.Cut(parameter, " ")
		kind, about, _ := strings.Cut(rest, " ")
		key, needed := strings.CutSuffix(key, "!")
		if needed {
			required = append(required, key)
		}
		if about != "" {
			about = fmt.Sprintf(`,"description":%q`, about)
		}
		properties = append(properties, fmt.Sprintf(`%q:{"type":%q%s}`, key, cmp.Or(kind, "string"), about))
	}
	schema := fmt.Sprintf(`{"type":"object","properties":{%s},"required":["%s"]}`, strings.Join(properties, ","), strings.Join(required, `","`))
	return agent.Tool{Name: name, Description: description, Schema: json.RawMessage(schema),
		Call: func(ctx context.Context, rules agent.Rules, raw json.RawMessage) (string, error) {
			var arguments A
			var given map[string]any
			err := cmp.Or(json.Unmarshal(raw, &arguments), json.Unmarshal(raw, &given), ctx.Err())
			// A missing text must not pass for an empty one, which would erase something.
			if i := slices.IndexFunc(required, func(key string) bool { return given[key] == nil }); err == nil && i >= 0 {
				err = fmt.Errorf("%s is missing", required[i])
			}
			if err != nil {
				return "", fmt.Errorf("Bad call: %w. The parameters are %s", err, schema)
			}
			s.surveyed.Do(func() {
				var maxAge time.Duration
				if s.pool == nil {
					maxAge = 30 * time.Second
				}
				s.gate.survey(ctx, maxAge)
			})
			result, err := call(ctx, rules, arguments)
			if err != nil {
				return "", err
			}
			return result, nil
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
		return fmt.Errorf("%s is binary or not UTF-8, and only text files can be read or changed. Leave it, and tell the user if it matters.", name)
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
	line = shorten(line, width)
	if p.lines == maxResultLines || p.limit > 0 && p.lines == p.limit || p.Len()+len(line) > maxResultSize {
		return false
	}
	p.lines++
	p.WriteString(line + "\n")
	return true
}

func shorten(s string, size int) string {
	if len(s) <= size {
		return s
	}
	return strings.ToValidUTF8(s[:size], "") + "… [cut]"
}

// some lists the first few of names.
func some(names []string) string {
	const few = 20
	list := shorten(strings.Join(names[:min(len(names), few)], ", "), 1500)
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", list, len(names)-few)
	}
	return list
}
