package scratch

import (
	"cmp"
	"context"
	"io/fs"
	"runtime"
	"time"

	"opencode-lsp/internal/safe"
)

// A stamp changes whenever its file does. That of a missing file is zero.
type stamp struct {
	size              int64
	modified, changed int64 // in nanoseconds; changed also moves on a rename, where the system keeps it
	mode              fs.FileMode
}

// isSince reports whether a file was written or moved at or after a time. One that moved with its folder was not.
func (s stamp) isSince(when int64) bool { return s.latest() >= when }

func (s stamp) latest() int64 { return max(s.modified, s.changed) }

// tick is more than the step of the clock that stamps files.
const tick = 20 * time.Millisecond

// isRecent reports whether a file can change again and keep its stamp.
func (s stamp) isRecent() bool {
	return time.Since(time.Unix(0, s.latest())).Abs() < tick
}

// settle returns once the file system's clock has moved, so that whatever a
// command writes gets a stamp other than ours, and notes the time.
func (t *Tree) settle() error {
	marker := t.own("clock")
	var first int64
	for range 2000 { // milliseconds: the coarsest clock in use
		if err := create(marker, 0o600, "", nil); err != nil {
			return err
		}
		t.began = stampOf(marker).modified
		if first = cmp.Or(first, t.began); t.began != first {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}

// each calls do for 0 to n-1, in runs of neighbours, on several cores.
func each(ctx context.Context, n int, do func(int) error) error {
	const run = 256
	var group safe.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for start := 0; start < n; start += run {
		group.Go(func() error {
			for i := start; i < min(start+run, n) && ctx.Err() == nil; i++ {
				if err := do(i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
