package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

func (c *client) Sessions(ctx context.Context, dir string) ([]Session, error) {
	return with(ctx, c, nil, func(ctx context.Context, l *link) ([]Session, error) {
		infos, err := l.server.sessions(ctx, dir)
		sessions := make([]Session, len(infos))
		for i, info := range infos {
			sessions[i] = info.Session
			sessions[i].Quick = isQuick(info.rules)
		}
		slices.SortStableFunc(sessions, func(a, b Session) int { return b.Updated.Compare(a.Updated) })
		return sessions, err
	})
}

func (c *client) History(ctx context.Context, dir, session string) ([]Message, error) {
	return with(ctx, c, nil, func(ctx context.Context, l *link) ([]Message, error) {
		cat, err := l.catalog(ctx, dir)
		if err != nil {
			return nil, err
		}
		rest, err := l.server.history(ctx, place{dir, session})
		var messages []Message
		for len(rest) > 0 {
			n := 1
			for !rest[0].User && n < len(rest) && !rest[n].User {
				n++
			}
			messages, rest = append(messages, joinSteps(cat, rest[:n])), rest[n:]
		}
		return messages, err
	})
}

// joinSteps makes one message of the steps of a reply.
func joinSteps(cat *catalog, steps []stored) Message {
	joined := Message{User: steps[0].User}
	var texts, thoughts []string
	for _, step := range steps {
		texts, thoughts = append(texts, step.Text), append(thoughts, step.Reasoning)
		joined.Tools = append(joined.Tools, step.Tools...)
		model, _ := cat.model(step.model)
		sum := joined.Usage
		joined.Usage = Usage{sum.Cost + step.Usage.Cost, sum.Steps + step.Usage.Steps, cmp.Or(step.Usage.Context, sum.Context), model.ContextLimit}
	}
	joined.Text, joined.Reasoning = paragraphs(texts), paragraphs(thoughts)
	return joined
}

func paragraphs(texts []string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// add puts one part of a stored step into its message.
func (s *stored) add(kind, text string, tool Event) {
	switch kind {
	case "text":
		s.Text += text
	case "reasoning":
		s.Reasoning += text
	case "tool":
		s.Tools = append(s.Tools, tool)
	}
}

func (c *client) HandOver(ctx context.Context, dir, session string) ([]string, error) {
	return with(ctx, c, nil, func(ctx context.Context, l *link) ([]string, error) {
		// Owning it keeps a run of ours from being handed OpenCode's own tools.
		r, at := l.newRun(ctx, Request{Dir: dir, Session: session}), place{dir, session}
		r.summary = true
		defer r.close()
		if err := r.takeOver(ctx, at); err != nil {
			return nil, err
		}
		info, err := l.server.session(ctx, at)
		if err == nil {
			err = l.server.setRules(ctx, at, ownRules(info.rules))
		}
		if err != nil {
			return nil, err
		}
		url := ""
		if c.opts.URL != "" {
			url = l.info.URL
		}
		return append([]string{cmp.Or(l.info.Path, "opencode")}, l.server.terminal(at, url)...), nil
	})
}
