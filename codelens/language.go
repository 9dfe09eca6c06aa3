// Package codelens finds definitions and `ai:` comments in source text. It does
// no I/O. Positions are byte offsets, and lines end in LF.
//
// A lexer cuts a document into regions between its top-level declarations, and
// each region is parsed alone. So a keystroke costs one region, a syntax error
// spoils at most one, and an idle document holds no syntax tree.
package codelens

import (
	"path/filepath"
	"strings"

	"opencode-lsp/internal/text"
)

// A Language is one row of the table in languages.go. Its lists are strings of
// words with a space between them, which costs nothing at start-up.
type Language struct {
	ID string // canonical LSP id

	aliases string // other editors' ids, in lower case
	files   string // extensions with their dot, and whole file names, in lower case
	syntax  *syntax
	outline *outline // nil where the language has no definitions
	grammar string   // key into the tree-sitter grammars, if there is one
}

// Detect returns the language that the editor names, else the one of the path, else plain text.
func Detect(path, editorLanguageID string) *Language {
	name := strings.ToLower(baseName(path))
	var byName, byExtension *Language
	for i := range languages {
		l := &languages[i]
		if l.named(editorLanguageID) {
			byName = l
		}
		if hasWord(l.files, name) || hasWord(l.files, filepath.Ext(name)) {
			byExtension = l
		}
	}
	// Some editors call a .tsx file "typescript", whose grammar has no JSX, and a .json5 file "json".
	if byName != nil && (byExtension == nil || byExtension.ID != byName.ID+"react" && byExtension.ID != byName.ID+"5") {
		return byName
	}
	if byExtension != nil {
		return byExtension
	}
	if editorLanguageID == "" {
		editorLanguageID = "plaintext"
	}
	return &Language{ID: editorLanguageID, syntax: &unknownSyntax}
}

func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

func (l *Language) named(id string) bool {
	return strings.EqualFold(l.ID, id) || hasWord(l.aliases, strings.ToLower(id))
}

// Is reports whether name is one of the language's ids or extensions. A React
// dialect also goes by the name of its base language.
func (l *Language) Is(name string) bool {
	name = strings.ToLower(name)
	return l.named(name) || l.ID == name+"react" || hasWord(l.files, "."+strings.TrimPrefix(name, "."))
}

// Valid reports whether the grammar accepts src, which some valid code fails;
// see Breaks. It is true where no parser can tell.
func (l *Language) Valid(src string) bool {
	if l.outline == &goOutline {
		return parseGo(src) == nil
	}
	return validTree(l, src)
}

// NonCode returns the comments of a fragment, with its docstrings, and its other literals.
func (l *Language) NonCode(src string) (comments, literals []text.Span) {
	lex := newLexer(l.syntax, src)
	for {
		before := lex.last
		switch t := lex.next(); {
		case t.kind == endOfText:
			return comments, literals
		case t.kind == comment, t.kind == literal && l.syntax.docstrings && t.first && len(lex.open) == 0 && lex.text(before) != `\`:
			comments = append(comments, t.Span)
		case t.kind == literal:
			literals = append(literals, t.Span)
		}
	}
}

// hasWord reports whether word is one of the words of list.
func hasWord(list, word string) bool {
	for at := 0; word != "" && at < len(list); {
		i := strings.Index(list[at:], word)
		if i < 0 {
			break
		}
		start, end := at+i, at+i+len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
		at = start + 1
	}
	return false
}

// anyWord reports whether has(s, word) holds for some word of list.
func anyWord(list, s string, has func(s, word string) bool) bool {
	for word := range strings.FieldsSeq(list) {
		if has(s, word) {
			return true
		}
	}
	return false
}
