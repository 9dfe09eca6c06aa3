// The messages of review, as docs/protocol.md describes them.
import type { Range } from "vscode-languageclient";

/** What a command takes, unchanged, to act on one thing. */
export type Argument = object;

export interface Mark {
  range: Range;
  kind: string;
  label: string;
  lines?: number;
  added?: string;
  removed?: string;
  argument?: Argument;
  comments?: { text: string; argument: Argument }[];
  ghost?: { position: Range["start"]; text: string };
}

export interface Marks {
  uri: string;
  version: number | null;
  marks: Mark[] | null;
}

export interface Entry {
  label: string;
  detail?: string;
  kind?: string;
  uri?: string;
  range?: Range;
  severity?: number;
  argument: Argument;
  files?: Entry[] | null;
  hunks?: Entry[] | null;
}

export interface Changes {
  show?: boolean;
  results?: Entry[] | null;
  findings?: Entry[] | null;
  comments?: Entry[] | null;
}

export interface Lines {
  line: number;
  lines: number;
}

export interface Diff {
  id: string;
  title: string;
  kind: string;
  show: boolean;
  files: { uri: string; name: string; before: string; after: string; hunks?: { before: Lines; after: Lines; argument: Argument }[] | null }[] | null;
}
