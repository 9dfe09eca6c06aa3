package task

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/reply"
	"opencode-lsp/agent"
	"opencode-lsp/internal/commitmsg"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// How much of the log shows the model its style.
const logEntries, logEntrySize = 12, 700

// A commit is the one that a task writes the message of. The task's target is its
// buffer, if it has one. That is never sent, as it may hold a diff that no rule has seen.
type commit struct {
	project.Repository
	prefix  string   // of the buffer's comments
	earlier []string // messages that the user has not typed, and that a new one replaces
	last    []project.LogEntry
	typed   string // when the task began
}

// A writtenMessage is the latest that a task wrote for a work tree.
type writtenMessage struct {
	own   string // its lines that are not the user's
	after []project.LogEntry
}

// aboutCommit returns what the model needs to write a commit's message.
func (t *Task) aboutCommit(ctx context.Context, rules agent.Rules) (all []prompt.Attachment, err error) {
	c := &t.commit
	if c.Repository, err = t.repository(ctx); err != nil {
		return nil, err
	}
	last, errLast := c.Log(ctx, 1, true)
	c.last = last
	log, err := c.Log(ctx, logEntries, false)
	if err = cmp.Or(err, errLast); err != nil {
		return nil, phrase.Errorf("The log cannot be read (%v).", err)
	}
	if t.Action.Amends && len(last) == 0 {
		return nil, phrase.Error("There is no commit to amend.")
	}
	content := ""
	if t.Target.Path != "" {
		now, _ := t.runner.Documents.Buffer(t.Target.Path)
		c.prefix, content = c.CommentPrefix(ctx), cmp.Or(now.Text, t.Target.Text).String()
	} else if box, ok := t.runner.Editor.(editor.CommitBox); ok {
		content, _ = box.CommitText(ctx, c.Top)
	}
	buffer := commitmsg.Parse(content, c.prefix)
	amends := len(last) > 0 && (t.Action.Amends || t.Target.Path != "" && t.amends(ctx, buffer, last[0]))
	staged, err := t.staged(ctx, rules, c.Repository, project.NextCommit{Amends: amends, Waits: t.Target.Path != ""})
	if err != nil {
		return nil, err
	}
	add := func(kind, content string) {
		if content != "" && !project.HoldsKey(content) {
			all = append(all, prompt.Attachment{Kind: kind, Text: content})
		}
	}
	var recent []string
	for _, entry := range log {
		if !project.HoldsKey(entry.Message) {
			recent = append(recent, "<message>\n"+strings.TrimSpace(phrase.Head(entry.Message, logEntrySize))+"\n</message>")
		}
	}
	add("recent-log", strings.Join(recent, "\n"))
	if amends {
		c.earlier = append(c.earlier, last[0].Message)
	}
	stored, _ := t.runner.commitMessages.Load(c.Top)
	// Once that message is committed, the same words are the user's own.
	if written, ok := stored.(writtenMessage); ok && slices.Equal(written.after, last) && buffer.Typed(written.own) != buffer.Typed() {
		c.earlier = append(c.earlier, written.own)
	}
	if len(c.earlier) > 0 {
		add("earlier-message", phrase.Head(c.earlier[len(c.earlier)-1], 8<<10))
	}
	if c.typed = buffer.Typed(c.earlier...); t.Target.Path == "" || t.gate.Effect(rules, agent.ActionRead, t.Target.Path) == agent.Allow {
		add("typed", phrase.Head(c.typed, 8<<10))
	}
	return append(all, staged...), nil
}

// amends reports whether a buffer is that of `git commit --amend`, which git does not say. It fills in the last
// commit's message, gives its date unless told to reset that, and lists its files too unless told to list none.
func (t *Task) amends(ctx context.Context, buffer commitmsg.Buffer, last project.LogEntry) bool {
	saved, _ := workspace.ReadDisk(t.Target.Path) // the user may have cleared the buffer
	given := commitmsg.Parse(saved, t.commit.prefix)
	comments := given.Comments + buffer.Comments
	if !strings.Contains(comments, last.Date) && (given.Message == "" || given.Message != commitmsg.Parse(last.Message, t.commit.prefix).Message) {
		return false
	}
	files, _ := t.commit.Staged(ctx, project.NextCommit{Amends: true, Waits: true}) // if that fails, so will the diff
	return !strings.Contains(comments, "\t") || !slices.ContainsFunc(files, func(f project.StagedFile) bool {
		name := path.Base(f.After.Path)
		return strconv.QuoteToASCII(name) == `"`+name+`"` && !strings.Contains(comments, name) // git may escape other names
	})
}

// writeCommit puts the message in a reply where the user writes it. What has no such place is shown as a page.
func (t *Task) writeCommit(ctx context.Context, rules agent.Rules, said string, askAgain func(string) (string, error)) editor.Outcome {
	message := prompt.CommitMessageIn(reply.WithoutReasoning(said))
	if message == "" {
		t.report("asking again, as the reply had no commit message")
		again, err := askAgain(prompt.CommitAgain())
		if message = prompt.CommitMessageIn(reply.WithoutReasoning(again)); err != nil || message == "" {
			t.showAnswer(ctx, said) // the failure is the news, whether or not the reply could be shown
			return unusable(phrase.Error("had no commit message"))
		}
	}
	c, documents := t.commit, t.runner.Documents
	t.runner.commitMessages.Store(c.Top, writtenMessage{commitmsg.Without(message, c.typed), c.last})
	out := editor.Outcome{Summary: "Wrote the message"}
	if t.Target.Path == "" {
		if box, ok := t.runner.Editor.(editor.CommitBox); ok {
			if was, ok := box.CommitText(ctx, c.Top); ok && box.SetCommitText(ctx, c.Top, was, commitmsg.Parse(was, "").With(message, c.earlier...)) {
				return out
			}
		}
	} else if err := t.gate.Edit(ctx, rules, t.Target.Path); err != nil {
		out.Details = []string{err.Error()}
	} else if now, open := documents.Buffer(t.Target.Path); !open || !isLater(now, t.Target.Snapshot) {
		out.Details = []string{"Its buffer was closed meanwhile."} // the file may be another commit's by now
	} else {
		t.update(func(s *State) { s.Target = s.Target.Follow(now) })
		t.draft.PinFile(now.Path, workspace.File{Text: now.Text.String(), Revision: now.Revision})
		if err := t.draft.Write(now.Path, commitmsg.Parse(now.Text.String(), c.prefix).With(message, c.earlier...)); err != nil {
			return editor.Outcome{Err: phrase.Errorf("The result is too large: %v.", err)}
		}
		return t.land(ctx, "")
	}
	out.Summary, out.Err = "Wrote the message on a page", t.answer.show(ctx, markdown.Fenced("gitcommit", message))
	return out
}

// isLater reports whether two snapshots are of a buffer that has stayed open.
func isLater(now, earlier document.Snapshot) bool {
	_, known := now.EditsSince(earlier)
	return known
}
