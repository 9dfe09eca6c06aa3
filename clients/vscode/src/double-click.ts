/** The longest that systems allow by default between the halves of a double click. */
const doubleClickMs = 500;

let last = { click: "", at: 0 };

/** Returns whether a lens or a button has just sent the same command: VS Code runs it for each half of a double click. */
export function isSecondClick(command: string, argument: unknown): boolean {
  const before = last;
  last = { click: JSON.stringify([command, argument]), at: Date.now() };
  return last.click === before.click && last.at - before.at < doubleClickMs;
}
