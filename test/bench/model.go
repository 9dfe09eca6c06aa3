package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

const (
	oldLine, newLine = "\tsumOfPrices := 0\n", "\tvar sumOfPrices int\n"
	total            = "// Total adds up the prices.\nfunc Total(prices []int) int {\n" + oldLine + "\tfor _, price := range prices {\n\t\tsumOfPrices += price\n\t}\n\treturn sumOfPrices\n}"
)

// smallFile is just under 1 KB.
var smallFile = "package shop\n\n" + total + "\n" + strings.Repeat("\n// Half halves a number, rounding towards zero.\nfunc Half(n int) int {\n\treturn n / 2\n}\n", 9)

func replacement(code string) string { return "<replacement>\n" + code + "\n</replacement>" }

// A shop is a user with one file open, and a model that makes the same edit for whoever asks.
type shop struct {
	*testenv.User
	env    *testenv.Env
	source string
	buffer *editor.Buffer
	route  *model.Route
	clicks int
}

func (b *bench) warm() *testenv.Env {
	if b.env == nil {
		b.env = must(testenv.NewEnv(b.binary, nil))
		check(b.env.Start())
	}
	return b.env
}

func (b *bench) newShop(env *testenv.Env, source string, reply model.Reply) *shop {
	setup := testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}, Files: testenv.Files{"shop.go": source}, Git: true}
	s := &shop{User: env.NewUser(b, setup).Launch(), env: env, source: source}
	s.buffer = s.Open("shop.go")
	// OpenCode's own loop is given the best case: it edits at once, without reading first.
	s.route = s.Handle(func(r model.Request) model.Reply {
		switch {
		case len(r.Tools) == 0:
			return reply
		case r.Step == 0:
			return model.Edit("shop.go", oldLine, newLine)
		}
		return done
	})
	return s
}

func (s *shop) close() { check(s.Close()) }

// sent returns the number and the size of the model's requests during f.
func (s *shop) sent(f func() time.Duration) (requests int, bytes size) {
	before := len(s.route.Requests())
	f()
	return sizeOf(s.route.Requests()[before:])
}

func sizeOf(all []model.Request) (requests int, bytes size) {
	for _, r := range all {
		bytes += size(len(r.Body))
	}
	return len(all), bytes
}

// rest lets OpenCode finish what it does after a run, which would slow the next one.
func rest() { time.Sleep(150 * time.Millisecond) }

// click returns the time from the Refactor lens to the edit.
func (s *shop) click() time.Duration {
	s.clicks++ // nobody clicks twice on the same text, and the server must not gain from that
	s.buffer.TypeAfter("\treturn sumOfPrices", fmt.Sprint(" + ", s.clicks))
	defer s.buffer.Undo()
	return s.clickLens(s.buffer.At("Total(prices").Lenses(), "Refactor", newLine)
}

// clickLens returns the time from a lens to the edit that brings some text, and undoes that.
func (s *shop) clickLens(lenses editor.Menu, title, brings string) time.Duration {
	defer rest()
	edited := make(chan time.Time, 1)
	s.OnEdit(func(editor.Edit) editor.Verdict {
		edited <- time.Now()
		return editor.Apply
	})
	began := time.Now()
	lenses.Click(title)
	if end := s.AwaitEnd().End; !strings.Contains(s.buffer.Text(), brings) {
		check(errors.New("the edit did not land: " + end))
	}
	s.Run("keep")
	s.buffer.Undo()
	s.Forget()
	return (<-edited).Sub(began)
}

// onDisk returns the time from starting a command until it has written the file.
func (s *shop) onDisk(start func() (wait func() error)) time.Duration {
	defer rest()
	s.Write("shop.go", s.source)
	began := time.Now()
	wait := start()
	for { // the edit makes the file longer
		if info, err := os.Stat(s.Path("shop.go")); err == nil && info.Size() > int64(len(s.source)) {
			break
		}
		if time.Sleep(time.Millisecond); time.Since(began) > time.Minute {
			check(errors.New("the file was not written"))
		}
	}
	took := time.Since(began)
	check(wait())
	return took
}

func (s *shop) openCodeRun() time.Duration {
	return s.onDisk(func() func() error {
		cmd := s.runCommand("Refactor Total in shop.go.")
		check(cmd.Start())
		return cmd.Wait
	})
}

func (s *shop) commandLine() time.Duration {
	return s.onDisk(func() func() error {
		above, _, _ := strings.Cut(s.source, oldLine)
		line := strings.Count(above, "\n")
		cmd := s.Command("run", "refactor", fmt.Sprint("shop.go:", line), "--write")
		check(cmd.Start())
		return cmd.Wait
	})
}

var instant = model.Reply{Text: replacement(strings.Replace(total, oldLine, newLine, 1))}

func (b *bench) edit() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	client := newBare(ctx, b.warm().OpenCode)
	for _, file := range [][2]string{{"under 1 KB", smallFile}, {"of 10k lines", goCorpus().text(10_000) + "\n" + total + "\n"}} {
		s := b.newShop(b.warm(), file[1], instant)
		requests, ours := s.sent(s.click)
		prompt := s.route.Requests()[0].Prompt()
		theirRequests, theirs := s.sent(s.openCodeRun)
		m := medians(25, s.click, func() time.Duration {
			defer rest()
			return timed(func() { client.run(ctx, s.Dir, prompt) })
		}, s.openCodeRun, s.commandLine)
		row("Click to edit, file "+file[0], m[0], "`opencode run`", m[2])
		row("Click to edit, file "+file[0], m[0], "a bare API client", m[1])
		row("`opencode-lsp run --write`, file "+file[0], m[3], "`opencode run`", m[2])
		row(fmt.Sprintf("Bytes to the model, file %s, in %d request", file[0], requests), ours, fmt.Sprintf("`opencode run`, in %d", theirRequests), theirs)
		s.close()
	}
}

func (b *bench) longFunction() {
	long := strings.Replace(total, oldLine, oldLine+strings.Repeat("\tsumOfPrices += discount(prices, 7)\n", 193), 1)
	paced := func(reply string) time.Duration {
		s := b.newShop(b.warm(), "package shop\n\n"+long+"\n", instant)
		defer s.close()
		s.click()
		s.Script(model.Reply{Text: reply, Rate: 80})
		return s.click()
	}
	row("One line of a 200-line function, at 80 tokens/s", paced("<find>"+strings.TrimSpace(oldLine)+"</find><replace>"+strings.TrimSpace(newLine)+"</replace>"),
		"resending the function", paced(replacement(strings.Replace(long, oldLine, newLine, 1))))
}

// toolBytes compares what a step costs besides the user's message.
func (b *bench) toolBytes() {
	s := b.newShop(b.warm(), smallFile, instant)
	defer s.close()
	s.openCodeRun()
	theirs := s.route.Requests()[0]
	route := s.Script(model.Reply{Text: "Nothing to add."})
	s.buffer.At("Total(prices").Lenses().Click("Tests")
	s.AwaitEnd()
	ours := route.Requests()[0]
	row("Fixed bytes in a step of Tests, its instructions included", size(len(ours.Body)-len(smallFile)), "a default session", size(len(theirs.Body)-len(theirs.Prompt())))
}

func (b *bench) cold() {
	fresh := func(measure func(*shop) time.Duration) func() time.Duration {
		return func() time.Duration {
			env := must(testenv.NewEnv(b.binary, nil))
			defer func() { check(env.Close()) }()
			s := b.newShop(env, smallFile, instant)
			defer s.close()
			return measure(s)
		}
	}
	m := medians(5, fresh((*shop).click), fresh((*shop).openCodeRun), fresh(func(s *shop) time.Duration {
		lenses := s.buffer.At("Total(prices").Lenses()
		defer s.AwaitEnd()
		return timed(func() {
			lenses.Click("Refactor")
			s.AwaitReport("starting OpenCode")
		})
	}))
	row("First edit, OpenCode not running", m[0], "`opencode run`", m[1])
	row("Click to \"starting OpenCode\" then", m[2], "", 0)
}
