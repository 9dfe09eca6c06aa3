package policy

import (
	"cmp"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"opencode-lsp/agent"
)

// A lineCheck is what the rules say of all the simple commands in a line.
type lineCheck struct {
	rules     agent.Rules
	written   Written
	effect    agent.Effect
	culprit   string   // what has that effect
	opaque    bool     // some command's name is not in the text
	commands  []string // as the rules were asked about them
	programs  []string // the commands' first words
	arguments []string // arguments, redirections and assigned values
}

// The programs that run what their arguments say: as a script, or as a command of its own.
const (
	shells   = " sh bash zsh dash ksh ash mksh fish "
	wrappers = " sudo doas su runuser env command builtin exec time nice ionice taskset chrt nohup timeout xargs parallel find stdbuf unbuffer setsid flock" +
		" watch script busybox strace chronic xvfb-run trap alias winpty start npx pnpx bunx "
	// launchers do so after `run` or `exec`.
	launchers = " npm pnpm yarn uv poetry pipenv pdm hatch pixi conda bundle mise direnv "
)

// foreignShells run scripts on Windows that are not in POSIX syntax, or not on these files.
const foreignShells = " cmd powershell pwsh wsl "

// programName returns the bare name of the program that a word runs. On Windows, C:\Git\GIT.EXE is git.
func programName(word string) string {
	name := path.Base(filepath.ToSlash(word))
	if runtime.GOOS != "windows" {
		return name
	}
	if name = strings.ToLower(name); among(" .exe .com .cmd .bat ", path.Ext(name)) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

func among(names, name string) bool { return strings.Contains(names, " "+name+" ") }

func (c *lineCheck) addArguments(words ...*syntax.Word) {
	for _, word := range words {
		if word != nil {
			text, _ := literal(word)
			c.arguments = append(c.arguments, text)
		}
	}
}

func (c *lineCheck) raise(effect agent.Effect, what string) {
	if effect > c.effect {
		c.effect, c.culprit = effect, what
	}
}

func (c *lineCheck) applyRules(command string) {
	c.commands = append(c.commands, command)
	c.raise(c.rules(agent.ActionShell, command), command)
}

func (c *lineCheck) script(line string, depth int) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || depth > 8 {
		c.opaque = true
		// A shell runs the lines before one that it cannot parse.
		for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune("\n;&|()`", r) }) {
			c.applyRules(strings.TrimSpace(command))
		}
		return
	}
	source := func(from, to syntax.Pos) string { return line[from.Offset():min(int(to.Offset()), len(line))] }
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			if _, isCall := n.Cmd.(*syntax.CallExpr); n.Cmd == nil || isCall && len(n.Redirs) > 0 {
				c.applyRules(strings.TrimRight(source(n.Pos(), n.End()), " ;&"))
			}
			if call, isCall := n.Cmd.(*syntax.CallExpr); isCall {
				c.input(call, n.Redirs, depth)
			}
		case *syntax.Redirect:
			c.addArguments(n.Word)
		case *syntax.Assign:
			c.addArguments(n.Value)
		case *syntax.ArrayElem:
			c.addArguments(n.Value)
		case *syntax.WordIter:
			c.addArguments(n.Items...)
		case *syntax.DeclClause, *syntax.TestClause, *syntax.LetClause:
			c.applyRules(source(n.Pos(), n.End()))
		case *syntax.CallExpr:
			c.applyRules(source(n.Pos(), n.End()))
			c.call(n.Args, depth)
		}
		return true
	})
}

// call checks a simple command as the shell will see it, and what it runs in turn.
func (c *lineCheck) call(args []*syntax.Word, depth int) {
	if len(args) == 0 {
		return
	}
	words, known := make([]string, len(args)), make([]bool, len(args))
	for i, arg := range args {
		words[i], known[i] = literal(arg)
	}
	c.applyRules(strings.Join(words, " "))
	c.opaque, c.programs, c.arguments = c.opaque || !known[0], append(c.programs, words[0]), append(c.arguments, words[1:]...)
	// Which word a wrapper runs depends on its flags, so each is tried.
	first := programName(words[0])
	wraps := among(wrappers, first) || among(launchers, first) && slices.ContainsFunc(words, func(w string) bool { return w == "run" || w == "exec" })
	for i := 0; i == 0 || wraps && i < len(words); i++ {
		name, rest := programName(words[i]), words[i+1:]
		c.subcommands(name, rest, known[i+1:])
		switch {
		case name == "eval":
			c.opaque = c.opaque || slices.Contains(known[i:], false)
			c.script(strings.TrimPrefix(strings.Join(rest, " "), "-- "), depth+1)
		case among(shells, name):
			c.shell(rest, known[i+1:], depth)
		case runtime.GOOS == "windows" && among(foreignShells, name) && !strings.HasPrefix(words[i], "./"):
			c.opaque = true
			if at := slices.IndexFunc(rest, func(w string) bool { return !isFlag(w) && !strings.HasPrefix(w, "/") }); at >= 0 {
				c.perhaps(depth, strings.Join(rest[at:], " "))
			}
		case name == "source" || i == 0 && name == ".":
			c.opaque = c.opaque || len(rest) > 0 && isStream(rest[0])
		case i > 0 && strings.ContainsAny(words[i], " \t\n"):
			_, value, _ := strings.Cut(words[i], "=")
			c.perhaps(depth, words[i], value, strings.TrimPrefix(words[i], "-S"))
		case i > 0 && !known[i] && strings.ContainsAny(words[i], "$`") && !strings.Contains(words[i], "="):
			c.opaque = c.opaque || first != "find" && !among(launchers, first) && !slices.ContainsFunc(words[1:i], isName)
		}
	}
}

// subcommands checks a program by its bare name, also without the options before its subcommand, as in `git -C dir push`.
func (c *lineCheck) subcommands(name string, rest []string, known []bool) {
	for i := 0; ; i++ {
		bare := strings.Join(append([]string{name}, rest[i:]...), " ")
		c.raise(singledOut(c.rules, agent.ActionShell, bare), bare)
		if i == len(rest) {
			return
		}
		c.opaque = c.opaque || !known[i] && c.written.restricts(name+" ")
		if !isFlag(rest[i]) && (i == 0 || !isFlag(rest[i-1]) || strings.Contains(rest[i-1], "=")) || i == len(rest)-1 {
			return
		}
	}
}

// shell checks the script that a shell is given.
func (c *lineCheck) shell(args []string, known []bool, depth int) {
	inline, fromInput, i := false, false, 0
	for ; i < len(args) && (isFlag(args[i]) || strings.HasPrefix(args[i], "+")); i++ {
		flag := args[i]
		c.opaque = c.opaque || !known[i]
		if flag == "--" || flag == "-" {
			i++
			break
		} else if strings.HasPrefix(flag, "--") {
			if inline = inline || flag == "--command"; flag == "--rcfile" || flag == "--init-file" {
				i++
			}
			continue
		}
		inline, fromInput = inline || strings.Contains(flag, "c"), fromInput || strings.Contains(flag, "s")
		i += strings.Count(strings.ToLower(flag), "o") // each takes an option's name
	}
	switch {
	case i >= len(args):
		c.opaque = c.opaque || !slices.Contains(args, "--version")
	case inline:
		c.opaque = c.opaque || !known[i]
		c.script(args[i], depth+1)
		c.perhaps(depth, strings.Join(args[min(i+2, len(args)):], " ")) // as "$@"
	default:
		c.opaque = c.opaque || fromInput || !known[i] || isStream(args[i])
	}
}

// input checks the text that a shell reads from a here-document or a here-string.
func (c *lineCheck) input(call *syntax.CallExpr, redirects []*syntax.Redirect, depth int) {
	if !slices.ContainsFunc(call.Args, func(w *syntax.Word) bool { return among(shells+"source . ", programName(w.Lit())) && w.Lit() != "" }) {
		return
	}
	for _, r := range redirects {
		if r.Hdoc != nil || r.Op == syntax.WordHdoc {
			text, _ := literal(cmp.Or(r.Hdoc, r.Word))
			c.perhaps(depth, text)
		}
	}
}

// perhaps checks texts that may or may not be scripts, against the rules that single a command out.
func (c *lineCheck) perhaps(depth int, texts ...string) {
	inner := lineCheck{rules: func(action, resource string) agent.Effect { return singledOut(c.rules, action, resource) }}
	for _, text := range slices.Compact(texts) {
		if text != "" && depth < 4 {
			inner.script(text, depth+1)
		}
	}
	c.raise(inner.effect, inner.culprit)
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") }

// isName reports whether a word could be a program's or a subcommand's name.
func isName(word string) bool {
	return word != "" && 'a' <= word[0] && word[0] <= 'z' && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789-_:") == ""
}

// isStream reports whether a script's path stands for another command's output.
func isStream(word string) bool {
	return strings.HasPrefix(word, "/dev/") || strings.HasPrefix(word, "/proc/") || strings.HasPrefix(word, "<(")
}

// literal returns a word without its quotes, and whether it holds nothing to expand.
func literal(word *syntax.Word) (string, bool) {
	var b strings.Builder
	known := true
	var add func(parts []syntax.WordPart, quoted bool)
	add = func(parts []syntax.WordPart, quoted bool) {
		for _, part := range parts {
			switch p := part.(type) {
			case *syntax.Lit:
				known = known && (quoted || p.Value == "[" || !strings.ContainsAny(p.Value, "*?[{"))
				for i := 0; i < len(p.Value); i++ {
					if p.Value[i] == '\\' && i+1 < len(p.Value) && (!quoted || strings.IndexByte("\"\\$`", p.Value[i+1]) >= 0) {
						i++
					}
					b.WriteByte(p.Value[i])
				}
			case *syntax.SglQuoted:
				known = known && !p.Dollar
				b.WriteString(p.Value)
			case *syntax.DblQuoted:
				add(p.Parts, true)
			default:
				known = false
				_ = syntax.NewPrinter().Print(&b, part) // a Builder never fails
			}
		}
	}
	add(word.Parts, false)
	return b.String(), known
}
