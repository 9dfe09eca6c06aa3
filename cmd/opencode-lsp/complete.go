package main

import (
	"maps"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent/opencode"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// Completion only reads files. To ask OpenCode for its lists would run the project's plugins at a press of Tab.

func settingsHere() (root string, s config.Settings) {
	_, root, _ = workingFolder() // with none, the user's own settings will do
	return root, config.NewStore(prompt.Configurable(), func(config.Problem) {}).Get(root)
}

// completeRun completes an action, and then a file.
func completeRun(_ *cobra.Command, words []string, _ string) (all []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(words) == 1 && words[0] != prompt.Commit && words[0] != continueAction {
		return nil, cobra.ShellCompDirectiveDefault
	} else if len(words) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	add := func(name, about string) {
		if isPlainWord(name) {
			all = append(all, cobra.CompletionWithDesc(name, printable(phrase.Line(about, 60))))
		}
	}
	root, settings := settingsHere()
	for _, a := range slices.Concat(prompt.Builtins, prompt.Own(settings)) {
		add(a.Name, a.Title)
	}
	add(continueAction, "Finish the latest task that was stopped")
	for _, c := range opencode.Commands(root) {
		add("/"+c.Name, c.Description)
	}
	return all, cobra.ShellCompDirectiveNoFileComp
}

// completeChoice completes the values that the settings have for one field of a choice.
func completeChoice(field func(config.Choice) string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		_, settings := settingsHere()
		values := []string{field(settings.Choice)}
		for action := range maps.Values(settings.Actions) {
			values = append(values, field(action.Choice))
		}
		slices.Sort(values)
		return xslices.Filter(slices.Compact(values), isPlainWord), cobra.ShellCompDirectiveNoFileComp
	}
}

// isPlainWord keeps from the shell any name that it might expand, since a project can supply names.
func isPlainWord(name string) bool {
	return regexp.MustCompile(`^[\pL\pN/][\pL\pN/._:@+-]*$`).MatchString(name)
}
