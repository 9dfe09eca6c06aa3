// Package process starts programs that cannot outlive this process.
package process

import (
	"os/exec"
	"sync"
)

// Start starts cmd with no terminal, so that it and its children end when kill
// is called, or with this process, however that ends. On Unix, cmd leads their
// process group, and its extra files begin at descriptor 4.
// The caller waits for cmd, and calls kill even if cmd has ended.
func Start(cmd *exec.Cmd) (kill func(), err error) {
	if kill, err = start(cmd); err != nil {
		return nil, err
	}
	return sync.OnceFunc(kill), nil
}
