import type * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { name } from "../protocol";
import { reviewCommands } from "./commands";
import { diffs } from "./diffs";
import { changeList } from "./list";
import { highlights } from "./marks";
import { suggestedEdits } from "./suggestions";

/** Draws what waits for the user's review: in the code, in diffs and in the side bar. */
export function review(context: vscode.ExtensionContext): { listen: (client: LanguageClient) => void; clear: () => void } {
  const [showDiff, showList, marks] = [diffs(context), changeList(context), highlights(context)];
  context.subscriptions.push(suggestedEdits(marks), ...reviewCommands());
  return {
    listen(client) {
      client.onNotification(`${name}/diff`, showDiff);
      client.onNotification(`${name}/changes`, showList);
      client.onNotification(`${name}/marks`, marks.set);
    },
    clear() {
      marks.clear();
      void showList({});
    },
  };
}
