package change

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"opencode-lsp/actions/document"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/rewrite"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// rebase returns a file as it is now, and the change that c is to that text.
func (m *Manager) rebase(c workspace.Change) (document.Snapshot, workspace.Change, error) {
	file, err := m.Documents.Snapshot(c.Path)
	current, missing := file.Text.String(), errors.Is(err, fs.ErrNotExist)
	info, statErr := os.Stat(c.Path)
	switch {
	case c.Created && (missing || current == c.Text && errors.Is(statErr, fs.ErrNotExist)): // some editors keep a deleted file's buffer
		return file, c, nil
	case missing && c.Deleted, err == nil && c.Created && current == c.Text:
		return file, workspace.Change{Path: c.Path}, nil // already so
	case c.Created && file.Open && errors.Is(statErr, fs.ErrNotExist) && strings.TrimSpace(current) == "":
		// The user has opened it to look, and that buffer would not show a file written behind it.
		c.Created, c.Base, c.Revision = false, current, file.Revision
	case missing:
		return file, c, blocked("%s is gone", c.Path)
	case c.Created:
		return file, c, blocked("%s exists now", c.Path)
	case err != nil:
		return file, c, blocked("%s cannot be read (%v)", c.Path, err)
	case c.Deleted && current != c.Base:
		return file, c, blocked(youChanged+"%s, which it deletes", c.Path)
	case c.Deleted:
		return file, c, nil
	}
	merged, err := merge(file.Language, workspace.File{Text: current, Revision: file.Revision}, c)
	if err != nil {
		return file, c, err
	}
	if c.OldMode != 0 && statErr == nil && info.Mode().Perm() == c.Mode {
		c.OldMode = 0 // already so
	}
	if c.Like == "" && hasMixedLineEnds(file) {
		c.Like = file.Raw.String()
	}
	c.Base, c.Revision, c.Text = current, file.Revision, merged
	return file, c, nil
}

// merge follows what the user has done to a file since c.Base, and checks the text
// that comes of both. With an error, that text is only for a user who asks for it.
func merge(l *codelens.Language, now workspace.File, c workspace.Change) (string, error) {
	typed := text.Compare(c.Base, c.Revision, now.Text, now.Revision)
	merged, clean := typed.Merge(c.Text)
	switch {
	case merged == c.Text && clean, merged == now.Text && clean:
	case strays(l, now.Text, c, typed):
		return merged, blocked("the code that it changes has moved in %s", c.Path)
	case !clean:
		return merged, blocked(youChanged+"the same lines of %s", c.Path)
	case l.Breaks(now.Text, merged) != nil && l.Breaks(c.Base, c.Text) == nil, !l.Valid(merged) && l.Valid(now.Text) && l.Valid(c.Text):
		return merged, blocked("together with your change it would break the syntax of %s", c.Path)
	}
	return merged, nil
}

// strays reports whether a hunk would land in another definition than it was made
// in. One edit of the editor's can swap two, and then a diff takes each for the other.
func strays(l *codelens.Language, current string, c workspace.Change, typed text.Delta) bool {
	base, now := text.New(c.Base), text.New(current)
	was, is := codelens.NewIndex(l, c.Path, base), codelens.NewIndex(l, c.Path, now)
	defer was.Close()
	defer is.Close()
	header := func(index *codelens.Index, in *text.Text, at int) string {
		d, ok := index.Around(at)
		if !ok || at <= d.Span.Start || at >= d.Span.End {
			return ""
		}
		line := in.LineSpan(in.Line(d.NameSpan.Start))
		return in.Slice(line.Start, line.End+1)
	}
	return slices.ContainsFunc(text.Diff(c.Base, c.Text), func(e text.Edit) bool {
		meant, hit := header(was, base, e.Start), header(is, now, typed.Follow(e.Span).Start)
		return meant != "" && hit != "" && meant != hit && strings.Contains(current, meant) && strings.Contains(c.Base, hit)
	})
}

// combine returns changes that add to a file which another task has added to since
// began, as changes that keep both, and the paths of those files.
func (m *Manager) combine(changes []workspace.Change, began time.Time) (_ []workspace.Change, combined []string) {
	changes = slices.Clone(changes)
	for i, c := range changes {
		if c.Deleted || c.From != "" || began.IsZero() || !slices.ContainsFunc(m.history.all(), func(r *result) bool {
			return !r.proposed() && r.Time.After(began) && r.fileAt(c.Path) >= 0
		}) {
			continue
		}
		if file, _, err := m.rebase(c); err != nil && file.Text.Len() > 0 {
			if both, ok := rewrite.Combine(file.Language, c.Base, file.Text.String(), c.Text); ok {
				changes[i], combined = workspace.Change{Path: c.Path, Base: file.Text.String(), Revision: file.Revision, Text: both}, append(combined, c.Path)
			}
		}
	}
	return changes, combined
}

// blame returns an obstacle that names another task, if it is that one's change which conflicts and not the user's typing.
func (m *Manager) blame(o obstacle, from Origin, changes []workspace.Change) obstacle {
	c := xslices.Last(changes, func(c workspace.Change) bool { return c.Path == o.path })
	conflicts := func(with string) bool {
		_, err := merge(codelens.Detect(c.Path, ""), workspace.File{Text: with}, c)
		return c.Deleted && with != c.Base || !c.Deleted && err != nil
	}
	for _, r := range m.history.all() {
		if i := r.fileAt(c.Path); i >= 0 && !r.proposed() && r.Time.After(from.Began) {
			if f := r.Files[i]; !conflicts(f.Base) && conflicts(text.Apply(f.Base, f.edits(asIs)...)) {
				other := "another task (" + r.Title + ")"
				o.why = strings.NewReplacer(youChanged, other+" changed ", "your change", "the change of "+other).Replace(o.why)
				break
			}
		}
	}
	return o
}

// Doubt returns a reason to hold what a model has done with its tools, or "".
func Doubt(changes []workspace.Change) string {
	for _, c := range changes {
		if l := codelens.Detect(c.Path, ""); c.Created || c.Deleted {
			continue
		} else if doubt := rewrite.Check(l, c.Base, c.Text); doubt != nil {
			return blocked("the change to %s %s", c.Path, doubt.What).Error()
		} else if rewrite.Breaks(l, c.Base, c.Text) != nil {
			return blocked("it would break the syntax of %s", c.Path).Error()
		}
	}
	return ""
}
