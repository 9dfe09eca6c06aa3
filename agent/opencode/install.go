package opencode

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"opencode-lsp/internal/xslices"
)

// InstallCommand implements agent.Installer. It picks the first of OpenCode's documented ways that needs no administrator.
func (c *Client) InstallCommand(ctx context.Context) ([]string, error) {
	c.readShell(ctx)
	if npm, ok := c.program("npm"); ok && (runtime.GOOS == "windows" || isWritable(filepath.Dir(npm))) {
		return []string{npm, "install", "-g", "@opencode/cli"}, nil
	}
	if brew, ok := c.program("brew"); ok {
		return []string{brew, "install", "anomalyco/tap/opencode-v2"}, nil
	}
	_, downloads := c.program("curl")
	if bash, ok := c.program("bash"); ok && downloads {
		return []string{bash, "-o", "pipefail", "-c", "curl -fsSL https://opencode.ai/v2/install | bash"}, nil
	}
	return nil, errors.New("There is no npm, Homebrew or curl to install OpenCode with; see https://opencode.ai for other ways.")
}

func isWritable(dir string) bool {
	file, err := os.CreateTemp(dir, ".opencode-lsp-")
	return err == nil && errors.Join(file.Close(), os.Remove(file.Name())) == nil
}

// Install implements agent.Installer.
func (c *Client) Install(ctx context.Context, command []string) error {
	if offered, err := c.InstallCommand(ctx); err != nil || !slices.Equal(command, offered) {
		return errors.New("The way to install OpenCode has changed since it was shown; try again.")
	}
	cmd := exec.Command(command[0], command[1:]...)
	c.inHome(cmd)
	out, err := runToEnd(ctx, cmd, true)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("Installing OpenCode failed (%s); run the command in a terminal to see why.", quote(reasonIn(out)))
	}
	c.readShell(ctx) // the installer may have added to the profile's PATH
	if _, err := c.search(ctx); err != nil {
		return errors.New("The installer ended well, but left no opencode on PATH or in its usual folder; run the command in a terminal to see where it went, and set opencodePath to that.")
	}
	return nil
}

// reasonIn returns the first line that speaks of an error, or else the last.
func reasonIn(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if line, ok := xslices.First(lines, func(line string) bool { return strings.Contains(strings.ToLower(line), "error") }); ok {
		return line
	}
	return lines[len(lines)-1]
}
