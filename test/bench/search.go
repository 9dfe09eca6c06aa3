package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/text"
)

// grep has the model search Go's sources. A search's time is that between two
// requests to the model, less the same for a search of one small file.
func (b *bench) grep() {
	root := b.goSources()
	u := b.userIn(root)
	defer func() { check(u.Close()) }()
	ours := func(arguments model.Args, matches int) func() time.Duration {
		return func() time.Duration {
			defer rest()
			at := make(chan time.Time, 2)
			route := b.env.Model.Handle(root, func(r model.Request) model.Reply {
				at <- time.Now()
				return model.Script(model.Use("grep", arguments), done)(r)
			})
			u.Run("agent", object{"instruction": "Search."})
			u.AwaitEnd()
			found, _, _ := strings.Cut(route.Requests()[1].Result(), "\n(Not searched")
			expect(fmt.Sprintf("%d lines: %s", text.CountLines(found), found), fmt.Sprintf("%d lines: ", matches))
			asked := <-at
			return (<-at).Sub(asked)
		}
	}
	for _, pattern := range []string{"ErrDeadlineExceeded\\(|NewChunkedWriter|parseIPv6", "(?i)chunkedwriter|readcookies", `func \w+Cookies?\(`} {
		var found string
		ripgrep := func() time.Duration {
			return timed(func() {
				found = string(must(exec.Command(b.ripgrep, "--hidden", "--glob=!.git", "-n", pattern, root).Output()))
			})
		}
		ripgrep()
		matches := strings.Count(found, "\n")
		m := medians(7, ours(model.Args{"pattern": pattern}, matches), ours(model.Args{"pattern": "^module", "path": "go.mod"}, 1), ripgrep)
		row(fmt.Sprintf("`grep` for `%s` in Go's sources, %d matches", strings.ReplaceAll(pattern, "|", `\|`), matches), m[0]-m[1], "ripgrep", m[2])
	}
}

// mentions completes a file's and a declaration's name key by key, and sends a folder.
func (b *bench) mentions() {
	var first, key, slowest, folder [2]time.Duration
	for i, files := range []int{100_000, 10_000} {
		root := b.manyFiles(files)
		u := b.userIn(root)
		complete := func(word string) func() time.Duration {
			return func() time.Duration {
				var found []struct{ Label string }
				defer func() { expect(strings.ToLower(fmt.Sprint(found)), word[1:]) }()
				return timed(func() { check(u.Call(editor.Name+"/complete", object{"text": word, "offset": len(word)}, &found)) })
			}
		}
		first[i] = complete("@")()
		complete("@r")()
		serverOf(u).settle() // the declarations are indexed
		var keys []func() time.Duration
		for _, word := range []string{"@service7/", "@newreader"} {
			for end := range len(word) {
				keys = append(keys, complete(word[:end+1]))
			}
		}
		for _, took := range medians(3, keys...) {
			key[i], slowest[i] = key[i]+took/time.Duration(len(keys)), max(slowest[i], took)
		}
		route := b.env.Model.Handle(root, model.Script(done))
		folder[i] = medians(3, func() time.Duration {
			defer u.AwaitEnd()
			return timed(func() {
				asked := len(route.Requests())
				u.Run("agent", object{"instruction": "Look at @service7/"})
				expect(u.AwaitRequest(route, asked).Prompt(), "did not fit")
			})
		})[0]
		check(u.Close())
	}
	row("The first `@` in 100,000 files", first[0], "10,000", first[1])
	row("Each key after it, on average", key[0], "10,000", key[1])
	row("The slowest of those keys", slowest[0], "10,000", slowest[1])
	row("From sending `@folder/`, of 1,000 of those files, to the model", folder[0], "10,000", folder[1])
}
