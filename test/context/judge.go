package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/workspace"
)

// A judge is a language server, which knows where each name is declared.
type judge struct {
	*langserver.Server
	root string
}

func startJudge(root, name string) (judge, error) {
	family := langserver.FamilyOf(name)
	programs := family.Installed(root)
	if len(programs) == 0 {
		return judge{}, errors.New("no language server for " + name + " is on PATH")
	}
	server, err := langserver.Start(context.Background(), family, programs[0], root, func(ctx context.Context, p langserver.Program, stdin *os.File, stdout io.Writer) error {
		cmd := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Stdout = root, stdin, stdout
		return cmd.Run()
	})
	return judge{server, root}, err
}

var section = regexp.MustCompile(`(?s)<(?:file path|declarations name)="([^"]*)"[^>]*>\n(.*?)\n</(?:file|declarations)>`)

// symbols counts those of the project that a function uses and does not declare
// itself, and returns the ones whose declaring line is not in the prompt.
func (j judge) symbols(f function, prompt string) (used int, missing []string) {
	shown, seen := map[string]string{}, map[string]bool{}
	for _, m := range section.FindAllStringSubmatch(strings.NewReplacer("<target>", "", "</target>", "").Replace(prompt), -1) {
		shown[m[1]] += m[2] + "\n"
	}
	code := codelens.Detect(f.name, "").Masked(f.content)
	// A text that differs from the disk's stays open, so the server checks it once and not for each name.
	path := filepath.Join(j.root, f.name)
	client := j.Client(langserver.View{path: {Text: f.content + "\n"}})
	codelens.EachWord(code[f.Span.Start:f.Span.End], func(start, end int) {
		word := code[f.Span.Start+start : f.Span.Start+end]
		places, _ := client.Definition(context.Background(), path, f.Span.Start+start) // a keyword has none
		key, has := "", false
		for _, at := range places {
			name, inside := workspace.Rel(j.root, at.Path)
			if name == f.name && at.Span.Touches(f.Span) {
				return
			}
			line := strings.TrimSuffix(strings.TrimSpace(at.Source), " {")
			if inside && !strings.Contains(name, "node_modules") && slices.Contains(codelens.Words(line), word) && !at.Span.Empty() && !isImport.MatchString(line) {
				key, has = fmt.Sprintf("%s at %s:%d: %s", word, name, at.Line+1, line), has || strings.Contains(shown[name], line)
			}
		}
		if key != "" && !seen[key] {
			if seen[key], used = true, used+1; !has {
				missing = append(missing, key)
			}
		}
	})
	return used, missing
}

// A package's or a module's name is no symbol.
var isImport = regexp.MustCompile(`^(package|import|from|declare module) |^(\w+ )?"[^"]*"$`)
