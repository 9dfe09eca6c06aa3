package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"
	"github.com/tmaxmax/go-sse"

	"opencode-lsp/agent"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

var update = flag.Bool("update", false, "record the event streams in testdata again, from the OpenCode under test")

// A scenario is a run whose events are recorded, and how it must end on every version.
type scenario struct {
	task       func(*fixture) *task
	text, fail string // its reply, or a part of its error
	asks       string // the action that the user is asked about
}

func scripted(replies ...model.Reply) func(*fixture) *task {
	return func(f *fixture) *task { return f.task(replies...) }
}

func withTools(replies ...model.Reply) func(*fixture) *task {
	return func(f *fixture) *task { return f.task(replies...).with(agent.Everything, fixed("read", "the buffer")) }
}

// dropped breaks the provider's connection once OpenCode has shown half a reply.
func dropped(f *fixture) *task {
	shown := make(chan struct{})
	job := f.taskFor(model.Sequence(model.Reply{Text: "half a re", Hold: shown, Cut: true}, say("ply")))
	observe, release := job.Observe, sync.OnceFunc(func() { close(shown) })
	job.Observe = func(e agent.Event) {
		if observe(e); e.Kind == agent.Wrote {
			release()
		}
	}
	return job.with(agent.Everything)
}

var scenarios = map[string]scenario{
	"reply":   {task: scripted(model.Reply{Reasoning: "let me see", Text: "the answer 界", Rate: 20}), text: "the answer 界"},
	"tools":   {task: withTools(model.Reply{Text: "looking", Calls: slices.Concat(callTool("read").Calls, callTool("read").Calls)}, say("done")), text: "done"},
	"length":  {task: scripted(model.Reply{Text: "half a re", Finish: "length"}), fail: "cut off"},
	"failure": {task: scripted(model.Reply{Status: http.StatusUnauthorized}), fail: "a rejected key"},
	"dropped": {task: dropped, text: "ply"},
	"retry": {text: "at last", task: func(f *fixture) *task {
		return f.taskFor(model.Sequence(model.Reply{Status: http.StatusTooManyRequests}, say("at last")))
	}},
	"retry-limit": {fail: "a rate limit", task: func(f *fixture) *task {
		f.limits.retry = 0
		return f.task(model.Reply{Status: http.StatusTooManyRequests})
	}},
	"subagent": {text: "done", task: func(f *fixture) *task {
		return withTools(f.delegate(f.task(callTool("read"), say("helped"))), say("done"))(f)
	}},
	"permission": {text: "done", asks: "webfetch", task: func(f *fixture) *task {
		job := withTools(fetch(), say("done"))(f)
		job.Permit = func(context.Context, agent.Permission) error { return errors.New("Not that page.") }
		return job
	}},
	"interrupt": {fail: "stopped from outside", task: func(f *fixture) *task {
		job := f.task(model.Reply{Text: "half a re", Hold: make(chan struct{})})
		observe := job.Observe
		job.Observe = func(e agent.Event) {
			if observe(e); e.Kind == agent.Wrote {
				_, err := f.conn.protocol.interrupt(f.ctx, sessionRef{f.dir, job.text(agent.Started)})
				require.NoError(f.t, err)
			}
		}
		return job
	}},
	"compaction": {text: "long", task: func(f *fixture) *task {
		job := f.taskFor(summarising(model.Script(model.Reply{Text: "long", Usage: model.Usage{Input: 31000, Output: 500}})))
		job.Model = opencodetest.OtherModel
		return job
	}},
	"compacted-task": {text: "done", task: compacting},
	"commentary": {text: "the answer", task: func(f *fixture) *task {
		return f.inOwnWorkspace(speaking(opencodetest.Responses)).task(model.Reply{Commentary: "an aside", Text: "the answer", Rate: 20})
	}},
	"compacted-history": {text: "still here", task: func(f *fixture) *task {
		first := f.taskFor(summarising(model.Script(model.Reply{Text: "long", Usage: model.Usage{Input: 31000, Output: 500}})))
		first.Model, first.Prompt = opencodetest.OtherModel, agent.Text(first.marker+strings.Repeat(" many words", 2000))
		job := f.taskFor(summarising(model.Say("still here"))).after(first.succeed().Session)
		job.Model = opencodetest.OtherModel
		return job
	}},
	"compacted-prompt": {fail: "too large", task: func(f *fixture) *task {
		job := f.taskFor(summarising(model.Say("from a summary")))
		if f.oc.V1 { // it leaves the measuring to the provider
			job = f.task(model.Reply{Status: http.StatusBadRequest, Text: "This model's maximum context length is 32000 tokens"})
		}
		job.Model, job.Prompt = opencodetest.OtherModel, agent.Text(job.marker+strings.Repeat(" many words", 20000))
		return job
	}},
}

// A recordedRun is all that a runState takes in besides events.
type recordedRun struct {
	Session, ToolPrefix, KeptFrom string
	Resumed                       bool
	Reach                         agent.Reach
	Started                       time.Time
	RetryLimit                    time.Duration
}

// A replay is what a runState made of some events.
type replay struct {
	observed []agent.Event
	asks     string
	result   agent.Result
	err      error // nil if the run has not ended
}

func protocolOf(version string) protocol {
	if strings.HasPrefix(version, "1.") {
		return v1{}
	}
	return v2{}
}

func translateAll(version, stream string) (events []event) {
	for line := range strings.Lines(stream) {
		events = append(events, protocolOf(version).translate([]byte(line))...)
	}
	return events
}

func (run recordedRun) replay(version string, events []event) (r replay) {
	req := agent.Request{Reach: run.Reach, Observe: func(e agent.Event) { r.observed = append(r.observed, e) }}
	if run.Resumed {
		req.Session = run.Session
	}
	models := []agent.Model{{ID: opencodetest.Model, ContextLimit: 200000}, {ID: opencodetest.OtherModel, ContextLimit: 32000}}
	s := newRunState(req, &catalog{Catalog: agent.Catalog{Models: models}}, protocolOf(version).features(), run.RetryLimit)
	s.toolPrefix, s.keptFrom = run.ToolPrefix, func() (string, error) { return run.KeptFrom, nil }
	s.begin(runSpec{sessionRef: sessionRef{session: run.Session}})
	for _, e := range events {
		if e.kind == inputRequested {
			r.asks = e.request.permission.Action
		}
		if r.err = s.handle(e, run.Started); r.err != nil {
			break
		}
	}
	r.result = s.outcome()
	return r
}

// written adds up the main session's Wrote events, as an observer would.
func written(events []agent.Event) string {
	var done, step string
	for _, e := range events {
		switch {
		case e.Subagent != "":
		case e.Kind == agent.Wrote:
			step += e.Text
		case e.Kind == agent.Restarted:
			step = ""
		case e.Kind == agent.Stepped:
			done, step = done+step, ""
		}
	}
	return done + step
}

// describe gives a line to each event but Started, with the fields that are set.
func describe(events []agent.Event) (text string) {
	kinds := strings.Fields("Started Wrote Restarted Reasoned ToolStarted ToolEnded Planned Retrying Stepped")
	unset := regexp.MustCompile(` \w+=(""|false|\{0 0 0 0 false\})`)
	for _, e := range events {
		if e.Kind != agent.Started {
			line := fmt.Sprintf("%s text=%q subagent=%q tool=%q failed=%t more=%t usage=%v\n", kinds[e.Kind], e.Text, e.Subagent, e.Tool, e.Failed, e.More, e.Usage)
			text += unset.ReplaceAllString(line, "")
		}
	}
	return text
}

func recordingPath(version, name string) string {
	return filepath.Join("testdata", version, name+".txtar")
}

// load returns a recording: its run, its events, and what the live run's observer got.
func load(t *testing.T, version, name string) (run recordedRun, events []event, observed string) {
	archive, err := txtar.ParseFile(recordingPath(version, name))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(archive.Files[0].Data, &run))
	return run, translateAll(version, string(archive.Files[2].Data)), string(archive.Files[1].Data)
}

// record runs a scenario on the real OpenCode, with a second reader on its event stream.
func record(t *testing.T, name string, s scenario) {
	f := sharedFixture(t).inOwnWorkspace(nil)
	job := s.task(f)
	conn, err := f.acquire(f.ctx, nil)
	require.NoError(t, err)
	defer f.release(conn, nil)
	body, err := conn.api.open(f.ctx, http.MethodGet, conn.events, nil)
	require.NoError(t, err)
	defer body.Close()

	run := recordedRun{Resumed: job.Session != "", Reach: job.Reach, Started: time.Now().UTC(), RetryLimit: f.limits.retry}
	result, _ := job.run()
	run.Session = result.Session
	if len(job.Tools) > 0 {
		run.ToolPrefix = f.toolsetName(f.dir, job.Tools, 0) + "_"
	}
	run.KeptFrom, err = conn.protocol.keptFrom(f.ctx, sessionRef{f.dir, run.Session})
	require.NoError(t, err)

	// Only the events that mean something to this run are kept, up to the one that ends it.
	stream, ours := "", map[string]bool{run.Session: true}
	for message, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxEvent}) {
		require.NoError(t, err)
		for _, e := range conn.protocol.translate([]byte(message.Data)) {
			if ours[e.session] = ours[e.session] || e.kind == childStarted && ours[e.id]; ours[e.session] {
				stream += message.Data + "\n"
				break
			}
		}
		if run.replay(f.oc.Version, translateAll(f.oc.Version, stream)).err != nil {
			break
		}
	}
	header, err := json.Marshal(run)
	require.NoError(t, err)
	archive := txtar.Format(&txtar.Archive{Files: []txtar.File{
		{Name: "run", Data: header}, {Name: "observed", Data: []byte(describe(job.events))}, {Name: "events", Data: []byte(stream)},
	}})
	// 1.x also gives paths from the root, without the first slash.
	neutral := strings.NewReplacer(f.dir[1:], "project", f.oc.Home[1:], "home", shared.llm.URL, "http://model.invalid/v1")
	path := recordingPath(f.oc.Version, name)
	require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(neutral.Replace(string(archive))), 0o644)))
}

func TestRecordedRuns(t *testing.T) {
	for _, version := range []string{"2.2.5", "1.19.5"} {
		for name, s := range scenarios {
			t.Run(version+"/"+name, func(t *testing.T) {
				if *update && version == opencodetest.Version() {
					record(t, name, s)
				}
				run, events, observed := load(t, version, name)
				r := run.replay(version, events)
				require.Equal(t, observed, describe(r.observed))
				require.Equal(t, s.asks, r.asks)
				if s.fail != "" {
					requireSentence(t, r.err, s.fail)
					return
				}
				require.ErrorIs(t, r.err, errDone)
				require.True(t, strings.HasSuffix(r.result.Text, s.text), r.result.Text)
				require.True(t, strings.HasSuffix(written(r.observed), r.result.Text), "the events add up to the reply")
			})
		}
	}
}

// OpenCode's record repeats what the stream has brought, up to any point.
func TestEventsThatComeAgainChangeNothing(t *testing.T) {
	for _, version := range []string{"2.2.5", "1.19.5"} {
		for _, name := range []string{"reply", "tools", "subagent", "compacted-task", "commentary", "retry"} {
			run, events, _ := load(t, version, name)
			want := run.replay(version, events)
			for cut := range events {
				var record []event
				for _, e := range events[:cut] {
					if e.replayed = true; !slices.Contains([]eventKind{partGrew, sessionIdle, sessionBusy, retrying, compactionEnded}, e.kind) {
						record = append(record, e)
					}
				}
				require.Equal(t, want, run.replay(version, slices.Concat(events[:cut], record, events[cut:])), "%s/%s at %d", version, name, cut)
			}
		}
	}
}

func TestTextThatAPluginRewritesIsWrittenAgain(t *testing.T) {
	for _, version := range []string{"2.2.5", "1.19.5"} {
		run, events, _ := load(t, version, "reply")
		for i, e := range events {
			if e.kind == partEnded {
				events[i].text = strings.ToUpper(e.text)
			}
		}
		r := run.replay(version, events)
		require.Equal(t, "THE ANSWER 界", r.result.Text)
		require.Equal(t, r.result.Text, written(r.observed))
	}
}
