package editor

// Conversations is a user's side that may draw conversations itself, in place of their documents.
type Conversations interface {
	// DrawsConversations reports whether it does. It does not block.
	DrawsConversations() bool
	// Conversation passes on what has changed in one.
	Conversation(Update)
}

// An Update is what has changed in a conversation. docs/protocol.md describes the fields of the types here.
type Update struct {
	ID      string     `json:"id"`
	Reset   bool       `json:"reset,omitzero"`
	Header  *Header    `json:"header,omitzero"`
	Remove  []string   `json:"remove,omitempty"`
	Items   []Item     `json:"items,omitempty"`
	Append  []Addition `json:"append,omitempty"`
	Waiting *[]Item    `json:"waiting,omitzero"`
	Insert  string     `json:"insert,omitempty"`
	Show    string     `json:"show,omitempty"`
	Closed  bool       `json:"closed,omitzero"`
}

// The values of Update.Show.
const (
	ShowFocused = "focus"
	ShowBeside  = "beside"
)

// A Header is what stays in sight of a conversation.
type Header struct {
	Title        string  `json:"title"`
	State        string  `json:"state"`
	Activity     string  `json:"activity,omitempty"`
	Target       *Offer  `json:"target,omitzero"`
	Model        Offer   `json:"model"`
	Agent        Offer   `json:"agent"`
	Mode         Offer   `json:"mode"`
	Tools        string  `json:"tools"`
	Cost         float64 `json:"cost"`
	Context      int     `json:"context"`
	ContextLimit int     `json:"contextLimit"`
	Send         []Offer `json:"send"`
	Offers       []Offer `json:"offers,omitempty"`
	More         []Offer `json:"more,omitempty"`

	Dictation *Dictation `json:"dictation,omitzero"`
}

// A Dictation is speech on its way into a message.
type Dictation struct {
	State  string  `json:"state"`
	Offers []Offer `json:"offers"`
}

// The values of Dictation.State.
const (
	StateRecording    = "recording"
	StateTranscribing = "transcribing"
)

// The values of Header.State, and with those below of Item.State.
const (
	StateIdle    = "idle"
	StateRunning = "running"
	StateWaiting = "waiting"
)

// How a tool's call has ended.
const (
	StateDone     = "done"
	StateFailed   = "failed"
	StateRejected = "rejected"
	StateStopped  = "stopped"
)

// The kinds of Item.
const (
	ItemUser      = "user"
	ItemSteer     = "steer"
	ItemText      = "text"
	ItemReasoning = "reasoning"
	ItemPlan      = "plan"
	ItemTool      = "tool"
	ItemSubagent  = "subagent"
	ItemNotice    = "notice"
	ItemOutcome   = "outcome"
	ItemError     = "error"
	ItemQuestion  = "question"
	ItemQueued    = "queued"
)

// An Item is one thing that was said or done.
type Item struct {
	Addition
	Kind    string        `json:"kind"`
	Parent  string        `json:"parent,omitempty"`
	Title   string        `json:"title,omitempty"`
	Subject string        `json:"-"` // the path or the command that Title ends with
	State   string        `json:"state,omitempty"`
	Detail  string        `json:"detail,omitempty"`
	Offers  []Offer       `json:"offers,omitempty"`
	Files   []ChangedFile `json:"files,omitempty"`
}

// An Addition is the parts of an item that grow, or more of them.
type Addition struct {
	ID     string  `json:"id"`
	Text   string  `json:"text,omitempty"`
	Blocks []Block `json:"blocks,omitempty"`
	Links  []Offer `json:"links,omitempty"`
}

// A Block is a fenced block that can be applied.
type Block struct {
	Line  int   `json:"line"`
	Apply Offer `json:"apply"`
}

// A ChangedFile is one that a turn has changed, or proposes to.
type ChangedFile struct {
	Name    string `json:"name"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Open    Offer  `json:"open"`
}
