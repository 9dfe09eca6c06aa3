package lsp

import (
	"go.lsp.dev/protocol"

	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/safe"
)

// A progress sends one task's $/progress in order, apart from the task, so
// that the run does not wait for the editor to accept the token.
type progress struct {
	reports chan string
	outcome chan string
	sent    chan struct{}
}

// Begin starts a task's progress. Its id is the token.
func (c *client) Begin(id, title string) editor.Progress {
	p := &progress{reports: make(chan string, 64), outcome: make(chan string, 1), sent: make(chan struct{})}
	safe.Go(func() {
		defer close(p.sent)
		token := protocol.String(id)
		if !c.progress || c.call(c.ctx, protocol.MethodWindowWorkDoneProgressCreate, protocol.WorkDoneProgressCreateParams{Token: token}, nil) != nil {
			return
		}
		send := func(value any) {
			c.notify(protocol.MethodProgress, protocol.ProgressParams{Token: token, Value: raw(value)})
		}
		report := func(activity string) {
			send(protocol.WorkDoneProgressReport{Kind: "report", Message: new(c.literal(activity))})
		}
		send(protocol.WorkDoneProgressBegin{Kind: "begin", Title: c.literal(title), Cancellable: new(true)})
		for {
			select {
			case activity := <-p.reports:
				report(activity)
			case outcome := <-p.outcome:
				for len(p.reports) > 0 {
					report(<-p.reports)
				}
				send(protocol.WorkDoneProgressEnd{Kind: "end", Message: new(c.literal(outcome))})
				return
			}
		}
	})
	return p
}

// Report drops an activity if the editor is far behind.
func (p *progress) Report(activity string) {
	select {
	case p.reports <- activity:
	default:
	}
}

func (p *progress) End(outcome string) {
	p.outcome <- outcome
	<-p.sent
}
