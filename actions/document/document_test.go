package document

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/text"
)

func typed(start, end int, s string) Change {
	return Change{Locate: func(*text.Text) text.Span { return text.Span{Start: start, End: end} }, Text: s}
}

func TestASnapshotStaysAndKnowsTheEditsSinceAnother(t *testing.T) {
	s := NewStore(t.TempDir())
	first, err := s.Open("untitled:a", "", 1, "one\r\ntwo\r\n")
	require.NoError(t, err)
	require.NoError(t, s.Change(first.Path, 2, []Change{typed(5, 8, "2"), typed(0, 0, "zero\r\n")}))
	require.NoError(t, s.Change(first.Path, 3, []Change{{Text: "zero\r\n1\r\n2\r\n"}}))
	last, _ := s.Buffer(first.Path)
	require.Equal(t, "one\ntwo\n", first.Text.String())

	edits, known := last.EditsSince(first)
	require.True(t, known)
	require.Equal(t, []text.Edit{{Span: text.Span{Start: 4, End: 7}, New: "2"}, {New: "zero\n"}, {Span: text.Span{Start: 5, End: 8}, New: "1"}}, edits)
	_, known = first.EditsSince(last)
	require.False(t, known, "time runs one way")

	reopened, err := s.Open(first.Path, "", 1, "one\ntwo\n")
	require.NoError(t, err)
	_, known = reopened.EditsSince(first)
	require.False(t, known)
}

func TestAnOldSnapshotKeepsOnlySoManyEditsAlive(t *testing.T) {
	s := NewStore(t.TempDir())
	first, _ := s.Open("untitled:a", "", 1, "")
	for _, letter := range "abcde" {
		require.NoError(t, s.Change(first.Path, 2, []Change{{Text: strings.Repeat(string(letter), 1<<20)}}))
	}
	last, _ := s.Buffer(first.Path)
	_, known := last.EditsSince(first)
	require.False(t, known)
}

func TestATargetIsFoundAndFollowed(t *testing.T) {
	s := NewStore(t.TempDir())
	path := filepath.Join(t.TempDir(), "a.go")
	const source = "package a\n\nfunc F() {\n\tg()\n}\n"
	require.NoError(t, os.WriteFile(path, []byte(source), 0o600))
	at, err := s.AtLines(path, 4, 4)
	require.NoError(t, err)
	target, err := s.Locate(at)
	require.NoError(t, err)
	require.Equal(t, "F in a.go", target.String())

	_, err = s.Open(path, "go", 1, source)
	require.NoError(t, err)
	require.NoError(t, s.Change(path, 2, []Change{typed(11, 11, "// F does.\n")}))
	target, err = s.Current(target)
	require.NoError(t, err)
	require.Equal(t, "// F does.\nfunc F() {\n\tg()\n}", target.Code())
	require.True(t, s.Unsaved(path))

	at.Definition = "Gone"
	_, err = s.Locate(at)
	require.ErrorContains(t, err, "has changed since")
	_, err = s.AtLines(path, 99, 99)
	require.ErrorContains(t, err, "no line 99")
}

func TestAPathBelongsToItsInnermostFolder(t *testing.T) {
	s, top := NewStore(t.TempDir()), t.TempDir()
	inner := filepath.Join(top, "inner")
	require.True(t, s.Owns(s.RootOf("untitled:a")))
	s.SetFolders([]string{top, inner})
	require.Equal(t, []string{inner, top, top}, []string{s.RootOf(filepath.Join(inner, "a")), s.RootOf(filepath.Join(top, "b")), s.RootOf("untitled:a")})
}

func TestAConstructorIsNotTakenForItsClass(t *testing.T) {
	s, dir := NewStore(t.TempDir()), t.TempDir()
	for name, source := range map[string]string{
		"Pool.java": "class Pool {\n  «/** Makes a pool that holds nothing until it is first used. */\n  Pool() {\n    size = 0;\n  }»\n  Pool(int n) {\n    size = n;\n  }\n}\n",
		"pool.h":    "class Pool {\npublic:\n  «template <typename Element, typename Allocator>\n  Pool() {\n    size = 0;\n  }»\n  int size;\n};\n",
	} {
		want := source[strings.Index(source, "«")+len("«") : strings.Index(source, "»")]
		source = strings.NewReplacer("«", "", "»", "").Replace(source)
		opened, err := s.Open(filepath.Join(dir, name), "", 1, source)
		require.NoError(t, err)
		at := strings.Index(source, "size = 0")
		target, err := s.Locate(Location{Path: opened.Path, Span: &text.Span{Start: at, End: at}})
		require.NoError(t, err)
		target, err = s.Current(target)
		require.NoError(t, err)
		require.Equal(t, want, target.Code())
	}
}
