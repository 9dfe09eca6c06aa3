package lsp

import (
	"bytes"
	"regexp"

	"opencode-lsp/actions/document"
)

type documentID struct {
	URI     string  `json:"uri"`
	Version float64 `json:"version"`
}

type documentParams struct {
	Document documentID `json:"textDocument"`
}

type openParams struct {
	Document struct {
		documentID
		Language string `json:"languageId"`
		Text     string `json:"text"`
	} `json:"textDocument"`
}

type changeParams struct {
	Document documentID `json:"textDocument"`
	Changes  []struct {
		Range *span   `json:"range"`
		Text  *string `json:"text"`
	} `json:"contentChanges"`
}

func (id documentID) version() int32 { return int32(clamp(id.Version)) }

// snapshot returns an open document whose text is known.
func (s *server) snapshot(uri string) (document.Snapshot, bool) {
	if b := s.uris.byURI[uri]; b != nil {
		return s.engine.Documents.Buffer(b.path)
	}
	return document.Snapshot{}, false
}

func (s *server) didOpen(p openParams) {
	b := s.uris.adopt(p.Document.URI)
	b.language = p.Document.Language
	s.load(b, p.Document.version(), p.Document.Text)
}

func (s *server) load(b *buffer, version int32, content string) {
	s.uris.setLost(b, "")
	if err := s.engine.Opened(b.path, b.language, version, content); err != nil {
		s.lose(b, err.Error())
	}
	s.engine.Documents.SetOpenedAs(b.path, s.uris.spelled(b.uri))
}

func (s *server) didChange(p changeParams) {
	b := s.uris.byURI[p.Document.URI]
	if b == nil || len(p.Changes) == 0 {
		return
	}
	if b.lost != "" {
		if last := p.Changes[len(p.Changes)-1]; last.Range == nil && last.Text != nil {
			s.load(b, p.Document.version(), *last.Text)
		}
		return
	}
	changes := make([]document.Change, len(p.Changes))
	for i, change := range p.Changes {
		if change.Text == nil {
			s.lose(b, "the editor sent a change with no text")
			return
		}
		changes[i] = s.encoding.change(change.Range, *change.Text)
	}
	if err := s.engine.Edited(b.path, p.Document.version(), changes); err != nil {
		s.lose(b, err.Error())
	}
}

func (s *server) didSave(p documentParams) {
	if b := s.uris.byURI[p.Document.URI]; b != nil {
		s.engine.Saved(b.path)
	}
}

func (s *server) didClose(p documentParams) {
	if b := s.uris.byURI[p.Document.URI]; b != nil {
		s.uris.forget(b)
		s.engine.Closed(b.path)
	}
}

// lose stops following a buffer. An edit made from a wrong copy would land in the wrong place.
func (s *server) lose(b *buffer, why string) {
	s.uris.setLost(b, why)
	s.engine.Closed(b.path)
}

// sync deals with a didOpen or a didChange that could not be decoded.
func (s *server) sync(params []byte, err error) {
	if err != nil {
		s.loseNamed(params, "the editor sent text that is not UTF-8, or a change that cannot be read")
	}
}

// skipped deals with a message that the stream has dropped, which may have been a change.
func (s *server) skipped(remains []byte, why string) {
	if bytes.Contains(remains, []byte("textDocument/did")) {
		s.loseNamed(remains, "a message about it was dropped ("+why+")")
	}
	s.warn("A message from the editor was dropped: " + why + ".")
}

// loseNamed loses the document that a message names or, if that cannot be told, all of them.
func (s *server) loseNamed(message []byte, why string) {
	if match := regexp.MustCompile(`"uri"\s*:\s*"((?:[^"\\]|\\/)+)"`).FindSubmatch(message); match != nil {
		s.lose(s.uris.adopt(string(bytes.ReplaceAll(match[1], []byte(`\/`), []byte("/")))), why)
		return
	}
	for _, b := range s.uris.byURI {
		s.lose(b, why)
	}
}
