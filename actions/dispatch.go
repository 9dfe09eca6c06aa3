package actions

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"strings"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/chat"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// Commands returns the name of every command.
func Commands() []string { return append(prompt.Names(), xslices.Map(command.All(), command.Name)...) }

// Execute fixes a command's target in the text of this moment, starts the
// command and returns. Its outcome reaches the user through the editor.
func (e *Engine) Execute(where document.Location, cmd command.Command) {
	at, err := e.locate(where, cmd)
	if cmd == (command.Suggest{}) { // before the request for completion that follows it
		e.Suggestions.Invite()
	}
	e.Work.Go(func() {
		if err == nil {
			err = e.dispatch(e.Work, at, cmd)
		}
		if e.Work.Err() == nil {
			editor.Warn(e.Editor, err, backend.Remedy(err, "")...)
		}
	})
}

// Run carries out a command. An error that the editor has been told is an editor.ShownError.
func (e *Engine) Run(ctx context.Context, where document.Location, cmd command.Command) error {
	at, err := e.locate(where, cmd)
	if err != nil {
		return err
	}
	return e.dispatch(ctx, at, cmd)
}

func (e *Engine) locate(where document.Location, cmd command.Command) (document.Target, error) {
	if where.Path == "" {
		return document.Workspace(e.Chats.LatestRoot()), nil
	} else if isCommitIn(where.Path, cmd) {
		return document.Workspace(where.Path), nil
	} else if workspace.IsFolder(where.Path) {
		return document.Workspace(e.Documents.RootOf(filepath.Join(where.Path, "a file in it"))), nil
	}
	if a, ok := cmd.(command.Action); ok && a.Comment {
		where.Comment = &a.Instruction
	}
	if !chat.IsDocument(where.Path) {
		e.Documents.Select(where)
	}
	at, err := e.Documents.Locate(where)
	_, root := e.Chats.At(where.Path)
	at.Root = cmp.Or(root, at.Root)
	return at, err
}

func (e *Engine) dispatch(ctx context.Context, at document.Target, cmd command.Command) error {
	e.Settings.Reload()
	query := func(id string) task.Query {
		conversation, _ := e.Chats.At(at.Path)
		return task.Query{ID: id, Conversation: conversation, At: at}
	}
	switch c := cmd.(type) {
	case command.Action:
		if a, ok := prompt.Lookup(e.Settings.Get(at.Root), c.Name); ok {
			return e.start(ctx, at, a, c)
		}
	case command.Run:
		if c.Action == "" {
			c.Action, c.Instruction, _ = strings.Cut(c.Instruction, " ")
		}
		if a, ok := prompt.Lookup(e.Settings.Get(at.Root), c.Action); ok {
			return e.start(ctx, at, a, command.Action{Instruction: c.Instruction})
		}
		return phrase.Errorf("There is no action named %q; use a built-in one, one from the actions setting, or /COMMAND.", c.Action)
	case command.More:
		if c.Lenses {
			return e.moreLenses(ctx, at)
		}
		return e.more(ctx, at)
	case command.Cancel:
		if e.Chats.CancelDictation(at, c.Task) || (c.Task != "" || at.Range == nil) && e.setup.Cancel(c.Task) {
			return nil
		}
		return e.tasks.Cancel(query(c.Task))
	case command.Retry:
		return e.Chats.Retry(ctx, query(c.Task), c.Agent)
	case command.Continue:
		q := query(c.Task)
		q.Conversation = cmp.Or(c.Conversation, q.Conversation)
		return e.Chats.Continue(ctx, q)
	case command.Log:
		return e.tasks.ShowLog(ctx, query(c.Task))
	case command.Summary:
		return e.tasks.ShowSummary(ctx, query(c.Task))
	case command.Keep:
		return e.Changes.Keep(ctx, at, e.hunksAt(at, command.Hunks(c)))
	case command.Revert:
		return e.Changes.Revert(ctx, at, e.hunksAt(at, command.Hunks(c)))
	case command.Redo:
		return e.Changes.Redo(ctx, at)
	case command.Diff:
		return e.Changes.Diff(ctx, at, e.hunksAt(at, command.Hunks(c)))
	case command.Changes:
		return e.showChanges(ctx, at.Root)
	case command.Next:
		return e.step(ctx, at, 1)
	case command.Previous:
		return e.step(ctx, at, -1)
	case command.Comment:
		return e.comment(ctx, at, c)
	case command.SendComments:
		return e.sendComments(ctx, at, c.Result)
	case command.Answer:
		return e.Questions.Answer(ctx, at, c)
	case command.Dismiss:
		e.tasks.Dismiss(at, c.Mark)
		e.tasks.DismissHighlights(at, c.Mark)
		return nil
	case command.Model:
		return e.pick(ctx, at, "model", command.Pick(c))
	case command.PickAgent:
		return e.pick(ctx, at, "agent", command.Pick(c))
	case command.Variant:
		return e.pick(ctx, at, "variant", command.Pick(c))
	case command.Install:
		return e.install(ctx, at, c)
	case command.SignIn:
		return e.signIn(ctx, at, c)
	case command.Permissions:
		return e.Questions.Permissions(ctx, at)
	case command.Chat:
		return e.Chats.Open(ctx, at, c)
	case command.NewChat:
		return e.Chats.OpenNew(ctx, at.Root, c.Instruction)
	case command.FileChat:
		return e.Chats.OpenForFile(ctx, at, c.Instruction)
	case command.AddToChat:
		return e.addToChat(ctx, at, c)
	case command.Send:
		return e.Chats.Send(ctx, at, c)
	case command.Dictate:
		return e.Chats.Dictate(ctx, at, c.Conversation)
	case command.Withdraw:
		return e.Chats.Withdraw(ctx, at, c)
	case command.RetryTurn:
		return e.Chats.RetryTurn(ctx, at, c.Conversation)
	case command.Export:
		return e.Chats.Export(ctx, at, c.Conversation)
	case command.HandOver:
		return e.Chats.HandOver(ctx, at, c.Conversation)
	case command.ApplyBlock:
		return e.Chats.ApplyBlock(ctx, at, c)
	case command.Open:
		return e.Chats.OpenLink(ctx, at.Root, c)
	case command.Sessions:
		return e.Chats.PickSession(ctx, at, c.Instruction)
	case command.RenameSession:
		return e.Chats.Rename(ctx, at, c)
	case command.DeleteSession:
		return e.Chats.Delete(ctx, at, c.Conversation)
	case command.Fork:
		return e.Chats.Fork(ctx, at, c)
	case command.Choose:
		return e.Chats.Choose(ctx, at, c)
	case command.Suggestions:
		defer e.refreshStatus(ctx, at.Root)
		return e.Suggestions.Toggle(at.Root, c.Instruction)
	case command.NextEdit:
		return e.nextEdit.Step(ctx, at, c)
	case command.Suggest:
		return e.explainSuggest(at.Root)
	case command.Mcp:
		defer e.refreshStatus(ctx, at.Root)
		return e.setup.Servers(ctx, at, c.Instruction)
	case command.Status:
		return e.showStatus(ctx, at.Root)
	}
	return phrase.Errorf("There is no command named %q.", command.Name(cmd))
}

// instructionPrompt asks for an action's instruction, and says what that will apply to and which model gets it.
func (e *Engine) instructionPrompt(a prompt.Action, at document.Target) string {
	about := cmp.Or(at.String(), filepath.Base(at.Root))
	if model := e.modelFor(at.Root, e.Settings.Get(at.Root).For(a.Name)); model != "" {
		about += " · " + path.Base(model)
	}
	return "[" + about + "] " + a.Asks
}

// start checks that a command has what its action needs, and runs it as a new conversation.
func (e *Engine) start(ctx context.Context, at document.Target, a prompt.Action, c command.Action) (err error) {
	if a.Name == "fix" && c.Finding == "" && len(at.Diagnostics) == 0 { // an editor passes on only other servers' diagnostics
		c.Finding = e.tasks.FindingOn(at)
	}
	if a.Amends = c.Amend; a.Lane == prompt.CommitLane {
		if at, err = e.commitTarget(ctx, at); err != nil {
			return err
		}
	} else if finding, ok := e.tasks.Finding(c.Finding); ok {
		at = finding
	} else if a.OrChanges && (at.Span.Empty() || c.Uncommitted) {
		at = document.Workspace(at.Root)
	}
	if c.Question {
		a.Asks = "What would you like to know?"
	}
	switch placeless, asks := at.Path == "" && (!a.Anywhere || a.Lane == prompt.EditLane), a.Asks != "" && c.Instruction == ""; {
	case placeless && e.Editor.CanType():
		return phrase.Errorf("%s needs some code: open a file, and put the cursor there.", a.Title)
	case placeless:
		return phrase.Errorf(`%s needs some code: run it from a code action, or pass "FILE" LINE before the instruction.`, a.Title)
	case at.Span.Empty() && !a.Anywhere:
		return phrase.Errorf("%s needs some code: select some text, or put the cursor in a definition.", a.Title)
	case asks && !e.Editor.CanType():
		return phrase.Errorf("%s needs an instruction: pass it as an argument, or write it in a comment that starts with \"ai:\".", a.Title)
	case asks:
		if c.Instruction = e.Questions.Text(ctx, at, e.instructionPrompt(a, at)); c.Instruction == "" {
			return nil
		}
	}
	return e.Chats.Start(ctx, prompt.NewRequest(a, at, c.Instruction), c.Finding)
}
