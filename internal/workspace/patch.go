package workspace

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"opencode-lsp/internal/text"
)

// Unified prints changes to text as one diff, with paths relative to root.
func Unified(root string, changes []Change) string {
	var b strings.Builder
	for _, c := range changes {
		name, _ := Rel(root, c.Path)
		before, after := quoted("a/"+name), quoted("b/"+name)
		if c.Created {
			before = "/dev/null"
		}
		if c.Deleted {
			after = "/dev/null"
		}
		b.WriteString(text.Unified(before, after, c.Base, c.Text))
	}
	return b.String()
}

// Patch prints changes so that `git apply` and `patch -p1`, run in dir, both make
// exactly those. If no patch can, the error says why, and the text is only for reading.
func Patch(root, dir string, changes []Change) (string, error) {
	// Below the top, git reads the paths of its own format from the top, and
	// skips in silence what is not under dir. Only a plain diff is read alike by both.
	for _, c := range changes {
		name, inProject := Rel(root, c.Path)
		_, inDir := Rel(dir, c.Path)
		newMode := c.Mode != 0 && (c.Created || c.OldMode != 0)
		if i := RenameSource(changes, c); i >= 0 && dir == root {
			newMode = c.Mode != changes[i].Mode
		}
		var err error
		switch {
		case !inProject:
			err = fmt.Errorf("%s is outside the project; use --write", name)
		case newMode && !slices.Contains([]fs.FileMode{0o644, 0o664, 0o755, 0o775}, c.Mode),
			c.OldMode != 0 && (c.Mode^c.OldMode)&0o100 == 0:
			err = fmt.Errorf("git cannot give %s the mode %o; use --write", name, c.Mode)
		case dir == root:
		case !inDir, newMode && (c.OldMode != 0 || c.Mode&0o100 != 0), c.Base == "" && c.Text == "":
			err = fmt.Errorf("the change to %s cannot be applied from this folder; run in %s, or use --write", name, root)
		}
		if err != nil {
			return gitDiff(root, changes), err
		}
	}
	if dir != root {
		return Unified(dir, changes), nil
	}
	return gitDiff(root, changes), nil
}

// gitDiff is Unified with git's headers, which can also tell of renames, modes and empty files.
func gitDiff(root string, changes []Change) string {
	var b strings.Builder
	for _, c := range changes {
		if c.Deleted && slices.ContainsFunc(changes, func(t Change) bool { return t.Created && t.From == c.Path }) {
			continue
		}
		to, _ := Rel(root, c.Path)
		from := to
		if i := RenameSource(changes, c); i >= 0 {
			from, _ = Rel(root, c.From)
			c.Created, c.Base, c.OldMode = false, changes[i].Base, changes[i].Mode
		}
		before, after := quoted("a/"+from), quoted("b/"+to)
		fmt.Fprintf(&b, "diff --git %s %s\n", before, after)
		switch mode := cmp.Or(c.Mode, 0o644); {
		case c.Created:
			before = "/dev/null"
			fmt.Fprintf(&b, "new file mode 100%03o\n", mode)
		case c.Deleted:
			after = "/dev/null"
			fmt.Fprintf(&b, "deleted file mode 100%03o\n", mode)
			if c.Base == "" { // without the id of git's empty file, patch takes this for a creation in reverse
				b.WriteString("index e69de29..0000000\n")
			}
		case c.OldMode != 0 && c.OldMode != mode:
			fmt.Fprintf(&b, "old mode 100%03o\nnew mode 100%03o\n", c.OldMode, mode)
		}
		if from != to {
			fmt.Fprintf(&b, "rename from %s\nrename to %s\n", quoted(from), quoted(to))
		}
		b.WriteString(text.Unified(before, after, c.Base, c.Text))
	}
	return b.String()
}

// RenameSource returns the index of the deletion that c is the other half of, or -1.
func RenameSource(changes []Change, c Change) int {
	return slices.IndexFunc(changes, func(s Change) bool { return c.Created && s.Deleted && s.Path == c.From })
}

// quoted writes a name as a C string if a space or the like would end it early.
func quoted(name string) string {
	var b strings.Builder
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			b.Write([]byte{'\\', c})
		case c < ' ' || c == 0x7f:
			fmt.Fprintf(&b, `\%03o`, c)
		default:
			b.WriteByte(c)
		}
	}
	if b.Len() == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + b.String() + `"`
}
