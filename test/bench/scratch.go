package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/store"
)

// scratch copies a repository of 11,000 real files, as the shell tool does before a command where there is no sandbox.
func (b *bench) scratch() {
	ctx := context.Background()
	check(os.Setenv(sandbox.Variable, "off"))
	defer func() { check(os.Unsetenv(sandbox.Variable)) }()
	dir := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "opencode-lsp-bench-"))))
	defer func() { check(os.RemoveAll(dir)) }()
	root, files := filepath.Join(dir, "project"), goCorpus().files(100)
	for i := range 11_000 {
		check(store.Dir(root).Sub(fmt.Sprint(i/200), fmt.Sprint(i/10)).Write(fmt.Sprint(i, ".go"), []byte(files[i%len(files)])))
	}
	run := func(program string, args ...string) { check(exec.CommandContext(ctx, program, args...).Run()) }
	run("git", "init", "-q", root)
	run("git", "-C", root, "add", ".")
	view := scratch.View{Admit: func(_ string, holdsKey bool) bool { return !holdsKey }, Doubt: func(string) bool { return false }}
	var later []time.Duration
	m := medians(5, func() time.Duration {
		pool := scratch.NewPool(store.Dir(dir).Sub("pool"))
		defer pool.Close()
		var theCopy *scratch.Tree
		pool.Prepare(root)
		time.Sleep(time.Second) // the model's first reply
		run("sync")
		first := timed(func() {
			theCopy = must(pool.Take(ctx, root))
			must(theCopy.Sync(ctx, view))
		})
		defer theCopy.Release()
		changed := view
		changed.Texts = map[string]scratch.Text{"0/0/0.go": {Content: "package changed"}}
		later = append(later, timed(func() { must(theCopy.Sync(ctx, changed)) }))
		return first
	}, func() time.Duration {
		target := filepath.Join(dir, "copy")
		defer func() { check(os.RemoveAll(target)) }()
		check(os.Mkdir(target, 0o700))
		run("sync")
		return timed(func() { run("cp", append(append([]string{"-r"}, must(filepath.Glob(root+"/[0-9]*"))...), target)...) })
	})
	row("First copy, with no sandbox, of 11,000 files", m[0], "`cp -r`", m[1])
	row("A later sync", slices.Sorted(slices.Values(later))[len(later)/2], "`cp -r`", m[1])
}
