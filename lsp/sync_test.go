package lsp

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still name another
	os.Exit(m.Run())
}

// A reference is a buffer as a list of characters, a line end being one.
type reference []string

func (r reference) position(e encoding, index int) (p position) {
	for _, c := range r[:index] {
		switch {
		case strings.HasSuffix(c, "\n"):
			p = position{Line: p.Line + 1}
		case e == utf8Units:
			p.Character += float64(len(c))
		case e == utf16Units:
			p.Character += float64(len(utf16.Encode([]rune(c))))
		default:
			p.Character++
		}
	}
	return p
}

// A synced buffer is kept by a document store, as the server keeps one.
type synced struct {
	document.Snapshot
	store *document.Store
}

func newSynced(content string) *synced {
	b := &synced{store: document.NewStore("")}
	b.Snapshot, _ = b.store.Open("untitled:a", "", 0, content)
	return b
}

// change returns the edit that the store has recorded.
func (b *synced) change(e encoding, at *span, content string) text.Edit {
	before := b.Snapshot
	_ = b.store.Change(b.Path, 0, []document.Change{e.change(at, content)})
	b.Snapshot, _ = b.store.Buffer(b.Path)
	edits, _ := b.EditsSince(before)
	return edits[0]
}

func plain(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

func TestSyncMatchesAReferenceBuffer(t *testing.T) {
	for _, e := range []encoding{utf8Units, utf16Units, utf32Units} {
		for _, ends := range [][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n"}} {
			characters := rapid.SliceOfN(rapid.SampledFrom(append([]string{"a", " ", "я", "語", "😀"}, ends...)), 0, 12)
			rapid.Check(t, func(t *rapid.T) {
				ref := reference(characters.Draw(t, "opened"))
				m := newSynced(strings.Join(ref, ""))
				for range 20 {
					from := rapid.IntRange(0, len(ref)).Draw(t, "from")
					to := rapid.IntRange(from, min(len(ref), from+6)).Draw(t, "to")
					at, typed := &span{ref.position(e, from), ref.position(e, to)}, characters.Draw(t, "typed")
					if got := e.position(m.Text, len(plain(strings.Join(ref[:from], "")))); float64(got.Line) != at.Start.Line || float64(got.Character) != at.Start.Character {
						t.Fatalf("position %v, want %v", got, at.Start)
					}
					if to < len(ref) && strings.HasSuffix(ref[to], "\n") && rapid.Bool().Draw(t, "past the line's end") {
						at.End.Character = 1<<53 - 1
					}
					if rapid.IntRange(0, 9).Draw(t, "whole") == 0 {
						from, to, at = 0, len(ref), nil
					}
					before := m.Text.String()
					edit := m.change(e, at, strings.Join(typed, ""))
					ref = slices.Replace(ref, from, to, typed...)
					want := strings.Join(ref, "")
					if m.Raw.String() != want || m.Text.String() != plain(want) || text.Apply(before, edit) != plain(want) {
						t.Fatalf("have %q and %q after %v; want %q", m.Raw, m.Text, edit, want)
					}
				}
			})
		}
	}
}

func TestTypingAfterAStrayCR(t *testing.T) {
	m := newSynced("a\nfoo\r\nb\n")
	m.change(utf8Units, &span{position{1, 4}, position{1, 4}}, "x")
	if got := m.Text.String(); got != "a\nfoo\rx\nb\n" {
		t.Errorf("got %q", got)
	}
}

func TestCROnlyBuffer(t *testing.T) {
	m := newSynced("a\rb\r")
	m.change(utf8Units, &span{position{1, 1}, position{1, 1}}, "\rc")
	if got := m.Text.String(); got != "a\nb\nc\n" || m.EOL != "\r" {
		t.Errorf("got %q with line end %q", got, m.EOL)
	}
}

func TestEditsStayInsideTheLastLine(t *testing.T) {
	lines := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\n", "\n"}), 1, 5), func(l []string) string { return strings.Join(l, "") })
	rapid.Check(t, func(t *rapid.T) {
		before, after := lines.Draw(t, "before"), lines.Draw(t, "after")
		edits := text.Diff(before, after)
		for i, e := range edits {
			if edits[i] = insideLastLine(newSynced(before).Snapshot, text.Narrow(before, e)); edits[i].End >= len(before) {
				t.Fatalf("%v reaches past the last line", edits[i])
			}
		}
		if got := text.Apply(before, edits...); got != after {
			t.Fatalf("got %q", got)
		}
	})
}
