// Keeps the rest of Enter results in step with its form: the address, the day's matches, and the event's labels and players.

import { keptAmong } from "./entry-form.js";
import { entries, isOutboxAvailable, onOutboxChange } from "./outbox.js";
import { announceChange, fetchPage, find, textOf } from "./page.js";
import { isOfflinePage } from "./tonight.js";

/** @param {HTMLFormElement} form */
export function followEvening(form) {
  const entered = find("#entered");
  if (!entered) return;
  let shownQuery = isOfflinePage() ? "" : (entered.dataset.query ?? "");
  let lastRequest = 0;

  /** Fetch the page for the form's day and event, and take the parts that depend on those. */
  const refresh = async () => {
    const request = ++lastRequest;
    const page = await fetchPage(`/enter?${queryOf(form)}`);
    const list = page?.querySelector("#entered");
    if (!page || !list || request !== lastRequest) return;
    entered.replaceChildren(...list.childNodes);
    for (const id of ["#suggestions", "#tonight"]) {
      const part = page.querySelector(id);
      if (part) find(id)?.replaceWith(part);
    }
    if (page.querySelector(".evening details[open]")) find("details", form)?.setAttribute("open", "");
    find("#offline-note")?.remove();
    followEvent(form, page);
    announceChange(form);
  };

  /** Refresh if the form has got another day or event. Until that comes, the old day's list would mislead. */
  const follow = () => {
    if (queryOf(form) === shownQuery) return;
    shownQuery = queryOf(form);
    entered.replaceChildren();
    refresh();
  };

  form.addEventListener("change", ({ target }) => {
    follow();
    if (target !== form) rememberInAddress(form);
  });
  addEventListener("online", refresh);
  follow();
  if (isOutboxAvailable()) whenSaved(refresh);
}

/**
 * Take the list of events from a fresh page, if the form's event is newer than its list, or is merged or removed.
 * @param {HTMLFormElement} form
 * @param {Document} page
 */
function followEvent(form, page) {
  const fresh = page.querySelector("[name=event_id]");
  if (!(fresh instanceof HTMLSelectElement)) return;
  const isOutdated = fresh.value !== textOf(form, "event_id") || find(".unknown:checked", form);
  if (isOutdated) find("[name=event_id]", form)?.replaceWith(fresh);
}

/** @param {HTMLFormElement} form */
function queryOf(form) {
  return String(new URLSearchParams({ played_on: textOf(form, "played_on"), event_id: textOf(form, "event_id") }));
}

/**
 * Put the fields that stay into the address, so that Reload and Back lead to this evening.
 * @param {HTMLFormElement} form
 */
function rememberInAddress(form) {
  if (textOf(form, "edited_entry")) return;
  const filledIn = [...new FormData(form)].flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  history.replaceState(null, "", `/enter?${new URLSearchParams(keptAmong(form, Object.fromEntries(filledIn)))}`);
}

/**
 * Call a function whenever another of the outbox's entries has reached the server.
 * @param {() => void} listener
 */
function whenSaved(listener) {
  const countSaved = () => entries().filter((entry) => entry.state === "saved" || entry.state === "too_late").length;
  let known = countSaved();
  onOutboxChange(() => {
    const count = countSaved();
    if (count > known) listener();
    known = count;
  });
}
