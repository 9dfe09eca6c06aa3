package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// maxDiffSize keeps a review's prompt within what most models take.
const maxDiffSize = 200 << 10

// Uncommitted returns a unified diff from git's HEAD to the buffers over the
// disk, new files included; "" if nothing differs. Its last lines name the
// changed files that it leaves out. It asks nothing, and skips binary files.
func Uncommitted(ctx context.Context, g *policy.Gate, rules agent.Rules, ws workspace.Files) (string, error) {
	const failed = "The uncommitted changes cannot be listed (%w); select some code to review instead."
	head, err := project.Head(ctx, g.Root)
	if err != nil {
		return "", fmt.Errorf(failed, err)
	}
	entries, err := project.Walk(ctx, g.Root)
	if err != nil {
		return "", fmt.Errorf(failed, err)
	}
	g.NoteSymlinks(entries)
	d := differ{gate: g, rules: rules, ws: ws, diffs: map[string]string{}}
	added := newFiles(g.Root, entries, ws, head.Others)
	blobs := slices.DeleteFunc(head.Blobs, func(b project.Blob) bool {
		delete(added, b.Path)
		now, err := d.read(b.Path)
		return b.Size > workspace.MaxFileSize || err == nil && b.Is(now) || err != nil && !errors.Is(err, fs.ErrNotExist)
	})
	err = project.ReadBlobs(ctx, blobs, func(b project.Blob, raw string) {
		if workspace.IsText(raw) && !strings.HasPrefix(raw, "version https://git-lfs.") {
			d.add(b.Path, "a/"+b.Path, text.Plain(raw))
		}
	})
	if err != nil {
		return "", fmt.Errorf(failed, err)
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		d.add(name, noFile, "")
	}
	return d.String(), ctx.Err()
}

// newFiles returns the files and buffers that git would add, if they were not committed.
func newFiles(root string, entries []project.Entry, ws workspace.Files, others map[string]bool) map[string]bool {
	names, excluded := map[string]bool{}, maps.Clone(others)
	for _, e := range entries {
		if e.Ignored || !e.Type.IsRegular() {
			excluded[e.Path] = true
		} else {
			names[e.Path] = true
		}
	}
	for _, open := range ws.OpenPaths() {
		if name, inside := workspace.Rel(root, open); inside && !project.HasPart(name, ".git") {
			names[name] = true
		}
	}
	maps.DeleteFunc(names, func(name string, _ bool) bool {
		for name != "." && !excluded[name] {
			name = path.Dir(name)
		}
		return name != "."
	})
	return names
}

const noFile = "/dev/null"

type differ struct {
	gate              *policy.Gate
	rules             agent.Rules
	ws                workspace.Files
	diffs             map[string]string
	size              int
	withheld, skipped []string
}

// read takes a file that is now a symlink, or behind one, for gone, as git does.
func (d *differ) read(name string) (string, error) {
	at := filepath.Join(d.gate.Root, name)
	if workspace.Resolve(at) != at {
		return "", fs.ErrNotExist
	}
	f, err := d.ws.Read(at)
	return f.Text, err
}

func (d *differ) add(name, beforeName, before string) {
	after, err := d.read(name)
	afterName := "b/" + name
	if errors.Is(err, fs.ErrNotExist) {
		afterName = noFile
	}
	if before == after || err != nil && afterName != noFile {
		return
	}
	if !d.gate.Admits(d.rules, name, project.HoldsKey(before) || project.HoldsKey(after)) {
		d.withheld = append(d.withheld, name)
	} else if diff := text.Unified(beforeName, afterName, before, after); d.size+len(diff) > maxDiffSize {
		d.skipped = append(d.skipped, name)
	} else {
		d.diffs[name], d.size = diff, d.size+len(diff)
	}
}

func (d *differ) String() string {
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.diffs)) {
		out.WriteString(d.diffs[name])
	}
	if slices.Sort(d.withheld); d.withheld != nil {
		out.WriteString("\nLeft out as sensitive: " + phrase.List(d.withheld) + "\n")
	}
	if slices.Sort(d.skipped); d.skipped != nil {
		out.WriteString("\nLeft out for size: " + phrase.List(d.skipped) + "\n")
	}
	return out.String()
}
