package helix

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"opencode-lsp/internal/config"
	"opencode-lsp/internal/text"
)

// Dir returns the folder of the user's Helix configuration.
func Dir() (string, error) {
	base := config.Home()
	if runtime.GOOS == "windows" {
		base = os.Getenv("AppData")
	}
	if base == "" {
		return "", errors.New("there is no home folder")
	}
	return filepath.Join(base, "helix"), nil
}

// A file is one of the user's, and what it should become.
type file struct{ path, before, after string }

// Install merges the configuration into the files in dir, and returns sentences
// that say what it did. It writes nothing unless both files can be merged.
func Install(dir, command string) ([]string, error) {
	var notes, report []string
	languages, err := merged(filepath.Join(dir, "languages.toml"), func(d *document) error { return mergeLanguages(d, command) })
	if err != nil {
		return nil, err
	}
	settings, err := merged(filepath.Join(dir, "config.toml"), func(d *document) (err error) {
		notes, err = mergeConfig(d)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, f := range []file{languages, settings} {
		done, err := f.write()
		if err != nil {
			return report, fmt.Errorf("could not write %s: %w", f.path, err)
		}
		report = append(report, done)
	}
	return append(report, notes...), nil
}

func merged(path string, merge func(*document) error) (file, error) {
	before, err := config.ReadText(path)
	var d *document
	if err == nil {
		d, err = parse(text.Plain(before))
	}
	if err != nil {
		return file{}, fmt.Errorf("could not read %s, so nothing was changed: %w", path, err)
	}
	unmerged := d.text
	if err := merge(d); err != nil {
		return file{}, fmt.Errorf("could not merge into %s, so nothing was changed: %w", path, err)
	}
	if d.text == unmerged {
		return file{path, before, before}, nil
	}
	return file{path, before, text.Respell(before, d.text)}, nil
}

func (f file) write() (string, error) {
	if f.after == f.before {
		return f.path + " is already set up.", nil
	}
	if strings.TrimSpace(f.before) == "" {
		return "Wrote " + f.path + ".", config.WriteText(f.path, f.after)
	}
	backup, err := backUp(f.path)
	if err != nil {
		return "", err
	}
	if err := config.WriteText(f.path, f.after); err != nil {
		return "", errors.Join(err, os.Remove(backup))
	}
	return fmt.Sprintf("Updated %s, and kept the old one as %s.", f.path, filepath.Base(backup)), nil
}

// backUp copies a file beside itself, never over an earlier backup.
func backUp(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for n, backup := 2, path+".bak"; ; n, backup = n+1, fmt.Sprintf("%s.bak%d", path, n) {
		if _, err := os.Lstat(backup); errors.Is(err, fs.ErrNotExist) {
			return backup, os.WriteFile(backup, data, 0o600) // a server's settings may hold a key
		} else if err != nil {
			return "", err
		}
	}
}
