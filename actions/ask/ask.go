// Package ask owns the questions that wait for the user. Permissions, the agent's
// questions and pickers are one mechanism: each goes to the editor's prompt and
// to a mark with code actions, which is all that some editors have. It does not
// know what is done with an answer.
package ask

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/xslices"
)

// taskTimeout is when silence is a no to a task's question. What the user has
// opened never closes by itself, or their next keys would go into their code.
const taskTimeout = 15 * time.Minute

// A Question is an editor.Question, with where it comes from.
type Question struct {
	editor.Question
	At document.Target // where its mark goes
}

// A Broker carries questions to the user and answers back. It is safe for concurrent use.
type Broker struct {
	// Sandboxed is each gate's; see policy.Gate. It is set before use.
	Sandboxed bool

	editor  editor.Editor
	work    *safe.Scope
	changed func() // marks have changed
	grants  store.Dir
	screen  *semaphore.Weighted // held while a task's question is on screen

	mu      sync.Mutex // guards waiting, and the mutable fields of what it holds
	waiting []*pending // oldest first
}

type pending struct {
	Question // only At changes
	id       string
	subject  string          // what its answers in a menu say that they answer, if a task asks
	lead     string          // the start of Message that says who asks
	answers  chan []string   // takes the first answer
	over     <-chan struct{} // closed when it is answered or withdrawn
	marked   bool
	ticked   []string
}

// NewBroker returns a broker that keeps what the user always allows in grants.
func NewBroker(e editor.Editor, work *safe.Scope, grants store.Dir, changed func()) *Broker {
	return &Broker{editor: e, work: work, changed: changed, grants: grants, screen: semaphore.NewWeighted(1)}
}

func (p *pending) give(answer []string) {
	select {
	case p.answers <- answer:
	default:
	}
}

func (b *Broker) update(change func()) {
	defer b.changed()
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// Ask returns the user's answer; none is a no.
func (b *Broker) Ask(ctx context.Context, q Question) []string {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	if q.Unprompted {
		defer safe.AfterFunc(taskTimeout, withdraw).Stop()
	}
	p := &pending{Question: q, id: store.NewID(), answers: make(chan []string, 1), over: ctx.Done(), marked: q.Unprompted}
	b.update(func() {
		for _, old := range b.waiting {
			if !old.Unprompted && !q.Unprompted {
				old.give(nil) // the user has moved on to another menu
			}
		}
		if q.Task != "" {
			b.name(p)
		}
		b.waiting = append(b.waiting, p)
	})
	defer b.update(func() { b.waiting = xslices.Without(b.waiting, p) })
	b.work.Go(func() { b.prompt(ctx, p, p.Question.Question) })
	select {
	case answer := <-p.answers:
		return answer
	case <-ctx.Done():
		return nil
	}
}

// name puts a task's title before its question, and gives it a subject that no other waiting one has. It needs b.mu.
func (b *Broker) name(p *pending) {
	first, _, _ := strings.Cut(p.Message, "\n")
	what, who := phrase.Line(strings.TrimPrefix(first, "OpenCode wants to "), 60), p.Task
	for n := 2; ; n++ {
		p.subject = what + " · " + who
		if !slices.ContainsFunc(b.waiting, func(other *pending) bool { return other.subject == p.subject }) {
			break
		}
		who = fmt.Sprintf("%s (%d)", p.Task, n)
	}
	p.lead = who + ": "
	p.Message = p.lead + p.Message
}

// Pick returns the index of the option that the user picks, or -1.
func (b *Broker) Pick(ctx context.Context, at document.Target, message string, options []string) int {
	options, seen := slices.Clone(options), map[string]int{}
	for i, option := range options { // an answer is only its words
		if seen[option]++; seen[option] > 1 {
			options[i] += fmt.Sprintf(" (%d)", seen[option])
		}
	}
	answer := b.Ask(ctx, Question{Question: editor.Question{Message: message, Options: options}, At: at})
	if len(answer) == 0 {
		return -1
	}
	return slices.Index(options, answer[0])
}

// prompt puts a question on the screen. Tasks' questions take turns.
func (b *Broker) prompt(ctx context.Context, p *pending, q editor.Question) {
	if q.Unprompted {
		if b.screen.Acquire(ctx, 1) != nil {
			return
		}
		defer b.screen.Release(1)
	}
	answer, err := b.editor.Ask(ctx, q)
	switch {
	case ctx.Err() != nil, errors.Is(err, editor.ErrPutAside):
	case errors.Is(err, editor.ErrNoPrompt):
		b.update(func() { p.marked = true })
		b.editor.Tell(editor.Info, "Open the code actions to answer: "+q.Message)
	case err != nil:
		p.give(nil)
	default:
		p.give(slices.DeleteFunc(answer, func(a string) bool { return !q.FreeText && !slices.Contains(q.Options, a) }))
	}
}

// find returns copies of the waiting questions that match, oldest first.
func (b *Broker) find(match func(*pending) bool) []pending {
	b.mu.Lock()
	defer b.mu.Unlock()
	return xslices.Map(xslices.Filter(b.waiting, match), func(p *pending) pending { return *p })
}

// Oldest returns the question of a running task that has waited longest, with its id, and how many wait.
func (b *Broker) Oldest() (q editor.Question, id string, count int) {
	all := b.find(func(p *pending) bool { return p.Unprompted })
	if len(all) == 0 {
		return q, "", 0
	}
	return all[0].Question.Question, all[0].id, len(all)
}

// WantsText returns the id of the latest question in a conversation that takes free text, or "".
func (b *Broker) WantsText(conversation string) (id string) {
	for _, p := range b.find(func(p *pending) bool { return p.FreeText && p.Conversation == conversation }) {
		id = p.id
	}
	return id
}

// Text returns what the user types in answer to a message, or "".
func (b *Broker) Text(ctx context.Context, at document.Target, message string) string {
	return strings.TrimSpace(strings.Join(b.Ask(ctx, Question{Question: editor.Question{Message: message, FreeText: true}, At: at}), " "))
}
