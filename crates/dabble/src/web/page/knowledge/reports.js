// A project's reports, which run again on the data as it is now.

import { download } from "../api.js";
import { FORMATS, saved } from "../report.js";
import { busy, openDialog } from "../ui/dialog.js";
import { button, element, fill } from "../ui/dom.js";
import { field, input } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { openFile, writeNew } from "./documents.js";
import { addButton, group, item } from "./entries.js";

/** @import {Knowledge, ReportFile} from "../types.js" */

const ABOUT =
  "Each runs its queries and charts on the data as it is now. Report, in the top bar, makes one from a conversation.";

/** @param {Knowledge} knowledge */
export function reports({ project, dataset }) {
  if (!project) return [];
  const table = `"${dataset.tables[0]?.name.replaceAll('"', '""')}"`;
  const example = `# Monthly report\n\nThere are {{ total.row_count }} rows.\n\n\`\`\`sql total\nSELECT count(*) AS row_count FROM ${table}\n\`\`\`\n`;
  const reportItem = (/** @type {ReportFile} */ report) =>
    item(report.name, [], { Run: () => run(report), Edit: project.can_change && (() => openFile(report.name)) });
  const write = project.can_change && addButton("Write one", () => writeNew("report", "reports", example));
  return [group("Reports", ABOUT, [write], project.reports.map(reportItem))];
}

/** @param {ReportFile} report */
function run({ name, params }) {
  const outcome = element("div");
  const inputs = Object.entries(params).map(([param, value]) => ({
    param,
    usual: value ?? "",
    box: input(value ?? ""),
  }));
  const changed = () =>
    Object.fromEntries(
      inputs.filter(({ usual, box }) => box.value !== usual).map(({ param, box }) => [param, box.value || null]),
    );
  const downloads = Object.entries(FORMATS).map(([extension, label]) => {
    const save = async () => fill(outcome, saved(await download("report/run", { name, params: changed(), extension })));
    const made = button(
      extension === "html" ? "primary" : "",
      () => busy(made, outcome, save),
      icon("download"),
      label,
    );
    return made;
  });
  const fields =
    inputs.length > 0
      ? element("div", "fields", ...inputs.map(({ param, box }) => field(param, box)))
      : element("p", "", "Choose the kind of file.");
  openDialog(
    `Run ${name}`,
    "",
    element("div", "body", fields, outcome),
    element("footer", "actions", element("span", "spacer"), ...downloads.reverse()),
  );
}
