// Conversations as structured updates, as docs/protocol.md describes them.
// This file imports nothing, so that a webview can use it too.

export const methods = {
  /** Notification from the server: an `Update`. */
  update: "opencode-lsp/conversation",
  /** Request: `TranscriptParams`. The answer is whether an `Update` with `reset` is coming. */
  transcript: "opencode-lsp/transcript",
  /** Request: `CompleteParams`, answered with `Completion[]`. */
  complete: "opencode-lsp/complete",
  /** Request: `SessionsParams`, answered with `Session[]`. */
  sessions: "opencode-lsp/sessions",
  /** Request: `AttachParams`, answered with a mention for the message. */
  attach: "opencode-lsp/attach",
} as const;

/** Something that the user can do. Pass `command` and `arguments` to `workspace/executeCommand`. */
export interface Offer {
  title: string;
  /** Such as `opencode-lsp.cancel`. */
  command: string;
  arguments: [Record<string, unknown>];
}

/** What has changed in one conversation. Apply the fields in this order. */
export interface Update {
  id: string;
  /** Forget its items first. `header` is then there too. */
  reset?: boolean;
  /** Replaces the header. */
  header?: Header;
  /** The ids of items that are gone. */
  remove?: string[];
  /** Each replaces the item with its id, or else goes last among those with its `parent`. */
  items?: Item[];
  append?: Addition[];
  /** Replaces what waits below the transcript: questions, then queued messages. */
  waiting?: Item[];
  /** Text to add to this conversation's input box, on a line of its own after what is there. */
  insert?: string;
  /** Bring it into view: with the keyboard in its input box, or leaving the keyboard where it is. Comes with `reset`. */
  show?: "focus" | "beside";
  /** It has been deleted. */
  closed?: boolean;
}

export interface Header {
  title: string;
  /** `waiting` is for the user's answer. */
  state: "idle" | "running" | "waiting";
  /** What the running turn is doing, such as "reading cart.go". */
  activity?: string;
  /** The code that it is about, such as "Total in cart.go". Its command shows that. */
  target?: Offer;
  /** Each title is the value in force, and each command lets the user pick another for this conversation. */
  model: Offer;
  agent: Offer;
  mode: Offer;
  /** Such as "all tools" or "can read and search". */
  tools: string;
  /** In dollars. */
  cost: number;
  /** In tokens; 0 if unknown. */
  context: number;
  contextLimit: number;
  /**
   * The ways to send the input box, the usual one first: Send, Steer, Queue, Send as the answer, Send to the agent.
   * Add the box's text to the argument as `text`, and empty the box. A refused message comes back in `insert`.
   */
  send: Offer[];
  /** What else applies now and should stay in sight: Stop, Continue, Retry, Sign in. */
  offers?: Offer[];
  /** For a menu: Rename, Export, Delete and so on. */
  more?: Offer[];
  /** Speech is on its way into a message. The offers stop and cancel that. */
  dictation?: { state: "recording" | "transcribing"; offers: Offer[] };
}

export type ItemKind =
  | "user" // `text` begins a turn; Fork is among its offers
  | "steer" // `text` was added to a running turn
  | "text" // `text` is the model's Markdown
  | "reasoning" // `text` is too; fold it
  | "plan" // `text` is the to-do list, as Markdown
  | "tool" // `title`, `state`, and its output in `detail`
  | "subagent" // `title`, `state`, `detail`; other items name it as their `parent`
  | "notice" // `text`, such as "Retrying after a rate limit."
  | "outcome" // `text` says how a turn ended, with `files` and `offers`
  | "error" // the same, of a turn that failed
  | "question" // `text`, with its options as `offers`; a permission too, whose `detail` is the part of `text` that is a command
  | "queued"; // `text`, with Withdraw among its offers

/** Only the `text` of text, reasoning and plan is Markdown. It is as the model wrote it: show its HTML as text, and fetch nothing. */
export interface Item {
  id: string;
  /** Skip a kind that you do not know. */
  kind: ItemKind;
  parent?: string;
  text?: string;
  title?: string;
  /** `rejected` never ran, as the user or their rules said no. `stopped` was cut short. */
  state?: "running" | "done" | "failed" | "rejected" | "stopped";
  detail?: string;
  offers?: Offer[];
  files?: ChangedFile[];
  blocks?: Block[];
  /** Each title is a `path:line` in `text`, or a path that is inline code there, whose file exists, and its command opens that. */
  links?: Offer[];
}

/** More for the end of an item's `text`, `blocks` and `links`. */
export type Addition = Pick<Item, "id" | "text" | "blocks" | "links">;

/** A fenced block that can be applied. Other blocks are not listed. */
export interface Block {
  /** The line of its opening fence in the item's `text`, counted from 0. */
  line: number;
  apply: Offer;
}

export interface ChangedFile {
  /** Relative to the workspace. */
  name: string;
  added: number;
  removed: number;
  open: Offer;
}

export interface TranscriptParams {
  id: string;
}

export interface CompleteParams {
  /** Left out before there is a conversation. */
  id?: string;
  text: string;
  /** In UTF-16 code units, as `start` and `end` are. */
  offset: number;
}

/** `label` replaces the text from `start` to `end`. The list is filtered and in order. */
export interface Completion {
  label: string;
  detail: string;
  start: number;
  end: number;
}

/** A file or a folder, or else an image's name and its bytes in base64. */
export type AttachParams = { id?: string } & ({ uri: string } | { name: string; data: string });

export interface SessionsParams {
  /** Words that must all be in the title. */
  query?: string;
  /** A file or folder of the workspace; without it, the one last used. */
  uri?: string;
}

export interface Session {
  /** Of its conversation. */
  id: string;
  title: string;
  /** RFC 3339. */
  updated: string;
  cost: number;
  running: boolean;
  open: Offer;
  /** Rename and Delete. The server asks for the name, and whether to delete. */
  offers: Offer[];
}
