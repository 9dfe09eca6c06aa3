package langserver

import (
	"context"
	"encoding/json"
	"errors"

	"go.lsp.dev/uri"
)

// published is the latest diagnostics that a server has sent of a file.
type published struct {
	Version     *int
	Diagnostics []diagnostic
}

type diagnostic struct {
	Range    wireRange `json:"range"`
	Severity int       `json:"severity"`
	Code     any       `json:"code"`
	Message  string    `json:"message"`
}

type report struct {
	Kind  string       `json:"kind"`
	Items []diagnostic `json:"items"`
}

var errUnversioned = errors.New("the language server does not say which text its diagnostics are of")

// diagnose gets a file's diagnostics in whichever way shows that they are of the present view.
func (s *Server) diagnose(ctx context.Context, r Request, result *json.RawMessage) error {
	var items []diagnostic
	var pulls bool
	err := s.await(ctx, func(n *news) bool { pulls = n.pulls; return true })
	if s.tsserver {
		items, err = s.askTSServer(ctx, r.Path)
	} else if !pulls {
		items, pulls, err = s.awaitPublished(ctx, r.Path)
	}
	if err != nil {
		return err
	} else if pulls && !s.tsserver {
		return s.call(ctx, r.Method, r.Params(string(uri.File(r.Path))), result)
	}
	*result, err = json.Marshal(report{"full", items})
	return err
}

// awaitPublished opens a file anew, since a server need not publish again for a change in another. It gives up if the server offers to be asked.
func (s *Server) awaitPublished(ctx context.Context, path string) (items []diagnostic, pulls bool, err error) {
	content, open := s.shown[path]
	if !open {
		return nil, false, errUnversioned
	}
	s.hear(func(n *news) { delete(n.published, path) })
	if err := errors.Join(s.close(path), s.send(path, content.text)); err != nil {
		return nil, false, err
	}
	var last published
	err = s.await(ctx, func(n *news) bool {
		last, pulls = n.published[path], n.pulls
		return pulls || last.Version != nil && *last.Version == s.version || last.Version == nil && len(last.Diagnostics) > 0
	})
	if err == nil && !pulls && last.Version == nil {
		err = errUnversioned
	}
	return last.Diagnostics, pulls, err
}

func (s *Server) askTSServer(ctx context.Context, path string) (items []diagnostic, err error) {
	type place struct{ Line, Offset int } // both counted from 1
	for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		var response struct {
			Success bool
			Body    []struct {
				Start, End     place
				Text, Category string
				Code           int
			}
		}
		params := object{"command": "typescript.tsserverRequest", "arguments": []any{command, object{"file": uri.File(path)}}}
		if err := s.call(ctx, "workspace/executeCommand", params, &response); err != nil {
			return nil, err
		} else if !response.Success {
			return nil, errors.New("tsserver gave no diagnostics")
		}
		for _, d := range response.Body {
			if d.Category == "error" {
				items = append(items, diagnostic{wireRange{position{d.Start.Line - 1, d.Start.Offset - 1}, position{d.End.Line - 1, d.End.Offset - 1}}, severityError, d.Code, d.Text})
			}
		}
	}
	return items, nil
}
