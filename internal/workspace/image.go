package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MaxImageSize is the size in bytes of the largest image that is sent.
const MaxImageSize = 10 << 20

// The reasons for which an image cannot be sent.
var (
	ErrNotImage      = errors.New("it is not a PNG, JPEG, GIF or WebP image")
	ErrImageTooLarge = fmt.Errorf("it is larger than %d MB", MaxImageSize>>20)
)

// ImageType returns the media type of an image in a format that models take. The type is there with ErrImageTooLarge too.
func ImageType(data []byte) (string, error) {
	mediaType := http.DetectContentType(data)
	switch {
	// A text can begin with the letters that a GIF does.
	case !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType), !bytes.Contains(data, []byte{0}):
		return "", ErrNotImage
	case len(data) > MaxImageSize:
		return mediaType, ErrImageTooLarge
	}
	return mediaType, nil
}

// ReadImage returns an image file, whatever its name. Its errors are ImageType's; a file that cannot be read is no image.
func ReadImage(path string) (data []byte, mediaType string, err error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, "", ErrNotImage
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, "", ErrNotImage
	}
	defer func() { _ = file.Close() }() // it was only read
	if data, err = io.ReadAll(io.LimitReader(file, MaxImageSize+1)); err != nil {
		return nil, "", ErrNotImage
	}
	mediaType, err = ImageType(data)
	return data, mediaType, err
}

// HasImageName reports whether a path ends as those of such images do.
func HasImageName(path string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(path)))
}
