package opencode

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/workspace"
)

// mcpFiles are the configuration files in which a workspace's MCP servers may be defined. In each list a later one wins.
type mcpFiles struct {
	user, project []string
	// takers are those of the user's that a new server may go into. The first is made if there is none.
	takers []string
}

// editingConfig keeps two changes from both starting with the same text.
var editingConfig sync.Mutex

func configNames(folder string) []string {
	return []string{filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc")}
}

// mcpFiles sorts the files that OpenCode reads for dir. Those of the user's folder count even if
// it does not list them, as it leaves out one that it cannot parse.
func (f *finder) mcpFiles(dir, folder string, paths []string) (files mcpFiles) {
	home, _ := f.home()
	home, custom := workspace.Resolve(home), f.getenv("OPENCODE_CONFIG")
	files.takers = configNames(folder)
	for _, path := range paths {
		parent := filepath.Dir(path)
		named := path == custom || parent == folder || parent == filepath.Clean(f.getenv("OPENCODE_CONFIG_DIR"))
		if filepath.Base(parent) == ".opencode" {
			parent = filepath.Dir(parent)
		}
		parent = workspace.Resolve(parent)
		_, above := workspace.Rel(parent, dir)
		switch {
		case !filepath.IsAbs(path):
		case !named && above && parent != home:
			files.project = append(files.project, path)
		case named && !slices.Contains(files.takers, path):
			files.takers = append(files.takers, path)
			fallthrough
		default:
			files.user = append(files.user, path)
		}
	}
	files.user = append(slices.DeleteFunc(configNames(folder), func(path string) bool { return slices.Contains(files.user, path) }), files.user...)
	return files
}

// entries returns the keys under which a file defines a server: 1.x has them in "mcp", 2.x in "mcp.servers", and each reads both.
func entries(doc *config.Document, name string) [][]string {
	return slices.DeleteFunc([][]string{{"mcp", name}, {"mcp", "servers", name}}, func(keys []string) bool {
		return !doc.HasObject(keys...) || len(keys) == 2 && name == "servers" && nested(doc)
	})
}

func nested(doc *config.Document) bool {
	return doc.HasObject("mcp", "servers") && (!doc.Has("mcp", "servers", "type") || doc.HasObject("mcp", "servers", "type"))
}

// locate fills in the files that define each server.
func (files mcpFiles) locate(servers []agent.Server) {
	for n, path := range slices.Concat(files.user, files.project) {
		doc, err := config.ReadDocument(path)
		for i := range servers {
			switch {
			case err != nil || len(entries(doc, servers[i].Name)) == 0:
			case n < len(files.user):
				servers[i].UserFile = path
			default:
				servers[i].ProjectFile = path
			}
		}
	}
}

// add puts a server into the user's file that has the others, or else into one that exists. A file's first is laid out as flat says.
func (files mcpFiles) add(s agent.NewServer, flat bool) error {
	editingConfig.Lock()
	defer editingConfig.Unlock()
	var target *config.Document
	path, best := "", -1
	for _, taker := range files.takers {
		doc, err := config.ReadDocument(taker)
		if err != nil {
			return unchanged(taker, err)
		} else if len(entries(doc, s.Name)) > 0 {
			return nameTaken(s.Name)
		}
		rank := 0
		if doc.HasObject("mcp") {
			rank = 2
		} else if _, err := os.Lstat(taker); err == nil {
			rank = 1
		}
		if rank > best {
			target, path, best = doc, taker, rank
		}
	}
	keys := []string{"mcp", s.Name}
	if nested(target) || !flat && !target.Has("mcp") {
		keys = []string{"mcp", "servers", s.Name}
	}
	set := func(value any, more ...string) { target.Set(value, slices.Concat(keys, more)...) }
	if s.URL != "" {
		set("remote", "type")
		set(s.URL, "url")
	} else {
		set("local", "type")
		set(s.Command, "command")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Environment)) {
		set(s.Environment[name], "environment", name)
	}
	return save(path, target)
}

func (files mcpFiles) remove(name string) error {
	return files.edit(name, func(doc *config.Document, keys []string) { doc.Delete(keys...) })
}

// enable uses the key that the entry has, or else that of its layout's generation.
func (files mcpFiles) enable(name string, on bool) error {
	return files.edit(name, func(doc *config.Document, keys []string) {
		enabled, disabled := append(slices.Clip(keys), "enabled"), append(slices.Clip(keys), "disabled")
		if doc.Has(enabled...) || len(keys) == 2 && !doc.Has(disabled...) {
			doc.Set(on, enabled...)
		}
		if doc.Has(disabled...) || !doc.Has(enabled...) {
			doc.Set(!on, disabled...)
		}
	})
}

// edit changes each definition of a server in the user's files, since one that was hidden would take the place of another.
func (files mcpFiles) edit(name string, change func(doc *config.Document, keys []string)) error {
	editingConfig.Lock()
	defer editingConfig.Unlock()
	for _, path := range files.user {
		doc, err := config.ReadDocument(path)
		if err != nil || len(entries(doc, name)) == 0 { // OpenCode has nothing from a file that cannot be read
			continue
		}
		for _, keys := range entries(doc, name) {
			change(doc, keys)
		}
		if err := save(path, doc); err != nil {
			return err
		}
	}
	return nil
}

func save(path string, doc *config.Document) error {
	if err := doc.Save(); err != nil {
		return unchanged(path, err)
	}
	// OpenCode watches a symlink and not its target. This changes nothing, but counts as a change to the link.
	_ = os.Lchown(path, os.Getuid(), -1)
	return nil
}

func unchanged(path string, why error) error {
	return fmt.Errorf("%s was not changed: %w. Mend that and try again.", path, why)
}
