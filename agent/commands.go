package agent

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"opencode-lsp/internal/config"
	"opencode-lsp/internal/text"
)

// Commands returns the user's OpenCode commands for the workspace at root: the
// project's, then their own. It only reads files, since asking OpenCode would
// run the project's plugins. A file that cannot be read is OpenCode's to report.
func Commands(root string) []Command {
	var all []Command
	seen := map[string]bool{}
	add := func(found map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(found)) {
			if !seen[name] {
				seen[name] = true
				all = append(all, Command{Name: name, Description: strings.Join(strings.Fields(found[name]), " ")})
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

// commandsInConfig returns the descriptions, by name, of the commands in dir's opencode.json(c).
func commandsInConfig(dir string) map[string]string {
	found := map[string]string{}
	for _, name := range []string{"opencode.json", "opencode.jsonc"} {
		var file struct { // 1.x says command, and 2.x either
			Command, Commands map[string]struct{ Description string }
		}
		if content, err := config.ReadText(filepath.Join(dir, name)); err != nil || config.Unmarshal(content, &file) != nil {
			continue
		}
		for name, c := range file.Command {
			found[name] = c.Description
		}
		for name, c := range file.Commands {
			found[name] = c.Description
		}
	}
	return found
}

// commandsInFolder adds the Markdown files of one of OpenCode's config folders.
func commandsInFolder(dir string) map[string]string {
	found := commandsInConfig(dir)
	for _, folder := range []string{"command", "commands"} {
		folder = filepath.Join(dir, folder)
		// Links to files count, but not links to folders, which a project could point at the whole disk.
		_ = doublestar.GlobWalk(os.DirFS(folder), "**/*.md", func(path string, _ fs.DirEntry) error {
			if content, err := config.ReadText(filepath.Join(folder, path)); err == nil && content != "" {
				found[strings.TrimSuffix(path, ".md")] = commandDescription(text.Plain(content))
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
