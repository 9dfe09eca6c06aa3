package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/servertest"
	"opencode-lsp/internal/xslices"
)

// The jobs, and what the model does in them. For `opencode run` it takes the fewest steps that could do
// the job, and checks nothing that the job does not ask for. For us it follows our prompt, and uses only what that shows.

// together makes one step of several.
func together(steps ...model.Reply) (step model.Reply) {
	for _, s := range steps {
		step.Calls = append(step.Calls, s.Calls...)
	}
	return step
}

func pairOf(f fault) string {
	return "<find>" + f.wrong + "</find><replace>" + f.right + "</replace>\n"
}

// knowing follows a script only if the model has been shown some texts. Otherwise it gives up, which fails the job.
func knowing(script model.Handler, texts ...string) model.Handler {
	return func(r model.Request) model.Reply {
		if i := slices.IndexFunc(texts, func(text string) bool { return !strings.Contains(r.Text(), text) }); i >= 0 {
			return model.Reply{Text: "I was not shown " + texts[i]}
		}
		return script(r)
	}
}

// fixCallers mends two calls that lack an argument, in two files. The compiler names their lines, but not what is on them.
func (b *bench) fixCallers() {
	faults := []fault{
		{"internal/observable/of.ts", "popScheduler(args)", "popScheduler()"},
		{"internal/operators/startWith.ts", "popScheduler(values)", "popScheduler()"},
	}
	j := b.newJob(b.typescript, faults[0].file, servertest.TSC, faults...)
	said := model.Reply{Text: "Both calls now pass popScheduler their function's arguments."}
	var complaints []string
	var clicks []func()
	var reads, edits []model.Reply
	for _, f := range faults {
		complaint := j.complaint(f.file, must(servertest.TSC.Path()))
		complaints = append(complaints, complaint)
		clicks = append(clicks, func() { j.Open(f.file).At(f.wrong).WithError(complaint).Run("fix", "") })
		reads = append(reads, model.Use("read", model.Args{"path": f.file, "offset": j.lineOf(f.file, f.wrong) - 5, "limit": 10}))
		edits = append(edits, model.Edit(f.file, f.wrong, f.right))
	}
	printed := strings.Join(complaints, "\n") + "\n"
	j.compare("Fix two calls in two files", []way{
		j.inEditor("no new errors", knowing(func(r model.Request) model.Reply {
			return model.Reply{Text: pairOf(xslices.Last(faults, func(f fault) bool { return strings.Contains(r.Prompt(), `<file path="`+f.file) }))}
		}, "function popScheduler("), clicks...),
		j.byCommand("no new errors", knowing(model.Script(together(edits...), said), "(...args:", "(...values:"), printed, "fix"),
	}, j.theirs("", "Fix this:\n"+printed, model.Script(together(reads...), together(edits...), said)))
}

// fixCause mends a call to a function that its package does not export. The compiler's message is enough for sed.
func (b *bench) fixCause() {
	const right, wrong = "DeleteIndexedElem", "deleteIndexedElem"
	call, declaration := fault{"interp/vars.go", right, wrong}, fault{"internal/sparse.go", right, wrong}
	j := b.newJob(shModule(), call.file, servertest.Gopls, call, declaration)
	complaint := j.complaint(call.file, "go", "build", "./interp")
	script := knowing(model.Say(pairOf(call)+`<other-file path="`+declaration.file+"\">\n"+
		pairOf(fault{"", "// " + right, "// " + wrong})+pairOf(fault{"", "func " + right, "func " + wrong})+"</other-file>"),
		"<other-file", `name="`+declaration.file, "// "+wrong, "func "+wrong)
	j.compare("Fix a call and its cause in another file", []way{
		j.inEditor("no new errors", script, func() { j.buffer.At(wrong).WithError(complaint).Run("fix", "") }),
		j.byCommand("Changed 2 files", script, "", "fix", fmt.Sprint(call.file, ":", j.lineOf(call.file, wrong)), complaint),
	}, j.theirs("", "Fix this:\n"+complaint, model.Script(sed(wrong, right, "$(git grep -lw "+wrong+")"),
		model.Reply{Text: "The function is now exported as " + right + "."})))
}

func sed(old, now, files string) model.Reply {
	return model.Shell(fmt.Sprintf(`sed -i 's/\b%s\b/%s/g' %s`, old, now, files))
}

const newTest = `
func TestHasShebang%d(t *testing.T) {
	t.Parallel()
	tests := []struct {
		in   string
		want bool
	}{
		{"#!/bin/sh\n", true},
		{"#!/usr/bin/env bash", true},
		{"#! /bin/zsh -f", true},
		{"#!/usr/bin/python", false},
		{" #!/bin/sh", false},
		{"echo hi", false},
		{"", false},
	}
	for _, test := range tests {
		t.Run(test.in, func(t *testing.T) {
			qt.Assert(t, qt.Equals(fileutil.HasShebang([]byte(test.in)), test.want))
		})
	}
}
`

// passingTests adds a test to a file's tests, and runs it. OpenCode's own loop guesses that file's name.
func (b *bench) passingTests() {
	const file, tests, end = "fileutil/file.go", "fileutil/file_test.go", "\t\t})\n\t}\n}\n"
	j := b.newJob(shModule(), file, servertest.Gopls)
	before, round := j.saved(tests), 0 // each round's test has a name of its own, so that nothing is cached
	test := func() string { return fmt.Sprintf(newTest, round) }
	j.right = func() testenv.Files {
		defer func() { round++ }()
		return testenv.Files{tests: before + test()}
	}
	said := model.Reply{Text: "I added TestHasShebang to " + tests + ", and it passes."}
	const run = "go test ./fileutil -run TestHasShebang"
	ours := knowing(func(r model.Request) model.Reply {
		return model.Script(together(model.Edit(tests, end, end+test()), model.Shell(run)), said)(r)
	}, "In the same step", "<test-command>\ngo test ./fileutil\n", `name="`+tests, strings.TrimSuffix(end, "\n"), "func HasShebang(")
	var result string
	theirs := j.theirs("", "Write tests for HasShebang in "+file+", and run them.", func(r model.Request) model.Reply {
		result = r.Result()
		return model.Script(together(model.Read(file), model.Read(tests)), model.Shell("cat >> "+tests+" <<'EOF'\n"+test()+"EOF\n"+run), said)(r)
	})
	do := theirs.do
	theirs.do = func() { do(); expect(result, "ok ") }
	j.compare("Tests", []way{
		j.inEditor("passed", ours, func() { j.buffer.At("HasShebang(bs").Run("tests", "") }),
		j.byCommand("passed", ours, "", "tests", fmt.Sprint(file, ":", j.lineOf(file, "func HasShebang"))),
	}, theirs)
}

// rename gives a function a new name in ten files. Where no other file has the old one, sed needs no search first.
func (b *bench) rename() {
	for _, c := range []struct {
		server                        servertest.Server
		from, file, keyword, name, to string
		namesakes                     []string // files that have the name in a string
	}{
		{servertest.TSC, b.typescript, "internal/util/args.ts", "function ", "popScheduler", "takeScheduler", nil},
		{servertest.Ty, b.python, "rich/_loop.py", "def ", "loop_last", "mark_last", []string{"rich/live.py", "rich/progress.py"}},
	} {
		j, right := b.newJob(c.from, c.file, c.server), testenv.Files{}
		j.right = func() testenv.Files { return right }
		files := xslices.Filter(strings.Fields(j.output("git", "grep", "-lw", c.name)), func(name string) bool { return !slices.Contains(c.namesakes, name) })
		var edits []model.Reply
		for _, name := range files {
			right[name] = regexp.MustCompile(`\b`+c.name+`\b`).ReplaceAllString(j.saved(name), c.to)
			edits = append(edits, model.Use("edit", model.Args{"path": name, "oldString": c.name, "newString": c.to, "replaceAll": true}))
		}
		instruction := fmt.Sprintf("Rename %s in %s to %s.", c.name, c.file, c.to)
		said := model.Reply{Text: fmt.Sprintf("I renamed %s to %s in %d files.", c.name, c.to, len(files))}
		line, search := j.lineOf(c.file, c.keyword+c.name), model.Shell("git grep -nw "+c.name)
		ours := func(r model.Request) model.Reply {
			if r.Step == 0 {
				return knowing(model.Script(model.Use("rename_symbol", model.Args{"path": c.file, "line": line, "name": c.name, "newName": c.to})), fmt.Sprintf(`target-lines="%d-`, line))(r)
			}
			return knowing(model.Script(said), "needs no build")(r)
		}
		theirs := []way{
			j.theirs(", with sed", instruction, model.Script(sed(c.name, c.to, "$(git grep -lw "+c.name+")"), said)),
			j.theirs(", with its edit tool", instruction, model.Script(search, together(edits...), said)),
		}
		if c.namesakes != nil {
			theirs = []way{j.theirs(", with sed", instruction, model.Script(search, sed(c.name, c.to, "$(git grep -lw "+c.name+" :^"+strings.Join(c.namesakes, " :^")+")"), said))}
		}
		j.compare(fmt.Sprintf("A rename in %d %s files", len(files), filepath.Ext(c.file)), []way{
			j.inEditor("no new errors", ours, func() { j.buffer.At(c.keyword+c.name).Run("agent", instruction) }),
			j.byCommand("no new errors", ours, "", "agent", fmt.Sprint(c.file, ":", line), instruction),
		}, theirs...)
	}
}
