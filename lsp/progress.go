package lsp

import (
	"go.lsp.dev/protocol"

	"opencode-lsp/actions"
)

// A progress sends one task's $/progress in order, apart from the task, so
// that the run does not wait for the editor to accept the token.
type progress struct {
	reports chan string
	outcome chan string
	sent    chan struct{}
}

// Begin starts a task's progress. Its id is the token.
func (s *server) Begin(id, title string) actions.Progress {
	p := &progress{reports: make(chan string, 64), outcome: make(chan string, 1), sent: make(chan struct{})}
	go func() {
		defer close(p.sent)
		token := protocol.String(id)
		if !s.client.progress || s.ask(s.ctx, protocol.MethodWindowWorkDoneProgressCreate, protocol.WorkDoneProgressCreateParams{Token: token}, nil) != nil {
			return
		}
		send := func(value any) {
			s.notify(protocol.MethodProgress, protocol.ProgressParams{Token: token, Value: raw(value)})
		}
		report := func(activity string) {
			send(protocol.WorkDoneProgressReport{Kind: "report", Message: new(s.literal(activity))})
		}
		send(protocol.WorkDoneProgressBegin{Kind: "begin", Title: s.literal(title), Cancellable: new(true)})
		for {
			select {
			case activity := <-p.reports:
				report(activity)
			case outcome := <-p.outcome:
				for len(p.reports) > 0 {
					report(<-p.reports)
				}
				send(protocol.WorkDoneProgressEnd{Kind: "end", Message: new(s.literal(outcome))})
				return
			}
		}
	}()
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
