package tools

import (
	"maps"
	"slices"
	"strings"

	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A sight is the project as one command got it.
type sight struct {
	texts  map[string]scratch.Text // over the disk
	disk   scratch.Moment
	hidden []string
}

// behind returns, for each check, the files in which the user has text that it did not run on.
// The draft may have landed or not.
func (s *Set) behind(checks []recorded, draft []workspace.Change) [][]string {
	names := scratch.ChangedSince(xslices.Map(checks, func(c recorded) scratch.Moment { return c.saw.disk }))
	changes := map[string]workspace.Change{}
	for _, c := range draft {
		name, _ := workspace.Rel(s.gate.Root, c.Path)
		changes[name] = c
	}
	for i, c := range checks {
		saved := names[i]
		names[i] = nil
		if c.Stale {
			continue
		}
		overlaid := slices.Collect(maps.Keys(c.saw.texts))
		for _, path := range xslices.Filter(s.draft.Files().OpenPaths(), c.saw.disk.Covers) {
			name, _ := workspace.Rel(s.gate.Root, path)
			overlaid = append(overlaid, name)
		}
		for _, name := range union(saved, overlaid) {
			path := workspace.ResolveIn(s.gate.Root, name)
			theirs, err := s.draft.Files().Read(path)
			// An editor may end the last line.
			has := func(content string) bool {
				return err == nil && strings.TrimSuffix(theirs.Text, "\n") == strings.TrimSuffix(content, "\n")
			}
			var same bool
			if change, changed := changes[name]; changed {
				same = change.Deleted || change.Created && err != nil || has(change.Text) || has(change.Base)
			} else if seen, got := c.saw.texts[name]; got {
				same = seen.Gone && err != nil || has(seen.Content)
			} else if !slices.Contains(saved, name) {
				raw, unread := workspace.ReadDisk(path)
				same = unread != nil || has(text.Plain(raw)) // a buffer that was never saved is in no build
			}
			if !same {
				names[i] = append(names[i], name)
			}
		}
	}
	return names
}
