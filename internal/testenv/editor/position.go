package editor

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// An Encoding says what a Position's Character counts.
type Encoding string

// The encodings.
const (
	UTF8  Encoding = "utf-8"
	UTF16 Encoding = "utf-16"
	UTF32 Encoding = "utf-32"
)

// A Position is counted from 0.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

func (p Position) before(q Position) bool {
	return p.Line < q.Line || p.Line == q.Line && p.Character < q.Character
}

// A Range does not include its End.
type Range struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

func (r Range) touches(s Range) bool { return !r.End.before(s.Start) && !s.End.before(r.Start) }

func (e Encoding) width(r rune) int {
	switch e {
	case UTF8:
		return utf8.RuneLen(r)
	case UTF32:
		return 1
	default:
		return utf16.RuneLen(r)
	}
}

func (e Encoding) position(text string, offset int) Position {
	p := Position{Line: strings.Count(text[:offset], "\n")}
	for _, r := range text[strings.LastIndexByte(text[:offset], '\n')+1 : offset] {
		p.Character += e.width(r)
	}
	return p
}

func (e Encoding) span(text string, start, end int) Range {
	return Range{e.position(text, start), e.position(text, end)}
}

// offset clamps as editors do, and returns an error too if it had to.
func (e Encoding) offset(text string, p Position) (int, error) {
	start := 0
	for range p.Line {
		n := strings.IndexByte(text[start:], '\n')
		if n < 0 {
			return len(text), fmt.Errorf("%v is past the last line", p)
		}
		start += n + 1
	}
	line, _, _ := strings.Cut(text[start:], "\n")
	line = strings.TrimSuffix(line, "\r")
	at, units := len(line), 0
	for i, r := range line {
		if units >= p.Character {
			at = i
			break
		}
		units += e.width(r)
	}
	if units != p.Character {
		return start + at, fmt.Errorf("%v is not between two characters of %q", p, line)
	}
	return start + at, nil
}

// URI returns an absolute path's file URI. Any other name is a URI already.
func URI(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// uri is URI as the editor spells it: VS Code has c%3A for the drive C:.
func (p Profile) uri(path string) string {
	if drive := filepath.VolumeName(path); p == VSCode && len(drive) == len("C:") {
		return strings.Replace(URI(path), drive, strings.ToLower(drive[:1])+"%3A", 1)
	}
	return URI(path)
}

// Path undoes URI, with a drive's letter in upper case.
func Path(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return uri
	}
	if drive := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(drive) != "" {
		return filepath.FromSlash(strings.ToUpper(drive[:1]) + drive[1:])
	}
	return filepath.FromSlash(u.Path)
}
