package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/usage"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
)

func usageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "usage", Short: "Print tokens and cost for today and this month", Args: cobra.NoArgs,
		Long: "Prints tokens and cost for today and this month, by model, and what is left of any\nquota. The figures are OpenCode's own.",
	}
	asJSON := cmd.Flags().Bool("json", false, "print the figures as one JSON object")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := printUsage(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), *asJSON); err != nil {
			return failed(cmd.ErrOrStderr(), err)
		}
		return nil
	}
	return cmd
}

// printUsage prints what the status page says of usage.
func printUsage(ctx context.Context, stdout, stderr io.Writer, asJSON bool) error {
	opts, err := engineOptions()
	if err != nil {
		return err
	}
	_, root, err := workingFolder()
	if err != nil {
		return err
	}
	settings := config.NewStore(prompt.Configurable(), func(p config.Problem) { fmt.Fprintln(stderr, p) }).Get(root)
	a := opts.Driver.New(settings.OpenCodePath, settings.OpenCodeURL)
	defer a.Close()
	if asJSON {
		return printFigures(ctx, stdout, stderr, a.(agent.Meter), root)
	}
	page, err := usage.Report(ctx, a.(agent.Meter), root, time.Now())
	fmt.Fprint(stdout, page)
	return err
}

func printFigures(ctx context.Context, stdout, stderr io.Writer, meter agent.Meter, root string) error {
	type object = map[string]any
	periods, err := usage.Spending(ctx, meter, root, time.Now())
	if err != nil {
		return err
	}
	byModel := func(period agent.Spending) object {
		models := object{}
		for model, u := range period.Models {
			models[model] = object{"input": u.Input, "cached": u.Cached, "output": u.Output, "cost": u.Cost}
		}
		return models
	}
	known, err := usage.Quotas(ctx, meter, root)
	if err != nil {
		fmt.Fprintln(stderr, "The quota is not known:", err)
	}
	quotas := []object{}
	for _, q := range known {
		quotas = append(quotas, object{"name": q.Name, "used": q.Used, "resets": q.Resets})
	}
	printJSON(stdout, object{"today": byModel(periods[0]), "month": byModel(periods[1]), "allProjects": !periods[0].OnlyDir, "quotas": quotas})
	return nil
}
