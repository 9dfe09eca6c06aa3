package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/text"
)

// collect adds what a command changed to the draft, as the model's own edits would be.
// It says how that went, and returns the names of the files that could not be added.
func (s *Set) collect(ctx context.Context, rules agent.Rules, changes []scratch.Change) (report, lost []string) {
	type question struct{ verb, why string }
	asked, files := map[question][]string{}, map[string]policy.File{}
	var questions []question
	for i, c := range changes {
		file, why, err := s.target(rules, c.Path)
		q := question{"keep a command's changes to", why}
		if c.From != "" {
			from, whyFrom, errFrom := s.target(rules, c.From)
			files[c.From], err = from, cmp.Or(err, errFrom)
			if q = (question{"rename", cmp.Or(whyFrom, why)}); c.Text != c.Base {
				q.why = cmp.Or(q.why, "The text changes too.") // it may be a deletion and an unrelated file
			}
		} else if c.Deleted {
			q = question{"delete", deleting}
		}
		files[c.Path], changes[i].Err = file, cmp.Or(err, explain(c.Path, c.Err))
		if changes[i].Err == nil && q.why != "" {
			if asked[q] == nil {
				questions = append(questions, q)
			}
			asked[q] = append(asked[q], label(c))
		}
	}
	var rejected, kept, dropped []string
	for _, q := range questions {
		if s.gate.Approve(ctx, q.verb, q.why, asked[q]...) != nil {
			rejected = append(rejected, asked[q]...)
		}
	}
	for _, c := range changes {
		if slices.Contains(rejected, label(c)) {
			c.Err = fmt.Errorf("The user did not allow the change to %s.", cmp.Or(c.From, c.Path))
		} else if c.Err == nil {
			c.Err = s.change(ctx, func() error { return s.addToDraft(files[c.Path], files[c.From], c) })
		}
		if c.Err != nil {
			dropped, lost = append(dropped, c.Err.Error()), append(lost, label(c))
		} else {
			kept = append(kept, label(c))
		}
	}
	if kept != nil {
		report = append(report, "Changed by the command: "+phrase.List(kept))
	}
	if dropped != nil {
		report = append(report, "Changes dropped: "+phrase.List(dropped))
	}
	return report, lost
}

func label(c scratch.Change) string {
	if c.From != "" {
		return c.From + " to " + c.Path
	}
	return c.Path
}

// addToDraft puts one change in the draft, on the text that the command started from,
// so that what the user typed meanwhile is merged at delivery.
func (s *Set) addToDraft(file, from policy.File, c scratch.Change) error {
	if err := s.addText(file, from, c); err != nil || c.Mode == 0 {
		return err
	}
	return explain(file.Name, s.draft.Chmod(file.Path, c.Mode))
}

func (s *Set) addText(file, from policy.File, c scratch.Change) error {
	if c.Created {
		if _, err := s.draft.Peek(file.Path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s exists in the project, but is ignored or was hidden from the command.", file.Name)
		}
		if _, err := s.checkOverwrite(file); err != nil {
			return err
		}
		if c.From == "" {
			return explain(file.Name, s.draft.Write(file.Path, c.Text))
		}
		s.draft.Pin(from.Path, c.Base)
		if err := s.draft.Rename(from.Path, file.Path); err != nil {
			return explain(from.Name, err)
		}
	}
	s.draft.Pin(file.Path, c.Base)
	now, err := s.draft.Peek(file.Path)
	if err != nil {
		return explain(file.Name, err)
	}
	if c.Deleted {
		return explain(file.Name, s.draft.Delete(file.Path))
	}
	merged, clean := text.Merge(c.Base, now, c.Text)
	if !clean {
		return fmt.Errorf("%s was edited while the command ran.", file.Name)
	}
	return explain(file.Name, s.draft.Write(file.Path, merged))
}
