//go:build unix

package opencodetest

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// processes returns the instance's processes whose command line starts with prefix.
func (s *Instance) processes(prefix string) ([]int, error) {
	ps := exec.Command("ps", "axeww", "-o", "pid=,args=")
	ps.Env = []string{} // or it may list itself
	out, err := ps.Output()
	var pids []int
	for line := range strings.Lines(string(out)) {
		number, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		pid, _ := strconv.Atoi(number)
		if strings.HasPrefix(command, prefix) && strings.Contains(command, s.mark()) && !slices.Contains([]int{0, os.Getpid()}, pid) {
			pids = append(pids, pid)
		}
	}
	return pids, err
}
