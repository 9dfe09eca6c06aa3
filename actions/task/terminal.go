package task

import (
	"context"
	"fmt"
	"strings"

	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/internal/console"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
)

// maxTerminalOutput is how many bytes of the end of each command's output are sent.
const maxTerminalOutput = 8 << 10

// HasTerminal reports whether the editor tells what the user has run in it.
func (s Services) HasTerminal() bool {
	terminal, ok := s.Editor.(editor.Terminal)
	return ok && terminal.HasTerminal()
}

// mentionedTerminal returns the latest commands of the editor's terminal. In an editor without one, the name may be a declaration's.
func (t *Task) mentionedTerminal(ctx context.Context, rules agent.Rules, m prompt.Mention) ([]prompt.Attachment, error) {
	named := prompt.Mention{Name: "@terminal"}
	if !t.runner.HasTerminal() {
		if found := t.declarations(ctx, rules, m.Symbol()); len(found) > 0 {
			return found, nil
		}
		return t.leaveOut(named, "it needs VS Code, 1.93 or later")
	}
	var b strings.Builder
	secret := false
	for _, c := range t.runner.Editor.(editor.Terminal).TerminalCommands(ctx) {
		output := console.Plain(c.Output)
		secret = secret || project.HoldsKey(output) || project.HoldsCredential(c.Line+"\n"+output)
		if fmt.Fprintf(&b, "$ %s\n", c.Line); c.Cut || len(output) > maxTerminalOutput {
			b.WriteString("[earlier output left out]\n")
		}
		if output != "" {
			b.WriteString(phrase.Tail(output, maxTerminalOutput) + "\n")
		} else { // VS Code can miss that of a command which ends at once
			b.WriteString("[no output was captured]\n")
		}
		if c.Running {
			b.WriteString("[still running]\n")
		} else if c.ExitCode != nil {
			fmt.Fprintf(&b, "[exit code %d]\n", *c.ExitCode)
		}
	}
	if b.Len() == 0 {
		return t.leaveOut(named, "VS Code has seen no command in the active terminal, which takes its shell integration")
	} else if secret && !t.gate.Confirm(ctx, "send your terminal's latest commands and their output to the model.", "They seem to hold a password, a token or a key.") {
		return t.leaveOut(named, "it may hold a secret")
	}
	return []prompt.Attachment{{Kind: "terminal", Text: strings.TrimSuffix(b.String(), "\n")}}, nil
}
