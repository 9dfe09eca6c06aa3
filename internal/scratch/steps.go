package scratch

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"opencode-lsp/internal/workspace"
)

// A Step is a command in a line that may check something, and how it ended.
// The line's own exit code says nothing of it after `; echo`, `|| true` or `| grep`.
type Step struct {
	Command  string
	Dir      string // the name of the folder that it ran in
	ExitCode int
	TimedOut bool
	Cut      bool // a reader such as head closed its pipe, so it neither passed nor failed
	Masked   bool // it runs several things, and can pass though one has failed

	ended    int64 // with its pipeline, by the file system's clock
	followed bool  // by something in the line that may change files
	enclosed bool  // by such things, the later of which is no check
	chained  bool  // it is a script of several commands that could not be taken apart
}

// A script is a line, rewritten so that its commands log their exit codes.
// Each has a file, whose time of change says when it ended.
type script struct {
	line, text string
	logs       string                  // the folder, as the line sees it
	adapt      func(*syntax.File) bool // changes a line further, and reports whether it has; may be nil
	parts      []part                  // in the order of the line
	functions  []string                // that the line defines, and whose commands log themselves
	whole      bool                    // the line cannot be taken apart
}

// A part is one statement in a line.
type part struct {
	text                    string
	role                    role
	pipeline                int // the first part of the one that it is in, or else itself
	writes, masked, chained bool
}

func (p part) isCheck() bool { return p.role == checks }

const recorder = "opencode_lsp_step"

// record rewrites a line to log to a folder.
func record(line, logs string, adapt func(*syntax.File) bool) *script {
	s := &script{line: line, logs: logs, adapt: adapt}
	var parsed bool
	s.text, parsed = s.rewrite(line)
	s.whole = !parsed
	return s
}

func (s *script) rewrite(line string) (string, bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	logs, errQuote := syntax.Quote(filepath.ToSlash(s.logs), syntax.LangPOSIX)
	if err != nil || errQuote != nil {
		return line, false
	}
	first, pipelines, numbers := len(s.parts), map[*syntax.Stmt]int{}, map[*syntax.Stmt]int{}
	syntax.Walk(file, func(node syntax.Node) bool {
		stmt, ok := node.(*syntax.Stmt)
		if !ok {
			return true
		}
		p := s.judge(stmt)
		end := stmt.End()
		if stmt.Semicolon.IsValid() {
			end = stmt.Semicolon
		}
		p.text = strings.TrimSpace(strings.TrimPrefix(line[stmt.Pos().Offset():min(int(end.Offset()), len(line))], "!"))
		if p.pipeline, ok = pipelines[stmt]; !ok {
			p.pipeline = len(s.parts)
		}
		if b, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (b.Op == syntax.Pipe || b.Op == syntax.PipeAll) {
			pipelines[b.X], pipelines[b.Y] = p.pipeline, p.pipeline
		} else {
			numbers[stmt] = len(s.parts)
		}
		s.parts = append(s.parts, p)
		return true
	})
	adapted := s.adapt != nil && s.adapt(file)
	lone := len(s.parts) == 1 && first == 0 && !file.Stmts[0].Negated && !file.Stmts[0].Background
	if !adapted && (lone || !slices.ContainsFunc(s.parts[first:], part.isCheck)) {
		return line, true // its own exit code says all
	}
	for stmt, n := range numbers {
		if p := s.parts[n]; p.isCheck() || p.role == searches || p.pipeline != n {
			// Under `set -e`, a failing check would end the shell before it is logged. The line's own code tells of that.
			inner := &syntax.Stmt{Position: stmt.Position, Cmd: stmt.Cmd, Redirs: stmt.Redirs}
			log := &syntax.Stmt{Cmd: &syntax.CallExpr{Args: []*syntax.Word{word(recorder), word(strconv.Itoa(n))}}}
			stmt.Cmd, stmt.Redirs = &syntax.Block{Stmts: []*syntax.Stmt{inner, log}}, nil
		}
	}
	var out strings.Builder
	fmt.Fprintf(&out, `%s() { set -- "$1" $?; printf '%%s\n' "$2 $PWD" 2>/dev/null >>%s/"$1"; return "$2"; }; `, recorder, logs)
	if err := syntax.NewPrinter().Print(&out, file); err != nil {
		return line, false
	}
	return out.String(), true
}

func word(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: text}}}
}

// judge says what one statement is for, leaving aside the statements in it.
func (s *script) judge(stmt *syntax.Stmt) (p part) {
	if function, ok := stmt.Cmd.(*syntax.FuncDecl); ok && function.Name != nil {
		s.functions = append(s.functions, function.Name.Value)
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && !s.rewriteInner(call) {
		words, inline := literals(call.Args), inlineScript(stmt, call)
		if p.role = roleOf(words); p.isCheck() && slices.Contains(s.functions, words[0]) {
			p.role = changes
		} else if p.isCheck() {
			p.masked, p.chained = strings.ContainsAny(inline, ";|\n") || dropsExitCodes(words), strings.Contains(inline, "&&")
		}
	}
	p.writes = p.role >= changes || slices.ContainsFunc(stmt.Redirs, writesFile)
	return p
}

// rewriteInner rewrites the script of `sh -c SCRIPT`, and reports whether its commands now log themselves.
func (s *script) rewriteInner(call *syntax.CallExpr) bool {
	words, last := literals(call.Args), len(call.Args)-1
	if last < 2 || !isShell(words[0]) ||
		!slices.ContainsFunc(words[1:last], func(w string) bool { return strings.HasPrefix(w, "-") && strings.HasSuffix(w, "c") }) {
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
	if err != nil || len(inner) != 1 {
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

// steps returns the checks that a folder has logs of, and the line as a whole where they do not explain how it ended.
func (s *script) steps(logs, dir string, r Result) (steps []Step) {
	rounds, ended := make([][]Step, len(s.parts)), map[int]int64{}
	for n, p := range s.parts {
		var when int64
		rounds[n], when = readLog(filepath.Join(logs, strconv.Itoa(n)))
		ended[p.pipeline] = max(ended[p.pipeline], when)
	}
	allRan, foundNothing := true, false
	for n, p := range s.parts {
		foundNothing = foundNothing || p.role == searches && slices.ContainsFunc(rounds[n], func(round Step) bool { return round.ExitCode == r.ExitCode })
		if !p.isCheck() {
			continue
		}
		allRan = allRan && rounds[n] != nil
		writes := func(other part) bool { return other.writes && other.pipeline != p.pipeline }
		for _, step := range rounds[n] {
			step.Command, step.Masked, step.chained, step.ended = p.text, p.masked, p.chained, ended[p.pipeline]
			step.followed = slices.ContainsFunc(s.parts[n+1:], writes)
			step.enclosed = slices.ContainsFunc(s.parts[:n], writes) && slices.ContainsFunc(s.parts[n+1:], func(other part) bool { return writes(other) && !other.isCheck() })
			steps = append(steps, step)
		}
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(a.ended, b.ended) })
	anyChecks := s.whole || slices.ContainsFunc(s.parts, part.isCheck)
	explained := allRan && foundNothing || slices.ContainsFunc(steps, func(step Step) bool { return step.ExitCode != 0 || step.Cut })
	if r.TimedOut || anyChecks && (s.text == s.line || r.ExitCode != 0 && !explained) {
		masked := s.whole || slices.ContainsFunc(s.parts, func(p part) bool { return p.masked })
		steps = append(steps, Step{Command: s.line, Dir: dir, Masked: masked && r.ExitCode == 0, ExitCode: r.ExitCode, TimedOut: r.TimedOut, Cut: r.Cut,
			ended: math.MaxInt64, chained: slices.ContainsFunc(s.parts, func(p part) bool { return p.chained })})
	}
	return steps
}

// readLog returns the different ways in which one command has ended, as it may in a loop, and when it last did.
func readLog(path string) (rounds []Step, ended int64) {
	info := stampOf(path)
	if info == (stamp{}) || !info.mode.IsRegular() {
		return nil, 0
	}
	log, _ := workspace.ReadDisk(path) // without it, the line is judged whole
	for entry := range strings.Lines(log) {
		code, dir, _ := strings.Cut(strings.TrimSuffix(entry, "\n"), " ")
		step := Step{Dir: dir}
		if step.ExitCode, _ = strconv.Atoi(code); step.ExitCode == brokenPipe {
			step.ExitCode, step.Cut = 0, true
		}
		if !slices.Contains(rounds, step) {
			rounds = append(rounds, step)
		}
	}
	return rounds, info.modified
}
