package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/project"
)

// A Prompt is a question for the user.
type Prompt struct {
	Message string // plain text, to be shown whole
	Command string // the part of Message that is a shell command, if any
	Always  bool   // "Always allow" is among the answers
	Wider   string // the words of an answer that allows more than this request, if there is one
}

// A Reply answers a Prompt.
type Reply int

// The replies. Silence is Reject.
const (
	Reject Reply = iota
	Once
	Always
	Wider
)

// A Gate decides what one task may do: by the user's rules first, which it only
// narrows, then by the mode, then by asking. It is safe for concurrent use.
// Its errors are sentences that suit both the user and the model.
type Gate struct {
	Root   string // with symlinks resolved
	Mode   string
	Grants *Grants
	// Sandboxed stands for the answer InSandbox, for this task alone.
	Sandboxed bool
	Ask       func(context.Context, Prompt) Reply
	// Readable are the folders outside the workspace whose files tools may read, under the rules.
	Readable []string
	// Target is the path of the buffer that the task is about. Tools can reach it even if it is a notebook's cell.
	Target string

	asking   sync.Mutex // held while asking to read, so that parallel calls ask once
	readable sync.Map   // the names of the files that the user has said yes to
	recipes  sync.Map   // the changes to what commands run that the user has said yes to

	links atomic.Pointer[[]alias] // nil until needed
}

var errPlan = errors.New("Plan mode neither edits files nor runs commands; that takes the mode build.")

// Send says whether a file's text may go to the model. path is absolute, or the
// name of a buffer that is no file.
func (g *Gate) Send(ctx context.Context, rules agent.Rules, path, content string) error {
	return g.SendFile(ctx, rules, g.Locate(path), content)
}

// SendFile is Send for a file that has been located.
func (g *Gate) SendFile(ctx context.Context, rules agent.Rules, file File, content string) error {
	effect := g.FileEffect(rules, agent.ActionRead, file)
	if effect == agent.Deny {
		return denied("reading " + file.Name)
	}
	why := g.secret(file, content, func() bool { return g.ignores(ctx, file) })
	if why == "" && effect == agent.Allow {
		return ctx.Err() // which would have kept git from answering
	}
	g.asking.Lock()
	defer g.asking.Unlock()
	if _, agreed := g.readable.Load(file.Name); agreed {
		return nil
	}
	what := "its text"
	if strings.Contains(content, "\x00") { // an image
		what = "it"
	}
	if !g.Confirm(ctx, "read "+escapeHidden(file.Name)+" and send "+what+" to the model.", cmp.Or(why, rulesAsk), warning(file.Name)) {
		return refused("sending " + file.Name + " to the model")
	}
	g.MarkReadable(file)
	return nil
}

// MarkReadable lets the task read a file with no question, unless the rules deny it.
func (g *Gate) MarkReadable(file File) { g.readable.Store(file.Name, true) }

// Admits reports whether a file, named as the project lists it, can be read with no question.
func (g *Gate) Admits(rules agent.Rules, name string, holdsKey bool) bool {
	effect := g.FileEffect(rules, agent.ActionRead, File{Name: name})
	_, agreed := g.readable.Load(name)
	return effect == agent.Allow && !holdsKey || effect != agent.Deny && agreed
}

// Edit says whether a file that the user chose may be changed.
func (g *Gate) Edit(ctx context.Context, rules agent.Rules, path string) error {
	file := g.Locate(path)
	why, err := g.editable(rules, file)
	return cmp.Or(err, g.Approve(ctx, "edit", why, file.Name))
}

// Writable says whether a file that the model chose may be changed, and why the user must be asked first, if so.
func (g *Gate) Writable(rules agent.Rules, file File) (why string, err error) {
	if why, err = g.editable(rules, file); why == "" && steersOpenCode(file.Name) && g.Mode != config.Auto {
		why = "This can change what OpenCode may do and run."
	}
	return why, err
}

func (g *Gate) editable(rules agent.Rules, file File) (why string, err error) {
	switch effect := g.FileEffect(rules, agent.ActionEdit, file); {
	case g.Mode == config.Plan:
		return "", errPlan
	case effect == agent.Deny:
		return "", denied("editing " + file.Name)
	case effect == agent.Ask:
		return rulesAsk, nil
	}
	return "", nil
}

// Permit decides what OpenCode itself asks. It asks only where the user's rules
// say so, so the user is asked in every mode, and nothing is remembered.
func (g *Gate) Permit(ctx context.Context, p agent.Permission) error {
	runs := p.Action == agent.ActionTemplate || p.Action == agent.ActionShell
	if g.Mode == config.Plan && (runs || p.Action == agent.ActionEdit) {
		return errPlan
	}
	if p.Subagent != "" {
		ctx = agent.WithSubagent(ctx, p.Subagent)
	}
	resources := escapeHidden(strings.Join(p.Resources, "\n"))
	request, why := "use "+escapeHidden(p.Action)+" on: "+resources, rulesAsk
	switch {
	case runs:
		request, why = "run: "+resources, "It runs in "+g.Root+", on your own files, with no sandbox."
	case resources == "" || resources == "*":
		request = "use " + escapeHidden(p.Action) + "."
	}
	if !g.Confirm(ctx, request, why, warning(strings.Fields(resources)...)) {
		return refused("this use of " + p.Action)
	}
	return nil
}

// Search applies the user's rules on grep or glob.
func (g *Gate) Search(ctx context.Context, rules agent.Rules, action, pattern string) error {
	switch rules(action, pattern) {
	case agent.Deny:
		return denied("this " + action)
	case agent.Ask:
		return g.Permit(ctx, agent.Permission{Action: action, Resources: []string{pattern}})
	default:
		return nil
	}
}

const rulesAsk = "Your OpenCode rules ask about this."

// Approve asks once about doing something to several files, if there is a reason why.
func (g *Gate) Approve(ctx context.Context, verb, why string, names ...string) error {
	list := strings.Join(names, ", ")
	if why != "" && !g.Confirm(ctx, verb+" "+escapeHidden(list)+".", why, warning(names...)) {
		return fmt.Errorf(disagreedLead+"%s %s.", verb, list)
	}
	return nil
}

// Confirm asks the user for a yes to a request, which goes on from "OpenCode wants to".
func (g *Gate) Confirm(ctx context.Context, request string, notes ...string) bool {
	return g.prompt(ctx, Prompt{}, request, notes...) != Reject
}

func (g *Gate) prompt(ctx context.Context, p Prompt, request string, notes ...string) Reply {
	if g.Ask == nil || ctx.Err() != nil {
		return Reject
	}
	message := "OpenCode wants to " + request
	if name := agent.Subagent(ctx); name != "" {
		message = "OpenCode's subagent " + escapeHidden(name) + " wants to " + request
	}
	lines := slices.DeleteFunc(append([]string{message}, notes...), func(line string) bool { return line == "" })
	p.Message = strings.Join(lines, "\n")
	if line, runs := strings.CutPrefix(request, "run: "); runs {
		p.Command = line
	}
	reply := g.Ask(ctx, p)
	switch {
	case ctx.Err() != nil:
		return Reject
	case reply == Always && !p.Always, reply == Wider && p.Wider == "":
		return Once
	}
	return reply
}

func denied(what string) error { return fmt.Errorf(deniedLead+"%s.", what) }

func refused(what string) error { return fmt.Errorf(refusedLead+"%s.", what) }

// escapeHidden spells out the characters with which text could hide a part of itself.
func escapeHidden(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// warning names the paths that often hold secrets, or decide what runs.
func warning(paths ...string) string {
	var found []string
	for _, path := range paths {
		if project.NamesSecrets(path) || steersOpenCode(path) {
			found = withOnce(found, path)
		}
	}
	if len(found) == 0 {
		return ""
	}
	return "Warning: sensitive path " + escapeHidden(strings.Join(found, ", ")) + "."
}

// steersOpenCode reports whether a path holds OpenCode's rules, or code that it runs unasked.
func steersOpenCode(path string) bool {
	return project.HasPart(path, ".opencode", "opencode.json", "opencode.jsonc")
}
