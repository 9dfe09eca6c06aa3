package project

import (
	"bufio"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Environ returns our environment without what would point git at another repository than the one
// it runs in, or give other commits the author of one, as when git itself started the editor.
func Environ() []string {
	names := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}
	if os.Getenv("GIT_INDEX_FILE") != "" { // or else they are the user's own
		names = append(names, "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
	}
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains(names, name)
	})
}

// gitCommand must be given only commands that read the index and objects. Those
// that look at working files (status, diff) run the repository's filters.
func gitCommand(ctx context.Context, root string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull}, args...)...)
	cmd.Dir = root
	// A partial clone would fetch a missing object, by a command that its config names.
	cmd.Env = append(Environ(), "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	return cmd
}

func git(ctx context.Context, root string, args ...string) (string, error) {
	return output(gitCommand(ctx, root, args...), "")
}

// output runs git on an input.
func output(cmd *exec.Cmd, input string) (string, error) {
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		reason, _, _ := strings.Cut(strings.TrimPrefix(string(exit.Stderr), "fatal: "), "\n")
		if err = fmt.Errorf("git says: %s", reason); reason == "" && exit.ExitCode() == 1 {
			err = nil // its way to say that it found nothing
		}
	}
	return string(out), err
}

// Tracked returns the names of the files under dir that git tracks; with no repository, none.
func Tracked(ctx context.Context, dir string) []string {
	out, _ := git(ctx, dir, "ls-files", "-z")
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// A Blob is a file's content in a commit.
type Blob struct {
	Path string
	ID   string
	Size int

	repository string
}

// Is reports whether the blob holds exactly content.
func (b Blob) Is(content string) bool {
	return len(content) == b.Size && b.holds(strings.NewReader(content))
}

// IsFile reports whether the blob holds exactly the bytes of a file, which may be large.
func (b Blob) IsFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(b.Size) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	same := b.holds(file)
	return file.Close() == nil && same
}

func (b Blob) holds(content io.Reader) bool {
	hash := sha1.New()
	if len(b.ID) == 2*sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", b.Size)
	_, err := io.Copy(hash, content)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == b.ID
}

// A Commit is what was last committed under a folder, with its submodules.
type Commit struct {
	Blobs []Blob // the regular files
	// Others are the paths that have no text to compare: symlinks, submodules
	// that are not checked out, and files that a sparse checkout leaves out.
	Others map[string]bool

	visited map[string]bool // folders, each with a last slash
}

// Head returns the last commit, which is empty if there is none. A repository
// among the entries that the commit does not know of is taken at its own last one.
func Head(ctx context.Context, root string, entries []Entry) (Commit, error) {
	c := Commit{Others: map[string]bool{}, visited: map[string]bool{}}
	if err := c.read(ctx, root, "", "HEAD"); err != nil {
		return c, err
	}
	for _, e := range entries {
		for end, r := range e.Path {
			if prefix := e.Path[:end+1]; r == '/' && !c.visited[prefix] {
				if c.visited[prefix] = true; isTop(filepath.Join(root, prefix)) {
					_ = c.read(ctx, root, prefix, "HEAD") // if it is broken, its files are new
				}
			}
		}
	}
	return c, ctx.Err()
}

// read adds the repository at prefix as of the first of the revisions that it has.
func (c *Commit) read(ctx context.Context, root, prefix string, revisions ...string) error {
	dir := filepath.Join(root, prefix)
	c.visited[prefix] = true
	index, err := git(ctx, dir, "ls-files", "-z", "-t")
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(index, "\x00") {
		if path, sparse := strings.CutPrefix(line, "S "); sparse {
			c.Others[prefix+path] = true
		}
	}
	at := slices.IndexFunc(revisions, func(revision string) bool {
		commit, _ := git(ctx, dir, "rev-parse", "--quiet", "--verify", revision+"^{commit}")
		return commit != ""
	})
	if at < 0 {
		return ctx.Err()
	}
	tree, err := git(ctx, dir, "ls-tree", "-r", "-z", "-l", revisions[at])
	for line := range strings.SplitSeq(tree, "\x00") {
		about, path, _ := strings.Cut(line, "\t")
		switch fields, path := strings.Fields(about), prefix+path; { // mode, type, id, size
		case len(fields) != 4:
		case strings.HasPrefix(fields[0], "100") && !c.Others[path]:
			size, _ := strconv.Atoi(fields[3])
			c.Blobs = append(c.Blobs, Blob{Path: path, ID: fields[2], Size: size, repository: dir})
		case fields[1] == "commit" && isTop(filepath.Join(root, path)):
			err = errors.Join(err, c.read(ctx, root, path+"/", fields[2], "HEAD"))
		default:
			c.Others[path] = true
		}
	}
	return err
}

// ReadBlobs gives each blob's content to use.
func ReadBlobs(ctx context.Context, blobs []Blob, use func(Blob, string)) error {
	groups := map[string][]Blob{}
	for _, b := range blobs {
		groups[b.repository] = append(groups[b.repository], b)
	}
	for _, repository := range slices.Sorted(maps.Keys(groups)) {
		if err := readBlobs(ctx, repository, groups[repository], use); err != nil {
			return err
		}
	}
	return nil
}

func readBlobs(ctx context.Context, root string, blobs []Blob, use func(Blob, string)) error {
	var ids strings.Builder
	for _, b := range blobs {
		ids.WriteString(b.ID + "\n")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := gitCommand(ctx, root, "cat-file", "--batch")
	cmd.Stdin = strings.NewReader(ids.String())
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	out := bufio.NewReader(pipe)
	for _, b := range blobs {
		content := make([]byte, b.Size+1)
		header, err := out.ReadString('\n')
		if err == nil && header == fmt.Sprintf("%s blob %d\n", b.ID, b.Size) {
			if _, err = io.ReadFull(out, content); err == nil {
				use(b, string(content[:b.Size]))
				continue
			}
		}
		stop()
		_ = cmd.Wait() // killed just now
		return fmt.Errorf("git does not have the committed text of %s", b.Path)
	}
	return cmd.Wait()
}
