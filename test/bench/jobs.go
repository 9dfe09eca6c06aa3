package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/servertest"
	"opencode-lsp/internal/xslices"
)

// A job is some work on a real project, from the request to the model's last word.
type job struct {
	*shop
	changes []string // the files that it changes
}

var done = model.Reply{Text: "Done."}

// shModule returns the folder of a Go project that this one depends on.
func shModule() string {
	return strings.TrimSpace(string(must(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "mvdan.cc/sh/v3").Output())))
}

func (b *bench) newJob(from, file string, server servertest.Server) job {
	env := b.warm()
	u := env.NewUser(b, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}, Servers: true})
	check(os.CopyFS(u.Dir, os.DirFS(from)))
	j := job{&shop{User: u, env: env}, nil}
	switch server.Project.Language {
	case "go":
		j.output("go", "mod", "download")
	case "typescript":
		u.Write("tsconfig.json", server.Project.Files()["tsconfig.json"])
	}
	u.Git("init")
	u.Git("add", ".")
	u.Git("commit", "--message", "Start")
	u.WriteSettings(testenv.Settings{"languageServers": object{server.Project.Language: must(server.Path())}})
	u.Launch().OnPrompt(func(p editor.Prompt) []string {
		return xslices.Filter(p.Options, func(option string) bool { return option == "Allow once" })
	})
	j.buffer = u.Open(file)
	for began := time.Now(); time.Since(began) < 3*time.Minute; { // until the language server has loaded the project
		route := u.Script(model.Use("symbols", model.Args{"path": file}), done)
		j.buffer.At("\n").Run("agent", "Look.")
		u.AwaitEnd()
		if u.Forget(); strings.HasPrefix(route.Requests()[1].Result(), file) {
			break
		}
	}
	return j
}

func (j job) output(program string, args ...string) string {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = j.Dir, os.Stderr
	return string(must(cmd.Output()))
}

func expect(got, want string) {
	if !strings.Contains(got, want) {
		check(fmt.Errorf("want %q in: %s", want, got))
	}
}

// ours runs an action, whose outcome must have some words, and takes its change back.
func (j job) ours(at, action, instruction, want string, h model.Handler) time.Duration {
	defer rest()
	j.route = j.Handle(h)
	took := timed(func() {
		j.buffer.At(at).Run(action, instruction)
		expect(j.AwaitEnd().End, want)
	})
	j.Run("revert")
	for _, name := range j.changes {
		j.Open(name).AwaitText(string(must(os.ReadFile(j.Path(name)))))
	}
	j.Forget()
	return took
}

// theirs has `opencode run` take some steps, and takes their change back.
func (j job) theirs(instruction string, steps ...model.Reply) time.Duration {
	defer rest()
	j.route = j.Script(steps...)
	cmd := j.runCommand(instruction)
	took := timed(func() { check(cmd.Run()) })
	expect(j.output("git", "diff", "--shortstat"), fmt.Sprintf(" %d file", len(j.changes)))
	j.Git("checkout", ".")
	return took
}

func (s *shop) runCommand(instruction string) *exec.Cmd {
	cmd := s.env.OpenCode.Command(context.Background(), "run", "--title", "Bench", instruction)
	cmd.Dir, cmd.Env = s.Dir, append(cmd.Env, "PWD="+s.Dir)
	return cmd
}

func (j job) compare(name string, ours, theirs func() time.Duration) {
	defer j.close()
	m := medians(5, ours, theirs)
	sent := func(run func() time.Duration) (requests int, bytes size) {
		run()
		return sizeOf(j.route.Requests())
	}
	requests, bytes := sent(ours)
	theirRequests, theirBytes := sent(theirs)
	row(name, m[0], "`opencode run`", m[1])
	row(fmt.Sprintf("Its bytes to the model, in %d requests", requests), bytes, fmt.Sprintf("`opencode run`, in %d", theirRequests), theirBytes)
}

func shell(line string) model.Reply { return model.Use("shell", model.Args{"command": line}) }

// passingTests has the model use nothing that its prompt did not tell it. OpenCode's own loop guesses both files' names, and reads them in one step.
func (b *bench) passingTests() {
	const file, tests, anchor = "fileutil/file.go", "fileutil/file_test.go", "func TestShebang("
	j := b.newJob(shModule(), file, servertest.Gopls)
	j.changes = []string{tests}
	add := func() model.Reply { // under a new name each time, so that no result is cached
		test := "func TestHasShebang" + rand.Text() + "(t *testing.T) {\n\tqt.Assert(t, qt.IsTrue(fileutil.HasShebang([]byte(\"#!/bin/sh\\n\"))))\n}\n\n"
		return model.Use("edit", model.Args{"path": tests, "oldString": anchor, "newString": test + anchor})
	}
	j.compare("Tests that pass, Go", func() time.Duration {
		return j.ours("HasShebang(bs", "tests", "", "passed", func(r model.Request) model.Reply {
			_, command, _ := strings.Cut(r.Prompt(), "<test-command>\n")
			if command, _, _ = strings.Cut(command, "\n"); !strings.Contains(r.Prompt(), anchor) {
				return done
			}
			return model.Script(add(), shell(command), done)(r)
		})
	}, func() time.Duration {
		read := model.Reply{Calls: []model.Call{{Name: "read", Arguments: model.Args{"path": file}}, {Name: "read", Arguments: model.Args{"path": tests}}}}
		took := j.theirs("Write tests for HasShebang in "+file+", and run them.", read, add(), shell("go test ./fileutil"), done)
		expect(j.route.Requests()[3].Result(), "ok ")
		return took
	})
}

// rename ends with a type check on both sides. OpenCode's own loop searches once, and edits all files in one step without reading them.
func (b *bench) rename() {
	for _, c := range []struct {
		server                         servertest.Server
		from, file, keyword, name, vet string
	}{
		{servertest.Gopls, shModule(), "syntax/printer.go", "func ", "NewPrinter", "go vet ./..."},
		{servertest.Ty, b.python, "rich/_loop.py", "def ", "loop_last", must(servertest.Ty.Path()) + " check --output-format concise | tail"},
		{servertest.TSC, b.typescript, "internal/util/args.ts", "function ", "popScheduler", must(servertest.TSC.Path()) + " | tail"},
	} {
		j, to := b.newJob(c.from, c.file, c.server), c.name+"2"
		above, _, _ := strings.Cut(j.buffer.Text(), c.keyword+c.name)
		instruction := fmt.Sprintf("Rename %s in %s to %s.", c.name, c.file, to)
		call := model.Use("rename_symbol", model.Args{"path": c.file, "line": strings.Count(above, "\n") + 1, "name": c.name, "newName": to})
		ours := func() time.Duration {
			return j.ours(c.keyword+c.name, "agent", instruction, "no new errors", model.Script(call, done))
		}
		j.changes = strings.Fields(j.output("git", "grep", "-lw", c.name))
		ours()
		// Both sides leave alone a file that has the name only in a string or a comment.
		renamed, _, _ := strings.Cut(j.route.Requests()[1].Result(), "\n")
		j.changes = xslices.Filter(j.changes, func(name string) bool { return strings.Contains(renamed, " "+name) })
		edits := model.Reply{Calls: xslices.Map(j.changes, func(name string) model.Call {
			return model.Call{Name: "edit", Arguments: model.Args{"path": name, "oldString": c.name, "newString": to, "replaceAll": true}}
		})}
		expect(renamed, fmt.Sprintf(" in %d files", len(j.changes)))
		j.compare(fmt.Sprintf("A rename across %d %s files", len(j.changes), filepath.Ext(c.file)), ours, func() time.Duration {
			return j.theirs(instruction, shell("git grep -nw "+c.name), edits, shell(c.vet), done)
		})
	}
}
