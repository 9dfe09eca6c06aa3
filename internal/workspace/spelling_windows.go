package workspace

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// RootPattern is a regular expression for how an absolute path begins: with a device, a host, a drive or a slash.
const RootPattern = `(?i:[\\/]+[?.][\\/]+[a-z]:|[\\/]{2,}(?:[?.][\\/]+UNC[\\/]+)?[\w.$-]+[\\/]+|[a-z]:[\\/]+|(?:(?:/proc)?/cygdrive|/mnt)?/|\\)`

// Fold returns what is compared of a name: its lower case.
func Fold(name string) string { return strings.ToLower(name) }

// Spellings returns the ways in which programs print an absolute path. Those of any two paths correspond,
// and the last is the shell's.
func Spellings(path string) []string {
	volume := filepath.VolumeName(path)
	lower := strings.ToLower(volume) + path[len(volume):]
	inShell := filepath.ToSlash(path)
	if len(volume) == len("C:") {
		inShell = "/" + lower[:1] + inShell[len(volume):]
	}
	return []string{path, lower, filepath.ToSlash(path), filepath.ToSlash(lower), strings.ReplaceAll(path, `\`, `\\`), inShell}
}

// IsRemote reports whether a path is on another network share than dir.
// Just to look at one sends the user's credentials to its host.
func IsRemote(dir, path string) bool {
	volume := filepath.VolumeName(path)
	return strings.HasPrefix(volume, `\\`) && !strings.EqualFold(volume, filepath.VolumeName(dir))
}

// drivePattern matches the other names of a drive: the device's, this machine's share of it, and those in Git's shell and WSL.
var drivePattern = sync.OnceValue(func() *regexp.Regexp {
	host := `localhost|127\.0\.0\.1|` + regexp.QuoteMeta(os.Getenv("COMPUTERNAME"))
	return regexp.MustCompile(`(?i)^(?:/+[?.]/+([a-z]):|//+(?:` + host + `)/+([a-z])\$|(?:(?:/proc)?/cygdrive|/mnt)?/([a-z]))(?:/|$)`)
})

var uncPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^//+(?:[?.]/+UNC/+)?([\w.$-]{2,})/+`) })

// clean is filepath.Clean, but also drops the dots and spaces that end a name, as Windows does.
func clean(path string) string {
	if filepath.IsAbs(path) {
		if full, err := filepath.Abs(native(path, path)); err == nil {
			return full
		}
	}
	return filepath.Clean(path)
}

// native returns an absolute name in its usual spelling, and any other as it is.
func native(dir, name string) string {
	if name == "" {
		return name
	}
	name = uncPattern().ReplaceAllString(filepath.ToSlash(name), "//$1/")
	name = drivePattern().ReplaceAllString(name, "$1$2$3:/")
	if rest, found := strings.CutPrefix(name+"/", "/tmp/"); found { // in Git's shell
		name = filepath.Join(os.TempDir(), rest)
	} else if name[0] == '/' && filepath.VolumeName(name) == "" {
		name = filepath.VolumeName(dir) + name
	}
	return name
}
