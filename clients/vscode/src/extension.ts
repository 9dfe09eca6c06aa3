import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient, RevealOutputChannelOn, State } from "vscode-languageclient/node";
import { ask } from "./ask";
import { execute, shortcuts } from "./commands";
import { commitBox } from "./commit";
import { ConversationView } from "./conversation";
import { debugSessions } from "./debug";
import { schemes, showDocument, showsLines } from "./layout";
import { follow } from "./follow";
import { pages } from "./pages";
import { plainMessages } from "./plain";
import { handled, name, type Places, type Question, type Status } from "./protocol";
import { review } from "./review";
import { servers } from "./servers";
import { serverPath, settings } from "./settings";
import { idle, statusBar } from "./status";
import { type Suggestions, suggestionSign } from "./suggestions";
import { terminalCommands } from "./terminal";

let running: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("OpenCode LSP", { log: true });
  const showPage = pages(context);
  const { showStatus, acknowledge } = statusBar(context);
  const showSuggestions = suggestionSign(context);
  const changes = review(context);
  const view = new ConversationView(context);
  const askServers = servers(context);
  const askDebugger = debugSessions(context);
  const askTerminal = terminalCommands(context);

  async function restart(): Promise<void> {
    await deactivate();
    const client = (running = newClient(context, output, view, askTerminal ? [...handled, "terminal"] : handled));
    // A question that the view shows is answered there.
    client.onRequest(`${name}/ask`, (question: Question, token: vscode.CancellationToken) => (question.unprompted && view.shows(question.conversation) ? null : ask(question, token)));
    client.onRequest(`${name}/inView`, (places: Places) => ({ conversation: view.shows(places.conversation), code: showsLines(places) }));
    client.onNotification(`${name}/ack`, acknowledge);
    client.onRequest(`${name}/commitBox`, commitBox);
    client.onRequest(`${name}/servers`, askServers);
    client.onRequest(`${name}/debug`, askDebugger);
    if (askTerminal) client.onRequest(`${name}/terminal`, askTerminal);
    client.onNotification(`${name}/page`, showPage);
    client.onNotification(`${name}/status`, (status: Status & { suggestions: Suggestions }) => {
      showStatus(status);
      showSuggestions(status.suggestions);
    });
    follow(client);
    changes.listen(client);
    view.listen(client);
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Running) {
        showStatus(idle);
      } else if (newState !== State.Starting) {
        showStatus("stopped");
        showSuggestions();
        changes.clear();
      }
    });
    // The client tells the user why it could not start.
    await client.start().catch(() => {
      showStatus("stopped");
    });
  }

  context.subscriptions.push(
    output,
    ...shortcuts(),
    vscode.commands.registerCommand(`${name}.restart`, restart),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      // A client that is still starting sends it once it has.
      if (!change.affectsConfiguration(name) || !running?.needsStop()) return;
      await running.sendNotification(DidChangeConfigurationNotification.type, { settings: { [name]: settings() } });
    }),
  );
  await restart();
}

export async function deactivate(): Promise<void> {
  // The server needs a moment to interrupt its runs; one that takes longer is killed.
  if (running?.isRunning()) await running.dispose(5000).catch(() => undefined);
}

function newClient(context: vscode.ExtensionContext, outputChannel: vscode.LogOutputChannel, view: ConversationView, takes: readonly string[]): LanguageClient {
  const client: LanguageClient = new LanguageClient(
    name,
    "OpenCode LSP",
    // Away from the workspace, so that no file of a project is taken for the executable.
    { command: serverPath(context), options: { cwd: context.extensionPath } },
    {
      documentSelector: schemes.map((scheme) => ({ scheme })),
      initializationOptions: () => settings(),
      connectionOptions: { messageStrategy: plainMessages },
      outputChannel,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      middleware: {
        executeCommand: (command, args, next) => execute(client, command, args, view.around(next)),
        workspace: {
          configuration: ({ items }) => items.map(({ section }) => (section === name ? settings() : null)),
        },
        window: {
          async showDocument({ uri, selection, takeFocus, external }) {
            if (external) return { success: await vscode.env.openExternal(vscode.Uri.parse(uri)) };
            await showDocument(vscode.Uri.parse(uri), client.protocol2CodeConverter.asRange(selection), takeFocus ?? false);
            return { success: true };
          },
        },
      },
    },
  );
  client.registerFeature({
    fillClientCapabilities(capabilities) {
      capabilities.experimental = { opencodeLsp: takes };
    },
    getState: () => ({ kind: "static" }),
    initialize: () => undefined,
    clear: () => undefined,
  });
  return client;
}
