package agent

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// An offer's name is the prefix and eight digits, and its tools are NAME_tool.
const (
	offerPrefix = "editor"
	offerDigits = "01234567"
	anyOffer    = offerPrefix + "????????"
)

// An offer is a set of tools registered in a workspace as an MCP server. Every
// session there sees it, so each of ours is denied all but its own. Runs with
// the same tools share one only if calls name their session.
type offer struct {
	name, dir string
	bridge    bool

	// The link's mu guards these.
	runs    map[*run]bool
	changed time.Time // when an MCP server last came or went in dir before it was ready
	ready   bool
}

func (l *link) entry(o *offer) entry { return entry{Dir: o.dir, Offer: o.name, Instance: l.instance} }

// offerName is the same for the same tools, so a conversation's history and the provider's cache stay valid.
func (c *client) offerName(dir string, tools []Tool, slot int) string {
	hash := sha256.New()
	fmt.Fprintln(hash, c.id, dir, slot)
	for _, tool := range tools {
		fmt.Fprintln(hash, tool.Name, tool.Description, string(tool.Schema))
	}
	name := []byte(anyOffer)
	for i, b := range hash.Sum(nil)[:len(anyOffer)-len(offerPrefix)] {
		name[len(offerPrefix)+i] = offerDigits[int(b)%len(offerDigits)]
	}
	return string(name)
}

// shortName returns a tool's name without its offer's, if it is any editor's.
func shortName(tool string) string {
	if match(anyOffer+"_*", tool) {
		return tool[len(anyOffer)+1:]
	}
	return tool
}

func (l *link) lockOffers(ctx context.Context) error {
	select {
	case l.registering <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *link) unlockOffers() { <-l.registering }

// bridgeSlot keeps the bridge's name apart from any run's.
const bridgeSlot = -1

// offer returns once a model would get the tools. They are for r, or for the bridge if that is nil.
func (l *link) offer(ctx context.Context, dir string, tools []Tool, r *run) (*offer, error) {
	o, err := l.register(ctx, dir, tools, r)
	// OpenCode takes up new tools once none have changed for a moment.
	for deadline := time.Now().Add(l.client.limits.probe); err == nil; {
		l.mu.Lock()
		wait := l.settle - time.Since(o.changed)
		o.ready = o.ready || wait <= 0 || time.Now().After(deadline)
		ready := o.ready
		l.mu.Unlock()
		if ready {
			break
		}
		err = pause(ctx, wait)
	}
	return o, err
}

func (l *link) register(ctx context.Context, dir string, tools []Tool, r *run) (*offer, error) {
	if err := l.lockOffers(ctx); err != nil {
		return nil, err
	}
	defer l.unlockOffers()
	o, isNew := l.join(dir, tools, r)
	if !isNew {
		return o, nil
	}
	url, token, err := l.client.endpoint.serve(o.name, tools, func(ctx context.Context, c call) (string, error) { return l.route(ctx, o, c) })
	if err == nil {
		l.note(l.entry(o))
		err = l.server.register(ctx, dir, o.name, url, token)
	}
	if err == nil {
		err = l.check(ctx, o)
	}
	if err != nil {
		l.abandon(o)
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsettle(dir)
	return o, nil
}

func (l *link) join(dir string, tools []Tool, r *run) (o *offer, isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	slot := 0
	if r == nil {
		slot = bridgeSlot
	}
	name := l.client.offerName(dir, tools, slot)
	for ; !l.namesCallers && l.offers[name] != nil && len(l.offers[name].runs) > 0; slot++ {
		name = l.client.offerName(dir, tools, slot+1)
	}
	if isNew = l.offers[name] == nil; isNew {
		l.offers[name] = &offer{name: name, dir: dir, bridge: r == nil, runs: map[*run]bool{}}
	}
	if r != nil {
		l.offers[name].runs[r] = true
	}
	return l.offers[name], isNew
}

// unsettle needs mu.
func (l *link) unsettle(dir string) {
	for _, o := range l.offers {
		if o.dir == dir {
			o.changed = time.Now()
		}
	}
}

// check fails unless OpenCode is connected to an offer.
func (l *link) check(ctx context.Context, o *offer) error {
	servers, err := l.server.servers(ctx, o.dir)
	if err == nil && !slices.Contains(servers, Server{o.name, "connected"}) {
		return errNoTools
	}
	return err
}

// checkOffers ends the runs whose tools a reload has dropped.
func (l *link) checkOffers() {
	ctx := l.client.life
	if l.lockOffers(ctx) != nil {
		return
	}
	defer l.unlockOffers()
	for _, o := range l.offered(func(*offer) bool { return true }) {
		if errors.Is(l.check(ctx, o), errNoTools) {
			l.abandon(o)
		}
	}
}

// offered calls pick with mu held.
func (l *link) offered(pick func(*offer) bool) []*offer {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(l.offers)), func(o *offer) bool { return !pick(o) })
}

// remove stops serving an offer, and ends the runs that still need it.
func (l *link) remove(o *offer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.offers, o.name)
	l.client.endpoint.remove(o.name)
	for r := range o.runs {
		if l.ctx.Err() == nil { // or they end with a better reason
			r.inbox.put(happening{kind: broken, err: errNoTools})
		}
	}
}

// abandon removes an offer that OpenCode may still list.
func (l *link) abandon(o *offer) {
	l.remove(o)
	l.client.journal.abandon(l.entry(o))
	if o.ready || !o.bridge { // a bridge that never worked is not tried again and again
		l.client.wake()
	}
}

func (l *link) abandonOffers() {
	l.registering <- struct{}{}
	defer l.unlockOffers()
	for _, o := range l.offered(func(*offer) bool { return true }) {
		l.abandon(o)
	}
}

// withdraw takes offers out of OpenCode, now or as soon as it can be reached.
func (l *link) withdraw(ctx context.Context, pick func(*offer) bool) {
	if l.lockOffers(ctx) != nil {
		return
	}
	defer l.unlockOffers()
	for _, o := range l.offered(pick) {
		if err := l.server.withdraw(ctx, o.dir, o.name); err == nil {
			l.remove(o)
			l.client.journal.forget(l.entry(o))
		} else if l.client.life.Err() == nil { // or Close tries again
			l.abandon(o)
		}
	}
}

// leave withdraws an offer after its last run, without keeping that run waiting.
func (l *link) leave(o *offer, r *run) {
	l.mu.Lock()
	delete(o.runs, r)
	l.mu.Unlock()
	l.client.spawn(func() {
		l.withdraw(l.client.life, func(other *offer) bool { return other == o && len(o.runs) == 0 })
	})
}

func (c *client) Servers(ctx context.Context, dir string) ([]Server, error) {
	return with(ctx, c, nil, func(ctx context.Context, l *link) ([]Server, error) {
		_, err := l.catalog(ctx, dir) // until then the workspace may still be loading
		if err != nil {
			return nil, err
		}
		servers, err := l.server.servers(ctx, dir)
		slices.SortFunc(servers, func(a, b Server) int { return strings.Compare(a.Name, b.Name) })
		return slices.DeleteFunc(servers, func(s Server) bool { return match(anyOffer, s.Name) }), err
	})
}
