package scratch

import (
	"io"
	"os"
	"os/exec"
	"path"
	"slices"

	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// layerWants returns what a layer should have: the special paths, where the user's disk does not show them already.
func (t *Tree) layerWants(special map[string]want) (wants []want) {
	for rel, w := range special {
		if t.files[rel] == nil && w.source.isText && w.source.mode == 0 {
			// A file that keeps its age keeps builds warm.
			if raw, err := workspace.ReadDisk(t.original(rel)); err == nil && text.Plain(raw) == w.source.text {
				continue
			}
		}
		wants = append(wants, w)
	}
	// A file that goes back to the user's text is copied. Uncovered, it would be older than what was built meanwhile.
	for rel, f := range t.files {
		if _, isSpecial := special[rel]; !isSpecial && (!f.output || f.source.absent) {
			if now := stampOf(t.original(rel)); now != (stamp{}) && !now.mode.IsDir() {
				wants = append(wants, want{path: rel, source: source{stamp: now}, ignored: f.ignored})
			}
		}
	}
	return wants
}

// isCovered reports whether the layer hides all that the user has at a path, by what it has above it.
func (t *Tree) isCovered(rel string) bool {
	for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(t.path(dir)); err == nil && (!info.IsDir() || sandbox.IsOpaque(t.path(dir))) {
			return true
		}
	}
	return false
}

// runInSandbox runs cmd in a folder of the project, at the project's own path.
func (t *Tree) runInSandbox(cmd *exec.Cmd, c Command, out io.Writer) error {
	dir := workspace.ResolveIn(t.workspace, c.Dir)
	cache, _ := store.Cache() // without one there is nothing to hide
	cmd.Env, t.named = environ(dir), append(t.named, pathsIn(c.Line, dir)...)
	mounts := append(slices.Clone(t.mounts), sandbox.Mount{From: t.own("steps"), To: stepsInSandbox, Writable: true})
	if c.sockets != "" {
		mounts = append(mounts, sandbox.Mount{From: c.sockets, To: socketsInSandbox})
	}
	return t.box.Run(cmd, sandbox.Spec{
		Workdir: dir,
		Network: c.Network,
		Hidden:  slices.Concat(t.view.Hidden, t.covered, []string{t.index.skip, workspace.Resolve(string(cache))}),
		Mounts:  mounts,
	}, out)
}

const stepsInSandbox = sandbox.Spare + "/steps"
