package langserver

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.lsp.dev/uri"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A View is the files, by path, that a server is to see in place of the disk's.
type View map[string]File

// A File is a text, or with Gone the lack of one.
type File struct {
	Text string
	Gone bool
}

// Read returns a file's text in the view, or else on disk.
func (v View) Read(path string) (string, error) {
	if f, ok := v[path]; f.Gone {
		return "", fs.ErrNotExist
	} else if ok {
		return f.Text, nil
	}
	raw, err := workspace.ReadDisk(path)
	return text.Plain(raw), err
}

// A document is a file that the server has open.
type document struct {
	text    string
	version int
}

// Client returns the client of the server as it is with a view. Clients of different views can be used at once.
func (s *Server) Client(v View) Client {
	texts := sync.OnceValue(func() map[string]string { return s.toOpen(v) })
	return Client{Read: v.Read, unseen: s.unseen(v), Send: func(ctx context.Context, r Request) (Reply, error) {
		var reply Reply
		err := s.alone(ctx, func(ctx context.Context) error {
			wanted := maps.Clone(texts())
			if _, ok := wanted[r.Path]; !ok && r.Path != "" && !s.readsDisk {
				content, err := v.Read(r.Path)
				if err != nil {
					return err
				}
				wanted[r.Path] = content
			}
			if err := s.await(ctx, func(n *news) bool { return n.loaded || !s.loads }); err != nil {
				return err
			}
			if err := s.show(wanted); err != nil {
				return err
			}
			if reply.Encoding = s.encoding; r.Method == MethodDiagnostic {
				return s.diagnose(ctx, r, &reply.Result)
			}
			return s.call(ctx, r.Method, r.Params(string(uri.File(r.Path))), &reply.Result)
		})
		if err != nil {
			return Reply{}, err
		}
		return reply, nil
	}}
}

// unseen returns the names of a view's new Python modules. Python's servers look for what is imported only on disk.
func (s *Server) unseen(v View) (modules []string) {
	for path, f := range v {
		if s.family.Name != "python" || f.Gone || !s.family.Has(path) {
			continue
		} else if _, err := os.Stat(path); err == nil {
			continue
		}
		name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		if name == "__init__" {
			name = filepath.Base(filepath.Dir(path))
		}
		modules = append(modules, name)
	}
	return modules
}

var goPackage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^package \w+`) })

// toOpen returns the documents that make a view. The protocol cannot hide a file, so one that is gone is emptied.
func (s *Server) toOpen(v View) map[string]string {
	texts := map[string]string{}
	for path, f := range v {
		if !s.family.Has(path) {
			continue
		}
		switch saved, err := View(nil).Read(path); {
		case f.Gone && err != nil, !f.Gone && err == nil && s.readsDisk && saved == f.Text:
		case f.Gone && s.family.Name == "go":
			texts[path] = goPackage().FindString(saved) + "\n"
		default:
			texts[path] = f.Text
		}
	}
	return texts
}

// show makes texts all that the server has open. A file opens and closes with the disk's
// text, as in an editor: pyright rechecks a file's users only when it hears of a change.
func (s *Server) show(texts map[string]string) (err error) {
	set := func(path, content string) {
		if old, open := s.shown[path]; !open || old.text != content {
			err = errors.Join(err, s.send(path, content))
		}
	}
	setSaved := func(path string) {
		if saved, missing := View(nil).Read(path); missing == nil && !s.readsDisk {
			set(path, saved)
		}
	}
	for path := range s.shown {
		if _, wanted := texts[path]; !wanted {
			setSaved(path)
			err = errors.Join(err, s.close(path))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(texts)) {
		if _, open := s.shown[path]; !open {
			setSaved(path)
		}
		set(path, texts[path])
	}
	return err
}

func (s *Server) close(path string) error {
	delete(s.shown, path)
	return s.notify("textDocument/didClose", object{"textDocument": object{"uri": uri.File(path)}})
}

func (s *Server) send(path, content string) error {
	_, open := s.shown[path]
	s.version++
	s.shown[path] = document{content, s.version}
	id := object{"uri": uri.File(path), "version": s.version}
	if open {
		return s.notify("textDocument/didChange", object{"textDocument": id, "contentChanges": []object{{"text": content}}})
	}
	id["languageId"], id["text"] = codelens.Detect(path, "").ID, content
	return s.notify("textDocument/didOpen", object{"textDocument": id})
}

// A stamp tells one state of a file on disk from the next.
type stamp struct{ size, time int64 }

// ErrOutdated is Scan's error when the project's settings or dependencies have changed, and the server should be started anew.
var ErrOutdated = errors.New("the language server is out of date")

// Scan tells the server what has changed on disk, and returns the paths of the project's files in its languages.
func (s *Server) Scan(ctx context.Context) ([]string, error) {
	var files []string
	err := s.alone(ctx, func(ctx context.Context) error {
		entries, err := project.Walk(ctx, s.root)
		if err != nil {
			return err
		}
		now := map[string]stamp{}
		for _, e := range entries {
			if path := filepath.Join(s.root, e.Path); !e.Type.IsDir() && (s.family.Has(path) || s.family.IsManifest(path)) {
				if info, err := os.Stat(path); err == nil {
					now[path] = stamp{info.Size(), info.ModTime().UnixNano()}
				}
				if s.family.Has(path) && (!e.Ignored || s.family.Name == "go") && e.Type.IsRegular() {
					files = append(files, path)
				}
			}
		}
		return s.follow(now)
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}

// DiskVersion goes up whenever Scan finds a change.
func (s *Server) DiskVersion() int64 { return s.diskVersion.Load() }

func (s *Server) follow(now map[string]stamp) error {
	const created, changed, deleted = 1, 2, 3
	kinds := map[string]int{}
	for path, is := range now {
		if was, existed := s.disk[path]; !existed {
			kinds[path] = created
		} else if was != is {
			kinds[path] = changed
		}
	}
	for path := range s.disk {
		if _, exists := now[path]; !exists {
			kinds[path] = deleted
		}
	}
	var events []object
	for path, kind := range kinds {
		if s.disk != nil && s.family.IsManifest(path) {
			return ErrOutdated
		}
		events = append(events, object{"uri": uri.File(path), "type": kind})
	}
	first := s.disk == nil
	if s.disk = now; first || events == nil {
		return nil
	}
	s.diskVersion.Add(1)
	return s.notify("workspace/didChangeWatchedFiles", object{"changes": events})
}
