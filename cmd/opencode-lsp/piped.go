package main

import (
	"context"
	"io"
	"io/fs"
	"os"
	"runtime"

	"opencode-lsp/actions"
	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/internal/console"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/xslices"
)

// maxPiped is the size in bytes of the longest output that fix takes.
const maxPiped = 256 << 10

// isPiped reports whether stdin is a pipe or a file, rather than a terminal or the null device.
func isPiped(stdin *os.File) bool {
	info, err := stdin.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice == 0
}

func isPipe(stdin *os.File) bool {
	info, err := stdin.Stat()
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// fixPiped runs one task on all the errors in what a program has printed.
func fixPiped(ctx context.Context, engine *actions.Engine, screen *terminal, instruction string) error {
	if _, err := command.Decode("fix", instruction, nil); err != nil {
		return err
	}
	printed, err := readPiped(ctx, screen.stdin)
	output := console.Read(ctx, printed, screen.root, screen.dir)
	switch {
	case ctx.Err() != nil:
		screen.Tell(editor.Info, task.ErrCancelled.Error())
		return task.ErrCancelled
	case err != nil:
		return err
	case output.Text == "":
		screen.Tell(editor.Info, "Nothing to fix: the input is empty. Errors that go to stderr need 2>&1 before the pipe.")
		return nil
	case output.Files == nil:
		screen.Tell(editor.Info, "Nothing to fix: the input names no line of this project's files.")
		return nil
	}
	screen.openKeyboard()
	req := prompt.NewRequest(prompt.FixOutput(output), document.Workspace(screen.root), instruction)
	req.Title = "Fix errors in " + change.Names(screen.root, xslices.Map(output.Files, func(f console.File) string { return f.Path }))
	return engine.Chats.Start(ctx, req, "")
}

// readPiped waits for the end of the input, or for an interrupt.
func readPiped(ctx context.Context, stdin io.Reader) (string, error) {
	var printed []byte
	done := make(chan error, 1)
	safe.Go(func() {
		var err error
		printed, err = io.ReadAll(io.LimitReader(stdin, maxPiped+1))
		done <- err
	})
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if err != nil {
			return "", phrase.Errorf("The input cannot be read: %v.", err)
		} else if len(printed) > maxPiped {
			return "", phrase.Errorf("The input is longer than %d KB; pass it through `head -n 500`, or check less at once.", maxPiped>>10)
		}
		return string(printed), nil
	}
}

// openKeyboard lets a user who sees stderr answer questions, though stdin was a pipe.
func (t *terminal) openKeyboard() {
	name := "/dev/tty"
	if runtime.GOOS == "windows" {
		name = "CONIN$"
	}
	if keys, err := os.OpenFile(name, os.O_RDWR, 0); err == nil { // otherwise there is nobody to ask
		t.stdin = keys
	}
}
