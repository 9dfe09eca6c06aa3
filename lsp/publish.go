package lsp

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"opencode-lsp/actions"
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
	revision int
}

// published is what the editor was last sent of one file's marks.
type published struct {
	uri                uri.URI
	diagnostics, marks string
	count              int
}

// Refresh schedules an update. It does not block.
func (s *server) Refresh() {
	if s.publisher.due.CompareAndSwap(false, true) {
		time.AfterFunc(publishDelay, s.publish)
	}
}

func (s *server) publish() {
	p := &s.publisher
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.due.Store(false); s.ctx.Err() != nil {
		return
	}
	revision, marked, next := s.engine.Revision(), s.engine.Marked(), map[string]published{}
	stale := revision != p.revision
	for _, path := range marked {
		next[path] = s.sendMarks(p.marks[path], s.describe(path))
		stale = stale || next[path].count != p.marks[path].count // as after an undo
	}
	for path, old := range p.marks {
		if !slices.Contains(marked, path) {
			s.sendMarks(old, published{uri: old.uri})
		}
	}
	p.marks = next
	if s.client.takes("status") {
		if status := s.engine.Status(); status != p.status {
			p.status = status
			s.notify(Name+"/status", status)
		}
	}
	if stale && s.client.lensRefresh && len(s.engine.Workspace().Buffers()) > 0 {
		go func() { _ = s.ask(s.ctx, protocol.MethodWorkspaceCodeLensRefresh, nil, nil) }() // else they refresh at the next key
	}
	p.revision = revision
}

// describe encodes a file's marks; none is "".
func (s *server) describe(path string) published {
	var diagnostics []protocol.Diagnostic
	type markRange struct {
		Kind  string         `json:"kind"`
		Range protocol.Range `json:"range"`
	}
	var ranges []markRange
	marks, in := s.engine.Marks(path)
	for _, m := range marks {
		if s.client.takes("marks") {
			ranges = append(ranges, markRange{m.Kind, s.encoding.rangeOf(in, m.Span)})
			if m.Kind == actions.MarkChange {
				continue
			}
		}
		if m.Kind == actions.MarkQuestion && s.client.noPrompts {
			// Helix shows the text only under the cursor, and nobody should answer without having seen it.
			m.Head = text.Span{Start: in.LineStart(in.Line(min(m.Span.Start, m.Head.Start))), End: in.LineStart(in.Line(max(m.Span.End, m.Head.End)) + 1)}
		}
		diagnostics = append(diagnostics, protocol.Diagnostic{
			Range: s.encoding.rangeOf(in, m.Head), Source: protocol.NewOptional(Name), Message: protocol.String(m.Message),
			Severity: map[actions.Level]protocol.DiagnosticSeverity{
				actions.Done: protocol.DiagnosticSeverityHint, actions.Info: protocol.DiagnosticSeverityInformation,
				actions.Warning: protocol.DiagnosticSeverityWarning, actions.Error: protocol.DiagnosticSeverityError,
			}[m.Level],
		})
	}
	now := published{uri: s.uriOf(path), count: len(marks)}
	if diagnostics != nil {
		now.diagnostics = string(raw(diagnostics))
	}
	if ranges != nil {
		now.marks = string(raw(ranges))
	}
	return now
}

func (s *server) sendMarks(old, now published) published {
	send := func(method, field, was, is string) {
		if was != is {
			s.notify(method, map[string]any{"uri": string(now.uri), field: protocol.LSPAny(cmp.Or(is, "[]"))})
		}
	}
	send(protocol.MethodTextDocumentPublishDiagnostics, "diagnostics", old.diagnostics, now.diagnostics)
	send(Name+"/marks", "marks", old.marks, now.marks)
	return now
}
