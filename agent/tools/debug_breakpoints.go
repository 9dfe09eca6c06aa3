package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/dap"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// breakpoints returns the ones that the model has named, by path, and all their conditions.
func (d Debug) breakpoints(ctx context.Context, rules agent.Rules, given []string) (byPath map[string][]dap.Breakpoint, conditions string, err error) {
	if len(given) > maxBreakpoints || len(strings.Join(given, "")) > maxCommandSize {
		return nil, "", fmt.Errorf("Give at most %d short breakpoints.", maxBreakpoints)
	}
	byPath = map[string][]dap.Breakpoint{}
	for _, one := range given {
		parts := breakpointPattern().FindStringSubmatch(one)
		if parts == nil {
			return nil, "", fmt.Errorf("%q is no breakpoint. Write cart.go:12, or cart.go:12 if n > 3.", one)
		}
		file, err := d.gate.Confine(parts[1])
		if err == nil {
			_, err = d.view(ctx, rules, file)
		}
		if err != nil {
			return nil, "", err
		}
		line, _ := strconv.Atoi(parts[2]) // it is digits
		byPath[file.Path] = append(byPath[file.Path], dap.Breakpoint{Line: line, Condition: parts[3]})
		conditions = strings.TrimSpace(conditions + " " + parts[3])
	}
	return byPath, conditions, nil
}

// setBreakpoints replaces the model's, and says which are not where it wanted them.
func (s *Set) setBreakpoints(ctx context.Context, p *debuggee, wanted map[string][]dap.Breakpoint) (notes []string) {
	for _, path := range union(slices.Collect(maps.Keys(p.breakpoints)), slices.Collect(maps.Keys(wanted))) {
		got, err := p.SetBreakpoints(ctx, p.inward(path), wanted[path])
		name := s.gate.Locate(path).Name
		if err != nil {
			notes = append(notes, fmt.Sprintf("The breakpoints in %s were not set: %s", name, phrase.Line(err.Error(), 300)))
		}
		for i, b := range got[:min(len(got), len(wanted[path]))] {
			if line := wanted[path][i].Line; !b.Verified {
				notes = append(notes, fmt.Sprintf("The breakpoint at %s:%d is not in effect. %s", name, line, phrase.Line(b.Message, 300)))
			} else if b.Line != 0 && b.Line != line {
				notes = append(notes, fmt.Sprintf("The breakpoint at %s:%d has moved to line %d.", name, line, b.Line))
			}
		}
	}
	p.breakpoints = wanted
	return xslices.Map(notes, strings.TrimSpace)
}
