package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"opencode-lsp/actions/prompt"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/xslices"
)

// continueAction takes up a stopped task, unless the user has an action of that name.
const continueAction = "continue"

// severities are those of a review's findings, the gravest first.
var severities = []string{"error", "warning", "info"}

// runArguments are those of the run subcommand.
type runArguments struct {
	write, amend, json, sandboxed bool
	choice                        config.Choice
	failOn                        string

	name        string
	action      prompt.Action
	known       bool // the name is an action's; otherwise the engine refuses it
	continues   bool
	piped       bool // stdin has the output to fix
	file        string
	whole       bool
	first, last int
	instruction string
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "run ACTION [FILE[:LINE[-LINE]]] [instruction]", Short: "Run one action, and print its answer or its diff",
		Long: `Runs one action, and prints its answer or its diff. No file changes without --write.

ACTION is one of ` + strings.Join(prompt.Names(), ", ") + `,
one of your own actions, or /NAME for an OpenCode command. The action continue
finishes the latest task that was stopped.

FILE alone means all of it, and one LINE means the definition around that line.
With no FILE, agent works on the project, review on the uncommitted changes, and
fix on the errors that are piped into it.

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 the result is held back,
4 the review has findings (with --fail-on), 130 interrupted.`,
		Example: `  opencode-lsp run explain cart.go:12
  opencode-lsp run edit cart.go:12-20 "handle nil" --write
  opencode-lsp run tests cart.go --allow-sandboxed | git apply
  go vet ./... 2>&1 | opencode-lsp run fix --write
  opencode-lsp run review --fail-on error
  opencode-lsp run commit`,
		ValidArgsFunction: completeRun,
	}
	var a runArguments
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&a.write, "write", false, "change the files, rather than print a diff")
	flags.BoolVar(&a.json, "json", false, "print the outcome as one JSON object")
	flags.StringVar(&a.choice.Model, "model", "", "use this `provider/model`")
	flags.StringVar(&a.choice.Variant, "variant", "", "use the model's variant of this `name`")
	flags.StringVar(&a.choice.Agent, "agent", "", "use the OpenCode agent of this `name`, and its rules")
	flags.BoolVar(&a.sandboxed, "allow-sandboxed", false, "run shell commands unasked, if they run in the sandbox")
	flags.StringVar(&a.failOn, "fail-on", "", "review: exit with 4 from this `severity` up: error, warning or info")
	flags.BoolVar(&a.amend, "amend", false, "commit: describe the last commit with what is staged")
	// This fails only for a flag that is not there.
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(severities, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("model", completeChoice(func(c config.Choice) string { return c.Model }))
	_ = cmd.RegisterFlagCompletionFunc("agent", completeChoice(func(c config.Choice) string { return c.Agent }))
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		for _, name := range []string{"model", "variant", "agent", "fail-on"} { // a script's unset variable must not lift a restriction
			if value, _ := flags.GetString(name); flags.Changed(name) && (value == "" || strings.HasPrefix(value, "--") || strings.HasPrefix(value, shield)) {
				return fmt.Errorf("--%s needs a value", name)
			}
		}
		if len(words) == 0 {
			return errors.New("run needs an action")
		}
		return run(cmd.Context(), a, xslices.Map(words, func(word string) string { return strings.TrimPrefix(word, shield) }))
	}
	return cmd
}

// shield is in no real argument.
const shield = "\x00"

// shieldDashes keeps words of an instruction, such as "-1", from being read as short flags. run has only -h.
func shieldDashes(args []string) []string {
	if args[0] != "run" {
		return args
	}
	return xslices.Map(args, func(arg string) string {
		if strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && arg != "-h" {
			return shield + arg
		}
		return arg
	})
}

// wantsJSON is for arguments that could not be parsed.
func wantsJSON(args []string) bool {
	end := slices.Index(append(slices.Clip(args), "--"), "--")
	return slices.Contains(args[:end], "--json")
}

// parse takes in the words that are not flags, and checks that the flags suit the action.
func (a *runArguments) parse(settings config.Settings, words []string, piped bool) error {
	a.name, words = words[0], words[1:]
	a.action, a.known = prompt.Lookup(settings, a.name)
	a.continues = !a.known && a.name == continueAction
	commits := a.action.Lane == prompt.CommitLane
	provider, model, _ := strings.Cut(a.choice.Model, "/")
	switch {
	case a.amend && !commits || a.write && commits:
		return errors.New("only commit takes --amend, and it takes no --write")
	case a.choice.Model != "" && (provider == "" || model == ""):
		return errors.New("--model takes provider/model, as `opencode models` lists them")
	case a.failOn != "" && !slices.Contains(severities, a.failOn):
		return errors.New("--fail-on takes error, warning or info")
	case a.failOn != "" && !a.action.Has(prompt.FindingTool) && !a.continues:
		return errors.New("only review takes --fail-on")
	case a.continues && len(words) > 0:
		return errors.New("continue takes no place and no instruction")
	case a.continues:
		a.action, _ = prompt.Builtin(prompt.FullAgent)
		return nil
	case !a.known:
		return nil
	}
	if len(words) > 0 && !commits && a.takePlace(words, piped) {
		words = words[1:]
	}
	a.instruction, a.piped = strings.Join(words, " "), a.name == "fix" && a.file == "" && piped
	switch {
	case a.whole && len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !isFile(word) }):
		return errors.New("run takes one file at a time, and an instruction can name more as @FILE")
	case a.file != "", a.piped, a.placeless():
		return nil
	case a.name == "fix":
		return errors.New("fix needs a compiler's output piped in, or a place, as FILE, FILE:LINE or FILE:LINE-LINE")
	}
	return fmt.Errorf("%s needs a place, as FILE, FILE:LINE or FILE:LINE-LINE", a.name)
}

// placeless reports whether the action can do without a file.
func (a *runArguments) placeless() bool {
	return a.action.Command != "" || slices.Contains([]string{prompt.FullAgent, "review", prompt.Commit, continueAction}, a.name)
}

// takePlace reports whether the first word is a place rather than the start of the instruction, and takes it in if so.
func (a *runArguments) takePlace(words []string, piped bool) bool {
	word := words[0]
	lines := regexp.MustCompile(`^(.+):(\d{1,9})(?:-(\d{1,9}))?$`).FindStringSubmatch(word)
	if lines != nil && (isFile(lines[1]) || !isFile(word) && prompt.Mentions(word) == nil) { // an instruction may end in "@file:12"
		a.file = lines[1]
		a.first, _ = strconv.Atoi(lines[2]) // the pattern has let only digits through
		if a.last = a.first; lines[3] != "" {
			a.last, _ = strconv.Atoi(lines[3])
		}
		return true
	}
	switch {
	case a.action.Command != "": // a file is its argument
	case a.name == prompt.FullAgent: // as the first of many words, it is part of a sentence
		a.whole = isFile(word) && len(words) == 2
	case a.placeless(), a.name == "fix" && piped:
		a.whole = isFile(word)
	default:
		a.whole = isFile(word) || !strings.Contains(word, " ") // then it is a slip, to be told as one
	}
	if a.whole {
		a.file = word
	}
	return a.whole
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// failsOn reports whether a finding of some severity fails the run.
func (a *runArguments) failsOn(severity string) bool {
	return slices.Contains(severities[:slices.Index(severities, a.failOn)+1], severity)
}
