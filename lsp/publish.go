package lsp

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"opencode-lsp/actions"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/text"
)

// publishDelay gathers a burst of changes into one update.
const publishDelay = 30 * time.Millisecond

// A publisher keeps the editor's diagnostics, lenses and status in step with the engine.
type publisher struct {
	due atomic.Bool

	mu       sync.Mutex // guards the fields below, and orders updates
	marks    map[string]published
	status   actions.Status
	revision int64
}

// published is what the editor was last sent of one file's marks.
type published struct {
	uri                uri.URI
	diagnostics, marks string
	count              int
}

// Refresh schedules an update. It does not block.
func (c *client) Refresh() {
	if c.publisher.due.CompareAndSwap(false, true) {
		safe.AfterFunc(publishDelay, c.publish)
	}
}

func (c *client) publish() {
	p := &c.publisher
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.due.Store(false); c.ctx.Err() != nil {
		return
	}
	revision, marked, next := c.engine.Revision(), c.engine.Marked(), map[string]published{}
	stale := revision != p.revision
	for _, path := range marked {
		next[path] = c.sendMarks(p.marks[path], c.describe(path))
		stale = stale || next[path].count != p.marks[path].count // as after an undo
	}
	for path, old := range p.marks {
		if !slices.Contains(marked, path) {
			c.sendMarks(old, published{uri: old.uri})
		}
	}
	p.marks = next
	if c.takes("status") {
		if status := c.engine.Status(); !reflect.DeepEqual(status, p.status) {
			p.status = status
			c.notify(Name+"/status", status)
		}
	}
	if stale && c.lensRefresh && len(c.engine.Documents.OpenPaths()) > 0 {
		safe.Go(func() { _ = c.call(c.ctx, protocol.MethodWorkspaceCodeLensRefresh, nil, nil) }) // else they refresh at the next key
	}
	p.revision = revision
}

// describe encodes a file's marks; none is "".
func (c *client) describe(path string) published {
	var diagnostics []protocol.Diagnostic
	type markRange struct {
		Kind  string         `json:"kind"`
		Range protocol.Range `json:"range"`
	}
	var ranges []markRange
	doc, err := c.engine.Documents.Snapshot(path)
	now := published{uri: c.uris.of(path)}
	if err != nil {
		return now
	}
	marks, in := c.engine.Marks(doc), doc.Text
	for _, m := range marks {
		if c.takes("marks") {
			ranges = append(ranges, markRange{m.Kind, c.encoding.rangeOf(in, m.Span)})
			if m.Kind == editor.MarkChange {
				continue
			}
		}
		if (m.Kind == editor.MarkQuestion || m.Kind == editor.MarkSummary) && c.noPrompts {
			// Helix shows the text only under the cursor, and nobody should answer without having seen it.
			m.Head = text.Span{Start: in.LineStart(in.Line(min(m.Span.Start, m.Head.Start))), End: in.LineStart(in.Line(max(m.Span.End, m.Head.End)) + 1)}
		}
		diagnostics = append(diagnostics, protocol.Diagnostic{
			Range: c.encoding.rangeOf(in, m.Head), Source: protocol.NewOptional(Name), Message: protocol.String(m.Message),
			Severity: map[editor.Level]protocol.DiagnosticSeverity{
				editor.Done: protocol.DiagnosticSeverityHint, editor.Info: protocol.DiagnosticSeverityInformation,
				editor.Warning: protocol.DiagnosticSeverityWarning, editor.Error: protocol.DiagnosticSeverityError,
			}[m.Level],
		})
	}
	if now.count = len(marks); diagnostics != nil {
		now.diagnostics = string(raw(diagnostics))
	}
	if ranges != nil {
		now.marks = string(raw(ranges))
	}
	return now
}

func (c *client) sendMarks(old, now published) published {
	send := func(method, field, was, is string) {
		if was != is {
			c.notify(method, map[string]any{"uri": string(now.uri), field: protocol.LSPAny(cmp.Or(is, "[]"))})
		}
	}
	send(protocol.MethodTextDocumentPublishDiagnostics, "diagnostics", old.diagnostics, now.diagnostics)
	send(Name+"/marks", "marks", old.marks, now.marks)
	return now
}
