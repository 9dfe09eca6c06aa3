package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"opencode-lsp/internal/testenv/editor"
)

// A style is an ANSI graphic rendition.
type style int

const (
	plain  style = 0
	bold   style = 1
	faint  style = 2
	red    style = 31
	green  style = 32
	yellow style = 33
	cyan   style = 36
)

func (s style) of(text string) string {
	if s == plain || os.Getenv("NO_COLOR") != "" || !term.IsTerminal(int(os.Stdout.Fd())) {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", s, text)
}

// print writes text, indented.
func (s style) print(text string) {
	for line := range strings.Lines(text) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")
		fmt.Println(strings.TrimRight("  "+s.of(line), " "))
	}
}

func heading(text string) { fmt.Printf("\n%s\n\n", bold.of(text)) }

// printLenses writes a buffer with its lenses above their lines.
func printLenses(b *editor.Buffer) {
	titles := map[int][]string{}
	for _, lens := range b.Lenses().Items {
		titles[lens.Range.Start.Line] = append(titles[lens.Range.Start.Line], lens.Title)
	}
	for i, line := range strings.Split(strings.TrimSuffix(b.Text(), "\n"), "\n") {
		cyan.print(strings.Join(titles[i], " | "))
		plain.print(line + "\n")
	}
}

func printDiff(diff string) {
	fmt.Println()
	for line := range strings.Lines(diff) {
		map[byte]style{'+': green, '-': red, '@': faint}[line[0]].print(line)
	}
}
