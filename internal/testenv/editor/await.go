package editor

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Await returns the first state that satisfies done, which is called now and
// after each change. what completes "waiting for".
func (e *Editor) Await(what string, done func(State) bool) State {
	e.t.Helper()
	deadline := time.After(e.options.Timeout)
	for exited := false; ; {
		e.mu.Lock()
		state, changed := e.snapshot(), e.changed
		e.mu.Unlock()
		if done(state) {
			return state
		}
		if exited {
			e.t.Fatalf("the server exited (%v) while waiting for %s\n%s", e.exit, what, state)
		}
		select {
		case <-changed:
		case <-e.gone:
			exited = true
		case <-deadline:
			e.t.Fatalf("gave up waiting for %s\n%s", what, state)
		}
	}
}

// AwaitEnd waits until a task has ended since the last call and none is running, and returns the latest.
func (e *Editor) AwaitEnd() Task {
	e.t.Helper()
	e.mu.Lock()
	seen := e.awaited
	e.mu.Unlock()
	tasks := e.Await("the task to end", func(s State) bool { return len(s.Tasks) > seen && s.Running() == 0 }).Tasks
	e.update(func() { e.awaited = len(tasks) })
	return tasks[len(tasks)-1]
}

// AwaitReport returns the latest running task, once its progress has said the words, in any case.
func (e *Editor) AwaitReport(words string) Task {
	e.t.Helper()
	var found Task
	e.Await(fmt.Sprintf("progress that says %q", words), func(s State) bool {
		for _, found = range slices.Backward(s.Tasks) {
			if !found.Ended && holds(strings.Join(found.Reports, "\n"), words) {
				return true
			}
		}
		return false
	})
	return found
}

// AwaitTold returns the first text in State.Told that holds all the words, in any case.
func (e *Editor) AwaitTold(words ...string) string {
	e.t.Helper()
	says := func(text string) bool { return holds(text, words...) }
	told := e.Await(fmt.Sprintf("the user to be told %q", words), func(s State) bool { return slices.ContainsFunc(s.Told(), says) }).Told()
	return told[slices.IndexFunc(told, says)]
}

// AwaitShown returns the text of a shown document or page that holds all the words, in any case.
func (e *Editor) AwaitShown(words ...string) string {
	e.t.Helper()
	var found string
	e.Await(fmt.Sprintf("a document that says %q", words), func(s State) bool {
		for _, path := range slices.Backward(s.Shown) {
			if found = s.Buffers[path]; found != "" && holds(found, words...) {
				return true
			}
		}
		for _, page := range slices.Backward(s.Pages) {
			if found = page.Text; page.Show && holds(found, words...) {
				return true
			}
		}
		return false
	})
	return found
}

// AwaitText waits until the buffer holds exactly want.
func (b *Buffer) AwaitText(want string) {
	b.e.t.Helper()
	b.e.Await(fmt.Sprintf("the buffer to be %q", want), func(State) bool { return b.Text() == want })
}

// AwaitMark returns the place of the server's diagnostic in the buffer that holds all the words, in any case.
func (b *Buffer) AwaitMark(words ...string) Place {
	b.e.t.Helper()
	says := func(d Diagnostic) bool { return d.Source == Name && holds(d.Message, words...) }
	list := b.e.Await(fmt.Sprintf("a diagnostic that says %q", words), func(s State) bool {
		return slices.ContainsFunc(s.Diagnostics[b.Path()], says)
	}).Diagnostics[b.Path()]
	at := list[slices.IndexFunc(list, says)].Range.Start
	return b.In(Range{at, at})
}

// AwaitNoMarks waits until the server has no diagnostic in the buffer.
func (b *Buffer) AwaitNoMarks() {
	b.e.t.Helper()
	b.e.Await("the diagnostics to go", func(s State) bool { return len(s.Diagnostics[b.Path()]) == 0 })
}

func holds(text string, words ...string) bool {
	text = strings.ToLower(text)
	return !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, strings.ToLower(w)) })
}
