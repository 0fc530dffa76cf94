// Which page an address names.

import { isOperationId, operationPage } from "./evidence.js";
import { overviewPage } from "./overview.js";
import { searchPage } from "./search.js";
import { taskPage } from "./task.js";
import { tasksPage } from "./tasks.js";
import { eventsPage } from "./timeline.js";
import { unknownPage } from "./unknown.js";
import { writesPage } from "./writes.js";

export const tabs = [overviewPage, unknownPage, tasksPage, writesPage, eventsPage];

export function pageAt({ view, operation, task, fence, prefix }) {
  if (view) return tabs.find((page) => page.tab === view) ?? overviewPage;
  if (isOperationId(operation)) return operationPage(operation);
  if (task || fence) return taskPage(task || fence);
  return prefix?.trim() ? searchPage : overviewPage;
}
