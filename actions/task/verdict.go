package task

import (
	"fmt"

	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/phrase"
)

// verdicts says what the commands that a task ran show of its result.
func (t *Task) verdicts(set *tools.Set) []string {
	if ran, ok := set.LastCommand(); ok {
		return []string{describeRun(ran)}
	} else if t.Action.Has("shell") && len(t.draft.Changes()) > 0 {
		return []string{"No command was run."}
	}
	return nil
}

func describeRun(ran tools.Ran) string {
	verdict := "passed"
	switch {
	case ran.TimedOut:
		verdict = "timed out"
	case ran.Cut:
		verdict = "was cut short by its pipe"
	case ran.ExitCode != 0:
		verdict = fmt.Sprintf("failed with exit code %d", ran.ExitCode)
	}
	if ran.Stale {
		verdict += ", but on other text than the result"
	}
	return fmt.Sprintf("The last command, `%s`, %s.", phrase.Line(ran.Command, 200), verdict)
}
