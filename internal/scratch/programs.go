package scratch

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A role is what a command is for, as far as its words tell.
type role int

const (
	looks    role = iota
	searches      // and its exit code 1 says only that it found nothing
	changes       // files, but checks nothing
	checks        // and may change files
)

func isOneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// The programs that check nothing.
const (
	looking = ": [ true false test echo printf exit return cd pushd popd pwd export unset set shift read wait sleep trap umask which type hash " +
		"ls cat tac head tail wc tree stat file du df date printenv uname id whoami hostname nproc ps cut tr uniq nl od xxd hexdump strings seq yes expr " +
		"basename dirname realpath readlink jq column paste comm join fold rev base64 md5sum sha1sum sha256sum less more"
	searching = "grep egrep fgrep rg"
	changing  = "sed awk sort find tee git cp mv rm mkdir rmdir touch ln chmod mktemp kill source . tar gzip gunzip zip unzip patch rsync truncate dd"
	// wrapping run the command that follows their own options.
	wrapping = "env xargs timeout nice nohup command"
	// managing are tools whose reporting subcommands check nothing.
	managing  = "go npm pnpm yarn pip pip3 uv poetry cargo"
	reporting = "env version list ls show help info view config freeze why outdated tree metadata"
)

func literals(words []*syntax.Word) (found []string) {
	for _, w := range words {
		found = append(found, w.Lit())
	}
	return found
}

// roleOf takes a command's words, of which one that is not literal is "".
func roleOf(words []string) role {
	if len(words) == 0 {
		return looks
	}
	program, rest, first := words[0], words[1:], strings.Join(words[1:min(2, len(words))], "")
	switch {
	case program == "command" && first == "-v":
		return looks
	case isOneOf(program, wrapping):
		for len(rest) > 0 && rest[0] != "" && (strings.ContainsAny(rest[0][:1], "-{0123456789") || strings.Contains(rest[0], "=")) {
			rest = rest[1:]
		}
		return roleOf(rest)
	case program == "find":
		found := changes
		for i, word := range rest {
			if isOneOf(word, "-exec -execdir") {
				found = max(found, roleOf(rest[i+1:]))
			}
		}
		return found
	case isOneOf(program, searching) && !slices.Contains(rest, "-q"):
		return searches
	case isOneOf(program, looking), isOneOf(program, searching),
		len(rest) == 1 && isOneOf(first, "--version --help"),
		program == "git" && isOneOf(first, "status diff log show"),
		isOneOf(program, managing) && isOneOf(first, reporting), program == "go" && first == "doc":
		return looks
	case isOneOf(program, changing):
		return changes
	}
	return checks
}

func writesFile(r *syntax.Redirect) bool {
	return strings.Contains(r.Op.String(), ">") && r.Op != syntax.DplOut && r.Word.Lit() != "/dev/null"
}

func isShell(word string) bool {
	return isOneOf(strings.TrimSuffix(path.Base(word), ".exe"), "sh bash dash zsh")
}

// inlineScript returns the text that a command hands to a shell, or "".
func inlineScript(stmt *syntax.Stmt, call *syntax.CallExpr) string {
	at := slices.IndexFunc(literals(call.Args), func(word string) bool { return isShell(word) || word == "eval" })
	if at < 0 {
		return ""
	}
	scripts := slices.Clone(call.Args[at+1:])
	for _, r := range stmt.Redirs {
		scripts = append(scripts, cmp.Or(r.Hdoc, r.Word))
	}
	var text strings.Builder
	for _, w := range scripts {
		_ = syntax.NewPrinter().Print(&text, w) // a Builder never fails
	}
	return strings.TrimSpace(text.String())
}

// dropsExitCodes reports whether a command is a find that runs a program for each file, and passes however that ends.
func dropsExitCodes(words []string) bool {
	at := slices.Index(words, "find")
	if at < 0 {
		return false
	}
	open := 0
	for _, word := range words[at:] {
		if isOneOf(word, "-exec -execdir") {
			open++
		} else if word == "+" {
			open--
		}
	}
	return open > 0
}
