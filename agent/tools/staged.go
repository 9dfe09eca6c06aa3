package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// The limits of a staged diff. A message needs the gist of every file more than the whole of a few.
const (
	maxStagedSize  = 100 << 10
	maxStagedBlob  = 2 << 20
	maxStagedRead  = 200 // files that are compared
	maxStagedNamed = 400
	maxMachineMade = 1 << 10 // of one such file's diff
)

const noteShortened = "Left out in part, for size"

// StagedDiff returns a list of staged files, and then their unified diff. Its last lines name the files whose
// text it lacks, as Uncommitted's do. admits says whether a file, named from the work tree's top, may be shown with a text.
func StagedDiff(ctx context.Context, files []project.StagedFile, admits func(name, content string) bool) (string, error) {
	d := differ{diffs: map[string]string{}, notes: map[string][]string{}}
	var compared []project.StagedFile
	var blobs []project.Blob
	files = slices.SortedStableFunc(slices.Values(files), func(a, b project.StagedFile) int { return noise(a) - noise(b) })
	for _, f := range files {
		switch {
		case f.IsSubmodule(), f.Before.ID == f.After.ID:
		case max(f.Before.Size, f.After.Size) > maxStagedBlob, len(compared) == maxStagedRead:
			d.note(noteSize, f.After.Path)
		default:
			compared, blobs = append(compared, f), append(blobs, f.Before, f.After)
		}
	}
	raw := map[string]string{}
	blobs = slices.DeleteFunc(blobs, func(b project.Blob) bool { return b.ID == "" })
	if err := project.ReadBlobs(ctx, blobs, func(b project.Blob, content string) { raw[b.ID] = content }); err != nil {
		return "", err
	}
	for _, f := range compared {
		before, errBefore := workspace.Decode(raw[f.Before.ID])
		after, err := workspace.Decode(raw[f.After.ID])
		switch name := f.After.Path; {
		case cmp.Or(ctx.Err(), err, errBefore) != nil:
			d.note(noteBinary, name)
		case !admits(f.Before.Path, before.Text) || !admits(name, after.Text):
			d.note(noteSensitive, name)
		case before.Text != after.Text:
			d.diffs[name] = text.Unified(sideName("a/", f.Before), sideName("b/", f.After), before.Text, after.Text)
			if isMachineMade(name) {
				d.shorten(name, maxMachineMade)
			}
		case before.Text != "":
			d.note("Changed only in line ends or encoding", name)
		}
	}
	d.share(maxStagedSize)
	return listStaged(files) + "\n" + d.String(), ctx.Err()
}

// noise is lowest for the files that say most about a change.
func noise(f project.StagedFile) int {
	switch name := f.After.Path; {
	case isMachineMade(name):
		return 3
	case !project.IsSource(name):
		return 2
	case f.Before.ID == "" || f.After.ID == "":
		return 1
	}
	return 0
}

func isMachineMade(name string) bool {
	return project.IsInstalled(name) || project.IsGenerated(name) && !project.IsSource(name) ||
		project.HasPart(name, "vendor", "dist", "*.lock", "*-lock.*", "go.sum", "*.min.*")
}

func sideName(prefix string, b project.Blob) string {
	if b.ID == "" {
		return noFile
	}
	return prefix + b.Path
}

// share shortens the longest diffs alike, until all fit in size bytes.
func (d *differ) share(size int) {
	names := slices.SortedFunc(maps.Keys(d.diffs), func(a, b string) int {
		return cmp.Or(len(d.diffs[a])-len(d.diffs[b]), strings.Compare(a, b))
	})
	for i, name := range names {
		d.shorten(name, size/(len(names)-i))
		size = max(0, size-len(d.diffs[name]))
	}
}

func (d *differ) shorten(name string, size int) {
	if len(d.diffs[name]) <= size {
		return
	}
	d.diffs[name] = strings.TrimSuffix(phrase.Head(d.diffs[name], size), "\n") + "\n[lines left out]\n"
	if !slices.Contains(d.notes[noteShortened], name) {
		d.note(noteShortened, name)
	}
}

// listStaged names the first files, and counts the rest by their top folders.
func listStaged(files []project.StagedFile) string {
	var out strings.Builder
	rest := map[string]int{}
	for i, f := range files {
		what := "modified"
		switch {
		case i >= maxStagedNamed:
			rest[cmp.Or(f.After.Path[:strings.IndexByte(f.After.Path, '/')+1], "./")]++
			continue
		case f.Before.ID == "":
			what = "added"
		case f.After.ID == "":
			what = "deleted"
		case f.Before.Path != f.After.Path:
			what = "renamed from " + f.Before.Path
		case f.BeforeMode != f.AfterMode:
			what = "mode changed from " + f.BeforeMode + " to " + f.AfterMode
		}
		if f.IsSubmodule() {
			what = "submodule " + what
		}
		fmt.Fprintf(&out, "%s: %s\n", f.After.Path, what)
	}
	var counts []string
	for _, folder := range slices.Sorted(maps.Keys(rest)) {
		counts = append(counts, phrase.Count(rest[folder], "more file")+" in "+folder)
	}
	if counts != nil {
		out.WriteString(phrase.List(counts) + "\n")
	}
	return out.String()
}
