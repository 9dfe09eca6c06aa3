package editor

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A Conversation is what the opencode-lsp/conversation updates add up to. It is replaced, never changed.
type Conversation struct {
	ID             string
	Header         Header
	Items, Waiting []ChatItem
	Input          string // all that was inserted
	Show           string // the latest
	Closed         bool
	Bytes          int // of its updates
}

// A Header is a conversation's.
type Header struct {
	Title, State, Activity     string
	Target, Model, Agent, Mode Offer
	Cost                       float64
	Context, ContextLimit      int
	Send, Offers, More         []Offer
}

// A ChatItem is one of a conversation's items.
type ChatItem struct {
	ID, Kind, Parent, Text, Title, State, Detail string
	Offers, Links                                []Offer
	Blocks                                       []struct {
		Line  int
		Apply Offer
	}
	Files []struct {
		Name           string
		Added, Removed int
		Open           Offer
	}
}

// An Offer is a command with a title, in one of the optional messages.
type Offer struct {
	Title, Command string
	Arguments      [1]map[string]any
}

// Take runs an offer, with the text of the input box if there is any.
func (e *Editor) Take(o Offer, text string) {
	argument := maps.Clone(o.Arguments[0])
	if text != "" {
		argument["text"] = text
	}
	e.Run(strings.TrimPrefix(o.Command, Name+"."), argument)
}

// conversation applies an update as the protocol says. The lock must be held.
func (e *Editor) conversation(m message) {
	u := decode[struct {
		ID, Insert, Show string
		Reset, Closed    bool
		Header           *Header
		Remove           []string
		Items, Append    []ChatItem
		Waiting          json.RawMessage
	}](e, m)
	c := e.state.Conversations[u.ID]
	if u.Show != "" && !u.Reset || u.Reset && u.Header == nil {
		e.fault("an update that shows a conversation must hold all of it")
	}
	if c.ID, c.Closed, c.Bytes, c.Input = u.ID, u.Closed, c.Bytes+len(m.Params), c.Input+u.Insert; u.Show != "" {
		c.Show, e.state.InView = u.Show, u.ID
	}
	if u.Header != nil {
		c.Header = *u.Header
	}
	c.Items = slices.DeleteFunc(slices.Clone(c.Items), func(item ChatItem) bool { return u.Reset || slices.Contains(u.Remove, item.ID) })
	index := func(id string) int {
		return slices.IndexFunc(c.Items, func(item ChatItem) bool { return item.ID == id })
	}
	for _, item := range u.Items {
		if item.Parent != "" && index(item.Parent) < 0 {
			e.fault("the item %s has no parent", item.ID)
		}
		if i := index(item.ID); i >= 0 {
			c.Items[i] = item
		} else {
			c.Items = append(c.Items, item)
		}
	}
	for _, more := range u.Append {
		if index(more.ID) < 0 {
			e.fault("there is no item %s to append to", more.ID)
			continue
		}
		item := &c.Items[index(more.ID)]
		item.Text, item.Blocks, item.Links = item.Text+more.Text, slices.Concat(item.Blocks, more.Blocks), slices.Concat(item.Links, more.Links)
	}
	if u.Waiting != nil {
		c.Waiting = decode[struct{ Waiting []ChatItem }](e, m).Waiting
	}
	all := map[string]Conversation{}
	maps.Copy(all, e.state.Conversations)
	all[u.ID], e.state.Conversations = c, all
}
