//go:build cgo

package codelens

import (
	"slices"
	"strings"
	"sync"
	"time"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"opencode-lsp/internal/text"
)

// Past these limits the scanner stands in. A tree takes about 30 times its source's size.
const (
	maxTreeSource  = 1 << 20
	maxTreeNesting = 200
)

// budget is about ten times what a parse or a query of ordinary code takes.
func budget(size int) uint64 { return uint64(500*time.Millisecond/time.Microsecond) + 3*uint64(size) }

// parse returns nil if it runs out of time. The caller closes the tree.
func (g *grammar) parse(src []byte, old *sitter.Tree) *sitter.Tree {
	parser := sitter.NewParser()
	defer parser.Close()
	if parser.SetLanguage(g.language()) != nil {
		return nil
	}
	parser.SetTimeoutMicros(budget(len(src))) //nolint:staticcheck // the binding never frees the options that replace it
	// The binding copies whatever each read returns.
	return parser.ParseWithOptions(func(at int, _ sitter.Point) []byte {
		return src[min(at, len(src)):min(at+4<<10, len(src))]
	}, old, nil)
}

// find appends what the query matches within a span. It fails if it runs out of time.
func (g *grammar) find(finds []find, tree *sitter.Tree, src []byte, within text.Span) ([]find, bool) {
	query, cursor := g.compiled(), sitter.NewQueryCursor()
	defer cursor.Close()
	limit, start := budget(len(src)), time.Now()
	cursor.SetTimeoutMicros(limit)
	cursor.SetByteRange(uint(within.Start), uint(within.End))
	names, matches := query.CaptureNames(), cursor.Matches(query, tree.RootNode(), src)
	for m := matches.Next(); m != nil; m = matches.Next() {
		var f find
		for _, capture := range m.Captures {
			from, to := capture.Node.ByteRange()
			span, name := text.Span{Start: int(from), End: int(to)}, names[capture.Index]
			if name == "name" {
				f.name = span
			} else if kind := slices.Index([]string{"function", "method", "type", "extension", "module", "lead", "prose", "member"}, name); kind >= 0 {
				f.kind, f.span = Kind(kind), span
			}
		}
		finds = append(finds, f)
	}
	return finds, uint64(time.Since(start).Microseconds()) < limit
}

func validTree(l *Language, src string) bool {
	g := grammarOf(l)
	if g == nil || len(src) > maxTreeSource {
		return true
	}
	defer releaseMemory()
	tree := g.parse([]byte(src+"\n"), nil)
	if tree == nil {
		return true
	}
	defer tree.Close()
	return !tree.RootNode().HasError() && (l.outline.block != byIndent || wellIndented(tree.RootNode()))
}

// wellIndented checks what Python's grammar lets through: a block must not be
// empty, and its statements must start in one column.
func wellIndented(node *sitter.Node) bool {
	kind := node.Kind()
	if kind != "module" && kind != "block" && !anyWord("_statement _definition _clause", kind, strings.HasSuffix) {
		return true
	}
	cursor := node.Walk()
	defer cursor.Close()
	var last *sitter.Node
	column := uint(0)
	for _, child := range node.NamedChildren(cursor) {
		if child.IsExtra() {
			continue // a comment
		}
		start := child.StartPosition()
		if last == nil && kind == "block" {
			column = start.Column
		}
		startsLine := last == nil || start.Row > last.EndPosition().Row
		if (kind == "block" || kind == "module") && startsLine && start.Column != column || !wellIndented(&child) {
			return false
		}
		last = &child
	}
	return last != nil || kind != "block"
}

// findInTree parses one region. It is sound if that succeeds with no syntax error.
func findInTree(x *Index, l *Language, region string, r *layout) (finds []find, sound bool) {
	g := grammarOf(l)
	if g == nil || len(region) > maxTreeSource || r.nesting > maxTreeNesting {
		return nil, false
	}
	opener := g.opener
	if strings.HasPrefix(region, "<") {
		opener = ""
	}
	// Closing what is open keeps a half-typed body a body.
	now := &parsed{owner: x, grammar: g, src: opener + region + "\n" + r.missing}
	var before *parsed
	keep := x.edited && len(region) >= minKept
	if keep {
		before = kept.take(x)
	}
	if before != nil && before.grammar != g { // a script's lang has changed
		before.close()
		before = nil
	}
	ok := now.parse(before)
	sound = ok && !now.tree.RootNode().HasError()
	finds = make([]find, len(now.finds))
	for i, f := range now.finds {
		finds[i] = f.shifted(-len(opener))
	}
	if ok && keep {
		kept.put(now)
	} else {
		now.close()
	}
	return finds, sound
}

func (f find) shifted(by int) find {
	return find{f.kind, shift(f.name, by), shift(f.span, by)}
}

// parsed is a region's tree and all that the query matched in it.
type parsed struct {
	owner   *Index
	grammar *grammar
	src     string
	tree    *sitter.Tree
	finds   []find
}

func (p *parsed) close() {
	if p != nil && p.tree != nil {
		p.tree.Close()
	}
}

// parse uses up before, if there is one, to parse and query only what differs from it.
func (p *parsed) parse(before *parsed) (ok bool) {
	g, src := p.grammar, []byte(p.src)
	if before == nil {
		if p.tree = g.parse(src, nil); p.tree != nil {
			p.finds, ok = g.find(nil, p.tree, src, text.Span{End: len(src)})
		}
		return ok
	}
	defer before.close()
	e := text.Narrow(before.src, text.Edit{Span: text.Span{End: len(before.src)}, New: p.src})
	changed := text.Span{Start: e.Start, End: e.Start + len(e.New)}
	before.tree.Edit(&sitter.InputEdit{
		StartByte: uint(e.Start), OldEndByte: uint(e.End), NewEndByte: uint(changed.End),
		StartPosition: point(p.src, e.Start), OldEndPosition: point(before.src, e.End), NewEndPosition: point(p.src, changed.End),
	})
	if p.tree = g.parse(src, before.tree); p.tree == nil {
		return false
	}
	for _, r := range before.tree.ChangedRanges(p.tree) {
		changed = text.Span{Start: min(changed.Start, int(r.StartByte)), End: max(changed.End, int(r.EndByte))}
	}
	growth := len(p.src) - len(before.src)
	p.finds = before.finds[:0]
	for _, f := range before.finds {
		if f.span.End < changed.Start {
			p.finds = append(p.finds, f)
		} else if f.span.Start+growth > changed.End {
			p.finds = append(p.finds, f.shifted(growth))
		}
	}
	fresh, ok := g.find(nil, p.tree, src, text.Span{Start: max(0, changed.Start-1), End: changed.End + 1})
	for _, f := range fresh {
		if f.span.Touches(changed) {
			p.finds = append(p.finds, f)
		}
	}
	return ok
}

func point(src string, offset int) sitter.Point {
	return sitter.Point{Row: uint(strings.Count(src[:offset], "\n")), Column: uint(offset - text.LineStart(src, offset))}
}

// A region of at least minKept bytes, such as a long class, keeps its tree
// while it is being edited. All documents share room for maxTreeSource bytes.
const minKept = 4 << 10

var kept shelf

// A shelf holds at most one tree per document. A tree in use is off the shelf.
type shelf struct {
	mu    sync.Mutex
	trees []*parsed // the latest last
}

func (s *shelf) take(owner *Index) *parsed {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remove(owner)
}

func (s *shelf) remove(owner *Index) *parsed {
	for i, p := range s.trees {
		if p.owner == owner {
			s.trees = slices.Delete(s.trees, i, i+1)
			return p
		}
	}
	return nil
}

func (s *shelf) put(p *parsed) {
	const maxTrees = 3
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(p.owner).close()
	size := len(p.src)
	for _, other := range s.trees {
		size += len(other.src)
	}
	for len(s.trees) > 0 && (size > maxTreeSource || len(s.trees) >= maxTrees) {
		oldest := s.remove(s.trees[0].owner)
		size -= len(oldest.src)
		oldest.close()
	}
	s.trees = append(s.trees, p)
}

func forgetTree(x *Index) { kept.take(x).close() }
