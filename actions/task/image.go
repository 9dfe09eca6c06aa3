package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// maxImages is how many bytes the images of one message may have.
const maxImages = 2 * workspace.MaxImageSize

// An imageRefusal says why a message's image cannot be sent. It is an agent.ErrImage.
type imageRefusal struct{ error }

func (imageRefusal) Is(kind error) bool { return kind == agent.ErrImage }

var errImages = imageRefusal{phrase.Errorf("Nothing was sent, as the images add up to more than %d MB; send fewer at a time.", maxImages>>20)}

// image returns a file as an image, if its bytes are one's and the user's rules let it be sent. Otherwise it may be workspace.ErrNotImage.
func image(ctx context.Context, gate *policy.Gate, rules agent.Rules, file policy.File) ([]prompt.Attachment, error) {
	data, mediaType, err := workspace.ReadImage(file.Path)
	switch {
	case errors.Is(err, workspace.ErrNotImage):
		return nil, err
	case err != nil:
		return nil, imageRefusal{fmt.Errorf("Nothing was sent: %s cannot be, as %w; scale it down or crop it.", file.Name, err)}
	}
	if err := gate.SendFile(ctx, rules, file, string(data)); err != nil {
		return nil, imageRefusal{err}
	}
	return []prompt.Attachment{{Kind: "image", Name: file.Name, Text: "Attached.", Image: &agent.Image{Name: filepath.Base(file.Name), MediaType: mediaType, Data: data}}}, nil
}

// KeepImage stores an image that is no file of the user's, such as a pasted one, and returns
// its mention. So a message stays text, and can be queued, given back and sent again as any other.
func (r *Runner) KeepImage(name string, data []byte) (string, error) {
	if name = filepath.Base(name); !filepath.IsLocal(name) || name == "." {
		name = "image"
	}
	if _, err := workspace.ImageType(data); err != nil {
		return "", fmt.Errorf("%s was not added, as %w.", phrase.Line(name, 80), err)
	}
	key := cmp.Or(strings.Trim(strings.Map(asciiWord, strings.TrimSuffix(name, filepath.Ext(name))), "-"), "image")
	if key[0] <= '9' { // or it would be read as a line number
		key = "image-" + key
	}
	key = key[:min(len(key), 40)] + "-" + store.Key(name + string(data))[:8]
	if err := r.ImagesDir.Sub(key).Write(name, data); err != nil {
		return "", store.Unwritable(err)
	}
	return "@image:" + key, nil
}

func asciiWord(r rune) rune {
	if r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
		return r
	}
	return '-'
}

// keptImage returns what KeepImage has stored. The user's rules hold for the name that it came with.
func (t *Task) keptImage(ctx context.Context, rules agent.Rules, key string) ([]prompt.Attachment, error) {
	dir := t.runner.ImagesDir.Sub(key)
	entries, _ := os.ReadDir(string(dir)) // it may have been pruned
	for _, e := range entries {
		if found, err := image(ctx, t.gate, rules, policy.File{Path: dir.Path(e.Name()), Name: e.Name()}); !errors.Is(err, workspace.ErrNotImage) {
			return found, err
		}
	}
	return nil, imageRefusal{phrase.Errorf("Nothing was sent, as the image %s is not kept any more; paste it again.", key)}
}
