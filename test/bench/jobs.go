package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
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
	right func() testenv.Files // the files that must have changed, as they must be
}

// A way is one way to get a job done: what the user does, and what the model then does.
type way struct {
	name   string
	script model.Handler
	do     func()
	editor bool // the result is in buffers
}

var done = model.Reply{Text: "Done."}

// shModule returns the folder of a Go project that this one depends on.
func shModule() string { return output("go", "list", "-m", "-f", "{{.Dir}}", "mvdan.cc/sh/v3") }

// A fault is some right text of a file, and the wrong text that takes its place.
type fault struct{ file, right, wrong string }

// newJob opens a file in a copy of a project, with a language server that has loaded it. Unless right is set anew, the job is to mend the faults.
func (b *bench) newJob(from, file string, server servertest.Server, faults ...fault) job {
	env := b.warm()
	u := env.NewUser(b, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}, Servers: true})
	check(os.CopyFS(u.Dir, os.DirFS(from)))
	mended := testenv.Files{}
	j := job{&shop{User: u, env: env}, func() testenv.Files { return mended }}
	switch server.Project.Language {
	case "go":
		j.output("go", "mod", "download")
	case "typescript":
		u.Write("tsconfig.json", server.Project.Files()["tsconfig.json"])
	}
	for _, f := range faults {
		mended[f.file] = j.saved(f.file)
		u.Write(f.file, strings.ReplaceAll(mended[f.file], f.right, f.wrong))
	}
	u.Git("init")
	u.Git("add", ".")
	u.Git("commit", "--message", "Start")
	u.WriteSettings(testenv.Settings{"languageServers": object{server.Project.Language: must(server.Path())}})
	u.Launch().OnPrompt(func(p editor.Prompt) []string {
		return xslices.Filter(p.Options, func(option string) bool { return option == "Allow once" })
	})
	j.buffer = u.Open(file)
	for began := time.Now(); time.Since(began) < 3*time.Minute; {
		route := u.Script(model.Use("symbols", model.Args{"path": file}), done)
		j.buffer.At("\n").Run("agent", "Look.")
		u.AwaitEnd()
		if u.Forget(); strings.HasPrefix(route.Requests()[1].Result(), file) {
			break
		}
	}
	return j
}

func (j job) saved(name string) string { return string(must(os.ReadFile(j.Path(name)))) }

// lineOf returns the first line of a file that has some text.
func (j job) lineOf(name, text string) int {
	above, _, _ := strings.Cut(j.saved(name), text)
	return strings.Count(above, "\n") + 1
}

func (j job) output(program string, args ...string) string {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = j.Dir, os.Stderr
	return string(must(cmd.Output()))
}

// complaint returns the line in which a compiler finds fault with a file.
func (j job) complaint(file, program string, args ...string) string {
	cmd := exec.Command(program, args...)
	cmd.Dir = j.Dir
	printed, _ := cmd.CombinedOutput() // it fails
	expect(string(printed), file)
	line, _, _ := strings.Cut(string(printed[strings.Index(string(printed), file):]), "\n")
	return line
}

func expect(got, want string) {
	if !strings.Contains(got, want) {
		check(fmt.Errorf("want %q in: %s", want, got))
	}
}

// inEditor is the way of some clicks. The outcome of each must have some words.
func (j job) inEditor(want string, script model.Handler, clicks ...func()) way {
	return way{"in the editor", script, func() {
		for _, click := range clicks {
			click()
			expect(j.AwaitEnd().End, want)
		}
	}, true}
}

// byCommand is the way of `opencode-lsp run`, with some text piped in.
func (j job) byCommand(want string, script model.Handler, piped string, args ...string) way {
	return way{name: "by `run`", script: script, do: func() {
		cmd := j.Command(slices.Concat([]string{"run", "--write", "--allow-sandboxed"}, args)...)
		if piped != "" {
			cmd.Stdin = strings.NewReader(piped)
		}
		printed, err := cmd.CombinedOutput()
		expect(string(printed), want)
		check(err)
	}}
}

// theirs is the way of `opencode run`.
func (j job) theirs(name, instruction string, script model.Handler) way {
	return way{name: "`opencode run`" + name, script: script, do: func() { check(j.runCommand(instruction).Run()) }}
}

func (s *shop) runCommand(instruction string) *exec.Cmd {
	cmd := s.env.OpenCode.Command(context.Background(), "run", "--title", "Bench", instruction)
	cmd.Dir, cmd.Env = s.Dir, append(cmd.Env, "PWD="+s.Dir)
	return cmd
}

// take times a way, checks that just the right files have come of it, and takes them back.
func (j job) take(w way, p *pacer) time.Duration {
	defer rest()
	j.Handle(p.begin(w.script))
	took := timed(w.do)
	right := j.right()
	names := slices.Sorted(maps.Keys(right))
	for _, name := range names {
		if w.editor {
			j.Open(name).Save()
		}
		if j.saved(name) != right[name] {
			check(fmt.Errorf("%s: %s is not as it should be:\n%s", w.name, name, j.output("git", "diff")))
		}
	}
	if status := j.output("git", "status", "--porcelain"); strings.Count(status, "\n") != len(right) {
		check(fmt.Errorf("%s: other files have changed:\n%s", w.name, status))
	}
	j.Git("checkout", ".")
	for _, name := range xslices.Filter(names, func(string) bool { return w.editor }) {
		buffer := j.Open(name)
		buffer.Type(func(text string) (int, int, string) { return 0, len(text), j.saved(name) })
		if buffer.Save(); buffer.Path() != j.buffer.Path() {
			buffer.Close()
		}
	}
	j.Forget()
	return took
}

// compare prints the time and the cost of each of our ways beside each of theirs.
func (j job) compare(name string, ours []way, theirs ...way) {
	defer j.close()
	ways := slices.Concat(ours, theirs)
	pacers, measures := make([]pacer, len(ways)), make([]func() time.Duration, len(ways))
	for i, w := range ways {
		measures[i] = func() time.Duration { return j.take(w, &pacers[i]) }
	}
	took := medians(1, measures...)
	figures := func(i int) (when, cold, warm string) {
		b := pacers[i].end()
		return fmt.Sprintf("%s, %s of it the model's", show(took[i]), show(b.waited)),
			fmt.Sprintf("%.2f¢: %d requests, %.0f tokens in, %.0f more cached, %.0f out", 100*b.cost(b.cached), b.requests, b.input-b.cached, b.cached, b.output),
			fmt.Sprintf("%.2f¢", 100*b.cost(b.cachedIfWarm))
	}
	for i, w := range ours {
		for k := len(ours); k < len(ways); k++ {
			when, cold, warm := figures(i)
			theirWhen, theirCold, theirWarm := figures(k)
			our, their := pacers[i].end(), pacers[k].end()
			const line = "| %s | %s | %s | %s | %.2fx |\n"
			fmt.Printf(line, name+", "+w.name, when, ways[k].name, theirWhen, float64(took[k])/float64(took[i]))
			fmt.Printf(line, "Its cost", cold, "", theirCold, their.cost(their.cached)/our.cost(our.cached))
			fmt.Printf(line, "Its cost with a warm cache", warm, "", theirWarm, their.cost(their.cachedIfWarm)/our.cost(our.cachedIfWarm))
		}
	}
}
