import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as vscode from "vscode";

const maxUnsent = 20;

interface Stored {
  id?: string;
  /** By conversation, the latest last. The id is "" before there is a conversation. */
  unsent: [id: string, text: string][];
}

function read(path: string): Stored {
  try {
    const { id, unsent } = JSON.parse(readFileSync(path, "utf8")) as Stored;
    return { id, unsent: [...new Map(unsent)] };
  } catch {
    return { unsent: [] };
  }
}

/**
 * What outlives a reload of the window: which conversation is in view, and the messages that were not sent.
 * It is a file for each workspace, since a browser's reload loses the last seconds of VS Code's own workspace state.
 */
export class Memory {
  private readonly path: string;
  private readonly stored: Stored;
  private writing = Promise.resolve();
  private unsaved = false;

  constructor(storage: vscode.Uri) {
    const workspace = vscode.workspace.workspaceFile ?? vscode.workspace.workspaceFolders?.[0]?.uri;
    this.path = join(storage.fsPath, `${createHash("sha256").update(workspace?.path ?? "").digest("hex").slice(0, 16)}.json`);
    this.stored = read(this.path);
  }

  get id(): string | undefined {
    return this.stored.id;
  }

  set id(id: string | undefined) {
    this.stored.id = id;
    this.save();
  }

  unsent(id = ""): string {
    return this.stored.unsent.find(([of]) => of === id)?.[1] ?? "";
  }

  setUnsent(id: string | undefined, text: string): void {
    const others = this.stored.unsent.filter(([of]) => of !== (id ?? ""));
    if (text !== "") others.push([id ?? "", text]);
    this.stored.unsent = others.slice(-maxUnsent);
    this.save();
  }

  // Keys that come during a write share the next one. After a failure, the text is still in the box.
  private save(): void {
    if (this.unsaved) return;
    this.unsaved = true;
    this.writing = this.writing.then(() => this.write()).catch(() => undefined);
  }

  private async write(): Promise<void> {
    const temporary = `${this.path}.${process.pid}`;
    this.unsaved = false;
    await mkdir(dirname(this.path), { recursive: true });
    await writeFile(temporary, JSON.stringify(this.stored), { mode: 0o600 });
    await rename(temporary, this.path);
  }
}
