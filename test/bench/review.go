package main

import (
	"fmt"
	"strings"
	"time"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/xslices"
)

// A reviewer has one long file open, in a client that draws marks and the list of changes.
type reviewer struct {
	*testenv.User
	buffer *editor.Buffer
	name   string
}

func (b *bench) newReviewer(name, content string) reviewer {
	options := editor.Options{Profile: editor.VSCode, Extensions: []string{"marks", "changes", "status"}}
	u := b.warm().NewUser(b, testenv.Setup{Editor: options, Files: testenv.Files{name: content}, Git: true}).Launch()
	return reviewer{u, u.Open(name), name}
}

// replace has the agent replace some text wherever the file has it.
func (r reviewer) replace(old, now string) {
	r.Script(model.Use("edit", model.Args{"path": r.name, "oldString": old, "newString": now, "replaceAll": true}), done)
	r.buffer.At(old).Run("agent", "Replace it.")
	expect(r.AwaitEnd().End, "Changed")
}

func (r reviewer) hunks(s editor.State) int {
	return len(xslices.Filter(s.Marks[r.buffer.Path()], func(m editor.Mark) bool { return m.Kind == "change" }))
}

// marked waits for a number of hunks to be marked.
func (r reviewer) marked(count int) {
	r.Await(fmt.Sprint(count, " marks"), func(s editor.State) bool { return r.hunks(s) == count })
}

// lenses asks as an editor does after each change.
func (r reviewer) lenses() {
	check(r.Call("textDocument/codeLens", object{"textDocument": object{"uri": editor.URI(r.buffer.Path())}}, nil))
}

// noted returns real Go with a numbered comment after every so many lines.
func noted(lines, every int) string {
	var b strings.Builder
	for i, line := range strings.SplitAfter(goCorpus().text(lines), "\n") {
		if b.WriteString(line); i%every == every/2 && i < lines {
			fmt.Fprintf(&b, "// Step %d is open.\n", i/every)
		}
	}
	return b.String()
}

// manyHunks lands a change that leaves every line as long as it was, and then has the user type and undo.
func (b *bench) manyHunks() {
	var most [2]size
	for i, lines := range []int{100_000, 10_000} {
		r := b.newReviewer("a.go", noted(lines, 50))
		r.lenses()
		r.replace(" is open.\n", " is done.\n")
		r.marked(lines / 50)
		r.lenses()
		r.buffer.TypeAfter("Step 7 is done", "!")
		r.lenses()
		r.buffer.Undo()
		r.buffer.Undo()
		r.marked(0)
		serverOf(r.User).settle()
		most[i] = serverOf(r.User).memory("VmHWM")
		check(r.Close())
	}
	row("Most memory for 2,000 hunks in 100k lines: the change, a key and undo", most[0], "a tenth of both", most[1])
}

// review measures the server's CPU time for each command, on a change throughout real Python.
func (b *bench) review() {
	const old, now = "isinstance(", "is_instance("
	var names []string
	var spent [2][]time.Duration
	var hunks [2]int
	for i, lines := range []int{100_000, 10_000} {
		r := b.newReviewer("a.py", b.corpora()[1].text(lines))
		names = nil
		measure := func(name string, f func()) {
			r.Forget()
			r.lenses() // which has the changed definitions parsed, as in an editor
			names, spent[i] = append(names, name), append(spent[i], serverOf(r.User).spends(f))
		}
		measure("An agent's edit arrives", func() {
			r.replace(old, now)
			hunks[i] = r.hunks(r.Await("marks", func(s editor.State) bool { return r.hunks(s) > 0 }))
		})
		all := hunks[i]
		measure("Next", func() {
			r.buffer.At(now).Run("next", "")
			r.Await("the next change", func(s editor.State) bool { return len(s.Shown) > 0 })
		})
		measure("The list of changes", func() {
			r.Run("changes")
			r.Await("the list", func(s editor.State) bool { return strings.Contains(string(s.Latest["changes"]), `"show":true`) })
		})
		measure("Revert one hunk", func() { r.buffer.At(now).Run("revert", ""); r.marked(all - 1) })
		measure("Redo it", func() { r.Run("redo"); r.marked(all) })
		measure("Keep one hunk", func() { r.buffer.At(now).Run("keep", ""); r.marked(all - 1) })
		measure("Revert the rest", func() { r.Run("revert"); r.marked(0) })
		measure("Redo that", func() { r.Run("redo"); r.marked(all - 1) })
		measure("Keep the rest", func() { r.Run("keep"); r.marked(0) })
		check(r.Close())
	}
	for n, name := range names {
		row(fmt.Sprintf("%s: CPU time, %d hunks in 100k lines", name, hunks[0]), spent[0][n], fmt.Sprintf("%d in 10k", hunks[1]), spent[1][n])
	}
}

// keyAmongChanges types slowly enough that each key has the marks sent anew.
func (b *bench) keyAmongChanges() {
	const tasks, keys = 20, 30
	r := b.newReviewer("a.go", noted(20_000, 20_000/tasks))
	defer func() { check(r.Close()) }()
	perKey := func(after func()) time.Duration {
		return serverOf(r.User).spends(func() {
			for key := range keys { // a sign is typed and removed in turn
				r.buffer.Type(func(text string) (int, int, string) {
					at := strings.Index(text, "// Step 10 ")
					at += strings.Index(text[at:], "\treturn ") + len("\treturn ")
					return at, at + key%2, "-"[key%2:]
				})
				after()
				time.Sleep(45 * time.Millisecond)
			}
		}) / keys
	}
	r.lenses()
	alone, withLenses := perKey(func() {}), perKey(r.lenses)
	for i := range tasks {
		r.replace(fmt.Sprintf("Step %d is open", i), fmt.Sprintf("Step %d is now done", i))
	}
	r.marked(tasks)
	row("A key, with 20 changes marked in 20k lines: CPU time", perKey(func() {}), "with none", alone)
	row("The same with fresh lenses", perKey(r.lenses), "with none", withLenses)
}
