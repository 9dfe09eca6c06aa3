package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"opencode-lsp/actions/editor"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/safe"
)

// A keyboard reads the terminal only while a question waits, so that a key can be read without an echo.
type keyboard struct {
	mu      sync.Mutex  // held for a whole question
	pending chan string // of a read that has begun; closed with no value at the end of input
}

// next returns what read does, unless an earlier read has yet to end. It needs mu.
func (k *keyboard) next(ctx context.Context, read func() (string, error)) (line string, ok bool) {
	if k.pending == nil {
		result := make(chan string, 1)
		k.pending = result
		safe.Go(func() {
			defer close(result)
			if line, err := read(); err == nil {
				result <- strings.TrimSpace(line)
			}
		})
	}
	select {
	case line, ok = <-k.pending:
		k.pending = nil
	case <-ctx.Done():
	}
	return line, ok
}

// readLine returns a line, or in raw mode a key: a terminal hands over one for each read.
func (t *terminal) readLine() (string, error) {
	typed := make([]byte, 64<<10)
	n, err := t.stdin.Read(typed)
	return string(typed[:n]), err
}

func (t *terminal) CanType() bool { return isTerminal(t.stdin) && isTerminal(t.stderr) }

// Ask takes numbers, or text where that is allowed. With nobody to ask, the answer is no.
func (t *terminal) Ask(ctx context.Context, q editor.Question) (answer []string, err error) {
	if !t.CanType() {
		refusal := "Refused, as there is no terminal to ask on: " + q.Message
		if slices.Contains(q.Options, policy.InSandbox) {
			refusal += "\nTo allow commands that run in the sandbox, add --allow-sandboxed."
		}
		t.Tell(editor.Info, refusal)
		return nil, nil
	}
	t.keyboard.mu.Lock()
	defer t.keyboard.mu.Unlock()
	if q.Secret {
		return t.askSecret(ctx, q.Message)
	}
	prompt := []string{q.Message}
	for i, option := range q.Options {
		prompt = append(prompt, fmt.Sprintf("  %d. %s", i+1, option))
	}
	if q.Unprompted && !q.Multiple && !q.FreeText && len(q.Options) <= 9 {
		return t.askForKey(ctx, strings.Join(prompt, "\n"), q.Options)
	}
	t.dropTypeAhead(ctx)
	t.print(t.stderr, strings.Join(prompt, "\n")+"\nYour answer:\n")
	line, _ := t.keyboard.next(ctx, t.readLine)
	for word := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
		n, err := strconv.Atoi(word)
		if err != nil || n < 1 || n > len(q.Options) || len(answer) > 0 && !q.Multiple {
			return []string{line}, nil // it is text, which the engine checks
		}
		answer = append(answer, q.Options[n-1])
	}
	return answer, ctx.Err()
}

// askForKey takes an option's number, with no Enter. Enter alone is no answer, and other keys are ignored.
func (t *terminal) askForKey(ctx context.Context, prompt string, options []string) (answer []string, err error) {
	t.print(t.stderr, prompt+"\n")
	fd := int(t.stdin.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	defer func() {
		_ = term.Restore(fd, cooked) // there is no other way back
		t.print(t.stderr, "Your answer: "+cmp.Or(strings.Join(answer, ""), "none")+"\n")
	}()
	t.dropTypeAhead(ctx) // only now can half a line be read
	t.print(t.stderr, "Press a number.")
	for {
		const ctrlC, ctrlD = "\x03", "\x04"
		key, ok := t.keyboard.next(ctx, t.readLine)
		if n, _ := strconv.Atoi(key); n >= 1 && n <= len(options) {
			return options[n-1 : n], nil
		} else if key == ctrlC { // which raw mode has kept from being a signal
			return nil, interrupt()
		} else if !ok || key == "" || key == ctrlD {
			return nil, ctx.Err()
		}
	}
}

func (t *terminal) askSecret(ctx context.Context, message string) ([]string, error) {
	fd := int(t.stdin.Fd())
	echoing, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(fd, echoing) }() // after an interrupt, the read has not done so
	t.print(t.stderr, message+" It is not shown.\n")
	key, _ := t.keyboard.next(ctx, func() (string, error) {
		typed, err := term.ReadPassword(fd)
		return string(typed), err
	})
	return []string{key}, ctx.Err()
}

// dropTypeAhead discards lines typed before a question, which must not answer it.
func (t *terminal) dropTypeAhead(ctx context.Context) {
	for typed := true; typed; {
		soon, cancel := context.WithTimeout(ctx, 50*time.Millisecond) // for the reader to fetch what the terminal holds
		_, typed = t.keyboard.next(soon, t.readLine)
		cancel()
	}
}
