package chat

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/symbols"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// maxCompletions is how many files, and how many symbols, one completion lists.
const maxCompletions = 100

// A Completion replaces Span with Label.
type Completion struct {
	Span          text.Span
	Label, Detail string
}

// Complete returns the mentions or commands that fit at a place in a conversation's document. It may read the disk.
func (m *Manager) Complete(ctx context.Context, doc document.Snapshot, offset int) []Completion {
	top, _, _ := split(doc.Text.String())
	_, root := m.At(doc.Path)
	return m.complete(ctx, cmp.Or(root, doc.Root), doc.Text.Slice(len(top)+len(divider), offset), offset)
}

// CompleteInput is Complete for the end of a message to a conversation, or to a new one.
func (m *Manager) CompleteInput(ctx context.Context, id, input string) []Completion {
	return m.complete(ctx, m.rootOf(id), input, len(input))
}

// complete takes a message so far, which ends at offset.
func (m *Manager) complete(ctx context.Context, root, input string, offset int) (found []Completion) {
	word := input[strings.LastIndexAny(input, " \t\n(")+1:]
	add := func(label, detail string) {
		found = append(found, Completion{text.Span{Start: offset - len(word), End: offset}, label, detail})
	}
	addIfMatches := func(label, detail string) {
		if strings.Contains(strings.ToLower(label), strings.ToLower(word[1:])) {
			add(label, detail)
		}
	}
	known := m.Backends.Known(root)
	switch {
	case strings.HasPrefix(word, "/") && strings.TrimSpace(input) == word:
		commands := map[string]string{}
		for _, c := range slices.Concat(known.Commands, known.Catalog.Commands) {
			commands["/"+c.Name] = c.Description
		}
		for name, c := range m.slashCommands() {
			if _, theirs := commands[name]; !theirs || !c.yields {
				commands[name] = c.description
			}
		}
		for _, name := range slices.Sorted(maps.Keys(commands)) {
			addIfMatches(name, commands[name])
		}
	case strings.HasPrefix(word, "@"):
		addIfMatches("@selection", "The latest selection")
		addIfMatches("@diagnostics", "The diagnostics at the latest selection")
		addIfMatches("@diff", "The uncommitted changes")
		addIfMatches("@staged", "The staged changes")
		addIfMatches("@buffers", "The open files")
		if m.HasDebugger() {
			addIfMatches("@debug", "Where your debug session is paused, with its variables")
		}
		if m.HasTerminal() {
			addIfMatches("@terminal", "The active terminal's latest commands, with their output")
		}
		addIfMatches("@agent", "Go on with all of the agent's tools")
		for _, p := range known.Catalog.Agents {
			addIfMatches("@agent:"+p.Name, phrase.Line(p.Description, 80))
		}
		for _, name := range m.matchingFiles(ctx, root, strings.TrimLeft(word, `@"`)) {
			switch {
			case strings.HasSuffix(name, "/"):
				add(prompt.MentionFile(name), "Folder")
			case workspace.HasImageName(name):
				add(prompt.MentionFile(name), "Image")
			default:
				add(prompt.MentionFile(name), "File; add :10-20 for lines")
			}
		}
		if len(word) > 1 && !m.Documents.Owns(root) {
			for _, s := range m.Symbols.Of(root, symbols.Source{}).Names(ctx, word[1:], maxCompletions) {
				add("@"+s.Name, "Declared in "+s.File)
			}
		}
	}
	return found
}

// matchingFiles returns a workspace's files whose names hold part, open ones first, and then the folders in whose own names it ends.
func (m *Manager) matchingFiles(ctx context.Context, root, part string) (found []string) {
	var open []string
	for _, path := range m.Documents.OpenPaths() {
		if name, inside := workspace.Rel(root, path); inside {
			open = append(open, name)
		}
	}
	lists, part := []*fileList{m.lists.of(ctx, m.Work, root, "")}, strings.ToLower(part)
	for _, folder := range m.Documents.AllFolders() {
		if _, inside := workspace.Rel(root, folder); !inside {
			lists = append(lists, m.lists.of(ctx, m.Work, folder, filepath.Base(folder)+"/"))
		}
	}
	var folders []string
	for _, list := range slices.Insert(lists, 0, newFileList(open)) {
		for i, lower := range list.lower {
			if len(found) < maxCompletions && strings.Contains(lower, part) && !slices.Contains(found, list.names[i]) {
				found = append(found, list.names[i])
			}
		}
	}
	for _, list := range lists {
		folders = append(folders, list.folders...)
	}
	return append(found, matchingFolders(folders, part)...)
}

// maxFolders is how many folders one completion lists.
const maxFolders = 20

func matchingFolders(folders []string, part string) (found []string) {
	for _, name := range folders {
		lower := strings.ToLower(name)
		at := strings.Index(lower, part)
		if at < 0 {
			continue
		}
		depth := strings.Count(lower[:at+max(0, len(part)-1)], "/") + 1
		if parts := strings.SplitAfterN(name, "/", depth+1); len(parts) > depth {
			if folder := strings.Join(parts[:depth], ""); !slices.Contains(found, folder) {
				if found = append(found, folder); len(found) == maxFolders {
					break
				}
			}
		}
	}
	return found
}
