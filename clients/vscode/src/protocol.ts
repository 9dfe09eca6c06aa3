// The server's optional messages, as docs/protocol.md describes them.
import type { Diagnostic, Range } from "vscode-languageclient";

/** The server's name: its settings section, diagnostic source and command prefix. */
export const name = "opencode-lsp";

export const handled = ["ask", "page", "diff", "status", "marks", "changes", "commitBox", "servers", "follow", "debug", "conversation", "inView", "ack"] as const;

export interface Arguments {
  uri?: string;
  range?: Range;
  instruction?: string;
  question?: boolean;
  diagnostics?: Diagnostic[];
  id?: string;
}

export interface Question {
  message: string;
  options?: string[] | null;
  multiple?: boolean;
  freeText?: boolean;
  secret?: boolean;
  unprompted?: boolean;
  conversation?: string;
  task?: string;
  command?: string;
  declines?: boolean;
}

/** A conversation, and perhaps some lines of a file. */
export interface Places {
  conversation: string;
  uri?: string;
  first?: number;
  last?: number;
}

export interface CommitBox {
  uri: string;
  was?: string;
  text?: string;
}

export interface Page {
  id: string;
  title: string;
  text: string;
  replace?: boolean;
  show?: boolean;
}

export interface Status {
  running: number;
  questions: number;
  question?: string;
  proposals: number;
  activity: string;
  verdict: string;
  model: string;
  otherModels: string[];
  cost: number;
  recording?: boolean;
}

export interface ServerRequest {
  method: string;
  params: { textDocument: { uri: string }; position?: Range["start"]; query?: string; newName?: string };
  edited: boolean;
}

export interface ServerReply {
  server: string;
  result?: unknown;
  error?: string;
}
