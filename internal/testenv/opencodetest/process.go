package opencodetest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"time"
)

const patience = time.Minute

// mark is in the environment of every process that descends from this sandbox, and of no other.
func (s *Instance) mark() string { return "SANDBOX_OF_OPENCODE=" + s.Home + ";" }

// Start runs OpenCode at URL, and returns when it answers. On 2.x that is the
// user's service, which the product finds by itself. On 1.x it is a server that
// the product uses only if given URL, and Password in OPENCODE_SERVER_PASSWORD.
func (s *Instance) Start() error {
	s.started = true
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if !s.V1 {
		if out, err := s.Command(ctx, "service", "start").CombinedOutput(); err != nil {
			return fmt.Errorf("opencode service start: %w: %s", err, out)
		}
		return nil
	}
	cmd := s.Command(context.Background(), "serve", "--hostname", "127.0.0.1", "--port", s.port)
	cmd.Env = append(cmd.Env, "OPENCODE_SERVER_PASSWORD="+s.password)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // it only ever ends by being killed
	return await(func() error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		return s.Call(ctx, http.MethodGet, "/global/health", nil, nil)
	})
}

// PIDs returns the OpenCode servers running in this sandbox, whoever started them.
func (s *Instance) PIDs() ([]int, error) { return s.processes(s.Path + " serve") }

// Kill ends the servers as a crash would, and returns when they are gone.
func (s *Instance) Kill() error { return s.kill(s.Path + " serve") }

// Restart kills the servers and starts one again, unless it was the product's private 1.x server.
func (s *Instance) Restart() error {
	if err := s.Kill(); err != nil || s.V1 && !s.started {
		return err
	}
	return s.Start()
}

// Pause makes the servers hang until Resume.
func (s *Instance) Pause() error { return s.signal("-STOP") }

// Resume undoes Pause.
func (s *Instance) Resume() error { return s.signal("-CONT") }

// Close ends every process that was started with Env, and removes the home.
func (s *Instance) Close() error {
	return errors.Join(s.kill(""), await(func() error { return os.RemoveAll(s.Home) }))
}

func (s *Instance) signal(name string) error {
	pids, err := s.PIDs()
	for _, pid := range pids {
		err = errors.Join(err, exec.Command("kill", name, strconv.Itoa(pid)).Run())
	}
	if len(pids) == 0 {
		return errors.Join(err, errors.New("no OpenCode is running in the instance"))
	}
	return err
}

func (s *Instance) kill(prefix string) error {
	return await(func() error {
		pids, err := s.processes(prefix)
		for _, pid := range pids {
			if process, err := os.FindProcess(pid); err == nil {
				_, _ = process.Kill(), process.Release() // the next round shows whether it worked
			}
			err = fmt.Errorf("process %d is still running", pid)
		}
		return err
	})
}

// await calls try until it succeeds, or patience runs out.
func await(try func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
