// The forms for a new match and a new report. Saving puts the match in the outbox, and frees the form at once.
//
// `data-kept` on the form names the fields that stay from one match to the next.

import { draftToReturnTo, noteThatDayIsRight, storeDraft, whenDayWasRight } from "./draft.js";
import { showProblem } from "./forms.js";
import { loadNames } from "./names.js";
import { addEntry, entries, entryWith, isOpen, onOutboxChange, updateEntry } from "./outbox.js";
import { announceChange, create, enterField, fieldOf, find, findAll, say, textOf } from "./page.js";
import { dayInWords, eveningInProgress, isDayMeant, isOfflinePage, todayInOslo } from "./tonight.js";
import { currentUser, pageUser } from "./user.js";

/** @typedef {import("./outbox.js").Entry} Entry */
/** @typedef {Record<string, string>} Fields */

const NOT_OF_THE_MATCH = ["csrf", "form_id", "asked", "edited_entry"];

/** @type {Fields | undefined} What the form held before an entry was put into it for editing. */
let beforeEditing;

/** @param {HTMLFormElement} form */
export function setUpEntryForm(form) {
  // It has an id, so that it follows a change of language with the other fields.
  form.append(create("input", { type: "hidden", id: "edited-entry", name: "edited_entry" }));
  const isShownAgain = Boolean(find("[aria-invalid], .question, main > [role=alert]"));
  if (!isShownAgain) fillIn(form, { ...readFields(form), ...startingFields(form) });
  if (!isShownAgain) restoreDraft(form);
  keepDraft(form);
  loadNames().then(() => announceChange(form));

  /** @type {HTMLButtonElement | undefined} Older browsers do not tell which button has sent a form. */
  let pressed;
  form.addEventListener("click", (event) => {
    if (!(event.target instanceof HTMLButtonElement) || event.target.type !== "submit") return;
    pressed = event.target;
    if (event.detail > 1) event.preventDefault(); // The first click has emptied the form.
  });
  form.addEventListener("submit", (event) => {
    const isAnswerToThePlainForm = pressed?.name === "choice" || Boolean(find("[name=asked]", form));
    if (!isAnswerToThePlainForm) save(form, event, pressed);
    pressed = undefined;
  });
  form.addEventListener("change", () => showWhetherEditing(form));
  find("[data-cancel-editing]", form)?.addEventListener("click", () => stopEditing(form));
  onOutboxChange(() => {
    if (textOf(form, "edited_entry") && editedEntry(form)?.state !== "editing") leaveEditing(form);
  });

  const asked = entryWith(location.hash.replace("#edit-", ""));
  if (asked && isOpen(asked)) editEntry(asked);
}

/**
 * Return the fields that the server could not fill in: those of an evening in progress, and on the offline page the
 * date and what the address names.
 * @param {HTMLFormElement} form
 */
function startingFields(form) {
  const named = keptAmong(form, Object.fromEntries(new URLSearchParams(location.search)));
  /** @type {Fields} */
  const today = isOfflinePage() ? { played_on: todayInOslo(), ...named } : {};
  if (named.played_on || named.event_id) return today;
  return { ...today, ...keptAmong(form, eveningInProgress(pageOf(form)) ?? {}) };
}

/**
 * Put back a match that was being typed or edited when the page was left, unless another tab has dealt with it since.
 * @param {HTMLFormElement} form
 */
function restoreDraft(form) {
  const draft = draftToReturnTo(pageOf(form));
  if (!draft || (draft.editedKey && entryWith(draft.editedKey)?.state !== "editing")) return;
  const hasPlayer = findAll("[data-players]", HTMLInputElement, form).some((field) => draft.fields[field.name]);
  if (hasPlayer || draft.editedKey) fillIn(form, draft.fields, draft.editedKey);
}

/**
 * Store the form as a draft, now and whenever it changes.
 * @param {HTMLFormElement} form
 */
function keepDraft(form) {
  const store = () => storeDraft(pageOf(form), { fields: readFields(form), editedKey: textOf(form, "edited_entry") });
  form.addEventListener("input", store);
  form.addEventListener("change", store);
  fieldOf(form, "played_on")?.addEventListener("change", () => noteThatDayIsRight(textOf(form, "played_on")));
  store();
}

/**
 * Return whether the form's date is meant. If it is not, begin today's evening, with the match still in the form.
 * @param {HTMLFormElement} form
 * @param {Fields} fields
 */
function confirmDate(form, fields) {
  const day = textOf(form, "played_on");
  if (isDayMeant(day, whenDayWasRight(day))) return true;
  const ofTheMatch = Object.entries(fields).filter(([name]) => name === "length" || !(name in keptAmong(form, fields)));
  fillIn(form, { ...Object.fromEntries(ofTheMatch), played_on: todayInOslo() });
  fieldOf(form, "played_on")?.dispatchEvent(new Event("change", { bubbles: true }));
  showProblem(form, say("dateIsToday"));
  return false;
}

/**
 * Put the form's match in the outbox. With no user, or no room, it is left to be sent as a plain form.
 * @param {HTMLFormElement} form
 * @param {Event} event
 * @param {HTMLButtonElement | undefined} pressed
 */
function save(form, event, pressed) {
  const user = pageUser() ?? currentUser();
  if (!user || user.id !== currentUser()?.id) return;
  const fields = readFields(form);
  const edited = editedEntry(form);
  const isBye = pressed?.name === "bye";
  if (isBye) fields.bye = "true";
  if (isBye && !fields.winner) {
    // The button for a bye skips the browser's own check.
    event.preventDefault();
    fieldOf(form, "winner")?.reportValidity();
    return;
  }

  if (!edited && !confirmDate(form, fields)) {
    event.preventDefault();
    return;
  }

  const label = describe(form, fields);
  try {
    if (edited) storeEdit(edited, fields, label);
    else addEntry({ userId: user.id, page: pageOf(form), fields, label });
  } catch {
    if (!entries().some(isOpen)) return;
    event.preventDefault(); // Sent as a plain form, it would pass those that wait.
    showProblem(form, say("storageFull"));
    return;
  }
  event.preventDefault();
  if (!edited) {
    noteThatDayIsRight(textOf(form, "played_on"));
    fillIn(form, keptAmong(form, fields));
  }
  find(".not-sent", form)?.remove();
  find(".saved", form)?.remove();
  const isTyping = matchMedia("(hover: hover)").matches || document.activeElement instanceof HTMLInputElement;
  if (isTyping) enterField(find("[data-players]", form)); // On a phone, that would cover the buttons with a keyboard.
}

/**
 * Give an entry what the form now holds, and let it be sent. Its answers were to the match as it was.
 * @param {Entry} entry
 * @param {Fields} fields
 * @param {string} label
 */
function storeEdit(entry, fields, label) {
  const names = Object.keys({ ...entry.fields, ...fields });
  const isChanged = names.some((name) => (entry.fields[name] ?? "") !== (fields[name] ?? ""));
  if (isChanged) updateEntry(entry, { state: "waiting", fields, label, version: entry.version + 1, answers: [] });
  else updateEntry(entry, { state: "waiting" });
}

/**
 * Return a line such as "Kari – Ola, 7-3, to 7, 14.11.2025, Vårcup".
 * @param {HTMLFormElement} form
 * @param {Fields} fields
 */
function describe(form, fields) {
  const pair = fields.result ? [say("me"), fields.opponent] : [fields.winner, fields.bye ? say("bye") : fields.loser];
  if (fields.result === "lost") pair.reverse();
  const eventName = fields.event_id && find("[name=event_id] :checked", form)?.textContent?.replace(/ \([^(]*\)$/, "");
  const length = say("toLength").replace("#", fields.length ?? "");
  return [pair.join(" – "), fields.score, length, dayInWords(fields.played_on ?? ""), eventName]
    .filter(Boolean)
    .join(", ");
}

// Editing

/**
 * Put an entry into its form, and hold it back meanwhile. If the form is on another page, go there.
 * @param {Entry} entry
 */
export function editEntry(entry) {
  const form = findAll("form[data-outbox]", HTMLFormElement).find((each) => pageOf(each) === entry.page);
  if (!form) {
    location.assign(`${entry.page}#edit-${entry.key}`);
    return;
  }
  stopEditing(form);
  beforeEditing = readFields(form);
  updateEntry(entryWith(entry.key) ?? entry, { state: "editing" });
  fillIn(form, entry.fields, entry.key);

  const wrongNames = entry.state === "waiting" ? [] : (entry.wrongFields ?? []);
  const wrongFields = wrongNames.flatMap((name) => fieldOf(form, name) ?? []);
  for (const field of wrongFields) {
    field.setAttribute("aria-invalid", "true");
    field.closest("details")?.setAttribute("open", "");
    field.closest(".side")?.querySelector("[data-newcomer]")?.removeAttribute("hidden");
  }
  enterField(wrongFields[0] ?? find("[data-players]", form));
  if (wrongFields[0]?.matches("[data-players]")) wrongFields[0].dispatchEvent(new Event("input")); // It then suggests.
}

/** @param {HTMLFormElement} form */
function editedEntry(form) {
  return entryWith(textOf(form, "edited_entry"));
}

/**
 * Let the entry that is in the form be sent as it was, if there is one.
 * @param {HTMLFormElement} form
 */
function stopEditing(form) {
  const edited = editedEntry(form);
  if (edited) updateEntry(edited, { state: "waiting" });
}

/**
 * Give the form back what it held before, since its entry is no longer being edited.
 * @param {HTMLFormElement} form
 */
function leaveEditing(form) {
  fillIn(form, beforeEditing ?? keptAmong(form, readFields(form)));
  beforeEditing = undefined;
}

/** @param {HTMLFormElement} form */
function showWhetherEditing(form) {
  find("[data-editing]", form)?.toggleAttribute("hidden", !textOf(form, "edited_entry"));
}

// The fields

/** @param {HTMLFormElement} form */
function pageOf(form) {
  return form.getAttribute("action") ?? "";
}

/**
 * Return the match's fields that are filled in.
 * @param {HTMLFormElement} form
 * @returns {Fields}
 */
export function readFields(form) {
  const pairs = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  return Object.fromEntries(pairs.filter(([name = "", value]) => value && !NOT_OF_THE_MATCH.includes(name)));
}

/**
 * Return those of some fields that stay from one match to the next.
 * @param {HTMLFormElement} form
 * @param {Fields} fields
 * @returns {Fields}
 */
export function keptAmong(form, fields) {
  const kept = form.dataset.kept?.split(" ") ?? [];
  return Object.fromEntries(Object.entries(fields).filter(([name]) => kept.includes(name)));
}

/**
 * Give the form these fields, and empty the others.
 * @param {HTMLFormElement} form
 * @param {Fields} fields
 * @param {string} editedKey The entry that they are from, if it is being edited.
 */
function fillIn(form, fields, editedKey = "") {
  for (const input of findAll("input[name]", HTMLInputElement, form)) {
    if (input.type === "checkbox" || input.type === "radio") input.checked = fields[input.name] === input.value;
    else if (input.name === "edited_entry") input.value = editedKey;
    else if (!NOT_OF_THE_MATCH.includes(input.name)) input.value = fields[input.name] ?? "";
  }
  for (const list of findAll("select", HTMLSelectElement, form)) {
    const value = fields[list.name] ?? list.options[0]?.value ?? "";
    const isOffered = [...list.options].some((option) => option.value === value);
    // An event that is newer than the offline page, or has been merged or removed. evening.js asks the server for it.
    if (!isOffered) list.add(create("option", { value, text: `#${value}`, className: "unknown" }));
    list.value = value;
    list.closest("[data-newcomer]")?.toggleAttribute("hidden", !value);
  }
  for (const field of findAll("[aria-invalid]", HTMLElement, form)) field.removeAttribute("aria-invalid");
  for (const fault of findAll(".fault", HTMLElement, form)) fault.remove();
  const hasMore = findAll("details [name]", HTMLInputElement, form).some((input) => fields[input.name]);
  if (hasMore) find("details", form)?.setAttribute("open", "");
  announceChange(form);
}
