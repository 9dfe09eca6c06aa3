package lsp

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

const (
	// shownLines bounds each side of a hunk in a mark or a hover.
	shownLines = 200
	// listDelay is the pause in typing after which the list follows it.
	listDelay = 400 * time.Millisecond
)

// encode is raw for values with a user's text in them.
func encode(v any) jsontext.Value {
	data, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true), json.Deterministic(true)) // strings, numbers and flags always encode
	return data
}

// hover shows what a hunk has removed, or would add, in a client that does not draw that itself.
func (s *server) hover(p positionParams) any {
	doc, ok := s.snapshot(p.Document.URI)
	if !ok {
		return nil
	}
	parts := xslices.Map(s.engine.HunksAt(doc, s.encoding.offset(doc.Text, p.Position)), func(m editor.Mark) string {
		return markdown.Line(m.Message) + "\n\n" + markdown.Fenced("diff", flush(*m.Hunk).Diff(shownLines))
	})
	if len(parts) == 0 {
		return nil
	}
	return map[string]any{"contents": map[string]string{"kind": "markdown", "value": strings.Join(parts, "\n")}}
}

// flush returns a hunk without the indentation that all its lines share, and with no tabs, which Helix's popup has no room for.
func flush(h editor.Hunk) editor.Hunk {
	var indents []string
	for line := range strings.Lines(h.Removed + "\n" + h.Added) {
		if strings.TrimSpace(line) != "" {
			indents = append(indents, text.Indent(line))
		}
	}
	if indents == nil {
		return h
	}
	shared := slices.MinFunc(indents, func(a, b string) int { return len(a) - len(b) })
	trim := strings.NewReplacer("\n"+shared, "\n", "\t", "    ")
	h.Removed, h.Added = trim.Replace("\n" + h.Removed)[1:], trim.Replace("\n" + h.Added)[1:]
	return h
}

// Diff sends a client changes for its own diff view.
func (c *client) Diff(d editor.Diff) bool {
	if !c.takes("diff") {
		return false
	}
	with := func(p editor.Part, fields map[string]any) map[string]any {
		if p.Hunks.Result != "" {
			fields["argument"] = p.Hunks
		}
		return fields
	}
	files := xslices.Map(d.Files, func(f editor.FileDiff) map[string]any {
		return with(f.Part, map[string]any{
			"uri": string(c.uris.of(f.Change.Path)), "name": filepath.Base(f.Change.Path), "before": f.Change.Base, "after": f.Change.Text,
			"hunks": xslices.Map(f.Runs, func(r editor.Run) map[string]any {
				return with(r.Part, map[string]any{"before": r.Before, "after": r.After})
			}),
		})
	})
	c.notify(Name+"/diff", jsonrpc2.RawMessage(encode(with(d.Part, map[string]any{"id": d.ID, "title": d.Title, "kind": d.Kind, "show": !d.Update, "files": files}))))
	return true
}

// A lister keeps a client's list of changes in step with the engine.
type lister struct {
	timer *time.Timer // guarded by publisher.mu

	mu   sync.Mutex // guards sent, and orders updates
	sent string     // "" stands for the empty list
}

// scheduleList has the list sent at once, or after a pause in typing. The caller holds publisher.mu.
func (c *client) scheduleList(now bool) {
	if !c.takes("changes") {
		return
	}
	delay, l := map[bool]time.Duration{false: listDelay}[now], &c.publisher.list
	if l.timer == nil {
		l.timer = safe.AfterFunc(delay, func() { c.sendList(false) })
	} else {
		l.timer.Reset(delay)
	}
}

// ShowList implements editor.Lister.
func (c *client) ShowList() bool {
	if c.takes("changes") {
		c.sendList(true)
	}
	return c.takes("changes")
}

func (c *client) sendList(show bool) {
	l := &c.publisher.list
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	r, now := c.engine.Review(), ""
	list := map[string]any{"results": c.entries(r.Results, "files", "hunks"), "findings": c.entries(r.Findings), "comments": c.entries(r.Comments)}
	if len(r.Results)+len(r.Findings)+len(r.Comments) > 0 {
		now = string(encode(list))
	}
	if list["show"] = show; show || now != l.sent {
		l.sent = now
		c.notify(Name+"/changes", jsonrpc2.RawMessage(encode(list)))
	}
}

// entries encodes entries, with their children and theirs under those names.
func (c *client) entries(all []editor.Entry, children ...string) []map[string]any {
	return xslices.Map(all, func(e editor.Entry) map[string]any {
		fields := map[string]any{"label": e.Label, "kind": e.Kind, "detail": e.Detail, "argument": e.Argument}
		if e.In.Path != "" {
			fields["uri"] = string(c.uris.of(e.In.Path))
		}
		if len(children) > 0 {
			fields[children[0]] = c.entries(e.Children, children[1:]...)
		} else {
			fields["range"] = raw(c.encoding.rangeOf(e.In.Text, e.Span))
		}
		if finding, ok := e.Argument.(command.Dismiss); ok {
			fields["severity"], fields["argument"] = severity(e.Level), map[string]string{"id": finding.Mark, "finding": finding.Mark}
		}
		return fields
	})
}

func severity(level editor.Level) protocol.DiagnosticSeverity {
	return cmp.Or(map[editor.Level]protocol.DiagnosticSeverity{
		editor.Info: protocol.DiagnosticSeverityInformation, editor.Warning: protocol.DiagnosticSeverityWarning, editor.Error: protocol.DiagnosticSeverityError,
	}[level], protocol.DiagnosticSeverityHint)
}
