package project

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/workspace"
)

// A Repository is where git keeps a work tree's data.
type Repository struct {
	Top    string // of the work tree
	Dir    string // holds its HEAD and index
	Common string // holds the objects, references and config; Dir, unless it is a linked work tree
}

// OpenRepository asks git about the work tree at top.
func OpenRepository(ctx context.Context, top string) (Repository, error) {
	out, err := git(ctx, top, "rev-parse", "--git-dir", "--git-common-dir")
	dir, common, _ := strings.Cut(strings.TrimSpace(out), "\n")
	return Repository{Top: top, Dir: workspace.ResolveIn(top, dir), Common: workspace.ResolveIn(top, common)}, err
}

// A Bookmark is how much of a history has been read. The zero one is none of it.
type Bookmark struct{ tips []string }

// History calls use with each object that is staged or reachable, but for those
// from before since, and with a path that it has had; a commit has none.
func (r Repository) History(ctx context.Context, since Bookmark, use func(id, path string)) (Bookmark, error) {
	tips, err := git(ctx, r.Top, "rev-parse", "--all")
	if err != nil {
		return since, err
	}
	cmd := gitCommand(ctx, r.Top, "rev-list", "--objects", "--all", "--reflog", "--indexed-objects", "--missing=allow-any", "--ignore-missing", "--stdin")
	var known strings.Builder
	for _, tip := range since.tips {
		known.WriteString("^" + tip + "\n")
	}
	cmd.Stdin = strings.NewReader(known.String())
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return since, err
	}
	for lines := bufio.NewReader(pipe); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return Bookmark{strings.Fields(tips)}, cmd.Wait()
		}
		id, path, _ := strings.Cut(line[:len(line)-1], " ")
		use(id, path)
	}
}

// texts returns the ids that the files at some paths would have as objects, or "" for what is no regular file.
func (r Repository) texts(ctx context.Context, paths []string) ([]string, error) {
	ids := make([]string, len(paths))
	var files []int
	var names strings.Builder
	for i, path := range paths {
		if info, err := os.Lstat(filepath.Join(r.Top, path)); err == nil && info.Mode().IsRegular() && info.Mode()&0o400 != 0 &&
			info.Size() > 0 && info.Size() <= workspace.MaxFileSize && !strings.Contains(path, "\n") {
			files = append(files, i)
			names.WriteString("./" + path + "\n")
		}
	}
	if files == nil {
		return ids, nil
	}
	out, err := output(gitCommand(ctx, r.Top, "hash-object", "--no-filters", "--stdin-paths"), names.String())
	for i, id := range strings.Fields(out) {
		ids[files[i]] = id
	}
	return ids, err
}

// Stored returns those of some files that are in the index, or whose present text is among the objects.
func (r Repository) Stored(ctx context.Context, paths []string) (stored []string, err error) {
	if len(paths) == 0 {
		return nil, nil
	}
	ids, err := r.texts(ctx, paths)
	kinds, errKinds := output(gitCommand(ctx, r.Top, "cat-file", "--batch-check"), strings.Join(ids, "\n")+"\n")
	index, errIndex := git(ctx, r.Top, "ls-files", "-z")
	tracked, lines := strings.Split(strings.TrimSuffix(index, "\x00"), "\x00"), strings.Split(kinds, "\n")
	for i, path := range paths {
		if _, isTracked := slices.BinarySearch(tracked, path); isTracked || i < len(lines) && strings.Contains(lines[i], " blob ") {
			stored = append(stored, path)
		}
	}
	return stored, cmp.Or(err, errKinds, errIndex)
}

// Pack adds the history after since to the folder of objects at to, without the
// text of the withheld paths.
func (r Repository) Pack(ctx context.Context, since Bookmark, to string, withheld map[string]bool) (Bookmark, error) {
	var objects []string
	var suspects strings.Builder
	now, err := r.History(ctx, since, func(id, path string) {
		if objects = append(objects, id+" "+path+"\n"); withheld[path] {
			suspects.WriteString(id + "\n")
		}
	})
	// History gives an object only one of its paths, so the index is asked for the present ones.
	index, errIndex := git(ctx, r.Top, "ls-files", "-z", "--stage")
	for line := range strings.SplitSeq(index, "\x00") {
		if about, path, _ := strings.Cut(line, "\t"); withheld[path] {
			suspects.WriteString(strings.Fields(about)[1] + "\n")
		}
	}
	present, errTexts := r.texts(ctx, slices.Collect(maps.Keys(withheld)))
	kinds, errKinds := output(gitCommand(ctx, r.Top, "cat-file", "--batch-check"), suspects.String()+strings.Join(present, "\n")+"\n")
	if err := cmp.Or(err, errIndex, errTexts, errKinds, os.MkdirAll(filepath.Join(to, "pack"), 0o700)); err != nil {
		return since, err
	}
	secret := map[string]bool{}
	for line := range strings.Lines(kinds) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[1] == "blob" && fields[2] != "0" {
			secret[fields[0]] = true
		}
	}
	objects = slices.DeleteFunc(objects, func(line string) bool { return secret[line[:strings.IndexByte(line, ' ')]] })
	// Git writes a pack among the objects first, so the user's are only an alternate here.
	cmd := gitCommand(ctx, r.Top, "pack-objects", "--quiet", "--window=0", filepath.Join(to, "pack", "pack"))
	cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+to, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+filepath.Join(r.Common, "objects"))
	_, err = output(cmd, strings.Join(objects, ""))
	return now, err
}

// CopyIndex writes to a file an index by which git does not miss the absent files.
func (r Repository) CopyIndex(ctx context.Context, to string, absent map[string]bool) error {
	from := filepath.Join(r.Dir, "index")
	info, err := os.Stat(from)
	if errors.Is(err, os.ErrNotExist) {
		return nil // nothing was ever added
	}
	data, errRead := os.ReadFile(from)
	if err := cmp.Or(err, errRead, os.WriteFile(to, data, 0o600)); err != nil {
		return err
	}
	if len(absent) > 0 {
		index, err := git(ctx, r.Top, "ls-files", "-z")
		tracked := slices.DeleteFunc(strings.Split(index, "\x00"), func(name string) bool { return !absent[name] })
		// Away from the work tree, git finds no file to run the repository's filters on.
		cmd := gitCommand(ctx, filepath.Dir(to), "--git-dir", r.Dir, "--work-tree", ".", "update-index", "--skip-worktree", "-z", "--stdin")
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+to)
		if _, errUpdate := output(cmd, strings.Join(tracked, "\x00")); cmp.Or(err, errUpdate) != nil {
			return cmp.Or(err, errUpdate)
		}
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime()) // git trusts what is older than its index
}
