package scratch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"opencode-lsp/internal/workspace"
)

// Unshare replaces the links to the user's packages with copies. An installer
// would write through them: pip does, when it upgrades a package.
func (c *Copy) Unshare(ctx context.Context) error {
	type shared struct{ from, to string }
	var links []shared
	var size int64
	for folder, m := range c.mirrors {
		top := workspace.Resolve(c.original(folder))
		for dir := range m.copies {
			entries, _ := os.ReadDir(dir) // a command may have removed it
			for _, entry := range entries {
				to := filepath.Join(dir, entry.Name())
				from := linkTarget(to)
				if _, isUsers := workspace.Rel(top, from); isUsers && workspace.Resolve(dir) == dir {
					links, size = append(links, shared{from, to}), size+sizeOf(from)
				}
			}
		}
	}
	if size > MaxSize {
		return fmt.Errorf("the installed packages are too large to copy for an install (over %d GB); ask the user to run it", MaxSize>>30)
	}
	return each(ctx, len(links), func(i int) error {
		from, to := links[i].from, links[i].to
		if info := stampOf(from); info.mode.IsRegular() {
			f, err := os.Open(from)
			if err != nil {
				return err
			}
			defer func() { _ = f.Close() }()
			return create(to, info.mode.Perm(), "", f)
		}
		if err := os.Remove(to); err != nil {
			return err
		}
		if err := os.CopyFS(to, os.DirFS(from)); err != nil {
			return errors.Join(err, link(from, to)) // rather than half a package
		}
		return nil
	})
}

func sizeOf(path string) (size int64) {
	_ = filepath.WalkDir(path, func(path string, _ fs.DirEntry, _ error) error {
		size += stampOf(path).size
		return nil
	})
	return size
}
