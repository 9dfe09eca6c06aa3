package tools

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/project"
)

// A Prompt is a question for the user.
type Prompt struct {
	Message string // plain text, to be shown whole
	Always  bool   // "Always allow" is among the answers
}

// A Reply answers a Prompt.
type Reply int

// The replies. Silence is Reject.
const (
	Reject Reply = iota
	Once
	Always
)

// A Gate decides what one task may do: by the user's rules first, which it only
// narrows, then by the mode, then by asking. It is safe for concurrent use.
// Its errors are sentences that suit both the user and the model.
type Gate struct {
	Root   string // with symlinks resolved
	Mode   string
	Grants *Grants
	Ask    func(context.Context, Prompt) Reply

	asking   sync.Mutex // held while asking to read, so that parallel calls ask once
	readable sync.Map   // the names of the files that the user has said yes to

	mu    sync.Mutex // guards links
	links []alias    // nil until needed
}

var errPlan = errors.New("Plan mode neither edits files nor runs commands; that takes the mode build.")

// Send says whether a file's text may go to the model. path is absolute, or the
// name of a buffer that is no file.
func (g *Gate) Send(ctx context.Context, rules agent.Rules, path, content string) error {
	return g.send(ctx, rules, g.locate(path), content)
}

func (g *Gate) send(ctx context.Context, rules agent.Rules, p place, content string) error {
	why := rulesAsk
	switch effect := g.effect(rules, agent.ActionRead, p); {
	case effect == agent.Deny:
		return denied("reading " + p.name)
	case project.HoldsKey(content):
		why = "It holds a private key."
	case effect == agent.Allow:
		return nil
	}
	g.asking.Lock()
	defer g.asking.Unlock()
	if g.agreed(p.name) {
		return nil
	}
	if !g.confirm(ctx, "read "+visible(p.name)+" and send its text to the model.", why, warning(p.name)) {
		return refused("sending " + p.name + " to the model")
	}
	g.readable.Store(p.name, true)
	return nil
}

func (g *Gate) agreed(name string) bool {
	_, ok := g.readable.Load(name)
	return ok
}

// admits reports whether a file, named as the project lists it, can be read with no question.
func (g *Gate) admits(rules agent.Rules, name string, holdsKey bool) bool {
	effect := g.effect(rules, agent.ActionRead, place{name: name})
	return effect == agent.Allow && !holdsKey || effect != agent.Deny && g.agreed(name)
}

// Edit says whether a file may be changed.
func (g *Gate) Edit(ctx context.Context, rules agent.Rules, path string) error {
	p := g.locate(path)
	ask, err := g.editable(rules, p)
	if ask {
		return g.confirmEach(ctx, "edit", rulesAsk, p.name)
	}
	return err
}

// editable says whether the mode and the rules allow an edit, or allow it after a yes.
func (g *Gate) editable(rules agent.Rules, p place) (ask bool, err error) {
	if g.Mode == config.Plan {
		return false, errPlan
	}
	effect := g.effect(rules, agent.ActionEdit, p)
	if effect == agent.Deny {
		return false, denied("editing " + p.name)
	}
	return effect == agent.Ask, nil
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
	resources := visible(strings.Join(p.Resources, "\n"))
	wish, why := "use "+visible(p.Action)+" on: "+resources, rulesAsk
	switch {
	case runs:
		wish, why = "run: "+resources, "It runs in "+g.Root+", on your own files, with no sandbox."
	case resources == "" || resources == "*":
		wish = "use " + visible(p.Action) + "."
	}
	if !g.confirm(ctx, wish, why, warning(strings.Fields(resources)...)) {
		return refused("this use of " + p.Action)
	}
	return nil
}

// search applies the user's rules on grep or glob.
func (g *Gate) search(ctx context.Context, rules agent.Rules, action, pattern string) error {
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

// confirmEach asks once about doing something to several files.
func (g *Gate) confirmEach(ctx context.Context, verb, why string, names ...string) error {
	list := strings.Join(names, ", ")
	if !g.confirm(ctx, verb+" "+visible(list)+".", why, warning(names...)) {
		return fmt.Errorf("The user did not agree to %s %s.", verb, list)
	}
	return nil
}

func (g *Gate) confirm(ctx context.Context, wish string, notes ...string) bool {
	return g.prompt(ctx, false, wish, notes...) != Reject
}

// prompt asks the user about a wish, which goes on from "OpenCode wants to".
func (g *Gate) prompt(ctx context.Context, always bool, wish string, notes ...string) Reply {
	if g.Ask == nil || ctx.Err() != nil {
		return Reject
	}
	message := "OpenCode wants to " + wish
	if name := agent.Subagent(ctx); name != "" {
		message = "OpenCode's subagent " + visible(name) + " wants to " + wish
	}
	for _, note := range notes {
		if note != "" {
			message += "\n" + note
		}
	}
	reply := g.Ask(ctx, Prompt{Message: message, Always: always})
	switch {
	case ctx.Err() != nil:
		return Reject
	case reply == Always && !always:
		return Once
	}
	return reply
}

func denied(what string) error {
	return fmt.Errorf("The user's OpenCode rules deny %s.", what)
}

func refused(what string) error { return fmt.Errorf("The user did not allow %s.", what) }

// visible spells out the characters with which text could hide a part of itself.
func visible(s string) string {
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
		if holdsSecrets(path) || steersOpenCode(path) {
			found = append(found, path)
		}
	}
	if found == nil {
		return ""
	}
	return "Warning: sensitive path " + visible(strings.Join(found, ", ")) + "."
}

func holdsSecrets(path string) bool {
	return !strings.HasSuffix(path, ".example") && hasPart(path, "*.env", ".env.*", ".envrc", ".ssh", ".aws", ".gnupg", ".kube", ".docker",
		".netrc", ".npmrc", ".pypirc", ".git-credentials", "id_rsa", "id_ecdsa", "id_ed25519", "*.pem", "*.key", "*.p12", "auth.json", "credentials*")
}

// steersOpenCode reports whether a path holds OpenCode's rules, or code that it runs unasked.
func steersOpenCode(path string) bool {
	return hasPart(path, ".opencode", "opencode.json", "opencode.jsonc")
}

// hasPart reports whether a glob matches any part of a path, in any case.
func hasPart(path string, globs ...string) bool {
	for part := range strings.SplitSeq(strings.ToLower(filepath.ToSlash(path)), "/") {
		for _, glob := range globs {
			if matched, _ := filepath.Match(glob, part); matched {
				return true
			}
		}
	}
	return false
}
