// The extension's half of the conversation view. It carries messages between the server and the
// webview, and holds no transcript: a webview that has just loaded asks the server for it again.
import * as vscode from "vscode";
import { ExecuteCommandRequest, type ExecuteCommandSignature, type LanguageClient, State } from "vscode-languageclient/node";
import { type Completion, type Item, methods, type Offer, type Session, type Update } from "../conversation-protocol";
import { codeEditor } from "../layout";
import { plain } from "../plain";
import { type Arguments, name } from "../protocol";
import { setContext } from "../review/marks";
import { loadScript } from "../webview";
import { syntaxColours } from "./colours";
import { Memory } from "./memory";
import { type FromView, type ToView, withInserted } from "./messages";

const viewId = `${name}.conversation`;

/** The file whose workspace folder a new conversation belongs to. */
const place = () => codeEditor()?.document.uri.toString();

export class ConversationView implements vscode.WebviewViewProvider {
  private readonly memory: Memory;
  private client?: LanguageClient;
  private view?: vscode.WebviewView;
  private ready = false;
  /** The list of conversations covers the one that is open. */
  private listing = false;
  private questions: Item[] = [];
  /** What the webview is to do once it has loaded. */
  private onReady?: ToView;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.memory = new Memory(context.globalStorageUri);
    context.subscriptions.push(
      vscode.window.registerWebviewViewProvider(viewId, this, { webviewOptions: { retainContextWhenHidden: true } }),
      // The keys that answer a notification do the same here, while the keyboard is in the code.
      vscode.commands.registerCommand(`${name}.answerInView`, async (number: number) => {
        const option = this.questions[0]?.offers?.[number - 1];
        if (option) await this.run(option);
      }),
    );
  }

  /** The conversation that the view holds, seen or not. */
  private get id(): string | undefined {
    return this.memory.id;
  }

  /** Whether the user can see a conversation, and so its questions. */
  shows(id: string | undefined): boolean {
    return id !== undefined && id === this.id && this.view?.visible === true && !this.listing;
  }

  listen(client: LanguageClient): void {
    this.client = client;
    client.onNotification(methods.update, (update: Update) => {
      this.update(update);
    });
    client.onDidChangeState(({ newState }) => {
      if (client !== this.client || newState === State.Starting) return;
      this.post({ type: "server", running: newState === State.Running });
      this.noteQuestions([]);
      void this.askForTranscript();
    });
  }

  /** Returns the way to the server for the commands of the palette and of keys, some of which are about the view. */
  around(next: ExecuteCommandSignature): ExecuteCommandSignature {
    return (command, args): unknown => {
      const [given = {}] = args as Arguments[];
      if (command === `${name}.addToChat` || command === `${name}.dictate`) return next(command, [{ id: this.id, ...given }]);
      if (command === `${name}.sessions`) this.activate("history");
      else if (command === `${name}.send` && !("text" in given)) this.activate("send");
      else return next(command, args);
      return undefined;
    };
  }

  /** Brings the view up with the keyboard, and has it do something. */
  private activate(type: "focus" | "send" | "history"): void {
    this.onReady = this.ready ? undefined : { type };
    void vscode.commands.executeCommand(`${viewId}.focus`).then(() => {
      this.post({ type });
    });
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.webview.onDidReceiveMessage((message: FromView) => this.receive(message));
    view.onDidChangeVisibility(() => {
      this.noteQuestions(this.questions);
    });
    view.onDidDispose(() => {
      if (this.view === view) [this.view, this.ready] = [undefined, false];
    });
    loadScript(view.webview, this.context.extensionUri, "conversation");
  }

  private post(message: ToView): void {
    if (this.ready) void this.view?.webview.postMessage(message);
  }

  private open(id: string | undefined): void {
    // What was typed before there was a conversation goes with the user.
    const early = id === undefined ? "" : this.memory.unsent();
    if (early !== "") {
      this.memory.setUnsent(undefined, "");
      this.memory.setUnsent(id, withInserted(this.memory.unsent(id), early));
    }
    this.memory.id = id;
    this.noteQuestions([]);
    this.post({ type: "open", id, unsent: this.memory.unsent(id) });
  }

  private noteQuestions(waiting: Item[]): void {
    this.questions = waiting.filter(({ kind }) => kind === "question");
    const value = this.questions.length;
    setContext("askingInView", value > 0 && this.shows(this.id));
    if (this.view) this.view.badge = value > 0 ? { value, tooltip: "OpenCode waits for your answer" } : undefined;
  }

  private update(update: Update): void {
    const { id, show, insert, header, waiting, closed } = update;
    if (show && id !== this.id) this.open(id);
    if (id === this.id && this.ready) this.post({ type: "update", update });
    else if (insert) this.memory.setUnsent(id, withInserted(this.memory.unsent(id), insert));

    if (id === this.id && waiting) this.noteQuestions(waiting);
    if (header || closed) this.post({ type: "sessionsChanged" });
    if (closed) this.memory.setUnsent(id, "");
    if (closed && id === this.id) this.open(undefined);
    if (show === "focus") this.activate("focus");
    else if (show && !this.view?.visible) void vscode.commands.executeCommand(`${viewId}.focus`, { preserveFocus: true });
  }

  private async askForTranscript(): Promise<void> {
    const { id } = this;
    if (id === undefined || !this.ready || !this.client?.isRunning()) return;
    const known = await this.request<boolean>(methods.transcript, { id }).catch(() => true);
    if (known || id !== this.id) return;
    this.memory.setUnsent(undefined, this.memory.unsent(id));
    this.memory.setUnsent(id, "");
    this.open(undefined);
  }

  private async request<T>(method: string, params: object): Promise<T> {
    if (!this.client?.needsStop()) throw new Error("OpenCode's server is not running.");
    return this.client.sendRequest<T>(method, params);
  }

  // An offer goes to the server, never to VS Code's own commands.
  private async run({ command, arguments: [given] }: Omit<Offer, "title">, more?: object): Promise<boolean> {
    return this.request(ExecuteCommandRequest.method, { command, arguments: [{ ...given, ...more }] }).then(
      () => true,
      (error: unknown) => {
        void vscode.window.showErrorMessage(plain(messageOf(error)));
        return false;
      },
    );
  }

  private async receive(message: FromView): Promise<void> {
    const { id } = this;
    switch (message.type) {
      case "ready":
        [this.ready, this.listing] = [true, false];
        this.open(id);
        this.post({ type: "server", running: this.client?.needsStop() ?? true });
        if (this.onReady) this.post(this.onReady);
        this.onReady = undefined;
        await this.askForTranscript();
        break;
      case "typed":
        this.memory.setUnsent(message.id ?? id, message.text);
        break;
      case "listing":
        this.listing = message.shown;
        this.noteQuestions(this.questions);
        break;
      case "run":
        await this.run(message.offer);
        break;
      case "send": {
        const { text, offer = { command: `${name}.send`, arguments: [{ uri: place() }] } } = message;
        if (!(await this.run(offer, { text }))) this.post({ type: "update", update: { id: id ?? "", insert: text } });
        break;
      }
      case "begin":
      case "new":
        if (message.type === "new" || (id === undefined && this.client?.isRunning())) await this.run({ command: `${name}.newChat`, arguments: [{ uri: place() }] });
        break;
      case "complete": {
        const { text, offset } = message;
        const found = await this.request<Completion[] | null>(methods.complete, { id, text, offset }).catch(() => null);
        this.post({ type: "completions", text, offset, found: found ?? [] });
        break;
      }
      case "sessions": {
        const { query } = message;
        const answer = await this.request<Session[] | null>(methods.sessions, { query, uri: place() }).then(
          (found) => ({ found: found ?? [] }),
          (error: unknown) => ({ found: [], error: messageOf(error) }),
        );
        this.post({ type: "sessions", query, ...answer });
        break;
      }
      case "menu": {
        const picked = await vscode.window.showQuickPick(message.offers.map((offer) => ({ label: plain(offer.title), offer })), { title: "This conversation" });
        if (picked) await this.run(picked.offer);
        break;
      }
      case "attach": {
        // The window knows a remote file by another scheme.
        const what = "uri" in message ? { uri: vscode.Uri.file(vscode.Uri.parse(message.uri).path).toString() } : message;
        const mention = await this.request<string>(methods.attach, { ...what, id }).catch((error: unknown) => void vscode.window.showErrorMessage(plain(messageOf(error))));
        this.post({ type: "attached", mention: mention ?? "" });
        break;
      }
      case "dictate":
        await this.run({ command: `${name}.dictate`, arguments: [id === undefined ? { uri: place() } : { id }] });
        break;
      case "copy":
        await vscode.env.clipboard.writeText(message.text);
        break;
      case "theme":
        this.post({ type: "colours", id: message.id, colours: await syntaxColours(message.id) });
        break;
      case "restart":
        await vscode.commands.executeCommand(`${name}.restart`);
    }
  }
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
