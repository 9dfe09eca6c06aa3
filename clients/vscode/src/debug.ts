// Passes the server's requests on to the user's debug sessions, and tells it what their events have said.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";

export interface DebugRequest {
  session?: string;
  command?: string;
  arguments?: { source?: { path: string }; breakpoints?: { line: number; condition?: string }[] };
  wait?: number;
}

interface State {
  stopped?: { threadId?: number };
  ended?: boolean;
  exitCode?: number;
}

export interface DebugReply extends State {
  session: string;
  name: string;
  output: string;
  body?: unknown;
  error?: string;
}

interface Message {
  type: string;
  event?: string;
  command?: string;
  success?: boolean;
  body?: { threadId?: number; allThreadsContinued?: boolean; exitCode?: number; category?: string; output?: string };
}

interface Tracked {
  session: vscode.DebugSession;
  state: State;
  /** Shared with the session's parent, as the JavaScript debugger has a child for each process. */
  log: { text: string };
  /** The server's own, which the user sees among theirs. */
  breakpoints: vscode.SourceBreakpoint[];
}

const resuming = ["continue", "next", "stepIn", "stepOut", "stepBack", "reverseContinue", "restartFrame", "goto", "restart"];
const keptOutput = 8192;

export function debugSessions(context: vscode.ExtensionContext): (request: DebugRequest, token: vscode.CancellationToken) => Promise<DebugReply | null> {
  const all = new Map<string, Tracked>();
  const changed = new vscode.EventEmitter<void>();

  function track(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    // Of those that have ended, only the latest can still be asked about.
    for (const [id, { state }] of all) if (state.ended) all.delete(id);
    const own: Tracked = { session, state: {}, log: all.get(session.parentSession?.id ?? "")?.log ?? { text: "" }, breakpoints: [] };
    all.set(session.id, own);
    const { state, log } = own;
    let before: State["stopped"];
    function end(): void {
      [state.ended, state.stopped] = [true, undefined];
      vscode.debug.removeBreakpoints(own.breakpoints.splice(0));
      changed.fire();
    }
    return {
      onWillReceiveMessage({ command = "" }: Message) {
        if (resuming.includes(command)) [before, state.stopped] = [state.stopped, undefined];
      },
      onDidSendMessage({ event, command = "", success, body = {} }: Message) {
        if (event === "output") {
          if (body.category !== "telemetry") log.text = (log.text + (body.output ?? "")).slice(-keptOutput);
          return;
        }
        if (event === "stopped") state.stopped = body;
        if (event === "continued" && (body.allThreadsContinued !== false || body.threadId === state.stopped?.threadId)) state.stopped = undefined;
        if (event === "exited") state.exitCode = body.exitCode;
        if (event === "terminated") end();
        if (success === false && resuming.includes(command)) state.stopped ??= before;
        changed.fire();
      },
      onWillStopSession: end,
      onExit: end,
    };
  }
  context.subscriptions.push(changed, vscode.debug.registerDebugAdapterTrackerFactory("*", { createDebugAdapterTracker: track }));

  function current(): Tracked | undefined {
    const live = [...all.values()].filter(({ state }) => !state.ended).reverse();
    const active = live.find(({ session }) => session.id === (vscode.debug.activeStackItem?.session ?? vscode.debug.activeDebugSession)?.id);
    return active?.state.stopped ? active : (live.find(({ state }) => state.stopped) ?? active ?? live[0]);
  }

  function untilStopped({ state }: Tracked, wait: number, token: vscode.CancellationToken): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(done, wait);
      const listeners = [token.onCancellationRequested(done), changed.event(check)];
      function check(): void {
        if (state.stopped ?? state.ended) done();
      }
      function done(): void {
        clearTimeout(timer);
        for (const listener of listeners) listener.dispose();
        resolve();
      }
      check();
    });
  }

  return async (request, token) => {
    const found = request.session ? all.get(request.session) : current();
    if (!found) return null;
    if (request.wait) await untilStopped(found, request.wait, token);
    const answer = await forward(found, request).then(
      (body) => ({ body }),
      (error: unknown) => ({ error: error instanceof Error ? error.message : String(error) }),
    );
    // A cut may have split a character.
    const output = Buffer.from(found.log.text).toString();
    return { session: found.session.id, name: (found.session.parentSession ?? found.session).name, output, ...found.state, ...answer };
  };
}

async function forward(to: Tracked, request: DebugRequest): Promise<unknown> {
  if (!request.command) return undefined;
  if (request.command === "setBreakpoints") return setBreakpoints(to, request.arguments);
  const body = (await to.session.customRequest(request.command, request.arguments)) as { stackFrames?: { source?: { path?: string } }[] } | undefined;
  // In a remote window, paths come back as the window knows them.
  for (const { source } of body?.stackFrames ?? []) {
    if (source?.path && /^(vscode-remote|file):/.test(source.path)) source.path = vscode.Uri.file(vscode.Uri.parse(source.path).path).fsPath;
  }
  return body;
}

// Sent as it is, this request would replace the user's breakpoints in the file, and behind their back.
async function setBreakpoints(to: Tracked, { source, breakpoints = [] }: DebugRequest["arguments"] = {}): Promise<unknown> {
  const uri = vscode.Uri.file(source?.path ?? "");
  const inFile = (one: vscode.SourceBreakpoint) => one.location.uri.toString() === uri.toString();
  vscode.debug.removeBreakpoints(to.breakpoints.filter(inFile));
  const added = breakpoints.map(({ line, condition }) => new vscode.SourceBreakpoint(new vscode.Location(uri, new vscode.Position(line - 1, 0)), true, condition));
  to.breakpoints = [...to.breakpoints.filter((one) => !inFile(one)), ...added];
  vscode.debug.addBreakpoints(added);
  // No event says when the session has them.
  for (let tries = 60; ; tries--) {
    const known = await Promise.all(added.map(async (one) => to.session.getDebugProtocolBreakpoint(one)));
    if (tries === 0 || known.every(Boolean)) return { breakpoints: known.map((one) => one ?? { verified: false }) };
    await sleep(50);
  }
}
