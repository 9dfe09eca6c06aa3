package task

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/reply"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// maxShownWords is how many bytes of the model's words a mark holds. The page has them all.
const maxShownWords = 2000

// says tells the model's words from ours.
const says = "OpenCode says: "

// A Summary is how a task has ended, for the user.
type Summary struct {
	Verdict string // one line
	Details string // whatever else the user must not miss
	Words   string // what the model said of its work, as Markdown; "" if that is an answer
	Bill    string // its time and cost, in brackets
	Waits   bool   // the verdict is that of a proposal

	pages     string // those that the model has shown, each after a rule
	unread    bool   // it has a mark
	hasResult bool   // so that mark goes with those of the result
}

// said notes what the model says of its work.
func (t *Task) said(words string) {
	if words = reply.WithoutReasoning(words); words != "" {
		t.update(func(s *State) { s.Summary.Words = strings.TrimSpace(s.Summary.Words + "\n\n" + words) })
	}
}

// hasUnseenWords reports whether the model has said something of its work that the user is not reading in the conversation.
func (t *Task) hasUnseenWords() bool {
	_, open := t.Input()
	return t.State().Summary.Words != "" && (!t.InChat || !open && t.Show == nil)
}

// paragraphs joins the parts that are not empty.
func paragraphs(gap string, parts ...string) string {
	return strings.Join(xslices.Without(parts, ""), gap)
}

// showWords puts the model's words where they stay, and returns the message about the task's end, and whether it has brought up the conversation.
// An agent's get a page. A remark on a quick edit is not worth one, and none may take the keyboard.
func (t *Task) showWords(ctx context.Context, level editor.Level) (message string, inChat bool) {
	r, state := t.runner, t.State()
	s, quoted := state.Summary, ""
	aside, _ := r.Editor.(editor.Aside)
	onPage := !r.Batch && (state.Target.Path == "" || t.Action.Lane == prompt.ToolLane && aside != nil && aside.ShowsAside())
	switch {
	case !t.hasUnseenWords():
	case onPage && t.Show != nil:
		t.Show()
		inChat = true
	case onPage && r.Pages.Show(ctx, t.summaryPage(t.summaryText("#")+t.shownPages())) == nil:
		if level < editor.Warning {
			s.Details = "" // the page has them
		}
	default:
		quoted = says + s.Words
		t.update(func(s *State) { s.Summary.unread = true })
		r.Changed()
	}
	return paragraphs("\n", s.Verdict, quoted, s.Details, "— "+t.Title+" "+s.Bill), inChat
}

// shownPages returns the pages that the model has shown, to go below its last words, whose page takes their window.
func (t *Task) shownPages() string {
	if t.runner.Batch {
		return ""
	}
	return t.State().Summary.pages
}

func (t *Task) summaryPage(text string) editor.Page {
	return editor.Page{ID: "summary-" + t.ID, Title: t.Title, Conversation: t.Conversation, Text: text}
}

// summaryText returns a task's summary as Markdown, under a heading of that rank.
func (t *Task) summaryText(rank string) string {
	s := t.State().Summary
	return paragraphs("\n\n", rank+" "+markdown.Line(s.Verdict), markdown.Close(markdown.Inert(s.Words)), markdown.Line(s.Details), "*"+markdown.Line(t.Title+" "+s.Bill)+"*") + "\n"
}

// ShowSummary shows how a task has ended, and below that the ones before it, since the next message takes the place of each.
func (r *Runner) ShowSummary(ctx context.Context, q Query) error {
	ended := r.read().ended
	t := cmp.Or(xslices.Last(ended, q.matches), xslices.Last(ended, Query{}.matches))
	if t == nil {
		return phrase.Error("No task has ended yet.")
	}
	parts := []string{t.summaryText("#")}
	for _, earlier := range slices.Backward(ended[:slices.Index(ended, t)]) {
		parts = append(parts, earlier.summaryText("## Earlier:"))
	}
	r.markRead(func(other *Task) bool { return other == t })
	return r.Pages.Show(ctx, t.summaryPage(strings.Join(parts, "\n")))
}

func (r *Runner) markRead(match func(*Task) bool) {
	for _, t := range r.read().ended {
		if t.State().Summary.unread && match(t) {
			t.update(func(s *State) { s.Summary.unread = false })
			r.Changed()
		}
	}
}

func (r *Runner) unreadIn(path string) []*Task {
	return xslices.Filter(r.read().ended, func(t *Task) bool { s := t.State(); return s.Summary.unread && s.Target.Path == path })
}

// SummaryMarks returns the marks that hold the model's unread words in a file, given those of its results.
// Words go when the user has dealt with the change or the findings that they are about.
func (r *Runner) SummaryMarks(now document.Snapshot, ofResults []editor.Mark) (marks []editor.Mark) {
	for _, t := range slices.Backward(r.unreadIn(now.Path)) {
		state := t.State()
		s := state.Summary
		decided := s.hasResult && !slices.ContainsFunc(ofResults, func(m editor.Mark) bool { return m.ID == t.ID })
		if found := t.found(); decided || len(found) > 0 && !slices.ContainsFunc(found, func(n *note) bool { return r.note(n.ID) != nil }) {
			continue
		}
		marks = append(marks, editor.Mark{
			ID: t.ID, Kind: editor.MarkSummary, Level: editor.Done, Message: s.Verdict + " " + says + phrase.Head(s.Words, maxShownWords),
			Offers: []editor.Offer{{Title: "Read the summary", Command: command.Summary{Task: t.ID}}},
		}.At(t.anchor.Follow(state.Target, now), now))
	}
	return marks
}
