// Package follow lets OpenCode's terminal UI follow the editor, in workspaces
// with the bridge on. It owns which of those are announced, and the latest place
// in each. It decides what a terminal may see, and knows nothing of the wire.
package follow

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/tui"
	"opencode-lsp/internal/workspace"
)

const (
	pause         = 100 * time.Millisecond // between two selections that are sent
	announceEvery = 10 * time.Second       // while the user works, so that a new terminal finds the editor in use
	maxText       = 50 << 10               // bytes of a selection, which go with the terminal's next prompt
)

// Terminals are those that follow one editor. It is safe for concurrent use.
type Terminals struct {
	Documents *document.Store
	Settings  *config.Store
	Backends  *backend.Pool
	Editor    editor.Editor
	Work      *safe.Scope
	Off       bool // there is no editor to follow

	updating  sync.Mutex // orders Update, and guards failed
	failed    bool       // the user has been told that it cannot listen
	feeds     sync.Map   // a *feed by root
	reporting sync.Mutex // orders what the editor is told, and guards reports
	reports   bool
}

// A feed is one workspace's.
type feed struct {
	*tui.Server
	root   string
	stop   context.CancelFunc
	wake   chan struct{}
	latest atomic.Pointer[document.Target]
	joined atomic.Bool // a terminal may lack what the others have
}

func (f *feed) nudge() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// Update announces each known workspace to terminals, or withdraws it, as its settings say. It starts no OpenCode.
func (t *Terminals) Update() {
	t.updating.Lock()
	defer t.updating.Unlock()
	home, err := os.UserHomeDir()
	if err != nil || t.Off {
		return
	}
	for _, root := range t.Backends.Roots() {
		// A lone file in the home folder would draw the terminals of every project.
		_, holdsHome := workspace.Rel(root, workspace.Resolve(home))
		on := t.Settings.Get(root).Bridge && filepath.IsAbs(root) && !holdsHome && !t.Documents.Owns(root)
		if f := t.feed(root); f != nil && !on {
			t.feeds.Delete(root)
			f.stop()
		} else if f == nil && on {
			if err := t.listen(home, root); err != nil && !t.failed {
				t.failed = true
				t.Editor.Tell(editor.Warning, "OpenCode's terminal cannot follow this editor: "+err.Error()+".")
			}
		}
	}
}

func (t *Terminals) listen(home, root string) (err error) {
	f := &feed{root: root, wake: make(chan struct{}, 1)}
	if f.Server, err = tui.Listen(tui.Folder(home), root, func() { f.joined.Store(true); f.nudge() }); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(t.Work)
	f.stop = stop
	t.feeds.Store(root, f)
	t.Work.Go(func() {
		defer t.tellEditor()
		defer f.Close()
		t.serve(ctx, f)
	})
	if t.Work.Err() != nil { // that may not have run
		f.Close()
	}
	return nil
}

func (t *Terminals) feed(root string) *feed {
	found, _ := t.feeds.Load(root)
	f, _ := found.(*feed)
	return f
}

// Attached reports whether a terminal follows a workspace.
func (t *Terminals) Attached(root string) bool {
	f := t.feed(root)
	return f != nil && f.Connected()
}

// Moved notes where the user is. All else happens in the background.
func (t *Terminals) Moved(doc document.Snapshot, span text.Span) {
	if f := t.feed(doc.Root); f != nil && filepath.IsAbs(doc.Path) && !t.Documents.Owns(doc.Path) {
		f.latest.Store(&document.Target{Snapshot: doc, Span: span})
		f.nudge()
	}
}

// serve sends the latest place whenever that is news. In a file that is kept back, terminals
// get the last file that they saw, with nothing selected: the protocol cannot clear a selection.
func (t *Terminals) serve(ctx context.Context, f *feed) {
	var seen, shown tui.Selection
	var announced time.Time
	for {
		select {
		case <-f.wake:
		case <-ctx.Done():
			return
		}
		if f.joined.Swap(false) {
			seen = tui.Selection{}
			t.tellEditor()
		} else if time.Since(announced) > announceEvery {
			announced, _ = time.Now(), f.Announce() // the old file stays
		}
		at := f.latest.Load()
		if at == nil || !f.Connected() {
			continue
		}
		if now := selection(*at); now != seen {
			if seen = now; t.admit(ctx, *at) != nil {
				now = wholeFile(shown.Path)
			}
			if shown = now; now.Path != "" && t.Settings.Get(f.root).Bridge {
				f.Select(ctx, now)
			}
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
	}
}

// tellEditor has it report selections for as long as any terminal is there.
func (t *Terminals) tellEditor() {
	t.reporting.Lock()
	defer t.reporting.Unlock()
	on := false
	for _, f := range t.feeds.Range {
		on = on || f.(*feed).Connected()
	}
	if reporter, able := t.Editor.(editor.SelectionReporter); able && on != t.reports && t.Work.Err() == nil {
		t.reports = on
		reporter.ReportSelections(on)
	}
}

// wholeFile is the same wherever the cursor is, since a terminal sends the model each selection that differs from the last.
func wholeFile(path string) tui.Selection {
	start := tui.Position{Line: 1, Character: 1}
	return tui.Selection{Path: path, Start: start, End: start}
}

func selection(at document.Target) tui.Selection {
	span := at.Span
	if !span.Empty() && at.Text.Slice(span.End-1, span.End) == "\n" { // or it would name one line more
		span.End--
	}
	if span.Empty() {
		return wholeFile(at.Path)
	}
	position := func(offset int) tui.Position {
		return tui.Position{Line: at.Text.Line(offset) + 1, Character: utf8.RuneCountInString(at.Text.Head(offset)) + 1}
	}
	code := at.Text.Slice(span.Start, min(span.End, span.Start+maxText+1))
	if len(code) > maxText {
		code = phrase.Head(code, maxText) + "[The rest of the selection is left out.]"
	}
	return tui.Selection{Path: at.Path, Text: code, Start: position(span.Start), End: position(span.End)}
}

// admit says why a terminal may not learn of a file: it is secret, or the rules of the default agent or the
// editor's deny reading it or ask about that. Nobody is asked. It needs OpenCode, which the user has started in that terminal.
func (t *Terminals) admit(ctx context.Context, at document.Target, otherTexts ...string) error {
	t.Settings.Reload()
	a, err := t.Backends.Connect(ctx, at.Root, func() {})
	if err != nil {
		return err
	}
	keptBack := phrase.Errorf("%s was not sent to the terminal: it seems to hold secrets, or your OpenCode rules deny or ask about reading it.", at.File())
	gate, path := &policy.Gate{Root: at.Root}, cmp.Or(t.Documents.OpenedAs(at.Path), at.Path)
	gate.FindSymlinks(ctx, true)
	file, err := gate.Confine(path)
	// A symlink in another workspace folder is under rules that are not these.
	if via := t.Documents.RootOf(path); err != nil || via != at.Root && slices.Contains(t.Documents.AllFolders(), via) {
		return keptBack
	}
	names := []string{""}
	if own := t.Settings.Get(at.Root).Agent; own != "" {
		names = append(names, own)
	}
	for _, name := range names {
		var rules agent.Rules
		if rules, err = a.Rules(ctx, at.Root, name); err != nil {
			return err
		}
		for _, content := range append(otherTexts, at.Text.String()) {
			if gate.SendFile(ctx, rules, file, content) != nil {
				return keptBack
			}
		}
	}
	return nil
}

// Mention puts a target's lines into the prompt of a terminal, which reads them from the disk.
func (t *Terminals) Mention(ctx context.Context, at document.Target) error {
	const errNoTerminal = phrase.Error(`No OpenCode terminal follows this editor; set "bridge": true, and run opencode in this project.`)
	f := t.feed(at.Root)
	if f == nil || !f.Connected() {
		return errNoTerminal
	} else if at.Path == "" || t.Documents.Owns(at.Path) {
		return phrase.Error("Select some code first.")
	}
	saved, err := workspace.ReadDisk(at.Path)
	if err != nil || !filepath.IsAbs(at.Path) {
		return phrase.Error("The terminal reads files from the disk; save this one first.")
	}
	if err := t.admit(ctx, at, saved); err != nil {
		return err
	}
	if !f.Mention(ctx, at.Path, at.Text.Line(at.Span.Start)+1, at.Text.Line(max(at.Span.Start, at.Span.End-1))+1) {
		return errNoTerminal
	}
	added := "Added " + at.File() + ":" + at.Lines() + " to the prompt in the terminal."
	if text.Plain(saved) != at.Text.String() {
		t.Editor.Tell(editor.Warning, added+" It reads the file from the disk, so save that before you send.")
	} else {
		t.Editor.Tell(editor.Info, added)
	}
	return nil
}
