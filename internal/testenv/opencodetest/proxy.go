package opencodetest

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
)

// A Proxy stands between the product and an instance's server, and can break the event stream.
type Proxy struct {
	URL string

	server *httptest.Server
	mu     sync.Mutex // guards the rest
	stream context.Context
	cut    context.CancelFunc
	before func(*http.Request)
}

// Proxy starts one to the server at URL.
func (s *Instance) Proxy() *Proxy {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + s.port})
	forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	forward.Transport = &http.Transport{DisableKeepAlives: true}
	forward.ErrorLog = log.New(io.Discard, "", 0)
	p := &Proxy{}
	p.Mend()
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		stream, before := p.stream, p.before
		p.mu.Unlock()
		if before != nil {
			before(r)
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		if strings.HasSuffix(r.URL.Path, "/event") {
			if stream.Err() != nil {
				panic(http.ErrAbortHandler)
			}
			defer context.AfterFunc(stream, cancel)()
		}
		forward.ServeHTTP(w, r.WithContext(ctx))
	}))
	p.URL = p.server.URL
	return p
}

// Cut ends the event streams, and refuses new ones until Mend.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Mend lets event streams through again.
func (p *Proxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stream == nil || p.stream.Err() != nil {
		p.stream, p.cut = context.WithCancel(context.Background())
	}
}

// Before has f called before each request is passed on. It may block.
func (p *Proxy) Before(f func(*http.Request)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.before = f
}

// Close drops every connection.
func (p *Proxy) Close() {
	p.Cut()
	p.server.CloseClientConnections()
	p.server.Close()
}
