package servers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A comparison is one server's part of a check.
type comparison struct {
	server        *langserver.Server
	files         []string // the project's, in the server's languages
	changes       []workspace.Change
	before, after langserver.View
	far           []string // the files that are left for last
}

// begin checks the changed files, and those that name what has changed.
func (c *comparison) begin(ctx context.Context, v *langserver.Verdict) (sure bool) {
	for path := range c.after { // a buffer may have no file yet
		if langserver.FamilyOf(c.changes[0].Path).Has(path) && !slices.Contains(c.files, path) {
			c.files = append(c.files, path)
		}
	}
	near, far, more := toCheck(c.changes, c.after, c.files)
	c.far, v.Servers, v.Partial = far, append(v.Servers, c.server.Name), v.Partial || more
	// A server sees a deleted file as an empty one, which can still be imported.
	return c.compare(ctx, near, v) && !slices.ContainsFunc(c.changes, func(c workspace.Change) bool { return c.Deleted })
}

func (c *comparison) changeTo(path string) workspace.Change {
	return xslices.Last(c.changes, func(c workspace.Change) bool { return c.Path == path })
}

// compare adds to a verdict what the server finds in some files after the changes and not before, and reports whether it has answered for the changed ones.
func (c *comparison) compare(ctx context.Context, paths []string, v *langserver.Verdict) (sure bool) {
	pin(c.after, paths)
	pin(c.before, paths)
	found, client, sure := map[string][]langserver.Problem{}, c.server.Client(c.after), true
	for _, path := range paths {
		asked := time.Now()
		problems, err := client.Problems(ctx, path)
		if errors.Is(err, context.DeadlineExceeded) && time.Since(asked) > Patience*3/4 {
			c.server.Close() // it is stuck, and nothing waits for the next one until that has answered
		}
		if err == nil {
			found[path], v.Texts[path] = langserver.Errors(problems), c.after[path].Text
			sure = sure && !slices.ContainsFunc(problems, func(p langserver.Problem) bool { return p.Rule == langserver.RuleUnseen })
		} else if c.changeTo(path).Path != "" {
			sure = false
		} else { // such as a file for another system, or one that there was no time for
			v.Partial = true
		}
	}
	// Most changes leave no error, and then what was there before does not matter.
	client = c.server.Client(c.before)
	for _, path := range xslices.Filter(paths, func(path string) bool { return len(found[path]) > 0 }) {
		source := path
		if renamed := c.changeTo(path); renamed.Created {
			source = renamed.From
		}
		old := langserver.Findings{Text: c.before[source].Text}
		if source != "" {
			var err error
			if old.Problems, err = client.Problems(ctx, source); err != nil {
				sure = false
				continue
			}
		}
		fresh := brought(c.changes, old, langserver.Findings{Text: c.after[path].Text, Problems: found[path]})
		v.Errors = append(v.Errors, slices.DeleteFunc(fresh, c.importsKnownPackage)...)
	}
	return sure
}

// importsKnownPackage reports whether an error is about a package that the server cannot find, though an unchanged file imports it too.
func (c *comparison) importsKnownPackage(p langserver.Problem) bool {
	line := strings.TrimSpace(p.Source)
	return p.MissesPackage() && c.changeTo(p.Path).Path != "" && slices.ContainsFunc(c.files, func(path string) bool {
		content, _ := c.after.Read(path)
		return c.changeTo(path).Path == "" && strings.Contains("\n"+content, "\n"+line+"\n")
	})
}
