package lsp

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"opencode-lsp/actions"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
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
	list     lister
}

// published is what the editor was last sent of one file's marks.
type published struct {
	uri                uri.URI
	diagnostics, marks string
	count              int
	in                 *text.Text // that they are for
	version            *int32     // of that, if it is open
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
		old := p.marks[path]
		if doc, _ := c.engine.Documents.Buffer(path); revision == p.revision && doc.Text != nil && doc.Text == old.in && c.engine.Steady(path) {
			next[path] = old // the user is typing in another file
			continue
		}
		next[path] = c.sendMarks(old, c.describe(path))
		stale = stale || next[path].count != old.count // as after an undo
	}
	for path, old := range p.marks {
		if !slices.Contains(marked, path) {
			c.sendMarks(old, published{uri: old.uri})
		}
	}
	p.marks = next
	c.scheduleList(stale)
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

// A sentMark is one of opencode-lsp/marks.
type sentMark struct {
	Kind     string          `json:"kind"`
	Range    jsontext.Value  `json:"range"`
	Label    string          `json:"label"`
	Lines    *int            `json:"lines,omitzero"`
	Removed  *string         `json:"removed,omitzero"`
	Added    *string         `json:"added,omitzero"`
	Argument command.Command `json:"argument,omitzero"`
	Comments []sentComment   `json:"comments,omitempty"`
	Ghost    *sentGhost      `json:"ghost,omitzero"`
}

type sentGhost struct {
	Position protocol.Position `json:"position"`
	Text     string            `json:"text"`
}

// Draws implements editor.Drawer.
func (c *client) Draws() bool { return c.takes("marks") }

type sentComment struct {
	Text     string          `json:"text"`
	Argument command.Comment `json:"argument"`
}

func (c *client) sentMark(in *text.Text, m editor.Mark) sentMark {
	at := appendRange(nil, c.encoding.rangeOf(in, m.Span))[len(`"range":`):]
	sent := sentMark{Kind: m.Kind, Range: at, Label: phrase.Line(m.Message, 300), Argument: m.Argument}
	if g := m.Ghost; g != nil {
		sent.Ghost = &sentGhost{c.encoding.position(in, g.Start), g.New}
	}
	if h := m.Hunk; h != nil {
		if sent.Lines, sent.Removed = &h.Lines, new(editor.Clip(h.Removed, shownLines)); h.Pending {
			sent.Added = new(editor.Clip(h.Added, shownLines))
		}
		sent.Comments = xslices.Map(h.Comments, func(c editor.Comment) sentComment { return sentComment{c.Text, c.Remove} })
	}
	return sent
}

func (c *client) diagnostic(in *text.Text, m editor.Mark) protocol.Diagnostic {
	if (m.Kind == editor.MarkQuestion || m.Kind == editor.MarkSummary) && c.noPrompts {
		// Helix shows the text only under the cursor, and nobody should answer without having seen it.
		m.Head = text.Span{Start: in.LineStart(in.Line(min(m.Span.Start, m.Head.Start))), End: in.LineStart(in.Line(max(m.Span.End, m.Head.End)) + 1)}
	}
	if m.Hunk != nil && m.Kind != editor.MarkSuggestion && !c.Draws() {
		m.Message += " Hover to see how."
	}
	return protocol.Diagnostic{Range: c.encoding.rangeOf(in, m.Head), Source: protocol.NewOptional(Name), Message: protocol.String(m.Message), Severity: severity(m.Level)}
}

// describe encodes a file's marks; none is "".
func (c *client) describe(path string) published {
	var diagnostics []protocol.Diagnostic
	var sent []sentMark
	doc, err := c.engine.Documents.Snapshot(path)
	now := published{uri: c.uris.of(path)}
	if err != nil {
		return now
	} else if doc.Open {
		now.in, now.version = doc.Text, &doc.Version
	}
	marks, draws := c.engine.Marks(doc), c.Draws()
	for _, m := range marks {
		if draws {
			sent = append(sent, c.sentMark(doc.Text, m))
		}
		if draws && doc.Open && m.Kind == editor.MarkHighlight {
			continue
		}
		if !draws || m.Kind != editor.MarkChange && (m.Hunk == nil || m.Kind == editor.MarkProposal && m.Ghost == nil) {
			diagnostics = append(diagnostics, c.diagnostic(doc.Text, m))
		}
		if !draws && m.Hunk != nil {
			for _, comment := range m.Hunk.Comments {
				diagnostics = append(diagnostics, c.diagnostic(doc.Text, comment.Mark(m.Head)))
			}
		}
	}
	if now.count = len(marks); diagnostics != nil {
		now.diagnostics = string(raw(diagnostics))
	}
	if sent != nil {
		now.marks = string(encode(sent))
	}
	return now
}

func (c *client) sendMarks(old, now published) published {
	list := func(encoded string) protocol.LSPAny { return protocol.LSPAny(cmp.Or(encoded, "[]")) }
	if old.diagnostics != now.diagnostics {
		c.notify(protocol.MethodTextDocumentPublishDiagnostics, map[string]any{"uri": string(now.uri), "diagnostics": list(now.diagnostics)})
	}
	if old.marks != now.marks || now.marks != "" && old.in != now.in {
		c.notify(Name+"/marks", jsonrpc2.RawMessage(encode(map[string]any{"uri": string(now.uri), "version": now.version, "marks": list(now.marks)})))
	}
	return now
}
