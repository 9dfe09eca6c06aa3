package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

var (
	lines    = flag.Int("lines", 12, "how many lines are masked in each project")
	prompts  = flag.String("prompts", "", "call no model, but write the prompt for each masked line into this `folder`, to be answered for -replay")
	projects = flag.String("projects", "", "the folders whose lines are masked, as a list like PATH; by default one each of Go, Python and TypeScript")
)

// The verdicts on a suggestion, beside wrong and stray.
const (
	exact   verdict = "exact"   // its first line is the real one
	nothing verdict = "nothing" // none was shown
)

// A mask hides the rest of one line of a real file, from the start of a word on.
type mask struct {
	name, file, content string
	hidden              text.Span
}

// masksIn picks lines of code at random, each in another file as long as files last, so that no prompt gives another's answer away.
func masksIn(dir, extension string) (masks []mask, err error) {
	var files []string
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if codelens.Detect(name, "").HasDefinitions() && strings.HasSuffix(name, extension) && !codelens.IsTestFile(name) {
			files = append(files, name)
		}
		return err
	})
	random := rand.New(rand.NewPCG(1, 1))
	random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	for i := 0; len(masks) < *lines && i < *lines*len(files); i++ {
		file := files[i%len(files)]
		raw, _ := workspace.ReadDisk(filepath.Join(dir, file)) // one that cannot be read has no lines
		content := text.Plain(raw)
		code := codelens.Detect(file, "").Masked(content)
		var places []text.Span
		codelens.EachWord(code, func(start, _ int) {
			if end := text.NextLine(content, start) - 1; end-start >= 12 && end-text.LineStart(content, start) <= 160 && content[end] == '\n' {
				places = append(places, text.Span{Start: start, End: end})
			}
		})
		if len(places) >= 50 { // or it is hardly code
			name := fmt.Sprintf("suggest-%s-%02d", strings.TrimPrefix(filepath.Ext(file), "."), len(masks)+1)
			masks = append(masks, mask{name, file, content, places[random.IntN(len(places))]})
		}
	}
	return masks, err
}

// scoreCompletions asks the built server for each masked line that the pattern names, as an editor would. It reports whether there were any.
func scoreCompletions(pattern *regexp.Regexp) (ran bool, err error) {
	folders := filepath.SplitList(*projects)
	extensions := make([]string, len(folders))
	if *projects == "" {
		module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "mvdan.cc/sh/v3").Output()
		if err != nil {
			return false, err
		}
		folders, extensions = []string{strings.TrimSpace(string(module)), ".tools/corpus/rich", ".tools/corpus/rxjs"}, []string{".go", ".py", ".ts"}
	}
	s := &scorer{counts: map[verdict]int{}}
	defer func() { err = errors.Join(err, s.close()) }()
	for i, dir := range folders {
		if dir, err = filepath.Abs(dir); err != nil {
			return false, err
		}
		all, err := masksIn(dir, extensions[i])
		if err != nil {
			return false, err
		}
		var masks []mask
		for _, m := range all {
			if pattern.MatchString(m.name) {
				masks = append(masks, m)
			}
		}
		if masks != nil {
			if err := s.score(dir, masks); err != nil {
				return true, err
			}
		}
	}
	if s.total == 0 || *prompts != "" {
		return s.total > 0, nil
	}
	fmt.Printf("\nShown:   %s\nExact:   %s\nStray:   %s\nRight from the cursor on: %s characters\n\n",
		share(s.total-s.counts[nothing], s.total), share(s.counts[exact], s.total), share(s.counts[stray], s.total), share(s.right, s.hidden))
	switch {
	case s.counts[stray] > 0:
		return true, errors.New("a suggestion held a tag or a fence")
	case *check && s.counts[wrong] > 0:
		return true, errors.New("a right reply gave a wrong suggestion")
	}
	return true, nil
}

// A scorer uses the user's own OpenCode, or a test environment if the replies are scripted.
type scorer struct {
	env                  *testenv.Env
	counts               map[verdict]int
	total, right, hidden int
}

func (s *scorer) close() error {
	if s.env == nil {
		return nil
	}
	return s.env.Close()
}

// launch starts the server on a copy of a project.
func (s *scorer) launch(dir string) (*editor.Editor, error) {
	program, err := filepath.Abs(*binary)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program)
	if *check || *replay != "" || *prompts != "" {
		if s.env == nil {
			if s.env, err = testenv.NewEnv(program, nil); err != nil {
				return nil, err
			}
		}
		cmd = s.env.NewUser(testenv.Program{}, testenv.Setup{}).Command()
	}
	server, err := editor.Spawn(cmd)
	if err != nil {
		return nil, err
	}
	settings := testenv.Settings{"suggestions": "manual", "budget": map[string]any{"suggestions": 0}}
	return editor.Start(testenv.Program{}, server, editor.Options{Profile: editor.VSCode, Folders: []string{dir}, Settings: settings}), nil
}

func (s *scorer) score(project string, masks []mask) (err error) {
	dir, err := os.MkdirTemp("", "opencode-lsp-eval-") // git may ignore the project where it is
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := os.CopyFS(dir, os.DirFS(project)); err != nil {
		return err
	}
	e, err := s.launch(workspace.Resolve(dir))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Quit()) }()
	for _, m := range masks {
		if err := s.try(e, m); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return nil
}

func (s *scorer) try(e *editor.Editor, m mask) error {
	hidden := m.content[m.hidden.Start:m.hidden.End]
	reply := []byte("<suggestion>\n" + m.content[text.LineStart(m.content, m.hidden.Start):m.hidden.End] + "\n</suggestion>")
	var route *model.Route
	var err error
	if *replay != "" {
		if reply, err = os.ReadFile(filepath.Join(*replay, m.name+".txt")); err != nil {
			return err
		}
	}
	if s.env != nil {
		route = s.env.Model.Handle("", model.Say(string(reply)))
	}
	e.Forget()
	b := e.OpenUnsaved(e.Abs(m.file), m.content[:m.hidden.Start]+m.content[m.hidden.End:]) // an edit would be sent along, with the answer
	defer b.Close()
	items, err := b.Suggest(m.hidden.Start, true)
	if s.total++; err != nil {
		return err
	}
	for _, told := range e.State().Messages {
		if told.Type <= 2 && !strings.Contains(told.Text, "not in the form") && !strings.Contains(told.Text, "too long") && !strings.Contains(told.Text, "This file") {
			return errors.New(told.Text)
		}
	}
	if *prompts != "" {
		for _, r := range route.Requests() {
			err = errors.Join(os.MkdirAll(*prompts, 0o700), os.WriteFile(filepath.Join(*prompts, m.name+".prompt"), []byte(r.Prompt()), 0o600))
		}
		return err
	}
	v, first := nothing, ""
	if len(items) > 0 {
		first, _, _ = strings.Cut(items[0].InsertText, "\n")
		if v = wrong; markup.MatchString(items[0].InsertText) && !markup.MatchString(hidden) {
			v = stray
		} else if first == strings.TrimRight(hidden, " \t") {
			v = exact
		}
	}
	right := 0
	for right < min(len(first), len(hidden)) && first[right] == hidden[right] {
		right++
	}
	s.counts[v]++
	s.right, s.hidden = s.right+right, s.hidden+len(hidden)
	why := map[bool]string{true: fmt.Sprintf("%s for %q", cmp.Or(first, "nothing"), hidden)}[v != exact]
	fmt.Printf("%-30s %-9s %s\n", m.name, v, why)
	return nil
}

func share(n, of int) string { return fmt.Sprintf("%d of %d (%d%%)", n, of, (200*n/of+1)/2) }
