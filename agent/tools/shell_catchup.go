package tools

import (
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// catchUp brings the draft up to date before a command, which sees the files that the task has not
// read as they are now, and must not get older ones with them. It returns what the model should know.
func (s *Set) catchUp() (news []string) {
	if s.Merge == nil {
		return nil
	}
	s.writing.Lock()
	moved, behind := s.draft.CatchUp(s.Merge)
	s.writing.Unlock()
	name := func(path string) string { return s.gate.Locate(path).Name }
	if moved != nil {
		news = append(news, "The user or another task has changed these since you read them. The command had the new text, as your tools now do: "+phrase.List(xslices.Map(moved, name)))
	}
	if behind != nil {
		news = append(news, "The command had your text of these, without newer changes that conflict with yours: "+phrase.List(xslices.Map(behind, name)))
	}
	return news
}
