// Whose phone this is: the last user that a page was shown to, until they sign out.
// The pages that are kept for offline use are the same for everyone, so they find the user here.

import { find, readJson } from "./page.js";

const STORAGE_KEY = "nbf user";

/**
 * @typedef {object} User
 * @property {number} id
 * @property {number | null} club_id
 * @property {number | null} player_id
 * @property {string[]} pages The addresses of the entry pages that the user may open.
 */

/** @returns {User | undefined} The user that the server has made this page for. */
export function pageUser() {
  return readJson(document.body.dataset.user);
}

/** @returns {User | undefined} The user whose outbox is in use. Their sign-in may have expired. */
export function currentUser() {
  return readJson(localStorage.getItem(STORAGE_KEY));
}

/** Make this page's user the current one, if it has any. An entry page is loaded anew if another tab changes the user. */
export function followUser() {
  const user = pageUser();
  if (!user) return;
  addEventListener("storage", () => {
    if (find("form[data-outbox]") && currentUser()?.id !== user.id) location.reload();
  });
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(user));
  } catch {
    forgetUser(); // The storage is full, so the forms are sent as they are.
  }
}

/** Leave the phone with no current user. Their outbox stays, unseen, until they sign in again. */
export function forgetUser() {
  localStorage.removeItem(STORAGE_KEY);
}
