// Package command has the arguments of everything that a user can ask for, one
// struct each. It knows nothing of how a command is carried out.
//
// A struct's name, starting in lower case, is its command's. The list in
// docs/protocol.md is generated from the comments here: go test ./actions/command -update
package command

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// MaxInstruction is the size in bytes of the longest instruction or message.
const MaxInstruction = 256 << 10

// A Command is one of the structs here. Where it was given travels beside it.
type Command interface{ isCommand() }

type none struct{ marker }

type marker struct{}

func (marker) isCommand() {}

// An Action runs the built-in action that is its Name.
type Action struct {
	marker
	Name        string `json:"-"`
	Instruction string `json:"instruction,omitempty"`
	Comment     bool   `json:"comment,omitempty"`     // the instruction is an "ai:" comment's, and so is the target
	Finding     string `json:"finding,omitempty"`     // the one to fix
	Question    bool   `json:"question,omitempty"`    // ask the user what they want to know
	Uncommitted bool   `json:"uncommitted,omitempty"` // work on the uncommitted changes, wherever the cursor is
	Amend       bool   `json:"amend,omitempty"`       // write the message for the last commit with the staged changes
}

// Hunks names a result, one of its files, or one hunk of that. Both count from 1, and 0 means all.
type Hunks struct {
	marker
	Result string `json:"id,omitempty"`
	File   int    `json:"file,omitempty"`
	Hunk   int    `json:"hunk,omitempty"`
	View   string `json:"view,omitempty"` // the diff that the command is given in, to bring up to date
}

// A Pick chooses a setting for the action that the instruction names, or for all.
type Pick struct {
	marker
	Instruction string `json:"instruction,omitempty"`
	AskAction   bool   `json:"askAction,omitempty"` // ask the user for which action
	Retry       string `json:"retry,omitempty"`     // a failed task to run again afterwards
}

type onTask struct {
	marker
	Task string `json:"id,omitempty"`
}

type onConversation struct {
	marker
	Conversation string `json:"id,omitempty"`
}

type toConversation struct {
	marker
	Conversation string `json:"id,omitempty"`
	Instruction  string `json:"instruction,omitempty"`
}

type mending struct {
	marker
	Retry string `json:"retry,omitempty"` // a failed task to run again afterwards
}

type instructed struct {
	marker
	Instruction string `json:"instruction,omitempty"`
}

// The commands.
type (
	// Run runs the user's action, or OpenCode command (`/name`), that `id` or the instruction's first word names.
	Run struct {
		marker
		Action      string `json:"id,omitempty"`
		Instruction string `json:"instruction,omitempty"`
	}
	// More offers everything that the code action menu leaves out.
	More struct {
		marker
		Lenses bool `json:"lenses,omitempty"` // offer what the lenses on the range's line leave out instead
	}
	// Cancel stops the task at the range, or the latest.
	Cancel onTask
	// Retry runs the task at the range again, or the latest; with `agent`, a quick action gets tools.
	Retry struct {
		marker
		Task  string `json:"id,omitempty"`
		Agent bool   `json:"agent,omitempty"`
	}
	// Continue lets a task that failed, was cancelled or met a limit go on from where it stopped: the one at the range, or the latest.
	Continue struct {
		marker
		Task         string `json:"id,omitempty"`
		Conversation string `json:"conversation,omitempty"`
	}
	// Log shows the log of the task at the range, or of the latest.
	Log onTask
	// Summary shows how the task at the range ended, or the latest, with the model's closing words; and below it the tasks before.
	Summary onTask
	// Keep accepts the hunks on the range's lines, or with no range the latest task's change. Keeping a proposal applies it.
	Keep Hunks
	// Revert takes back the hunks on the range's lines, or with no range the latest task's change. Reverting a proposal discards it.
	Revert Hunks
	// Redo undoes the latest `revert`.
	Redo none
	// Diff shows the change or proposal at the range, or the latest.
	Diff Hunks
	// Changes lists the changes, proposals, comments and findings that wait for the user.
	Changes none
	// Next goes from the range to the next change, proposal, question or finding, in any file.
	Next none
	// Previous goes to the one before.
	Previous none
	// Comment attaches the instruction to the hunk at the range, or with `remove` takes that comment off.
	Comment struct {
		marker
		Result      string `json:"id,omitempty"`
		File        int    `json:"file,omitempty"`
		Hunk        int    `json:"hunk,omitempty"`
		Instruction string `json:"instruction,omitempty"`
		Remove      string `json:"remove,omitempty"`
	}
	// SendComments sends the comments on a task's change, or all comments, as one follow-up in each task's conversation.
	SendComments struct {
		marker
		Result string `json:"id,omitempty"`
	}
	// Answer answers the question at the place, or else the only one, with the instruction: an option's title or number, or free text.
	// If that could mean several, it is refused. With no instruction, asks the oldest of them again.
	Answer struct {
		marker
		Question    string `json:"id,omitempty"`
		Instruction string `json:"instruction,omitempty"`
		Option      int    `json:"option,omitempty"`  // counted from 1; where several may be chosen, it is ticked
		Done        bool   `json:"done,omitempty"`    // answer with those that are ticked
		Accept      bool   `json:"accept,omitempty"`  // say yes, such as "Allow once"
		Decline     bool   `json:"decline,omitempty"` // give no answer
	}
	// Dismiss removes the findings, failures and summaries at the range, or all of them.
	Dismiss struct {
		marker
		Mark string `json:"id,omitempty"`
	}
	// Model picks the model from OpenCode's list. With an action's name as the instruction, the pick is for that action alone.
	Model Pick
	// PickAgent picks OpenCode's agent in the same way.
	PickAgent Pick
	// Variant picks the model's variant in the same way.
	Variant Pick
	// Install shows the command that installs OpenCode, and runs it if the user agrees.
	Install mending
	// SignIn connects a provider through OpenCode, which keeps the credential.
	SignIn mending
	// Permissions lists what is always allowed in the workspace, to revoke it.
	Permissions none
	// Chat opens the latest conversation; with an instruction, sends that as a follow-up.
	Chat toConversation
	// NewChat opens an empty conversation.
	NewChat instructed
	// FileChat opens the file's running conversation.
	FileChat instructed
	// AddToChat adds the selection, or the diagnostics, to the message being written.
	// With the instruction `terminal`, or with no conversation open, it goes to the OpenCode terminal that follows the editor, if one does.
	AddToChat struct {
		marker
		Conversation string `json:"id,omitempty"`
		Instruction  string `json:"instruction,omitempty"`
	}
	// Send sends `text` to a conversation, or starts one with it. In a conversation's document, it sends what is written below the transcript.
	Send struct {
		marker
		Conversation string `json:"id,omitempty"`
		Text         string `json:"text,omitempty"`
		Queue        bool   `json:"queue,omitempty"` // wait for the running turn, rather than steer it
		Agent        bool   `json:"agent,omitempty"` // go on with all of the agent's tools
	}
	// Dictate starts recording, or stops it and adds the spoken words to the message being written, unsent. `cancel` drops the recording.
	Dictate onConversation
	// Withdraw takes back the last queued message of the conversation that `id` or `uri` names, or of the latest.
	Withdraw struct {
		marker
		Conversation string `json:"id,omitempty"`
		Message      string `json:"message,omitempty"` // a hash of another than the last
	}
	// RetryTurn sends that conversation's last message again.
	RetryTurn onConversation
	// Export writes that conversation to a Markdown file in the workspace.
	Export onConversation
	// HandOver readies that conversation for OpenCode's terminal UI.
	HandOver onConversation
	// Choose sets that conversation's own `model`, `agent` or `mode`, as `setting` says, to the instruction or to what the user picks.
	Choose struct {
		marker
		Conversation string `json:"id,omitempty"`
		Setting      string `json:"setting,omitempty"`
		Instruction  string `json:"instruction,omitempty"`
	}
	// Fork opens a copy of that conversation up to one of the user's messages: the one that the instruction numbers, or that they pick.
	Fork struct {
		marker
		Conversation string `json:"id,omitempty"`
		Instruction  string `json:"instruction,omitempty"`
		Turn         int64  `json:"turn,omitempty"` // when it began, in Unix milliseconds
	}
	// ApplyBlock applies the code block at the range in a conversation.
	ApplyBlock struct {
		marker
		Block        string `json:"id,omitempty"` // a hash of its code
		Conversation string `json:"conversation,omitempty"`
	}
	// Open shows the `path:line` in the instruction.
	Open toConversation
	// Sessions lists the workspace's sessions, to resume one; with an instruction, those that have its words in their titles.
	Sessions instructed
	// RenameSession makes the instruction the title of the conversation that `id` or `uri` names, or of one that the user picks.
	RenameSession toConversation
	// DeleteSession deletes such a conversation from OpenCode's history, if the user agrees.
	DeleteSession onConversation
	// Suggestions turns suggestions on or off in the user's settings, or sets them to the instruction: `off`, `manual` or `auto`.
	Suggestions instructed
	// Suggest has the next `textDocument/completion` wait for a suggestion, in an editor with no inline completion.
	Suggest none
	// NextEdit goes to the edit that follows from the user's latest one, or makes it if the range is there. With `drop`, it withdraws that offer.
	NextEdit struct {
		marker
		Take string `json:"take,omitempty"` // the offer to take, wherever the cursor is
		Drop bool   `json:"drop,omitempty"`
	}
	// Status shows tasks, spend, usage and MCP servers.
	Status none
	// Mcp manages MCP servers from a menu, or as the instruction says: `add NAME COMMAND`, `add NAME URL`,
	// or one of `connect`, `disconnect`, `signin`, `enable`, `disable` and `remove` with a name.
	Mcp instructed
)

// All returns every command but Action, without arguments.
func All() []Command {
	return []Command{
		Run{}, More{}, Cancel{}, Retry{}, Continue{}, Log{}, Summary{},
		Keep{}, Revert{}, Redo{}, Diff{}, Changes{}, Next{}, Previous{}, Comment{}, SendComments{},
		Answer{}, Dismiss{}, Model{}, PickAgent{}, Variant{},
		Install{}, SignIn{}, Permissions{},
		Chat{}, NewChat{}, FileChat{}, AddToChat{}, Send{}, Dictate{}, Withdraw{}, RetryTurn{}, Export{}, HandOver{}, Choose{}, Fork{},
		ApplyBlock{}, Open{}, Sessions{}, RenameSession{}, DeleteSession{}, Status{}, Mcp{},
		Suggestions{}, Suggest{}, NextEdit{},
	}
}

// Name returns a command's name.
func Name(c Command) string {
	if a, ok := c.(Action); ok {
		return a.Name
	}
	name := reflect.TypeOf(c).Name()
	return strings.ToLower(name[:1]) + name[1:]
}

// Decode returns the named command, with an instruction and the other fields of
// a JSON object, which may be nil. A name that no struct has is an Action's.
func Decode(name, instruction string, fields []byte) (Command, error) {
	if instruction = strings.TrimSpace(instruction); len(instruction) > MaxInstruction {
		return nil, phrase.Errorf("The instruction is longer than %d KB; shorten it.", MaxInstruction>>10)
	}
	c := xslices.Last(slices.Insert(All(), 0, Command(Action{Name: name})), func(c Command) bool { return Name(c) == name })
	arguments := reflect.New(reflect.TypeOf(c))
	arguments.Elem().Set(reflect.ValueOf(c))
	if fields != nil && json.Unmarshal(fields, arguments.Interface()) != nil {
		return nil, phrase.Errorf("The arguments of %s cannot be read.", name)
	}
	if field := arguments.Elem().FieldByName("Instruction"); field.IsValid() {
		field.SetString(instruction)
	}
	return arguments.Elem().Interface().(Command), nil
}
