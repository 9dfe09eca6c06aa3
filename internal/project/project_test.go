package project_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/project/projecttest"
)

func list(t *testing.T, root string) []string {
	files, err := project.Files(t.Context(), root)
	require.NoError(t, err)
	return files
}

func TestFilesAreThoseThatGitLists(t *testing.T) {
	files := projecttest.Files{
		".gitignore":     "\uFEFF# caf\xe9\r\n*.log\r\n!keep.log\r\n/top\nbuild/\ndocs/**\n!docs/a.md\n**/gen/*.go\n*.py[cod]\n{a,b}\n\\#x\nspace\\ \ntrailing  \na/**/z\nf?o\n[!a]x.c",
		"sub/.gitignore": "!b.log\n/only\nd/e\n*\u00e9*",
		"link":           "-> sub",
	}
	for name := range strings.SplitSeq("a.log,keep.log,top,sub/top,build/x,sub/build/y,lib/build,docs/a.md,docs/b.md,docs/c/d,gen/a.go,sub/gen/a.go,gen/x/a.go,m.pyc,m.py,b,#x,space ,trailing,a/z,a/q/r/z,a/y,foo,ax.c,bx.c,sub/b.log,sub/c.log,sub/only,sub/s/only,sub/d/e,sub/s/d/e,sub/é.txt,日本 語.txt", ",") {
		files[name] = ""
	}
	root := projecttest.New(t, files)
	outside := list(t, root)
	agree := func(dir string) {
		want := strings.Split(strings.TrimSuffix(projecttest.Git(t, dir, "ls-files", "-zco", "--exclude-standard"), "\x00"), "\x00")
		slices.Sort(want)
		assert.Equal(t, want, list(t, dir))
	}
	projecttest.Git(t, root, "init", "-q")
	assert.Equal(t, outside, list(t, root))
	agree(root)
	projecttest.Write(t, root, projecttest.Files{".git/info/exclude": "m.py\n", "build/other": ""})
	projecttest.Git(t, root, "add", "-f", "a.log", "build/x")
	agree(root)
	agree(filepath.Join(root, "sub"))

	t.Setenv("PATH", "")
	assert.Equal(t, slices.DeleteFunc(outside, func(name string) bool { return name == "m.py" }), list(t, root))
}

func TestGitSaysWhatIsIgnored(t *testing.T) {
	main := projecttest.New(t, projecttest.Files{".gitignore": "[[:digit:]]*.txt\nSECRET.*\n*.log\n", "kept.log": "", "a": ""})
	projecttest.Git(t, main, "init", "-q")
	projecttest.Git(t, main, "add", "-f", "kept.log")
	projecttest.Commit(t, main)
	projecttest.Write(t, main, projecttest.Files{".git/info/exclude": "notes\n", "../global": "*.bak\n"})
	projecttest.Git(t, main, "config", "core.ignoreCase", "true")
	projecttest.Git(t, main, "config", "core.excludesFile", filepath.Join(main, "../global"))
	root := filepath.Join(filepath.Dir(main), "worktree")
	projecttest.Git(t, main, "worktree", "add", "-q", root)
	ignored := map[string]bool{"notes": true, "1.txt": true, "secret.yml": true, "a.bak": true, "d/x.log": true, "inner/own": true, ":(odd).log": true}
	files := projecttest.Files{"inner/.gitignore": "own\n", "inner/1.txt": "", "new": ""}
	for name := range ignored {
		files[name] = ""
	}
	projecttest.Write(t, root, files)
	projecttest.Git(t, filepath.Join(root, "inner"), "init", "-q")
	assert.Equal(t, []string{".gitignore", "a", "inner/.gitignore", "inner/1.txt", "kept.log", "new"}, list(t, root))
	assert.Equal(t, ignored, project.Ignored(t.Context(), root, append(slices.Collect(maps.Keys(files)), "kept.log", "d/unsaved.go")))
}

func TestARepositoryThatIgnoresTheRootHasNoSay(t *testing.T) {
	home := projecttest.New(t, projecttest.Files{".gitignore": "*", "code/a.go": ""})
	projecttest.Git(t, home, "init", "-q")
	assert.Equal(t, []string{"a.go"}, list(t, filepath.Join(home, "code")))
}

func TestARepositorysConfigRunsNothing(t *testing.T) {
	root := projecttest.New(t, projecttest.Files{"a": "1\n", ".gitattributes": "* filter=x diff=x\n", "hook": "#!/bin/sh\ntouch ran\n"})
	projecttest.Commit(t, root)
	for _, key := range []string{"core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv", "core.pager"} {
		projecttest.Git(t, root, "config", key, "./hook")
	}
	require.NoError(t, os.WriteFile(filepath.Join(root, "a"), []byte("2\n"), 0o600))
	assert.Contains(t, list(t, root), "a")
	head, err := project.Head(t.Context(), root, nil)
	require.NoError(t, err)
	require.Len(t, head.Blobs, 3)
	require.NoError(t, project.ReadBlobs(t.Context(), head.Blobs, func(b project.Blob, content string) { assert.True(t, b.Is(content)) }))
	assert.NoFileExists(t, filepath.Join(root, "ran"))
}

func TestHoldsKey(t *testing.T) {
	key := projecttest.Key()
	for content, want := range map[string]bool{
		key: true,
		`{"private_key": "` + strings.ReplaceAll(key, "\n", `\n`) + `"}`:               true,
		strings.Replace(key, "\n", "\r\nProc-Type: 4,ENCRYPTED\r\n\r\n", 1):            true,
		strings.ReplaceAll(key, "PRIVATE KEY", "PGP PRIVATE KEY BLOCK"):                true,
		strings.ReplaceAll(key, "PRIVATE", "PUBLIC"):                                   false,
		`if strings.HasPrefix(s, "-----BEGIN PRIVATE KEY-----") { return parsePEM() }`: false,
	} {
		assert.Equal(t, want, project.HoldsKey(content), content)
	}
}
