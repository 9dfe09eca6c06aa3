package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"opencode-lsp/internal/text"
)

// A Document is a file of JSON with comments, to be changed without disturbing the rest of it.
type Document struct {
	path, content string
	tree          hujson.Value
}

// ReadDocument reads a file, which is empty if it is missing. An error's text says what is wrong
// with "it", and quotes nothing of the file, which may hold keys.
func ReadDocument(path string) (*Document, error) {
	content, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	tree, err := parse(content)
	if err != nil {
		return nil, fmt.Errorf("it has a syntax error at %s", regexp.MustCompile(`line \d+`).FindString(err.Error()))
	}
	if tree.Value.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	return &Document{path, content, tree}, nil
}

func (d *Document) at(path []string) *hujson.Value {
	v := &d.tree
	for _, key := range path {
		object, ok := v.Value.(*hujson.Object)
		if !ok {
			return nil
		}
		if v = find(object, key); v == nil {
			return nil
		}
	}
	return v
}

// Has reports whether a path of keys leads to a value.
func (d *Document) Has(path ...string) bool { return d.at(path) != nil }

// HasObject reports whether it leads to an object.
func (d *Document) HasObject(path ...string) bool {
	v := d.at(path)
	return v != nil && v.Value.Kind() == '{'
}

// Set puts a string, a list of them, a flag or nil at a path of keys, and makes the objects on the way.
func (d *Document) Set(value any, path ...string) {
	v, step := &d.tree, indentOf(objectIn(&d.tree), "  ")
	for depth, key := range path {
		v = member(objectIn(v), key, step, depth)
	}
	v.Value = encode(value)
}

// placeholder begins what OpenCode replaces with a variable or a file, before it reads the JSON.
var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{(env|file):`) })

func encode(value any) hujson.ValueTrimmed {
	switch value := value.(type) {
	case string:
		return hujson.Literal(placeholder().ReplaceAll(hujson.String(value), []byte(`\u007b$1:`)))
	case []string:
		list := &hujson.Array{}
		for i, item := range value {
			list.Elements = append(list.Elements, hujson.Value{BeforeExtra: hujson.Extra(" "[:min(i, 1)]), Value: encode(item)})
		}
		return list
	}
	data, _ := json.Marshal(value) // a flag and nil always encode
	return hujson.Literal(data)
}

// Delete removes the key at the end of a path. The comments around it stay.
func (d *Document) Delete(path ...string) {
	for target := d.at(path); target != nil; target = d.at(path) { // a key may be there twice
		object := objectIn(d.at(path[:len(path)-1]))
		for i := range object.Members {
			if &object.Members[i].Value == target {
				deleteMember(object, i)
				break
			}
		}
	}
}

func deleteMember(object *hujson.Object, i int) {
	gone, last := object.Members[i], i == len(object.Members)-1
	object.Members = slices.Delete(object.Members, i, i+1)
	before, next := slices.Concat(gone.Name.BeforeExtra, gone.Value.AfterExtra), &object.AfterExtra
	if !last {
		next = &object.Members[i].Name.BeforeExtra
	} else if i > 0 { // the one before takes over whether a comma ends the list
		end := &object.Members[i-1].Value.AfterExtra
		if before, *end = slices.Concat(*end, before), nil; gone.Value.AfterExtra != nil {
			*end = hujson.Extra{}
		}
	}
	rest := bytes.TrimLeft(*next, " \t")
	switch {
	case bytes.HasPrefix(rest, []byte("\n")):
		*next = slices.Concat(bytes.TrimRight(before, " \t\n"), rest)
	case !last || len(bytes.TrimSpace(before)) > 0 || len(rest) > 0:
		*next = slices.Concat(before, rest)
	}
}

// Save writes the file as WriteText does, with its own line ends and byte order mark.
// A new one is for the user's eyes only.
func (d *Document) Save() error {
	_, missing := os.Stat(d.path)
	if _, err := os.Readlink(d.path); err == nil && missing != nil {
		return errors.New("it is a link to a file that is missing")
	}
	if err := WriteText(d.path, text.Respell(d.content, d.tree.String())); err != nil || missing == nil {
		return err
	}
	return os.Chmod(d.path, 0o600)
}

// objectIn returns the object in v, after putting an empty one there if it holds something else.
func objectIn(v *hujson.Value) *hujson.Object {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		object = &hujson.Object{}
		v.Value = object
	}
	return object
}

// find returns a key's value. Of two, the last counts.
func find(object *hujson.Object, key string) *hujson.Value {
	for i, m := range slices.Backward(object.Members) {
		if name, _ := m.Name.Value.(hujson.Literal); name.String() == key {
			return &object.Members[i].Value
		}
	}
	return nil
}

// member returns a key's value, after adding the key on a line of its own if it is missing.
func member(object *hujson.Object, key, step string, depth int) *hujson.Value {
	if v := find(object, key); v != nil {
		return v
	}
	outer := "\n" + strings.Repeat(step, depth)
	// Comments before the closing brace are about what came before, so they stay ahead of the new key.
	comments := bytes.TrimRight(object.AfterExtra, " \t\n")
	added := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(string(comments) + "\n" + indentOf(object, outer[1:]+step)), Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
	}
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		added.Value.AfterExtra = hujson.Extra{} // the file's trailing comma
	}
	object.Members, object.AfterExtra = append(object.Members, added), hujson.Extra(outer)
	return &object.Members[len(object.Members)-1].Value
}

// indentOf returns the indentation of an object's first key.
func indentOf(object *hujson.Object, otherwise string) string {
	if len(object.Members) > 0 {
		before := string(object.Members[0].Name.BeforeExtra)
		if i := strings.LastIndexByte(before, '\n'); i >= 0 && strings.TrimSpace(before[i:]) == "" {
			return before[i+1:]
		}
	}
	return otherwise
}
