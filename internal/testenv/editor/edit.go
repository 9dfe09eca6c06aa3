package editor

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Edit is one workspace/applyEdit.
type Edit struct {
	Label   string
	Changes []Change
	Applied bool // what really happened, whatever the editor answered
	Raw     json.RawMessage
}

// A Change is an entry of documentChanges: text edits, or else a Kind of file operation.
type Change struct {
	TextDocument struct {
		URI     string
		Version json.RawMessage // nil if the key is missing
	}
	Edits []TextEdit

	Kind                string
	URI, OldURI, NewURI string
	Options             struct{ Overwrite, IgnoreIfExists, IgnoreIfNotExists bool }
}

// A TextEdit replaces a range.
type TextEdit struct {
	Range   Range
	NewText string
}

// Path returns the file that the change starts from.
func (c Change) Path() string { return Path(cmp.Or(c.TextDocument.URI, c.URI, c.OldURI)) }

// A Verdict is what the editor does with an edit.
type Verdict int

// The verdicts.
const (
	Apply   Verdict = iota // as the real editor would, which may be to refuse it
	Refuse                 // answer applied: false
	Pretend                // answer applied: true and do nothing, as eglot does when the user declines
	Ignore                 // never answer
)

// OnEdit calls decide before each edit from now on. It may type, but must not wait for the server.
func (e *Editor) OnEdit(decide func(Edit) Verdict) { e.update(func() { e.onEdit = decide }) }

var (
	errSkipped = errors.New("skipped without a word")
	errRefused = errors.New("refused")
)

func (e *Editor) receiveEdit(m message) {
	e.mu.Lock()
	edit, decide := e.decodeEdit(m), e.onEdit
	e.mu.Unlock()
	verdict := Apply
	if decide != nil {
		verdict = decide(edit)
	}
	e.update(func() {
		e.replying = e.Profile().repliesFirst()
		err := map[Verdict]error{Refuse: errRefused, Pretend: errSkipped, Ignore: errSkipped}[verdict]
		for i := 0; err == nil && i < len(edit.Changes); i++ {
			err = e.apply(edit.Changes[i], i == 0)
		}
		edit.Applied = err == nil
		e.state.Edits = append(e.state.Edits, edit)
		switch {
		case verdict == Ignore:
		case err == nil, errors.Is(err, errSkipped):
			e.reply(m.ID, object{"applied": true})
		case errors.Is(err, errRefused):
			e.reply(m.ID, object{"applied": false, "failureReason": err.Error()})
		default:
			e.refuse(m.ID, internalError, err.Error())
		}
		e.replying = false
		for _, b := range e.buffers {
			b.schedule()
		}
	})
}

func (e *Editor) decodeEdit(m message) Edit {
	p := decode[struct {
		Label string
		Edit  struct {
			DocumentChanges []Change
			Changes         map[string][]TextEdit
		}
	}](e, m)
	edit := Edit{Label: p.Label, Changes: p.Edit.DocumentChanges, Raw: m.Params}
	for _, uri := range slices.Sorted(maps.Keys(p.Edit.Changes)) {
		c := Change{Edits: p.Edit.Changes[uri]}
		c.TextDocument.URI, c.TextDocument.Version = uri, json.RawMessage("null")
		edit.Changes = append(edit.Changes, c)
	}
	return edit
}

func (e *Editor) apply(c Change, first bool) error {
	if c.Kind != "" {
		if e.Profile() == Eglot {
			return errors.New("eglot has no file operations")
		}
		if err := e.operate(c); err != nil {
			return fmt.Errorf("%w: %w", errRefused, err)
		}
		return nil
	}
	b, err := e.open(c.Path())
	if err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	current, err := b.admit(c.TextDocument.Version, first)
	if err != nil {
		return err
	}
	return b.edit(c.Edits, current)
}

// admit applies the profile's version check, and reports whether the edit was made for the buffer's text.
func (b *Buffer) admit(raw json.RawMessage, first bool) (bool, error) {
	profile := b.e.Profile()
	var version *int
	if err := json.Unmarshal(raw, &version); err != nil && (profile == Neovim || profile == VSCode) {
		return false, errors.New("the edit has no version")
	}
	switch {
	case version == nil || *version == b.version:
		return version != nil, nil
	case profile == Eglot:
		return false, errors.New("the edit is for another version")
	case profile != Neovim:
		return false, errRefused
	case first && *version > 0 && b.version > *version:
		return false, errSkipped
	}
	return false, nil
}

func (b *Buffer) edit(edits []TextEdit, current bool) error {
	type splice struct {
		start, end int
		text       string
	}
	splices, lines := make([]splice, len(edits)), b.e.encoding.index(b.text)
	for i, edit := range edits {
		start, startErr := lines.offset(edit.Range.Start)
		end, endErr := lines.offset(edit.Range.End)
		if err := errors.Join(startErr, endErr); err != nil && current {
			b.e.fault("an edit of %s: %v", b.path, err)
		}
		splices[i] = splice{start, end, b.spell(edit.NewText, start)}
	}
	slices.SortStableFunc(splices, func(x, y splice) int { return cmp.Or(x.start-y.start, x.end-y.end) })
	for i, s := range splices {
		if s.end < s.start || i > 0 && s.start < splices[i-1].end {
			b.e.fault("edits of %s overlap: %v", b.path, edits)
			return errRefused
		}
	}
	b.step(func() {
		var parts []string
		at := 0
		for _, s := range splices {
			parts, at = append(parts, b.text[at:s.start], s.text), s.end
		}
		b.text = strings.Join(append(parts, b.text[at:]), "")
		for i, s := range slices.Backward(splices) {
			b.held = append(b.held, object{"range": Range{lines.position(s.start), lines.position(s.end)}, "text": s.text})
			// Neovim tells the first of several at once, so the server sees half an edit.
			if i > 0 && i == len(splices)-1 && b.e.Profile() == Neovim && !b.e.holding {
				b.version = Neovim.nextVersion(b.version)
				b.flush()
			}
		}
	})
	return nil
}

// spell returns what the editor really inserts at an offset. Helix and eglot take the text as it comes.
func (b *Buffer) spell(text string, at int) string {
	profile := b.e.Profile()
	if profile == Helix || profile == Eglot {
		return text
	}
	// Past its last line Neovim appends lines, and takes what follows the last line end for one more.
	if profile == Neovim && at == len(b.text) && strings.HasSuffix(b.text, "\n") {
		text += "\n"
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if b.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

// operate does a file operation, which goes straight to the disk.
func (e *Editor) operate(c Change) error {
	path := c.Path()
	if target := cmp.Or(Path(c.NewURI), path); c.Kind != "delete" && !c.Options.Overwrite {
		if _, err := os.Lstat(target); err == nil && c.Options.IgnoreIfExists {
			return nil
		} else if err == nil {
			return fs.ErrExist
		}
	}
	switch c.Kind {
	case "create":
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, nil, 0o600))
	case "rename":
		return e.rename(path, Path(c.NewURI))
	case "delete":
		if b, open := e.buffers[path]; open {
			b.detach()
		}
		if err := os.Remove(path); !c.Options.IgnoreIfNotExists || !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	e.fault("an unknown file operation, %q", c.Kind)
	return errors.ErrUnsupported
}
