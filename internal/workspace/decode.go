package workspace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"opencode-lsp/internal/text"
)

// sniffed is how much of a file's start tells whether it is binary, as in git.
const sniffed = 8000

// ErrBinary is returned for a file that is text in no encoding.
var ErrBinary = errors.New("it is binary")

// A Decoded is a text to look at. Unless its Encoding is "", it must never be written back.
type Decoded struct {
	Text     string // as an editor would hold it
	Encoding string // the likely one, or "" for UTF-8
}

// Decode reads a file's bytes as UTF-8, UTF-16 or Latin-1. Of any other
// encoding that extends ASCII, the ASCII comes out right.
func Decode(raw string) (Decoded, error) {
	if IsText(raw) {
		return Decoded{Text: text.Plain(raw)}, nil
	}
	content, encoding := decode([]byte(raw))
	if isBinary(content) {
		return Decoded{}, ErrBinary
	}
	return Decoded{text.Plain(content), encoding}, nil
}

// ReadDecoded returns what read gives for a path, or else the file's text if that is not UTF-8.
func ReadDecoded(path string, read func(path string) (string, error)) (Decoded, error) {
	content, err := read(path)
	if !errors.Is(err, ErrNotText) {
		return Decoded{Text: content}, err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return Decoded{}, ErrNotText
	}
	file, err := os.Open(path)
	if err != nil {
		return Decoded{}, err
	}
	start, errStart := io.ReadAll(io.LimitReader(file, sniffed))
	if startsBinary(start) {
		return Decoded{}, errors.Join(ErrBinary, file.Close())
	}
	rest, errRest := io.ReadAll(io.LimitReader(file, MaxFileSize))
	if err := errors.Join(errStart, errRest, file.Close()); err != nil {
		return Decoded{}, err
	}
	return Decode(string(start) + string(rest))
}

func startsBinary(start []byte) bool {
	if bytes.IndexByte(start, 0) >= 0 && utf16Order(start) == nil { // as most do, and they need no decoding
		return true
	}
	content, _ := decode(start)
	return isBinary(content)
}

func decode(data []byte) (content, encoding string) {
	order := utf16Order(data)
	if order == nil {
		return fromLatin1(data), "Latin-1"
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units)), "UTF-16"
}

// utf16Order goes by the byte order mark, or else by the zeros that ASCII has in every other byte.
func utf16Order(data []byte) binary.ByteOrder {
	var zeros [2]int
	start := data[:min(len(data), sniffed)]
	for i, b := range start {
		if b == 0 {
			zeros[i%2]++
		}
	}
	mostly := func(side int) bool {
		return len(start) >= 8 && 4*zeros[side] > len(start) && 8*zeros[1-side] < zeros[side]
	}
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), mostly(1):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), mostly(0):
		return binary.BigEndian
	}
	return nil
}

// fromLatin1 keeps what is valid UTF-8, as a file may have been saved in both ways. Bytes 0x80 to 0x9F are Windows's.
func fromLatin1(data []byte) string {
	windows := []rune("€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ")
	var out strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			if r = rune(data[0]); r < 0xA0 {
				r = windows[r-0x80]
			}
		}
		out.WriteRune(r)
		data = data[size:]
	}
	return out.String()
}

// isBinary reports whether a decoded text has a NUL, or more control characters than a text would.
func isBinary(content string) bool {
	controls := 0
	for _, b := range []byte(content) {
		if b == 0 {
			return true
		} else if b < ' ' && !slices.Contains([]byte("\t\n\v\f\r\x1a\x1b"), b) {
			controls++
		}
	}
	return 100*controls > len(content)
}
