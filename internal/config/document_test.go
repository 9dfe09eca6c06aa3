package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func edited(t require.TestingT, path, before string, change func(*Document)) string {
	require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
	doc, err := ReadDocument(path)
	require.NoError(t, err)
	change(doc)
	require.NoError(t, doc.Save())
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(after)
}

func TestDeleteLeavesTheRestAsItWas(t *testing.T) {
	for before, want := range map[string]string{
		"{\n  \"a\": 1, // of a\n  \"x\": {\n    // inside\n  }\n}\n":   "{\n  \"a\": 1 // of a\n}\n",
		"{\n\t\"a\": 1,\n\t\"x\": 2,\n}\n":                              "{\n\t\"a\": 1,\n}\n",
		"{\n  // above\n  \"x\": 2, // beside\n  \"b\": 1\n}\n":         "{\n  // above\n  // beside\n  \"b\": 1\n}\n",
		"{\n  \"x\": 1,\n  \"b\": 1,\n  \"x\": 2\n}\n":                  "{\n  \"b\": 1\n}\n",
		"{\"a\": 1, \"x\": 2}\n":                                        "{\"a\": 1}\n",
		"{\"x\": 2, \"b\": 1}\n":                                        "{\"b\": 1}\n",
		"\uFEFF{\r\n  \"x\": 2,\r\n  /* kept */\r\n  \"b\": 1\r\n}\r\n": "\uFEFF{\r\n  /* kept */\r\n  \"b\": 1\r\n}\r\n",
	} {
		require.Equal(t, want, edited(t, filepath.Join(t.TempDir(), "f"), before, func(d *Document) { d.Delete("x") }))
	}
}

func TestDeleteKeepsEveryCommentAndTheSyntax(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	rapid.Check(t, func(t *rapid.T) {
		gap := func() string {
			return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{" ", "\n", "\t", "// note\n", "/* note */"}), 0, 3).Draw(t, "gap"), "")
		}
		keys, want := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "x"}), 1, 4).Draw(t, "keys"), map[string]int{}
		for i, key := range keys {
			keys[i], want[key] = gap()+`"`+key+`": 1`+gap(), 1
		}
		delete(want, "x")
		before := "{" + strings.Join(keys, ",") + rapid.SampledFrom([]string{"", ","}).Draw(t, "comma") + gap() + "}\n"
		after, got := edited(t, path, before, func(d *Document) { d.Delete("x") }), map[string]int{}
		require.NoError(t, Unmarshal(after, &got), after)
		require.Equal(t, want, got, after)
		require.Equal(t, strings.Count(before, "note"), strings.Count(after, "note"), after)
	})
}

func TestADocumentIsSavedSafely(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "new", "f")
	doc, err := ReadDocument(path)
	require.NoError(t, err)
	doc.Set([]string{`a "b"`, "{env:KEY}"}, "x", "y")
	require.NoError(t, doc.Save())
	saved, err := ReadText(path)
	require.NoError(t, err)
	require.Equal(t, "{\n  \"x\": {\n    \"y\": [\"a \\\"b\\\"\", \"\\u007benv:KEY}\"]\n  }\n}\n", saved)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())

	require.NoError(t, os.WriteFile(path, []byte("{\n\"key\": hunter2}"), 0o600))
	_, err = ReadDocument(path)
	require.EqualError(t, err, "it has a syntax error at line 2")

	require.NoError(t, os.Symlink("gone", filepath.Join(dir, "link")))
	doc, err = ReadDocument(filepath.Join(dir, "link"))
	require.NoError(t, err)
	require.ErrorContains(t, doc.Save(), "a link to a file that is missing")
}
