//go:build unix

package scratch

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/sandbox/sandboxtest"
	"opencode-lsp/internal/store"
)

type files = projecttest.Files

func newPool(t testing.TB) *Pool {
	pool := NewPool(store.Dir(filepath.Join(t.TempDir(), "scratch")))
	t.Cleanup(func() {
		pool.Close()
		assert.NoError(t, removeAll(string(pool.dir)))
	})
	return pool
}

func synced(t testing.TB, pool *Pool, root string) *Tree {
	c, err := pool.Take(t.Context(), root)
	require.NoError(t, err)
	t.Cleanup(c.box.Wait)
	resync(t, c, View{})
	return c
}

func resync(t testing.TB, c *Tree, v View) {
	_, err := c.Sync(t.Context(), v)
	require.NoError(t, err)
}

func run(t *testing.T, c *Tree, line string) {
	result, err := c.Run(t.Context(), Command{Line: line, Dir: ".", Timeout: time.Minute})
	require.NoError(t, err)
	require.Zero(t, result.ExitCode, result.Output)
}

func TestSyncFollowsTheProjectAndTouchesNothingElse(t *testing.T) {
	sandboxtest.Use(t, sandbox.None)
	root := projecttest.New(t, files{"same": "1", "saved": "1", "gone/x": "1", "turns": "1", "run": "#!/bin/sh\r\n"})
	old := time.Now().Add(-time.Hour)
	require.NoError(t, os.Chtimes(filepath.Join(root, "same"), old, old))
	c := synced(t, newPool(t), root)
	same := stampOf(c.path("same"))
	require.NoError(t, os.RemoveAll(filepath.Join(root, "gone")))
	require.NoError(t, os.Remove(filepath.Join(root, "turns")))
	projecttest.Write(t, root, files{"saved": "2", "turns/x": "2"})
	resync(t, c, View{Texts: map[string]Text{"run": {Gone: true}, "moved": {Content: "#!/bin/sh\nx\n", Like: filepath.Join(root, "run")}}})
	assert.Equal(t, files{"same": "1", "saved": "2", "turns/x": "2", "moved": "#!/bin/sh\r\nx\r\n"}, projecttest.Read(t, c.dir))
	assert.Equal(t, same, stampOf(c.path("same")))
	assert.NotZero(t, stampOf(c.path("moved")).mode&0o100)
	assert.Zero(t, stampOf(c.dir).mode.Perm()&0o077)

	before := projecttest.Read(t, root)
	for _, line := range []string{"echo 3 > same; echo 3 > new", `rm -r turns; ln -s "$OPENCODE_LSP_PROJECT/turns" turns`, `rm -r "$PWD"`} {
		run(t, c, line)
		resync(t, c, View{})
		assert.Equal(t, before, projecttest.Read(t, c.dir), line)
		assert.Equal(t, before, projecttest.Read(t, root), line)
	}
}

func TestFilesOfAnySizeAreCopiedWhole(t *testing.T) {
	sandboxtest.Use(t, sandbox.None)
	project := files{}
	for _, size := range []int{0, 1, maxScanned - 1, maxScanned, maxScanned + 1} {
		project[fmt.Sprint(size)] = strings.Repeat("x", size)
	}
	assert.Equal(t, project, projecttest.Read(t, synced(t, newPool(t), projecttest.New(t, project)).dir))
}

func TestAChangeWhoseBaseIsLostIsNotOffered(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, level sandbox.Level) {
		root := projecttest.New(t, files{"a": "1"})
		c := synced(t, newPool(t), root)
		run(t, c, "echo 2 > a")
		projecttest.Write(t, root, files{"a": "saved meanwhile"})
		outcome, err := c.Collect(t.Context())
		require.NoError(t, err)
		require.Len(t, outcome.Changes, 1)
		assert.ErrorIs(t, outcome.Changes[0].Err, errBaseLost)
	})
}

func TestAVirtualenvLeadsToTheCopy(t *testing.T) {
	sandboxtest.Use(t, sandbox.None)
	root := projecttest.New(t, files{".gitignore": "env/\n", "env/pyvenv.cfg": "", "env/lib/python3.12/site-packages/pkg/a.py": "1\n"})
	projecttest.Write(t, root, files{"env/lib/python3.12/site-packages/app.pth": root + "/src\n" + root + "2\n",
		"env/bin/python": "-> /bin/sh", "env/bin/launcher": "#!" + root + "/env/bin/python -e\ntrue\n"})
	c := synced(t, newPool(t), root)
	run(t, c, "env/bin/launcher")
	assert.Equal(t, files{"app.pth": c.dir + "/src\n" + root + "2\n", "pkg/a.py": "1\n"},
		projecttest.Read(t, c.path("env/lib/python3.12/site-packages")))

	before := projecttest.Read(t, root)
	run(t, c, "cd env/lib/*/*/pkg && test -f a.py && echo 2 > a.py")
	assert.Equal(t, before, projecttest.Read(t, root))
}

func TestTasksAndServersNeverShareACopy(t *testing.T) {
	sandboxtest.Use(t, sandbox.None)
	root, pool := projecttest.New(t, files{"a": "1"}), newPool(t)
	assert.NoDirExists(t, string(pool.dir))
	first, second := synced(t, pool, root), synced(t, pool, root)
	assert.NotEqual(t, first.dir, second.dir)
	first.Release()
	assert.Same(t, first, synced(t, pool, root))
	first.Release()

	other := NewPool(pool.dir)
	third := synced(t, other, root)
	assert.NotContains(t, []string{first.dir, second.dir}, third.dir)
	third.Release()
	other.Close()
	assert.FileExists(t, first.path("a"))
	pool.Close()
	assert.FileExists(t, second.path("a"))
	second.Release()
	assert.Equal(t, files{"guard": ""}, projecttest.Read(t, string(pool.dir)))
}

func TestAHugeProjectIsRefused(t *testing.T) {
	sandboxtest.Use(t, sandbox.None)
	root := projecttest.New(t, files{"huge": ""})
	require.NoError(t, os.Truncate(filepath.Join(root, "huge"), sourceLimit.size+1))
	c, err := newPool(t).Take(t.Context(), root)
	require.NoError(t, err)
	_, err = c.Sync(t.Context(), View{})
	assert.ErrorIs(t, err, ErrTooLarge)
}

// lingering returns a command whose background child ignores SIGTERM, and a
// function that calls started once that child runs, and returns when it is gone.
func lingering(t *testing.T) (line string, await func(started func())) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))
	return fmt.Sprintf("(trap '' TERM; exec sleep 600 > '%s') & wait", fifo), func(started func()) {
		f, err := os.Open(fifo)
		require.NoError(t, err)
		started()
		require.NoError(t, f.SetReadDeadline(time.Now().Add(time.Minute)))
		_, err = io.ReadAll(f)
		require.NoError(t, err)
		require.NoError(t, f.Close())
	}
}

func TestCancelEndsTheProcessGroup(t *testing.T) {
	sandboxtest.Use(t, sandbox.None)
	c := synced(t, newPool(t), projecttest.New(t, nil))
	line, await := lingering(t)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := c.Run(ctx, Command{Line: line, Dir: ".", Timeout: time.Hour})
		done <- err
	}()
	await(cancel)
	assert.ErrorIs(t, <-done, context.Canceled)
}

func TestAKilledServerLeavesNoProcessAndTheNextClearsItsCopy(t *testing.T) {
	if job := strings.Split(os.Getenv("SCRATCH_TEST_JOB"), "\n"); len(job) == 3 {
		run(t, synced(t, NewPool(store.Dir(job[0])), job[1]), job[2])
		return
	}
	sandboxtest.Use(t, sandbox.None)
	pool := newPool(t)
	line, await := lingering(t)
	server := exec.Command(os.Args[0], "-test.run", t.Name())
	server.Env = append(os.Environ(), fmt.Sprintf("SCRATCH_TEST_JOB=%s\n%s\n%s", pool.dir, projecttest.New(t, files{"a": "1"}), line))
	require.NoError(t, server.Start())
	await(func() { require.NoError(t, server.Process.Kill()) })
	require.Error(t, server.Wait())
	left := func() []string {
		found, _ := filepath.Glob(pool.dir.Path("*/tree/*/a"))
		return found
	}
	require.Len(t, left(), 1)
	synced(t, pool, projecttest.New(t, nil))
	assert.Empty(t, left())
}

// TestEachLevelIsThere is what `make test` asks for the levels that it left out.
func TestEachLevelIsThere(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, level sandbox.Level) {
		got, why := synced(t, newPool(t), projecttest.New(t, nil)).Level()
		assert.Equal(t, level, got)
		assert.Equal(t, level == sandbox.Bubblewrap, why == nil)
	})
}

func TestPackagesTooLargeToCopyAreSharedAndWatched(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, level sandbox.Level) {
		root := projecttest.New(t, files{".gitignore": "node_modules\n", "lib/a.js": "", "node_modules/lib": "-> ../lib", "node_modules/dep/a.js": "1\n", "node_modules/dep/huge": ""})
		require.NoError(t, os.Truncate(filepath.Join(root, "node_modules/dep/huge"), packagesLimit.size+1))
		r, err := synced(t, newPool(t), root).Run(t.Context(), Command{Line: "cat node_modules/dep/a.js && rm node_modules/dep/a.js", Dir: ".", Timeout: time.Minute})
		require.NoError(t, err)
		assert.True(t, strings.HasPrefix(r.Output, "1\n"), r.Output)
		if level == sandbox.Landlock {
			assert.FileExists(t, filepath.Join(root, "node_modules/dep/a.js"))
		} else {
			assert.Equal(t, []string{"node_modules/dep/a.js"}, r.Escaped)
			assert.True(t, r.Unsure, "node_modules/lib leads to the user's sources")
		}
	}, sandbox.Landlock, sandbox.None)
}
