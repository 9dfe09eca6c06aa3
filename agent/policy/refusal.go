package policy

import (
	"slices"
	"strings"
)

// How a Gate's refusals begin.
const (
	deniedLead    = "The user's OpenCode rules deny "
	refusedLead   = "The user did not allow "
	disagreedLead = "The user did not agree to "
)

// IsRefusal reports whether a tool's error is a Gate's no, so that nothing was done.
// It goes by the words, since they are all that OpenCode's history keeps.
func IsRefusal(message string) bool {
	first, _, _ := strings.Cut(message, "\n")
	return slices.ContainsFunc([]string{deniedLead, refusedLead, disagreedLead, errPlan.Error()}, func(lead string) bool { return strings.Contains(first, lead) })
}
