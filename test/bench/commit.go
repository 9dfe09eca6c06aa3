package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// commit times a message for staged changes to real Go files. OpenCode's own loop
// is given the best case: it gets the diff and the log with one command.
func (b *bench) commit() {
	const message = "Sum the prices"
	for _, count := range []int{1, 100} {
		files := testenv.Files{}
		for i, content := range goCorpus().files(100)[:count] {
			files[fmt.Sprint(i, ".go")] = content
		}
		s := &shop{User: b.warm().NewUser(b, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}, Files: files, Git: true}).Launch(), env: b.warm()}
		for name, content := range files {
			s.Write(name, content+"\n"+strings.Repeat(total+"\n\n", 4))
		}
		s.Git("add", ".")
		s.Write(".git/COMMIT_EDITMSG", "\n# Please enter the commit message for your changes.\n")
		s.buffer = s.Open(".git/COMMIT_EDITMSG")
		s.route = s.Handle(func(r model.Request) model.Reply {
			if len(r.Tools) > 0 && r.Step == 0 {
				return model.Shell("git log -12 && git diff --staged")
			}
			return model.Reply{Text: "<commit-message>" + message + "</commit-message>"}
		})
		wrote := func(text string) {
			if !strings.Contains(text, message) {
				check(errors.New("no message was written: " + text))
			}
		}
		prints := func(command func() *exec.Cmd) func() time.Duration {
			return func() time.Duration {
				defer rest()
				return timed(func() { wrote(string(must(command().Output()))) })
			}
		}
		lens := func() time.Duration { return s.clickLens(s.buffer.Lenses(), "commit message", message) }
		openCodeRun := prints(func() *exec.Cmd {
			cmd := s.env.OpenCode.Command(context.Background(), "run", "--title", "Commit", "Write a commit message for the staged changes.")
			cmd.Dir, cmd.Env = s.Dir, append(cmd.Env, "PWD="+s.Dir)
			return cmd
		})
		requests, ours := s.sent(lens)
		theirRequests, theirs := s.sent(openCodeRun)
		m := medians(15, lens, prints(func() *exec.Cmd { return s.Command("run", "commit") }), openCodeRun)
		diff := phrase.Count(count, "staged file")
		row("Click to commit message, "+diff, m[0], "`opencode run`", m[2])
		row("`opencode-lsp run commit`, "+diff, m[1], "`opencode run`", m[2])
		row(fmt.Sprintf("Bytes to the model, %s, in %d request", diff, requests), ours, fmt.Sprintf("`opencode run`, in %d", theirRequests), theirs)
		s.close()
	}
}
