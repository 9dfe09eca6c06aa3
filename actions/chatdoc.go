package actions

import (
	"cmp"
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// maxCompletions is how many files one completion lists.
const maxCompletions = 100

// A Completion replaces Span with Label.
type Completion struct {
	Span          text.Span
	Label, Detail string
}

// Complete returns the mentions or commands that fit at a place in a conversation's document. It may read the disk.
func (e *Engine) Complete(ctx context.Context, path string, doc *text.Text, offset int) (found []Completion) {
	top, _, _ := splitChat(doc.String())
	input := doc.Slice(len(top)+len(divider), offset)
	word := input[strings.LastIndexAny(input, " \t\n(")+1:]
	root := e.rootOf(path)
	if c := e.conversationAt(path); c != nil {
		root = c.root
	}
	add := func(label, detail string) {
		found = append(found, Completion{text.Span{Start: offset - len(word), End: offset}, label, detail})
	}
	known := locked(e, func() *rootState {
		return &rootState{catalog: e.state(root).catalog, commands: e.state(root).commands}
	})
	switch {
	case strings.HasPrefix(word, "/") && strings.TrimSpace(input) == word:
		commands := map[string]string{}
		for _, c := range slices.Concat(known.commands, known.catalog.Commands) {
			commands["/"+c.Name] = c.Description
		}
		for name, c := range slashCommands() {
			commands[name] = c.description
		}
		for _, name := range slices.Sorted(maps.Keys(commands)) {
			add(name, commands[name])
		}
	case strings.HasPrefix(word, "@"):
		add("@selection", "The latest selection")
		add("@diagnostics", "The diagnostics at the latest selection")
		add("@diff", "The uncommitted changes")
		add("@agent", "Go on in the agent lane")
		for _, p := range known.catalog.Agents {
			add("@agent:"+p.Name, clip(p.Description, 80))
		}
		for _, name := range e.matchingFiles(ctx, root, strings.TrimLeft(word, `@"`)) {
			add(mentionName(name), "File; add :10-20 for lines")
		}
	}
	return found
}

// matchingFiles returns a workspace's files whose names hold part, open ones first.
func (e *Engine) matchingFiles(ctx context.Context, root, part string) (found []string) {
	var open []string
	for _, b := range e.ws.Buffers() {
		if name, inside := workspace.Rel(root, b.Path); inside {
			open = append(open, name)
		}
	}
	slices.Sort(open)
	files, _ := project.Files(ctx, root) // the open ones are still worth offering
	for _, name := range append(open, files...) {
		if len(found) < maxCompletions && strings.Contains(strings.ToLower(name), strings.ToLower(part)) && !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	return found
}

// A Turn is one side's part of a conversation's document.
type Turn struct {
	Span  text.Span
	Title string
}

// Turns returns the outline of a conversation's document.
func Turns(doc string) (turns []Turn) {
	top, _, _ := splitChat(doc)
	blocks, at := markdown.Blocks(top), 0
	for line := range strings.Lines(top) {
		for len(blocks) > 0 && blocks[0].End <= at {
			blocks = blocks[1:]
		}
		if (line == userHeading || line == agentHeading) && (len(blocks) == 0 || at < blocks[0].Start) {
			body := strings.TrimLeft(top[at+len(line):], "\n>-* ")
			turns = append(turns, Turn{text.Span{Start: at}, strings.Trim(line, "# \n") + ": " + clip(body[:text.NextLine(body, 0)], 60)})
		}
		if at += len(line); len(turns) > 0 {
			turns[len(turns)-1].Span.End = at - 1
		}
	}
	return turns
}

// A Link is a "path:line" in a conversation or a page.
type Link struct {
	Span text.Span
	Path string
	Line int // counted from 1
}

var linkPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\p{L}\d_./-]*[\p{L}\d_-]\.[\p{L}\d]+):(\d{1,9})`)
})

// Links returns the mentions of the workspace's files in one of the server's own documents. It reads the disk.
func (e *Engine) Links(path string, in *text.Text) (links []Link) {
	if _, page := e.pageOffers(path); !page && !IsChat(path) {
		return nil
	}
	root := e.latestRoot()
	if c := e.conversationAt(path); c != nil {
		root = c.root
	}
	doc, files := in.String(), map[string]string{}
	for _, match := range linkPattern().FindAllStringSubmatchIndex(doc, -1) {
		name := doc[match[2]:match[3]]
		if _, known := files[name]; !known {
			files[name] = e.fileIn(root, name)
		}
		if line, _ := strconv.Atoi(doc[match[4]:match[5]]); files[name] != "" {
			links = append(links, Link{text.Span{Start: match[0], End: match[1]}, files[name], line})
		}
	}
	return links
}

// fileIn returns the path of a workspace's file, or "" if there is none of that name.
func (e *Engine) fileIn(root, name string) string {
	path := resolveIn(root, name)
	_, inside := workspace.Rel(root, path)
	if _, err := os.Stat(path); inside && (err == nil || e.open(path) != nil) {
		return path
	}
	return ""
}

// linkOffers returns the offer to follow a link at the cursor, for editors that have no links.
func linkOffers(doc *text.Text, at text.Span) (offers []Offer) {
	line := doc.LineSpan(doc.Line(at.Start))
	s := doc.Slice(line.Start, line.End)
	for _, match := range linkPattern().FindAllStringIndex(s, -1) {
		if link := s[match[0]:match[1]]; at.Touches(text.Span{Start: line.Start + match[0], End: line.Start + match[1]}) {
			offers = append(offers, Offer{Title: "Open " + link, Name: "open", Instruction: link})
		}
	}
	return offers
}

func (e *Engine) openLink(ctx context.Context, req request) error {
	name, number, _ := strings.Cut(req.Instruction, ":")
	line, _ := strconv.Atoi(number) // with none, the first
	path := e.fileIn(req.root, name)
	if path == "" || name == "" {
		return refuse("%s is not a file of this workspace.", cmp.Or(name, "That"))
	}
	return e.reveal(ctx, path, max(0, line-1))
}
