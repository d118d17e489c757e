// The outbox: the matches and reports that a user has saved on this phone, each in a localStorage item of its own.
//
// An entry's key is its Idempotency-Key, so the server stores it once, however many tabs send it and however often.
// What is stored here outlasts a release. So a later release must read every entry that an earlier one has written.

import { readJson } from "./page.js";
import { currentUser } from "./user.js";

const PREFIX = "nbf outbox ";
const HOURS_KEPT_WHEN_SAVED = 12;
const CHANGED = "outbox-changed";

/**
 * | State     | Means                                                             | Holds back those after it |
 * |-----------|-------------------------------------------------------------------|---------------------------|
 * | waiting   | The server has not answered yet                                   | yes                       |
 * | refused   | The server has a fault or a question                              | yes                       |
 * | editing   | It is in the form                                                 | yes                       |
 * | discarded | It is gone from view, but the server may have it and must be told | yes                       |
 * | too_late  | The server had it before it was edited or discarded               | no                        |
 * | saved     | The server has it                                                 | no                        |
 * @typedef {"waiting" | "refused" | "editing" | "discarded" | "too_late" | "saved"} State
 */

/**
 * @typedef {object} Entry
 * @property {string} key
 * @property {number} userId
 * @property {string} page The address of the form that it was typed in.
 * @property {Record<string, string>} fields What the form held.
 * @property {string} label A line that says which match it is.
 * @property {number} order Higher than that of any entry before it.
 * @property {number} changedAt
 * @property {number} version It grows with each edit, so that the server can tell an edit from a retry.
 * @property {{choice: string, mark: string}[]} answers To the server's questions. `mark` has those of all that it answers.
 * @property {State} state
 * @property {Record<string, string>} [reply] What the server last said, as HTML in each language.
 * @property {string[]} [wrongFields]
 * @property {boolean} [isSeen] Whether the user has been shown that it is saved.
 */

/** Return whether this browser has all that the outbox takes. */
export function isOutboxAvailable() {
  try {
    localStorage.getItem(PREFIX);
    return [fetch, AbortController, crypto.getRandomValues].every((needed) => typeof needed === "function");
  } catch {
    return false;
  }
}

/** @returns {Entry[]} The entries of all users, in the order typed. */
function allEntries() {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
  const found = names.flatMap((name) => readJson(localStorage.getItem(name)) ?? []);
  return found.sort((one, other) => one.order - other.order || one.key.localeCompare(other.key));
}

/** Return the current user's entries, in the order typed. */
export function entries() {
  const userId = currentUser()?.id;
  return allEntries().filter((entry) => entry.userId === userId);
}

/**
 * Return the current user's entry with this key, or undefined.
 * @param {string | undefined} key
 */
export function entryWith(key) {
  return entries().find((entry) => entry.key === key);
}

/**
 * Return whether the user still has to wait for an entry, or to deal with it.
 * @param {Entry} entry
 */
export function isOpen(entry) {
  return entry.state !== "saved" && entry.state !== "discarded";
}

/** Return the entry whose turn it is. No later one is sent until the server has it. */
export function firstInLine() {
  return entries().find((entry) => entry.state !== "saved" && entry.state !== "too_late");
}

/**
 * Put a form's content last in a user's outbox. It throws if the browser's storage is full.
 * @param {Pick<Entry, "userId" | "page" | "fields" | "label">} content
 */
export function addEntry(content) {
  const order = Math.max(0, ...allEntries().map((entry) => entry.order)) + 1;
  const randomBytes = [...crypto.getRandomValues(new Uint8Array(16))];
  const key = randomBytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
  updateEntry({ ...content, key, order, changedAt: 0, version: 1, answers: [], state: "waiting" }, {});
  navigator.storage?.persist?.(); // A browser may otherwise clear the storage when the site has not been visited.
}

/**
 * Store an entry with some of its properties changed.
 * @param {Entry} entry
 * @param {Partial<Entry>} changes
 */
export function updateEntry(entry, changes) {
  localStorage.setItem(PREFIX + entry.key, JSON.stringify({ ...entry, changedAt: Date.now(), ...changes }));
  dispatchEvent(new Event(CHANGED));
}

/** @param {Entry} entry */
export function removeEntry(entry) {
  localStorage.removeItem(PREFIX + entry.key);
  dispatchEvent(new Event(CHANGED));
}

/**
 * Call a function whenever the outbox or its user changes, in this tab or another.
 * @param {() => void} listener
 */
export function onOutboxChange(listener) {
  for (const type of [CHANGED, "storage", "pageshow"]) addEventListener(type, listener);
}

/** Remove the entries that were saved and seen long ago, and take over what release 2.0.0 has left unsent. */
export function tidyOutbox() {
  const longAgo = Date.now() - HOURS_KEPT_WHEN_SAVED * 3600 * 1000;
  for (const entry of allEntries()) {
    if (entry.state === "saved" && entry.isSeen && entry.changedAt < longAgo) removeEntry(entry);
  }
  for (const name of Object.keys(localStorage).sort()) {
    const [, userId, page] = name.match(/^unsent by (\d+) to (\S+) at /) ?? [];
    if (!page) continue;
    const isNewMatch = page === "/enter" || page === "/report"; // A correction or a void is never carried out later.
    if (isNewMatch) {
      const fields = Object.fromEntries(new URLSearchParams(localStorage.getItem(name) ?? ""));
      const label = [fields.winner, fields.loser, fields.opponent].filter(Boolean).join(" – ");
      addEntry({ userId: Number(userId), page, fields, label });
    }
    localStorage.removeItem(name);
  }
}
