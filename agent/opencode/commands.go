package opencode

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// Commands returns the user's OpenCode commands for the workspace at root: the
// project's, then their own. It only reads files, since asking OpenCode would
// run the project's plugins. A file that cannot be read is OpenCode's to report.
func Commands(root string) []agent.Command {
	var all []agent.Command
	add := func(found map[string]agent.Command) {
		for _, name := range slices.Sorted(maps.Keys(found)) {
			if !slices.ContainsFunc(all, func(c agent.Command) bool { return c.Name == name }) {
				all = append(all, agent.Command{Name: name, Description: strings.Join(strings.Fields(found[name].Description), " ")})
			}
		}
	}
	// Like OpenCode, look in each folder up to the top of the repository.
	for dir := root; filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		found := commandsInConfig(dir)
		maps.Copy(found, commandsInFolder(filepath.Join(dir, ".opencode")))
		add(found)
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			break
		}
	}
	if dir := config.Dir(); dir != "" {
		add(commandsInFolder(dir))
	}
	return all
}

// commandsInConfig returns by name the commands in dir's opencode.json(c).
func commandsInConfig(dir string) map[string]agent.Command {
	found := map[string]agent.Command{}
	for _, name := range []string{"opencode.json", "opencode.jsonc"} {
		var file struct { // 1.x says command, and 2.x either
			Command, Commands map[string]agent.Command
		}
		if content, err := config.ReadText(filepath.Join(dir, name)); err == nil && config.Unmarshal(content, &file) == nil {
			maps.Copy(found, file.Command)
			maps.Copy(found, file.Commands)
		}
	}
	return found
}

// commandsInFolder adds the Markdown files of one of OpenCode's config folders.
func commandsInFolder(dir string) map[string]agent.Command {
	found := commandsInConfig(dir)
	for _, folder := range []string{"command", "commands"} {
		folder = filepath.Join(dir, folder)
		// Links to files count, but not links to folders, which a project could point at the whole disk.
		_ = doublestar.GlobWalk(os.DirFS(folder), "**/*.md", func(path string, _ fs.DirEntry) error {
			if content, err := config.ReadText(filepath.Join(folder, path)); err == nil && content != "" {
				found[strings.TrimSuffix(path, ".md")] = agent.Command{Description: commandDescription(text.Plain(content))}
			}
			return nil
		}, doublestar.WithNoFollow())
	}
	return found
}

// splitFrontMatter returns a Markdown file's header, if it has one, and the rest.
func splitFrontMatter(markdown string) (header, body string) {
	first, rest, _ := strings.Cut(markdown, "\n")
	header, body, closed := strings.Cut(rest, "\n---")
	if strings.TrimSpace(first) != "---" || !closed {
		return "", markdown
	}
	return header, body
}

// commandDescription returns the description in a Markdown file's front matter.
func commandDescription(markdown string) string {
	header, _ := splitFrontMatter(markdown)
	var matter struct{ Description string }
	if yaml.Unmarshal([]byte(header), &matter) == nil {
		return matter.Description
	}
	// OpenCode also takes `description: Fix: the tests`, which is not YAML.
	_, rest, _ := strings.Cut("\n"+header, "\ndescription:")
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

// permitTemplate asks before a command whose text runs shell commands, since
// OpenCode runs those in the real project whatever the rules say.
func (conn *connection) permitTemplate(ctx context.Context, req agent.Request) error {
	templates, err := conn.protocol.templates(ctx, req.Dir, req.Command.Name)
	if err != nil {
		return err
	}
	var commands []string
	for _, template := range append(templates, "") { // the arguments alone too
		for _, command := range expansions(template, req.Command.Arguments) {
			if !slices.Contains(commands, command) {
				commands = append(commands, command)
			}
		}
	}
	if len(commands) == 0 {
		return nil
	}
	if err = errCannotAsk; req.Permit != nil {
		err = req.Permit(ctx, agent.Permission{Action: agent.ActionTemplate, Resources: commands})
	}
	if err != nil {
		return fmt.Errorf("The command /%s runs shell commands, which were not allowed (%s).", req.Command.Name, quote(err.Error()))
	}
	return nil
}

// expansions returns each !`command` in a template once its arguments are in
// place, where one may be made of both.
func expansions(template, arguments string) []string {
	words := regexp.MustCompile(`(?i)\[Image\s+\d+\]|"[^"]*"|'[^']*'|[^\s"']+`).FindAllString(arguments, -1)
	for i, word := range words {
		if word[0] == '"' || word[0] == '\'' {
			words[i] = word[1 : len(word)-1]
		}
	}
	placeholder := regexp.MustCompile(`\$(ARGUMENTS|[1-9]\d*)`)
	last := 0 // the highest position takes the rest of the words
	for _, found := range placeholder.FindAllString(template, -1) {
		n, _ := strconv.Atoi(found[1:])
		last = max(last, n)
	}
	if !placeholder.MatchString(template) {
		template += "\n\n$ARGUMENTS"
	}
	text := placeholder.ReplaceAllStringFunc(template, func(found string) string {
		switch n, _ := strconv.Atoi(found[1:]); {
		case n == 0:
			return arguments
		case n > len(words):
			return ""
		case n == last:
			return strings.Join(words[n-1:], " ")
		default:
			return words[n-1]
		}
	})
	return xslices.Map(regexp.MustCompile("!`([^`]+)`").FindAllStringSubmatch(text, -1), func(found []string) string { return found[1] })
}
