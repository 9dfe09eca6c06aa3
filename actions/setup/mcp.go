package setup

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// A serverVerb is something to do to an MCP server.
type serverVerb struct {
	word, title string // as typed, and in a menu
	change      agent.ServerChange
	applies     func(agent.Server) bool
}

func isOn(s agent.Server) bool  { return s.State != agent.ServerDisabled }
func isOwn(s agent.Server) bool { return s.UserFile != "" && s.ProjectFile == "" }

const signInWord = "signin"

var serverVerbs = []serverVerb{
	{word: signInWord, title: "Sign in to %s", applies: func(s agent.Server) bool { return s.State == agent.ServerNeedsSignIn }},
	{"connect", "Connect %s", agent.Connect, func(s agent.Server) bool { return !isOn(s) || s.State == agent.ServerFailed }},
	{"disconnect", "Disconnect %s for now", agent.Disconnect, isOn},
	{"enable", "Turn on %s in all projects", agent.Enable, func(s agent.Server) bool { return isOwn(s) && !isOn(s) }},
	{"disable", "Turn off %s in all projects", agent.Disable, isOwn},
	{"remove", "Remove %s…", agent.Remove, func(s agent.Server) bool { return s.UserFile != "" }},
}

const (
	addServerTitle = "Add a server…"
	errServerVerb  = phrase.Error("Give mcp one of connect, disconnect, signin, enable, disable or remove, and a server's name; or add NAME and a command or URL.")
)

// Servers does what an instruction such as "connect NAME" says to the user's MCP servers, and asks for what it leaves out.
func (g *Guide) Servers(ctx context.Context, at document.Target, instruction string) error {
	word, name := cutWord(instruction)
	i := slices.IndexFunc(serverVerbs, func(v serverVerb) bool { return strings.EqualFold(v.word, word) })
	adds := strings.EqualFold(word, "add")
	if word != "" && !adds && (i < 0 || name == "") {
		return errServerVerb
	}
	m, err := backend.As[agent.MCPManager](ctx, g.Backends, at.Root)
	switch {
	case err != nil:
		return err
	case adds:
		return g.addServer(ctx, at, m, name)
	case word != "":
		return g.changeServer(ctx, at, m, serverVerbs[i], name)
	}
	servers, err := m.Servers(ctx, at.Root)
	if err != nil {
		return err
	}
	titles := xslices.Map(servers, func(s agent.Server) string { return phrase.Line(s.Name, 64) + ": " + serverState(s) })
	switch i = g.Questions.Pick(ctx, at, "MCP servers", append(titles, addServerTitle)); {
	case i < 0:
		return nil
	case i == len(servers):
		return g.addServer(ctx, at, m, "")
	}
	s := servers[i]
	verbs := xslices.Filter(serverVerbs, func(v serverVerb) bool { return v.applies(s) })
	question := titles[i] + ". " + serverSource(s)
	if i = g.Questions.Pick(ctx, at, question, xslices.Map(verbs, func(v serverVerb) string { return v.titleFor(s.Name) })); i < 0 {
		return nil
	}
	if verbs[i].change == agent.Remove && !g.Questions.Confirm(ctx, at, "Remove "+phrase.Line(s.Name, 64)+" and its settings from "+s.UserFile+"?", "Keep it", "Remove it") {
		return nil
	}
	return g.changeServer(ctx, at, m, verbs[i], s.Name)
}

func (v serverVerb) titleFor(name string) string { return fmt.Sprintf(v.title, phrase.Line(name, 64)) }

func cutWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if i := strings.IndexAny(s, " \t\n"); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:])
	}
	return s, ""
}

func (g *Guide) changeServer(ctx context.Context, at document.Target, m agent.MCPManager, v serverVerb, name string) error {
	return g.onServer(ctx, strings.TrimSuffix(v.titleFor(name), "…"), func(ctx context.Context) (s agent.Server, note string, err error) {
		if v.word == signInWord {
			s, err = m.SignInServer(ctx, at.Root, name, func(ctx context.Context, address, instructions string) error {
				if address != "" {
					return g.browse(ctx, address, instructions)
				}
				g.Editor.Tell(editor.Info, instructions)
				return nil
			})
			return s, "", err
		}
		s, err = m.ChangeServer(ctx, at.Root, name, v.change)
		switch {
		case v.change == agent.Disconnect:
			note = "That holds in this project until OpenCode restarts."
		case v.change == agent.Enable, v.change == agent.Disable:
			note = "That is saved in " + s.UserFile + "."
		case v.change != agent.Remove:
		case s.Name == "":
			note = "The MCP server " + name + " is removed."
		case s.ProjectFile != "":
			note = "Your own entry is removed, but the project has one in " + s.ProjectFile + "."
		default:
			note = "It is removed from your files, and OpenCode lists it until it restarts."
		}
		return s, note, err
	})
}

func (g *Guide) addServer(ctx context.Context, at document.Target, m agent.MCPManager, typed string) error {
	name, line := cutWord(typed)
	for _, missing := range []struct {
		answer   *string
		question string
	}{{&name, "What should the MCP server be called?"}, {&line, "Type its URL, or the command that starts it."}} {
		if *missing.answer != "" {
			continue
		}
		answer, err := g.ask(ctx, at, editor.Question{Message: missing.question, FreeText: true})
		if err != nil {
			return phrase.Error(`This editor cannot ask for text. Run the command opencode-lsp.mcp with "add NAME COMMAND" or "add NAME URL".`)
		}
		if *missing.answer = strings.TrimSpace(strings.Join(answer, " ")); *missing.answer == "" {
			return nil
		}
	}
	server, err := parseServer(line)
	if server.Name = name; err != nil {
		return err
	}
	return g.onServer(ctx, "Add an MCP server", func(ctx context.Context) (agent.Server, string, error) {
		s, err := m.AddServer(ctx, at.Root, server)
		return s, "It is saved in " + cmp.Or(s.UserFile, "your OpenCode configuration") + ".", err
	})
}

// onServer runs a step, and tells how it has left the server.
func (g *Guide) onServer(ctx context.Context, title string, do func(context.Context) (agent.Server, string, error)) error {
	var s agent.Server
	var note string
	done, err := g.run(ctx, title, "", func(ctx context.Context) (err error) {
		s, note, err = do(ctx)
		return err
	})
	if !done {
		return err
	}
	level := editor.Info
	if s.State == agent.ServerFailed || s.State == agent.ServerNeedsSignIn {
		level = editor.Warning
	}
	if s.Name != "" {
		note = strings.TrimSpace("MCP server " + phrase.Line(s.Name, 64) + ": " + serverState(s) + ". " + note)
	}
	g.Editor.Tell(level, note, signInOffer(s)...)
	return nil
}

func signInOffer(s agent.Server) []editor.Offer {
	if v := serverVerbs[0]; v.applies(s) {
		return []editor.Offer{{Title: v.titleFor(s.Name), Command: command.Mcp{Instruction: v.word + " " + s.Name}}}
	}
	return nil
}

// parseServer reads a URL, or a command with a shell's quoting and with any NAME=value before it.
// Nothing is expanded. No error quotes the line, which may hold a key.
func parseServer(line string) (s agent.NewServer, err error) {
	if first, rest := cutWord(line); strings.Contains(first, "://") && !strings.Contains(strings.Split(first, "://")[0], "=") {
		if u, err := url.Parse(first); err != nil || rest != "" || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return s, phrase.Error("That is not one http or https URL. For headers, add the server and then edit its entry.")
		}
		return agent.NewServer{URL: first}, nil
	}
	const errCommand = phrase.Error("An MCP server's command is one program with its arguments, and no shell runs it; put ~, $, | and the like in single quotes, or write them out.")
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil || !isLiteral(word) {
			return s, errCommand
		}
		fields, err := expand.Fields(nil, word)
		if err != nil || len(fields) != 1 {
			return s, errCommand
		}
		if name, value, assigns := strings.Cut(fields[0], "="); assigns && s.Command == nil && syntax.ValidName(name) {
			if s.Environment == nil {
				s.Environment = map[string]string{}
			}
			s.Environment[name] = value
		} else {
			s.Command = append(s.Command, fields[0])
		}
	}
	if s.Command == nil {
		return s, errCommand
	}
	return s, nil
}

func isLiteral(word *syntax.Word) bool {
	for node := range syntax.Preorder(word) {
		switch node.(type) {
		case *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			return false
		}
	}
	first, bare := word.Parts[0].(*syntax.Lit)
	return !bare || !strings.HasPrefix(first.Value, "~")
}

func serverState(s agent.Server) string {
	switch {
	case s.State == agent.ServerFailed && s.Problem != "":
		return "failed, as " + s.Problem
	case s.State == agent.ServerFailed:
		return "failed (opencode mcp list says why)"
	}
	return cmp.Or(map[string]string{agent.ServerPending: "connecting", agent.ServerDisabled: "disconnected", agent.ServerNeedsSignIn: "needs you to sign in"}[s.State], s.State)
}

func serverSource(s agent.Server) string {
	switch {
	case s.ProjectFile != "":
		return "The project defines it, in " + s.ProjectFile + "."
	case s.UserFile != "":
		return "It is yours, in " + s.UserFile + "."
	}
	return "It is in none of your files or the project's."
}

// ServerStatus returns a workspace's MCP servers as Markdown.
func ServerStatus(ctx context.Context, m agent.MCPLister, root string) (string, error) {
	servers, err := m.Servers(ctx, root)
	var list strings.Builder
	for _, s := range servers {
		if fmt.Fprintf(&list, "- %s: %s", markdown.Line(s.Name), markdown.Line(serverState(s))); s.ProjectFile != "" {
			list.WriteString(" · defined by the project")
		}
		list.WriteString("\n")
	}
	return cmp.Or(list.String(), "None.\n") + "\nTo add one or to change them, choose **MCP servers…** under More…, or in VS Code's command palette.\n", err
}
