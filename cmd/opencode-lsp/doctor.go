package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/opencode"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/store"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check OpenCode, the model, the settings and the sandbox", Args: cobra.NoArgs,
		Long: `Checks the settings, OpenCode, its models and the sandbox for the project in this
folder, and says how to mend each fault. It starts OpenCode there, and
calls no model. It exits with 1 if a check fails.`,
	}
	asJSON := cmd.Flags().Bool("json", false, "print the checks as one JSON object")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return doctor(cmd.Context(), cmd.OutOrStdout(), *asJSON) }
	return cmd
}

// A checkup prints one line for each check, as it ends.
type checkup struct {
	out    io.Writer
	checks []check
	faults int
}

type check struct {
	Status  string `json:"status"`
	Subject string `json:"subject"`
	Message string `json:"message"`
}

func (c *checkup) print(mark, subject, finding string) {
	c.checks = append(c.checks, check{strings.ToLower(mark), subject, finding})
	fmt.Fprintf(c.out, "%-5s %-9s %s\n", mark, subject, finding)
}

func (c *checkup) ok(subject, finding string) { c.print("ok", subject, finding) }

func (c *checkup) fail(subject, finding string) {
	c.faults++
	c.print("FAIL", subject, finding)
}

// doctor checks what the server needs.
func doctor(ctx context.Context, stdout io.Writer, asJSON bool) exit {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	c := &checkup{out: stdout}
	if asJSON {
		c.out = io.Discard
		defer func() { printJSON(stdout, map[string]any{"ready": c.faults == 0, "checks": c.checks}) }()
	}
	c.ok("Server", "opencode-lsp "+version)
	if _, root, err := workingFolder(); err != nil {
		c.fail("Project", fmt.Sprintf("This folder cannot be used (%v): change to your project's.", err))
	} else {
		c.ok("Project", root)
		c.openCode(ctx, root, c.settings(root))
		c.commands(ctx, root)
	}
	if c.faults > 0 {
		fmt.Fprintln(c.out, "\nMend what failed, then run `opencode-lsp doctor` again.")
		return exitFailed
	}
	fmt.Fprintln(c.out, "\nReady. Settings made in your editor were not checked.")
	return exitOK
}

func (c *checkup) settings(root string) config.Settings {
	before := c.faults
	report := func(p config.Problem) { c.fail("Settings", p.String()) }
	settings := config.NewStore(prompt.Configurable(), report).Get(root)
	files := slices.DeleteFunc([]string{config.UserFile(), config.ProjectFile(root)}, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
	if c.faults == before {
		c.ok("Settings", cmp.Or(strings.Join(files, ", "), "the defaults; yours would go in "+config.UserFile()))
	}
	return settings
}

func (c *checkup) openCode(ctx context.Context, root string, settings config.Settings) {
	cache, err := store.Cache()
	if err == nil {
		err = cache.Make()
	}
	if err != nil {
		c.fail("Cache", fmt.Sprintf("Answers and proposals cannot be kept (%v): make your cache folder writable.", err))
		return
	}
	a := opencode.New(opencode.Options{Path: settings.OpenCodePath, URL: settings.OpenCodeURL, State: cache})
	defer a.Close()
	service := "running"
	info, err := a.Connect(ctx, func() { service = "started" })
	if err != nil {
		c.fail("OpenCode", err.Error())
		return
	}
	c.ok("OpenCode", strings.TrimSpace(fmt.Sprintf("%s (generation %s) %s", info.Version, info.Generation, info.Path)))
	if address, err := url.Parse(info.URL); err == nil { // the rest of a URL can hold a password
		service += " at " + address.Host
	}
	c.ok("Service", service)
	c.choices(ctx, a, root, settings)
	catalog, _ := a.Catalog(ctx, root) // if it fails, so have the choices
	for _, notice := range catalog.Notices {
		c.print("note", "OpenCode", notice)
	}
}

// commands says how the agent's commands are confined, and how to get the sandbox. To lack it is no fault.
func (c *checkup) commands(ctx context.Context, root string) {
	if err := sandbox.CheckVariable(); err != nil {
		c.print("note", "Commands", err.Error()+".")
	}
	cache, err := store.Cache()
	if err != nil {
		return // reported already
	}
	pool := scratch.NewPool(cache.Sub("scratch"))
	defer pool.Close()
	tree, err := pool.Take(ctx, root)
	if err != nil {
		c.fail("Commands", fmt.Sprintf("They cannot run (%v): make your cache folder writable.", err))
		return
	}
	defer tree.Release()
	level, why := tree.Level()
	if level == sandbox.Bubblewrap {
		c.ok("Commands", "run in a sandbox (bubblewrap): no network, no credentials, no writes to your files")
		return
	}
	limits, remedy := "with your rights and your network", ""
	if level == sandbox.Landlock {
		limits = "with your network; Landlock stops writes to your files"
	}
	switch {
	case errors.Is(why, sandbox.ErrNotInstalled), errors.Is(why, sandbox.ErrTooOld):
		remedy = " Install bubblewrap 0.11 or later, from your distribution or conda-forge."
	case errors.Is(why, sandbox.ErrTurnedOff):
		remedy = " Unset it."
	case !errors.Is(why, sandbox.ErrNotLinux):
		remedy = " It needs user namespaces, and overlays on the project and on your cache folder: see docs/sandbox.md."
	}
	c.print("note", "Commands", fmt.Sprintf("run in a copy of the project, %s. There is no sandbox, as %v.%s", limits, why, remedy))
}

// choices checks the overall choice, and each action's where that differs.
func (c *checkup) choices(ctx context.Context, a agent.Checker, root string, settings config.Settings) {
	for _, action := range append([]string{""}, slices.Sorted(maps.Keys(settings.Actions))...) {
		choice, label := settings.For(action), ""
		if action != "" {
			if choice == settings.Choice {
				continue
			}
			label = "actions." + action + ": "
		}
		model, err := a.Check(ctx, agent.Request{Dir: root, Model: choice.Model, Agent: choice.Agent, Variant: choice.Variant})
		if errors.Is(err, agent.ErrFreeTier) && choice.Model == "" {
			c.fail("Model", label+"Your default model is of the free tier. "+err.Error())
		} else if err != nil {
			c.fail("Model", label+err.Error())
		} else {
			c.ok("Model", label+cmp.Or(model, "OpenCode's default"))
		}
	}
}
