package codelens

import (
	"runtime"
	"strings"
	"sync/atomic"

	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/text"
)

// A region is some top-level declarations, parsed apart from the rest.
type region struct {
	layout
	definitions []Definition // offsets from the region's start
	entry       int          // the lexer's count of what is unclosed above
	parsed      bool
	edited      bool // layout is out of date, and definitions are only shifted
	doubted     bool // an edit just below may have moved its end
}

// resplit lexes from each region in doubt until a cut falls where one was before.
func (x *Index) resplit() {
	if !x.unsplit {
		return
	}
	starts, regions := make([]int, 0, len(x.starts)+1), make([]*region, 0, len(x.starts)+1)
	src := window{text: x.text}
	for at, old, unclosed := 0, 0, 0; at < x.text.Len() || len(regions) == 0; {
		for old < len(x.starts)-1 && x.starts[old] < at {
			old++
		}
		r := x.regions[old]
		intact := x.starts[old] == at && !r.edited
		// Text anywhere below may close a string that was unclosed.
		if !intact || r.doubted || r.entry != unclosed || r.unclosed != r.entry {
			now := src.split(x.language, at, r.size, unclosed)
			if !intact || now.size != r.size || now.unclosed-unclosed != r.unclosed-r.entry {
				r = &region{layout: now}
			}
			r.entry, r.unclosed, r.doubted = unclosed, now.unclosed, false
		}
		starts, regions = append(starts, at), append(regions, r)
		at, unclosed = at+r.size, r.unclosed
	}
	x.starts, x.regions, x.unsplit, x.reshaped = starts, regions, false, false
}

// A window is whole lines of a text, so that a keystroke never copies all of it.
type window struct {
	text  *text.Text
	start int
	lines string
}

// split returns the region at an offset, whose size is likely near guess.
func (w *window) split(l *Language, at, guess, unclosed int) layout {
	for size := max(guess+1<<10, 2*len(w.lines)); ; size *= 4 {
		if end := w.start + len(w.lines); at < end || end == w.text.Len() {
			r, cut := split(l, w.lines[at-w.start:], unclosed)
			if cut && r.unclosed == unclosed || end == w.text.Len() {
				return r
			}
		}
		w.start, w.lines = at, w.text.Slice(at, at+size)
		if at+size < w.text.Len() {
			w.lines = w.lines[:text.LineStart(w.lines, len(w.lines))]
		}
	}
}

// parse returns the definitions of a region whose layout is up to date.
func (x *Index) parse(i int) []Definition {
	r := x.regions[i]
	if r.parsed || x.language.outline == nil {
		return r.definitions
	}
	src := x.text.Slice(x.starts[i], x.starts[i]+r.size)
	if len(src) < maxMinified || !minified(len(src), strings.Count(src, "\n")) {
		src, l := hide(src, r.macros), x.language
		if l.outline == &componentOutline {
			src, l = scripts(src)
		}
		define := func(finds []find) []Definition {
			all := assemble(src, finds, &r.layout, x.testFile)
			if l.outline == &cOutline {
				return dropStatements(src, all)
			}
			return all
		}
		finds, sound := findInTree(x, l, src, &r.layout)
		r.definitions = define(finds)
		// One missing bracket can cost a grammar the rest of a class; the scanner goes by indentation.
		if !sound {
			if scanned := define(scan(l, src, r.entry)); len(scanned) > len(r.definitions) {
				r.definitions = scanned
			}
		}
	}
	r.parsed, r.comments = true, nil
	return r.definitions
}

// parseAll spreads the regions that need parsing over the processors.
func (x *Index) parseAll() {
	const regionsPerWorker, maxWorkers = 32, 4
	var todo []int
	for i, r := range x.regions {
		if !r.parsed {
			todo = append(todo, i)
		}
	}
	var taken atomic.Int64
	work := func() error {
		for n := int(taken.Add(1)); n <= len(todo); n = int(taken.Add(1)) {
			x.parse(todo[n-1])
		}
		return nil
	}
	var workers safe.Group
	for range min(len(todo)/regionsPerWorker, maxWorkers, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(work)
	}
	_, _ = safe.Call(work), workers.Wait() // a region that panics has no definitions
}
