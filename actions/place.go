package actions

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// maxSelection is the size in bytes of the largest target or instruction.
const maxSelection = 256 << 10

// The prefixes of an offer's id that say what its place was, in case the text has moved since.
const (
	idDefinition = "def:"
	idDirective  = "ai:"
)

// A place is a target in one version of a file. With no path it is only a workspace.
type place struct {
	root, path string
	language   *codelens.Language
	text       *text.Text
	span       text.Span // the target; empty for a bare cursor
	head       text.Span // where marks about it are shown
	name       string    // of the definition, if the target is one
	comment    text.Span // the "ai:" comment that goes away with the edit
}

// locate finds a command's target: the selection, or the definition around the
// cursor, or the cursor's line if that has diagnostics, or else the cursor.
func (e *Engine) locate(cmd Command) (p place, err error) {
	if cmd.Path == "" {
		return place{root: e.latestRoot()}, nil
	}
	gone := false
	err = e.view(cmd.Path, func(d *document) {
		p = d.place()
		if cmd.Span == nil {
			return
		}
		p.span = *cmd.Span
		if name, ok := strings.CutPrefix(cmd.ID, idDefinition); ok {
			gone = !p.toDefinition(d.index, name)
		} else if cmd.ID == idDirective {
			gone = !p.toDirective(d.index, cmd.Instruction)
		} else if p.span.Empty() && !p.toDefinition(d.index, "") {
			if cmd.OrLine || len(cmd.Diagnostics) > 0 {
				p.span = d.text.LineSpan(d.text.Line(p.span.Start))
			}
		}
		if p.head == (text.Span{}) {
			p.head = firstLine(d.text, p.span)
		}
	})
	if gone {
		return p, refuse("That code has changed since the offer was made; ask again.")
	}
	if c := e.conversationAt(cmd.Path); c != nil {
		p.root = c.root
	}
	return p, err
}

// toDefinition moves the target to the definition around it or, given a name, to the nearest one so named.
func (p *place) toDefinition(index *codelens.Index, name string) bool {
	at := p.span.Start
	definitions := index.Definitions() // Around alone may answer from an older parse
	found, ok := index.Around(at)
	if name != "" {
		found, ok = nearest(definitions, at, func(d codelens.Definition) (text.Span, bool) { return d.NameSpan, d.Name == name })
	}
	if ok {
		p.span, p.head, p.name = found.Span, found.NameSpan, found.Name
	}
	return ok
}

func (p *place) toDirective(index *codelens.Index, instruction string) bool {
	found, ok := nearest(index.Directives(), p.span.Start, func(d codelens.Directive) (text.Span, bool) {
		return d.Span, strings.TrimSpace(d.Instruction) == instruction
	})
	if ok {
		p.span, p.comment, p.head = found.Target, found.Span, firstLine(p.text, found.Span)
		if d, ok := index.Around(found.Target.End); ok && d.Span == found.Target {
			p.name = d.Name
		}
	}
	return ok
}

func nearest[T any](all []T, at int, match func(T) (text.Span, bool)) (found T, ok bool) {
	best := 0
	for _, v := range all {
		span, matches := match(v)
		if distance := max(span.Start-at, at-span.End, 0); matches && (!ok || distance < best) {
			found, ok, best = v, true, distance
		}
	}
	return found, ok
}

// firstLine returns the part of span that is on its first line, without the indentation.
func firstLine(t *text.Text, span text.Span) text.Span {
	span.End = max(span.Start, min(span.End, t.LineSpan(t.Line(span.Start)).End))
	span.Start = span.End - len(strings.TrimLeft(t.Slice(span.Start, span.End), " \t"))
	return span
}

// follow returns the same place in a later text.
func (p place) follow(now *text.Text) place {
	if p.text == now {
		return p
	}
	before := p.text.String()
	edits := text.NarrowDiff(before, now.String())
	comment := before[p.comment.Start:p.comment.End]
	p.text, p.span, p.head, p.comment = now, text.FollowTarget(p.span, edits), text.Follow(p.head, edits), text.Follow(p.comment, edits)
	if now.Slice(p.comment.Start, p.comment.End) != comment {
		p.comment = text.Span{}
	}
	return p
}

// current returns the same place in the file's text as it is now.
func (e *Engine) current(p place) (place, error) {
	if p.path == "" {
		return p, nil
	}
	err := e.view(p.path, func(d *document) {
		p = p.follow(d.text)
		if p.name != "" && p.comment.Empty() {
			// A definition may have grown past the ends of its old span.
			if grown := p; grown.toDefinition(d.index, p.name) && grown.span.Touches(p.span) {
				p = grown
			}
		}
	})
	return p, err
}

// file returns the path as the user and the model know it.
func (p place) file() string {
	name, _ := workspace.Rel(p.root, p.path)
	return name
}

// lines returns the target's lines, counted from 1, such as "4-9".
func (p place) lines() string {
	first, last := p.text.Line(p.span.Start)+1, p.text.Line(max(p.span.Start, p.span.End-1))+1
	if first == last {
		return fmt.Sprint(first)
	}
	return fmt.Sprintf("%d-%d", first, last)
}

// String names the target for a title.
func (p place) String() string {
	switch {
	case p.path == "":
		return ""
	case p.name != "":
		return p.name + " in " + filepath.Base(p.path)
	}
	return filepath.Base(p.path) + ":" + p.lines()
}

// latestRoot returns the workspace that a command with no place means.
func (e *Engine) latestRoot() string {
	if root := locked(e, func() string {
		if n := len(e.conversations); n > 0 {
			return e.conversations[n-1].root
		}
		if roots := e.knownRoots(); len(e.folders) == 0 && len(roots) > 0 {
			return roots[0]
		}
		return ""
	}); root != "" {
		return root
	}
	return e.rootOf("")
}

func unreadable(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return refuse("%s does not exist; check the name, or open it in the editor.", filepath.Base(path))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return refuse("%s cannot be used: %v.", filepath.Base(path), err)
}

// AtLines returns a command's place from lines counted from 1. One line means
// the definition around it, or else that line.
func (e *Engine) AtLines(path string, first, last int) (cmd Command, err error) {
	first, last = min(first, last), max(first, last)
	lines := 0
	if err := e.view(path, func(d *document) {
		lines = d.text.Line(d.text.Len()) + 1
		span := text.Span{Start: d.text.LineStart(first - 1), End: d.text.LineSpan(last - 1).End}
		if first == last {
			span.Start = firstLine(d.text, span).Start
			span.End = span.Start
		}
		cmd = Command{Path: path, Span: &span, OrLine: true}
	}); err != nil {
		return cmd, err
	}
	if file, _ := e.ws.Read(path); lines == 1 && strings.Contains(file.Text, "\r") {
		return cmd, refuse("%s ends its lines with CR alone; save it with LF or CRLF.", filepath.Base(path))
	}
	if first < 1 || first > lines {
		return cmd, refuse("%s has no line %d.", filepath.Base(path), first)
	}
	return cmd, nil
}
