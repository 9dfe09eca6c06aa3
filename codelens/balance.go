package codelens

import (
	"fmt"
	"strings"
)

// Languages whose brackets pair up in every valid program.
const (
	// The lexer knows all their comments and strings.
	lexedExactly = "c cpp csharp java rust swift lua zig proto css"
	// The lexer guesses at their regular expressions, JSX or strings within strings.
	lexedRoughly = "python typescript typescriptreact javascript javascriptreact kotlin php ruby"
)

// A flaw is something that no valid program has.
type flaw struct {
	at      int
	what    string
	bracket byte // the one without a partner, if that is the flaw
}

func (l *Language) breaksTokens(before, after string) error {
	rough := hasWord(lexedRoughly, l.ID)
	if !rough && !hasWord(lexedExactly, l.ID) {
		return nil
	}
	// The text of a JSX element may hold any quote or bracket but a brace.
	jsx := l.grammar == "tsx" && strings.Contains(after, "</")
	f := l.flaw(after, jsx)
	switch {
	case f == nil, l.flaw(before, jsx) != nil:
		return nil
	case f.bracket != 0 && surplus(before, f.bracket) == surplus(after, f.bracket):
		return nil // its partner is there, in what the lexer took for a string or a comment
	case rough && (l.Valid(after) || !l.Valid(before)):
		return nil
	}
	return fmt.Errorf("line %d has %s", 1+strings.Count(after[:f.at], "\n"), f.what)
}

func bracketKind(c byte) int { return strings.IndexByte(openers+closers, c) % len(openers) }

// surplus is how many more openers than closers of a bracket's kind src has, in code or not.
func surplus(src string, bracket byte) int {
	kind := bracketKind(bracket)
	return strings.Count(src, openers[kind:kind+1]) - strings.Count(src, closers[kind:kind+1])
}

// flaw returns nil if src is whole with any choice of the preprocessor's branches.
func (l *Language) flaw(src string, jsx bool) (f *flaw) {
	for _, choice := range []branchChoice{lastBranch, allBranches, firstBranch} {
		tokens, open := l.compiled(src, choice)
		if f = open; f == nil || jsx {
			f = l.unpaired(src, tokens, jsx)
		}
		if f == nil && l.outline == &pythonOutline {
			f = misindented(src, tokens)
		}
		if f == nil || !strings.Contains(src, "#if") && !strings.Contains(src, "# if") {
			break
		}
	}
	return f
}

type branchChoice uint8

const (
	allBranches branchChoice = iota
	firstBranch
	lastBranch
)

// compiled returns the tokens of code in the chosen branches of each #if, and
// the first string or comment that is left open.
func (l *Language) compiled(src string, choice branchChoice) (tokens []token, open *flaw) {
	type condition struct {
		start, end int // in tokens; end is that of the branch that is kept, or -1
		never      bool
	}
	var conditions []condition
	lex := newLexer(l.syntax, src)
	tokens = make([]token, 0, len(src)/5)
	for t := lex.next(); t.kind != endOfText; t = lex.next() {
		if lex.unclosed > 0 && open == nil {
			open = &flaw{at: t.Start, what: "a string or comment that is never closed"}
		}
		if t.kind != macro {
			if t.kind != comment {
				tokens = append(tokens, t)
			}
			continue
		}
		line := strings.TrimLeft(lex.text(t), "# \t")
		if strings.HasPrefix(line, "if") {
			conditions = append(conditions, condition{len(tokens), -1, hasWord("0 false", strings.TrimSpace(line[2:]))})
		}
		ends := strings.HasPrefix(line, "endif")
		if len(conditions) == 0 || !ends && !strings.HasPrefix(line, "el") {
			continue
		}
		switch c := &conditions[len(conditions)-1]; {
		case choice == allBranches:
		case c.never, choice == lastBranch && !ends:
			tokens, c.never = tokens[:c.start], false
		case c.end >= 0:
			tokens = tokens[:c.end]
		default:
			c.end = len(tokens)
		}
		if ends {
			conditions = conditions[:len(conditions)-1]
		}
	}
	return tokens, open
}

func (l *Language) unpaired(src string, tokens []token, jsx bool) *flaw {
	brackets := openers + closers
	if jsx || l.ID == "css" {
		brackets = "{}"
	}
	var open []int
	neverClosed := func() *flaw {
		at := open[len(open)-1]
		return &flaw{at, fmt.Sprintf("a %c that is never closed", src[at]), src[at]}
	}
	var counts [len(openers)]int
	for _, t := range tokens {
		c := src[t.Start]
		if t.kind != symbol || strings.IndexByte(brackets, c) < 0 || t.Start > 0 && src[t.Start-1] == '\\' {
			continue
		}
		switch kind := bracketKind(c); {
		case c == openers[kind]:
			open = append(open, t.Start)
			counts[kind]++
		case counts[kind] == 0, src[open[len(open)-1]] != openers[kind] && surplus(src, c) < 0:
			return &flaw{t.Start, fmt.Sprintf("a %c that closes nothing", c), c}
		case src[open[len(open)-1]] != openers[kind]:
			return neverClosed()
		default:
			open = open[:len(open)-1]
			counts[kind]--
		}
	}
	if len(open) > 0 {
		return neverClosed()
	}
	return nil
}

// misindented applies Python's rules to tokens whose brackets pair up. Python
// refuses indentation that depends on the width of a tab, so bytes will do.
func misindented(src string, tokens []token) *flaw {
	const noBody = "a block with no indented body"
	levels, depth := []int32{0}, 0
	var last token
	lastIs := func(c byte) bool { return last.kind == symbol && src[last.Start] == c }
	for _, t := range tokens {
		if t.first && depth == 0 && !lastIs('\\') {
			switch deeper := t.indent > levels[len(levels)-1]; {
			case lastIs(':') && !deeper:
				return &flaw{at: last.Start, what: noBody}
			case lastIs(':'):
				levels = append(levels, t.indent)
			case deeper:
				return &flaw{at: t.Start, what: "more indentation than the statement above it"}
			}
			for t.indent < levels[len(levels)-1] {
				levels = levels[:len(levels)-1]
			}
			if t.indent != levels[len(levels)-1] {
				return &flaw{at: t.Start, what: "indentation that matches no block around it"}
			}
		}
		if last = t; t.kind == symbol {
			depth += strings.Count(openers, src[t.Start:t.End]) - strings.Count(closers, src[t.Start:t.End])
		}
	}
	if lastIs(':') {
		return &flaw{at: last.Start, what: noBody}
	}
	return nil
}
