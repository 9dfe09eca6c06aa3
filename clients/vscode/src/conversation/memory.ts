import type * as vscode from "vscode";

const maxUnsent = 20;

interface Stored {
  id?: string;
  /** By conversation, the latest last. The id is "" before there is a conversation. */
  unsent: [id: string, text: string][];
}

/** What outlives a reload of the window: which conversation is in view, and the messages that were not sent. */
export class Memory {
  private readonly stored: Stored;

  constructor(private readonly state: vscode.Memento) {
    this.stored = state.get<Stored>("conversation", { unsent: [] });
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

  private save(): void {
    void this.state.update("conversation", this.stored);
  }
}
