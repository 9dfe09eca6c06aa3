package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/internal/workspace"
)

const section = "opencode-lsp"

// A Problem is a setting, or a whole file, that was skipped.
type Problem struct {
	Source string // a file's path, or "editor settings"
	Key    string // such as "budget.cost"; "" if the whole source was skipped
	Reason string
	Holds  bool // no task starts until it is mended
}

// String returns a message for the user.
func (p Problem) String() string {
	what, effect := p.Source, ""
	if p.Key != "" {
		what = fmt.Sprintf("%q in %s", p.Key, p.Source)
	}
	if p.Holds {
		effect = " No task starts until that is mended, as it may be meant to restrict them."
	}
	return fmt.Sprintf("Skipped %s: %s.%s", what, p.Reason, effect)
}

// A layer is one source of settings.
type layer struct {
	source  string
	content string
	good    string         // the last content that could be read
	values  map[string]any // from that, so that a slip of the hand never lifts a limit
	err     error          // why the present content could not be
}

// A Store holds the settings of every workspace. It is safe for concurrent use.
type Store struct {
	// Reloaded is called when Reload has found a change, whoever called that.
	Reloaded func()

	builtIns []string
	report   func(Problem)

	mu           sync.RWMutex
	user         *layer // nil until first needed
	projects     map[string]*layer
	init, editor layer
	picks        []pick
	settings     map[string]*Settings // by root, with the keys of projects
	reported     map[Problem]bool
}

// NewStore returns a Store that has read nothing yet. builtIns names the
// program's own actions. It calls report with each problem once, until its
// source changes, and holds no lock meanwhile.
func NewStore(builtIns []string, report func(Problem)) *Store {
	return &Store{
		builtIns: builtIns,
		report:   report,
		projects: map[string]*layer{},
		init:     layer{source: editorSource},
		editor:   layer{source: editorSource},
		settings: map[string]*Settings{},
		reported: map[Problem]bool{},
	}
}

// SetInit takes the editor's initializationOptions, as JSON.
func (s *Store) SetInit(raw []byte) { s.update(func() { s.load(&s.init, string(raw)) }) }

// SetEditor takes the editor's configuration section, as JSON. It is laid over SetInit's.
func (s *Store) SetEditor(raw []byte) {
	s.update(func() {
		before := s.editor.values
		s.load(&s.editor, string(raw))
		s.endPicks(before, s.editor.values)
	})
}

// Get returns the settings of the workspace at root, or of none if root is "".
// Only the first call for a root reads files.
func (s *Store) Get(root string) Settings {
	s.mu.RLock()
	settings := s.settings[root]
	s.mu.RUnlock()
	if settings != nil {
		return *settings
	}
	s.update(func() {
		if s.user == nil {
			s.readUser()
		}
		if s.projects[root] == nil {
			s.projects[root] = &layer{source: ProjectFile(root)}
			s.read(s.projects[root])
		}
	})
	return s.Get(root)
}

// Reload reads the files again, and reports whether a workspace's settings changed.
func (s *Store) Reload() (changed bool) {
	changed = s.update(func() {
		s.readUser()
		for _, project := range s.projects {
			s.read(project)
		}
	})
	if changed && s.Reloaded != nil {
		s.Reloaded()
	}
	return changed
}

// update runs change under the lock, and works out every workspace's settings again.
func (s *Store) update(change func()) (changed bool) {
	var fresh []Problem
	s.mu.Lock()
	change()
	for root := range s.projects {
		settings, problems := s.resolve(root)
		changed = changed || !reflect.DeepEqual(&settings, s.settings[root])
		s.settings[root] = &settings
		for _, p := range problems {
			if !s.reported[p] {
				s.reported[p] = true
				fresh = append(fresh, p)
			}
		}
	}
	s.mu.Unlock()
	for _, p := range fresh {
		s.report(p)
	}
	return changed
}

func (s *Store) resolve(root string) (Settings, []Problem) {
	// A project is held to all that the user has set, also in the sources that come after it.
	own := s.merge(root, nil).settings
	return s.merge(root, &own).finish()
}

// merge lays a workspace's sources over each other: with the project's, if the user's own settings are given.
func (s *Store) merge(root string, own *Settings) *merger {
	m := newMerger(s.builtIns, own)
	m.add(s.user, fromUser)
	m.add(s.projects[root], fromProject)
	s.addEditor(m, root)
	for _, p := range s.picks {
		m.add(&layer{source: s.user.source, values: p.values()}, fromUser)
	}
	return m
}

// readUser reads the user's file.
func (s *Store) readUser() {
	if s.user == nil {
		s.user = &layer{source: UserFile()}
	}
	before := s.user.values
	s.read(s.user)
	s.endPicks(before, s.user.values)
}

// endPicks drops the picks whose key the user has changed in a source.
func (s *Store) endPicks(before, after map[string]any) {
	s.picks = slices.DeleteFunc(s.picks, func(p pick) bool { return !reflect.DeepEqual(lookUp(before, p.path), lookUp(after, p.path)) })
}

func (s *Store) read(l *layer) {
	content, err := ReadText(l.source)
	if err != nil {
		unusable, _ := workspace.ReadDecoded(l.source, workspace.ReadDisk) // only to look for restrictions in
		l.content, l.err = unusable.Text, err
		return
	}
	s.load(l, content)
}

func (s *Store) load(l *layer, content string) {
	if content == l.content && l.err == nil {
		return
	}
	// A first content forgets nothing: editors send the same settings by both ways.
	if l.content != "" && content != l.content {
		maps.DeleteFunc(s.reported, func(p Problem, _ bool) bool { return strings.HasSuffix(p.Source, l.source) })
	}
	var value any
	l.content, l.err = content, Unmarshal(content, &value)
	if l.err != nil {
		return
	}
	values, ok := asObject(value)
	if !ok {
		l.err = errors.New("it must be one JSON object")
		return
	}
	if inner, ok := values[section].(map[string]any); ok && len(values) == 1 {
		values = inner
	}
	l.good, l.values = content, values
}

// asObject takes an empty list for an empty object, as Lua cannot tell them apart.
func asObject(value any) (map[string]any, bool) {
	if list, ok := value.([]any); value == nil || ok && len(list) == 0 {
		return nil, true
	}
	object, ok := value.(map[string]any)
	return object, ok
}

func lookUp(value any, path []string) any {
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}
