package tools

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/workspace"
)

// command says whether a command line may run in the copy of a folder.
func (g *Gate) command(ctx context.Context, rules agent.Rules, line, folder string) error {
	if g.Mode == config.Plan {
		return errPlan
	}
	v := verdict{rules: rules}
	v.script(line, 0)
	outside := v.outside(g.Root)
	if v.effect == agent.Deny {
		return denied("`" + v.culprit + "`")
	}
	var why string
	granted, auto := g.Grants.load(), g.Mode == config.Auto
	switch {
	case v.effect == agent.Ask:
		why = rulesAsk
	case v.opaque:
		why = "What it runs cannot be told from its text, so your rules could not be checked."
	case slices.Contains(granted.Commands, line) || auto && granted.Auto:
		return nil
	}
	notes := []string{"It runs in a scratch copy of " + visible(folder) + ". That is no sandbox: it has your rights, and shares your installed dependencies.", why, warning(v.words...)}
	if outside != nil {
		notes = append(notes, "Warning: it names paths outside the workspace: "+visible(some(outside))+".")
	}
	if auto && why == "" {
		notes = append(notes, "Always allow confirms auto mode for this workspace: every command that your OpenCode rules allow then runs without asking.")
	}
	reply := g.prompt(ctx, why == "", "run: "+visible(line), notes...)
	if reply == Always {
		// If it cannot be saved, the yes still holds for now, and we ask again next time.
		_ = g.Grants.update(func(f *grantsFile) {
			if auto {
				f.Auto = true
			} else if !slices.Contains(f.Commands, line) {
				f.Commands = append(f.Commands, line)
			}
		})
	} else if reply != Once {
		return refused("this command")
	}
	return nil
}

// A verdict is what the rules say of all the simple commands in a line.
type verdict struct {
	rules    agent.Rules
	effect   agent.Effect
	culprit  string   // what has that effect
	opaque   bool     // some command's name is not in the text
	words    []string // arguments, redirections and assigned values
	installs bool     // some command writes among installed packages
}

// mayInstall reports whether any simple command in a line installs packages.
func mayInstall(line string) bool {
	v := verdict{rules: func(string, string) agent.Effect { return agent.Allow }}
	v.script(line, 0)
	return v.installs
}

func (v *verdict) note(words ...*syntax.Word) {
	for _, word := range words {
		if word != nil {
			text, _ := literal(word)
			v.words = append(v.words, text)
		}
	}
}

func (v *verdict) weigh(effect agent.Effect, what string) {
	if effect > v.effect {
		v.effect, v.culprit = effect, what
	}
}

func (v *verdict) check(command string) { v.weigh(v.rules(agent.ActionShell, command), command) }

func parse(line string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(line), "")
}

func (v *verdict) script(line string, depth int) {
	file, err := parse(line)
	if err != nil || depth > 8 {
		v.opaque = true
		// A shell runs the lines before one that it cannot parse.
		for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune("\n;&|()`", r) }) {
			v.check(strings.TrimSpace(command))
			v.installs = v.installs || installs(strings.Fields(command))
		}
		return
	}
	source := func(from, to syntax.Pos) string { return line[from.Offset():min(int(to.Offset()), len(line))] }
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			if _, isCall := n.Cmd.(*syntax.CallExpr); n.Cmd == nil || isCall && len(n.Redirs) > 0 {
				v.check(strings.TrimRight(source(n.Pos(), n.End()), " ;&"))
			}
		case *syntax.Redirect:
			v.note(n.Word)
		case *syntax.Assign:
			v.note(n.Value)
		case *syntax.ArrayElem:
			v.note(n.Value)
		case *syntax.WordIter:
			v.note(n.Items...)
		case *syntax.DeclClause, *syntax.TestClause, *syntax.LetClause:
			v.check(source(n.Pos(), n.End()))
		case *syntax.CallExpr:
			v.check(source(n.Pos(), n.End()))
			v.call(n.Args, depth)
		}
		return true
	})
}

// call checks a simple command as the shell will see it, and what it runs in turn.
func (v *verdict) call(args []*syntax.Word, depth int) {
	if len(args) == 0 {
		return
	}
	words, known := make([]string, len(args)), make([]bool, len(args))
	for i, arg := range args {
		words[i], known[i] = literal(arg)
	}
	v.check(strings.Join(words, " "))
	v.opaque, v.words = v.opaque || !known[0], append(v.words, words[1:]...)
	// Which word a wrapper runs depends on its flags, so each is tried.
	wraps := slices.Contains([]string{"sudo", "doas", "env", "command", "builtin", "exec", "time", "nice", "nohup", "timeout", "xargs", "find", "stdbuf", "setsid"}, path.Base(words[0]))
	for i := 0; i == 0 || wraps && i < min(len(words), 64); i++ {
		name, rest := path.Base(words[i]), words[i+1:]
		bare := strings.Join(append([]string{name}, rest...), " ")
		v.weigh(singledOut(v.rules, agent.ActionShell, bare), bare)
		v.installs = v.installs || installs(words[i:])
		if name == "eval" {
			v.opaque = v.opaque || slices.Contains(known[i:], false)
			v.script(strings.Join(rest, " "), depth+1)
		} else if slices.Contains([]string{"sh", "bash", "zsh", "dash", "ksh"}, name) {
			first := slices.IndexFunc(rest, func(w string) bool { return !strings.HasPrefix(w, "-") })
			flag := slices.IndexFunc(rest, func(w string) bool {
				return strings.HasPrefix(w, "-") && !strings.HasPrefix(w, "--") && strings.Contains(w, "c")
			})
			if flag >= 0 && flag+1 < len(rest) {
				v.opaque = v.opaque || !known[i+flag+2]
				v.script(rest[flag+1], depth+1)
			}
			v.opaque = v.opaque || first < 0 // it reads its commands from its input
		}
	}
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

// homes are the ways to begin a path in the user's home.
func homes() []string { return []string{"~", "$HOME", "${HOME}"} }

// outside returns the words that name real places outside the workspace, where
// the copy protects nothing, and applies the rules on reading to them.
func (v *verdict) outside(root string) (paths []string) {
	home, _ := os.UserHomeDir()
	for _, whole := range v.words {
		if len(whole) > 2 && whole[0] == '-' && whole[2] == '/' { // as in -f/path
			whole = whole[2:]
		}
		_, value, _ := strings.Cut(whole, "=")
		for _, word := range slices.Compact([]string{whole, value, whole[strings.LastIndexByte(whole, '=')+1:]}) {
			if first, rest, _ := strings.Cut(word, "/"); slices.Contains(homes(), first) {
				word = filepath.Join(home, rest)
			}
			if !filepath.IsAbs(word) || strings.HasPrefix(word, "/dev/") || !anchored(word) {
				continue
			}
			matches, _ := filepath.Glob(word) // a malformed pattern has none
			for i, match := range append([]string{word}, matches...) {
				if name, inside := workspace.Rel(root, workspace.Resolve(match)); !inside {
					v.weigh(v.rules(agent.ActionRead, name), word)
					if i == 0 {
						paths = append(paths, word)
					}
				}
			}
		}
	}
	return paths
}

// anchored reports whether a path or a folder above it exists. The top one does
// not count, or any /pattern/ would pass for a path.
func anchored(path string) bool {
	for path = filepath.Clean(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Stat(path); err == nil {
			return true
		}
	}
	return false
}

// retarget points a line's paths into the project at its copy. The model knows
// only the project's path, and `cd` to it would leave the copy.
func retarget(line, root, copied string) string {
	root, copied = filepath.ToSlash(root), filepath.ToSlash(copied)
	spellings := []string{root}
	if home, err := os.UserHomeDir(); err == nil {
		if rel, inside := workspace.Rel(workspace.Resolve(home), root); inside && rel != "." {
			for _, h := range homes() {
				spellings = append(spellings, h+"/"+rel)
			}
		}
	}
	for _, spelling := range spellings {
		for _, spelled := range slices.Compact([]string{spelling, strings.ReplaceAll(spelling, " ", `\ `)}) {
			line = scratch.ReplacePath(line, spelled, func(offset int) string {
				if quoted, err := syntax.Quote(copied, syntax.LangBash); err == nil && !inQuotes(line, offset) {
					return quoted
				}
				return copied
			})
		}
	}
	return line
}

func inQuotes(line string, offset int) (quoted bool) {
	file, err := parse(line)
	if err != nil {
		return false
	}
	holds := func(n syntax.Node) bool { return int(n.Pos().Offset()) <= offset && offset < int(n.End().Offset()) }
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted:
			quoted = quoted || holds(n)
		case *syntax.Redirect:
			quoted = quoted || n.Hdoc != nil && holds(n.Hdoc)
		case *syntax.CmdSubst:
			quoted = quoted && !holds(n)
		}
		return true
	})
	return quoted
}
