package task

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// What the mention of a folder brings.
const (
	maxListed     = 500       // files, those nearest its top first
	maxFolderText = 100 << 10 // bytes of those, the smallest first
)

// A listed file is one of a mentioned folder's.
type listed struct {
	name string // in the folder
	size int64
	link bool
}

// mentionedFolder returns a folder's listing, and the text of the files that fit and take no question. A name that is no folder is only a word.
func (t *Task) mentionedFolder(ctx context.Context, rules agent.Rules, m prompt.Mention) ([]prompt.Attachment, error) {
	candidates := t.candidates(m.Name)
	i := slices.IndexFunc(candidates, workspace.IsFolder)
	if i < 0 {
		return nil, nil
	}
	given, root := candidates[i], t.Target.Root
	dir := workspace.Resolve(given)
	if _, inside := workspace.Rel(root, dir); !inside {
		if root = t.runner.Documents.RootOf(filepath.Join(dir, "a file in it")); !slices.Contains(t.runner.Documents.AllFolders(), root) {
			return t.leaveOut(m, "it is outside the workspace's folders")
		}
	}
	folder, _ := workspace.Rel(root, dir)
	if project.HasPart(folder, ".git") {
		return t.leaveOut(m, "it is in .git")
	}
	left := map[string]int{}
	files, err := listFolder(ctx, root, folder, left)
	if err != nil {
		return t.leaveOut(m, err.Error())
	}

	var lines []string
	var texts []prompt.Attachment
	readers, room, cut := readers{task: t, rules: rules}, maxFolderText, 0
	for _, file := range files {
		path, content, note := filepath.Join(dir, file.name), "", ""
		if file.link {
			note = " (a symlink; no text sent)"
		} else if file.size <= int64(room) {
			decoded, err := workspace.ReadDecoded(path, t.draft.Peek)
			if content = decoded.Text; err != nil {
				note = " (no text)"
			}
		}
		if !readers.all(ctx, path, func(g *policy.Gate, rules agent.Rules, _ string) bool {
			return g.Send(ctx, rules, filepath.Join(given, file.name), content) == nil
		}) {
			left["as secret, or by the rules"]++
			continue
		}
		if note == "" && max(int(file.size), len(content)) > room {
			note, cut = " (text left out for size)", cut+1
		} else if note == "" {
			name, _ := workspace.Rel(t.Target.Root, path)
			room, texts = room-len(content), append(texts, prompt.Attachment{Kind: "mention", Name: name, Path: path, Text: strings.TrimSuffix(content, "\n")})
		}
		lines = append(lines, file.name+note)
	}
	slices.Sort(lines)
	var notes []string
	if cut > 0 {
		notes = append(notes, fmt.Sprintf("The text of %s did not fit in %d KB.", phrase.Count(cut, "file"), maxFolderText>>10))
	}
	for _, why := range slices.Sorted(maps.Keys(left)) {
		notes = append(notes, fmt.Sprintf("Left out %s: %d.", why, left[why]))
	}
	if notes != nil {
		t.runner.Editor.Tell(editor.Info, "Not all of "+m.Name+" was sent. "+strings.Join(notes, " "))
	}
	listing := prompt.Attachment{Kind: "folder", Name: m.Name, Text: cmp.Or(strings.Join(append(lines, notes...), "\n"), "It has no files.")}
	return append([]prompt.Attachment{listing}, texts...), readers.err
}

// listFolder returns the files of a workspace's folder, the smallest first. It counts in left what it leaves out, by the reason.
func listFolder(ctx context.Context, root, folder string, left map[string]int) (files []listed, err error) {
	entries, err := project.Walk(ctx, root)
	for _, e := range entries {
		name, inside := project.Under(e.Path, folder)
		if _, holds := project.Under(folder, e.Path); holds && e.Ignored {
			return nil, phrase.Error("git ignores it")
		} else if inside && e.Ignored {
			left["as git ignores them"]++
		} else if inside {
			files = append(files, listed{name: name, link: e.Type&fs.ModeSymlink != 0})
		}
	}
	slices.SortFunc(files, func(a, b listed) int {
		return cmp.Or(strings.Count(a.name, "/")-strings.Count(b.name, "/"), strings.Compare(a.name, b.name))
	})
	if len(files) > maxListed {
		files, left[fmt.Sprintf("as only %d files are listed", maxListed)] = files[:maxListed], len(files)-maxListed
	}
	for i, file := range files {
		if info, err := os.Lstat(filepath.Join(root, folder, file.name)); err == nil {
			files[i].size = info.Size()
		}
	}
	slices.SortStableFunc(files, func(a, b listed) int { return cmp.Compare(a.size, b.size) })
	return files, err
}
