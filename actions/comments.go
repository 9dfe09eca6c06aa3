package actions

import (
	"cmp"
	"context"
	"errors"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
)

func (e *Engine) comment(ctx context.Context, at document.Target, c command.Comment) error {
	if c.Remove != "" {
		return e.Changes.Uncomment(ctx, c.Result, c.Remove)
	}
	on, address, err := e.Changes.Commented(at, e.hunksAt(at, command.Hunks{Result: c.Result, File: c.File, Hunk: c.Hunk}))
	switch {
	case err != nil:
		return err
	case c.Instruction == "" && !e.Editor.CanType():
		return phrase.Error(`A comment needs its words: pass them after "FILE" LINE.`)
	case c.Instruction == "":
		if c.Instruction = e.Questions.Text(ctx, at, "Comment on "+address+":"); c.Instruction == "" {
			return nil
		}
	}
	if err = e.Changes.Comment(ctx, on, c.Instruction); err == nil {
		e.Editor.Tell(editor.Ack, "Commented on "+address+". Send your comments when you have written them all.")
	}
	return err
}

// sendComments sends each conversation its comments. Those that reach none are put back.
func (e *Engine) sendComments(ctx context.Context, at document.Target, result string) error {
	all, err := e.Changes.TakeComments(ctx, at, result)
	var sending safe.Group
	for _, f := range all {
		sending.Go(func() (err error) {
			if f.Conversation == "" {
				err = e.Chats.OpenNew(ctx, f.Root, f.Message)
			} else {
				err = e.Chats.Open(ctx, document.Workspace(f.Root), command.Chat{Conversation: f.Conversation, Instruction: f.Message})
			}
			if err != nil && !errors.As(err, new(editor.ShownError)) { // a turn that has failed keeps its message
				for _, c := range f.Comments {
					_ = e.Changes.Comment(ctx, command.Hunks{Result: c.Result, File: c.File, Hunk: c.Hunk}, c.Instruction) // err says what is wrong
				}
			}
			return err
		})
	}
	return cmp.Or(err, sending.Wait())
}
