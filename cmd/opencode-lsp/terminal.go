package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A terminal is the command line's editor.Editor: results go to stdout, all else to stderr, and edits to the disk.
type terminal struct {
	dir, root             string // the working folder, and the top of its project
	stdin, stdout, stderr *os.File
	keyboard              keyboard

	mu     sync.Mutex // orders what is printed, and guards the fields below
	output output
	told   []message
	offers []editor.Offer // of the latest message that had any
	title  string         // of the task whose progress is on the last line
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// print writes s in place of the progress line. On a screen, a model's text must not move the cursor.
func (t *terminal) print(to *os.File, s string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if isTerminal(t.stderr) {
		fmt.Fprint(t.stderr, "\r\x1b[K")
	}
	if isTerminal(to) {
		s = printable(s)
	}
	fmt.Fprint(to, s)
}

// printable returns s without the characters that a screen would obey.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

func (t *terminal) Edit(_ context.Context, file document.Snapshot, edits []text.Edit) (editor.Receipt, error) {
	return editor.Written, workspace.EditDisk(file.Path, file.Text.String(), edits)
}

func (t *terminal) Delete(_ context.Context, file document.Snapshot) error {
	return os.Remove(file.Path)
}

func (t *terminal) Open(context.Context, string, int) error { return errors.ErrUnsupported }

// Browse leaves it to the user, who has been told the address.
func (t *terminal) Browse(context.Context, string) error { return errors.ErrUnsupported }

func (t *terminal) Begin(_, title string) editor.Progress {
	t.title = title
	t.Report("starting")
	return t
}

func (t *terminal) Report(activity string) {
	if width, _, err := term.GetSize(int(t.stderr.Fd())); err == nil && width > 1 {
		line := []rune(t.title + ": " + activity)
		t.print(t.stderr, string(line[:min(len(line), width-1)]))
	}
}

// End prints nothing, as Tell follows with the same outcome.
func (t *terminal) End(string) {}

func (t *terminal) Tell(level editor.Level, said string, offers ...editor.Offer) {
	t.print(t.stderr, said+"\n")
	t.mu.Lock()
	defer t.mu.Unlock()
	t.told = append(t.told, message{levelName(level), said})
	if len(offers) > 0 {
		t.offers = offers
	}
}

// offered returns the offer that matches among the latest ones.
func (t *terminal) offered(match func(editor.Offer) bool) (editor.Offer, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	offer := xslices.Last(t.offers, match)
	return offer, offer.Command != nil
}

func (t *terminal) Refresh() {}
