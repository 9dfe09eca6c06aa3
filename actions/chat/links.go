package chat

import (
	"cmp"
	"context"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A Link is a "path:line" in a conversation or a page.
type Link struct {
	Span text.Span
	Path string
	Line int // counted from 1
}

var linkPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\p{L}\d_./` + regexp.QuoteMeta(string(os.PathSeparator)) + `-]*[\p{L}\d_-]\.[\p{L}\d]+):(\d{1,9})`)
})

// Links returns the mentions of the workspace's files in one of the server's own documents. It reads the disk.
func (m *Manager) Links(in document.Snapshot) (links []Link) {
	if _, page := m.Pages.Offers(in.Path); !page && !IsDocument(in.Path) {
		return nil
	}
	_, root := m.At(in.Path)
	root = cmp.Or(root, m.LatestRoot())
	doc, files := in.Text.String(), map[string]string{}
	for _, match := range linkPattern().FindAllStringSubmatchIndex(doc, -1) {
		name := doc[match[2]:match[3]]
		if _, known := files[name]; !known {
			files[name] = m.fileIn(root, name)
		}
		if line, _ := strconv.Atoi(doc[match[4]:match[5]]); files[name] != "" {
			links = append(links, Link{text.Span{Start: match[0], End: match[1]}, files[name], line})
		}
	}
	return links
}

// A linkFinder finds the links in a text that grows, each once. A file's name in backticks is one too.
type linkFinder struct {
	read    int
	seen    map[string]bool
	missing []string // their files may yet be made by the turn
}

// more returns the links that are new, or whose file is, once the turn has ended.
func (f *linkFinder) more(said string, whole, ended bool, exists func(name string) bool) (links []string) {
	unread := said[f.read:]
	if !whole {
		unread = unread[:strings.LastIndexAny(unread, " \n")+1]
	}
	if f.read += len(unread); f.seen == nil {
		f.seen = map[string]bool{}
	}
	var found []string
	if ended {
		found, f.missing = f.missing, nil
	}
	for word := range strings.FieldsSeq(unread) {
		var named []string
		if strings.Contains(word, ":") { // few have, and the pattern is slow
			named = linkPattern().FindAllString(word, -1)
		}
		if code := strings.Split(word, "`"); named == nil && len(code) == 3 && len(path.Ext(code[1])) > 1 {
			named = code[1:2]
		}
		for _, link := range named {
			if !f.seen[link] {
				f.seen[link], found = true, append(found, link)
			}
		}
	}
	for _, link := range found {
		if name, _, _ := strings.Cut(link, ":"); exists(name) {
			links = append(links, link)
		} else if !ended {
			f.missing = append(f.missing, link)
		}
	}
	return links
}

// fileIn returns the path of a workspace's file, or "" if there is none of that name.
func (m *Manager) fileIn(root, name string) string {
	path := workspace.ResolveIn(root, name)
	if _, inside := workspace.Rel(root, path); !inside {
		return ""
	}
	if _, err := os.Stat(path); err == nil || m.Documents.IsOpen(path) {
		return path
	}
	return ""
}

// LinkOffers returns the offer to follow a link at the cursor, for editors that have no links.
func LinkOffers(doc *text.Text, at text.Span) (offers []editor.Offer) {
	line := doc.LineSpan(doc.Line(at.Start))
	s := doc.Slice(line.Start, line.End)
	for _, match := range linkPattern().FindAllStringIndex(s, -1) {
		if link := s[match[0]:match[1]]; at.Touches(text.Span{Start: line.Start + match[0], End: line.Start + match[1]}) {
			offers = append(offers, editor.Offer{Title: "Open " + link, Command: command.Open{Instruction: link}})
		}
	}
	return offers
}

// OpenLink shows a "path:line" of a workspace or, with none, the target of the conversation that the command names.
func (m *Manager) OpenLink(ctx context.Context, root string, cmd command.Open) error {
	if c := m.byID(cmd.Conversation); c != nil {
		if target, err := m.Documents.Current(c.get().target); cmd.Instruction == "" && err == nil && target.Path != "" {
			return m.Pages.Reveal(ctx, target.Path, target.Text.Line(target.Head.Start))
		}
		root = c.root
	}
	name, number, _ := strings.Cut(cmd.Instruction, ":")
	line, _ := strconv.Atoi(number) // with none, the first
	path := m.fileIn(root, name)
	if path == "" || name == "" {
		return phrase.Errorf("%s is not a file of this workspace.", cmp.Or(name, "That"))
	}
	return m.Pages.Reveal(ctx, path, max(0, line-1))
}
