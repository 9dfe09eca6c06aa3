package editor

import (
	"context"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/dap"
	"opencode-lsp/internal/langserver"
)

// An Aside is a Display that may be able to open a page without taking the keyboard.
type Aside interface{ ShowsAside() bool }

// A Sight is a Display that may know what the user has before them.
type Sight interface {
	// InView reports whether they can see a conversation, and some of a target's lines. If it cannot tell, they cannot.
	InView(ctx context.Context, conversation string, at document.Target) (chat, code bool)
}

// An Acknowledger is a Display that may have a place for an Ack which is out of the way.
type Acknowledger interface{ ShowsAcks() bool }

// A Guarded editor may be one that takes edits only just after the user has given a command.
type Guarded interface {
	// EditWindow reports whether it is, and whether it takes an edit now.
	EditWindow() (limited, open bool)
}

// EditWindow is Guarded's method for any editor.
func EditWindow(e Applier) (limited, open bool) {
	if g, ok := e.(Guarded); ok {
		return g.EditWindow()
	}
	return false, true
}

// A CommitBox is where the user's side takes the message for the next commit
// of the work tree at top, other than in a buffer. Not every Editor has one.
type CommitBox interface {
	// CommitText returns what is written there, and whether there is such a box.
	CommitText(ctx context.Context, top string) (string, bool)
	// SetCommitText replaces that if it is still was, and reports whether it did.
	SetCommitText(ctx context.Context, top, was, text string) bool
}

// A Debugger is the editor's own. Not every Editor has one.
type Debugger interface {
	HasDebugger() bool
	// DebugSession returns the session that the user is looking at, if there is one.
	DebugSession(ctx context.Context) (dap.UserSession, bool)
}

// Servers are the editor's own language servers, which see its buffers and no draft. Not every Editor has them.
type Servers interface {
	HasServers() bool
	// AskServers passes a request on. With edited, diagnostics are to wait until the latest edit has been looked at.
	AskServers(ctx context.Context, r langserver.Request, edited bool) (langserver.Reply, error)
}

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

// A SelectionReporter is an editor that can report each new selection, which it does only while someone follows them.
type SelectionReporter interface {
	ReportSelections(on bool)
}

// Suggestions is an editor that must be told when suggestions may have been turned on or off.
type Suggestions interface {
	// OfferSuggestions does not block.
	OfferSuggestions()
}
