package scratch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A Change is what a command did to one of the project's files.
type Change struct {
	Path             string // its name
	From             string // the file that a created one was moved from, and whose text Base is
	Base, Text       string // before and after, as an editor would hold them
	Created, Deleted bool
	Mode             fs.FileMode // its permissions, if the command set them
	Err              error       // why it cannot join a draft
}

// An Outcome is what a command did to the tree. Its lists are in order.
type Outcome struct {
	Changes []Change
	LeftOut []string // look like source, but were taken for build output
	Private []string // installed packages and files outside the project, which differ for the rest of the task

	// By the file system's clock, and leaving build output aside:
	lastFile   int64 // when a file was last written, even with the text that it had
	lastFolder int64 // when a folder last gained or lost an entry
}

// Outdates reports whether a step may have run on other text than the command left.
// Equal text before and after the command proves nothing: a stash hides a change and brings it back.
func (o Outcome) Outdates(s Step) bool {
	return o.lastFile > s.ended || s.followed && o.lastFile == s.ended ||
		s.enclosed && o.lastFolder >= s.ended || // as by a file that came and went
		s.chained && o.lastFile > 0
}

var (
	errBaseLost = errors.New("it changed on disk while the command ran; run the command again")
	errLink     = errors.New("it is a symlink, and only text files can be changed")
)

// Collect returns what changed in the tree since Sync, but for build output.
// The next Sync undoes each change that its View does not show.
func (t *Tree) Collect(ctx context.Context) (o Outcome, err error) {
	touched, lastFolder, err := t.scan(ctx)
	if err != nil {
		return o, err
	}
	o.lastFolder = lastFolder
	var arrivals []arrival
	size, before := 0, map[string]stamp{}
	for _, rel := range touched {
		f, now := t.files[rel], stampOf(t.path(rel))
		before[rel] = f.stamp
		if now.mode.IsRegular() && now != (stamp{}) && (f.ignored || f.output || f.stamp == stamp{}) {
			arrivals = append(arrivals, arrival{rel, now})
		}
		if f.ignored || f.output {
			f.stamp, f.output = now, true
		} else if len(o.Changes) > workspace.MaxDraftFiles || size > workspace.MaxDraftSize {
			f.stamp, f.stale = now, true
		} else if change, changed := t.compare(rel, f); changed {
			o.Changes, size = append(o.Changes, change), size+len(change.Text)
		}
		if !f.output {
			o.lastFile = max(o.lastFile, t.touchedAt(rel))
		}
	}
	if o.Changes = t.pair(o.Changes, before, slices.Clone(arrivals)); len(o.Changes) > workspace.MaxDraftFiles || size > workspace.MaxDraftSize {
		return Outcome{}, workspace.ErrDraftFull
	}
	for i := range o.Changes {
		c := &o.Changes[i]
		if c.Path = t.name(c.Path); c.From != "" {
			c.From = t.name(c.From)
		}
	}
	for _, a := range arrivals {
		if t.files[a.path].output && project.IsSource(a.path) && !isInstalled(a.path) {
			o.LeftOut = append(o.LeftOut, t.name(a.path))
		}
	}
	o.Private, t.dirty = t.private(), ctx.Err() != nil
	return o, ctx.Err()
}

// touchedAt returns when a path last changed, or if it is gone, when the nearest folder above it did.
func (t *Tree) touchedAt(rel string) int64 {
	for rel != "." && stampOf(t.path(rel)) == (stamp{}) {
		rel = path.Dir(rel)
	}
	return stampOf(t.path(rel)).latest()
}

// private returns the packages' files that the task's commands have changed, and what they changed outside the project.
func (t *Tree) private() (names []string) {
	for rel, f := range t.files {
		if f.output && isPackage(rel) && !project.IsCache(rel) {
			names = append(names, t.name(rel))
		}
	}
	if t.layered() {
		names = append(names, t.box.Changed(t.named)...)
	}
	slices.Sort(names)
	return names
}

// text returns a file of the tree as an editor would hold it.
func (t *Tree) text(rel string) (string, error) {
	at := t.path(rel)
	if project.IsLink(at) || workspace.Resolve(at) != at {
		return "", errLink
	}
	raw, err := workspace.ReadDisk(at)
	return text.Plain(t.unmask(raw)), err
}

// compare returns the change to a file, and notes what the file now is.
func (t *Tree) compare(rel string, f *file) (Change, bool) {
	was, at := *f, t.path(rel)
	f.stamp, f.stale = stampOf(at), true
	change := Change{Path: rel, Created: was.stamp == stamp{}, Deleted: f.stamp == stamp{} || f.stamp.mode.IsDir()}
	if !change.Deleted {
		change.Mode = newMode(was.stamp, f.stamp)
		if change.Text, change.Err = t.text(rel); change.Err != nil && change.Created && isProgram(at) {
			f.output = true
			return change, false
		}
	}
	if !change.Created && change.Err == nil {
		change.Base, change.Err = t.base(rel, was)
	}
	if change.Err != nil {
		return change, change.Deleted || change.Mode != 0 || !isSame(at, t.original(rel))
	}
	if change.Deleted {
		return change, !change.Created
	}
	if f.stale = was.stale; !change.Created && change.Text == change.Base && change.Mode == 0 {
		return change, false
	}
	f.source = source{text: change.Text, mode: change.Mode, isText: true}
	return change, true
}

// newMode returns a file's permissions if they have changed, or those of a new one if it can be run.
func newMode(was, now stamp) fs.FileMode {
	if !now.mode.IsRegular() || was == (stamp{}) && now.mode&0o111 == 0 || was.mode.Perm() == now.mode.Perm() {
		return 0
	}
	return now.mode.Perm()
}

// base returns the text that a file had in the tree before the command.
func (t *Tree) base(rel string, f file) (string, error) {
	if f.source.isText {
		return f.source.text, nil
	}
	if !f.source.stamp.mode.IsRegular() {
		return "", errLink
	}
	raw, err := workspace.ReadDisk(t.original(rel))
	if stampOf(t.original(rel)) != f.source.stamp {
		err = errBaseLost
	}
	return text.Plain(raw), err
}

// isProgram reports whether a file is compiled: ELF, Mach-O or PE.
func isProgram(path string) bool {
	if workspace.Resolve(path) != path || !stampOf(path).mode.IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	head, _ := io.ReadAll(io.LimitReader(f, 4)) // one that cannot be read is none
	return slices.ContainsFunc([]string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "MZ"}, func(magic string) bool { return strings.HasPrefix(string(head), magic) })
}

// isSame reports whether two symlinks or small files are equal, as after a touch.
func isSame(a, b string) bool {
	if target, err := os.Readlink(a); err == nil {
		other, _ := os.Readlink(b)
		return target == other
	}
	var contents [2][]byte
	for i, path := range []string{a, b} {
		info := stampOf(path)
		if !info.mode.IsRegular() || info.size > workspace.MaxFileSize {
			return false
		}
		var err error
		if contents[i], err = os.ReadFile(path); err != nil {
			return false
		}
	}
	return bytes.Equal(contents[0], contents[1])
}
