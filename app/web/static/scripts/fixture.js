// A fixture's form. Saving puts each match that has a winner in the outbox, as if it were typed under Enter results.
//
// The rows that are left move up, and one row is hidden for each match that waits. So the form looks as it will when
// the server has them.
//
// What is chosen and not saved is kept as the tab's draft. So it outlasts adding a stand-in, and the form losing a row
// when someone else saves a match.

import { readFromTab, storeInTab } from "./draft.js";
import { showProblem } from "./forms.js";
import { addEntry, entries, isOpen, onOutboxChange } from "./outbox.js";
import { fieldOf, find, findAll, readJson, say, textOf } from "./page.js";
import { onPairingsUpdated, settleDay } from "./pairings.js";
import { currentUser, pageUser } from "./user.js";

/** @typedef {{home: string, away: string, won: string, points: string}} Row */

const BLANK_ROW = { home: "", away: "", won: "", points: "" };

/** Let the matches of a fixture go to the outbox. The form is replaced whenever the page is brought up to date. */
export function sendFixtureToOutbox() {
  if (!find("form[data-fixture]")) return;
  document.addEventListener(
    "submit",
    (event) => {
      if (event.target instanceof HTMLFormElement && event.target.dataset.fixture) save(event.target, event);
    },
    { capture: true },
  );
  const countSaved = () => entries().filter((entry) => entry.state === "saved").length;
  let saved = countSaved();
  onOutboxChange(() => {
    // A row stays hidden until the page shows its saved match.
    if (countSaved() === saved) hideWaitingRows();
    saved = countSaved();
  });
  onPairingsUpdated(hideWaitingRows);
  hideWaitingRows();
  keepDrafts();
}

/** Note the form's rows whenever they change, and put them into each new form for the same fixture. */
function keepDrafts() {
  const shownForm = () => findAll("form[data-fixture]", HTMLFormElement)[0];
  let form = shownForm();
  const isFromTheServer = form && readRows(form).some((row) => row.won);
  if (form && !isFromTheServer) restoreDraft(form);
  document.addEventListener("input", () => form && storeDraft(form));
  onPairingsUpdated(() => {
    if (form === shownForm()) return;
    form = shownForm();
    if (form) restoreDraft(form);
  });
}

/**
 * Keep the rows in which something is chosen. The date and the length are kept only along with a result.
 * @param {HTMLFormElement} form
 */
function storeDraft(form) {
  const rows = readRows(form).filter((row) => Object.values(row).some(Boolean));
  const shared = { played_on: textOf(form, "played_on"), length: textOf(form, "length") };
  const draft = { rows, shared: rows.some((row) => row.won) ? shared : {} };
  storeInTab(`fixture ${form.dataset.fixture}`, draft);
}

/**
 * Fill the form with the draft's rows, but for those that are stored by now. If it has too few, results go first.
 * @param {HTMLFormElement} form
 */
function restoreDraft(form) {
  /** @type {{rows: Row[], shared: Record<string, string>} | undefined} */
  const draft = readFromTab(`fixture ${form.dataset.fixture}`);
  if (!draft) return;
  const played = (form.dataset.played ?? "").split(",");
  const rows = draft.rows.filter((row) => !isAmong(played, row));
  const room = readRows(form).length;
  if (rows.length > room) rows.sort((one, other) => Number(!one.won) - Number(!other.won));
  for (let index = 0; index < room; index += 1) writeRow(form, index + 1, rows[index] ?? BLANK_ROW);
  for (const [name, value] of Object.entries(draft.shared)) {
    const field = fieldOf(form, name);
    if (field) field.value = value;
  }
  storeDraft(form);
}

/**
 * Return whether a row's two players have a stored match, and the row does not give it another winner.
 * @param {string[]} played Each has the winner's id and then the loser's.
 * @param {Row} row
 */
function isAmong(played, row) {
  const hasHomeWon = played.includes(`${row.home} ${row.away}`);
  const hasAwayWon = played.includes(`${row.away} ${row.home}`);
  return (hasHomeWon && !row.won.startsWith("away")) || (hasAwayWon && !row.won.startsWith("home"));
}

/**
 * Put the rows that have a winner in the outbox. With no user, or with a question on it, the form is sent as it is.
 * @param {HTMLFormElement} form
 * @param {Event} event
 */
function save(form, event) {
  const user = pageUser();
  if (!user || user.id !== currentUser()?.id || find("[name=asked]", form)) return;
  event.preventDefault();
  const rows = findAll("fieldset:enabled", HTMLFieldSetElement, form).map((_, index) => readRow(form, index + 1));
  if (!areComplete(form, rows)) return;
  settleDay(form);

  const left = [...rows];
  try {
    for (const row of rows.filter((each) => each.won)) {
      addEntry({ userId: user.id, page: "/enter", ...entryFor(form, row) });
      left.splice(left.indexOf(row), 1);
    }
  } catch {
    showProblem(form, say("storageFull"));
  }
  for (const index of rows.keys()) writeRow(form, index + 1, left[index] ?? BLANK_ROW);
  storeDraft(form);
}

/**
 * Return whether some row has a winner, and each such row its two players. If not, the browser points to the field.
 * @param {HTMLFormElement} form
 * @param {Row[]} rows
 */
function areComplete(form, rows) {
  const needed = rows.flatMap((row, index) => (row.won ? [`home-${index + 1}`, `away-${index + 1}`] : []));
  if (needed.length === 0) needed.push("won-1");
  const missing = needed.map((name) => fieldOf(form, name)).find((field) => !field?.value);
  if (!missing) return true;
  missing.required = true;
  missing.reportValidity();
  missing.addEventListener("blur", () => missing.removeAttribute("required"), { once: true });
  return false;
}

/**
 * Return a row as the fields of Enter results, with a line that says which match it is.
 * @param {HTMLFormElement} form
 * @param {Row} row
 */
function entryFor(form, row) {
  const references = readJson(form.dataset.references);
  const pair = [references[row.home], references[row.away]];
  const [winner, loser] = row.won.startsWith("away") ? pair.reverse() : pair;
  const length = textOf(form, "length");
  /** @type {Record<string, string>} */
  const fields = { winner, loser, length, played_on: textOf(form, "played_on"), event_id: form.dataset.event ?? "" };
  fields.fixture = form.dataset.fixture ?? "";
  if (textOf(form, "round")) fields.round = textOf(form, "round");
  if (row.won.endsWith("walkover")) fields.score = "w.o.";
  else if (row.points) fields.score = `${length}-${row.points}`;
  return { fields, label: [`${winner} – ${loser}`, fields.score, form.dataset.name].filter(Boolean).join(", ") };
}

/** @param {HTMLFormElement} form */
function readRows(form) {
  return findAll("fieldset.board", HTMLFieldSetElement, form).map((_, index) => readRow(form, index + 1));
}

/**
 * @param {HTMLFormElement} form
 * @param {number} number
 * @returns {Row}
 */
function readRow(form, number) {
  const [home = "", away = "", won = "", points = ""] = Object.keys(BLANK_ROW).map((name) =>
    textOf(form, `${name}-${number}`),
  );
  return { home, away, won, points };
}

/**
 * @param {HTMLFormElement} form
 * @param {number} number
 * @param {Row} row
 */
function writeRow(form, number, row) {
  for (const [name, value] of Object.entries(row)) {
    const field = fieldOf(form, `${name}-${number}`);
    if (field) field.value = value;
  }
}

/** Hide one of the last rows for each of the fixture's matches that waits on this phone, and the form with the last. */
function hideWaitingRows() {
  for (const form of findAll("form[data-fixture]", HTMLFormElement)) {
    const waiting = entries().filter((entry) => isOpen(entry) && entry.fields.fixture === form.dataset.fixture);
    const rows = findAll("fieldset", HTMLFieldSetElement, form);
    for (const [index, row] of rows.entries()) {
      row.disabled = index >= rows.length - waiting.length;
      row.hidden = row.disabled;
    }
    form.hidden = waiting.length >= rows.length;
  }
}
