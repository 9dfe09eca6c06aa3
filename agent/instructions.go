package agent

import (
	"path/filepath"
	"strings"
)

// Instructions say which files of instructions, such as AGENTS.md, OpenCode's own read tool adds
// to what it reads. It sends each once in a session. Those in the workspace's root and above are
// in every system prompt already.
type Instructions struct {
	Names         []string // in each folder, the first of these that exists counts
	Before, After string   // what surrounds them in a tool's result
}

// Files returns those that apply to the file at path in the workspace dir, nearest first.
// All paths are absolute. The file itself is never among them.
func (in Instructions) Files(dir, path string, exists func(path string) bool) (files []string) {
	for folder := filepath.Dir(path); ; folder = filepath.Dir(folder) {
		if rel, err := filepath.Rel(dir, folder); err != nil || rel == "." || !filepath.IsLocal(rel) {
			return files
		}
		for _, name := range in.Names {
			if file := filepath.Join(folder, name); exists(file) {
				if file != path {
					files = append(files, file)
				}
				break
			}
		}
	}
}

// Format returns what to append to a tool's result or a prompt for some of those files, or "" for none.
func (in Instructions) Format(files []string, text func(path string) string) string {
	var sections []string
	for _, file := range files {
		if content := text(file); content != "" {
			sections = append(sections, "Instructions from: "+file+"\n"+content)
		}
	}
	if sections == nil {
		return ""
	}
	return "\n\n" + in.Before + strings.Join(sections, "\n\n") + in.After
}
