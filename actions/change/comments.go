package change

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// quotedLines bounds each side of the hunk that is sent with a comment.
const quotedLines = 20

// A comment is the user's remark on a hunk. It stays until it is sent or removed, whatever becomes of the hunk.
type comment struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// Commented returns the hunk that a comment at a target would be on, and a name for it.
func (m *Manager) Commented(at document.Target, named command.Hunks) (command.Hunks, string, error) {
	found, err := m.find(at, named, false)
	if named.Result == "" && at.Range == nil || named.Result != "" && named.Hunk == 0 {
		return named, "", phrase.Error("A comment goes on one change: put the cursor on a changed line.")
	} else if err != nil {
		return named, "", err
	}
	c := found[0]
	now, places := m.look(c.result, c.file)
	c.hunk = c.first()
	return c.hunks(c.scope), c.address(now, places[c.hunk].span), nil
}

// address names a place as "dir/a.go:12".
func (r *result) address(in document.Snapshot, at text.Span) string {
	name, _ := workspace.Rel(r.Root, in.Path)
	return fmt.Sprintf("%s:%d", name, in.Text.Line(headOf(in.Text, at).Start)+1)
}

// Comment attaches words to a hunk that Commented has returned.
func (m *Manager) Comment(ctx context.Context, on command.Hunks, words string) error {
	return m.changeComments(ctx, on.Result, func(at command.Hunks, old []comment) []comment {
		if at.File == on.File && at.Hunk == on.Hunk {
			return append(slices.Clip(old), comment{store.NewID(), words})
		}
		return old
	})
}

// Uncomment removes comments from a result.
func (m *Manager) Uncomment(ctx context.Context, result string, ids ...string) error {
	return m.changeComments(ctx, result, func(_ command.Hunks, old []comment) []comment {
		if left := xslices.Filter(old, func(c comment) bool { return !slices.Contains(ids, c.ID) }); len(left) > 0 {
			return left
		}
		return nil
	})
}

func (m *Manager) changeComments(ctx context.Context, id string, change func(command.Hunks, []comment) []comment) error {
	if err := m.delivering.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.delivering.Release(1)
	r := m.history.byID(id)
	if r == nil {
		return phrase.Error("That change is too old to be offered.")
	}
	m.history.put(r.with(func(file int, f *resultFile) {
		for i := range f.Hunks {
			f.Hunks[i].Comments = change(r.hunks(scope{file: file, hunk: i}), f.Hunks[i].Comments)
		}
	}))
	return nil
}

// A FollowUp is the comments on one conversation's results, as its next message.
type FollowUp struct {
	Root, Conversation string // there is none for a result that no task made
	Message            string
	Comments           []command.Comment // each is what adds it again
}

// TakeComments removes the comments of a result, or with no id all in the workspace, and returns them to be sent.
func (m *Manager) TakeComments(ctx context.Context, at document.Target, id string) (all []FollowUp, err error) {
	if err := m.delivering.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer m.delivering.Release(1)
	m.Restore(at.Root)
	for _, r := range m.history.all() {
		if r.countComments() == 0 || id != "" && r.ID != id || id == "" && at.Path != "" && r.Root != at.Root {
			continue
		}
		i := slices.IndexFunc(all, func(f FollowUp) bool { return f.Root == r.Root && f.Conversation == r.Conversation })
		if i < 0 {
			i, all = len(all), append(all, FollowUp{Root: r.Root, Conversation: r.Conversation, Message: "Address my comments on these changes.\n"})
		}
		m.history.put(r.with(func(file int, f *resultFile) {
			for n, h := range f.Hunks {
				if h.Comments == nil {
					continue
				}
				where, diff := m.quote(r, file, n)
				all[i].Message += "\n" + where + "\n"
				for _, c := range h.Comments {
					all[i].Message += c.Text + "\n"
					all[i].Comments = append(all[i].Comments, command.Comment{Result: r.ID, File: file + 1, Hunk: n + 1, Instruction: c.Text})
				}
				all[i].Message += "\n" + diff
				f.Hunks[n].Comments = nil
			}
		}))
	}
	if all == nil {
		return nil, phrase.Error("There are no comments to send; comment on a change first.")
	}
	return all, nil
}

// quote tells the model which hunk a comment is on, and what has become of it.
func (m *Manager) quote(r *result, file, index int) (where, diff string) {
	now, places := m.look(r, file)
	h, state := r.Files[file].Hunks[index], ""
	switch {
	case !h.Settled && r.proposed():
		state = " (proposed, and not applied yet)"
	case !h.In || h.Reverted != 0 || places[index].gone && !h.Settled:
		state = " (I have taken this change out)"
	}
	shown := editor.Hunk{Removed: r.Files[file].Base[h.Start:h.End], Added: h.New}
	return "At " + r.address(now, places[index].span) + state + ":", markdown.Fenced("diff", shown.Diff(quotedLines))
}

func (r *result) countComments() (n int) {
	for _, f := range r.Files {
		for _, h := range f.Hunks {
			n += len(h.Comments)
		}
	}
	return n
}

func (r *result) sendOffer() []editor.Offer {
	if n := r.countComments(); n > 0 {
		return []editor.Offer{{Title: "Send " + phrase.Count(n, "comment"), Command: command.SendComments{Result: r.ID}}}
	}
	return nil
}

func (r *result) comments(s scope) []editor.Comment {
	return xslices.Map(r.Files[s.file].Hunks[s.hunk].Comments, func(c comment) editor.Comment {
		return editor.Comment{Text: c.Text, Remove: command.Comment{Result: r.ID, Remove: c.ID}}
	})
}

func removeOffer(c editor.Comment) editor.Offer {
	return editor.Offer{Title: `Remove comment "` + phrase.Line(strings.TrimSpace(c.Text), 20) + `"`, Command: c.Remove}
}

// commentOffers returns a hunk's offers that have to do with comments.
func (m *Manager) commentOffers(r *result, s scope) (offers []editor.Offer) {
	if own := r.comments(s); len(own) > 0 {
		offers = append(r.sendOffer(), xslices.Map(own, removeOffer)...)
	}
	if m.Editor.CanType() {
		offers = append(offers, editor.Offer{Title: "Comment…", Command: command.Comment{Result: r.ID, File: s.file + 1, Hunk: s.hunk + 1}})
	}
	return offers
}

// commentMarks returns the marks of the comments on a hunk that has no mark itself.
func (r *result) commentMarks(s scope, at text.Span) []editor.Mark {
	return xslices.Map(r.comments(s), func(c editor.Comment) editor.Mark {
		mark := c.Mark(at)
		mark.Offers = append(r.sendOffer(), removeOffer(c))
		return mark
	})
}
