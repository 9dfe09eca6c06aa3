package servers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A Check looks for the errors that some changes bring. One goroutine uses it.
type Check struct {
	pool    *Pool
	root    string
	before  langserver.View
	changes []workspace.Change // over the text of the moment when it began
	likely  chan struct{}      // closed once the files that are likeliest to break have shown no new error
	done    chan struct{}      // closed once the fields below are set

	verdict  langserver.Verdict
	disks    map[string]disk                // by a changed file of each language; nil if it was cut short
	baseline map[string]langserver.Findings // from the editor's servers, which can see changes only once they have landed
}

// A disk is the project's saved files, as a server knows them.
type disk struct {
	server  *langserver.Server
	version int64
}

// Begin starts to check changes as they would land now. It gives up when ctx ends, or after Patience.
func (p *Pool) Begin(ctx context.Context, root string, changes []workspace.Change) *Check {
	return p.BeginAfter(ctx, root, changes, nil)
}

// BeginAfter is Begin, but takes the verdict of an earlier check, which may be nil, if that was of the same changes, buffers and disk.
func (p *Pool) BeginAfter(ctx context.Context, root string, changes []workspace.Change, earlier *Check) *Check {
	c := &Check{pool: p, root: root, likely: make(chan struct{}), done: make(chan struct{})}
	changes = xslices.Filter(changes, func(c workspace.Change) bool { _, on := p.setting(root, c.Path); return on })
	if len(changes) == 0 || p.Work.Err() != nil {
		close(c.done)
		return c
	}
	c.changes = xslices.Map(changes, p.withTyping)
	c.before = p.view(root, nil)
	for _, change := range c.changes {
		c.before[change.Path] = langserver.File{Text: change.Base, Gone: change.Created}
	}
	if earlier != nil && (earlier.Running() || !earlier.verdict.Sure || !slices.Equal(earlier.changes, c.changes) || !maps.Equal(earlier.before, c.before)) {
		earlier = nil
	}
	c.start(ctx, true, earlier)
	return c
}

// Again checks, against the same beginning, a change to one file that has
// landed and is to be amended from one text to another. c must have ended.
func (c *Check) Again(ctx context.Context, from, to string) *Check {
	next := &Check{pool: c.pool, root: c.root, before: c.before, changes: slices.Clone(c.changes), baseline: c.baseline, likely: make(chan struct{}), done: make(chan struct{})}
	next.changes[0].Text, _ = text.Merge(from, c.changes[0].Text, to) // after a conflict, that is not the text that lands
	next.start(ctx, false, nil)
	return next
}

func (c *Check) start(ctx context.Context, first bool, earlier *Check) {
	after := maps.Clone(c.before)
	for _, change := range c.changes {
		after[change.Path] = langserver.File{Text: change.Text, Gone: change.Deleted}
	}
	safe.Go(func() {
		defer close(c.done)
		ctx, cancel := context.WithTimeout(ctx, Patience)
		defer cancel()
		if earlier != nil && earlier.hasSeenDisk(ctx) {
			c.verdict = earlier.verdict
		} else if c.run(ctx, after, first); ctx.Err() != nil {
			c.disks = nil
		}
	})
}

// hasSeenDisk reports whether nothing that a finished check's servers follow has been saved since it began.
func (c *Check) hasSeenDisk(ctx context.Context) bool {
	for path, was := range c.disks {
		if server, _, err := c.pool.server(ctx, c.root, path); err != nil || was != (disk{server, server.DiskVersion()}) {
			return false
		}
	}
	return c.disks != nil
}

// withTyping returns a change to the file's present text, if it merges with that.
func (p *Pool) withTyping(c workspace.Change) workspace.Change {
	if now, err := p.Documents.Read(c.Path); err == nil && !c.Created && !c.Deleted && now.Text != c.Base {
		if merged, clean := text.Compare(c.Base, c.Revision, now.Text, now.Revision).Merge(c.Text); clean {
			c.Base, c.Text = now.Text, merged
		}
	}
	return c
}

func (c *Check) run(ctx context.Context, after langserver.View, first bool) {
	groups := map[string][]workspace.Change{}
	for _, change := range c.changes {
		name := langserver.FamilyOf(change.Path).Name
		groups[name] = append(groups[name], change)
	}
	v, sure := langserver.Verdict{Texts: map[string]string{}}, true
	var begun []*comparison
	c.disks = map[string]disk{}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		changes := groups[name]
		server, files, err := c.pool.server(ctx, c.root, changes[0].Path)
		if errors.Is(err, langserver.ErrNone) {
			if first && langserver.IsCode(changes[0].Path) {
				c.askEditor(ctx, changes)
			}
			v.Partial = v.Partial || langserver.IsCode(changes[0].Path)
		} else if err != nil {
			sure = false
		} else {
			c.disks[changes[0].Path] = disk{server, server.DiskVersion()}
			next := &comparison{server: server, files: files, changes: changes, before: maps.Clone(c.before), after: maps.Clone(after)}
			begun, sure = append(begun, next), next.begin(ctx, &v) && sure
		}
	}
	if len(v.Errors) == 0 {
		close(c.likely)
		for _, next := range begun {
			sure = next.compare(ctx, next.far, &v) && sure
		}
	}
	v.Sure = sure && len(v.Texts) > 0
	c.verdict = v
}

// brought returns a file's new errors. Broken syntax hides other errors, so a change that mends it answers only for its own lines.
func brought(changes []workspace.Change, before, after langserver.Findings) []langserver.Problem {
	own := text.Diff(after.Text, before.Text)
	written := func(p langserver.Problem) bool {
		return slices.ContainsFunc(own, func(e text.Edit) bool { return e.Start <= p.Span.Start && p.Span.Start < e.End })
	}
	fresh := slices.DeleteFunc(langserver.NewErrors(before, after), func(p langserver.Problem) bool { return p.Tolerated(written(p), before.Problems) })
	if len(fresh) == 0 || !slices.ContainsFunc(changes, func(c workspace.Change) bool {
		language := codelens.Detect(c.Path, "")
		return !c.Created && !c.Deleted && !language.Valid(c.Base) && language.Valid(c.Text)
	}) {
		return fresh
	}
	return xslices.Filter(fresh, written)
}

// askEditor notes what the editor's servers say of the open files before some changes.
func (c *Check) askEditor(ctx context.Context, changes []workspace.Change) {
	if !c.pool.editorHasServers() {
		return
	}
	open := xslices.Filter(c.pool.Documents.OpenPaths(), func(path string) bool {
		_, on := c.pool.setting(c.root, path)
		return on && langserver.FamilyOf(changes[0].Path).Has(path)
	})
	near, far, _ := toCheck(changes, c.before, open)
	client := c.pool.editorClient(false)
	for _, path := range xslices.Filter(append(near, far...), c.pool.Documents.IsOpen) {
		content, _ := c.before.Read(path)
		problems, err := client.Problems(ctx, path)
		if now, _ := client.Read(path); err != nil || now != content {
			return
		} else if c.baseline == nil {
			c.baseline = map[string]langserver.Findings{}
		}
		c.baseline[path] = langserver.Findings{Text: content, Problems: problems}
	}
}

// Wait returns the verdict of our own servers, and whether it has come within a time.
func (c *Check) Wait(ctx context.Context, limit time.Duration) (langserver.Verdict, bool) {
	return c.wait(ctx, limit, nil)
}

// WaitForErrors is Wait, but gives up as soon as errors have become unlikely.
func (c *Check) WaitForErrors(ctx context.Context, limit time.Duration) (langserver.Verdict, bool) {
	return c.wait(ctx, limit, c.likely)
}

func (c *Check) wait(ctx context.Context, limit time.Duration, enough <-chan struct{}) (langserver.Verdict, bool) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-c.done:
	case <-enough:
	case <-timer.C:
	case <-ctx.Done():
	}
	select {
	case <-c.done:
		return c.verdict, true
	default:
		return langserver.Verdict{}, false
	}
}

// Landed returns the verdict on changes that have just landed. There is none if the files have other texts than were checked.
// It calls waiting once it has seen those texts, if it then has to wait.
func (c *Check) Landed(ctx context.Context, waiting func()) langserver.Verdict {
	if !c.asChecked() {
		return langserver.Verdict{}
	} else if c.Running() {
		waiting()
	}
	v, done := c.Wait(ctx, Patience)
	if !done || len(c.baseline) == 0 {
		return v
	}
	// The editor cannot say that its servers have finished, so what it does not report proves nothing.
	theirs, client := langserver.Verdict{Texts: map[string]string{}}, c.pool.editorClient(true)
	for _, path := range slices.Sorted(maps.Keys(c.baseline)) {
		want := c.baseline[path].Text
		if change := xslices.Last(c.changes, func(c workspace.Change) bool { return c.Path == path }); change.Path != "" {
			want = change.Text
		}
		problems, err := client.Problems(ctx, path)
		if now, _ := client.Read(path); err == nil && now == want { // or else they may be of half-typed code
			theirs.Texts[path] = now
			theirs.Errors = append(theirs.Errors, brought(c.changes, c.baseline[path], langserver.Findings{Text: now, Problems: problems})...)
		}
	}
	if c.asChecked() && len(theirs.Errors) > 0 {
		maps.Copy(theirs.Texts, v.Texts)
		v.Texts, v.Errors = theirs.Texts, slices.Concat(v.Errors, theirs.Errors)
	}
	return v
}

// Running reports whether Landed would have to wait.
func (c *Check) Running() bool {
	select {
	case <-c.done:
		return len(c.baseline) > 0
	default:
		return true
	}
}

func (c *Check) asChecked() bool {
	return !slices.ContainsFunc(c.changes, func(change workspace.Change) bool {
		now, err := c.pool.Documents.Read(change.Path)
		return !change.Deleted && (err != nil || now.Text != change.Text)
	})
}
