package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

const (
	// editWait is how long the result of an edit waits for its check, and queryWait how long a question waits for its answer.
	editWait, queryWait = 5 * time.Second, 30 * time.Second
	// maxErrors is how many new errors the model is told of.
	maxErrors = 20
)

// Servers are a workspace's language servers.
type Servers interface {
	Check(ctx context.Context, changes []workspace.Change) langserver.Verdict
	// Client returns one for questions about a file, and about a word in it if one is given.
	Client(ctx context.Context, path, word string, draft []workspace.Change) (langserver.Client, error)
}

// Code is what language servers add to a Set.
type Code struct {
	*Set
	Servers Servers
}

// Tools returns the named ones of the Set's tools, whose changes it checks, and
// of diagnostics, definition, references, hover, symbols and rename_symbol.
func (c Code) Tools(names ...string) []agent.Tool {
	all := append(c.Set.Tools(names...),
		textTool(c.Set, "diagnostics", c.diagnostics, "List errors in a path, or else in changed files."),
		textTool(c.Set, "definition", c.definition, "Find where a name on a line is declared."),
		textTool(c.Set, "references", c.references, "Find the uses of a name on a line."),
		textTool(c.Set, "hover", c.hover, "Get the type and docs of a name on a line."),
		textTool(c.Set, "symbols", c.symbols, "List a file's declarations, or search all by query."),
		textTool(c.Set, "rename_symbol", c.renameSymbol, "Rename a name on a line in all files. Prefer it to edits."),
	)
	for i, tool := range all {
		if tool.Edits {
			all[i].Call = func(ctx context.Context, rules agent.Rules, arguments json.RawMessage) (agent.Content, error) {
				result, err := tool.Call(ctx, rules, arguments)
				if err != nil {
					return result, err
				}
				said, proved := c.afterEdit(ctx, rules)
				if proved && tool.Name == "rename_symbol" {
					said += " That checks the rename, so it needs no build or test of its own."
				}
				return agent.Text(result.String() + said), nil
			}
		}
	}
	return slices.DeleteFunc(all, func(t agent.Tool) bool { return !slices.Contains(names, t.Name) })
}

// afterEdit says what the servers find of the draft, and whether that is no new error in any file that it could affect.
func (c Code) afterEdit(ctx context.Context, rules agent.Rules) (said string, proved bool) {
	limited, cancel := context.WithTimeout(ctx, editWait)
	defer cancel()
	verdict := c.Servers.Check(limited, c.draft.Changes())
	if listed := c.ListErrors(ctx, rules, verdict.Errors); listed != "" {
		return "\nYour changes so far bring these new errors:\n" + listed, false
	} else if len(verdict.Errors) > 0 {
		return "\nYour changes so far bring new errors in files that you may not read.", false
	} else if clean := verdict.Clean(); clean != "" {
		return "\nYour changes so far bring " + clean + ".", !verdict.Partial
	}
	return "", false
}

// ListErrors returns those of some errors that the model may learn of, a line each.
func (c Code) ListErrors(ctx context.Context, rules agent.Rules, problems []langserver.Problem) string {
	if len(problems) == 0 {
		return ""
	}
	c.scanned.Do(func() { c.gate.FindSymlinks(ctx, true) })
	out := c.listing(ctx, rules, maxErrors)
	changed := xslices.Map(c.draft.Changes(), func(change workspace.Change) string { return change.Path })
	shown := searched(ctx, c, problems, func(p langserver.Problem) string { return p.Path }, changed...)
	out.withheld = len(problems) - len(shown)
	for _, p := range shown {
		out.addProblem(p)
	}
	if out.lines == 0 {
		return ""
	}
	return c.redact(ctx, rules, out.text())
}

// A listing is a page of places, without those in files that the model may not read.
type listing struct {
	page
	root           string
	admits         func(path string) bool
	withheld, more int
}

func (c Code) listing(ctx context.Context, rules agent.Rules, limit int) *listing {
	admitted := map[string]bool{}
	return &listing{page: page{limit: limit}, root: c.gate.Root, admits: func(path string) bool {
		if _, known := admitted[path]; !known {
			admitted[path] = c.admits(ctx, rules, path)
		}
		return admitted[path]
	}}
}

// admits reports whether the model may learn of a file with no question.
func (c Code) admits(ctx context.Context, rules agent.Rules, path string) bool {
	content, _ := c.draft.Peek(path) // what has no text holds no secret
	file := c.gate.Locate(path)
	ignored := file.Inside() && c.gate.IsSecret(file.Name, content, true) && (project.Ignored(ctx, c.gate.Root, []string{file.Name})[file.Name] || ctx.Err() != nil)
	return c.gate.Admits(rules, file.Name, c.gate.IsSecret(file.Name, content, ignored))
}

// searched returns those of some results that a search may show: like grep, none in a file that git ignores unless that was named.
func searched[T any](ctx context.Context, c Code, found []T, path func(T) string, named ...string) []T {
	name := func(v T) string {
		name, inside := workspace.Rel(c.gate.Root, path(v))
		if !inside || slices.Contains(named, path(v)) {
			return ""
		}
		return name
	}
	ignored := project.Ignored(ctx, c.gate.Root, slices.DeleteFunc(slices.Compact(xslices.Map(found, name)), func(name string) bool { return name == "" }))
	return xslices.Filter(found, func(v T) bool { return ctx.Err() == nil && !ignored[name(v)] })
}

// names returns those of the files at or under a path in the workspace.
func (c Code) names(ctx context.Context, given string) ([]string, error) {
	files, err := c.files(ctx, given, "")
	return xslices.Map(files, func(f candidate) string { return f.name }), err
}

// addAt adds a line about a place, and the place's own line unless that is outside the workspace.
func (l *listing) addAt(at langserver.Location, about string) {
	name, inside := workspace.Rel(l.root, at.Path)
	switch source := phrase.Line(at.Source, 200); {
	case !inside && about == "":
		about = "outside the workspace; hover describes it"
	case about == "":
		about = source
	case inside && strings.Contains(about, ": "):
		about += " (in `" + source + "`)"
	}
	if !l.admits(at.Path) {
		l.withheld++
	} else if !l.add(fmt.Sprintf("%s:%d: %s", name, at.Line+1, about), maxLineWidth) {
		l.more++
	}
}

func (l *listing) addProblem(p langserver.Problem) {
	l.addAt(p.Location, map[bool]string{false: "error: ", true: "warning: "}[p.Warning]+phrase.Line(p.Message, 600))
}

func (l *listing) text() string {
	all := l.String()
	if l.more > 0 {
		all += fmt.Sprintf("(%d more.)\n", l.more)
	}
	if l.withheld > 0 {
		all += fmt.Sprintf("(%d in files that you may not read.)\n", l.withheld)
	}
	return strings.TrimSuffix(all, "\n")
}

// longNumber matches a number that could be a secret.
var longNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d{6,}`) })

// citedValues returns what could be the values of constants in a server's words: long numbers, and the start of whatever follows a quote.
func citedValues(said string) []string {
	values := longNumber().FindAllString(said, -1)
	for _, rest := range strings.Split(said, `"`)[1:] {
		for _, end := range []string{"\n", `\`, "...", "…"} {
			rest, _, _ = strings.Cut(rest, end)
		}
		if len(strings.TrimSpace(rest)) >= 4 {
			values = append(values, rest)
		}
	}
	return values
}

// redact takes out of a server's words the values that it may have from source files which the model may not read.
func (c Code) redact(ctx context.Context, rules agent.Rules, said string) string {
	values := citedValues(said)
	if values == nil {
		return said
	}
	entries, err := project.Walk(ctx, c.gate.Root)
	secret := xslices.Filter(values, func(string) bool { return err != nil })
	for _, e := range xslices.Filter(entries, func(e project.Entry) bool { return langserver.IsCode(e.Path) }) {
		path := filepath.Join(c.gate.Root, e.Path)
		content, _ := c.draft.Peek(path) // nor could the server read it
		held := xslices.Filter(values, func(value string) bool {
			return slices.ContainsFunc([]string{`"`, "'", "`"}, func(quote string) bool { return strings.Contains(content, quote+value) }) ||
				longNumber().FindString(value) == value && strings.Contains(content, value)
		})
		if len(held) > 0 && !c.admits(ctx, rules, path) {
			secret = append(secret, held...)
		}
	}
	for _, value := range secret {
		said = strings.ReplaceAll(said, value, "…")
	}
	return said
}

// unanswered puts a server's failure in words for the model.
func (c Code) unanswered(ctx context.Context, rules agent.Rules, err error) error {
	switch {
	case errors.Is(err, langserver.ErrNone):
		return errors.New("There is no language server for that file. Use grep, read and edit instead.")
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("The language server did not answer in time. Use grep, read and edit instead.")
	}
	said := phrase.Line(err.Error(), 600)
	for _, name := range fileNames().FindAllString(said, -1) { // a refusal may describe a clash in any file
		if !c.admits(ctx, rules, workspace.ResolveIn(c.gate.Root, name)) {
			said = "the reason is in a file that you may not read"
		}
	}
	return fmt.Errorf("The language server could not do that: %s", c.redact(context.WithoutCancel(ctx), rules, said))
}

var fileNames = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w./-]+\.\w+`) })
