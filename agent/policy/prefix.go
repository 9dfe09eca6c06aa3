package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// plainCommands returns the words of each command in a line, or nil if the line does more than
// run them: if it sets a variable, expands something, or redirects to a file.
func plainCommands(line string) (commands [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	plain := true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil, *syntax.File, *syntax.Stmt, *syntax.BinaryCmd:
			return true
		case *syntax.Redirect:
			plain = plain && (n.Word.Lit() == "/dev/null" || n.Op == syntax.DplOut && (n.Word.Lit() == "1" || n.Word.Lit() == "2"))
		case *syntax.CallExpr:
			var words []string
			for _, arg := range n.Args {
				word, known := literal(arg)
				// Such options name another program to run, as in `go test -exec`.
				runs := isFlag(word) && (strings.Contains(word, "exec") || strings.Contains(word, "eval") || strings.Contains(word, "shell"))
				words, plain = append(words, word), plain && known && !runs && !strings.HasPrefix(word, "~") && !slices.Contains(strings.Split(filepath.ToSlash(word), "/"), "..")
			}
			if plain = plain && len(n.Assigns) == 0; plain && !isTrimmer(words) {
				commands = append(commands, words)
			}
		default:
			plain = false
		}
		return false
	})
	if !plain {
		return nil
	}
	return commands
}

// isTrimmer reports whether a command only shortens the output of the one before it.
func isTrimmer(words []string) bool {
	return (words[0] == "head" || words[0] == "tail") && strings.Trim(strings.Join(words[1:], ""), "-n0123456789") == ""
}

// anything lists the programs whose arguments can make them do anything. To make and
// its like, another word is another target, or a variable that replaces a recipe.
const anything = shells + foreignShells + wrappers + "eval source python node ruby perl php lua awk sed rm mv cp dd curl wget ssh make just task "

// prefixOf returns the words of a line's only command that say what it does, or
// "" where any arguments after them would mean any command at all.
func prefixOf(line string) string {
	commands := plainCommands(line)
	if len(commands) != 1 {
		return ""
	}
	words, n := commands[0], 1
	name := strings.TrimRight(programName(words[0]), "0123456789.")
	if name == "py" { // Python's launcher on Windows
		name = "python"
	}
	then := func(choices string) bool { return len(words) > 1 && among(choices, words[1]) }
	switch {
	case among(anything, name) && !(name == "python" && then(" -m ")) && !(name == "node" && then(" --test ")) && name != "npx" && name != "bunx":
		return ""
	case name == "node":
		return words[0] + " --test"
	case name == "python", name == "go" && then(" tool "), then(" run exec dlx "):
		n = 3
	case name == "npx" || name == "bunx", among(launchers+"go cargo git dotnet mvn gradle gradlew mix swift zig deno bun docker ", name):
		n = 2
	}
	if n > len(words) || n > 1 && (!isName(words[n-1]) || among(anything, strings.TrimRight(words[n-1], "0123456789"))) || strings.ContainsAny(words[0], " \t\n") {
		return ""
	}
	return strings.Join(words[:n], " ")
}

// matchesPrefixes reports whether each command in a line begins with one of the prefixes.
func matchesPrefixes(line string, prefixes []string) bool {
	commands := plainCommands(line)
	return commands != nil && !slices.ContainsFunc(commands, func(words []string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool {
			want := strings.Split(prefix, " ")
			return len(words) >= len(want) && slices.Equal(words[:len(want)], want)
		})
	})
}
