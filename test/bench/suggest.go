package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"opencode-lsp/actions/suggest"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// suggest measures a suggestion in the middle of an ordinary file of a real project.
func (b *bench) suggest() {
	for _, c := range []struct{ name, dir, file string }{
		{"Go", filepath.Join(goCorpus().dir, "http"), "cookie.go"},
		{"Python", b.python, "rich/table.py"},
		{"TypeScript", b.typescript, "internal/Observable.ts"},
	} {
		b.suggestIn(c.name, c.dir, c.file)
	}
}

func (b *bench) suggestIn(language, dir, file string) {
	const head = "return "
	env := b.warm()
	settings := testenv.Settings{"suggestions": "auto", "budget": object{"suggestions": 0}}
	u := env.NewUser(b, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode, Settings: settings}})
	check(os.CopyFS(u.Dir, os.DirFS(must(filepath.EvalSymlinks(dir)))))
	u.Git("init")
	// For some seconds after the list of ignored files has changed, git is asked about each file that is used.
	check(os.Chtimes(u.Path(".git/info/exclude"), time.Time{}, time.Now().Add(-time.Hour)))
	defer func() { check(u.Close()) }()
	route := env.Model.Handle("<suggestion>", func(r model.Request) model.Reply {
		before := r.Prompt()[:strings.LastIndex(r.Prompt(), "<|cursor|>")]
		return model.Reply{Text: "<suggestion>\n" + before[strings.LastIndex(before, "\n")+1:] + "combine(first, second, third)\n</suggestion>"}
	})
	buffer, cursor := u.Launch().Open(file), 0
	buffer.Type(func(text string) (int, int, string) {
		cursor = len(text)/2 + strings.Index(text[len(text)/2:], "\t"+head) + 1
		if language != "Go" {
			cursor = len(text)/2 + strings.Index(text[len(text)/2:], "    "+head) + 4
		}
		cursor += len(head)
		return cursor, cursor + strings.Index(text[cursor:], "\n"), ""
	})
	ask := func(invoked bool) {
		if len(must(buffer.Suggest(cursor, invoked))) != 1 {
			check(errors.New("no suggestion came in " + file))
		}
	}
	ask(true)
	serverOf(u).settle() // for the project to be indexed
	prompt, start, round := "", cursor, 0
	// Each measure starts after the same rest, as a process that has been idle is slower.
	fresh := func(invoked bool) time.Duration {
		round++
		typed := fmt.Sprintf("partOfTheSum%d + ", round)
		buffer.Type(func(string) (int, int, string) { return start, cursor, typed })
		cursor = start + len(typed)
		defer func() { prompt = route.Requests()[len(route.Requests())-1].Prompt() }()
		if invoked {
			time.Sleep(suggest.Pause)
			return timed(func() { ask(true) })
		}
		return timed(func() { ask(false) }) - suggest.Pause
	}
	fresh(true)
	m := medians(15, func() time.Duration { return fresh(false) }, func() time.Duration { return fresh(true) }, func() time.Duration {
		time.Sleep(suggest.Pause)
		return timed(func() {
			body := object{"prompt": prompt, "model": object{"providerID": "test", "id": "main"}}
			check(env.OpenCode.Call(context.Background(), http.MethodPost, "/api/experimental/generate/text", body, nil))
		})
	})
	in := fmt.Sprintf("%s, %d lines", language, strings.Count(buffer.Text(), "\n"))
	for i, how := range []string{"from the end of the pause", "from the key that asks"} {
		row(fmt.Sprintf("A suggestion %s, %s: we add %.1f ms", how, in, float64(m[i]-m[2])/1e6), m[i], "OpenCode's own call", m[2])
	}
	row("Its prompt", size(len(prompt)), "", 0)
	before := len(route.Requests())
	row("A kept suggestion, "+in, medians(500, func() time.Duration { return timed(func() { ask(false) }) })[0], "", 0)
	if len(route.Requests()) != before {
		check(errors.New("a kept suggestion cost a request"))
	}
}

// suggestKeys compares keystrokes in the kind of editor where they cost most: one for which the server itself follows the typing.
func (b *bench) suggestKeys() {
	for _, lines := range sizes {
		content := goCorpus().text(lines)
		typing := func(p *peer, mode string) func() time.Duration {
			p.notify("workspace/didChangeConfiguration", object{"settings": object{"opencode-lsp": object{"suggestions": mode, "opencodePath": filepath.Join(p.dir, "none")}}})
			buf := p.open("a.go", "go", content)
			buf.column = len(buf.lines[buf.line]) - 1
			return func() time.Duration {
				key := buf.key()
				return timed(func() {
					key()
					buf.ask("codeAction")
				})
			}
		}
		with(b.binary, func(on *peer) {
			with(b.binary, func(off *peer) {
				m := medians(2000, typing(on, "auto"), typing(off, "off"))
				row("Keystroke and code action with suggestions on, Go, "+inLines(lines), m[0], "with them off", m[1])
			})
		})
	}
}

// nextEdit renames a variable at the end of a long file, and asks where else that must be done.
func (b *bench) nextEdit() {
	var took []time.Duration
	for _, lines := range []int{100_000, 10_000} {
		options := editor.Options{Profile: editor.VSCode, Settings: testenv.Settings{"suggestions": "manual"}}
		u := b.warm().NewUser(b, testenv.Setup{Editor: options, Files: testenv.Files{"a.go": goCorpus().text(lines) + "\n" + total + "\n"}, Git: true}).Launch()
		buffer := u.Open("a.go")
		took = append(took, medians(5, func() time.Duration {
			u.Forget()
			buffer.Replace("sumOfPrices :=", "runningSum :=")
			defer buffer.Undo()
			at := buffer.At("runningSum :=")
			return timed(func() {
				at.Run("nextEdit", "")
				u.Await("the next edit", func(s editor.State) bool { return len(s.Shown) > 0 })
			})
		})...)
		check(u.Close())
	}
	row("The next edit after a rename, 100k lines", took[0], "10k lines", took[1])
}

// suggestRequests runs TestTypingCommits, as only a test can have virtual time.
func (b *bench) suggestRequests() {
	var repos []string
	for _, repo := range filepath.SplitList(b.repos) {
		repos = append(repos, must(filepath.Abs(repo)))
	}
	out, err := exec.Command("go", "test", "-count=1", "-timeout=0", "-v", "-run=TypingCommits", "opencode-lsp/test/bench", "-args", "-keys=30000", "-repos="+strings.Join(repos, string(filepath.ListSeparator))).CombinedOutput()
	for line := range strings.Lines(string(out)) {
		if strings.HasPrefix(line, "|") || err != nil {
			fmt.Print(line)
		}
	}
	check(err)
}
