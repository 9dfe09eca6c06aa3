// Command replay plays a git repository's commits through the server as a perfect
// model's replies, and checks that each lands byte for byte.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/history"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

func main() {
	repo := flag.String("repo", "", "a git repository; it is only read")
	binary := flag.String("server", "bin/opencode-lsp", "the server to play through")
	most := flag.Int("changes", 500, "how many to play, from the latest commit back")
	flag.Parse()
	testenv.Program{}.Run(func() error {
		if *repo == "" {
			return errors.New("name a repository: make replay REPO=PATH")
		}
		server, err := filepath.Abs(*binary)
		if err != nil {
			return err
		}
		counts, err := replay(testenv.Program{}, server, *repo, *most, os.Stdout)
		if err == nil && counts[altered] > 0 {
			err = errors.New("some changes landed altered")
		}
		return err
	})
}

// What can become of a change. One that is held has waited as a proposal or been refused.
const exact, altered, held = "exact", "ALTERED", "held"

// replay plays changes through a real OpenCode, prints each that does not land exactly, and returns how many had each fate.
func replay(t editor.T, binary, repo string, most int, out io.Writer) (counts map[string]int, err error) {
	revisions, err := history.Of(repo)
	if err != nil {
		return nil, err
	}
	env, err := testenv.NewEnv(binary, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, env.Close()) }()
	u := env.NewUser(t, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode, Encoding: editor.UTF8, Extensions: []string{"page"}}}).Launch()
	defer func() { err = errors.Join(err, u.Close()) }()
	u.OnPrompt(func(p editor.Prompt) []string { // to send a file such as .env
		return xslices.Filter(p.Options, func(o string) bool { return o == "Allow once" })
	})

	counts, kinds, played := map[string]int{}, map[string]int{}, 0
	for r := range revisions {
		for _, c := range revision(r).changes(played) {
			// A change's place in the run picks its form, and the parity of its size where the tags stand.
			form, reply := "whole", c.replacement()
			if (played/2+played)%2 == 1 {
				form, reply = "pairs", c.pairs(len(c.Before)%2 == 0)
			}
			fate, outcome := play(u, c, reply)
			if fate != exact {
				fmt.Fprintf(out, "%s: %s %s:%d, by %s, %s: %s\n", fate, c.Commit, c.Name, text.CountLines(c.Before[:c.span.Start])+1, c.by, form, outcome)
			}
			counts[fate]++
			kinds[c.by+", "+form]++
			kinds[codelens.Detect(c.Name, "").ID]++
			played++
		}
		if played >= most {
			break
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		fmt.Fprintf(out, "%6d %s\n", kinds[kind], kind)
	}
	fmt.Fprintf(out, "%d changes: %d exact, %d altered, %d held\n", played, counts[exact], counts[altered], counts[held])
	return counts, nil
}

// play opens a file as it was, runs Edit with a model that gives the reply however often it is asked, and compares.
func play(u *testenv.User, c change, reply string) (fate, outcome string) {
	name := strings.ReplaceAll(c.Name, "opencode", "other") // which would configure OpenCode
	u.Write("src/"+name, c.Before)
	b := u.Open("src/" + name)
	defer u.Forget()
	defer b.Close()
	u.Script(model.Reply{Text: reply})
	in := text.New(c.Before)
	position := func(offset int) editor.Position {
		return editor.Position{Line: in.Line(offset), Character: len(in.Head(offset))}
	}
	b.In(editor.Range{Start: position(c.at.Start), End: position(c.at.End)}).Run("edit", "replay "+c.Commit)
	outcome = u.AwaitEnd().End
	switch b.Text() {
	case c.want():
		return exact, outcome
	case c.Before:
		return held, outcome
	}
	return altered, outcome + "\n" + text.Unified("want", "got", c.want(), b.Text())
}
