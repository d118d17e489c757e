// What a tab remembers of its entry forms: the match that is being typed, and when a date was last known to be right.
// It lies in sessionStorage, which no other tab sees, and which is cleared on signing out.

import { readJson } from "./page.js";
import { currentUser } from "./user.js";

/**
 * @typedef {object} Draft
 * @property {Record<string, string>} fields What the form holds.
 * @property {string} editedKey The outbox's entry that is being edited, if any.
 */

/**
 * Return what the user has left in a page's form, if they have come to it by Back, Forward or Reload.
 * @param {string} page
 * @returns {Draft | undefined}
 */
export function draftToReturnTo(page) {
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const isReturning = navigation?.type === "back_forward" || navigation?.type === "reload";
  return isReturning ? readFromTab(`draft ${page}`) : undefined;
}

/**
 * @param {string} page
 * @param {Draft} draft
 */
export function storeDraft(page, draft) {
  storeInTab(`draft ${page}`, draft);
  const day = draft.fields.played_on ?? "";
  if (!readFromTab(`day ${day}`)) noteThatDayIsRight(day);
}

/**
 * Note that the user has just chosen a day, or saved a match with it.
 * @param {string} day
 */
export function noteThatDayIsRight(day) {
  storeInTab(`day ${day}`, Date.now());
}

/**
 * Return when a day was last noted to be right, or else when a form first had it.
 * @param {string} day
 * @returns {number}
 */
export function whenDayWasRight(day) {
  return readFromTab(`day ${day}`) ?? Date.now();
}

/**
 * Return what this tab has stored for the current user under a name, or undefined.
 * @param {string} name
 */
export function readFromTab(name) {
  try {
    return readJson(sessionStorage.getItem(`${currentUser()?.id} ${name}`));
  } catch {
    return undefined;
  }
}

/**
 * Store a value in this tab, for the current user.
 * @param {string} name
 * @param {unknown} value
 */
export function storeInTab(name, value) {
  try {
    sessionStorage.setItem(`${currentUser()?.id} ${name}`, JSON.stringify(value));
  } catch {
    // A browser that stores nothing still has the form.
  }
}
