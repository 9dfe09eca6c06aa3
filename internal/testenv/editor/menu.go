package editor

import (
	"encoding/json"
	"slices"
	"strings"
)

// A Place is a cursor or a selection, in a buffer as it was when the place was taken.
type Place struct {
	URI    string
	Range  Range
	e      *Editor
	others []Diagnostic
}

// At puts the cursor in front of the first occurrence of needle.
func (b *Buffer) At(needle string) Place {
	b.e.t.Helper()
	p := b.Select(needle)
	p.Range.End = p.Range.Start
	return p
}

// Select selects the first occurrence of needle.
func (b *Buffer) Select(needle string) Place {
	b.e.t.Helper()
	b.e.mu.Lock()
	at, err := b.find(needle)
	text, path := b.text, b.path
	b.e.mu.Unlock()
	b.e.check(err)
	return Place{URI: b.e.Profile().uri(path), Range: b.e.encoding.span(text, at, at+len(needle)), e: b.e}
}

// In selects a range, such as a diagnostic's.
func (b *Buffer) In(r Range) Place { return Place{URI: b.e.Profile().uri(b.Path()), Range: r, e: b.e} }

// WithError adds another server's diagnostic at the place.
func (p Place) WithError(message string) Place {
	p.others = append(slices.Clip(p.others), Diagnostic{Range: p.Range, Severity: 1, Source: "compiler", Message: message})
	return p
}

// Run sends a command, named without the server's prefix, as a thin client does. The instruction may be "".
func (p Place) Run(command, instruction string) {
	p.e.t.Helper()
	argument := object{"uri": p.URI, "range": p.Range}
	if instruction != "" {
		argument["instruction"] = instruction
	}
	if p.others != nil {
		argument["diagnostics"] = p.others
	}
	p.e.Run(command, argument)
}

// Run sends a command, named without the server's prefix, with any arguments.
func (e *Editor) Run(command string, arguments ...any) {
	e.t.Helper()
	if command = Name + "." + command; !slices.Contains(e.commands, command) {
		e.t.Fatalf("the server does not advertise %s", command)
	}
	e.check(e.Call("workspace/executeCommand", object{"command": command, "arguments": append([]any{}, arguments...)}, nil))
}

// An Item is a code action or a lens.
type Item struct {
	Title       string
	Kind        string
	IsPreferred bool
	Disabled    json.RawMessage
	Range       Range // of a lens
	Command     struct {
		Title, Command string
		Arguments      []any
	}
}

// A Menu is what the user can click.
type Menu struct {
	Items []Item
	e     *Editor
}

// Actions opens the code action menu. Only Helix and VS Code pass on other servers' diagnostics.
func (p Place) Actions() Menu {
	e := p.e
	e.t.Helper()
	diagnostics := []Diagnostic{}
	if e.Profile() == Helix || e.Profile() == VSCode {
		diagnostics = append(diagnostics, p.others...)
	}
	for _, d := range e.State().Diagnostics[Path(p.URI)] {
		if d.Range.touches(p.Range) {
			diagnostics = append(diagnostics, d)
		}
	}
	menu := Menu{e: e}
	e.check(e.Call("textDocument/codeAction", object{
		"textDocument": object{"uri": p.URI}, "range": p.Range,
		"context": object{"diagnostics": diagnostics, "triggerKind": 1},
	}, &menu.Items))
	return menu
}

// Lenses returns all the buffer's lenses.
func (b *Buffer) Lenses() Menu {
	e := b.e
	e.t.Helper()
	if !e.Profile().HasLenses() {
		e.t.Fatalf("%s shows no lenses", e.Profile())
	}
	menu := Menu{e: e}
	e.check(e.Call("textDocument/codeLens", object{"textDocument": object{"uri": b.e.Profile().uri(b.Path())}}, &menu.Items))
	for i := range menu.Items {
		menu.Items[i].Title = menu.Items[i].Command.Title
	}
	return menu
}

// Lenses returns those on the place's first line.
func (p Place) Lenses() Menu {
	p.e.t.Helper()
	p.e.mu.Lock()
	b := p.e.buffers[Path(p.URI)]
	p.e.mu.Unlock()
	menu := b.Lenses()
	menu.Items = slices.DeleteFunc(menu.Items, func(i Item) bool { return i.Range.Start.Line != p.Range.Start.Line })
	return menu
}

// Titles lists the menu.
func (m Menu) Titles() []string {
	var titles []string
	for _, item := range m.Items {
		titles = append(titles, item.Title)
	}
	return titles
}

func (m Menu) index(words string) int {
	return slices.IndexFunc(m.Items, func(i Item) bool { return strings.Contains(i.Title, words) })
}

// Has reports whether a title holds the words.
func (m Menu) Has(words string) bool { return m.index(words) >= 0 }

// Click runs the first item whose title holds the words. It must carry its command, since Helix resolves none.
func (m Menu) Click(words string) {
	m.e.t.Helper()
	if !m.Has(words) {
		m.e.t.Fatalf("nothing in %q says %q\n%s", m.Titles(), words, m.e.State())
	}
	command := m.Items[m.index(words)].Command
	m.e.Run(strings.TrimPrefix(command.Command, Name+"."), command.Arguments...)
}
