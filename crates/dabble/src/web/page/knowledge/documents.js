// The documents that a model reads, and the editor for them and for reports.

import { call } from "../api.js";
import { chooseFiles } from "../data/files.js";
import { sendFiles } from "../data/upload.js";
import { confirm, formDialog, openDialog, showFailure } from "../ui/dialog.js";
import { button, element } from "../ui/dom.js";
import { field, input, textArea } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { addButton, change, group, item } from "./entries.js";

/** @import {Knowledge} from "../types.js" */

const EDITOR = { rows: 16, className: "code", spellcheck: false };

/** @param {Knowledge} knowledge */
export function documents({ project, documents, dataset: { upload } }) {
  const can = project?.can_change ?? false;
  const add = async () => {
    const picked = await chooseFiles("files");
    if (picked && upload) await sendFiles(picked, { documents: upload });
  };
  const actions = [
    upload && button("", add, icon("upload"), "Upload"),
    can && addButton("Write one", () => writeNew("document", "knowledge", "")),
  ];
  const items = documents.map((name) => item(name, [], { Open: () => openFile(name) }));
  return [
    group(
      "Documents",
      "A language model is sent those that bear on a question: Markdown, text, Word, PDF or HTML.",
      actions,
      items,
    ),
  ];
}

/** @param {string} name Of a document or a report. */
export async function openFile(name) {
  try {
    /** @type {{text: string, can_edit: boolean, edition: string | null}} */
    const { text, can_edit, edition } = await call("knowledge/read", { name });
    const write = (/** @type {string | null} */ text) => change("knowledge/write", { name, text, edition });
    const remove = () =>
      confirm("Delete it?", "Delete", [element("strong", "", name), " goes for good."], () => write(null));
    const area = textArea(text, { ...EDITOR, readOnly: !can_edit });
    area.setSelectionRange(0, 0);
    if (can_edit) {
      await formDialog({
        title: name,
        className: "wide",
        body: [field("Text", area)],
        action: "Save",
        onSubmit: () => write(area.value),
        onDelete: remove,
      });
      return;
    }
    const actions =
      edition !== null &&
      element(
        "footer",
        "actions",
        button("quiet danger", async () => (await remove()) && dialog.close(), "Delete"),
      );
    const dialog = openDialog(
      name,
      "wide",
      element("div", "body", field("Text, as a model is given it", area)),
      actions,
    );
  } catch (error) {
    showFailure(name, error);
  }
}

/**
 * @param {string} noun
 * @param {string} folder
 * @param {string} example
 */
export function writeNew(noun, folder, example) {
  const [name, area] = [input("", { required: true }), textArea(example, { ...EDITOR, required: true })];
  const path = () => `${folder}/${name.value.trim().replace(/\.md$/i, "").replaceAll("/", "-")}.md`;
  return formDialog({
    title: `Write a ${noun}`,
    className: "wide",
    body: [field("Name", name), field("Text, in Markdown", area)],
    action: "Save",
    onSubmit: () => change("knowledge/write", { name: path(), text: area.value }),
  });
}
