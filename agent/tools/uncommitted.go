package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// maxDiffSize keeps a review's prompt within what most models take.
const maxDiffSize = 200 << 10

// maxPointerSize is the limit of Git LFS on the text that it commits in place of a file.
const maxPointerSize = 1024

// Uncommitted returns a unified diff from git's HEAD to the buffers over the disk, with new files and
// submodules; "" if nothing differs. Its last lines name the changed files that it leaves out. It asks nothing.
func Uncommitted(ctx context.Context, g *policy.Gate, rules agent.Rules, ws workspace.Files) (string, error) {
	const failed = "The uncommitted changes cannot be listed (%w); select some code to review instead."
	entries, err := project.Walk(ctx, g.Root)
	if err != nil {
		return "", fmt.Errorf(failed, err)
	}
	head, err := project.Head(ctx, g.Root, entries)
	if err != nil {
		return "", fmt.Errorf(failed, err)
	}
	g.NoteSymlinks(entries)
	d := differ{gate: g, rules: rules, ws: ws, diffs: map[string]string{}, notes: map[string][]string{}}
	added := newFiles(ctx, g.Root, entries, ws, head.Others)
	blobs := slices.DeleteFunc(head.Blobs, func(b project.Blob) bool {
		delete(added, b.Path)
		return !d.mayDiffer(b)
	})
	err = project.ReadBlobs(ctx, blobs, func(b project.Blob, raw string) {
		if !strings.HasPrefix(raw, "version https://git-lfs.") {
			d.add(b.Path, "a/"+b.Path, raw)
		}
	})
	if err != nil {
		return "", fmt.Errorf(failed, err)
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		d.add(name, noFile, "")
	}
	if binary := d.notes[noteBinary]; len(d.diffs) == 0 && len(d.notes) == 1 && binary != nil {
		return "", fmt.Errorf("Only binary files have uncommitted changes (%s); select the code that you mean.", phrase.List(binary))
	}
	return d.String(), ctx.Err()
}

// newFiles returns the files and buffers that git would add, if they were not committed.
func newFiles(ctx context.Context, root string, entries []project.Entry, ws workspace.Files, others map[string]bool) map[string]bool {
	names := map[string]bool{}
	if project.Disowned(ctx, root) {
		return names
	}
	for _, e := range entries {
		if !e.Ignored && e.Type.IsRegular() {
			names[e.Path] = true
		}
	}
	var unlisted []string
	for _, open := range ws.OpenPaths() {
		if name, inside := workspace.Rel(root, open); inside && !names[name] && !project.HasPart(name, ".git") {
			names[name], unlisted = true, append(unlisted, name)
		}
	}
	ignored := project.Ignored(ctx, root, unlisted)
	maps.DeleteFunc(names, func(name string, _ bool) bool {
		for name != "." && !ignored[name] && !others[name] {
			name = path.Dir(name)
		}
		return name != "."
	})
	return names
}

const noFile = "/dev/null"

// What the last lines of a diff say of some files.
const (
	noteSensitive  = "Left out as sensitive"
	noteSize       = "Left out for size"
	noteBinary     = "Left out as binary"
	noteUnreadable = "Left out as unreadable"
)

type differ struct {
	gate  *policy.Gate
	rules agent.Rules
	ws    workspace.Files
	diffs map[string]string
	size  int
	notes map[string][]string // the names of files, by what is said of them
}

func (d *differ) note(what, name string) { d.notes[what] = append(d.notes[what], name) }

// read takes a file that is now a folder or a symlink, or behind one, for gone, as git does.
func (d *differ) read(name string) (workspace.Decoded, error) {
	at := filepath.Join(d.gate.Root, name)
	if workspace.Resolve(at) != at {
		return workspace.Decoded{}, fs.ErrNotExist
	}
	now, err := workspace.ReadDecoded(at, func(path string) (string, error) {
		f, err := d.ws.Read(path)
		return f.Text, err
	})
	if errors.Is(err, workspace.ErrNotText) || errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	return now, err
}

// mayDiffer reports whether a committed file has to be compared. It notes a changed one that cannot be.
func (d *differ) mayDiffer(b project.Blob) bool {
	now, err := d.read(b.Path)
	switch {
	case err == nil && b.Is(now.Text):
		return false
	case (err == nil || errors.Is(err, fs.ErrNotExist)) && b.Size <= workspace.MaxFileSize:
		return true
	case b.IsFile(filepath.Join(d.gate.Root, b.Path)):
		return false
	case b.Size < maxPointerSize:
		return true // it may stand for a file in Git LFS
	}
	d.leaveOut(b.Path, cmp.Or(err, workspace.ErrTooLarge))
	return false
}

func (d *differ) leaveOut(name string, err error) {
	switch {
	case errors.Is(err, workspace.ErrBinary):
		d.note(noteBinary, name)
	case errors.Is(err, workspace.ErrTooLarge), errors.Is(err, fs.ErrNotExist):
		d.note(noteSize, name)
	default:
		d.note(noteUnreadable, name)
	}
}

func (d *differ) add(name, beforeName, raw string) {
	before, errBefore := workspace.Decode(raw)
	after, err := d.read(name)
	afterName := "b/" + name
	if errors.Is(err, fs.ErrNotExist) {
		afterName, err = noFile, nil
	}
	if err := cmp.Or(err, errBefore); err != nil {
		d.leaveOut(name, err)
		return
	} else if before.Text == after.Text {
		return
	}
	if !d.gate.Admits(d.rules, name, d.gate.IsSecret(name, before.Text, false) || d.gate.IsSecret(name, after.Text, false)) {
		d.note(noteSensitive, name)
	} else if diff := text.Unified(beforeName, afterName, before.Text, after.Text); d.size+len(diff) > maxDiffSize {
		d.note(noteSize, name)
	} else {
		d.diffs[name], d.size = diff, d.size+len(diff)
		if encoding := cmp.Or(after.Encoding, before.Encoding); encoding != "" {
			d.note("Not UTF-8, and shown as "+encoding, name)
		}
	}
}

func (d *differ) String() string {
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.diffs)) {
		out.WriteString(d.diffs[name])
	}
	for _, what := range slices.Sorted(maps.Keys(d.notes)) {
		out.WriteString("\n" + what + ": " + phrase.List(slices.Sorted(slices.Values(d.notes[what]))) + "\n")
	}
	return out.String()
}

// LeftOut returns the last lines of one of Uncommitted's diffs that name the files which it lacks.
func LeftOut(diff string) (lines []string) {
	for line := range strings.Lines(diff) {
		if strings.HasPrefix(line, "Left out ") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}
