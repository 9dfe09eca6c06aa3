package lsp

import (
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"opencode-lsp/actions"
	"opencode-lsp/actions/chat"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/xslices"
)

type folderParams struct {
	URI string `json:"uri"`
}

type initializeParams struct {
	ClientInfo   clientInfo     `json:"clientInfo"`
	RootURI      string         `json:"rootUri"`
	Folders      []folderParams `json:"workspaceFolders"`
	Options      jsontext.Value `json:"initializationOptions"`
	Capabilities jsontext.Value `json:"capabilities"`
}

// chatFeatures are the features that only conversations have, with their options.
// Where the editor allows, they are registered for those documents alone, so
// that they take nothing from the user's other servers.
func chatFeatures() map[string]map[string]any {
	return map[string]map[string]any{
		"completion": {"triggerCharacters": []string{"@", "/"}}, "documentSymbol": {}, "documentLink": {},
	}
}

func (s *server) initialize(p initializeParams) any {
	var can capabilities
	_ = json.Unmarshal(p.Capabilities, &can) // what cannot be read is not supported
	s.initialized, s.profile, s.encoding = true, newProfile(p.ClientInfo, can), chooseEncoding(can.General.PositionEncodings)
	if len(p.Folders) == 0 && p.RootURI != "" {
		p.Folders = []folderParams{{p.RootURI}}
	}
	s.engine.Documents.SetFolders(s.uris.changeFolders(withoutFiles(p.Folders), nil))
	s.engine.Settings.SetInit(p.Options)

	commands := xslices.Map(actions.Commands(), func(name string) string { return Name + "." + name })
	// A map encodes without building encoders for the protocol's large types, which would slow the start.
	offered := map[string]any{
		"positionEncoding":       string(s.encoding),
		"textDocumentSync":       map[string]any{"openClose": true, "change": int(protocol.TextDocumentSyncKindIncremental), "save": true},
		"codeActionProvider":     map[string]any{"codeActionKinds": []string{string(protocol.CodeActionKindQuickFix), string(protocol.CodeActionKindRefactorRewrite)}},
		"executeCommandProvider": map[string]any{"commands": commands},
		"workspace":              map[string]any{"workspaceFolders": map[string]any{"supported": true, "changeNotifications": true}},
	}
	if !s.listsLenses {
		offered["codeLensProvider"] = map[string]any{}
	}
	offered["hoverProvider"] = !s.takes("marks") // which shows the same in place
	for feature, options := range chatFeatures() {
		if !s.registers[feature] {
			offered[feature+"Provider"] = options
		}
	}
	if !s.inline {
		s.engine.Suggestions.Follow(s.announce)
	} else if !s.registers["inlineCompletion"] {
		offered["inlineCompletionProvider"] = true
	}
	return map[string]any{"capabilities": offered, "serverInfo": map[string]any{"name": Name, "version": s.version}}
}

func (s *server) register() {
	s.engine.Suggestions.SettingsChanged()
	var params protocol.RegistrationParams
	for feature, options := range chatFeatures() {
		if !s.registers[feature] {
			continue
		}
		options["documentSelector"] = []map[string]string{{"pattern": "**/*" + chat.Suffix}}
		params.Registrations = append(params.Registrations, protocol.Registration{ID: feature, Method: "textDocument/" + feature, RegisterOptions: raw(options)})
	}
	if params.Registrations != nil {
		_ = s.call(s.ctx, protocol.MethodClientRegisterCapability, params, nil) // conversations work without them
	}
}

type configurationParams struct {
	Settings jsontext.Value `json:"settings"`
}

func (s *server) didChangeConfiguration(p configurationParams) {
	var sections map[string]jsontext.Value
	if json.Unmarshal(p.Settings, &sections) == nil && sections[Name] != nil {
		s.engine.Settings.SetEditor(sections[Name])
		safe.Go(s.engine.Reload)
	} else {
		safe.Go(s.pullSettings)
	}
}

func (s *server) pullSettings() {
	var sections []jsontext.Value
	params := protocol.ConfigurationParams{Items: []protocol.ConfigurationItem{{Section: new(Name)}}}
	if s.settings && s.call(s.ctx, protocol.MethodWorkspaceConfiguration, params, &sections) == nil && len(sections) == 1 {
		s.engine.Settings.SetEditor(sections[0])
		s.engine.Reload()
	}
}

type foldersParams struct {
	Event struct {
		Added   []folderParams `json:"added"`
		Removed []folderParams `json:"removed"`
	} `json:"event"`
}

func (s *server) didChangeFolders(p foldersParams) {
	s.engine.Documents.SetFolders(s.uris.changeFolders(withoutFiles(p.Event.Added), p.Event.Removed))
}

// withoutFiles returns the real folders. Zed calls each file outside its projects one too.
func withoutFiles(folders []folderParams) []folderParams {
	return slices.DeleteFunc(folders, func(f folderParams) bool {
		info, err := os.Stat(pathOf(f.URI))
		return err == nil && !info.IsDir()
	})
}
