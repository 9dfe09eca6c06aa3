package opencode

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"

	"opencode-lsp/internal/process"
	"opencode-lsp/internal/safe"
)

// privateConfig lets a subagent that is denied all but a few tools see ours,
// and lets a run go on when one refusal takes the other questions with it.
const privateConfig = `{"permission":{"` + anyToolset + `_*":"allow"},"experimental":{"continue_loop_on_deny":true}}`

var errNoPrivate = errors.New("OpenCode's server did not start; run `opencode serve` in a terminal to see why.")

// servePrivately starts an OpenCode that only we use. It ends with its connection, or with this process, however that ends.
func (f *finder) servePrivately(ctx context.Context, path string, major int) (instance, error) {
	// Left to choose, it would take the port that the user's own servers expect.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || free.Close() != nil {
		return instance{}, errNoPrivate
	}
	url, password := "http://"+free.Addr().String(), rand.Text()
	cmd := exec.Command(path, "serve", "--hostname", "127.0.0.1", "--port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	f.inHome(cmd)
	cmd.Env = append(cmd.Env, "OPENCODE_SERVER_USERNAME=opencode", "OPENCODE_SERVER_PASSWORD="+password, "OPENCODE_PASSWORD="+password)
	if major == 1 {
		// It would send its calls to our tools, and their token, through the user's proxy.
		direct := strings.TrimPrefix(cmp.Or(f.getenv("no_proxy"), f.getenv("NO_PROXY"))+",127.0.0.1,localhost,::1", ",")
		if !strings.HasPrefix(direct, "*,") { // which means every host only when it stands alone
			cmd.Env = append(cmd.Env, "no_proxy="+direct, "NO_PROXY="+direct)
		}
		cmd.Env = append(cmd.Env, "OPENCODE_CONFIG_CONTENT="+cmp.Or(f.getenv("OPENCODE_CONFIG_CONTENT"), privateConfig))
	} else {
		// This is how its own terminal starts one, which then lives while its input is open.
		cmd.Args = append(cmd.Args, "--stdio")
		if _, err := cmd.StdinPipe(); err != nil {
			return instance{}, errNoPrivate
		}
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return instance{}, errNoPrivate
	}
	kill, err := process.Start(cmd)
	if err != nil {
		return instance{}, errNoPrivate
	}
	exited := make(chan struct{})
	safe.Go(func() {
		defer close(exited)
		_ = cmd.Wait() // why it ended makes no difference
	})
	stop := func() {
		kill()
		<-exited
	}
	// The password is sent only once it says that the port is its own.
	listening := make(chan struct{})
	safe.Go(func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if strings.Contains(lines.Text(), url) {
				close(listening)
				break
			}
		}
		_, _ = io.Copy(io.Discard, output)
	})
	select {
	case <-listening:
		if inst, err := f.probe(ctx, url, "opencode", password); err == nil {
			inst.stop = stop
			return inst, nil
		}
	case <-exited:
	case <-ctx.Done():
	}
	stop()
	return instance{}, errNoPrivate
}
