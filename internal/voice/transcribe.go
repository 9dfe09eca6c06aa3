package voice

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
)

// Transcribe returns the words in a recording, or "" if it has none.
func (p Programs) Transcribe(ctx context.Context, r Recording) (string, error) {
	if !r.hasSpeech() {
		return "", nil
	}
	// With "-" as its file, whisper.cpp prints its text only if it is given some other name for its output.
	args := []string{"--model", p.model, "--language", cmp.Or(p.language, "auto"), "--no-prints", "--output-file", "dictation", "--file", "-"}
	if p.isOpenAI() {
		dir, err := os.MkdirTemp("", "opencode-lsp-") // it always writes its text to a file too
		if err != nil {
			return "", err
		}
		defer func() { _ = os.RemoveAll(dir) }() // the words are worth having all the same
		if args = []string{"-", "--model", p.model, "--output_format", "txt", "--output_dir", dir, "--verbose", "True"}; p.language != "" {
			args = append(args, "--language", p.language)
		}
	}
	cmd, printed := exec.CommandContext(ctx, p.whisper, args...), &capped{size: 1 << 20}
	cmd.Stdin, cmd.Stdout, cmd.Env = bytes.NewReader(r.wav()), printed, append(os.Environ(), "PYTHONIOENCODING=utf-8")
	if err := run(cmd); err != nil {
		return "", err
	}
	return words(string(printed.data)), nil
}

var (
	segment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\[[\d:.]+ --> [\d:.]+\](.*)$`) })
	// noise is how Whisper notes what is not speech: "[BLANK_AUDIO]" anywhere, and "(wind)" or "*cough*" by itself.
	noise = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[[^\]]*\]|♪|^(\s*(\([^)]*\)|\*[^*]*\*|\.))+\s*$`) })
)

// words returns the speech in what either Whisper prints.
func words(printed string) string {
	var all []string
	for _, match := range segment().FindAllStringSubmatch(strings.ToValidUTF8(printed, ""), -1) {
		all = append(all, strings.Fields(noise().ReplaceAllString(match[1], " "))...)
	}
	return strings.Join(all, " ")
}
