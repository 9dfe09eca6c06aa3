package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

const (
	// maxDiagnosed is how many files diagnostics looks at when it is given none.
	maxDiagnosed = 30
	// declarationLines is how much of a declaration is shown.
	declarationLines = 40
	maxHover         = 4000
	withoutDraft     = "\n(This comes from the editor's language server, which does not see your changes.)"
)

type symbolArguments struct {
	pathArgument
	Line int    `json:"line"`
	Name string `json:"name"`
}

// A subject is a name at one place in a file, and the server to ask about it.
type subject struct {
	langserver.Client
	file   policy.File
	word   string
	offset int // in the text that the server sees
}

// client returns the server of a file that the model may read, and the file's text in the draft.
func (c Code) client(ctx context.Context, rules agent.Rules, given, word string) (s subject, content string, err error) {
	if s.file, err = c.gate.Confine(given); err != nil {
		return s, "", err
	}
	if content, err = c.readable(ctx, rules, s.file); err != nil {
		return s, "", err
	}
	if s.Client, err = c.Servers.Client(ctx, s.file.Path, word, c.draft.Seen()); err != nil {
		return s, "", c.unanswered(ctx, rules, err)
	}
	send := s.Send
	s.Send = func(ctx context.Context, r langserver.Request) (langserver.Reply, error) {
		ctx, cancel := context.WithTimeout(ctx, queryWait)
		defer cancel()
		return send(ctx, r)
	}
	return s, content, nil
}

func (c Code) subject(ctx context.Context, rules agent.Rules, a symbolArguments) (subject, error) {
	words := text.Words(a.Name)
	if len(words) == 0 {
		return subject{}, errors.New("name is empty. Give the name as it stands on that line.")
	}
	word := words[len(words)-1]
	s, content, err := c.client(ctx, rules, a.Path, word)
	if err != nil {
		return s, err
	}
	offset, err := findName(s.file, content, a.Line, a.Name, word)
	if err != nil {
		return s, err
	}
	seen, _ := s.Read(s.file.Path) // a file that it lacks has no such place
	span, ok := carry(text.Span{Start: offset, End: offset + len(word)}, content, seen, text.NarrowDiff(content, seen))
	if s.word, s.offset = word, span.Start; !ok {
		return s, errors.New("The editor's language server does not see your changes. Name a line that you have not changed.")
	}
	return s, nil
}

// carry returns where a span of one text is in another, if the edits between them have left it alone.
func carry(span text.Span, from, to string, edits []text.Edit) (text.Span, bool) {
	now := text.FollowTarget(span, edits)
	return now, now.End <= len(to) && span.End <= len(from) && to[now.Start:now.End] == from[span.Start:span.End]
}

// findName returns where a name, which may be qualified, ends in a word on a line. A
// wrong line is forgiven only for a name that the file defines just once.
func findName(file policy.File, content string, line int, name, word string) (int, error) {
	in, language := text.New(content), codelens.Detect(file.Path, "")
	all := text.Occurrences(content, word)
	here := xslices.Filter(all, func(at int) bool { return in.Line(at) == line-1 })
	comments, literals := language.NonCode(content)
	inCode := func(at int) bool {
		return !slices.ContainsFunc(slices.Concat(comments, literals), func(s text.Span) bool { return s.Start <= at && at < s.End })
	}
	qualified := func(at int) bool { return strings.HasSuffix(content[:at+len(word)], name) }
	for _, better := range []func(int) bool{inCode, qualified} {
		if some := xslices.Filter(here, better); len(some) > 0 {
			here = some
		}
	}
	index := codelens.NewIndex(language, file.Path, in)
	defer index.Close()
	defined := xslices.Filter(index.Definitions(), func(d codelens.Definition) bool { return content[d.NameSpan.Start:d.NameSpan.End] == word })
	switch {
	case len(defined) == 1 && (len(here) == 0 || !inCode(here[0]) || slices.Contains(here, defined[0].NameSpan.Start) && name == word):
		return defined[0].NameSpan.Start, nil
	case len(here) > 0:
		return here[0], nil
	case len(all) == 0:
		return 0, fmt.Errorf("%s does not occur in %s.", word, file.Name)
	}
	lines := slices.Compact(xslices.Map(all, func(at int) string { return fmt.Sprint(in.Line(at) + 1) }))
	return 0, fmt.Errorf("%s is not on line %d of %s, but on: %s.", word, line, file.Name, strings.Join(lines[:min(20, len(lines))], ", "))
}

// caveat says so if an answer is not about the draft.
func (c Code) caveat(client langserver.Client) string {
	if client.OnlyBuffers && len(c.draft.Changes()) > 0 {
		return withoutDraft
	}
	return ""
}

func (c Code) definition(ctx context.Context, rules agent.Rules, a symbolArguments) (string, error) {
	s, err := c.subject(ctx, rules, a)
	if err != nil {
		return "", err
	}
	found, err := s.Definition(ctx, s.file.Path, s.offset)
	if err != nil {
		return "", c.unanswered(ctx, rules, err)
	}
	out := c.listing(ctx, rules, defaultMatches)
	for _, at := range found {
		out.addAt(at, "")
		if _, inside := workspace.Rel(c.gate.Root, at.Path); inside && out.admits(at.Path) && len(found) == 1 {
			content, _ := s.Read(at.Path)
			addRest(&out.page, at, content)
		}
	}
	return cmp.Or(out.text(), "No definition was found.") + c.caveat(s.Client), nil
}

// addRest adds the further lines of the definition that is named at a place.
func addRest(out *page, at langserver.Location, content string) {
	in := text.New(content)
	index := codelens.NewIndex(codelens.Detect(at.Path, ""), at.Path, in)
	defer index.Close()
	d := xslices.Last(index.Definitions(), func(d codelens.Definition) bool { return d.NameSpan.Touches(at.Span) })
	for line, last := at.Line+1, in.Line(d.Span.End); line <= last; line++ {
		if line > at.Line+declarationLines {
			out.add(fmt.Sprintf("(It goes on to line %d.)", last+1), maxLineWidth)
			return
		}
		span := in.LineSpan(line)
		out.add(fmt.Sprintf("%d: %s", line+1, in.Slice(span.Start, span.End)), maxMatchWidth)
	}
}

func (c Code) references(ctx context.Context, rules agent.Rules, a symbolArguments) (string, error) {
	s, err := c.subject(ctx, rules, a)
	if err != nil {
		return "", err
	}
	found, err := s.References(ctx, s.file.Path, s.offset)
	if err != nil {
		return "", c.unanswered(ctx, rules, err)
	}
	out := c.listing(ctx, rules, 2*defaultMatches)
	shown := searched(ctx, c, found, func(at langserver.Location) string { return at.Path }, s.file.Path)
	out.withheld = len(found) - len(shown)
	for _, at := range slices.CompactFunc(shown, func(a, b langserver.Location) bool { return a.Path == b.Path && a.Line == b.Line }) {
		out.addAt(at, "")
	}
	return cmp.Or(out.text(), "No references were found.") + c.caveat(s.Client), nil
}

func (c Code) hover(ctx context.Context, rules agent.Rules, a symbolArguments) (string, error) {
	s, err := c.subject(ctx, rules, a)
	if err != nil {
		return "", err
	}
	// A hover quotes the declaration and its comment.
	declared, err := s.Definition(ctx, s.file.Path, s.offset)
	if slices.ContainsFunc(declared, func(at langserver.Location) bool { return !c.admits(ctx, rules, at.Path) }) {
		return "", fmt.Errorf("%s is declared in a file that you may not read.", s.word)
	}
	said := ""
	if err == nil {
		said, err = s.Hover(ctx, s.file.Path, s.offset)
	}
	if err != nil {
		return "", c.unanswered(ctx, rules, err)
	}
	return cmp.Or(phrase.Head(c.redact(ctx, rules, said), maxHover), "Nothing is known of it.") + c.caveat(s.Client), nil
}

type symbolsArguments struct {
	Path  string `json:"path,omitempty"`
	Query string `json:"query,omitempty"`
}

func (c Code) symbols(ctx context.Context, rules agent.Rules, a symbolsArguments) (string, error) {
	if a.Path == "" && a.Query == "" {
		return "", errors.New("Give a path or a query.")
	}
	scope, err := c.gate.Confine(a.Path)
	if err != nil {
		return "", err
	}
	names, query := []string{a.Path}, ""
	if _, isFolder := c.folder(scope); isFolder {
		if query = a.Query; query == "" {
			return "", fmt.Errorf("%s is a folder. Name a file, or give a query.", scope.Name)
		} else if names, err = c.oneOfEachLanguage(ctx, rules, a); err != nil {
			return "", err
		}
	}
	out, caveat, answered := c.listing(ctx, rules, 3*defaultMatches), "", len(names) == 0
	for _, name := range names {
		var s subject
		var found []langserver.Symbol
		if s, _, err = c.client(ctx, rules, name, query); err != nil {
			continue
		} else if found, err = s.Symbols(ctx, s.file.Path, query); err != nil {
			err = c.unanswered(ctx, rules, err)
			continue
		}
		answered, caveat = true, cmp.Or(caveat, c.caveat(s.Client))
		for _, symbol := range searched(ctx, c, found, func(s langserver.Symbol) string { return s.Path }, scope.Path) {
			// Even how many match would tell of a file that may not be read.
			if _, inScope := workspace.Rel(scope.Path, symbol.Path); inScope && strings.Contains(strings.ToLower(symbol.Name), strings.ToLower(a.Query)) && c.admits(ctx, rules, symbol.Path) {
				out.addAt(symbol.Location, symbol.Kind+" "+symbol.Name)
			}
		}
	}
	if !answered {
		return "", err
	}
	return cmp.Or(out.text(), "No symbols were found.") + caveat, nil
}

// oneOfEachLanguage returns, for each language, a file that holds a query, so that no server is started in vain.
func (c Code) oneOfEachLanguage(ctx context.Context, rules agent.Rules, a symbolsArguments) (picked []string, err error) {
	names, err := c.names(ctx, a.Path)
	words, done := append([]string{""}, text.Words(strings.ToLower(a.Query))...), map[string]bool{}
	for _, name := range names {
		if family := langserver.FamilyOf(name).Name; !done[family] && langserver.IsCode(name) {
			path := filepath.Join(c.gate.Root, name)
			if content, _ := c.draft.Peek(path); strings.Contains(strings.ToLower(content), words[len(words)-1]) && c.admits(ctx, rules, path) {
				picked, done[family] = append(picked, name), true
			}
		}
	}
	return picked, err
}
