package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/reply"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// A transcript is a conversation as the user sees it. Its document is made from this, and so are a client's updates.
type transcript struct {
	header  editor.Header
	turns   []*shownTurn
	waiting []editor.Item // questions, then queued messages
}

// A shownTurn is a turn's items, with what has been worked out on the way, so that
// an ended turn costs nothing and a running one only what it has added.
type shownTurn struct {
	log      *task.Log
	from     turnKey
	items    []editor.Item // replaced, never changed
	texts    map[int]*shownText
	markdown string // of items, once it has been asked for
	streams  map[string]*markdown.Stream
}

// A turnKey is all that a turn's items depend on.
type turnKey struct {
	revision                              int
	outcome                               string
	running, asking, plans, last, settled bool
}

// A shownText is a reply's entry so far.
type shownText struct {
	reply.Display
	shown  editor.Addition
	judged int // of Display.Blocks
	links  linkFinder
}

// withTranscript brings a conversation's transcript up to date, and lends it out. It may read the disk.
func (m *Manager) withTranscript(c *conversation, use func(transcript)) {
	c.showing.Lock()
	defer c.showing.Unlock()
	s := c.get()
	t := transcript{waiting: m.Questions.In(c.id)}
	asking, plans := len(t.waiting) > 0, m.mode(c.root, s) == config.Plan
	t.header = m.header(c, s, asking)
	for i, one := range s.turns {
		if i == len(c.shown) || c.shown[i].log != one.log {
			c.shown = append(c.shown[:i:i], &shownTurn{log: one.log, texts: map[int]*shownText{}, streams: map[string]*markdown.Stream{}})
		}
		running := s.running != nil && s.running.Log == one.log
		key := turnKey{one.log.Revision(), one.Outcome, running, running && asking, plans, i == len(s.turns)-1, m.settled(one)}
		if shown := c.shown[i]; shown.from != key || shown.items == nil {
			shown.from, shown.markdown = key, ""
			shown.items = turnWriter{m, c, s, shown, strconv.Itoa(i) + "."}.items(one)
		}
	}
	t.turns = c.shown[:len(s.turns)]
	for i, message := range s.queue {
		which := command.Withdraw{Conversation: c.id, Message: messageKey(message)}
		item := editor.Item{Addition: editor.Addition{ID: "queued." + strconv.Itoa(i), Text: message}, Kind: editor.ItemQueued, Offers: []editor.Offer{offer("Withdraw", which)}}
		if i == 0 && !s.busy {
			item.Offers = append(item.Offers, offer("Send now", command.Send{Conversation: c.id}))
		}
		t.waiting = append(t.waiting, item)
	}
	use(t)
}

// settled reports whether the user has decided on all that a turn changed.
func (m *Manager) settled(t turn) bool { return t.Files != nil && !m.Changes.Undecided(t.task) }

// A turnWriter makes the items of one turn.
type turnWriter struct {
	m *Manager
	c *conversation
	s state
	*shownTurn
	prefix string // of their ids
}

func (w turnWriter) item(id, kind, text string) editor.Item {
	return editor.Item{Addition: editor.Addition{ID: w.prefix + id, Text: text}, Kind: kind}
}

func (w turnWriter) items(t turn) []editor.Item {
	items := []editor.Item{}
	if t.log.Message != "" {
		item := w.item("user", editor.ItemUser, t.log.Message)
		item.Offers = []editor.Offer{offer("Fork from here", command.Fork{Conversation: w.c.id, Turn: t.Began.UnixMilli()})}
		items = append(items, item)
	}
	calls, latest := map[string]string{}, "" // the items of subagents, by their calls
	for _, e := range t.log.Entries() {
		item := w.entry(e)
		if e.Subagent != "" {
			item.Parent = cmp.Or(calls[e.Parent], latest)
		}
		if item.Kind == editor.ItemSubagent {
			if calls[e.Call] = item.ID; e.Subagent == "" {
				latest = item.ID
			}
		}
		if item.Text != "" || item.Title != "" {
			items = append(items, item)
		}
	}
	if len(t.Findings) > 0 {
		items = append(items, w.findings(t.Findings))
	}
	if t.Outcome != "" {
		items = append(items, w.outcome(t))
	}
	return items
}

func (w turnWriter) entry(e task.Entry) editor.Item {
	item := w.item(strconv.Itoa(e.ID), editor.ItemText, e.Text)
	switch e.Kind {
	case agent.Started:
		item.Kind = editor.ItemSteer
	case agent.Reasoned:
		item.Kind = editor.ItemReasoning
	case agent.Planned:
		item.Kind = editor.ItemPlan
	case agent.Retrying:
		item.Kind, item.Text = editor.ItemNotice, "Retrying after "+e.Text+"."
	case agent.ToolStarted:
		if item.Kind = editor.ItemTool; e.Tool == "subagent" {
			item.Kind = editor.ItemSubagent
		}
		item.Text, item.Detail, item.Subject = "", e.Output, phrase.Line(e.Text, 120)
		if item.Subject != strings.TrimSpace(e.Text) {
			item.Detail = strings.TrimSpace(e.Text + "\n\n" + e.Output)
		}
		item.State, item.Title = w.progress(e)
		if words := task.SubjectOf(e.Tool, item.Subject); words != item.Subject {
			item.Title, item.Subject = item.Title+" "+words, ""
		}
		item.Title = strings.TrimSpace(item.Title + " " + item.Subject)
	default:
		id := item.ID
		item.Addition = w.text(e)
		if item.ID = id; w.from.plans {
			item.Blocks = nil
		}
	}
	return item
}

// progress returns the state of a call, and the words for it. Only one that has been made is put in the past.
func (w turnWriter) progress(e task.Entry) (state, words string) {
	switch verb := task.VerbOf(e.Tool); {
	case e.Refused:
		return editor.StateRejected, "Not allowed to " + verb.Do
	case e.Failed:
		return editor.StateFailed, "Failed to " + verb.Do
	case e.Ended:
		return editor.StateDone, verb.Done
	case !w.from.running:
		return editor.StateStopped, "Stopped while trying to " + verb.Do
	case w.from.asking && e.Tool != "subagent":
		return editor.StateRunning, "Wants to " + verb.Do
	default:
		return editor.StateRunning, strings.ToUpper(verb.Doing[:1]) + verb.Doing[1:]
	}
}

// text returns a reply's entry with its blocks and links, looking only at what is new.
func (w turnWriter) text(e task.Entry) editor.Addition {
	t := w.texts[e.ID]
	if t == nil {
		if t = new(shownText); w.s.target.Language != nil {
			t.Language = w.s.target.Language.ID
		}
		w.texts[e.ID] = t
	}
	whole := e.Ended || !w.from.running
	text := t.Of(e.Text, whole)
	if !strings.HasPrefix(text, t.shown.Text) {
		t.shown, t.judged, t.links = editor.Addition{}, 0, linkFinder{}
	}
	for t.shown.Text = text; t.judged < len(t.Blocks) && e.Subagent == ""; t.judged++ {
		if b := t.Blocks[t.judged]; w.m.fits(w.s, b.Block) {
			t.shown.Blocks = append(slices.Clip(t.shown.Blocks), editor.Block{Line: b.Line, Apply: w.c.offerBlock(w.s.target, b.Unindented())})
		}
	}
	if w.m.drawn() { // a document's links are found when its editor asks
		for _, link := range t.links.more(text, whole, !w.from.running, func(name string) bool { return w.m.fileIn(w.c.root, name) != "" }) {
			t.shown.Links = append(t.shown.Links, offer(link, command.Open{Conversation: w.c.id, Instruction: link}))
		}
	}
	return t.shown
}

// findings lists a turn's, each after a link to its line.
func (w turnWriter) findings(all []task.Finding) editor.Item {
	item := w.item("findings", editor.ItemText, "")
	for _, f := range all {
		item.Text += "- " + markdown.Code(f.Place) + " " + f.Message + "\n"
		item.Links = append(item.Links, offer(f.Place, command.Open{Conversation: w.c.id, Instruction: f.Place}))
	}
	return item
}

func (w turnWriter) outcome(t turn) editor.Item {
	item := w.item("end", editor.ItemOutcome, t.Outcome)
	if t.Failed {
		item.Kind = editor.ItemError
	}
	for _, f := range t.Files {
		open := offer("Open", command.Open{Conversation: w.c.id, Instruction: fmt.Sprintf("%s:%d", f.Name, f.Line)})
		item.Files = append(item.Files, editor.ChangedFile{Name: f.Name, Added: f.Added, Removed: f.Removed, Open: open})
	}
	item.Offers = xslices.Filter(t.offers, func(o editor.Offer) bool {
		switch c := o.Command.(type) {
		case command.Keep, command.Revert, command.Diff:
			return !w.from.settled
		case command.Continue, command.Chat: // the header has the one, and the user is looking at the other
			return false
		case command.Retry:
			return w.from.last && c.Agent
		}
		return w.from.last && !o.Mends
	})
	// A message has no Keep, since it soon goes. Here, the review can be finished.
	keep, revert := command.Command(command.Keep{Result: t.task}), command.Command(command.Revert{Result: t.task})
	index := func(c command.Command) int {
		return slices.IndexFunc(item.Offers, func(o editor.Offer) bool { return command.Name(o.Command) == command.Name(c) })
	}
	if i := index(revert); i >= 0 && index(keep) < 0 {
		item.Offers = slices.Insert(item.Offers, i, offer("Keep", keep))
	}
	return item
}
