package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
)

// project returns a git repository that fill has written, in this run or in one with the same -projects.
func (b *bench) project(name string, fill func(dir string)) string {
	dir := must(filepath.Abs(filepath.Join(b.projects, name)))
	if _, err := os.Stat(dir); err != nil {
		part := dir + ".part"
		check(os.RemoveAll(part))
		fill(part)
		for _, command := range []string{"init", "add .", "-c user.name=a -c user.email=a@example.invalid -c gc.auto=0 commit -m All"} {
			// With every file over the threshold, the objects go into one pack, which is far quicker.
			output("git", append([]string{"-C", part, "-c", "core.bigFileThreshold=1", "-c", "core.compression=0"}, strings.Fields(command)...)...)
		}
		check(os.WriteFile(filepath.Join(part, ".env"), []byte("A=1\n"), 0o600))
		check(os.Rename(part, dir))
	}
	return must(filepath.EvalSymlinks(dir))
}

// goSources returns a copy of Go's standard library and compiler.
func (b *bench) goSources() string {
	return b.project("go", func(dir string) {
		check(os.CopyFS(dir, os.DirFS(must(filepath.EvalSymlinks(filepath.Dir(goCorpus().dir))))))
	})
}

// manyFiles returns a project of the first 4 KB of real Go files, twelve to a folder, named after the words in them.
func (b *bench) manyFiles(count int) string {
	return b.project(fmt.Sprint(count, "-files"), func(dir string) {
		files := corpus{"Go", "go", ".go", filepath.Dir(goCorpus().dir)}.files(2000)
		words := slices.Compact(slices.Sorted(slices.Values(codelens.Words(strings.ToLower(strings.Join(files[:100], " "))))))
		words = slices.DeleteFunc(words, func(w string) bool {
			return len(w) < 4 || len(w) > 12 || strings.Trim(w, "abcdefghijklmnopqrstuvwxyz") != ""
		})
		word := func(n int) string { return words[n*7919%len(words)] }
		for i := range count {
			content := files[i%len(files)]
			folder := store.Dir(dir).Sub(fmt.Sprint("service", i/1000), word(i/12))
			check(folder.Make())
			check(os.WriteFile(folder.Path(fmt.Sprintf("%s_%s.go", word(i), word(i/7))), []byte(content[:min(len(content), 4000)]), 0o600))
		}
	})
}

// userIn returns a user of VS Code who has opened a folder.
func (b *bench) userIn(root string) *testenv.User {
	return b.warm().NewUser(b, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode, Folders: []string{root}}}).Launch()
}
