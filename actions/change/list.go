package change

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A tally counts lines.
type tally struct{ added, removed int }

func (t tally) String() string { return fmt.Sprintf("+%d -%d", t.added, t.removed) }

func (t *tally) add(more tally) { t.added, t.removed = t.added+more.added, t.removed+more.removed }

// List returns the results that wait for review, newest first, and the comments that wait to be sent. It reads unopened files.
func (m *Manager) List() (results, comments []editor.Entry) {
	for _, r := range slices.Backward(m.history.all()) {
		entry, all := r.entry(whole, r.Title, " all"), tally{}
		for i, f := range r.Files {
			if !f.marked() {
				continue
			}
			file, lines, own := m.listFile(r, i)
			if comments = append(comments, own...); file.Children != nil {
				entry.Children = append(entry.Children, file)
				all.add(lines)
			}
		}
		if entry.Detail = all.String(); entry.Children != nil {
			results = append(results, entry)
		}
	}
	return results, comments
}

func (r *result) entry(s scope, label, what string) editor.Entry {
	return editor.Entry{Kind: r.kind(), Label: label, Argument: command.Keep(r.hunks(s)), Offers: r.offers(s, what)}
}

func (m *Manager) listFile(r *result, file int) (entry editor.Entry, all tally, comments []editor.Entry) {
	f := r.Files[file]
	now, places := m.look(r, file)
	name, _ := workspace.Rel(r.Root, f.Path)
	entry = r.entry(scope{file: file, hunk: -1}, name, " file")
	entry.In = now
	for i, h := range f.Hunks {
		s, span := scope{file: file, hunk: i}, withoutLineEnd(now.Text, places[i].span)
		if places[i].span.Empty() {
			span = headOf(now.Text, span)
		}
		for _, c := range r.comments(s) {
			comments = append(comments, editor.Entry{
				Kind: editor.MarkComment, Label: phrase.Line(c.Text, 200), In: now, Span: span, Argument: c.Remove, Offers: append(r.sendOffer(), removeOffer(c)),
			})
		}
		if h.Settled || f.Quiet || places[i].gone {
			continue
		}
		old := f.Base[h.Start:h.End]
		lines, own := tally{text.CountLines(h.New), text.CountLines(old)}, r.entry(s, firstWords(h.New, old), "")
		if i == 0 && f.OldMode != 0 && !f.Created && !f.Deleted {
			own.Label = fmt.Sprintf("mode %o", f.Mode)
		}
		own.Detail, own.In, own.Span = lines.String(), now, span
		entry.Children = append(entry.Children, own)
		all.add(lines)
	}
	if entry.Detail = all.String(); f.Created {
		entry.Detail = "new, " + entry.Detail
	} else if f.Deleted {
		entry.Detail = "deleted, " + entry.Detail
	}
	return entry, all, comments
}

// firstWords names a hunk by its first line with any text.
func firstWords(added, removed string) string {
	line, _, _ := strings.Cut(cmp.Or(strings.TrimSpace(added), strings.TrimSpace(removed), "(blank)"), "\n")
	return phrase.Line(line, 80)
}

// LineOf returns the line that a hunk, or the first that waits in a file, is on now.
func (m *Manager) LineOf(named command.Hunks) (int, bool) {
	c, ok := m.present(m.history.byID(named.Result), scope{file: named.File - 1, hunk: named.Hunk - 1})
	if !ok || named.File < 1 {
		return 0, false
	}
	now, places := m.look(c.result, c.file)
	return now.Text.Line(headOf(now.Text, places[max(0, c.first())].span).Start), true
}

// Undecided reports whether a task's result still has something to keep or to revert.
func (m *Manager) Undecided(id string) bool {
	r := m.history.byID(id)
	return r != nil && r.open()
}
