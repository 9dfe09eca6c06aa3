package workspace

import (
	"io"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"opencode-lsp/internal/text"
)

// A Scanner reads one file after another into the same memory, as a search reads thousands and keeps none.
type Scanner struct{ buffer []byte }

// Read is ReadDisk and text.Plain. The next call overwrites the text, so whatever is kept of it must be copied.
func (s *Scanner) Read(path string) (string, error) {
	if !s.load(path) {
		raw, err := ReadDisk(path) // which says what is wrong
		return text.Plain(raw), err
	}
	raw := unsafe.String(unsafe.SliceData(s.buffer), len(s.buffer)) //nolint:gosec // see above
	if !IsText(raw) {
		return "", ErrNotText
	}
	return text.Plain(raw), nil
}

func (s *Scanner) load(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a pipe would wait for its writer
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > MaxFileSize {
		return false
	}
	s.buffer = slices.Grow(s.buffer[:0], int(info.Size()))[:info.Size()]
	_, err = io.ReadFull(file, s.buffer)
	return err == nil
}
