//go:build cgo

package codelens

// #include <stdlib.h>
// #ifdef __GLIBC__
// #include <malloc.h>
// static void trim(void) { malloc_trim(0); }
// #else
// static void trim(void) {}
// #endif
// void ts_set_allocator(void *, void *, void *, void *);
import "C"

import (
	"embed"
	"fmt"
	"strings"
	"sync"
	"unsafe"

	kotlin "github.com/tree-sitter-grammars/tree-sitter-kotlin/bindings/go"
	sitter "github.com/tree-sitter/go-tree-sitter"
	c "github.com/tree-sitter/tree-sitter-c/bindings/go"
	cpp "github.com/tree-sitter/tree-sitter-cpp/bindings/go"
	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
	php "github.com/tree-sitter/tree-sitter-php/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	ruby "github.com/tree-sitter/tree-sitter-ruby/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

// TreeSitter reports whether this build has the tree-sitter grammars, which need cgo.
// Without them the scanner stands in.
const TreeSitter = true

// A query captures a definition as @function, @method or @type, and its @name.
// It may also capture an @extension, @module or @member with its @name, or a lone @lead or @prose.
//
//go:embed queries
var queries embed.FS

var grammars = []grammar{
	{key: "python", load: python.Language, files: "python"},
	{key: "typescript", load: typescript.LanguageTypescript, files: "typescript"},
	{key: "tsx", load: typescript.LanguageTSX, files: "typescript jsx"},
	{key: "rust", load: rust.Language, files: "rust"},
	{key: "java", load: java.Language, files: "java"},
	{key: "c", load: c.Language, files: "c"},
	{key: "cpp", load: cpp.Language, files: "cpp"},
	{key: "ruby", load: ruby.Language, files: "ruby"},
	{key: "php", load: php.LanguagePHP, files: "php", opener: "<?php "},
	{key: "kotlin", load: kotlin.Language, files: "kotlin"},
}

type grammar struct {
	key    string
	load   func() unsafe.Pointer
	files  string // in queries
	opener string // goes before a region that doesn't start with "<"

	once  sync.Once
	query *sitter.Query // lives as long as the process
}

var allocatorOnce sync.Once

// releaseMemory gives freed trees back to the system. glibc would keep a whole
// file's worth for each thread that has ever parsed one.
func releaseMemory() { C.trim() }

// grammarOf returns nil if the language has none.
func grammarOf(l *Language) *grammar {
	for i := range grammars {
		if grammars[i].key == l.grammar {
			// The binding sends each malloc through Go and back to C, which more than
			// doubles the time of a parse. Null pointers restore the C library's own.
			allocatorOnce.Do(func() { C.ts_set_allocator(nil, nil, nil, nil) })
			return &grammars[i]
		}
	}
	return nil
}

func (g *grammar) language() *sitter.Language { return sitter.NewLanguage(g.load()) }

// compiled panics on a wrong query, which no build that passes its fixtures has.
func (g *grammar) compiled() *sitter.Query {
	g.once.Do(func() {
		var source []byte
		for name := range strings.FieldsSeq(g.files) {
			patterns, err := queries.ReadFile("queries/" + name + ".scm")
			if err != nil {
				panic(err)
			}
			source = append(source, patterns...)
		}
		query, wrong := sitter.NewQuery(g.language(), string(source))
		if wrong != nil {
			panic(fmt.Sprintf("query for %s: %v", g.key, wrong))
		}
		g.query = query
	})
	return g.query
}
