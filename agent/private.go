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
)

// A private server is a 1.x that only we use. It ends with this process, however that ends.
type private struct {
	url, password string
	stop          func() // ends it and what it started, and waits
	exited        <-chan struct{}
}

// privateConfig lets a subagent that is denied all but a few tools see ours,
// and lets a run go on when one refusal takes the other questions with it.
const privateConfig = `{"permission":{"` + anyOffer + `_*":"allow"},"experimental":{"continue_loop_on_deny":true}}`

var errNoPrivate = errors.New("OpenCode's server did not start; run `opencode serve` in a terminal to see why.")

func (c *client) servePrivately(ctx context.Context, path string) (*private, error) {
	// Left to choose, it would take the port that the user's own servers expect.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || free.Close() != nil {
		return nil, errNoPrivate
	}
	exited := make(chan struct{})
	p := &private{url: "http://" + free.Addr().String(), password: rand.Text(), exited: exited}
	cmd := exec.Command(path, "serve", "--hostname", "127.0.0.1", "--port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	c.inHome(cmd)
	cmd.Env = append(cmd.Environ(), "OPENCODE_SERVER_USERNAME=opencode", "OPENCODE_SERVER_PASSWORD="+p.password)
	if c.getenv("OPENCODE_CONFIG_CONTENT") == "" {
		cmd.Env = append(cmd.Env, "OPENCODE_CONFIG_CONTENT="+privateConfig)
	}
	output, input, err := os.Pipe()
	if err != nil {
		return nil, errNoPrivate
	}
	cmd.Stdout = input
	kill, err := startTethered(cmd)
	if errors.Join(err, input.Close()) != nil {
		_ = output.Close()
		return nil, errNoPrivate
	}
	go func() {
		_ = cmd.Wait() // why it ended makes no difference
		close(exited)
	}()
	p.stop = func() {
		kill()
		<-exited
	}
	// The password is sent only once it says that the port is its own.
	listening := make(chan struct{})
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if strings.Contains(lines.Text(), p.url) {
				close(listening)
				break
			}
		}
		_, _ = io.Copy(io.Discard, output)
		_ = output.Close()
	}()
	select {
	case <-listening:
		return p, nil
	case <-exited:
	case <-ctx.Done():
	}
	p.stop()
	return nil, errNoPrivate
}

func (c *client) probePrivate(ctx context.Context) (found, error) {
	select {
	case <-c.private.exited:
		return found{}, errNoPrivate
	default:
	}
	f, err := c.probe(ctx, c.private.url, "opencode", c.private.password)
	f.private = true
	f.info.Path, _ = c.executable()
	return f, err
}
