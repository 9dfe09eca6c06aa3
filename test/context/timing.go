package main

import (
	"context"
	"path/filepath"
	"time"

	"opencode-lsp/actions/document"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/symbols"
)

// timeContext returns how long the first function's context takes with no index, and then the median for all.
func timeContext(root string, picked []function) (first, warm time.Duration) {
	indexes := symbols.Indexes{Buffers: document.NewStore(filepath.Join(root, ".cache")), Work: safe.NewScope(func(err error) { panic(err) })}
	defer indexes.Work.Close()
	gather := func(f function) time.Duration {
		q := symbols.Query{Target: f.Span, Admits: func(string, string) bool { return true },
			Source: symbols.Source{Path: filepath.Join(root, f.name), Text: f.content, Language: codelens.Detect(f.name, "")}}
		began := time.Now()
		indexes.Of(root, q.Source).Context(context.Background(), q)
		return time.Since(began)
	}
	first = gather(picked[0])
	for indexes.Of(root, symbols.Source{}).Busy() {
		time.Sleep(10 * time.Millisecond)
	}
	var times []time.Duration
	for _, f := range picked {
		times = append(times, gather(f))
	}
	return first.Round(time.Millisecond), median(times).Round(100 * time.Microsecond)
}
