// Conveniences only: every page works without this file.
"use strict";

// Move on to the next field, as Enter does in a spreadsheet.
function focusNext(input) {
  const fields = [...input.form.querySelectorAll("input:not([type=hidden]), button")];
  fields.slice(fields.indexOf(input) + 1).find((field) => field.offsetParent)?.focus();
}

// Complete a player's name. Enter takes the marked suggestion; Tab keeps what was typed.
function completeNames(input) {
  const list = Object.assign(document.createElement("ul"), { id: `${input.id}-list`, hidden: true });
  const newcomer = input.closest(".side")?.querySelector("[data-newcomer]");
  const adding = newcomer?.querySelector("select");
  let choices = [];
  let marked = -1;
  let latest = Promise.resolve();
  list.setAttribute("role", "listbox");
  input.setAttribute("role", "combobox");
  input.setAttribute("aria-controls", list.id);
  input.setAttribute("aria-autocomplete", "list");
  input.after(list);

  function mark(index) {
    marked = index;
    [...list.children].forEach((item, n) => item.setAttribute("aria-selected", n === index));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${list.id}-${index}`);
  }

  function take(choice) {
    input.value = choice.value;
    if (adding) {
      adding.value = choice.adding ?? "";
      newcomer.hidden = !choice.adding;
    }
    show([]);
  }

  function show(found) {
    choices = found;
    list.replaceChildren(...found.map((choice, n) => {
      const item = Object.assign(document.createElement("li"), { id: `${list.id}-${n}`, textContent: choice.value });
      item.setAttribute("role", "option");
      item.append(Object.assign(document.createElement("small"), { textContent: choice.hint }));
      item.classList.toggle("adding", Boolean(choice.adding));
      item.addEventListener("mousedown", (event) => {
        event.preventDefault();
        take(choice);
      });
      return item;
    }));
    list.hidden = !found.length;
    input.setAttribute("aria-expanded", !list.hidden);
    // A typing slip must not become a player, so a newcomer is never marked unasked.
    mark(found.length && !found[0].adding ? 0 : -1);
  }

  async function suggest() {
    const typed = input.value.trim();
    if (!typed) return show([]);
    const answer = await fetch(`/players/suggestions?q=${encodeURIComponent(typed)}`).catch(() => null);
    const found = answer?.ok ? await answer.json() : [];
    if (typed !== input.value.trim() || document.activeElement !== input) return;
    const isKnown = found.some((choice) => choice.value.toLowerCase() === typed.toLowerCase());
    const ways = adding && !isKnown ? [...adding.options].slice(1) : [];
    show([...found, ...ways.map((way) => ({ value: typed, hint: way.text, adding: way.value }))]);
  }

  input.addEventListener("input", () => {
    if (adding) adding.value = "";
    latest = suggest();
  });
  input.addEventListener("blur", () => show([]));
  input.addEventListener("keydown", async (event) => {
    if (event.key === "Escape") show([]);
    if (!["Enter", "ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    await latest;
    if (event.key === "Enter") {
      if (choices[marked]) take(choices[marked]);
      focusNext(input);
    } else if (choices.length) {
      mark((event.key === "ArrowDown" ? marked + 1 : Math.max(marked, 0) - 1 + choices.length) % choices.length);
    }
  });
  show([]);
}

document.querySelectorAll("input[data-players]").forEach(completeNames);
document.querySelector("[aria-invalid]")?.focus();

// One click sends one request.
for (const form of document.querySelectorAll("form[method=post]")) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy === "true") event.preventDefault();
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = "false"), 10000);
  });
  window.addEventListener("pageshow", () => (form.ariaBusy = "false"));
}

// A preview is out of date as soon as its settings change.
for (const preview of document.querySelectorAll("[data-stale-with]")) {
  document.querySelector(`form.${preview.dataset.staleWith}`).addEventListener("input", () => (preview.hidden = true));
}
