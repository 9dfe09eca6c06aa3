package editor

// A SelectionReporter is an editor that can report each new selection, which it does only while someone follows them.
type SelectionReporter interface {
	ReportSelections(on bool)
}
