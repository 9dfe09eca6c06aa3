package lsp

// ReportSelections implements editor.SelectionReporter.
func (c *client) ReportSelections(on bool) {
	if c.takes("follow") {
		c.notify(Name+"/follow", map[string]bool{"on": on})
	}
}

type selectionParams struct {
	Document documentID `json:"textDocument"`
	Range    span       `json:"range"`
}

func (s *server) didSelect(p selectionParams) {
	if doc, ok := s.snapshot(p.Document.URI); ok {
		s.engine.Terminals.Moved(doc, *s.selection(doc.Text, p.Range))
	}
}
