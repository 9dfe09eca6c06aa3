package tools

import (
	"context"
	"slices"

	"opencode-lsp/agent"
	"opencode-lsp/internal/workspace"
)

// An instructed is a file of instructions that a caller has been given in this task.
type instructed struct{ subagent, session, path string }

// InstructionsFor returns the instructions that apply to some files, such as a subfolder's
// AGENTS.md, except those that the caller has had and those that may not be sent.
func (s *Set) InstructionsFor(ctx context.Context, rules agent.Rules, paths ...string) string {
	exists := func(path string) bool {
		_, err := workspace.ReadDecoded(path, s.draft.Peek)
		return err == nil
	}
	var files []string
	for _, path := range paths {
		files = append(files, s.Instructions.Files(s.gate.Root, path, exists)...)
	}
	key := instructed{subagent: agent.Subagent(ctx)}
	if key.subagent != "" {
		key.session = agent.CallingSession(ctx)
	}
	files = slices.DeleteFunc(files, func(path string) bool {
		key.path = path
		_, had := s.instructed.LoadOrStore(key, true)
		return had
	})
	return s.Instructions.Format(files, func(path string) string {
		file, err := s.gate.Confine(path)
		if err != nil {
			return ""
		}
		found, _ := s.view(ctx, rules, file) // the task goes on without what is withheld
		return found.Text
	})
}
