// A field that completes a player's name. Enter takes the marked suggestion, and Tab keeps what was typed.
//
// The keys never wait for the network. If Enter comes before the server's suggestions, the field is marked with
// `NAME_pick`. The pick is then made when they come, or by the server when it gets the form.

import { namesLike } from "./names.js";
import { announceChange, ask, create, enterField, find, findAll, readJson } from "./page.js";

/** @typedef {import("./names.js").Suggestion} Suggestion */

/** @type {Set<Promise<void>>} The picks that wait for the server's suggestions. */
export const pendingPicks = new Set();

/**
 * Give a name field its list of suggestions.
 * @param {HTMLInputElement} input
 */
export function completeNames(input) {
  const field = new NameField(input);
  input.addEventListener("input", () => field.suggest());
  input.addEventListener("blur", () => field.close());
  input.addEventListener("keydown", (event) => field.handleKey(event));
  input.form?.addEventListener("submit", () => field.close());
  input.form?.addEventListener("mousedown", (event) => {
    // On a phone, a search's list pushes the button down. Closing it now would pull the button from under the finger.
    const isOnButton = event.target instanceof HTMLButtonElement && input.form?.method === "get";
    if (isOnButton && !field.list.hidden) event.preventDefault();
  });
}

/**
 * Put a player into a name field, in place of what was typed or chosen there.
 * @param {HTMLInputElement} input
 * @param {{value: string, adding?: string}} player
 */
export function setPlayer(input, player) {
  input.value = player.value;
  const pick = pickMarkOf(input);
  if (pick) pick.value = "";
  const adding = addingListOf(input);
  if (adding) {
    adding.value = player.adding ?? "";
    adding.closest("[data-newcomer]")?.toggleAttribute("hidden", !player.adding);
  }
  if (input.form) announceChange(input.form);
}

/**
 * Return the hidden field that leaves the pick to the server.
 * @param {HTMLInputElement} input
 */
function pickMarkOf(input) {
  return findAll("input[type=hidden]", HTMLInputElement, input.parentElement ?? input)[0];
}

/**
 * Return the list that says how to add the field's player as a new one, if the field has that.
 * @param {HTMLInputElement} input
 */
function addingListOf(input) {
  return findAll("[data-newcomer] select", HTMLSelectElement, input.closest(".side") ?? input)[0];
}

class NameField {
  /** @param {HTMLInputElement} input */
  constructor(input) {
    this.input = input;
    this.list = create("ul", { id: `${input.id}-list` });
    this.pickMark = create("input", { type: "hidden", id: `${input.id}-pick`, name: `${input.name}_pick` });
    /** @type {Suggestion[]} */
    this.suggestions = [];
    this.marked = -1;
    this.hasUsedArrows = false;
    /** @type {Promise<Suggestion[] | undefined> | undefined} The server's suggestions, until they are shown. */
    this.awaited = undefined;

    this.list.setAttribute("role", "listbox");
    input.setAttribute("role", "combobox");
    input.setAttribute("aria-controls", this.list.id);
    input.setAttribute("aria-autocomplete", "list");
    input.after(this.list, this.pickMark);
    this.close();
  }

  /** Show this phone's own suggestions for what is typed, and then the server's, unless the arrows are in use by then. */
  async suggest() {
    const typed = this.input.value.trim();
    const adding = addingListOf(this.input);
    if (adding) adding.value = "";
    this.pickMark.value = "";
    this.close();
    if (!typed) return;

    const ownPlayers = namesLike(typed);
    if (ownPlayers) this.show([...ownPlayers, ...this.waysToAdd(typed, ownPlayers)], -1);
    const awaited = askForSuggestions(typed);
    this.awaited = awaited;
    const players = await awaited;
    if (!players || this.awaited !== awaited || this.hasUsedArrows) return;
    this.awaited = undefined;
    this.show([...players, ...this.waysToAdd(typed, players)], players[0]?.is_meant ? 0 : -1);
  }

  /**
   * Return the suggestions that add the typed name as a new player, or as a namesake if a player has it.
   * @param {string} typed
   * @param {Suggestion[]} players
   * @returns {Suggestion[]}
   */
  waysToAdd(typed, players) {
    const isNumber = /^#?\d+$|\(.*\d\)$/.test(typed);
    if (isNumber) return [];
    const isKnown = players.some((player) => player.name.toLowerCase() === typed.toLowerCase());
    const options = [...(addingListOf(this.input)?.options ?? [])];
    const ways = options.filter((way) => way.value && way.value.startsWith("another") === isKnown);
    return ways.map((way) => ({ value: typed, name: typed, hint: way.text, adding: way.value }));
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    if (event.key === "Escape") {
      this.close();
    } else if (event.key === "Enter") {
      event.preventDefault();
      this.pick();
      this.close();
      this.focusNextField();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      this.moveMark(event.key === "ArrowDown" ? 1 : -1);
    }
  }

  /** @param {1 | -1} step */
  moveMark(step) {
    const count = this.suggestions.length;
    if (count === 0) return;
    this.hasUsedArrows = true;
    const from = this.marked < 0 && step < 0 ? 0 : this.marked;
    this.show(this.suggestions, (from + step + count) % count);
  }

  /** Take the marked suggestion. If the server has not yet said whom the typing means, take that one when it does. */
  pick() {
    const marked = this.suggestions[this.marked];
    if (marked) {
      setPlayer(this.input, marked);
      return;
    }
    if (!this.awaited) return;
    const typed = this.input.value;
    this.pickMark.value = "true";
    const pending = this.awaited.then((players) => {
      pendingPicks.delete(pending);
      const isUntouched = this.pickMark.value !== "" && this.input.value === typed;
      if (isUntouched && players?.[0]?.is_meant) setPlayer(this.input, players[0]);
    });
    pendingPicks.add(pending);
  }

  /** Move on to the next field, as Enter does in a spreadsheet. */
  focusNextField() {
    const fields = findAll(
      "input:not([type=hidden]), button:not([type=button])",
      HTMLElement,
      this.input.form ?? this.input,
    );
    const later = fields.slice(fields.indexOf(this.input) + 1);
    enterField(later.find((field) => field.offsetParent !== null));
  }

  close() {
    this.awaited = undefined;
    this.hasUsedArrows = false;
    this.show([], -1);
  }

  /**
   * @param {Suggestion[]} suggestions
   * @param {number} marked The index of the one that Enter takes, or -1.
   */
  show(suggestions, marked) {
    this.suggestions = suggestions;
    this.marked = marked;
    this.list.replaceChildren(...suggestions.map((suggestion, index) => this.createOption(suggestion, index)));
    this.list.hidden = suggestions.length === 0;
    this.input.setAttribute("aria-expanded", String(!this.list.hidden));
    const option = find("[aria-selected=true]", this.list);
    if (option) this.input.setAttribute("aria-activedescendant", option.id);
    else this.input.removeAttribute("aria-activedescendant");
  }

  /**
   * @param {Suggestion} suggestion
   * @param {number} index
   */
  createOption(suggestion, index) {
    const option = create("li", { id: `${this.list.id}-${index}`, textContent: suggestion.name });
    option.setAttribute("role", "option");
    option.setAttribute("aria-selected", String(index === this.marked));
    option.classList.toggle("adding", Boolean(suggestion.adding));
    option.append(create("small", { textContent: suggestion.hint }));
    option.addEventListener("mousedown", (event) => {
      event.preventDefault(); // The field would lose the focus, and close the list.
      setPlayer(this.input, suggestion);
      this.close();
    });
    return option;
  }
}

/**
 * Return the server's suggestions for a text, or undefined if they do not come.
 * @param {string} typed
 * @returns {Promise<Suggestion[] | undefined>}
 */
async function askForSuggestions(typed) {
  const answer = await ask(`/players/suggestions?q=${encodeURIComponent(typed)}`);
  return answer?.status === 200 ? readJson(answer.text) : undefined;
}
