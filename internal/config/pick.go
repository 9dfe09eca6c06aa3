package config

import (
	"errors"
	"fmt"
	"slices"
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
	doc, path := &Document{file.source, file.content, tree}, p.path
	if len(objectIn(&doc.tree).Members) == 1 && doc.Has(section) {
		path = append([]string{section}, path...)
	}
	last := len(path) - 1
	if variant := append(slices.Clip(path[:last]), "variant"); path[last] == "model" && doc.Has(variant...) && lookUp(file.values, p.path) != p.value {
		doc.Set(nil, variant...) // it belonged to the old model
	}
	doc.Set(p.value, path...)
	return doc.Save()
}
