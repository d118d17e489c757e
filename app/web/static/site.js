// Conveniences only: every page works without this file.
"use strict";

// Picks that still wait for their suggestions. A form is not sent until they are made.
const picking = new Set();

// Move on to the next field, as Enter does in a spreadsheet.
function focusNext(input) {
  const fields = [...input.form.querySelectorAll("input:not([type=hidden]), button")];
  fields.slice(fields.indexOf(input) + 1).find((field) => field.offsetParent)?.focus();
}

// Complete a player's name. Enter takes the marked suggestion; Tab keeps what was typed.
// The keys never wait for the network: Enter moves on at once, and the pick follows when the suggestions come.
function completeNames(input) {
  const list = Object.assign(document.createElement("ul"), { id: `${input.id}-list`, hidden: true });
  const newcomer = input.closest(".side")?.querySelector("[data-newcomer]");
  const adding = newcomer?.querySelector("select");
  let asked = null; // The suggestions for what is typed, and the arrow keys pressed since.
  list.setAttribute("role", "listbox");
  input.setAttribute("role", "combobox");
  input.setAttribute("aria-controls", list.id);
  input.setAttribute("aria-autocomplete", "list");
  input.after(list);

  async function choicesFor(typed) {
    const answer = await fetch(`/players/suggestions?q=${encodeURIComponent(typed)}`).catch(() => null);
    const found = answer?.ok ? await answer.json() : [];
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
      picking.delete(made);
    });
    picking.add(made);
  }

  input.addEventListener("input", () => {
    const typed = input.value.trim();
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

document.addEventListener("keydown", (event) => {
  const isTyping = event.key.length === 1 || ["Enter", "Tab", "Backspace", "ArrowDown", "ArrowUp"].includes(event.key);
  if (!heldKeys || !isTyping || ((event.ctrlKey || event.metaKey) && !event.altKey)) return;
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
  if (key.length > 1 && key[0] === "#") {
    const clicked = document.getElementById(key.slice(1));
    clicked?.focus();
    return clicked?.select?.();
  }
  if (!field.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }))) return;
  if (key === "Enter") field.form?.requestSubmit();
  else if (key.length === 1) document.execCommand("insertText", false, key);
  else if (key === "Backspace") document.execCommand("delete");
}

async function fetchPage(address, options) {
  const answer = await fetch(address, options);
  return [answer, new DOMParser().parseFromString(await answer.text(), "text/html")];
}

// Save without leaving the page, so that no key falls between two pages.
async function saveInPlace(form, submitter) {
  heldKeys = [];
  await Promise.all(picking);
  const body = new URLSearchParams(new FormData(form, submitter));
  const [answer, page] = await fetchPage(form.action, { method: "POST", body }).catch(() => []);
  const [keys, unsent] = [heldKeys, form.dataset.unsent];
  heldKeys = null;
  if (!page?.querySelector("#main")) return form.submit(); // The browser says what is wrong, and Back keeps the form.
  document.body.replaceWith(page.body);
  if (answer.redirected) history.replaceState(null, "", answer.url);
  enhance();
  if (answer.redirected) return keys.forEach(press);
  const typed = keys.map((key) => (key.length === 1 ? key : " ")).join("").trim();
  if (typed) document.querySelector("h1").after(Object.assign(document.createElement("p"), { className: "note warn", textContent: `${unsent} ${typed}` }));
}

function sendOnce(form) {
  form.addEventListener("submit", async (event) => {
    if (form.ariaBusy === "true") return event.preventDefault();
    if (form.dataset.unsent) {
      event.preventDefault();
      form.ariaBusy = "true";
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
  date.addEventListener("change", async () => {
    const day = date.value;
    const [, page] = await fetchPage(`/enter?played_on=${day}`).catch(() => []);
    const entered = page?.querySelector("#entered");
    if (entered && date.value === day) document.querySelector("#entered").replaceWith(entered);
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
  for (const tab of document.querySelectorAll("nav [aria-current]")) {
    tab.parentElement.scrollLeft = tab.offsetLeft - tab.parentElement.clientWidth / 3;
  }
  (document.querySelector("[aria-invalid]") ?? document.querySelector(".question.warn, .arrival") ?? document.querySelector("[autofocus]"))?.focus();
  document.querySelector(".evening .saved")?.scrollIntoView({ block: "nearest" });
  document.querySelectorAll("a[hreflang]").forEach(keepTyping);
}

enhance();
window.addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = "false")));
