// Ordinary forms: each is sent once, and at once or not at all. Only a new match or a report can wait, in the outbox.

import { pendingPicks } from "./name-field.js";
import { create, find, findAll, say } from "./page.js";

const SECONDS_BUSY = 10;

/** Guard the page's forms, hide previews when they go out of date, and put the focus where the work is. */
export function setUpForms() {
  addEventListener("submit", (event) => {
    if (event.target instanceof HTMLFormElement) guardSending(event.target, event);
  });
  addEventListener("pageshow", () => {
    for (const form of findAll("form", HTMLFormElement)) form.removeAttribute("aria-busy");
  });
  findAll("[data-stale-with]", HTMLElement).forEach(hideWhenStale);
  for (const input of findAll("[data-stale-with] input[type=text]", HTMLInputElement)) {
    sendWithOwnButton(input);
    keepInHistory(input);
  }
  (find("[aria-invalid]") ?? find(".question.warn, .arrival") ?? find("[autofocus]"))?.focus();
}

/**
 * Stop a form that is being sent already, or that has no network. Let one wait for the names that Enter has picked.
 * @param {HTMLFormElement} form
 * @param {SubmitEvent} event
 */
function guardSending(form, event) {
  if (event.defaultPrevented) return;
  if (form.hasAttribute("aria-busy")) {
    event.preventDefault();
  } else if (pendingPicks.size > 0) {
    event.preventDefault();
    const button = event.submitter ?? find("button:not([type=button])", form);
    Promise.all(pendingPicks).then(() => setTimeout(() => button?.click()));
  } else if (form.method === "post" && !navigator.onLine) {
    event.preventDefault();
    showProblem(form, say("noNetwork"));
  } else if (form.method === "post") {
    form.setAttribute("aria-busy", "true");
    setTimeout(() => form.removeAttribute("aria-busy"), SECONDS_BUSY * 1000);
  }
}

/**
 * Say in a form why it was not sent.
 * @param {HTMLFormElement} form
 * @param {string} text
 */
export function showProblem(form, text) {
  find(".not-sent", form)?.remove();
  const note = create("p", { className: "note bad not-sent", textContent: text });
  note.setAttribute("role", "alert");
  form.append(note);
  note.scrollIntoView({ block: "nearest" });
}

/**
 * Hide a preview as soon as the settings that it was made with change.
 * @param {HTMLElement} preview
 */
function hideWhenStale(preview) {
  find(`form.${preview.dataset.staleWith}`)?.addEventListener("input", ({ target }) => {
    if (target instanceof Node && !preview.contains(target)) preview.hidden = true;
  });
}

/**
 * Let Enter in a preview's field press the button beside it. The browser would press the form's first, which updates.
 * @param {HTMLInputElement} input
 */
function sendWithOwnButton(input) {
  const button = find("button", input.closest(".row") ?? input);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !button) return;
    event.preventDefault();
    button.click();
  });
}

/**
 * Let a preview's field keep its text after Back and Reload. The address has the settings, but this may be private.
 * @param {HTMLInputElement} input
 */
function keepInHistory(input) {
  const keep = () => history.replaceState({ ...history.state, [input.name]: input.value }, "");
  input.value = history.state?.[input.name] ?? input.value;
  keep();
  input.addEventListener("input", keep);
}
