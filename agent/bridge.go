package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// errStranger is for the model of a session that sees tools meant for a task.
var errStranger = errors.New("This tool belongs to a task in the user's editor, not to this session. Use your other tools.")

func (c *client) Bridge(ctx context.Context, dir string, tools []Tool) error {
	c.mu.Lock()
	_, had := c.bridges[dir]
	delete(c.bridges, dir)
	c.mu.Unlock()
	if !had && len(tools) == 0 {
		return nil
	}
	return c.do(ctx, func(ctx context.Context, l *link) error {
		name := c.offerName(dir, tools, bridgeSlot)
		l.withdraw(ctx, func(o *offer) bool { return o.bridge && o.dir == dir && o.name != name })
		if len(tools) == 0 {
			return nil
		}
		if !l.namesCallers {
			return errors.New("The bridge needs OpenCode 2; install it with `npm install -g @opencode/cli`.")
		}
		c.mu.Lock()
		c.bridges[dir] = tools
		c.mu.Unlock()
		_, err := l.catalog(ctx, dir) // until then the workspace may still be loading
		if err == nil {
			_, err = l.offer(ctx, dir, tools, nil)
		}
		return err
	})
}

func (c *client) bridged() map[string][]Tool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.bridges)
}

// restoreBridges offers them again after a restart or a reload.
func (l *link) restoreBridges(ctx context.Context) {
	for dir, tools := range l.client.bridged() {
		if _, err := l.catalog(ctx, dir); err == nil && l.namesCallers {
			_, _ = l.offer(ctx, dir, tools, nil) // nobody is waiting to be told
		}
	}
}

// route gives a call to the run that its session belongs to, or else to the bridge.
func (l *link) route(ctx context.Context, o *offer, c call) (string, error) {
	r, lineage, err := l.caller(ctx, o, c.session)
	switch {
	case err != nil:
		return "", errStranger
	case r != nil && r.offer == o:
		return r.call(ctx, c)
	}
	tool, ok := findTool(l.client.bridged()[o.dir], c.tool)
	if r != nil || !ok {
		return "", errStranger
	}
	rules, err := l.rules(ctx, o.dir, lineage)
	if err != nil {
		return "", err
	}
	if len(lineage) > 1 {
		ctx = WithSubagent(ctx, lineage[0].Agent)
	}
	return tool.Call(ctx, rules, c.arguments)
}

// caller returns a session's run or, if it has none, the session and its ancestors.
func (l *link) caller(ctx context.Context, o *offer, session string) (*run, []sessionInfo, error) {
	if !l.namesCallers {
		l.mu.Lock()
		defer l.mu.Unlock()
		for r := range o.runs {
			if slices.Contains(slices.Collect(maps.Values(l.owners)), r) {
				return r, nil, nil // the only one, which checks that it made this call
			}
		}
		return nil, nil, errStranger
	}
	// A new subagent's call can overtake the event that announces it, so parents are asked for.
	for lineage := []sessionInfo(nil); session != ""; {
		if r := l.owner(session); r != nil {
			return r, nil, nil
		}
		info, err := l.server.session(ctx, place{o.dir, session})
		if lineage = append(lineage, info); err != nil || info.parent == "" {
			return nil, lineage, err
		}
		session = info.parent
	}
	return nil, nil, errStranger
}

func findTool(tools []Tool, name string) (Tool, bool) {
	i := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		return Tool{}, false
	}
	return tools[i], true
}
