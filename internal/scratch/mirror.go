package scratch

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// A mirror stands for a folder of installed dependencies: real folders down to
// the packages, and a symlink for each package. One link for the whole would let
// `npm ci` empty the user's folder, and would lead workspace packages and editable
// installs back to the user's sources, so that tests would miss the draft.
//
// It holds the stamps of those real folders, on both sides, by absolute path.
type mirror struct{ originals, copies map[string]stamp }

// isDependency reports whether a folder or a symlink holds installed packages.
func (c *Copy) isDependency(e project.Entry) bool {
	dir := c.original(e.Path)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return false
	}
	if _, inside := workspace.Rel(c.root, workspace.Resolve(dir)); inside && !e.Type.IsDir() {
		return false
	}
	names := []string{"node_modules", ".venv", "venv", "vendor", "bower_components", "Pods", "deps"}
	return slices.Contains(names, path.Base(e.Path)) || stampOf(filepath.Join(dir, "pyvenv.cfg")) != stamp{}
}

// holdsPackages reports whether a path in a dependency folder is above the packages.
func holdsPackages(rel string) bool {
	return project.Matches(rel, "@*", ".bin", ".pnpm", "bin", "Scripts", "composer",
		"lib", "lib/py*", "lib/py*/site-packages", "Lib", "Lib/site-packages")
}

// isCache reports whether tools write to a path in a dependency folder as they run.
func isCache(rel string) bool {
	return project.Matches(path.Base(rel), ".cache", ".vite*", ".tmp", "__pycache__")
}

func (c *Copy) mirrored(rel string) bool { return within(rel, maps.Keys(c.mirrors)) }

func unchanged(stamps map[string]stamp) bool {
	for path, was := range stamps {
		if stampOf(path) != was {
			return false
		}
	}
	return true
}

// mirror makes folder's mirror, unless it is current. What a task installs stays until it ends.
func (w *writer) mirror(folder string) error {
	if m, ok := w.mirrors[folder]; ok && unchanged(m.originals) && (!w.used || unchanged(m.copies)) {
		return nil
	}
	delete(w.mirrors, folder)
	if err := w.makeFolder(path.Dir(folder)); err != nil {
		return err
	}
	if err := removeAll(w.path(folder)); err != nil {
		return err
	}
	m := mirror{map[string]stamp{}, map[string]stamp{}}
	err := w.mirrorLevel(m, folder, workspace.Resolve(w.original(folder)), ".")
	if err == nil {
		w.mirrors[folder] = m
	}
	return err
}

// mirrorLevel mirrors rel, a path in folder, whose real place is top.
func (w *writer) mirrorLevel(m mirror, folder, top, rel string) error {
	fromDir, toDir := filepath.Join(top, rel), filepath.Join(w.path(folder), rel)
	m.originals[fromDir] = stampOf(fromDir)
	if err := os.Mkdir(toDir, 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(fromDir) // a command that needs what we cannot read will say so
	for _, entry := range entries {
		name := path.Join(rel, entry.Name())
		from, to := filepath.Join(fromDir, entry.Name()), filepath.Join(toDir, entry.Name())
		var err error
		switch {
		case isCache(name) || entry.Name() == ".git" || !w.admit(folder+"/"+name, false):
		case entry.IsDir() && holdsPackages(name):
			err = w.mirrorLevel(m, folder, top, name)
		case entry.Type()&fs.ModeSymlink != 0:
			target := linkTarget(from)
			if inner, inside := workspace.Rel(top, target); inside {
				target = filepath.Join(w.path(folder), inner)
			} else if inner, inside := workspace.Rel(w.root, target); inside {
				target = w.path(inner)
			}
			err = link(target, to)
		default:
			err = w.mirrorFile(from, to)
		}
		if err != nil {
			return err
		}
	}
	m.copies[toDir] = stampOf(toDir)
	return nil
}

// mirrorFile links a package or a program, and copies a small text, such as a
// launcher or a .pth file, with the project's path changed to the copy's.
func (w *writer) mirrorFile(from, to string) error {
	if info := stampOf(from); info.mode.IsRegular() && info.size <= maxIgnoredSize {
		if raw, err := workspace.ReadDisk(from); err == nil {
			if line, rest, _ := strings.Cut(raw, "\n"); strings.HasPrefix(line, "#!"+w.root) && strings.Contains(w.dir, " ") {
				// The kernel would end the interpreter's path at the space.
				program, flags, _ := strings.Cut(strings.TrimPrefix(line, "#!"+w.root), " ")
				raw = fmt.Sprintf("#!/usr/bin/env -S '%s' %s\n%s", w.root+program, flags, rest)
			}
			return create(to, info.mode.Perm(), ReplacePath(raw, w.root, func(int) string { return w.dir }), nil)
		}
	}
	return link(from, to)
}

// ReplacePath replaces the folder dir wherever s names it or something in it,
// but not where it is only a part of a longer path. with is given each offset.
func ReplacePath(s, dir string, with func(offset int) string) string {
	inName := func(b byte) bool {
		return b >= 0x80 || b == '_' || b == '-' || b == '.' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
	}
	var out strings.Builder
	for at := 0; ; {
		i := strings.Index(s[at:], dir)
		if i < 0 {
			return out.String() + s[at:]
		}
		start, end := at+i, at+i+len(dir)
		afterFlag := start >= 2 && s[start-2] == '-' && (start == 2 || s[start-3] == ' ') // as in -I/path
		if out.WriteString(s[at:start]); start > 0 && inName(s[start-1]) && !afterFlag || end < len(s) && inName(s[end]) {
			out.WriteString(dir)
		} else {
			out.WriteString(with(start))
		}
		at = end
	}
}
