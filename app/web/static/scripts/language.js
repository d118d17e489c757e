// What is typed follows a change of language, and so does the version that it was typed over.

import { announceChange, findAll, readJson } from "./page.js";

const STORAGE_KEY = "typed";
const CARRIED_FIELDS = "main input[id], main select[id], main textarea[id], main [name=version], main [name=was]";

/** Store the fields when the link to the other language is followed, and fill them in on the page that it leads to. */
export function keepTypingAcrossLanguages() {
  try {
    fillIn(readJson(sessionStorage.getItem(STORAGE_KEY)) ?? {});
    sessionStorage.removeItem(STORAGE_KEY);
  } catch {
    return; // The browser has no storage, and the link works as any other.
  }
  for (const link of findAll("a[hreflang]", HTMLAnchorElement)) {
    link.addEventListener("click", () => {
      const typed = carriedFields().map((field) => [keyOf(field), [field.value, field.checked]]);
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify(Object.fromEntries(typed)));
    });
  }
}

/** Return the fields that are carried along. A list or a text area is treated as an input that is never ticked. */
function carriedFields() {
  const fields = /** @type {HTMLInputElement[]} */ (findAll(CARRIED_FIELDS, HTMLElement));
  return fields.filter((field) => field.type !== "password" && field.type !== "file");
}

/** @param {HTMLInputElement} field */
function keyOf(field) {
  return field.id || `${field.form?.getAttribute("action")} ${field.name}`;
}

/** @param {Record<string, [string, boolean]>} typed */
function fillIn(typed) {
  const changedForms = new Set();
  for (const field of carriedFields()) {
    const [value, checked] = typed[keyOf(field)] ?? [field.value, field.checked];
    if (field.value === value && Boolean(field.checked) === Boolean(checked)) continue;
    Object.assign(field, { value, checked });
    if (field.form) changedForms.add(field.form);
  }
  changedForms.forEach(announceChange);
}
