package langserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"opencode-lsp/internal/text"
)

// MethodDiagnostic asks for a file's diagnostics.
const MethodDiagnostic = "textDocument/diagnostic"

// RuleUnseen is that of the warning that a server cannot see a file of the view.
const RuleUnseen = "unseen"

const severityError, severityWarning = 1, 2

// A Client asks a server, ours or the editor's, about one state of the files.
type Client struct {
	Send func(context.Context, Request) (Reply, error)
	Read func(path string) (string, error) // the text that the server sees
	// OnlyBuffers is whether that is the user's text, and never a draft's.
	OnlyBuffers bool

	unseen []string // modules that the server cannot find, though they will be there
}

// A Request is one of the protocol's, with positions in UTF-16.
type Request struct {
	Method string
	Path   string // of its document; for the workspace's symbols, of any in that language
	more   object
}

// Params returns the request's parameters, given the URI of its path.
func (r Request) Params(address string) map[string]any {
	params := object{"textDocument": object{"uri": address}}
	maps.Copy(params, r.more)
	return params
}

// A Reply is a server's result.
type Reply struct {
	Encoding string // of its positions; UTF-16 by default
	Result   json.RawMessage
}

// A Problem is an error or a warning.
type Problem struct {
	Location
	Warning       bool
	Rule, Message string
}

// A Symbol is a declaration.
type Symbol struct {
	Location
	Name, Kind string
}

func (c Client) ask(ctx context.Context, r Request, result any) (*locator, error) {
	reply, err := c.Send(ctx, r)
	if err == nil && len(reply.Result) > 0 {
		err = json.Unmarshal(reply.Result, result)
	}
	return &locator{read: c.Read, encoding: reply.Encoding, texts: map[string]*text.Text{}}, err
}

func (c Client) askAt(ctx context.Context, method, path string, offset int, more object, result any) (*locator, error) {
	content, err := c.Read(path)
	if err != nil {
		return nil, err
	}
	more["position"] = positionOf(content, offset)
	return c.ask(ctx, Request{"textDocument/" + method, path, more}, result)
}

// Problems returns a file's errors and warnings, in order.
func (c Client) Problems(ctx context.Context, path string) (problems []Problem, err error) {
	var result *report
	in, err := c.ask(ctx, Request{Method: MethodDiagnostic, Path: path}, &result)
	if err != nil {
		return nil, err
	} else if result == nil || result.Kind == "unchanged" {
		return nil, errors.New("the language server gave no diagnostics")
	}
	for _, d := range result.Items {
		p := Problem{in.locate(path, d.Range), d.Severity == severityWarning, fmt.Sprint(cmp.Or(d.Code, "")), d.Message}
		if c.isUnseen(p, text.Words(in.texts[path].Slice(p.Span.Start, p.Span.End))) {
			p.Warning, p.Rule, p.Message = true, RuleUnseen, "This module is not on disk yet, so its uses are not checked."
		}
		if d.Severity <= severityWarning {
			problems = append(problems, p)
		}
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return a.Span.Start - b.Span.Start })
	return slices.Compact(problems), nil
}

// isUnseen reports whether a problem at some words is an import of a module that is not on disk, or a relative one from it.
func (c Client) isUnseen(p Problem, words []string) bool {
	if c.unseen == nil || !strings.Contains(p.Source+p.Rule+p.Message, "import") {
		return false
	}
	_, err := os.Stat(p.Path)
	return err != nil && strings.HasPrefix(strings.TrimSpace(p.Source), "from .") || slices.ContainsFunc(c.unseen, func(name string) bool { return slices.Contains(words, name) })
}

// Definition returns where the symbol at an offset is declared.
func (c Client) Definition(ctx context.Context, path string, offset int) ([]Location, error) {
	return c.locations(ctx, "definition", path, offset, object{})
}

// References returns where the symbol at an offset is declared and used.
func (c Client) References(ctx context.Context, path string, offset int) ([]Location, error) {
	return c.locations(ctx, "references", path, offset, object{"context": object{"includeDeclaration": true}})
}

func (c Client) locations(ctx context.Context, method, path string, offset int, more object) (found []Location, err error) {
	var result oneOrMany[struct {
		URI, TargetURI              string
		Range, TargetSelectionRange wireRange
	}]
	in, err := c.askAt(ctx, method, path, offset, more, &result)
	if err != nil {
		return nil, err
	}
	for _, l := range result {
		found = append(found, in.locate(pathOf(cmp.Or(l.URI, l.TargetURI)), cmp.Or(l.TargetSelectionRange, l.Range)))
	}
	slices.SortFunc(found, func(a, b Location) int { return cmp.Or(strings.Compare(a.Path, b.Path), a.Span.Start-b.Span.Start) })
	return slices.Compact(found), nil
}

type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(list))
}

// Hover returns the type and documentation of the symbol at an offset.
func (c Client) Hover(ctx context.Context, path string, offset int) (string, error) {
	var result struct{ Contents oneOrMany[any] }
	_, err := c.askAt(ctx, "hover", path, offset, object{}, &result)
	var parts []string
	for _, part := range result.Contents {
		if marked, ok := part.(object); ok {
			part = marked["value"]
		}
		if words, ok := part.(string); ok {
			parts = append(parts, words)
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n")), err
}

type wireSymbol struct {
	Name           string
	Kind           int
	SelectionRange wireRange
	Location       struct {
		URI   string
		Range wireRange
	}
	Children []wireSymbol
}

var symbolKinds = strings.Fields("symbol file module namespace package class method property field constructor enum interface function variable constant " +
	"string number boolean array object key null member struct event operator parameter")

// Symbols returns the workspace's symbols that match a query, or with none those of the file.
func (c Client) Symbols(ctx context.Context, path, query string) (found []Symbol, err error) {
	r := Request{Method: "textDocument/documentSymbol", Path: path}
	if query != "" {
		r.Method, r.more = "workspace/symbol", object{"query": query}
	}
	var result []wireSymbol
	in, err := c.ask(ctx, r, &result)
	if err != nil {
		return nil, err
	}
	var add func(parent string, list []wireSymbol)
	add = func(parent string, list []wireSymbol) {
		for _, s := range list {
			at, kind := in.locate(cmp.Or(pathOf(s.Location.URI), path), cmp.Or(s.SelectionRange, s.Location.Range)), symbolKinds[0]
			if s.Kind > 0 && s.Kind < len(symbolKinds) {
				kind = symbolKinds[s.Kind]
			}
			if found = append(found, Symbol{at, parent + s.Name, kind}); kind != "function" && kind != "method" && kind != "constructor" {
				add(parent+s.Name+".", s.Children)
			}
		}
	}
	if add("", result); query == "" {
		slices.SortStableFunc(found, func(a, b Symbol) int { return a.Line - b.Line })
	}
	return found, nil
}

// Rename returns the edits, by path and in order, that rename the symbol at an offset.
func (c Client) Rename(ctx context.Context, path string, offset int, name string) (map[string][]text.Edit, error) {
	type wireEdit struct {
		Range   wireRange
		NewText string
	}
	var result struct {
		Changes         map[string][]wireEdit
		DocumentChanges []struct {
			Kind         string
			TextDocument struct{ URI string }
			Edits        []wireEdit
		}
	}
	in, err := c.askAt(ctx, "rename", path, offset, object{"newName": name}, &result)
	if err != nil {
		return nil, err
	}
	if result.DocumentChanges != nil {
		result.Changes = map[string][]wireEdit{}
	}
	for _, change := range result.DocumentChanges {
		if change.Kind != "" {
			return nil, errors.New("it would move or create files")
		}
		result.Changes[change.TextDocument.URI] = append(result.Changes[change.TextDocument.URI], change.Edits...)
	}
	all := map[string][]text.Edit{}
	for address, list := range result.Changes {
		path := pathOf(address)
		if _, err := c.Read(path); err != nil {
			return nil, errors.New("it would change a file that cannot be read")
		}
		edits := all[path]
		for _, e := range list {
			edits = append(edits, text.Edit{Span: in.locate(path, e.Range).Span, New: text.Plain(e.NewText)})
		}
		slices.SortStableFunc(edits, func(a, b text.Edit) int { return a.Start - b.Start })
		edits = slices.Compact(edits)
		for i := 1; i < len(edits); i++ {
			if edits[i].Start < edits[i-1].End {
				return nil, errors.New("its edits overlap")
			}
		}
		all[path] = edits
	}
	return all, nil
}
