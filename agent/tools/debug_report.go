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
	"opencode-lsp/internal/dap"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// The limits of what is said of a stop.
const (
	fewFrames, maxFrames = 4, 30
	maxVariables         = 50
	valueWidth           = 300 // of one among others
	maxValue             = 8 << 10
	sourceMargin         = 3 // lines
)

const unreadableFrame = "a file that you may not read"

// detail is what to say of a stop.
type detail struct {
	frame, callers int
	notes          []string
}

// A site is a frame's place, as far as the model may learn of it.
type site struct {
	path, name string // the user's
	inside     bool
	withheld   bool // and its variables too
}

func (d Debug) siteOf(ctx context.Context, rules agent.Rules, p *debuggee, f dap.Frame) site {
	if f.Source == nil {
		return site{name: "no file"}
	}
	path := p.outward(f.Source.Path)
	if !filepath.IsAbs(path) {
		return site{name: phrase.Line(cmp.Or(path, f.Source.Name), 200)}
	}
	file := d.gate.Locate(path)
	withheld := d.gate.FileEffect(rules, agent.ActionRead, file) == agent.Deny || file.Inside() && !(Code{Set: d.Set}).admits(ctx, rules, path)
	return site{file.Path, file.Name, file.Inside(), withheld}
}

func (s site) of(f dap.Frame) string {
	if s.withheld {
		return unreadableFrame
	}
	return fmt.Sprintf("%s:%d in %s", s.name, f.Line, phrase.Line(f.Name, 200))
}

// frames returns a paused program's stack, if it has the frame of a number.
func (p *debuggee) frames(ctx context.Context, state dap.State, n int) ([]dap.Frame, error) {
	if state.Stopped == nil {
		return nil, errors.New("The program is not paused.")
	}
	stack, err := p.Stack(ctx, state, min(max(n, 0), 1000)+maxFrames)
	if err != nil {
		return nil, p.failure(err)
	} else if n < 0 || n >= len(stack) {
		return nil, fmt.Errorf("The stack has %s, counted from 0.", phrase.Count(len(stack), "frame"))
	}
	return stack, nil
}

// describe says what state a program is in: where it is paused, with the source and the locals there, and what it has written.
func (d Debug) describe(ctx context.Context, rules agent.Rules, p *debuggee, state dap.State, want detail) (string, error) {
	var lines []string
	if p.own == nil {
		lines = append(lines, fmt.Sprintf("The user's debug session %q:", phrase.Line(p.user.Name, 200)))
	}
	switch {
	case state.Ended && state.ExitCode != nil:
		lines = append(lines, fmt.Sprintf("The program has ended with exit code %d.", *state.ExitCode))
	case state.Ended:
		lines = append(lines, "The program has ended.")
	case state.Running():
		lines = append(lines, "The program is running.")
	default:
		stop, err := d.describeStop(ctx, rules, p, state, want)
		if err != nil {
			return "", err
		}
		lines = append(lines, stop...)
	}
	if output := strings.TrimRight(strings.TrimPrefix(state.Output, p.output), "\n"); output != "" {
		lines = append(lines, "Latest output:", withoutKey(strings.Join(lastOf(strings.Split(phrase.Tail(output, maxValue), "\n"), 200), "\n")))
	}
	if p.output = state.Output; state.Ended && p.own != nil {
		want.notes = append(want.notes, "A debug run is no check; run the tests with shell.")
	}
	return d.finish(p, slices.Concat(lines, want.notes)), nil
}

func lastOf(lines []string, n int) []string { return lines[max(0, len(lines)-n):] }

func (d Debug) describeStop(ctx context.Context, rules agent.Rules, p *debuggee, state dap.State, want detail) ([]string, error) {
	stack, err := p.frames(ctx, state, want.frame)
	if err != nil {
		return nil, err
	}
	sites := xslices.Map(stack, func(f dap.Frame) site { return d.siteOf(ctx, rules, p, f) })
	n := want.frame
	// A panic or a pause stops in the runtime, and the project's own code is further out.
	if inProject := slices.IndexFunc(sites, func(s site) bool { return s.inside }); n == 0 && inProject > 0 && want.callers == fewFrames && !slices.Contains([]string{"step", "breakpoint"}, state.Stopped.Reason) {
		n = inProject
	}
	why := state.Stopped.Reason
	if why == "exception" && !sites[0].withheld {
		why += ": " + withoutKey(strings.TrimSpace(state.Stopped.Text+" "+strings.TrimPrefix(state.Stopped.Description, state.Stopped.Text)))
	}
	lines := []string{fmt.Sprintf("Paused (%s) at %s.", phrase.Line(why, 600), sites[0].of(stack[0]))}
	if n > 0 {
		lines = append(lines, fmt.Sprintf("Frame %d is at %s.", n, sites[n].of(stack[n])))
	}
	if !sites[n].withheld {
		locals, err := p.Locals(ctx, stack[n])
		if lines = slices.Concat(lines, d.source(p, sites[n], stack[n].Line), []string{"Locals:"}, listVariables(locals)); err != nil {
			lines = append(lines, p.failure(err).Error())
		}
	}
	first, last := max(0, n-want.callers), min(len(stack), n+1+want.callers)
	if last-first > 1 {
		lines = append(lines, "Stack:")
		for i := first; i < last; i++ {
			lines = append(lines, fmt.Sprintf("  %d: %s", i, sites[i].of(stack[i])))
		}
	}
	return lines, nil
}

// source returns the lines around one in a file of the project, in the text that is nearest to what the program runs.
func (d Debug) source(p *debuggee, at site, line int) (lines []string) {
	if !at.inside {
		return nil
	}
	raw, err := workspace.ReadDisk(at.path)
	content := text.Plain(raw)
	if p.own != nil {
		if given, ok := p.own.saw.texts[at.name]; ok {
			content, err = given.Content, nil
		}
	} else if current, _ := d.draft.Peek(at.path); err == nil && current != content {
		lines = append(lines, "(This is the saved file. The program has neither the user's unsaved changes to it nor yours.)")
	}
	if err != nil || project.HoldsKey(content) {
		return nil
	}
	in := text.New(content)
	for n := max(1, line-sourceMargin); n <= min(line+sourceMargin, text.CountLines(content)); n++ {
		pointer := map[bool]string{true: ">", false: " "}[n == line]
		lines = append(lines, fmt.Sprintf("%s %d: %s", pointer, n, cut(strings.TrimSuffix(in.Slice(in.LineStart(n-1), in.LineStart(n)), "\n"), valueWidth)))
	}
	return lines
}

func (d Debug) evaluate(ctx context.Context, rules agent.Rules, p *debuggee, state dap.State, a inspectArguments) (string, error) {
	stack, err := p.frames(ctx, state, a.Frame)
	if err != nil {
		return "", err
	} else if d.siteOf(ctx, rules, p, stack[a.Frame]).withheld {
		return "", errors.New("That frame is in " + unreadableFrame + ".")
	}
	value, err := p.Evaluate(ctx, stack[a.Frame], a.Expression)
	if err != nil {
		return "", p.failure(err)
	}
	children, err := p.Children(ctx, value.VariablesReference)
	lines := append([]string{showVariable(value, maxValue)}, listVariables(children)...)
	if err != nil {
		lines = append(lines, p.failure(err).Error())
	}
	return d.finish(p, lines), nil
}

// finish makes a result of some lines, and says if they are about old code.
func (d Debug) finish(p *debuggee, lines []string) string {
	if p.own != nil {
		if names := d.outdated(p.own); len(names) > 0 {
			lines = slices.Insert(lines, 0, "OLD CODE: the program was started before the latest changes to "+phrase.List(names)+". To debug those, call debug again.")
		}
	}
	return phrase.Head(p.outward(strings.Join(lines, "\n")), maxResultSize)
}

func listVariables(all []dap.Variable) []string {
	lines := xslices.Map(all[:min(len(all), maxVariables)], func(v dap.Variable) string {
		v.Value = strings.ReplaceAll(v.Value, "\n", `\n`)
		return "  " + showVariable(v, valueWidth)
	})
	if len(all) > maxVariables {
		lines = append(lines, fmt.Sprintf("  (%d more.)", len(all)-maxVariables))
	}
	return lines
}

func showVariable(v dap.Variable, width int) string {
	name := phrase.Line(v.Name, 100)
	if strings.HasSuffix(v.Type, "Function") { // JavaScript gives its source, which may be from any file
		return name + " = (a function)"
	}
	if v.Type != "" && !strings.Contains(v.Value, v.Type) {
		name += " (" + phrase.Line(v.Type, 100) + ")"
	}
	return name + " = " + cut(withoutKey(v.Value), width)
}

func withoutKey(s string) string {
	if project.HoldsKey(s) {
		return "(It holds a private key, and is withheld.)"
	}
	return s
}

// failure puts a debugger's error in words for the model.
func (p *debuggee) failure(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("The debugger did not answer in time.")
	}
	return errors.New("The debugger says: " + cut(p.outward(withoutKey(err.Error())), 2000))
}
