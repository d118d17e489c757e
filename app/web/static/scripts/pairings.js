// The pairings on a page. A tap on a winner goes to the outbox, and the part marked `data-live` is kept up to date.

import { readFields } from "./entry-form.js";
import { showProblem } from "./forms.js";
import { addEntry, entries, firstInLine, isOpen, onOutboxChange } from "./outbox.js";
import { fetchPage, find, findAll, say, textOf } from "./page.js";
import { isDayMeant, todayInOslo } from "./tonight.js";
import { currentUser, pageUser } from "./user.js";

const UPDATED = "pairings-updated";

let lastRequest = 0;
/** When the day that the results on the page get was last known to be right. */
let datedAt = 0;
/** The id of the pairing that was last answered from the keyboard. Its button is gone, so the focus needs another place. */
let answeredByKey = "";

/** Fetch the page's pairings anew as often as `data-seconds` says, while the page is in view. */
export function followPairings() {
  datedAt = Date.now();
  const seconds = Number(find("[data-live]")?.dataset.seconds);
  if (!seconds) return;
  const updateIfSeen = () => document.visibilityState === "visible" && update();
  setInterval(updateIfSeen, seconds * 1000);
  document.addEventListener("visibilitychange", updateIfSeen);
  addEventListener("online", updateIfSeen);
}

/** Show the pairings as the server has them now. With no answer, or while a question stands, they are left as they are. */
async function update() {
  lastRequest += 1;
  const request = lastRequest;
  const address = find("[data-live]")?.dataset.live;
  const page = address ? await fetchPage(address) : undefined;
  const shown = find("[data-live]");
  const fresh = page?.querySelector("[data-live]");
  if (request !== lastRequest) return;
  if (shown && page && !find(".question, [aria-busy]", shown)) {
    // A player's page has no such part between two matches.
    if (!fresh) shown.replaceChildren();
    else if (contentOf(fresh) !== contentOf(shown)) replaceKeepingInput(shown, fresh);
    datedAt = Date.now();
  }
  dispatchEvent(new Event(UPDATED));
}

/**
 * Call a function whenever the part marked `data-live` has been fetched anew, or has failed to come.
 * @param {() => void} listener
 */
export function onPairingsUpdated(listener) {
  addEventListener(UPDATED, listener);
}

/**
 * Return what a part says, where its forms lead, and their day. Their secrets differ each time, and are left out.
 * @param {Element} part
 */
function contentOf(part) {
  const actions = [...part.querySelectorAll("form")].map((form) => form.getAttribute("action"));
  const days = [...part.querySelectorAll("[name=played_on]")].map((field) => field.getAttribute("value"));
  return [part.textContent, ...actions, ...days].join();
}

/**
 * Before a result is saved on a page that has long had no contact, ask about its day. If that is wrong, it becomes today.
 * @param {HTMLFormElement} form
 */
export function settleDay(form) {
  if (!isDayMeant(textOf(form, "played_on"), datedAt)) {
    for (const field of findAll("[data-live] [name=played_on]", HTMLInputElement)) field.value = todayInOslo();
  }
  datedAt = Date.now();
}

/**
 * Put one part in another's place, with the choices, the open folds and the focus that the user had in it.
 * @param {HTMLElement} shown
 * @param {Element} fresh
 */
function replaceKeepingInput(shown, fresh) {
  const focusedId = shown.contains(document.activeElement) ? document.activeElement?.id : "";
  const old = findAll("[id]", HTMLElement, shown);
  shown.replaceWith(fresh);
  for (const before of old) {
    const now = document.getElementById(before.id);
    if (before.matches("[data-label]")) now?.closest("form")?.classList.add("known");
    if (before instanceof HTMLDetailsElement && now instanceof HTMLDetailsElement) now.open = before.open;
    if (before instanceof HTMLSelectElement && now instanceof HTMLSelectElement) now.value = before.value;
    const isTypedIn = before instanceof HTMLInputElement && before.value !== before.defaultValue;
    if (isTypedIn && now instanceof HTMLInputElement) now.value = before.value;
  }
  if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
  if (answeredByKey && document.activeElement === document.body) {
    (
      find("#draw") ??
      find(`.pairings:not(details *) #mistake-${answeredByKey} summary`) ??
      find("[data-tap] select")
    )?.focus();
  }
  answeredByKey = "";
}

/** Let a tap on a winner go to the outbox. `data-tap` on its form names the entry page that the match belongs to. */
export function sendTapsToOutbox() {
  if (!find("[data-live]")) return;
  document.addEventListener("click", (event) => {
    const button = event.target instanceof Element ? event.target.closest("form[data-tap] [data-label]") : null;
    if (button instanceof HTMLButtonElement && button.form) saveTap(button.form, button, event);
  });
  const countAnswered = () => entries().filter((entry) => entry.state === "saved" || entry.state === "refused").length;
  let answered = countAnswered();
  onOutboxChange(() => {
    // A pairing stays marked until the page shows what became of it.
    if (countAnswered() > answered) update();
    else markWaiting();
    answered = countAnswered();
  });
  addEventListener(UPDATED, markWaiting);
  markWaiting();
}

/**
 * Put a tapped result in the outbox. With no user, or no room, it is left to be sent as a plain form.
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement} button
 * @param {MouseEvent} event
 */
function saveTap(form, button, event) {
  const user = pageUser();
  if (!user || user.id !== currentUser()?.id) return;
  settleDay(form);
  const fields = { ...readFields(form), [button.name]: button.value };
  if (button.dataset.loser) fields.loser = button.dataset.loser;
  const label = [button.dataset.label, fields.score].filter(Boolean).join(", ");
  try {
    addEntry({ userId: user.id, page: form.dataset.tap ?? "", fields, label });
  } catch {
    if (!entries().some(isOpen)) return;
    showProblem(form, say("storageFull"));
  }
  if (event.detail === 0) answeredByKey = textOf(form, "pairing_id");
  event.preventDefault();
}

/** Show which button was tapped in each pairing whose result waits on this phone, and take no second tap there. */
function markWaiting() {
  const waiting = entries().filter(isOpen);
  for (const form of findAll("form[data-tap]", HTMLFormElement)) {
    const entry = waiting.find((each) => each.fields.pairing_id === textOf(form, "pairing_id"));
    for (const button of findAll("[data-label]", HTMLButtonElement, form)) {
      button.disabled = Boolean(entry);
      if (entry?.fields[button.name] === button.value) button.setAttribute("aria-pressed", "true");
      else button.removeAttribute("aria-pressed");
    }
    const isHeldBack = Boolean(entry) && firstInLine()?.state !== "waiting";
    find("[data-waiting]", form)?.toggleAttribute("hidden", !entry || isHeldBack);
    find("[data-held-back]", form)?.toggleAttribute("hidden", !isHeldBack);
    find("[data-unless-waiting]", form)?.toggleAttribute("hidden", Boolean(entry));
  }
}
