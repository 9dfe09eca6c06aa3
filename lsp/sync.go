package lsp

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"

	"opencode-lsp/actions"
	"opencode-lsp/internal/workspace"
)

// A document is a buffer that the editor has open. Only handlers change it, under server.mu.
type document struct {
	uri, path string
	language  string
	mirror
	// lost is why its text is not known; such a document is neither read nor edited.
	lost string
}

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

// document returns a copy of an open document whose text is known.
func (s *server) document(uri string) (document, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.documents[uri]; d != nil && d.lost == "" {
		return *d, true
	}
	return document{}, false
}

// adopt makes a URI known, with no text yet.
func (s *server) adopt(uri string) *document {
	path := pathOf(uri)
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.documents[uri]; d != nil {
		return d
	}
	if s.byPath[path] != nil {
		path = uri // a second buffer of the same file, through a symlink
	}
	d := &document{uri: uri, path: path, lost: "it has not been opened"}
	s.documents[uri], s.byPath[path] = d, d
	return d
}

func (s *server) didOpen(p openParams) {
	d := s.adopt(p.Document.URI)
	d.language = p.Document.Language
	s.engine.Closed(d.path)
	s.load(d, p.Document.version(), p.Document.Text)
}

func (s *server) load(d *document, version int32, content string) {
	if len(content) > workspace.MaxFileSize {
		s.lose(d, workspace.ErrTooLarge.Error())
		return
	}
	s.mu.Lock()
	d.mirror, d.lost = newMirror(content), ""
	s.mu.Unlock()
	s.engine.Opened(workspace.Buffer{Path: d.path, Language: d.language, Text: d.plain, Version: version})
}

func (s *server) didChange(p changeParams) {
	d := s.documents[p.Document.URI]
	if d == nil || len(p.Changes) == 0 {
		return
	}
	if d.lost != "" {
		if last := p.Changes[len(p.Changes)-1]; last.Range == nil && last.Text != nil {
			s.load(d, p.Document.version(), *last.Text)
		}
		return
	}
	m, steps := d.mirror, make([]actions.Step, len(p.Changes))
	for i, change := range p.Changes {
		if change.Text == nil {
			s.lose(d, "the editor sent a change with no text")
			return
		}
		if steps[i] = m.change(s.encoding, change.Range, *change.Text); m.exact.Len() > workspace.MaxFileSize {
			s.lose(d, workspace.ErrTooLarge.Error())
			return
		}
	}
	s.mu.Lock()
	d.mirror = m
	s.mu.Unlock()
	s.engine.Edited(d.path, p.Document.version(), steps)
}

func (s *server) didSave(p documentParams) {
	if d := s.documents[p.Document.URI]; d != nil {
		s.engine.Saved(d.path)
	}
}

func (s *server) didClose(p documentParams) {
	if d := s.documents[p.Document.URI]; d != nil {
		s.mu.Lock()
		delete(s.documents, d.uri)
		delete(s.byPath, d.path)
		s.mu.Unlock()
		s.engine.Closed(d.path)
	}
}

// lose stops following a document. An edit made from a wrong copy would land in the wrong place.
func (s *server) lose(d *document, why string) {
	s.mu.Lock()
	d.mirror, d.lost = mirror{}, why
	s.mu.Unlock()
	s.engine.Closed(d.path)
}

// lostError returns why a path cannot be used, if it is open with its text not known.
func (s *server) lostError(path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.byPath[path]; d != nil && d.lost != "" {
		return fmt.Errorf("%s cannot be used, as %s; mend that, and open it again", filepath.Base(path), d.lost)
	}
	return nil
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
	go s.Tell(actions.Warning, "A message from the editor was dropped: "+why+".")
}

// loseNamed loses the document that a message names or, if that cannot be told, all of them.
func (s *server) loseNamed(message []byte, why string) {
	if match := regexp.MustCompile(`"uri"\s*:\s*"((?:[^"\\]|\\/)+)"`).FindSubmatch(message); match != nil {
		s.lose(s.adopt(string(bytes.ReplaceAll(match[1], []byte(`\/`), []byte("/")))), why)
		return
	}
	for _, d := range s.documents {
		s.lose(d, why)
	}
}
