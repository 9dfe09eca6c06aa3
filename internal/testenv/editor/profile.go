package editor

import (
	"embed"
	"encoding/json"
	"os"
	"time"
)

// The initialize params that each real editor sends.
//
//go:embed profiles/*.json
var profiles embed.FS

// A Profile is one of the real editors that an Editor can play, faults included.
type Profile string

// The profiles.
const (
	Neovim Profile = "neovim"
	Helix  Profile = "helix"
	Eglot  Profile = "emacs"
	VSCode Profile = "vscode"
)

// Profiles returns all four.
func Profiles() []Profile { return []Profile{Neovim, Helix, Eglot, VSCode} }

// HasLenses reports whether the editor shows code lenses.
func (p Profile) HasLenses() bool { return p == Neovim || p == VSCode }

// HasPrompts reports whether the editor shows window/showMessageRequest.
func (p Profile) HasPrompts() bool { return p != Helix }

// patience is how long the editor waits for a reply, if it ever gives up.
func (p Profile) patience() (time.Duration, bool) {
	limit, ok := map[Profile]time.Duration{Helix: 20 * time.Second, Eglot: 10 * time.Second}[p]
	return limit, ok
}

func (p Profile) firstVersion() int {
	if p == VSCode {
		return 1
	}
	return 0
}

// nextVersion follows Neovim's changedtick, which has moved on before the first change.
func (p Profile) nextVersion(version int) int {
	if p == Neovim && version == 0 {
		return 3
	}
	return version + 1
}

// repliesFirst reports whether the reply to an edit precedes its didChange.
func (p Profile) repliesFirst() bool { return p == Neovim || p == Eglot }

// initializeParams returns the profile's recorded params, set to the options.
func initializeParams(o Options) (object, error) {
	data, err := profiles.ReadFile("profiles/" + string(o.Profile) + ".json")
	if err != nil {
		return nil, err
	}
	var params object
	if err := json.Unmarshal(data, &params); err != nil {
		return nil, err
	}
	params["processId"] = os.Getpid()
	params["rootUri"], params["rootPath"], params["workspaceFolders"] = nil, nil, nil
	if len(o.Folders) > 0 {
		params["rootUri"], params["rootPath"] = o.Profile.uri(o.Folders[0]), o.Folders[0]
		params["workspaceFolders"] = o.Profile.folders(o.Folders)
	}
	if o.Settings != nil {
		params["initializationOptions"] = o.Settings
	}
	capabilities, _ := params["capabilities"].(object)
	if o.Encoding != "" {
		capabilities["general"] = object{"positionEncodings": []Encoding{o.Encoding}}
	}
	if o.Extensions != nil {
		capabilities["experimental"] = object{"opencodeLsp": o.Extensions}
	}
	return params, nil
}

func (p Profile) folders(paths []string) []object {
	list := []object{}
	for _, path := range paths {
		list = append(list, object{"uri": p.uri(path), "name": path})
	}
	return list
}
