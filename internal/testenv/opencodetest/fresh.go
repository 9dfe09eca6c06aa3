package opencodetest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The provider that a fresh machine can sign in to, and its model. 1.x then makes
// that the default, and 2.x stays with the free tier.
const (
	FreshProvider = "scripted"
	FreshModel    = "scripted/main"
)

// Uninstall makes the instance a fresh machine, and returns what to add to Env. No
// opencode is on its PATH until `npm install -g @opencode/cli` has run, which
// here links the one under test. Then the free tier is the default, and FreshProvider lacks a key.
func (s *Instance) Uninstall(modelURL string) ([]string, error) {
	bin := filepath.Join(s.Home, "node", "bin")
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "opencode"))
		return err == nil
	})
	npm := fmt.Sprintf(`#!/bin/sh
prefix=${npm_config_prefix:-'%s'}
case "$*" in
'prefix -g') echo "$prefix" ;;
'install -g @opencode/cli') mkdir -p "$prefix/bin" && ln -s '%s' "$prefix/bin/opencode" ;;
*) exit 1 ;;
esac
`, filepath.Dir(bin), s.Path)
	catalog := filepath.Join(s.Home, "models.json")
	// The login shell reads no profile of this machine's, which could bring an opencode back.
	shell := filepath.Join(s.Home, "shell")
	env := []string{"PATH=" + strings.Join(slices.Insert(path, 0, bin), string(os.PathListSeparator)), "SHELL=" + shell, "OPENCODE_DISABLE_FREE_MODELS=0", "OPENCODE_MODELS_PATH=" + catalog}
	return env, errors.Join(
		os.MkdirAll(bin, 0o700),
		os.WriteFile(filepath.Join(bin, "npm"), []byte(npm), 0o700),
		os.WriteFile(shell, []byte("#!/bin/sh\nwhile [ $# -gt 1 ]; do shift; done\nexec /bin/sh -c \"$1\"\n"), 0o700),
		writeJSON(catalog, freshCatalog(modelURL)),
		s.Configure(Options{Config: object{"disabled_providers": []string{}}}),
	)
}

// freshCatalog stands in for OpenCode's list of providers, so that every one of them is the scripted model.
func freshCatalog(modelURL string) object {
	providers := object{}
	for _, id := range []string{"opencode", "other-1", "other-2", "other-3", "other-4", "other-5", "other-6", FreshProvider} {
		price := map[bool]int{false: 3}[id == "opencode"]
		providers[id] = object{
			"id": id, "name": id, "env": []string{"UNSET_KEY"}, "npm": "@ai-sdk/openai-compatible", "api": modelURL,
			"models": object{"main": object{
				"id": "main", "name": "Main", "release_date": "2026-01-01", "attachment": false, "reasoning": false, "temperature": true, "tool_call": true,
				"modalities": object{"input": []string{"text"}, "output": []string{"text"}},
				"cost":       object{"input": price, "output": price}, "limit": object{"context": 200000, "output": 32000},
			}},
		}
	}
	return providers
}
