package policy

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// recipeBooks are the files in which a project most often names its own scripts.
var recipeBooks = []string{"Makefile", "makefile", "GNUmakefile", "package.json", "justfile", "Taskfile.yml", "tox.ini", "pyproject.toml"}

// changedRecipes returns the task's changes that decide what a command runs, unless
// the user has said yes to the command with them. The code under test, and the
// tests, do not count: running those as the task changes them is what a yes is for.
func (g *Gate) changedRecipes(cmd Command, words []string) (found []workspace.Change) {
	var books strings.Builder
	for _, dir := range slices.Compact([]string{g.Root, cmd.Folder}) {
		for _, name := range recipeBooks {
			text, _ := workspace.ReadDisk(filepath.Join(dir, name)) // most are missing
			books.WriteString(text + "\n")
		}
	}
	for _, c := range cmd.Changes {
		name, _ := workspace.Rel(g.Root, c.Path)
		base := path.Base(name)
		stem := strings.TrimSuffix(base, path.Ext(base))
		isTest := project.HasPart(base, "*_test.*", "test_*", "*.test.*", "*.spec.*", "*_spec.*")
		named := slices.ContainsFunc(words, func(word string) bool {
			return workspace.Fold(path.Base(filepath.ToSlash(word))) == workspace.Fold(base) || strings.HasSuffix("."+word, "."+stem) && path.Ext(base) == ".py"
		})
		if isRecipe(name, c) || !isTest && (named || strings.Contains(books.String(), base)) {
			found = append(found, c)
		}
	}
	if _, accepted := g.recipes.Load(recipeKey(cmd.Line, found)); accepted {
		return nil
	}
	return found
}

// Outdated reports whether a yes to a command no longer holds, as the task's changes have become others since.
func (g *Gate) Outdated(cmd Command, now []workspace.Change) bool {
	cmd.Changes = slices.DeleteFunc(slices.Clone(now), func(c workspace.Change) bool { return slices.Contains(cmd.Changes, c) })
	return cmd.Level != sandbox.Bubblewrap && len(cmd.Changes) > 0 && g.changedRecipes(cmd, strings.Fields(cmd.Line)) != nil
}

// isRecipe reports whether a file tells a build tool, a test runner or a shell what to run.
func isRecipe(name string, c workspace.Change) bool {
	return strings.HasPrefix(c.Text, "#!") || strings.HasPrefix(c.Base, "#!") || project.IsInstalled(name) || project.HasPart(name, ".cargo", ".mvn", ".yarn", "buildsrc") ||
		project.HasPart(path.Base(name), "*makefile*", "*.mk", "*justfile", "taskfile*", "rakefile", "*.rake", "gemfile", "*.gemspec", "cmakelists.txt", "*.cmake", "meson.build",
			"build.*", "*.bazel", "*.bzl", "*.gradle", "*.gradle.kts", "pom.xml", "*.*proj", "*.targets", "*.props", "mix.exs", "package.swift", "composer.json", "deno.json*",
			"package.json", "*.config.*", ".*rc", ".*rc.*", "gulpfile.*", "gruntfile.*", "turbo.json", "nx.json", "project.json", "*.toml", "setup.py", "setup.cfg", "*.ini",
			"conftest.py", "noxfile.py", "sitecustomize.py", "go.mod", "go.work", "magefile.go", "*.sh", "*.bash", "*.bat", "*.cmd", "*.ps1", "dockerfile*", "*compose*.y*ml", ".pre-commit-config.yaml")
}

func (g *Gate) acceptRecipes(line string, recipes []workspace.Change) {
	g.recipes.Store(recipeKey(line, recipes), true)
}

func recipeKey(line string, recipes []workspace.Change) string {
	parts := []string{line}
	for _, c := range recipes {
		parts = append(parts, c.Path, store.Key(c.Text))
	}
	return strings.Join(parts, "\x00")
}
