// Remembers what has run in each terminal, for @terminal. It leaves the extension only when the user writes that.
import * as vscode from "vscode";

interface Command {
  line: string;
  output: string;
  cut: boolean;
  running: boolean;
  exitCode?: number;
}

interface Execution {
  commandLine: { value: string };
  read(): AsyncIterable<string>;
}

/** Stable from VS Code 1.93 on. Before that, it is missing or throws. */
interface ShellIntegration {
  onDidStartTerminalShellExecution: vscode.Event<{ terminal: vscode.Terminal; execution: Execution }>;
  onDidEndTerminalShellExecution: vscode.Event<{ execution: Execution; exitCode?: number }>;
}

const keptCommands = 5;
const keptOutput = 32768;

/** Returns the handler that lists the active terminal's commands, or nothing in a VS Code that does not tell of them. */
export function terminalCommands(context: vscode.ExtensionContext): (() => Command[]) | undefined {
  const byTerminal = new WeakMap<vscode.Terminal, Command[]>();
  const byExecution = new WeakMap<Execution, Command>();
  const window = vscode.window as unknown as ShellIntegration;
  try {
    context.subscriptions.push(
      window.onDidStartTerminalShellExecution(async ({ terminal, execution }) => {
        const command: Command = { line: execution.commandLine.value, output: "", cut: false, running: true };
        byExecution.set(execution, command);
        byTerminal.set(terminal, [...(byTerminal.get(terminal) ?? []), command].slice(-keptCommands));
        for await (const more of execution.read()) {
          command.output += more;
          if (command.output.length > 2 * keptOutput) [command.output, command.cut] = [command.output.slice(-keptOutput), true];
        }
      }),
      window.onDidEndTerminalShellExecution(({ execution, exitCode }) => {
        // By now the line is surer.
        Object.assign(byExecution.get(execution) ?? {}, { line: execution.commandLine.value, running: false, exitCode });
      }),
    );
  } catch {
    return undefined;
  }
  return () => {
    const active = vscode.window.activeTerminal;
    return (active && byTerminal.get(active)) ?? [];
  };
}
