package task

import "opencode-lsp/actions/document"

// Prefetch starts on the connection, the rules and the index that a task in a file will need, while its
// target is still being found. What fails here fails again in the task, which tells of it.
func (r *Runner) Prefetch(path string) {
	root := r.Documents.RootOf(path)
	if r.Settings.Get(root).Held != "" {
		return
	}
	r.Work.Go(func() {
		if a, err := r.Backends.Connect(r.Work, root, func() {}); err == nil {
			_, _ = a.Catalog(r.Work, root)
		}
	})
	r.Work.Go(func() {
		now, err := r.Documents.Snapshot(path)
		if coming, at := (&Task{runner: r}), (document.Target{Snapshot: now}); err == nil && coming.usesIndex(at) {
			coming.index(at)
		}
	})
}
