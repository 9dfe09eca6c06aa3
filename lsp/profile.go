package lsp

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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

type registrable struct {
	DynamicRegistration bool `json:"dynamicRegistration"`
}

type capabilities struct {
	General struct {
		PositionEncodings []string `json:"positionEncodings"`
		Markdown          struct {
			Parser string `json:"parser"`
		} `json:"markdown"`
	} `json:"general"`
	Workspace struct {
		ApplyEdit     bool `json:"applyEdit"`
		Configuration bool `json:"configuration"`
		WorkspaceEdit struct {
			DocumentChanges    bool     `json:"documentChanges"`
			FailureHandling    string   `json:"failureHandling"`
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
		WorkDoneProgress bool      `json:"workDoneProgress"`
		ShowMessage      *struct{} `json:"showMessage"`
		ShowDocument     struct {
			Support bool `json:"support"`
		} `json:"showDocument"`
	} `json:"window"`
	Experimental jsontext.Value `json:"experimental"`
}

func newProfile(info clientInfo, c capabilities) profile {
	var experimental struct {
		Ours []string `json:"opencodeLsp"`
	}
	_ = json.Unmarshal(c.Experimental, &experimental) // anything may stand there
	edit, q := c.Workspace.WorkspaceEdit, quirksOf(info, c)
	inline := c.TextDocument.InlineCompletion
	return profile{
		quirks: q,
		// Neovim takes documentChanges without saying so; resource operations imply them.
		versionedEdits: edit.DocumentChanges || len(edit.ResourceOperations) > 0,
		deletes:        slices.Contains(edit.ResourceOperations, "delete"),
		progress:       c.Window.WorkDoneProgress,
		lensRefresh:    c.Workspace.CodeLens.RefreshSupport,
		settings:       c.Workspace.Configuration,
		showDocument:   c.Window.ShowDocument.Support || q.splits || slices.Contains(experimental.Ours, "showDocument"),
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
