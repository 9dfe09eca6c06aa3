package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/workspace"
)

const (
	reading = unix.LANDLOCK_ACCESS_FS_READ_FILE
	// onFiles are the rights that a rule on a file can give.
	onFiles = reading | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	writing = onFiles&^reading | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
)

// HasLandlock reports whether Restrict works. Before its third version, Landlock let any file be truncated.
func HasLandlock() bool { return hasLandlock(3) }

func hasLandlock(least uintptr) bool {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && version >= least
}

// withoutAbstractSockets calls start. Where the kernel can, it keeps the processes from the
// sockets that have no path, such as a display's, which otherwise come with the network.
func withoutAbstractSockets(start func() error) error {
	if !hasLandlock(6) {
		return start()
	}
	return restrict(unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}, nil, start)
}

// Restrict calls start, and holds the processes that it starts to the limits.
func Restrict(l Limits, start func() error) error {
	return restrict(unix.LandlockRulesetAttr{Handled_access_fs: reading | writing}, map[uint64][]string{
		reading:           slices.Concat(allBut("/", []string{l.Project}), resolved(l.Readable...)),
		reading | writing: slices.Concat(resolved(l.Writable...), scratchSpace(l)),
	}, start)
}

func restrict(attributes unix.LandlockRulesetAttr, allowed map[uint64][]string, start func() error) error {
	rules, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return errno
	}
	defer func() { _ = unix.Close(int(rules)) }()
	for rights, paths := range allowed {
		for _, path := range paths {
			// A path that gets no rule stays forbidden.
			if fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0); err == nil {
				rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
				if !isDir(path) {
					rule.Allowed_access &= onFiles
				}
				_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, rules, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
				_ = unix.Close(fd)
			}
		}
	}
	// The limits are a thread's own. One that stays locked ends with its goroutine.
	var thread safe.Group
	thread.Go(func() error {
		runtime.LockOSThread()
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
		if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules, 0, 0); errno != 0 {
			return errno
		}
		return start()
	})
	return thread.Wait()
}

// Opens reports whether a temporary folder can be written to. One that holds the project or packages cannot.
func (l Limits) Opens(dir string) bool { return anyContains(scratchSpace(l), workspace.Resolve(dir)) }

// scratchSpace returns the devices, caches and temporary folders, as far as they hold nothing of the user's own.
func scratchSpace(l Limits) (paths []string) {
	home, _ := os.UserHomeDir()
	cache, _ := os.UserCacheDir()
	// A folder with an exception in it takes no new entry, so only what exists is excepted.
	kept := slices.DeleteFunc(resolved(append(slices.Clone(l.Kept), l.Project, cache+"/pypoetry/virtualenvs")...), func(path string) bool { return !exists(path) })
	for _, dir := range resolved("/tmp", "/var/tmp") {
		if !containsAny(dir, append(resolved(home), kept...)) {
			paths = append(paths, dir)
		}
	}
	for _, dir := range resolved(append(movedCaches(), "/dev", cache, home+"/go/pkg", home+"/.npm", home+"/.cargo", home+"/.gradle", home+"/.m2", home+"/.ccache")...) {
		paths = append(paths, allBut(dir, kept)...)
	}
	return paths
}

// allBut returns the fewest paths that cover dir without the excepted ones. Landlock can only allow.
func allBut(dir string, except []string) (paths []string) {
	if !containsAny(dir, except) {
		return []string{dir}
	}
	if !slices.Contains(except, dir) {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			paths = append(paths, allBut(filepath.Join(dir, e.Name()), except)...)
		}
	}
	return paths
}
