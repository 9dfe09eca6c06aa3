package agent

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"opencode-lsp/internal/process"
)

// privateConfig lets a subagent that is denied all but a few tools see ours,
// and lets a run go on when one refusal takes the other questions with it.
const privateConfig = `{"permission":{"` + anyOffer + `_*":"allow"},"experimental":{"continue_loop_on_deny":true}}`

var errNoPrivate = errors.New("OpenCode's server did not start; run `opencode serve` in a terminal to see why.")

// servePrivately starts a 1.x that only we use. It ends with its link, or with this process, however that ends.
func (c *client) servePrivately(ctx context.Context, path string) (found, error) {
	// Left to choose, it would take the port that the user's own servers expect.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || free.Close() != nil {
		return found{}, errNoPrivate
	}
	url, password := "http://"+free.Addr().String(), rand.Text()
	cmd := exec.Command(path, "serve", "--hostname", "127.0.0.1", "--port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	c.inHome(cmd)
	cmd.Env = append(cmd.Environ(), "OPENCODE_SERVER_USERNAME=opencode", "OPENCODE_SERVER_PASSWORD="+password)
	if c.getenv("OPENCODE_CONFIG_CONTENT") == "" {
		cmd.Env = append(cmd.Env, "OPENCODE_CONFIG_CONTENT="+privateConfig)
	}
	output, input, err := os.Pipe()
	if err != nil {
		return found{}, errNoPrivate
	}
	cmd.Stdout = input
	kill, err := process.Start(cmd)
	if errors.Join(err, input.Close()) != nil {
		_ = output.Close()
		return found{}, errNoPrivate
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // why it ended makes no difference
		close(exited)
	}()
	stop := func() {
		kill()
		<-exited
	}
	// The password is sent only once it says that the port is its own.
	listening := make(chan struct{})
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if strings.Contains(lines.Text(), url) {
				close(listening)
				break
			}
		}
		_, _ = io.Copy(io.Discard, output)
		_ = output.Close()
	}()
	select {
	case <-listening:
		if f, err := c.probe(ctx, url, "opencode", password); err == nil {
			f.stop = stop
			return f, nil
		}
	case <-exited:
	case <-ctx.Done():
	}
	stop()
	return found{}, errNoPrivate
}
