package document

import (
	"cmp"
	"slices"
)

// AllFolders returns the editor's workspace folders.
func (f *Folders) AllFolders() []string {
	return slices.Clone(*cmp.Or(f.folders.Load(), new([]string)))
}

// SetOpenedAs records the path that the editor has for an open buffer, with the symlinks below its workspace folder left in.
func (s *Store) SetOpenedAs(path, spelled string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.buffers[path]; b != nil && spelled != path {
		b.openedAs = spelled
	}
}

// OpenedAs returns what SetOpenedAs has recorded, or "" if the buffer has no other name.
func (s *Store) OpenedAs(path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.buffers[path]; b != nil {
		return b.openedAs
	}
	return ""
}
