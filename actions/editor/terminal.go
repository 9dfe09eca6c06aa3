package editor

import "context"

// A Terminal is the editor's own. Not every Editor has one.
type Terminal interface {
	HasTerminal() bool
	// TerminalCommands returns the latest commands of the active terminal, oldest first.
	TerminalCommands(ctx context.Context) []TerminalCommand
}

// A TerminalCommand is one that the user has run.
type TerminalCommand struct {
	Line     string `json:"line"`
	Output   string `json:"output"` // as the terminal got it, with its escape sequences
	Cut      bool   `json:"cut"`    // Output is only the end
	Running  bool   `json:"running"`
	ExitCode *int   `json:"exitCode"`
}
