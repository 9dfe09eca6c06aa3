package agent

// Effect is what a rule says, from the most lenient to the strictest.
type Effect int

// The effects.
const (
	Allow Effect = iota
	Ask
	Deny
)

// The actions that Rules know, whatever OpenCode calls them.
const (
	ActionRead  = "read"  // on a path relative to the dir with forward slashes, or an absolute one outside it
	ActionEdit  = "edit"  // on such a path; also for writing, renaming and deleting
	ActionGrep  = "grep"  // on the pattern
	ActionGlob  = "glob"  // on the pattern
	ActionShell = "shell" // on one simple command
	// ActionRemember is on "action:resource". If it is denied, no earlier yes counts there, and none may be saved.
	ActionRemember = "remember"
	ActionTemplate = "template" // only in a Permission: the shell commands in a command's template
)

// Rules returns what the user's OpenCode rules say of an action on a resource.
type Rules func(action, resource string) Effect

// A Permission is something that needs the user's yes.
type Permission struct {
	Action    string
	Resources []string
	Subagent  string
}
