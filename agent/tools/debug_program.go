package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/dap"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/workspace"
)

// buildWait is how long a debugger may take to start its program. Delve first builds all of it without optimisation.
const buildWait = 10 * time.Minute

// A program is the task's own, under a debugger in the task's tree. Nothing that it does is collected, or counts as a check.
type program struct {
	recorded // what it runs on
	tree     *scratch.Tree
	conn     *dap.Conn
	stop     func() (escaped []string) // nil once it has been called
}

type programArguments struct {
	Program string   `json:"program,omitempty"`
	Test    string   `json:"test,omitempty"`
	Args    []string `json:"args,omitempty"`
}

func (d Debug) start(ctx context.Context, rules agent.Rules, a programArguments, move moveArguments) (string, error) {
	what, err := d.identify(a)
	if err = cmp.Or(d.gate.MayRun(), err); err != nil {
		return "", err
	}
	line, plain, err := d.Debuggers.Lines(what)
	if err != nil {
		return "", err
	} else if len(line) > maxCommandSize {
		return "", fmt.Errorf("args must hold at most %d bytes.", maxCommandSize)
	}
	wanted, _, err := d.breakpoints(ctx, rules, move.Breakpoints)
	if err != nil {
		return "", err
	}
	d.running.Lock()
	defer d.running.Unlock()
	at, notes, err := d.stage(ctx, rules, policy.Command{Line: line, Debugs: plain, Folder: d.gate.Root})
	if err != nil {
		return "", err
	}
	building, cancel := context.WithTimeout(ctx, buildWait)
	defer cancel()
	p := &debuggee{own: &program{recorded: at, tree: d.tree}}
	conn, launch, err := p.own.serve(building, d.Debuggers, what)
	if err != nil {
		return "", fmt.Errorf("The debugger did not start: %s", phrase.Line(p.outward(err.Error()), 2000))
	}
	p.Peer, p.own.conn, d.own = patient{conn}, conn, p
	d.mu.Lock()
	d.record.ran = true
	d.mu.Unlock()
	if err := conn.Launch(building, launch, func() { notes = append(notes, d.setBreakpoints(ctx, p, wanted)...) }); err != nil {
		d.endProgram()
		state, _ := conn.State(ctx, 0)
		if notes = []string{"The program did not start: " + phrase.Head(err.Error(), 8<<10), state.Output}; at.saw.hidden != nil {
			notes = append(notes, "Hidden from it, as from commands: "+phrase.List(at.saw.hidden))
		}
		return "", errors.New(p.outward(strings.TrimSpace(strings.Join(notes, "\n"))))
	}
	return d.await(ctx, rules, p, move.wait(), notes)
}

// identify tells a Go package, by a folder or a file of it, from a Python file or module.
func (d Debug) identify(a programArguments) (dap.Program, error) {
	file, err := d.gate.Confine(a.Program)
	if err != nil {
		return dap.Program{}, err
	}
	p := dap.Program{Name: file.Name, Test: a.Test, Args: a.Args}
	names, _ := d.folder(file)
	switch {
	case strings.HasPrefix(p.Name, "-"):
		return p, errors.New("program is a path or a module. Put options in args.")
	case strings.HasSuffix(p.Name, "_test.go"):
		p.Test = cmp.Or(p.Test, ".")
		fallthrough
	case strings.HasSuffix(p.Name, ".go"):
		p.Name, p.IsGo = path.Dir(p.Name), true
	default:
		p.IsGo = strings.Contains(names+"\n", ".go\n")
	}
	return p, nil
}

// serve starts a debugger in the tree, and connects to it. A sandbox has no network, so that is by its streams or by a socket in a folder of ours.
func (p *program) serve(ctx context.Context, debuggers dap.Debuggers, what dap.Program) (*dap.Conn, dap.Launch, error) {
	sockets, err := os.MkdirTemp("", "dap") // the tree's own path is too long for a socket
	if err != nil {
		return nil, dap.Launch{}, err
	}
	socket := filepath.Join(sockets, "s")
	launch := debuggers.Launch(what, dap.Place{Inward: p.tree.Inward, Socket: p.tree.Socket(socket), Binary: p.tree.Spare("debugged.exe")})
	defer func() { _ = os.RemoveAll(sockets) }() // Delve has connected by then
	var listener net.Listener
	shown := ""
	if launch.Dials {
		if listener, err = net.Listen("unix", socket); err != nil {
			return nil, launch, err
		}
		shown = sockets
		defer func() { _ = listener.Close() }()
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, launch, err
	}
	output, stdout := io.Pipe()
	life, end := context.WithCancel(context.Background())
	var escaped []string
	var serving safe.Group
	serving.Go(func() (err error) {
		defer end()
		escaped, err = p.tree.Serve(life, launch.Line, shown, stdin, stdout)
		_, _, _ = stdin.Close(), requests.Close(), stdout.CloseWithError(err)
		return nil
	})
	var adopted sync.Map // a kill by process
	started := func(pid int) {
		kill := p.tree.Adopt(pid)
		if adopted.Store(pid, kill); life.Err() != nil {
			kill()
		}
	}
	p.stop = func() []string {
		end()
		for _, kill := range adopted.Range {
			kill.(func())()
		}
		_, _ = output.Close(), serving.Wait()
		return escaped
	}
	if !launch.Dials {
		return dap.NewConn(output, requests, started), launch, nil
	}
	// Over the socket comes all but what Delve says when it cannot start.
	said := make(chan string, 1)
	safe.Go(func() {
		head, err := io.ReadAll(io.LimitReader(output, 2000))
		if err != nil {
			head = []byte(err.Error())
		}
		said <- string(head)
		_, _ = io.Copy(io.Discard, output)
	})
	defer safe.OnDone(ctx, end)()
	defer safe.OnDone(life, func() { _ = listener.Close() })()
	stream, err := listener.Accept()
	if err != nil {
		why := <-said
		p.stop()
		return nil, launch, errors.New(cmp.Or(why, dap.ErrEnded.Error()))
	}
	safe.OnDone(life, func() { _ = stream.Close() })
	return dap.NewConn(stream, stream, started), launch, nil
}

// focus turns to a thread that is in the project's code. A pause names any, such as one that only waits for a test that hangs.
func (d Debug) focus(ctx context.Context, p *debuggee, paused dap.Stop) {
	threads, _ := p.Threads(ctx) // or the one that was named will do
	ids := []int{paused.ThreadId}
	for _, thread := range threads[:min(len(threads), maxFrames)] {
		ids = append(ids, thread.Id)
	}
	for _, id := range ids {
		stack, _ := p.Stack(ctx, dap.State{Stopped: &dap.Stop{ThreadId: id}}, maxFrames) // some have none
		if slices.ContainsFunc(stack, func(f dap.Frame) bool { return f.Source != nil && d.gate.Locate(p.outward(f.Source.Path)).Inside() }) {
			p.own.conn.Focus(id)
			return
		}
	}
}

// endProgram ends the task's program and its debugger, and reports whether they ran. The caller holds running.
func (s *Set) endProgram() bool {
	if s.own == nil || s.own.own.stop == nil {
		return false
	}
	p := s.own.own
	escaped := slices.DeleteFunc(p.stop(), s.isSavedBuffer)
	p.stop = nil
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record.escaped = union(s.record.escaped, escaped)
	return true
}

// outdated returns the files whose text is not what the task's program was started with.
func (s *Set) outdated(p *program) []string {
	now := s.draft.Changes()
	names := s.behind([]recorded{p.recorded}, now)[0]
	for _, c := range slices.Concat(now, p.on) {
		if slices.Contains(now, c) != slices.Contains(p.on, c) {
			name, _ := workspace.Rel(s.gate.Root, c.Path)
			names = append(names, name)
		}
	}
	return union(names, nil)
}

// inward turns the user's paths into the program's, and outward turns them back.
func (p *debuggee) inward(s string) string {
	if p.own == nil {
		return s
	}
	return p.own.tree.Inward(s)
}

func (p *debuggee) outward(s string) string {
	if p.own == nil {
		return s
	}
	return p.own.tree.Outward(s)
}
