// Package helix holds the configuration for Helix, and merges it into the user's.
package helix

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	server     = "opencode-lsp"
	serversKey = "language-servers"
)

//go:embed languages.toml
var shippedLanguages string

// Languages returns a languages.toml that starts the server with command.
func Languages(command string) string {
	return strings.Replace(shippedLanguages, commandLine(server), commandLine(command), 1)
}

func commandLine(command string) string { return "command = " + strconv.Quote(command) }

// Config returns a config.toml with the key bindings, for normal and select mode.
func Config() string {
	d, _ := parse("# Helix's config.toml. `opencode-lsp setup helix --write` merges this into yours.\n" +
		"# Helix has no labels for keys, so each one types its label, which is bound to the command.\n")
	_, _ = mergeConfig(d) // nothing of the user's is in the way
	return d.text
}

// mergeLanguages adds the server to each language that the user has a list of
// servers for, and to the shipped languages beside Helix's defaults.
func mergeLanguages(d *document, command string) error {
	if d.get("language-server", server, "command") == nil {
		if err := d.add([]string{"language-server", server}, commandLine(command)); err != nil {
			return err
		}
	}
	shipped, err := parse(shippedLanguages)
	if err != nil {
		return err
	}
	listed := map[any]bool{}
	for i, language := range languages(d) {
		servers, ok := language[serversKey].([]any)
		listed[language["name"]] = listed[language["name"]] || ok
		if ok && !slices.ContainsFunc(servers, isOurs) {
			quoted := strconv.Quote(server)
			if err := d.push([]string{"language", strconv.Itoa(i), serversKey}, quoted, "[[language."+serversKey+"]]", "name = "+quoted); err != nil {
				return err
			}
		}
	}
	for _, language := range languages(shipped) {
		if !listed[language["name"]] {
			if err := addLanguage(d, language); err != nil {
				return err
			}
		}
	}
	return wrapMarkdown(d)
}

// wrapMarkdown makes answers readable in half a window, unless the user has chosen how Markdown wraps.
func wrapMarkdown(d *document) error {
	var path []string
	for i, language := range languages(d) {
		if language["name"] == "markdown" {
			if language["soft-wrap"] != nil {
				return nil
			}
			path = []string{"language", strconv.Itoa(i)}
		}
	}
	return d.add(path, "soft-wrap.enable = true")
}

func addLanguage(d *document, language map[string]any) error {
	servers := serversKey + " = " + strings.ReplaceAll(fmt.Sprintf("%q", language[serversKey]), " ", ", ")
	if i := slices.IndexFunc(languages(d), func(own map[string]any) bool { return own["name"] == language["name"] }); i >= 0 {
		return d.add([]string{"language", strconv.Itoa(i)}, servers)
	}
	name := fmt.Sprintf("name = %q", language["name"])
	return d.push([]string{"language"}, "{ "+name+", "+servers+" }", "[[language]]", name, servers)
}

func languages(d *document) []map[string]any {
	list, _ := d.get("language").([]any)
	all := make([]map[string]any, len(list))
	for i, language := range list {
		all[i], _ = language.(map[string]any)
	}
	return all
}

// isOurs reports whether an entry of a list of servers, a name or a table, is this server.
func isOurs(entry any) bool {
	if table, ok := entry.(map[string]any); ok {
		entry = table["name"]
	}
	return entry == server
}

// mergeConfig turns progress on and binds the keys, where the user has not
// chosen otherwise. It returns what it left out, and why.
func mergeConfig(d *document) (notes []string, err error) {
	const progress = "display-progress-messages"
	switch d.get("editor", "lsp", progress) {
	case nil:
		if err := d.add([]string{"editor", "lsp"}, progress+" = true"); err != nil {
			return nil, err
		}
	case false:
		notes = append(notes, progress+" stays off, so only a spinner and a diagnostic show that a task is running.")
	}
	for _, mode := range []string{"normal", "select"} {
		path := []string{"keys", mode, "space", "o"}
		space := d.get(path[:3]...)
		_, isMenu := space.(map[string]any)
		bound := d.get(path...)
		if _, isTable := bound.(map[string]any); bound != nil && (!isTable || !isSetUp(bound)) || space != nil && !isMenu {
			notes = append(notes, "Space o is taken in "+mode+" mode, so no keys were bound there. `opencode-lsp setup helix --keys` prints them.")
			continue
		}
		taken, err := bind(d, mode)
		if err != nil {
			return nil, err
		} else if taken != nil {
			notes = append(notes, "In "+mode+" mode, these keep your own binding after Space o: "+strings.Join(taken, " "))
		}
	}
	if bound := d.get("keys", "insert", suggestKey); bound == nil {
		err = d.add([]string{"keys", "insert"}, dotted([]string{suggestKey})+" = "+suggestBinding)
	} else if !isSetUp(bound) {
		notes = append(notes, suggestKey+" is taken in insert mode, so no key asks for a suggestion.")
	}
	return notes, err
}

// isSetUp reports whether a binding, or a table of them, has any of ours.
func isSetUp(table any) bool {
	text := fmt.Sprint(table)
	return strings.Contains(text, server) || strings.Contains(text, "@"+hidden)
}
