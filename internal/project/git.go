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
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// Environ returns our environment without what would point git at another
// repository than the one it runs in, as when git itself started the editor.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}, name)
	})
}

// gitCommand must be given only commands that read the index and objects. Those
// that look at working files (status, diff) run the repository's filters.
func gitCommand(ctx context.Context, root string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor="}, args...)...)
	cmd.Dir = root
	// A partial clone would fetch a missing object, by a command that its config names.
	cmd.Env = append(Environ(), "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	return cmd
}

func git(ctx context.Context, root string, args ...string) (string, error) {
	out, err := gitCommand(ctx, root, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		reason, _, _ := strings.Cut(strings.TrimPrefix(string(exit.Stderr), "fatal: "), "\n")
		err = fmt.Errorf("git says: %s", reason)
	}
	return string(out), err
}

// A Blob is a file's content in a commit.
type Blob struct {
	Path string
	ID   string
	Size int
}

// Is reports whether the blob holds exactly content.
func (b Blob) Is(content string) bool {
	if b.Size != len(content) {
		return false
	}
	hash := sha256.New()
	if len(b.ID) == 2*sha1.Size {
		hash = sha1.New()
	}
	_, _ = fmt.Fprintf(hash, "blob %d\x00%s", len(content), content)
	return hex.EncodeToString(hash.Sum(nil)) == b.ID
}

// Head returns the regular files under root in the last commit, if there is one,
// and the paths whose content is not this repository's to compare: symlinks,
// submodules, and files that a sparse checkout leaves out.
func Head(ctx context.Context, root string) (blobs []Blob, others map[string]bool, err error) {
	index, err := git(ctx, root, "ls-files", "-z", "-t")
	if err != nil {
		return nil, nil, err
	}
	others = map[string]bool{}
	for line := range strings.SplitSeq(index, "\x00") {
		if path, sparse := strings.CutPrefix(line, "S "); sparse {
			others[path] = true
		}
	}
	if commit, _ := git(ctx, root, "rev-parse", "--quiet", "--verify", "HEAD"); commit == "" {
		return nil, others, ctx.Err()
	}
	tree, err := git(ctx, root, "ls-tree", "-r", "-z", "-l", "HEAD")
	for line := range strings.SplitSeq(tree, "\x00") {
		about, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about) // mode, type, id, size
		if len(fields) == 4 && strings.HasPrefix(fields[0], "100") && !others[path] {
			size, _ := strconv.Atoi(fields[3])
			blobs = append(blobs, Blob{Path: path, ID: fields[2], Size: size})
		} else if path != "" {
			others[path] = true
		}
	}
	return blobs, others, err
}

// ReadBlobs gives each blob's content to use, in order.
func ReadBlobs(ctx context.Context, root string, blobs []Blob, use func(Blob, string)) error {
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
