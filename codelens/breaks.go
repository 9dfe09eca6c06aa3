package codelens

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
	shell "mvdan.cc/sh/v3/syntax"

	"opencode-lsp/internal/text"
)

// Breaks returns an error if after is certainly broken and before was not. Its
// text is a clause that says where, such as "line 12 has a } that closes nothing".
// A grammar's opinion alone is no evidence, since every grammar has gaps.
func (l *Language) Breaks(before, after string) error {
	before, after = text.Plain(before), text.Plain(after)
	if strings.TrimSpace(after) == "" {
		return nil
	}
	var parse func(string) error
	switch l.ID {
	case "go":
		if parse = parseGo; staysValidGo(before, after) {
			return nil
		}
	case "json":
		parse = parseJSON
	case "yaml":
		parse = parseYAML
	case "toml":
		parse = parseTOML
	case "shellscript":
		parse = parseShell
	case "vue", "svelte":
		before, _ = scripts(before)
		after, script := scripts(after)
		return script.breaksTokens(before, after)
	default:
		return cmp.Or(l.breaksTokens(before, after), l.losesCloser(before, after))
	}
	if l.outline == nil && isTemplate(after) {
		return nil
	}
	if err := parse(after); err != nil && (strings.TrimSpace(before) == "" || parse(before) == nil) {
		return err
	}
	return nil
}

// losesCloser finds what no bracket shows: a lost #endif or closing tag, and a line end that is written as \n.
func (l *Language) losesCloser(before, after string) error {
	count := func(s, part string) int { return strings.Count("\n"+s, part) }
	grammarAgrees := func() bool { return !l.Valid(after) && l.Valid(before) }
	if l.outline == &cOutline {
		open := func(s string) int {
			s = strings.NewReplacer(" ", "", "\t", "").Replace(s)
			return count(s, "\n#if") - count(s, "\n#endif")
		}
		if open(after) != 0 && open(before) == 0 {
			return errors.New("an #if and its #endif do not pair up")
		}
		return nil
	}
	if l.grammar == "tsx" && count(after, "</") < count(before, "</") {
		for _, rest := range strings.Split(before, "</")[1:] {
			tag := rest[:wordEnd(rest, 0)]
			if tag != "" && count(after, "</"+tag+">") < count(before, "</"+tag+">") && count(after, "<"+tag) == count(before, "<"+tag) && count(after, "/>") <= count(before, "/>") && grammarAgrees() {
				return fmt.Errorf("a <%s> is not closed", tag)
			}
		}
	}
	if count(after, `\n`) > count(before, `\n`) && count(l.Masked(after), `;\n`) > count(l.Masked(before), `;\n`) && grammarAgrees() {
		return errors.New(`a line end is written as \n`)
	}
	return nil
}

// isTemplate reports whether a data file may go through Helm, Jinja or ERB before it is parsed.
func isTemplate(src string) bool {
	return strings.Count(src, "{{") > strings.Count(src, "${{") || anyWord("{% <%", src, strings.Contains)
}

func syntaxError(line int, message string) error {
	return fmt.Errorf("line %d has a syntax error (%s)", line, message)
}

func parseJSON(src string) error {
	_, err := hujson.Parse([]byte(src + "\n"))
	if err == nil || !holdsCode(&slashSyntax, src) {
		return nil
	}
	return fmt.Errorf("it is not valid JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
}

func holdsCode(s *syntax, src string) bool {
	lex := newLexer(s, src)
	t := lex.next()
	for t.kind == comment {
		t = lex.next()
	}
	return t.kind != endOfText
}

// parseYAML reads nodes and not values, so that any tag will do.
func parseYAML(src string) error {
	for documents := yaml.NewDecoder(strings.NewReader(src)); ; {
		err := documents.Decode(new(yaml.Node))
		switch {
		case err == nil:
		case errors.Is(err, io.EOF), strings.Contains(src, "%YAML"): // the parser refuses version 1.2
			return nil
		default:
			return fmt.Errorf("it is not valid YAML (%s)", strings.TrimPrefix(err.Error(), "yaml: "))
		}
	}
}

func parseTOML(src string) error {
	err := toml.Unmarshal([]byte(src), new(map[string]any))
	if err == nil {
		return nil
	}
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		return syntaxError(line, message)
	}
	return fmt.Errorf("it is not valid TOML (%s)", message)
}

// parseShell reports only what is left open or closes nothing, in each dialect:
// the parser is not the shell's own, and refuses some scripts that run.
func parseShell(src string) error {
	var first error
	for _, dialect := range []shell.LangVariant{shell.LangBash, shell.LangZsh} {
		_, err := shell.NewParser(shell.Variant(dialect)).Parse(strings.NewReader(src), "")
		at, ok := errors.AsType[shell.ParseError](err)
		if !ok || !at.Incomplete && !strings.Contains(at.Text, "can only be used") {
			return nil
		}
		if first == nil {
			first = syntaxError(int(at.Pos.Line()), at.Text)
		}
	}
	return first
}
