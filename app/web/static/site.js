// Conveniences only: every page works without this file.
"use strict";

// Picks that still wait for their suggestions. A form is not sent until they are made.
const picking = new Set();

// Typing then replaces what the field holds, as after Tab.
function enter(field) {
  field?.focus();
  field?.select?.();
}

// Move on to the next field, as Enter does in a spreadsheet.
function focusNext(input) {
  const fields = [...input.form.querySelectorAll("input:not([type=hidden]), button")];
  enter(fields.slice(fields.indexOf(input) + 1).find((field) => field.offsetParent));
}

// Complete a player's name. Enter takes the marked suggestion; Tab keeps what was typed.
// The keys never wait for the network: Enter moves on at once, and the pick follows when the suggestions come.
// If they do not come, the server makes the same pick when it gets the form.
function completeNames(input) {
  const list = Object.assign(document.createElement("ul"), { id: `${input.id}-list`, hidden: true });
  const newcomer = input.closest(".side")?.querySelector("[data-newcomer]");
  const adding = newcomer?.querySelector("select");
  const leftToTheServer = Object.assign(document.createElement("input"), { type: "hidden", name: `${input.name}_pick`, value: "true" });
  let asked = null; // The suggestions for what is typed, and the arrow keys pressed since.
  list.setAttribute("role", "listbox");
  input.setAttribute("role", "combobox");
  input.setAttribute("aria-controls", list.id);
  input.setAttribute("aria-autocomplete", "list");
  input.after(list);

  async function choicesFor(typed) {
    const answer = await fetch(`/players/suggestions?q=${encodeURIComponent(typed)}`).catch(() => null);
    if (!answer?.ok) return Object.assign([], { failed: true });
    const found = await answer.json();
    const isKnown = found.some((choice) => choice.name.toLowerCase() === typed.toLowerCase());
    const ways = [...(adding?.options ?? [])].filter((way) => way.value && way.value.startsWith("another") === isKnown);
    const added = /^\d+$|\(.*\d\)$/.test(typed) ? [] : ways.map((way) => ({ value: typed, hint: way.text, adding: way.value }));
    return [...found, ...added];
  }

  // Only the one player whom the typing can mean is marked unasked.
  function markedOf(choices, arrows) {
    const first = choices[0]?.is_meant ? 0 : -1;
    return arrows.reduce((at, step) => (step > 0 ? at + 1 : Math.max(at, 0) - 1 + choices.length) % choices.length, first);
  }

  function take(choice) {
    input.value = choice.value;
    if (adding) {
      adding.value = choice.adding ?? "";
      newcomer.hidden = !choice.adding;
    }
  }

  function show(choices = [], marked = -1) {
    list.replaceChildren(...choices.map((choice, n) => {
      const item = Object.assign(document.createElement("li"), { id: `${list.id}-${n}`, textContent: choice.name ?? choice.value });
      item.setAttribute("role", "option");
      item.setAttribute("aria-selected", n === marked);
      item.append(Object.assign(document.createElement("small"), { textContent: choice.hint }));
      item.classList.toggle("adding", Boolean(choice.adding));
      item.addEventListener("mousedown", (event) => {
        event.preventDefault();
        take(choice);
        close();
      });
      return item;
    }));
    list.hidden = !choices.length;
    input.setAttribute("aria-expanded", !list.hidden);
    if (marked >= 0) input.setAttribute("aria-activedescendant", `${list.id}-${marked}`);
    else input.removeAttribute("aria-activedescendant");
  }

  function close() {
    asked = null;
    show();
  }

  async function refresh() {
    const question = asked;
    const choices = await question.choices;
    if (question === asked) show(choices, markedOf(choices, question.arrows));
  }

  function pick({ typed, choices, arrows }) {
    const made = choices.then((found) => {
      const choice = found[markedOf(found, arrows)];
      if (choice && input.value.trim() === typed) take(choice);
      if (found.failed && !arrows.length && input.value.trim() === typed) input.after(leftToTheServer);
      picking.delete(made);
    });
    picking.add(made);
  }

  input.addEventListener("input", () => {
    const typed = input.value.trim();
    leftToTheServer.remove();
    if (adding) adding.value = "";
    if (!typed) return close();
    asked = { typed, choices: choicesFor(typed), arrows: [] };
    refresh();
  });
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
    if (!["Enter", "ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") {
      if (asked) pick(asked);
      close();
      focusNext(input);
    } else if (asked) {
      asked.arrows.push(event.key === "ArrowDown" ? 1 : -1);
      refresh();
    }
  });
  show();
}

// Keys that are pressed while a match is being saved. They belong to the next match.
let heldKeys = null;

function isTyping({ key, ctrlKey, metaKey, altKey }) {
  return (key.length === 1 || ["Enter", "Tab", "Backspace", "ArrowDown", "ArrowUp"].includes(key)) && (altKey || !(ctrlKey || metaKey));
}

document.addEventListener("keydown", (event) => {
  if (!heldKeys || !isTyping(event)) return;
  event.preventDefault();
  event.stopPropagation();
  heldKeys.push(event.key);
}, true);

// A phone's keyboard and a paste give text without keys.
document.addEventListener("beforeinput", (event) => {
  if (!heldKeys || !event.data || !event.cancelable) return;
  event.preventDefault();
  heldKeys.push(...event.data);
}, true);

document.addEventListener("focusin", ({ target }) => target.id && heldKeys?.push(`#${target.id}`));

function press(key) {
  const field = document.activeElement;
  if (heldKeys) return heldKeys.push(key);
  if (key === "Tab") return focusNext(field);
  if (key.length > 1 && key[0] === "#") return enter(document.getElementById(key.slice(1)));
  if (!field.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }))) return;
  if (key === "Enter") field.form?.requestSubmit();
  else if (key.length === 1) document.execCommand("insertText", false, key);
  else if (key === "Backspace") document.execCommand("delete");
}

async function fetchPage(address, options) {
  const answer = await fetch(address, options);
  return [answer, new DOMParser().parseFromString(await answer.text(), "text/html")];
}

// Show what was typed after a match that is not saved. It is not entered anywhere.
function putAside(keys) {
  const typed = keys.map((key) => (key.length === 1 ? key : " ")).join("");
  let note = document.querySelector("#aside");
  if (!note && typed.trim()) {
    const textContent = `${document.querySelector("[data-unsent]").dataset.unsent} `;
    document.querySelector("h1").after((note = Object.assign(document.createElement("p"), { id: "aside", className: "note warn", textContent })));
  }
  note?.append(typed);
}

// A secretary who looks at the score slips types on after a refusal. So the refusal takes the focus and those keys,
// until a click, or Tab after a pause, shows that it has been seen.
function guardRefusal(keys) {
  const first = document.activeElement;
  const message = document.querySelector(".fault, .question.warn, .note.bad:not([hidden])");
  let typedAt = keys.length ? Date.now() : 0;
  putAside(keys);
  if (!message) return;
  message.tabIndex = -1;
  message.focus();
  message.addEventListener("keydown", (event) => {
    if (event.target !== message || !isTyping(event)) return;
    if (event.key === "Tab" && Date.now() - typedAt > 1000) {
      if (event.shiftKey || !first.hasAttribute("aria-invalid")) return;
      event.preventDefault();
      return enter(first);
    }
    event.preventDefault();
    typedAt = Date.now();
    putAside([event.key]);
  });
}

const RECEIPTS = ["saved", "done"];

// A match outlives its tab, which a phone may close unasked. Each has its own key, so that no tab overwrites another's,
// and the next user of the browser must not get it.
const ownPrefix = () => `unsent by ${document.body.dataset.user} to `;
const unsentPrefix = (form) => `${ownPrefix()}${form.getAttribute("action")} at `;
const formOf = (key) => [...document.querySelectorAll("[data-unsent]")].find((form) => key.startsWith(unsentPrefix(form)));

// The key of the kept match whose refusal or question the page shows.
let refusedKey = null;

// A match that is corrected, or sent with an answer, takes the place of the one that was refused.
function keepUnsent(form, submitter) {
  const prefix = unsentPrefix(form);
  const key = refusedKey?.startsWith(prefix) ? refusedKey : prefix + Date.now();
  const body = new URLSearchParams(new FormData(form, submitter));
  body.delete("csrf");
  localStorage[key] = body;
  return key;
}

// A refused match is kept until it is stored, or until its owner follows a link that discards it.
// An error page lacks the form, so it gets the link of the form that was sent.
function holdRefused(key, sentForm) {
  refusedKey = key;
  if (!key.startsWith(ownPrefix())) return; // The owner is no longer signed in.
  const form = formOf(key);
  const offer = (form ?? sentForm)?.querySelector("template.discard").content.cloneNode(true);
  if (offer && !document.querySelector("[data-discard]")) (form ?? document.querySelector("#main")).append(offer);
  document.querySelector("[data-discard]")?.addEventListener("click", () => localStorage.removeItem(key));
}

// Signing in again and a change of language bring the filled-in form along. The next page leaves it to the user to send it.
function carryRefused() {
  if (refusedKey) sessionStorage.carriedKey = refusedKey;
}

function takeUpUnsent() {
  const key = sessionStorage.carriedKey;
  sessionStorage.removeItem("carriedKey");
  if (key && key in localStorage) holdRefused(key);
  else resumeSaving();
}

// Once another tab has stored or discarded the refused match, answering here too would enter it twice.
addEventListener("storage", ({ key, newValue }) => {
  if (refusedKey && key === refusedKey && newValue === null) location.reload();
});

// Keep a match on the page, unchanged, until the server has answered. It knows a form that it has had before.
async function sendUntilAnswered(form, key) {
  const warn = (event) => event.preventDefault();
  const body = new URLSearchParams(localStorage[key]);
  body.set("csrf", form.elements.csrf.value);
  for (;;) {
    const [address, sent] = localStorage[key] ? [form.action, { method: "POST", body }] : [location]; // Another tab may have settled it.
    const [answer, page] = await fetchPage(address, { ...sent, signal: AbortSignal.timeout(45000) }).catch(() => []);
    if (page?.querySelector("#main") || (answer?.status >= 400 && answer.status < 500)) {
      if (answer.redirected) localStorage.removeItem(key);
      removeEventListener("beforeunload", warn);
      return [answer, page];
    }
    addEventListener("beforeunload", warn);
    form.querySelector(".saved")?.remove();
    const note = form.querySelector(".waiting");
    if (note.hidden) {
      note.hidden = false;
      note.scrollIntoView({ block: "nearest" });
    }
    form.querySelectorAll(".row, details").forEach((part) => (part.inert = true));
    putAside(heldKeys.splice(0));
    await new Promise((again) => [setTimeout(again, 4000), addEventListener("online", again, { once: true })]);
  }
}

// The receipt for a match from an earlier visit, on the page as it was opened. The next match must not get that one's date.
async function receiptOnThisPage(answer, page) {
  const [address, receipt] = [new URL(location), new URL(answer.url)];
  if (!answer.redirected || receipt.pathname !== address.pathname) return [answer.redirected ? receipt : address, page];
  for (const name of RECEIPTS) if (receipt.searchParams.has(name)) address.searchParams.set(name, receipt.searchParams.get(name));
  const [, own] = await fetchPage(address).catch(() => []);
  return own?.querySelector("#main") ? [address, own] : [receipt, page];
}

// Save without leaving the page, so that no key falls between two pages.
async function saveInPlace(form, submitter, earlierKey) {
  heldKeys = [];
  form.ariaBusy = "true";
  await Promise.all(picking);
  const key = earlierKey ?? keepUnsent(form, submitter);
  refusedKey = null;
  const [answer, answered] = await sendUntilAnswered(form, key);
  const [address, page] = earlierKey ? await receiptOnThisPage(answer, answered) : [new URL(answer.redirected ? answer.url : location), answered];
  const [keys, aside] = [heldKeys, !form.querySelector(".waiting").hidden && document.querySelector("#aside")];
  heldKeys = null;
  document.body.replaceWith(page.body);
  document.title = page.title;
  if (address.pathname !== location.pathname) scrollTo(0, 0);
  RECEIPTS.forEach((name) => address.searchParams.delete(name)); // After Back, "Saved" would seem to be of a later match.
  history.replaceState(null, "", address);
  enhance();
  if (aside) document.querySelector("h1").after(aside);
  if (key in localStorage) holdRefused(key, form);
  else if (!keys.length) resumeSaving();
  if (!document.querySelector("form.evening")) return;
  if (!answer.redirected) guardRefusal(keys);
  else if (aside) putAside(keys);
  else keys.forEach(press);
}

// The oldest match that was still waiting when its page was left. The next follows when it is saved.
function resumeSaving() {
  for (const key of Object.keys(localStorage).sort()) {
    const form = formOf(key);
    if (!form) continue;
    const unsent = new URLSearchParams(localStorage[key]);
    for (const field of form.querySelectorAll("[name]:not([type=hidden], button)")) {
      if (["checkbox", "radio"].includes(field.type)) field.checked = unsent.getAll(field.name).includes(field.value);
      else field.value = unsent.get(field.name) ?? "";
    }
    return saveInPlace(form, null, key);
  }
}

function sendOnce(form) {
  form.addEventListener("submit", async (event) => {
    if (form.ariaBusy === "true") return event.preventDefault();
    if (form.dataset.unsent) {
      event.preventDefault();
      return saveInPlace(form, event.submitter);
    }
    if (picking.size) {
      event.preventDefault();
      await Promise.all(picking);
      return form.requestSubmit(event.submitter);
    }
    if (form.method !== "post") return;
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = "false"), 10000);
  });
}

function showTheDaysMatches(date) {
  date.addEventListener("change", async function show() {
    const day = date.value;
    const [, page] = await fetchPage(`/enter?played_on=${day}`).catch(() => []);
    if (!date.isConnected || date.value !== day) return;
    if (!page) addEventListener("online", show, { once: true });
    document.querySelector("#entered").replaceChildren(...(page?.querySelector("#entered")?.childNodes ?? []));
    if (!day) return;
    const address = new URL(location); // So that Back leads to this day.
    address.searchParams.set("played_on", day);
    history.replaceState(null, "", address);
  });
}

function offerTheEventsLabels(event) {
  event.addEventListener("change", async () => {
    const chosen = event.value;
    const [, page] = await fetchPage(`/enter?event_id=${chosen}`).catch(() => []);
    const labels = page?.querySelector("#suggestions");
    if (!labels || event.value !== chosen) return;
    document.querySelector("#suggestions").replaceWith(labels);
    labels.closest("details").open ||= page.querySelector(".evening details").open;
  });
}

// What is typed follows a change of language, and so does the version that it was typed over.
function keepTyping(link) {
  const fields = () => [...document.querySelectorAll("main :is([id]:is(input, select, textarea):not([type=password], [type=file]), [name=version], [name=was])")];
  const keyOf = (field) => field.id || `${field.form.getAttribute("action")} ${field.name}`;
  link.addEventListener("click", () => {
    sessionStorage.typed = JSON.stringify(fields().map((field) => [keyOf(field), field.value, field.checked]));
    carryRefused();
  });
  for (const [key, value, checked] of JSON.parse(sessionStorage.typed ?? "[]")) {
    const field = fields().find((each) => keyOf(each) === key);
    if (!field || (field.value === value && field.checked === checked)) continue;
    Object.assign(field, { value, checked });
    field.dispatchEvent(new Event("change"));
  }
  sessionStorage.removeItem("typed");
}

// A big screen keeps what it has while the network is away. Its clock shows how old that is.
async function follow() {
  const shown = document.querySelector("[data-follow]");
  const [, page] = await fetchPage(shown.dataset.follow, { signal: AbortSignal.timeout(20000) }).catch(() => []);
  shown.replaceWith(page?.querySelector("[data-follow]") ?? shown);
  followSoon();
}

// Nobody scrolls a projector, so what is too high is made smaller.
function followSoon() {
  const shown = document.querySelector("[data-follow]");
  if (!shown) return;
  const root = document.documentElement;
  root.style.fontSize = "";
  for (let size = parseFloat(getComputedStyle(root).fontSize); innerWidth > innerHeight && root.scrollHeight > innerHeight && size > 9; ) {
    root.style.fontSize = `${--size}px`;
  }
  setTimeout(follow, 15000);
}

function enhance() {
  followSoon();
  document.querySelectorAll("input[data-players]").forEach(completeNames);
  document.querySelectorAll("form").forEach(sendOnce);
  document.querySelectorAll(".evening [name=played_on]").forEach(showTheDaysMatches);
  document.querySelectorAll(".evening [name=event_id]").forEach(offerTheEventsLabels);
  // A preview is out of date as soon as its settings change.
  for (const preview of document.querySelectorAll("[data-stale-with]")) {
    document.querySelector(`form.${preview.dataset.staleWith}`).addEventListener("input", ({ target }) => (preview.hidden ||= !preview.contains(target)));
  }
  (document.querySelector("[aria-invalid]") ?? document.querySelector(".question.warn, .arrival") ?? document.querySelector("[autofocus]"))?.focus();
  document.querySelector(".evening .saved")?.scrollIntoView({ block: "nearest" });
  document.querySelectorAll("a[hreflang]").forEach(keepTyping);
  document.querySelector("[name=typed]")?.form.addEventListener("submit", carryRefused);
}

// An open menu closes at Escape, and when the pointer or the focus goes elsewhere.
for (const type of ["click", "focusin", "keydown"]) {
  document.addEventListener(type, ({ target, key }) => {
    for (const menu of document.querySelectorAll(".menu[open]")) {
      if (key === "Escape" && menu.contains(target)) menu.firstElementChild.focus();
      if (key === "Escape" || !menu.contains(target)) menu.open = false;
    }
  });
}

// Back and Reload then ask for the page, where the browser would offer to send its form again.
history.replaceState(null, "", location.href);
enhance();
takeUpUnsent();
window.addEventListener("pageshow", () => heldKeys || document.querySelectorAll("form").forEach((form) => (form.ariaBusy = "false")));
