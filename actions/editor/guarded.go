package editor

// A Guarded editor may be one that takes edits only just after the user has given a command.
type Guarded interface {
	// EditWindow reports whether it is, and whether it takes an edit now.
	EditWindow() (limited, open bool)
}

// EditWindow is Guarded's method for any editor.
func EditWindow(e Applier) (limited, open bool) {
	if g, ok := e.(Guarded); ok {
		return g.EditWindow()
	}
	return false, true
}
