package project

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/workspace"
)

// A StagedFile is one that the next commit changes. The side that it lacks has no ID.
type StagedFile struct {
	Before, After         Blob
	BeforeMode, AfterMode string // as git spells them, such as 100644
}

// IsSubmodule reports whether a side is a commit rather than a text.
func (f StagedFile) IsSubmodule() bool { return f.BeforeMode == "160000" || f.AfterMode == "160000" }

// A NextCommit says how that is made.
type NextCommit struct {
	Amends bool // it replaces the last one
	Waits  bool // `git commit` is running, and waits for the message
}

// Staged returns what the next commit changes. It reads no working file.
func (r Repository) Staged(ctx context.Context, next NextCommit) (files []StagedFile, err error) {
	parent := "HEAD"
	if next.Amends {
		parent = "HEAD^"
	}
	base, err := git(ctx, r.Top, "rev-parse", "--quiet", "--verify", parent)
	if base == "" && err == nil { // a first commit
		base, err = git(ctx, r.Top, "hash-object", "-t", "tree", "--stdin")
	}
	if err != nil {
		return nil, err
	}
	cmd := gitCommand(ctx, r.Top, "diff-index", "--cached", "--raw", "-z", "--no-abbrev", "--find-renames",
		"--ita-invisible-in-index", "--ignore-submodules=none", strings.TrimSpace(base), "--")
	cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+r.commitIndex(next))
	raw, err := output(cmd, "")
	var ids strings.Builder
	for parts := strings.Split(raw, "\x00"); len(parts) > 2; parts = parts[2:] {
		about := strings.Fields(parts[0][1:]) // two modes, two ids and a status
		side := func(id string) Blob {
			if strings.Trim(id, "0") == "" {
				return Blob{Path: parts[1]}
			}
			ids.WriteString(id + "\n")
			return Blob{Path: parts[1], ID: id, repository: r.Top}
		}
		f := StagedFile{Before: side(about[2]), BeforeMode: about[0], AfterMode: about[1]}
		switch about[4][0] {
		case 'U':
			return nil, fmt.Errorf("%s has a conflict that is not resolved", parts[1])
		case 'R':
			parts = parts[1:]
		}
		f.After = side(about[3])
		files = append(files, f)
	}
	if err != nil || files == nil {
		return nil, err
	}
	listed, err := output(gitCommand(ctx, r.Top, "cat-file", "--batch-check"), ids.String())
	sizes := map[string]int{}
	for line := range strings.Lines(listed) {
		if fields := strings.Fields(line); len(fields) == 3 {
			sizes[fields[0]], _ = strconv.Atoi(fields[2])
		}
	}
	for i, f := range files {
		files[i].Before.Size, files[i].After.Size = sizes[f.Before.ID], sizes[f.After.ID]
	}
	return files, err
}

// commitIndex returns the index that the next commit is made from. While `git commit --all` waits for
// its message that is the lock file, and while `git commit FILE` waits it is one written after that.
// At any other time a lock file is some other command's, or left by a crash.
func (r Repository) commitIndex(next NextCommit) string {
	index := filepath.Join(r.Dir, "index")
	latest, err := os.Stat(index + ".lock")
	inHook := filepath.Dir(workspace.ResolveIn(r.Top, os.Getenv("GIT_INDEX_FILE"))) == r.Dir
	if err != nil || latest.Size() == 0 || !next.Waits && !inHook {
		return index
	}
	entries, _ := os.ReadDir(r.Dir) // the lock file has just been seen there
	for _, e := range entries {
		if info, err := e.Info(); err == nil && strings.HasPrefix(e.Name(), "next-index-") && !info.ModTime().Before(latest.ModTime()) {
			latest = info
		}
	}
	return filepath.Join(r.Dir, latest.Name())
}

// A LogEntry is a commit's message, and its author's date as git shows that in a commit buffer.
type LogEntry struct{ Date, Message string }

// Log returns the latest commits, newest first. A branch with no commit has none.
func (r Repository) Log(ctx context.Context, count int, merges bool) (entries []LogEntry, err error) {
	args := []string{"log", "-z", "--no-show-signature", "--encoding=UTF-8", "--date=default", "--format=%ad%n%B", "--max-count=" + strconv.Itoa(count)}
	if !merges {
		args = append(args, "--no-merges")
	}
	out, err := git(ctx, r.Top, append(args, "--ignore-missing", "HEAD", "--")...)
	for entry := range strings.SplitSeq(out, "\x00") {
		if date, message, found := strings.Cut(entry, "\n"); found {
			entries = append(entries, LogEntry{date, strings.TrimSpace(message)})
		}
	}
	return entries, err
}

// CommentPrefix returns the setting for what starts a comment in a commit message, which may be "auto".
func (r Repository) CommentPrefix(ctx context.Context) string {
	out, _ := git(ctx, r.Top, "config", "--get-regexp", `^core\.comment(char|string)$`) // the last one holds
	out = strings.TrimSuffix(out, "\n")
	_, prefix, _ := strings.Cut(out[strings.LastIndexByte(out, '\n')+1:], " ")
	return cmp.Or(prefix, "#")
}

// IsCommitMessage reports whether a path is of a file in which git has the user write a commit's message.
func IsCommitMessage(path string) bool {
	return filepath.IsAbs(path) && (filepath.Base(path) == "COMMIT_EDITMSG" || filepath.Base(path) == "MERGE_MSG")
}

// WorkTreeOf returns the top of the work tree whose HEAD is kept in dir. Where dir
// does not say, as after `git init --separate-git-dir`, it is looked for around some folders.
func WorkTreeOf(ctx context.Context, dir string, folders []string) (string, error) {
	candidates := []string{filepath.Dir(dir)}
	if link, err := workspace.ReadDisk(filepath.Join(dir, "gitdir")); err == nil { // a linked work tree's
		candidates = []string{filepath.Dir(workspace.ResolveIn(dir, strings.TrimSpace(link)))}
	} else if set, _ := git(ctx, dir, "config", "--file", "config", "core.worktree"); set != "" { // a submodule's
		candidates = []string{workspace.ResolveIn(dir, strings.TrimSpace(set))}
	}
	for _, folder := range append(candidates, folders...) {
		if top, found := workspace.Repository(folder); found {
			if r, err := OpenRepository(ctx, top); err == nil && r.Dir == dir {
				return top, nil
			}
		}
	}
	return "", phrase.Errorf("No work tree was found for %s; open the editor in the project.", dir)
}
