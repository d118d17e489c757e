// What a tab remembers of its entry form through Back and Reload. It lies in the tab's history, which no other tab sees.

import { currentUser } from "./user.js";

/**
 * @typedef {object} Draft
 * @property {number} userId
 * @property {Record<string, string>} fields What the form held.
 * @property {string} editedKey The outbox's entry that was being edited, if any.
 * @property {number} datedAt When the form's date was last known to be right.
 */

/** @type {number | undefined} */
let datedAt = history.state?.datedAt;

/** @returns {Draft | undefined} What the current user has left in this page's form. */
export function storedDraft() {
  return history.state?.userId === currentUser()?.id ? history.state : undefined;
}

/**
 * @param {Record<string, string>} fields
 * @param {string} editedKey
 */
export function storeDraft(fields, editedKey) {
  history.replaceState({ userId: currentUser()?.id, fields, editedKey, datedAt: whenDateWasRight() }, "");
}

/** Note that the form's date is right, since the user has just chosen it or saved a match with it. */
export function noteThatDateIsRight() {
  datedAt = Date.now();
}

/** Return when the form's date was last noted to be right, or else when the page was first opened. */
export function whenDateWasRight() {
  datedAt = datedAt ?? Date.now();
  return datedAt;
}
