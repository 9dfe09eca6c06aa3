package document

import (
	"fmt"
	"path/filepath"
	"strings"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// MaxTarget is the size in bytes of the largest target that a task takes.
const MaxTarget = 256 << 10

// A Target is what a command works on, in one snapshot. With no Path it is only a workspace.
type Target struct {
	Snapshot
	Span        text.Span  // empty for a bare cursor
	Head        text.Span  // where marks about it are shown
	Name        string     // of the definition, if it is one
	Comment     text.Span  // the "ai:" comment that goes away with the edit
	Range       *text.Span // as the editor gave it, at that time; nil if it gave none
	Diagnostics []Diagnostic
}

// A Diagnostic is a problem that another tool reports.
type Diagnostic struct {
	Line    int // counted from 0
	Message string
	Code    string // that line's text, which Locate fills in
}

// Workspace returns the target that is a whole workspace.
func Workspace(root string) Target { return Target{Snapshot: Snapshot{Root: root}} }

// Follow returns the same target in a later snapshot.
func (t Target) Follow(now Snapshot) Target {
	if t.Text == now.Text {
		return t
	}
	typed, comment := now.Since(t.Snapshot), t.Text.Slice(t.Comment.Start, t.Comment.End)
	now.Root = t.Root
	t.Snapshot, t.Span, t.Head, t.Comment = now, typed.Follow(t.Span), typed.Follow(t.Head), typed.Follow(t.Comment)
	if now.Text.Slice(t.Comment.Start, t.Comment.End) != comment {
		t.Comment = text.Span{}
	}
	return t
}

// After returns the target as a span of the text that a change to its file has made.
func (t Target) After(content string, span text.Span) Target {
	t.Text, t.Revision, t.Span, t.Comment = text.New(content), nil, span, text.Span{}
	t.Head = t.Text.FirstLine(span)
	return t
}

// Touches reports whether t, followed to a later target's snapshot, meets that.
func (t Target) Touches(later Target) bool {
	return t.Path == later.Path && t.Follow(later.Snapshot).Span.Touches(later.Span)
}

// Code returns the target's text.
func (t Target) Code() string { return t.Text.Slice(t.Span.Start, t.Span.End) }

// Shown returns what the model is shown: the file without the "ai:" comment, and
// in it a span that starts with the target's indentation and has no last line end.
func (t Target) Shown() (string, text.Span) {
	cut := []text.Edit{{Span: t.Comment}}
	whole, span := t.Text.String(), text.FollowTarget(t.Span, cut)
	if !t.Comment.Empty() {
		whole = text.Apply(whole, cut...)
	}
	if start := text.LineStart(whole, span.Start); !span.Empty() && strings.TrimSpace(whole[start:span.Start]) == "" {
		span.Start = start
	}
	if span.End-span.Start > 1 && whole[span.End-1] == '\n' {
		span.End--
	}
	return whole, span
}

// File returns the path as the user and the model know it.
func (t Target) File() string {
	name, _ := workspace.Rel(t.Root, t.Path)
	return name
}

// Lines returns the target's lines, counted from 1, such as "4-9".
func (t Target) Lines() string {
	first, last := t.Text.Line(t.Span.Start)+1, t.Text.Line(max(t.Span.Start, t.Span.End-1))+1
	if first == last {
		return fmt.Sprint(first)
	}
	return fmt.Sprintf("%d-%d", first, last)
}

// String names the target for a title.
func (t Target) String() string {
	switch {
	case t.Path == "":
		return ""
	case t.Name != "":
		return t.Name + " in " + filepath.Base(t.File())
	}
	return filepath.Base(t.File()) + ":" + t.Lines()
}

// Here qualifies a message about something that was looked for at the target.
func (t Target) Here() string {
	if t.Range != nil {
		return " here"
	}
	return ""
}
