package lsp

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"opencode-lsp/actions/editor"
)

// A profile is what an editor can do: what it says, corrected by what it is known to do.
type profile struct {
	quirks
	versionedEdits, deletes         bool
	progress, lensRefresh, settings bool
	showDocument                    bool
	inline                          bool            // it has textDocument/inlineCompletion
	registers                       map[string]bool // the features that it lets us register when and where they are needed
	extensions                      []string        // the optional messages that it takes
}

// quirks are the ways in which an editor differs from its capabilities. The zero
// value assumes the worst of an editor that we do not know.
type quirks struct {
	// receipt is what its applied:true is worth.
	receipt editor.Receipt
	// checksFromOne: it checks an edit's version only if that is above 0, and its own versions jump from 0 to above 1.
	checksFromOne bool
	// sharesAll: it shares every file that it has a buffer of.
	sharesAll bool
	// noPrompts: it has no window/showMessageRequest.
	noPrompts bool
	// oneLine: it shows a message on one line, with nothing where its line ends were.
	oneLine bool
	// splits: it has window/showDocument without saying so, and splits the view, with focus, unless told to take it.
	splits bool
	// toasts: its messages take buttons without taking the keyboard, and turn [text](address) into a link.
	toasts bool
	// quiet: a message for every task's end would be a nuisance there.
	quiet bool
	// room: if not 0, a message that is wider, or has two lines, makes the user press a key.
	room int
	// asksAlways: it requests code actions at each cursor move, and does not say when the user did.
	asksAlways bool
}

func quirksOf(name string) quirks {
	name = strings.ToLower(name)
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(n string) bool { return strings.Contains(name, n) })
	}
	switch {
	case is("neovim"):
		return quirks{receipt: editor.Claimed, checksFromOne: true, room: 49}
	case is("helix"):
		return quirks{receipt: editor.Accepted, noPrompts: true, oneLine: true, splits: true}
	case is("eglot"):
		return quirks{receipt: editor.Accepted}
	case is("visual studio code", "code-server", "vscodium", "code - oss", "cursor", "windsurf"):
		return quirks{receipt: editor.Accepted, sharesAll: true, toasts: true, quiet: true}
	}
	return quirks{asksAlways: true}
}

type registrable struct {
	DynamicRegistration bool `json:"dynamicRegistration"`
}

type capabilities struct {
	General struct {
		PositionEncodings []string `json:"positionEncodings"`
	} `json:"general"`
	Workspace struct {
		Configuration bool `json:"configuration"`
		WorkspaceEdit struct {
			DocumentChanges    bool     `json:"documentChanges"`
			ResourceOperations []string `json:"resourceOperations"`
		} `json:"workspaceEdit"`
		CodeLens struct {
			RefreshSupport bool `json:"refreshSupport"`
		} `json:"codeLens"`
	} `json:"workspace"`
	TextDocument struct {
		Completion       registrable  `json:"completion"`
		InlineCompletion *registrable `json:"inlineCompletion"`
		DocumentSymbol   registrable  `json:"documentSymbol"`
		DocumentLink     registrable  `json:"documentLink"`
	} `json:"textDocument"`
	Window struct {
		WorkDoneProgress bool `json:"workDoneProgress"`
		ShowDocument     struct {
			Support bool `json:"support"`
		} `json:"showDocument"`
	} `json:"window"`
	Experimental jsontext.Value `json:"experimental"`
}

func newProfile(name string, c capabilities) profile {
	var experimental struct {
		Ours []string `json:"opencodeLsp"`
	}
	_ = json.Unmarshal(c.Experimental, &experimental) // anything may stand there
	edit, q := c.Workspace.WorkspaceEdit, quirksOf(name)
	inline := c.TextDocument.InlineCompletion
	return profile{
		quirks: q,
		// Neovim takes documentChanges without saying so; resource operations imply them.
		versionedEdits: edit.DocumentChanges || len(edit.ResourceOperations) > 0,
		deletes:        slices.Contains(edit.ResourceOperations, "delete"),
		progress:       c.Window.WorkDoneProgress,
		lensRefresh:    c.Workspace.CodeLens.RefreshSupport,
		settings:       c.Workspace.Configuration,
		showDocument:   c.Window.ShowDocument.Support || q.splits,
		inline:         inline != nil,
		registers: map[string]bool{
			"completion": c.TextDocument.Completion.DynamicRegistration, "documentSymbol": c.TextDocument.DocumentSymbol.DynamicRegistration,
			"documentLink": c.TextDocument.DocumentLink.DynamicRegistration, "inlineCompletion": inline != nil && inline.DynamicRegistration,
		},
		extensions: experimental.Ours,
	}
}

// takes reports whether the client handles one of the optional messages.
func (p profile) takes(extension string) bool { return slices.Contains(p.extensions, extension) }
