package tools

import (
	"path"
	"slices"
	"strings"
)

// installs reports whether a simple command looks as if it writes among installed
// packages. A wrong yes only costs time.
func installs(words []string) bool {
	for i, word := range words {
		name, _, _ := strings.Cut(path.Base(word), "@") // as in npx prisma@6
		manager := strings.HasPrefix(word, "$") || hasPart(name, "pip", "pip3*", "uv", "poetry", "pdm", "pipenv", "maturin", "setup.py",
			"npm", "pnpm", "yarn", "yarnpkg", "bun", "lerna", "composer", "composer.phar", "bundle", "bundler", "pod", "bower", "mix")
		switch rest := words[i+1:]; {
		case hasPart(name, "patch-package", "pip-sync", "prisma", "ngcc", "node-gyp", "electron-rebuild", "ensurepip", "virtualenv"),
			hasPart(name, "yarn", "yarnpkg", "bundle", "bundler") && isBare(rest),
			manager && slices.ContainsFunc(rest, isInstallVerb):
			return true
		case i == 0 && !manager && !hasPart(name, "npx", "pnpx", "bunx", "corepack", "python*", "py", "php"):
			return false // it runs none of its other words
		}
	}
	return false
}

func isInstallVerb(word string) bool {
	return !strings.Contains(word, "/") && hasPart(word, "install", "*-install", "install-*", "reinstall", "postinstall", "i", "it", "ci", "add", "require",
		"sync", "update", "up", "upgrade", "rebuild", "uninstall", "un", "remove", "rm", "prune", "dedupe", "fix", "link", "unlink", "focus",
		"bootstrap", "develop", "generate", "*:generate", "pristine", "dump*autoload", "deps.*")
}

// isBare reports whether arguments hold no subcommand, but only flags and what may be their values.
func isBare(arguments []string) bool {
	value := false
	for _, word := range arguments {
		flag := strings.HasPrefix(word, "-")
		if !flag && !value || slices.Contains([]string{"-v", "--version", "-h", "--help"}, word) {
			return false
		}
		value = flag && !strings.Contains(word, "=") && word != "-s" && word != "--silent"
	}
	return true
}
