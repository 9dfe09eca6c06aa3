package policy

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
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// Command says whether a command line may run in the copy of a folder.
func (g *Gate) Command(ctx context.Context, rules agent.Rules, line, folder string) error {
	if g.Mode == config.Plan {
		return errPlan
	}
	c := lineCheck{rules: rules}
	c.script(line, 0)
	outside := c.outside(g.Root)
	if c.effect == agent.Deny {
		return denied("`" + c.culprit + "`")
	}
	var why string
	granted, auto := g.Grants.load(), g.Mode == config.Auto
	switch {
	case c.effect == agent.Ask:
		why = rulesAsk
	case c.opaque:
		why = "What it runs cannot be told from its text, so your rules could not be checked."
	case slices.Contains(granted.Commands, line) || auto && granted.Auto:
		return nil
	}
	notes := []string{"It runs in a scratch copy of " + escapeHidden(folder) + ". That is no sandbox: it has your rights, and shares your installed dependencies.", why, warning(c.arguments...)}
	if outside != nil {
		notes = append(notes, "Warning: it names paths outside the workspace: "+escapeHidden(phrase.List(outside))+".")
	}
	if auto && why == "" {
		notes = append(notes, "Always allow confirms auto mode for this workspace: every command that your OpenCode rules allow then runs without asking.")
	}
	reply := g.prompt(ctx, why == "", "run: "+escapeHidden(line), notes...)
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

// A lineCheck is what the rules say of all the simple commands in a line.
type lineCheck struct {
	rules     agent.Rules
	effect    agent.Effect
	culprit   string   // what has that effect
	opaque    bool     // some command's name is not in the text
	arguments []string // arguments, redirections and assigned values
	installs  bool     // some command writes among installed packages
}

// MayInstall reports whether any simple command in a line installs packages.
func MayInstall(line string) bool {
	c := lineCheck{rules: func(string, string) agent.Effect { return agent.Allow }}
	c.script(line, 0)
	return c.installs
}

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

func (c *lineCheck) applyRules(command string) { c.raise(c.rules(agent.ActionShell, command), command) }

func (c *lineCheck) script(line string, depth int) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || depth > 8 {
		c.opaque = true
		// A shell runs the lines before one that it cannot parse.
		for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune("\n;&|()`", r) }) {
			c.applyRules(strings.TrimSpace(command))
			c.installs = c.installs || installs(strings.Fields(command))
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
	c.opaque, c.arguments = c.opaque || !known[0], append(c.arguments, words[1:]...)
	// Which word a wrapper runs depends on its flags, so each is tried.
	wraps := slices.Contains([]string{"sudo", "doas", "env", "command", "builtin", "exec", "time", "nice", "nohup", "timeout", "xargs", "find", "stdbuf", "setsid"}, path.Base(words[0]))
	for i := 0; i == 0 || wraps && i < min(len(words), 64); i++ {
		name, rest := path.Base(words[i]), words[i+1:]
		bare := strings.Join(append([]string{name}, rest...), " ")
		c.raise(singledOut(c.rules, agent.ActionShell, bare), bare)
		c.installs = c.installs || installs(words[i:])
		if name == "eval" {
			c.opaque = c.opaque || slices.Contains(known[i:], false)
			c.script(strings.Join(rest, " "), depth+1)
		} else if slices.Contains([]string{"sh", "bash", "zsh", "dash", "ksh"}, name) {
			first := slices.IndexFunc(rest, func(w string) bool { return !strings.HasPrefix(w, "-") })
			flag := slices.IndexFunc(rest, func(w string) bool {
				return strings.HasPrefix(w, "-") && !strings.HasPrefix(w, "--") && strings.Contains(w, "c")
			})
			if flag >= 0 && flag+1 < len(rest) {
				c.opaque = c.opaque || !known[i+flag+2]
				c.script(rest[flag+1], depth+1)
			}
			c.opaque = c.opaque || first < 0 // it reads its commands from its input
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

// HomePrefixes are the ways to begin a path in the user's home.
func HomePrefixes() []string { return []string{"~", "$HOME", "${HOME}"} }

// outside returns the words that name real places outside the workspace, where
// the copy protects nothing, and applies the rules on reading to them.
func (c *lineCheck) outside(root string) (paths []string) {
	home, _ := os.UserHomeDir()
	for _, whole := range c.arguments {
		if len(whole) > 2 && whole[0] == '-' && whole[2] == '/' { // as in -f/path
			whole = whole[2:]
		}
		_, value, _ := strings.Cut(whole, "=")
		for _, word := range slices.Compact([]string{whole, value, whole[strings.LastIndexByte(whole, '=')+1:]}) {
			if first, rest, _ := strings.Cut(word, "/"); slices.Contains(HomePrefixes(), first) {
				word = filepath.Join(home, rest)
			}
			if !filepath.IsAbs(word) || strings.HasPrefix(word, "/dev/") || !anchored(word) {
				continue
			}
			matches, _ := filepath.Glob(word) // a malformed pattern has none
			for i, match := range append([]string{word}, matches...) {
				if name, inside := workspace.Rel(root, workspace.Resolve(match)); !inside {
					c.raise(c.rules(agent.ActionRead, name), word)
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

// installs reports whether a simple command looks as if it writes among installed
// packages. A wrong yes only costs time.
func installs(words []string) bool {
	for i, word := range words {
		name, _, _ := strings.Cut(path.Base(word), "@") // as in npx prisma@6
		manager := strings.HasPrefix(word, "$") || project.HasPart(name, "pip", "pip3*", "uv", "poetry", "pdm", "pipenv", "maturin", "setup.py",
			"npm", "pnpm", "yarn", "yarnpkg", "bun", "lerna", "composer", "composer.phar", "bundle", "bundler", "pod", "bower", "mix")
		switch rest := words[i+1:]; {
		case project.HasPart(name, "patch-package", "pip-sync", "prisma", "ngcc", "node-gyp", "electron-rebuild", "ensurepip", "virtualenv"),
			project.HasPart(name, "yarn", "yarnpkg", "bundle", "bundler") && isBare(rest),
			manager && slices.ContainsFunc(rest, isInstallVerb):
			return true
		case i == 0 && !manager && !project.HasPart(name, "npx", "pnpx", "bunx", "corepack", "python*", "py", "php"):
			return false // it runs none of its other words
		}
	}
	return false
}

func isInstallVerb(word string) bool {
	return !strings.Contains(word, "/") && project.HasPart(word, "install", "*-install", "install-*", "reinstall", "postinstall", "i", "it", "ci", "add", "require",
		"sync", "update", "up", "upgrade", "rebuild", "uninstall", "un", "remove", "rm", "prune", "dedupe", "fix", "link", "unlink", "focus",
		"bootstrap", "develop", "generate", "*:generate", "pristine", "dump*autoload", "deps.*")
}

// isBare reports whether arguments hold no subcommand, but only flags and what may be their values.
func isBare(arguments []string) bool {
	value := false
	for _, word := range arguments {
		flag := strings.HasPrefix(word, "-")
		if !flag && !value || slices.Contains([]string{"-v", "--version", "-h", "--help"}, word) {
			return false
		}
		value = flag && !strings.Contains(word, "=") && word != "-s" && word != "--silent"
	}
	return true
}
