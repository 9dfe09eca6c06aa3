package task

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/console"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// How much code goes with a program's output. The model can read the rest.
const (
	linesAround = 20
	maxExcerpts = 48 << 10 // bytes
)

// aboutOutput returns a program's output, and the code around the lines that it names.
// Compilers quote what they complain of, so each of those files must be one that may be sent.
func (t *Task) aboutOutput(ctx context.Context, rules agent.Rules, output console.Output) ([]prompt.Attachment, error) {
	shown, err := t.withoutSecrets(ctx, output.Text)
	if err != nil {
		return nil, err
	}
	all, room := []prompt.Attachment{{Kind: "output", Text: shown}}, maxExcerpts
	if dir, inside := workspace.Rel(t.Target.Root, output.Dir); inside && output.Dir != t.Target.Root {
		all[0].Name = "printed in the folder " + dir
	}
	quotable := func(file policy.File, content string) error {
		if err := t.gate.SendFile(ctx, rules, file, content); err != nil {
			return phrase.Errorf("%v Nothing was sent, as the output may quote that file.", err)
		}
		return nil
	}
	for _, path := range output.Foreign { // they are not read
		if err := quotable(t.gate.Locate(path), ""); err != nil {
			return nil, err
		}
	}
	for _, named := range output.Files {
		file, path := t.gate.Locate(named.Path), workspace.Resolve(named.Path)
		content, err := workspace.ReadDecoded(path, t.draft.Read)
		if err != nil {
			t.runner.Editor.Tell(editor.Warning, document.Unreadable(path, err).Error())
		}
		if err := quotable(file, content.Text); err != nil {
			return nil, err
		}
		in := text.New(content.Text)
		for _, r := range rangesAround(named.Lines, text.CountLines(content.Text)) {
			if code := in.Slice(in.LineStart(r[0]-1), in.LineStart(r[1])); len(code) <= room {
				room -= len(code)
				all = append(all, prompt.Attachment{Kind: "mention", Name: fmt.Sprintf("%s:%d-%d", file.Name, r[0], r[1]), Path: path, Text: strings.TrimSuffix(code, "\n")})
			}
		}
	}
	return all, nil
}

// withoutSecrets leaves out the lines that seem to give a credential, as a failed test's log may.
func (t *Task) withoutSecrets(ctx context.Context, output string) (string, error) {
	if project.HoldsKey(output) && !t.gate.Confirm(ctx, "send the output to the model.", "It holds a private key.") {
		return "", phrase.Error("Nothing was sent, as the output holds a private key.")
	}
	lines, left := strings.Split(output, "\n"), 0
	for i, line := range lines {
		if project.HoldsCredential(line) || project.LooksSecret("output", line) {
			lines[i], left = "[line left out]", left+1
		}
	}
	if left > 0 {
		t.runner.Editor.Tell(editor.Warning, "Left out "+phrase.Count(left, "line")+" of the output that may hold a password or a token.")
	}
	return strings.Join(lines, "\n"), nil
}

// rangesAround returns the first and last lines of the stretches around some of a file's lines, all counted from 1.
func rangesAround(lines []int, count int) (ranges [][2]int) {
	for _, line := range slices.Sorted(slices.Values(lines)) {
		first, last := max(1, line-linesAround), min(count, line+linesAround)
		if n := len(ranges); n > 0 && first <= ranges[n-1][1]+1 {
			ranges[n-1][1] = last
		} else if first <= last {
			ranges = append(ranges, [2]int{first, last})
		}
	}
	return ranges
}
