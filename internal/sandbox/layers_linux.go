package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// layered returns, outermost first, the folders besides the project that commands can write to.
func layered(root string, mounts []string) (dirs []string) {
	home, _ := os.UserHomeDir()
	top, _ := workspace.Repository(root)
	var add func(dir string)
	add = func(dir string) {
		switch {
		case !isDir(dir) || contains(root, dir) || dir == "/" || anyContains([]string{"/proc", "/sys", "/dev"}, dir):
		case slices.ContainsFunc(mounts, func(m string) bool { return m != dir && contains(dir, m) }):
			// The kernel puts no layer over a folder with a mount in it, and the mount may be one that takes none.
			entries, _ := os.ReadDir(dir)
			for _, e := range entries {
				if inner := filepath.Join(dir, e.Name()); !slices.Contains(mounts, inner) && unix.Access(inner, unix.W_OK) == nil {
					add(inner)
				}
			}
		case !anyContains(dirs, dir):
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range resolved(append(movedCaches(), home, home+"/.cache", top, "/tmp", "/var/tmp", os.TempDir())...) {
		add(dir)
	}
	dirs = append(dirs, slices.DeleteFunc(lasting(), func(dir string) bool { return !isDir(dir) || contains(root, dir) })...)
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// lasting returns the caches whose layers outlive a task. They go by content, so what one task builds cannot mislead the next.
func lasting() []string {
	cache, _ := os.UserCacheDir()
	return resolved(cmp.Or(os.Getenv("GOCACHE"), cache+"/go-build"), cmp.Or(os.Getenv("CCACHE_DIR"), cache+"/ccache"))
}

func (b *Box) layer(dir string) string {
	switch {
	case dir == b.Root:
		return b.Layer
	case slices.Contains(lasting(), dir):
		return filepath.Join(b.Dir, "caches", store.Key(dir))
	}
	return filepath.Join(b.TaskDir(), store.Key(dir))
}

// over returns the folder whose layer lies over a path, or "".
func (b *Box) over(path string) (found string) {
	for _, dir := range append(slices.Clone(b.layers), b.Root) {
		if contains(dir, path) {
			found = dir
		}
	}
	return found
}

func mountPoints() (points []string) {
	table, _ := os.ReadFile("/proc/self/mounts")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			points = append(points, unescape.Replace(fields[1]))
		}
	}
	return points
}

// Changed returns the files outside the project that commands have changed or
// installed, as they alone see it. Caches and their own new files do not count.
// Nor does what tools keep in a temporary folder: only its entries that hold the
// project, the home folder, a program on PATH or one of the named paths.
func (b *Box) Changed(named []string) (paths []string) {
	home, _ := os.UserHomeDir()
	// Like the home folder's hidden ones, these change at each run of some tools, such as Go with its counters.
	caches := resolved(append(movedCaches(), os.Getenv("XDG_CONFIG_HOME"), os.Getenv("XDG_STATE_HOME"))...)
	temporary := resolved("/tmp", "/var/tmp", os.TempDir())
	used := resolved(slices.Concat(named, temporary, filepath.SplitList(os.Getenv("PATH")), []string{b.Root, home})...)
	for _, dir := range b.layers {
		if layer := b.layer(dir); contains(b.TaskDir(), layer) {
			_ = filepath.WalkDir(layer, func(at string, e fs.DirEntry, _ error) error { // as much as can be read
				path := dir + at[len(layer):]
				switch rel := at[len(layer):]; {
				case e == nil || b.hidden[path]:
				case e.IsDir() && e.Name() != ".cache" && project.IsCache(e.Name()), e.IsDir() && e.Name() == "cache",
					e.IsDir() && slices.Contains(temporary, filepath.Dir(path)) && !containsAny(path, used):
					return fs.SkipDir
				case e.IsDir():
				case project.IsInstalled(path) && !strings.Contains(rel, "/_npx/"),
					exists(path) && strings.Count(rel, "/") > 1 && !strings.Contains(rel, "/.") && !project.IsGenerated(rel) && !anyContains(caches, path):
					paths = append(paths, path)
				}
				return nil
			})
		}
	}
	return paths
}

// cover hides a path under dir in dir's layer, unless a command has put something of its own there.
func cover(layer, dir, path string) error {
	parts := strings.Split(path[len(dir)+1:], "/")
	for _, part := range parts[:len(parts)-1] {
		layer, dir = filepath.Join(layer, part), filepath.Join(dir, part)
		if err := MakeLike(layer, dir); err != nil || !isDir(layer) {
			return err
		}
	}
	if err := Whiteout(filepath.Join(layer, parts[len(parts)-1])); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Whiteout makes the entry of a layer that hides what lies below it.
func Whiteout(path string) error { return unix.Mknod(path, unix.S_IFCHR, 0) }

const opaque = "user.overlay.opaque"

// IsOpaque reports whether a layer's folder hides the one below it, as when that was removed and made again.
func IsOpaque(dir string) bool {
	var value [1]byte
	n, err := unix.Lgetxattr(dir, opaque, value[:])
	return err == nil && n == 1 && value[0] == 'y'
}

// MakeOpaque makes a layer's folder hide the one below it.
func MakeOpaque(dir string) error { return unix.Lsetxattr(dir, opaque, []byte("y"), 0) }
