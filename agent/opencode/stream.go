package opencode

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/tmaxmax/go-sse"
)

// maxEvent is far above the largest seen, a tool's result of 27 MB in someone else's session.
const maxEvent = 256 << 20

func (conn *connection) openStream() (io.ReadCloser, error) {
	ctx, cut := context.WithCancelCause(conn.ctx)
	conn.mu.Lock()
	conn.cut(nil)
	conn.cut = cut
	conn.mu.Unlock()
	conn.watchdog.Reset(conn.client.limits.stream)
	return conn.api.open(ctx, http.MethodGet, conn.events, nil)
}

func (conn *connection) cutStream(why error) {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	conn.cut(why)
}

// follow reads the stream, and each that replaces it, and returns why there is no other.
// It calls live at the first event.
func (conn *connection) follow(stream io.ReadCloser, live func()) error {
	if !conn.listen(stream, live) || !conn.client.inUse(conn) {
		return errGone
	}
	for {
		outage, cancel := withAlarm(conn.ctx, conn.client.limits.outage, errHung)
		err := conn.resume(outage)
		cancel()
		if err != nil || !conn.client.inUse(conn) {
			return cmp.Or(err, error(errGone))
		}
	}
}

// resume opens another stream before outage ends, and returns nil once that has ended too.
func (conn *connection) resume(outage context.Context) error {
	c := conn.client
	for refusals := 0; sleep(outage, retryPause) == nil; {
		inst, err := c.probe(outage, conn.api.url, conn.api.user, conn.api.password)
		switch {
		case errors.Is(err, errHung):
			continue
		case err != nil && c.opts.URL != "" && time.Duration(refusals)*retryPause < c.limits.probe:
			refusals++ // a tunnel or a proxy may be between us
			continue
		case err != nil, inst.id != conn.id:
			return errGone
		}
		if stream, err := conn.openStream(); err == nil && conn.listen(stream, conn.announceGap) {
			return nil
		}
	}
	return context.Cause(outage)
}

// retryPause is the wait between two tries to reach OpenCode.
const retryPause = 100 * time.Millisecond

// announceGap comes before the first event of a stream that replaces another.
func (conn *connection) announceGap() {
	conn.dispatch(event{kind: reloaded})
	conn.mu.Lock()
	defer conn.mu.Unlock()
	var told []*run
	for r := range maps.Values(conn.owners) {
		if !slices.Contains(told, r) {
			told = append(told, r)
			r.inbox.put(event{kind: streamResumed})
		}
	}
}

// A heartbeat is called for any bytes from the stream, since OpenCode's heartbeats are not events.
type heartbeat func()

func (beat heartbeat) Write(p []byte) (int, error) {
	beat()
	return len(p), nil
}

// listen calls live at the stream's first event, and reports whether there was one.
// It never waits for anything but the stream, which OpenCode ends if its reader is slow.
func (conn *connection) listen(stream io.ReadCloser, live func()) (heard bool) {
	defer stream.Close()
	defer conn.streaming.Store(false)
	live = sync.OnceFunc(live)
	beating := io.TeeReader(stream, heartbeat(func() { conn.watchdog.Reset(conn.client.limits.stream) }))
	for message, err := range sse.Read(beating, &sse.ReadConfig{MaxEventSize: maxEvent}) {
		if err != nil {
			break
		}
		heard = true
		conn.streaming.Store(true)
		live()
		for _, e := range conn.protocol.translate([]byte(message.Data)) {
			conn.dispatch(e)
		}
	}
	return heard
}
