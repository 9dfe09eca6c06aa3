package actions

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// After these waits, silence is a no: to a task's question, and to a menu that the user opened.
const taskPatience, menuPatience = 15 * time.Minute, 2 * time.Minute

// The instructions of a question's offers that are no option's number.
const answerDone, answerNo = "(done)", "(no answer)"

// A question waits for the user. It can be answered at the editor's prompt or through its mark.
type question struct {
	Question
	id      string
	answers chan []string   // takes the first answer
	over    <-chan struct{} // closed when it is answered or withdrawn

	// Guarded by Engine.mu.
	mark   *note
	ticked []string
}

func (q *question) give(answer []string) {
	select {
	case q.answers <- answer:
	default:
	}
}

// ask returns the user's answer; none is a no.
func (e *Engine) ask(ctx context.Context, at place, content Question) []string {
	q := &question{Question: content, id: newID(), answers: make(chan []string, 1)}
	patience := menuPatience
	if q.Unprompted {
		patience = taskPatience
	}
	ctx, withdraw := context.WithTimeout(ctx, patience)
	defer withdraw()
	q.over = ctx.Done()
	e.update(func() {
		for _, old := range e.questions {
			if !old.Unprompted && !q.Unprompted {
				old.give(nil) // the user has moved on to another menu
			}
		}
		e.questions = append(e.questions, q)
		if q.Unprompted {
			e.markQuestion(q, at)
		}
	})
	defer e.update(func() { e.questions, e.notes = without(e.questions, q), without(e.notes, q.mark) })
	e.spawn(func() { e.prompt(ctx, q, at) })
	select {
	case answer := <-q.answers:
		return answer
	case <-ctx.Done():
		return nil
	}
}

// prompt puts a question on the screen. Tasks' questions take turns.
func (e *Engine) prompt(ctx context.Context, q *question, at place) {
	if q.Unprompted {
		if e.prompting.take(ctx) != nil {
			return
		}
		defer e.prompting.release()
	}
	answer, err := e.editor.Ask(ctx, q.Question)
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, ErrNoPrompt):
		e.update(func() {
			if q.mark == nil && slices.Contains(e.questions, q) {
				e.markQuestion(q, at)
			}
		})
		e.editor.Tell(Info, "Open the code actions to answer: "+q.Message)
	case err != nil:
		q.give(nil)
	default:
		q.give(slices.DeleteFunc(answer, func(a string) bool { return !q.FreeText && !slices.Contains(q.Options, a) }))
	}
}

// markQuestion shows a question at a place, instead of where it was. The caller holds e.mu.
func (e *Engine) markQuestion(q *question, at place) {
	var offers []Offer
	add := func(title, instruction string) {
		offers = append(offers, Offer{Title: title, Name: "answer", ID: q.id, Instruction: instruction})
	}
	for i, option := range q.Options {
		if q.Multiple {
			option = map[bool]string{false: "[ ] ", true: "[x] "}[slices.Contains(q.ticked, option)] + option
		}
		add(option, strconv.Itoa(i+1))
	}
	if q.Multiple {
		add("Done choosing", answerDone)
	}
	if q.FreeText && e.editor.CanType() {
		add("Type an answer…", "")
	} else if q.FreeText {
		offers = append(offers, Offer{Title: "Write an answer in the conversation", Name: "chat", ID: q.task})
	}
	if !q.Unprompted || q.FreeText || q.Multiple {
		add("Never mind", answerNo)
	}
	e.notes = without(e.notes, q.mark)
	q.mark = &note{place: at, id: q.id, kind: MarkQuestion, level: Warning, message: q.Message, offers: offers}
	e.notes = append(e.notes, q.mark)
}

// answer answers the question that the request names, or the oldest. With no
// instruction, it brings the question to the request's place and asks it again.
func (e *Engine) answer(ctx context.Context, req request) error {
	q := locked(e, func() *question {
		if i := slices.IndexFunc(e.questions, func(q *question) bool { return q.id == req.ID || req.ID == "" }); i >= 0 {
			return e.questions[i]
		}
		return nil
	})
	if q == nil {
		return refuse("No question is waiting for an answer.")
	}
	if req.Instruction != "" {
		return e.take(q, req.Instruction, req.ID != "")
	}
	if req.Span != nil {
		e.update(func() {
			if slices.Contains(e.questions, q) {
				e.markQuestion(q, req.place)
			}
		})
	}
	again := &question{Question: q.Question, answers: q.answers, mark: &note{}}
	again.Unprompted = false
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	e.spawn(func() { e.prompt(ctx, again, req.place) })
	select {
	case <-q.over:
	case <-ctx.Done():
	}
	return nil
}

// take gives a question what the user picked or typed.
func (e *Engine) take(q *question, said string, picked bool) error {
	option := slices.IndexFunc(q.Options, func(o string) bool { return !picked && strings.EqualFold(o, said) })
	if n, err := strconv.Atoi(said); err == nil && option < 0 && n >= 1 && n <= len(q.Options) {
		option = n - 1
	}
	switch {
	case said == answerNo:
		q.give(nil)
	case said == answerDone:
		q.give(locked(e, func() []string { return q.ticked }))
	case option >= 0 && q.Multiple && picked:
		e.update(func() {
			if choice := q.Options[option]; slices.Contains(q.ticked, choice) {
				q.ticked = without(q.ticked, choice)
			} else {
				q.ticked = append(q.ticked, choice)
			}
			if slices.Contains(e.questions, q) && q.mark != nil {
				e.markQuestion(q, q.mark.place)
			}
		})
	case option >= 0:
		q.give([]string{q.Options[option]})
	case q.FreeText:
		q.give([]string{said})
	default:
		return refuse("Answer with one of: %s.", list(q.Options))
	}
	return nil
}

// pick returns the index of the option that the user picks, or -1.
func (e *Engine) pick(ctx context.Context, at place, message string, options []string) int {
	answer := e.ask(ctx, at, Question{Message: message, Options: options})
	if len(answer) == 0 {
		return -1
	}
	return slices.Index(options, answer[0])
}
