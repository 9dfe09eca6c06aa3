package scratch

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A Change is what a command did to one of the project's files.
type Change struct {
	Path             string // relative, with forward slashes
	From             string // the file that a created one was moved from, and whose text Base is
	Base, Text       string // before and after, as an editor would hold them
	Created, Deleted bool
	Err              error // why it cannot join a draft
}

var errBaseLost = errors.New("it changed on disk while the command ran; run the command again")

// Collect returns, in order, what changed in the copy since Sync, but for build
// output. The next Sync undoes each change that its View does not show.
func (c *Copy) Collect(ctx context.Context) ([]Change, error) {
	touched, err := c.touched(ctx)
	if err != nil {
		return nil, err
	}
	added, ignored, err := c.added(ctx)
	if err != nil {
		return nil, err
	}
	for _, rel := range added {
		c.files[rel] = &file{output: c.isOutput(rel)}
	}
	var changes []Change
	var arrivals []arrival
	size, deletes, before := 0, false, map[string]stamp{}
	for _, rel := range slices.Sorted(slices.Values(append(touched, added...))) {
		f := c.files[rel]
		before[rel] = f.stamp
		if now := stampOf(c.path(rel)); now.mode.IsRegular() && now != (stamp{}) && (f.ignored || f.output || f.stamp == stamp{}) {
			arrivals = append(arrivals, arrival{rel, now})
		}
		if f.ignored || f.output {
			f.stamp, f.output = stampOf(c.path(rel)), true
		} else if len(changes) > workspace.MaxDraftFiles || size > workspace.MaxDraftSize {
			f.stamp, f.stale = stampOf(c.path(rel)), true
		} else if change, changed := c.compare(rel, f); changed {
			changes, size, deletes = append(changes, change), size+len(change.Text), deletes || change.Deleted
		}
	}
	began := stampOf(c.clock()).modified
	arrivals = append(arrivals, c.inside(ctx, ignored, deletes)...)
	changes = c.pair(changes, before, slices.Clone(arrivals), began)
	c.leftOut = nil
	for _, a := range arrivals {
		if f := c.files[a.path]; (f == nil || f.output) && a.stamp.isSince(began) && isSource(a.path) && !c.isInstalled(a.path) {
			c.leftOut = append(c.leftOut, a.path)
		}
	}
	if err := errors.Join(ctx.Err(), c.settle()); err != nil {
		return nil, err
	}
	c.checked = time.Now()
	if len(changes) > workspace.MaxDraftFiles || size > workspace.MaxDraftSize {
		return nil, workspace.ErrDraftFull
	}
	return changes, nil
}

// LeftOut returns, in order, the files that look like source but that the last
// Collect took for build output.
func (c *Copy) LeftOut() []string { return slices.Sorted(slices.Values(c.leftOut)) }

func isSource(rel string) bool {
	const extensions = " go rs c h cc cpp hpp cs java kt scala swift m py rb php lua ex exs hs ml zig dart js jsx mjs cjs ts tsx vue svelte sh sql proto md toml yaml yml "
	return strings.Contains(extensions, " "+strings.TrimPrefix(path.Ext(rel), ".")+" ")
}

// text returns a file of the copy as an editor would hold it.
func (c *Copy) text(rel string) (string, error) {
	at := c.path(rel)
	if workspace.Resolve(at) != at {
		return "", workspace.ErrNotText
	}
	raw, err := workspace.ReadDisk(at)
	return text.Plain(c.unmask(raw)), err
}

// compare returns the change to a file, and notes what the file now is.
func (c *Copy) compare(rel string, f *file) (Change, bool) {
	was, at := *f, c.path(rel)
	f.stamp, f.stale = stampOf(at), true
	change := Change{Path: rel, Created: was.stamp == stamp{}, Deleted: f.stamp == stamp{} || f.stamp.mode.IsDir()}
	if !change.Deleted {
		if change.Text, change.Err = c.text(rel); change.Err != nil && change.Created {
			f.output = true // such as a compiled program
			return change, false
		}
	}
	if !change.Created && change.Err == nil {
		change.Base, change.Err = c.base(rel, was)
	}
	if change.Err != nil {
		return change, change.Deleted || !sameBytes(at, c.original(rel))
	}
	if change.Deleted {
		return change, !change.Created
	}
	if f.stale = was.stale; !change.Created && change.Text == change.Base {
		return change, false
	}
	f.source = source{text: change.Text, isText: true}
	return change, true
}

// base returns the text that a file had in the copy before the command.
func (c *Copy) base(rel string, f file) (string, error) {
	if f.source.isText {
		return f.source.text, nil
	}
	if !f.source.stamp.mode.IsRegular() {
		return "", workspace.ErrNotText
	}
	raw, err := workspace.ReadDisk(c.original(rel))
	if stampOf(c.original(rel)) != f.source.stamp {
		err = errBaseLost
	}
	return text.Plain(raw), err
}

// sameBytes reports whether two small files are equal, as after a touch or a chmod.
func sameBytes(a, b string) bool {
	var contents []string
	for _, path := range []string{a, b} {
		if info := stampOf(path); !info.mode.IsRegular() || info.size > workspace.MaxFileSize {
			return false
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return false
		}
		contents = append(contents, string(data))
	}
	return contents[0] == contents[1]
}

// toolFolders hold what tools install or remember.
var toolFolders = []string{"node_modules", ".venv", "venv", "__pycache__", "*.egg-info", ".*cache", ".nyc_output", ".next", ".gradle", ".tox", "CMakeFiles"}

// isOutput knows the usual build output of a project whose .gitignore does not.
// A folder that the project itself has is never output, whatever its name.
func (c *Copy) isOutput(rel string) bool {
	for dir := path.Dir(rel); dir != "." && stampOf(c.original(dir)) == (stamp{}); dir = path.Dir(dir) {
		if name := path.Base(dir); project.Matches(name, toolFolders...) || project.Matches(name, "dist", "build", "target", "out", "obj", "coverage", "htmlcov") {
			return true
		}
	}
	return project.Matches(path.Base(rel), "*.log", "*.out", "*.prof", "*.tsbuildinfo", ".*cache", ".coverage", "coverage.xml", "lcov.info")
}

// unmask returns s with the copy's path changed to the project's.
func (c *Copy) unmask(s string) string { return strings.ReplaceAll(s, c.dir, c.root) }
