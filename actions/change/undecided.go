package change

// Undecided reports whether a task's result still has something to keep or to revert.
func (m *Manager) Undecided(id string) bool {
	r := m.history.byID(id)
	return r != nil && r.open()
}
