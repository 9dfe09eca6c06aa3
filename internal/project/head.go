package project

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fsnotify/fsnotify"

	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A Committed file is a blob with its mode. The zero value is a file that the commit lacks.
type Committed struct {
	Blob
	Mode string
}

// Key differs whenever the file does.
func (c Committed) Key() string { return c.Mode + ":" + c.ID }

// InHead returns what the last commit of its repository has of each absolute path.
func InHead(ctx context.Context, paths []string) (map[string]Committed, error) {
	const atOnce = 100 // names on one command line, which Windows limits to 32 KB
	names, found := map[string][]string{}, map[string]Committed{}
	for _, path := range xslices.SortedSet(paths) {
		if top, ok := workspace.Repository(path); ok {
			name, _ := workspace.Rel(top, path)
			names[top] = append(names[top], name)
		}
	}
	for top, all := range names {
		for some := range slices.Chunk(all, atOnce) {
			tree, err := git(ctx, top, append([]string{"--literal-pathspecs", "ls-tree", "-z", "-l", "HEAD", "--"}, some...)...)
			if err != nil {
				if commit, failed := git(ctx, top, "rev-parse", "--quiet", "--verify", "HEAD"); commit != "" || failed != nil {
					return nil, err
				}
			}
			for line := range strings.SplitSeq(tree, "\x00") {
				about, name, _ := strings.Cut(line, "\t")
				if fields := strings.Fields(about); len(fields) == 4 && fields[1] == "blob" { // mode, type, id, size
					size, _ := strconv.Atoi(fields[3])
					found[filepath.Join(top, name)] = Committed{Blob{Path: name, ID: fields[2], Size: size, repository: top}, fields[0]}
				}
			}
		}
	}
	return found, nil
}

// WatchHead calls moved once it is watching, and whenever git may have committed, stashed or
// checked something out in a work tree, until ctx ends. It does nothing while git does nothing.
func WatchHead(ctx context.Context, top string, moved func()) (err error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, watcher.Close()) }()
	dir := workspace.GitDir(top)
	if err := watcher.Add(dir); err != nil {
		return err
	}
	for _, name := range []string{"logs", "reftable"} {
		_ = watcher.Add(filepath.Join(dir, name)) // a repository has at most one of them
	}
	for moved(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Errors: // events were lost
			moved()
		case event := <-watcher.Events:
			// git holds HEAD.lock while it moves the branch too.
			if name := filepath.Base(event.Name); strings.Contains(name, "HEAD") || name == "tables.list" {
				moved()
			}
		}
	}
}
