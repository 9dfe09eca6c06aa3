package scratch

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A Step is a pipeline in a line that may check something, and how it ended.
// The line's own exit code says nothing of it after `; echo` or `|| true`.
type Step struct {
	Command  string
	Dir      string // the name of the folder that it ran in
	ExitCode int
	TimedOut bool
	Cut      bool // a reader such as head closed its pipe, so it neither passed nor failed
	Masked   bool // it is a script of several steps that could not be taken apart
	Followed bool // by something in the line that may have changed files
}

// The programs that check nothing: those that only look, and those that also change files.
const (
	looking = " : [ true false test echo printf exit return cd pushd popd pwd export unset set shift read wait sleep trap umask which type " +
		"ls cat head tail wc grep egrep rg tree stat file du df date printenv uname id whoami cut tr uniq nl od xxd seq yes expr basename dirname realpath readlink "
	changing = " sed awk sort find tee git cp mv rm mkdir rmdir touch ln chmod mktemp kill source . env "
)

// A script is a line, rewritten so that its pipelines log their exit codes.
type script struct {
	line, text string
	log        string
	parts      []part // in the order of the line
	whole      bool   // the line cannot be taken apart
}

type part struct {
	text                   string
	checks, writes, masked bool
}

const recorder = "opencode_lsp_step"

// record rewrites a line to log to a file.
func record(line, log string) *script {
	s := &script{line: line, log: log}
	var parsed bool
	if s.text, parsed = s.rewrite(line); !parsed {
		s.whole = true
	}
	return s
}

func (s *script) rewrite(line string) (string, bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	log, errQuote := syntax.Quote(s.log, syntax.LangPOSIX)
	if err != nil || errQuote != nil {
		return line, false
	}
	first, inPipe, wrap := len(s.parts), map[*syntax.Stmt]bool{}, map[*syntax.Stmt]int{}
	syntax.Walk(file, func(node syntax.Node) bool {
		stmt, ok := node.(*syntax.Stmt)
		if !ok || inPipe[stmt] {
			return true
		}
		p := part{text: strings.TrimLeft(strings.TrimRight(line[stmt.Pos().Offset():min(int(stmt.End().Offset()), len(line))], " ;&"), "! ")}
		for _, member := range pipeline(stmt) {
			inPipe[member] = true
			checks, writes := s.judge(member)
			p.checks, p.writes, p.masked = p.checks || checks, p.writes || writes, p.masked || checks && masks(member)
		}
		if s.parts = append(s.parts, p); p.checks {
			wrap[stmt] = len(s.parts) - 1
		}
		return true
	})
	if len(s.parts) == first {
		return line, true
	}
	for stmt, n := range wrap {
		// Under `set -e`, a failing check would end the shell before it is logged. The line's own code tells of that.
		inner := &syntax.Stmt{Position: stmt.Position, Cmd: stmt.Cmd, Redirs: stmt.Redirs}
		logs := &syntax.Stmt{Cmd: &syntax.CallExpr{Args: []*syntax.Word{word(recorder), word(strconv.Itoa(n))}}}
		stmt.Cmd, stmt.Redirs = &syntax.Block{Stmts: []*syntax.Stmt{inner, logs}}, nil
	}
	var out strings.Builder
	fmt.Fprintf(&out, `%s() { set -- "$1" $?; printf '%%s\n' "$1 $2 $PWD" 2>/dev/null >>%s; return "$2"; }; `, recorder, log)
	if err := syntax.NewPrinter().Print(&out, file); err != nil {
		return line, false
	}
	if lone := len(s.parts) == 1 && first == 0 && !file.Stmts[0].Negated && !file.Stmts[0].Background; lone || !slices.ContainsFunc(s.parts[first:], func(p part) bool { return p.checks }) {
		return line, true // its own exit code says all
	}
	return out.String(), true
}

func word(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: text}}}
}

// pipeline returns the commands of a pipeline, or the statement itself.
func pipeline(stmt *syntax.Stmt) []*syntax.Stmt {
	if b, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (b.Op == syntax.Pipe || b.Op == syntax.PipeAll) {
		return slices.Concat([]*syntax.Stmt{stmt}, pipeline(b.X), pipeline(b.Y))
	}
	return []*syntax.Stmt{stmt}
}

// judge says whether one command may check something, and whether it may change files.
func (s *script) judge(stmt *syntax.Stmt) (checks, writes bool) {
	writes = slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool {
		return strings.Contains(r.Op.String(), ">") && r.Op != syntax.DplOut && r.Word.Lit() != "/dev/null"
	})
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return false, writes
	}
	if s.rewriteInner(call) {
		return false, writes
	}
	name := " " + call.Args[0].Lit() + " "
	switch runsMore := slices.ContainsFunc(call.Args[1:], func(w *syntax.Word) bool { return name == " env " || w.Lit() == "-exec" }); {
	case strings.Contains(looking, name):
		return false, writes
	case strings.Contains(changing, name) && !runsMore:
		return false, writes || name != " git " || len(call.Args) < 2 || !strings.Contains(" status diff log show ", " "+call.Args[1].Lit()+" ")
	}
	return true, true
}

func isShell(w *syntax.Word) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(w.Lit()))
}

// masks reports whether a command hands a shell a script in which a later step can hide a failure.
func masks(stmt *syntax.Stmt) bool {
	args := stmt.Cmd.(*syntax.CallExpr).Args
	at := slices.IndexFunc(args, func(w *syntax.Word) bool { return isShell(w) || w.Lit() == "eval" })
	if at < 0 {
		return false
	}
	scripts := slices.Clone(args[at+1:])
	for _, r := range stmt.Redirs {
		scripts = append(scripts, cmp.Or(r.Hdoc, r.Word))
	}
	return slices.ContainsFunc(scripts, func(w *syntax.Word) bool {
		var text strings.Builder
		_ = syntax.NewPrinter().Print(&text, w) // a Builder never fails
		return strings.ContainsAny(strings.TrimSpace(text.String()), ";|\n")
	})
}

// rewriteInner rewrites the script of `sh -c SCRIPT`, and reports whether its pipelines now log themselves.
func (s *script) rewriteInner(call *syntax.CallExpr) bool {
	last := len(call.Args) - 1
	if last < 2 || !isShell(call.Args[0]) ||
		!slices.ContainsFunc(call.Args[1:last], func(w *syntax.Word) bool { return strings.HasPrefix(w.Lit(), "-") && strings.HasSuffix(w.Lit(), "c") }) {
		return false
	}
	plain := true
	syntax.Walk(call.Args[last], func(node syntax.Node) bool {
		switch node.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst, *syntax.ArithmExp, *syntax.ProcSubst:
			plain = false
		}
		return plain
	})
	if !plain {
		return false
	}
	inner, err := expand.Fields(nil, call.Args[last])
	// Only bash is sure to have pipefail.
	if err != nil || len(inner) != 1 || path.Base(call.Args[0].Lit()) != "bash" && strings.Contains(strings.ReplaceAll(inner[0], "||", ""), "|") {
		return false
	}
	before := len(s.parts)
	text, _ := s.rewrite(inner[0])
	if text == inner[0] {
		s.parts = s.parts[:before]
		return false
	}
	call.Args[last] = word("'" + strings.ReplaceAll(pipefail+text, "'", `'\''`) + "'")
	return true
}

// steps returns the checks in a log, or the line as a whole where they do not explain how it ended.
func (s *script) steps(log, dir string, r Result) (steps []Step) {
	for entry := range strings.Lines(log) {
		fields := strings.SplitN(strings.TrimSuffix(entry, "\n"), " ", 3)
		n, err := strconv.Atoi(fields[0])
		if len(fields) < 3 || err != nil || n < 0 || n >= len(s.parts) {
			continue
		}
		step := Step{Command: s.parts[n].text, Dir: fields[2], Masked: s.parts[n].masked, Followed: slices.ContainsFunc(s.parts[n+1:], func(p part) bool { return p.writes })}
		if step.ExitCode, _ = strconv.Atoi(fields[1]); step.ExitCode == brokenPipe {
			step.ExitCode, step.Cut = 0, true
		}
		// Of the rounds of a loop, a failure counts.
		if i := slices.IndexFunc(steps, func(old Step) bool { return old.Command == step.Command && old.Dir == step.Dir }); i < 0 {
			steps = append(steps, step)
		} else if steps[i].ExitCode == 0 {
			steps[i] = step
		}
	}
	checks := s.whole || slices.ContainsFunc(s.parts, func(p part) bool { return p.checks })
	explained := slices.ContainsFunc(steps, func(step Step) bool { return step.ExitCode != 0 || step.Cut })
	if r.TimedOut || checks && (s.text == s.line || r.ExitCode != 0 && !explained) {
		masked := s.whole || slices.ContainsFunc(s.parts, func(p part) bool { return p.masked })
		steps = append(steps, Step{Command: s.line, Dir: dir, Masked: masked && r.ExitCode == 0, ExitCode: r.ExitCode, TimedOut: r.TimedOut, Cut: r.Cut})
	}
	return steps
}
