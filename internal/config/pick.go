package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"opencode-lsp/internal/text"
)

// A pick is a choice that the user made from a list in the editor.
type pick struct {
	path  []string
	value string
}

func (p pick) values() map[string]any {
	object := map[string]any{p.path[len(p.path)-1]: p.value}
	for _, key := range slices.Backward(p.path[:len(p.path)-1]) {
		object = map[string]any{key: object}
	}
	return object
}

// Pick sets the "model", "agent" or "variant" of an action, or overall if
// action is "". A value of "" is OpenCode's default. The pick is written to the
// user's file, and wins over every layer until the process ends or that key is
// changed there or in the editor. It holds even if the error says that it could not be saved.
func (s *Store) Pick(action, key, value string) error {
	set := choiceKeys(&Choice{})[key]
	if set == nil {
		return fmt.Errorf("%q is not a model, agent or variant", key)
	}
	if err := set(value); err != nil {
		return fmt.Errorf("%q cannot be the %s: %w", value, key, err)
	}
	p := pick{path: []string{key}, value: value}
	if action != "" {
		p.path = []string{"actions", action, key}
	}
	return s.pick(p)
}

func (s *Store) pick(p pick) (err error) {
	s.update(func() {
		s.readUser()
		if err = p.save(s.user); err != nil {
			err = fmt.Errorf("the %s holds until the editor closes, but was not saved in %s: %w", p.path[len(p.path)-1], s.user.source, err)
		}
		s.read(s.user)
		s.picks = append(s.picks, p)
	})
	return err
}

// save writes the pick into a file that was just read, and changes nothing else in it.
func (p pick) save(file *layer) error {
	if file.source == "" {
		return errors.New("there is no home folder")
	}
	if file.err != nil {
		return file.err
	}
	tree, err := parse(file.content)
	if err != nil {
		return err
	}
	path := p.path
	object := objectIn(&tree)
	if len(object.Members) == 1 && find(object, section) != nil {
		path = append([]string{section}, path...)
	}
	step := indentOf(object, "  ")
	key, depth := path[len(path)-1], len(path)
	for i, name := range path[:depth-1] {
		object = objectIn(member(object, name, step, i))
	}
	if variant := find(object, "variant"); variant != nil && key == "model" && lookUp(file.values, p.path) != p.value {
		variant.Value = hujson.Literal("null") // it belonged to the old model
	}
	member(object, key, step, depth-1).Value = hujson.String(p.value)
	return WriteText(file.source, text.Respell(file.content, tree.String()))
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
