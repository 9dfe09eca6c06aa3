// Package history reads the changes that real commits have made, to play them in tests and benchmarks.
package history

import (
	"fmt"
	"iter"
	"os/exec"
	"path"
	"strings"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// maxFile is the size in bytes of the largest file that is played.
const maxFile = 512 << 10

// A Revision is what one commit did to one file.
type Revision struct{ Commit, Name, Before, After string }

func git(repo string, args ...string) (string, error) {
	out, err := exec.Command("git", append([]string{"-C", repo, "-c", "core.quotePath=false"}, args...)...).Output()
	if err != nil {
		return "", fmt.Errorf("git %s in %s: %w", args[0], repo, err)
	}
	return string(out), nil
}

// Of returns the text files that a repository's commits have modified, latest first, and a few from each commit.
func Of(repo string) (iter.Seq[Revision], error) {
	const filesPerCommit = 4
	log, err := git(repo, "log", "--no-merges", "--no-renames", "--diff-filter=M", "--raw", "--no-abbrev", "--format=%h", "--max-count=5000")
	return func(yield func(Revision) bool) {
		commit, files := "", 0
		for line := range strings.Lines(log) {
			header, name, isFile := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
			if !isFile && header != "" {
				commit, files = header[:min(len(header), 10)], 0
			}
			fields := strings.Fields(header)
			if files++; !isFile || files > filesPerCommit+2 || !strings.HasPrefix(fields[1], "100") {
				continue
			}
			before, beforeErr := git(repo, "cat-file", "blob", fields[2])
			after, afterErr := git(repo, "cat-file", "blob", fields[3])
			r := Revision{commit, path.Base(name), text.Plain(before), text.Plain(after)}
			if beforeErr == nil && afterErr == nil && len(before+after) < 2*maxFile && workspace.IsText(before+after) && !strings.Contains(r.Before+r.After, "\r") && !yield(r) {
				return
			}
		}
	}, err
}
