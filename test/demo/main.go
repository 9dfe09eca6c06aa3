// Command demo drives the built server over LSP on a sample project, through
// the real OpenCode with a scripted model. Run it with `make demo`.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
)

func main() { testenv.Program{}.Run(run) }

func run() (err error) {
	binary, err := filepath.Abs(filepath.Join("bin", "opencode-lsp"))
	if _, statErr := os.Stat(binary); err != nil || statErr != nil {
		return errors.New("bin/opencode-lsp is missing: run `make demo` at the top of the checkout")
	}
	env, err := testenv.NewEnv(binary, nil)
	if err != nil {
		return err
	}
	closeEnv := sync.OnceValue(env.Close)
	defer func() { err = errors.Join(err, closeEnv()) }()
	// OpenCode's service would outlive an interrupted demo.
	stopped := make(chan os.Signal, 1)
	signal.Notify(stopped, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	go func() {
		<-stopped
		_ = closeEnv()
		os.Exit(1)
	}()

	u := env.NewUser(testenv.Program{}, testenv.Setup{Name: "shop"})
	if err := os.CopyFS(u.Dir, os.DirFS(filepath.Join("testdata", "demo"))); err != nil {
		return err
	}
	heading("opencode-lsp, driven over LSP as an editor drives it")
	yellow.print("The model is scripted: its replies are written in test/demo/script.go.")
	plain.print("The server, OpenCode " + env.OpenCode.Version + " and go test are real. They run in a throwaway home\nfolder, so your own OpenCode data is not touched, and nothing is spent.")

	d := demo{u.Launch(), u.Open("cart.go")}
	heading("1. Open cart.go. Each definition gets lenses.")
	printLenses(d.cart)
	d.explain()
	d.refactor()
	d.tests()
	heading("Next, on your own model and code:")
	plain.print("bin/opencode-lsp run refactor FILE:LINE\n\n")
	return u.Close()
}

type demo struct {
	*testenv.User
	cart *editor.Buffer
}

func (d demo) explain() {
	heading("2. Click Explain on Total. The answer opens beside the code.")
	d.Script(explanation())
	d.click("Explain", "Total")
	d.follow("Answered", func(editor.State) {})
	fmt.Println()
	plain.print(d.AwaitShown("Explain Total"))
}

func (d demo) refactor() {
	heading("3. Click Refactor, and keep typing while the model writes.")
	hold := make(chan struct{})
	d.Script(refactoring(hold))
	typing := sync.OnceFunc(func() {
		d.cart.TypeBefore("// An Item", typedAbove)
		yellow.print("You type three lines above the function.")
		close(hold)
	})
	d.click("Refactor", "Total")
	d.follow("Changed", func(s editor.State) {
		if strings.Contains(strings.Join(s.Tasks[0].Reports, " "), "writing") {
			typing()
		}
	})
	d.showDiff()
	if !strings.Contains(d.cart.Text(), typedAbove) {
		testenv.Program{}.Fatalf("the typing was lost:\n%s", d.cart.Text())
	}
	fmt.Println()
	plain.print("Your lines are still there, and the change has its own lenses:")
	cyan.print(strings.Join(d.cart.At("range items").Lenses().Titles(), " | "))
}

func (d demo) tests() {
	heading("4. Type a new function, leave it unsaved, and click Tests.")
	d.cart.Append(discount)
	yellow.print(discount[1:] + "\n")
	route := d.Script(testing()...)
	d.click("Tests", "Discount")
	d.follow("passed", func(s editor.State) {
		for _, p := range s.Prompts {
			if p.Open {
				yellow.print(p.Message + "\nYou pick: Always allow")
				d.Answer(p, "Always allow")
			}
		}
	})
	outputs := d.AwaitRequest(route, len(testing())-1).Results
	for _, run := range []struct{ which, output string }{{"first", outputs[2]}, {"second", outputs[4]}} {
		plain.print("\nThe " + run.which + " run:")
		faint.print(run.output)
	}
	d.showDiff()
}

// click runs a function's lens, and drops what earlier tasks have shown.
func (d demo) click(title, function string) {
	d.Forget()
	d.cart.At(function + "(").Lenses().Click(title)
}

// follow prints a task's progress until it ends, which must be with the words. react sees each state on the way.
func (d demo) follow(words string, react func(editor.State)) {
	printed := 0
	end := d.Await("the task to end", func(s editor.State) bool {
		if len(s.Tasks) == 0 {
			return false
		}
		for _, report := range s.Tasks[0].Reports[printed:] {
			faint.print("… " + report)
		}
		printed = len(s.Tasks[0].Reports)
		react(s)
		return s.Tasks[0].Ended
	}).Tasks[0].End
	if !strings.Contains(end, words) {
		testenv.Program{}.Fatalf("%s", end)
	}
	green.print("✓ " + strings.ReplaceAll(end, ". ", ".\n  "))
}

// showDiff prints the server's own diff of the latest change.
func (d demo) showDiff() {
	d.Run("diff")
	printDiff(d.AwaitShown("@@"))
}
