package opencode

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/xslices"
)

// Search implements agent.SessionEditor.
func (c *Client) Search(ctx context.Context, dir string, words []string) (sessions []agent.Session, err error) {
	// OpenCode looks for one string, and ignores case only in ASCII.
	longest := ""
	for _, word := range words {
		if len(word) > len(longest) && len(word) == len([]rune(word)) {
			longest = word
		}
	}
	err = c.do(ctx, func(ctx context.Context, conn *connection) error {
		infos, err := conn.protocol.sessions(ctx, dir, longest)
		infos = slices.DeleteFunc(infos, func(info sessionInfo) bool {
			title := strings.ToLower(info.Title)
			return info.Title == coldTitle || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(title, strings.ToLower(word)) })
		})
		sessions = xslices.Map(infos, func(info sessionInfo) agent.Session { return info.Session })
		return err
	})
	slices.SortStableFunc(sessions, func(a, b agent.Session) int { return b.Updated.Compare(a.Updated) })
	return sessions, err
}

// Rename implements agent.SessionEditor.
func (c *Client) Rename(ctx context.Context, dir, session, title string) error {
	return c.do(ctx, func(ctx context.Context, conn *connection) error {
		return conn.api.call(ctx, http.MethodPatch, conn.protocol.address(sessionRef{dir, session}), object{"title": title}, nil)
	})
}

// Delete implements agent.SessionEditor. Owning the session keeps it from going while it runs, here or in the terminal.
func (c *Client) Delete(ctx context.Context, dir, session string) error {
	ref := sessionRef{dir, session}
	err := c.withSession(ctx, ref, func(ctx context.Context, r *run, _ sessionInfo) error {
		return r.conn.api.call(ctx, http.MethodDelete, r.conn.protocol.address(ref), nil, nil)
	})
	if errors.Is(err, errNotFound) {
		return nil
	}
	return err
}

// Fork implements agent.SessionEditor.
func (c *Client) Fork(ctx context.Context, dir, session, title string, before time.Time) (string, error) {
	return inWorkspace(ctx, c, dir, func(ctx context.Context, conn *connection, _ *catalog) (string, error) {
		from := sessionRef{dir, session}
		info, err := conn.protocol.session(ctx, from)
		if err != nil {
			return "", err
		}
		history, err := conn.protocol.history(ctx, from)
		if err != nil {
			return "", err
		}
		cut, _ := xslices.First(history, func(m storedMessage) bool { return m.User && m.Time.UnixMilli() >= before.UnixMilli() })
		fork, err := conn.protocol.fork(ctx, from, cut.id)
		if err != nil {
			return "", err
		}
		// Not every version copies a session's rules, and the fork must be allowed no more than its source.
		ref := sessionRef{dir, fork}
		if err := conn.protocol.setRules(ctx, ref, info.rules); err != nil {
			_ = conn.api.call(ctx, http.MethodDelete, conn.protocol.address(ref), nil, nil) // the first error says why
			return "", err
		}
		return fork, conn.api.call(ctx, http.MethodPatch, conn.protocol.address(ref), object{"title": title}, nil)
	})
}

func (v v1) address(ref sessionRef) string { return v.sessionPath(ref, "") }
func (v v2) address(ref sessionRef) string { return v.sessionPath(ref) }

func searchQuery(search string) string {
	if search == "" {
		return ""
	}
	return "&search=" + url.QueryEscape(search)
}

// optional returns a body with one field, or with none if its value is "".
func optional(field, value string) object {
	if value == "" {
		return object{}
	}
	return object{field: value}
}

func (v v1) fork(ctx context.Context, ref sessionRef, before string) (string, error) {
	var created struct{ ID string }
	err := v.post(ctx, v.sessionPath(ref, "/fork"), optional("messageID", before), &created)
	return created.ID, err
}

func (v v2) fork(ctx context.Context, ref sessionRef, before string) (string, error) {
	var created data[struct{ ID string }]
	err := v.post(ctx, v.sessionPath(ref)+"/fork", optional("before", before), &created)
	return created.Data.ID, err
}
