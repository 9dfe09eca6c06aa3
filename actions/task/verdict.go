package task

import (
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/editor"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/phrase"
)

// withChecks adds to an outcome what the task's commands show of its result. The verdict comes before the other details.
func (t *Task) withChecks(out editor.Outcome, set *tools.Set) editor.Outcome {
	r := set.Report()
	var first []string
	if r.Escaped != nil {
		out.Summary = strings.Replace(out.Summary, "Changed nothing", "Made no edit", 1)
		first = append(first, "Your own files changed while a command ran with no sandbox, and Revert does not undo that: "+phrase.List(r.Escaped)+".")
	}
	changed := t.Action.Has("shell") && len(t.draft.Changes()) > 0
	switch {
	case len(r.Checks) > 0:
		first = append(first, describeChecks(r.Checks))
	case changed && r.Ran:
		first = append(first, "No check was run.")
	case changed:
		first = append(first, "No command was run.")
	}
	if len(r.Checks) > 0 && r.Checks[0].Failed() || r.Escaped != nil {
		out.Level = max(out.Level, editor.Warning)
	}
	out.Check = worstNews(r, out.Check, changed)
	out.Details = slices.Concat(first, describeGaps(r), out.Details)
	return out
}

// worstNews returns in a few words what matters most of a task's commands and of the new errors, if it has any.
func worstNews(r tools.Report, newErrors string, changed bool) string {
	name := func(c tools.Check) string { return "`" + phrase.Line(c.Command, 22) + "`" }
	failed := slices.IndexFunc(r.Checks, func(c tools.Check) bool { return c.Failed() && !c.Stale })
	switch unproved := slices.IndexFunc(r.Checks, func(c tools.Check) bool { return c.Failed() || c.Cut || doubtAbout(c) != "" }); {
	case r.Escaped != nil:
		return "a command changed your own files"
	case failed >= 0:
		return name(r.Checks[failed]) + " failed"
	case newErrors != "":
		return newErrors
	case unproved >= 0:
		return name(r.Checks[unproved]) + " is in doubt"
	case len(r.Checks) == 1:
		return name(r.Checks[0]) + " passed"
	case len(r.Checks) > 1:
		return phrase.Count(len(r.Checks), "check") + " passed"
	case changed:
		return "not tested"
	}
	return ""
}

// describeGaps says how the commands' files differed from the user's.
func describeGaps(r tools.Report) (sentences []string) {
	if len(r.Hidden) > 0 {
		sentences = append(sentences, "Hidden from commands, in case the failure comes from that: "+phrase.List(r.Hidden)+".")
	}
	if r.Lost != nil {
		sentences = append(sentences, "Changed by a command, but not in the result: "+phrase.List(r.Lost)+".")
	}
	if n := len(r.Private); n > 0 {
		sentences = append(sentences, fmt.Sprintf("Commands changed %s of packages or outside the project, such as %s; yours are as they were.", phrase.Count(n, "file"), r.Private[0]))
	}
	return sentences
}

func describeChecks(checks []tools.Check) string {
	const most = 5
	var parts []string
	for _, c := range checks[:min(len(checks), most)] {
		parts = append(parts, describeCheck(c))
	}
	if len(checks) > most {
		parts = append(parts, fmt.Sprintf("and %d more in the log", len(checks)-most))
	}
	return "Ran " + strings.Join(parts, "; ") + "."
}

// doubtAbout returns why a check may not be about the result as the user gets it, or "".
func doubtAbout(c tools.Check) (doubt string) {
	switch {
	case c.Stale:
		doubt = ", but on other text than the result"
	case c.Behind != nil:
		doubt = ", but without the latest changes to " + phrase.List(c.Behind)
	case c.Unsure:
		doubt = ", but may have read your saved files instead of the result"
	case c.Masked && !c.Failed():
		doubt = ", but a step inside it may have failed"
	case c.Private && !c.Failed():
		doubt = ", but with packages or files that you do not have"
	}
	return doubt
}

// describeCheck says "passed" only of the result as the user gets it.
func describeCheck(c tools.Check) string {
	doubt, verdict := doubtAbout(c), "passed"
	switch {
	case c.TimedOut:
		verdict = "timed out"
	case c.Cut:
		verdict = "was cut short by its pipe"
	case c.ExitCode != 0:
		verdict = fmt.Sprintf("failed with exit code %d", c.ExitCode)
	case doubt != "":
		verdict = "ended with exit code 0"
	}
	command := "`" + phrase.Line(c.Command, 200) + "`"
	if c.Dir != "" {
		command += " in " + c.Dir
	}
	return command + ", " + verdict + doubt
}
