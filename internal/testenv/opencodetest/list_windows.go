package opencodetest

import (
	"context"
	"net/http"
)

// processes returns the service alone, if it answers: Windows does not list what environment a process has.
func (s *Instance) processes(string) (pids []int, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var info struct{ PID int }
	if s.Call(ctx, http.MethodGet, "/api/info", nil, &info) == nil {
		pids = append(pids, info.PID)
	}
	return pids, nil
}
