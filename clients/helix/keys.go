package helix

import (
	"fmt"
	"regexp"
	"strings"
)

// Helix 25.07 cannot label a binding: its popup shows a command's text, or a macro's keys. So each of
// our keys is a macro that types its own label, and that sequence of keys is bound to the command.
// The sequence starts with a no-break space, which looks like a space and is bound to nothing else.
const hidden = "\u00a0"

// padding puts the rest of a macro past the edge of any terminal.
const padding = 300

const (
	onLines  = ` "%{buffer_name}" %{selection_line_start} %{selection_line_end}`
	onCursor = ` "%{buffer_name}" %{cursor_line}`
)

// A key is one of ours in a menu.
type key struct {
	key, label         string // no label starts with another
	command, arguments string
	typed              bool  // the command line stays open for the user's words
	menu               []key // that it opens, in place of a command
}

// keys follow Space o, in the popup's order. A terminal of 24 rows has room for 22.
var keys = []key{
	{key: "e", label: "Explain", command: "explain", arguments: onLines},
	{key: "r", label: "Refactor", command: "refactor", arguments: onLines},
	{key: "d", label: "Document", command: "document", arguments: onLines},
	{key: "t", label: "Write tests", command: "tests", arguments: onLines},
	{key: "i", label: "Edit…", command: "edit", arguments: onLines, typed: true},
	{key: "q", label: "Ask about this…", command: "explain", arguments: onLines, typed: true},
	{key: "a", label: "Agent…", command: "agent", arguments: onLines, typed: true},
	{key: "x", label: "Cancel the task", command: "cancel"},
	{key: "w", label: "Read the summary", command: "summary"},
	{key: "k", label: "Keep this change", command: "keep", arguments: onLines},
	{key: "u", label: "Revert this change", command: "revert", arguments: onLines},
	{key: "tab", label: "Suggested next edit", command: "nextEdit", arguments: onCursor},
	{key: "v", label: "View the diff", command: "diff"},
	{key: "g", label: "Review…", menu: []key{
		{key: "n", label: "Next change", command: "next", arguments: onLines},
		{key: "p", label: "Previous change", command: "previous", arguments: onLines},
		{key: "l", label: "List the changes", command: "changes"},
		{key: "k", label: "Keep all of the latest task", command: "keep"},
		{key: "u", label: "Revert all of the latest task", command: "revert"},
		{key: "U", label: "Undo the revert", command: "redo"},
		{key: "c", label: "Comment on this change…", command: "comment", arguments: onLines, typed: true},
		{key: "s", label: "Send the comments", command: "sendComments"},
		{key: "r", label: "Review uncommitted changes", command: "review", arguments: ` {"uncommitted":true}`},
	}},
	{key: "c", label: "Open the conversation", command: "chat"},
	{key: "s", label: "Send the message", command: "send", arguments: onCursor},
	{key: "m", label: "More…", menu: []key{
		{key: "a", label: "All that can be done here", command: "more", arguments: onLines},
		{key: "n", label: "New chat", command: "newChat"},
		{key: "/", label: "Search conversations…", command: "sessions", arguments: onCursor, typed: true},
		{key: "m", label: "Pick the model", command: "model", arguments: onCursor},
		{key: "s", label: "Turn suggestions on or off", command: "suggestions"},
		{key: "l", label: "Show the log", command: "log"},
		{key: "i", label: "Status", command: "status"},
	}},
	{key: "y", label: "Yes, allow once", command: "answer", arguments: ` {"accept":true}`},
	{key: "n", label: "No, reject", command: "answer", arguments: ` {"decline":true}`},
	{key: "1", label: "Answer 1", command: "answer", arguments: ` {"option":1}`},
	{key: "2", label: "Answer 2", command: "answer", arguments: ` {"option":2}`},
	{key: "3", label: "Answer 3", command: "answer", arguments: ` {"option":3}`},
}

// suggestKey asks for a suggestion in insert mode, and opens the completion menu that shows it.
const (
	suggestKey     = `A-\`
	suggestBinding = `[":lsp-workspace-command ` + server + `.suggest", "completion"]`
)

// A binding is what a sequence of keys does.
type binding struct {
	path  []string
	value string
}

func (k key) line() string {
	return "lsp-workspace-command " + server + "." + k.command + k.arguments
}

// macro returns what the key itself is bound to.
func (k key) macro() string {
	if k.typed { // a macro cannot play another, so this one has to hold the command line too
		return "@" + hidden + k.label + strings.Repeat(" ", padding) + "<C-u>" + k.line() + ` ""<left>`
	}
	return "@" + hidden + k.label
}

// labelled returns the bindings that the macros of some keys type, each below its path from the hidden key.
func labelled(keys []key) (all []binding) {
	for _, k := range keys {
		path := strings.Split(k.label, "")
		for i := range path {
			path[i] = strings.ReplaceAll(path[i], " ", "space")
		}
		switch {
		case k.menu != nil:
			for _, inner := range k.menu {
				all = append(all, binding{append(path[:len(path):len(path)], inner.key), inner.macro()})
			}
			all = append(all, labelled(k.menu)...)
		case k.typed:
			all = append(all, binding{path, "command_mode"})
		default:
			all = append(all, binding{path, ":" + k.line()})
		}
	}
	return all
}

// isOurs reports whether a value is one that setup has written for the key, now or with no label, rather than the user's own.
func (k key) isOurs(value any) bool {
	text, _ := value.(string)
	bare := fmt.Sprintf(`^@?:lsp-workspace-command %s\.%s( "?%%\{\w+\}"?)*( ""<left>)?$`, server, k.command)
	return strings.HasPrefix(text, "@"+hidden) || regexp.MustCompile(bare).MatchString(text)
}

// bind puts our keys in one mode's Space o, and returns those that the user has given another use.
func bind(d *document, mode string) (taken []string, err error) {
	for _, k := range keys {
		table := []string{"keys", mode, "space", "o"}
		if old := d.get(append(table, k.key)...); old != nil && !k.isOurs(old) {
			taken = append(taken, k.key)
		} else if err := d.set(table, []string{k.key}, k.macro()); err != nil {
			return nil, err
		}
	}
	for _, b := range labelled(keys) {
		if err := d.set([]string{"keys", mode, hidden}, b.path, b.value); err != nil {
			return nil, err
		}
	}
	return taken, nil
}
