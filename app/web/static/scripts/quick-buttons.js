// Buttons for tonight's players and for the possible scores, so that a match takes three taps, or four with its score.
//
// They only fill in the fields. The keyboard has its own way, so Tab passes them by.

import { setPlayer } from "./name-field.js";
import { knownPlayer } from "./names.js";
import { entries, isOutboxAvailable, onOutboxChange } from "./outbox.js";
import { announceChange, create, fieldOf, find, findAll, readJson, textOf } from "./page.js";
import { currentUser, pageUser } from "./user.js";

/**
 * Players who are entered in an event, or who have played on a day for a club. The server puts these in the page.
 * @typedef {{event_id: number | null, day: string | null, club_id: number | null, players: Record<string, string>}} Group
 */

const LONGEST_MATCH_WITH_BUTTONS = 25;

/** @param {HTMLFormElement} form */
export function offerQuickButtons(form) {
  let shownEvening = "";
  /** @type {string[]} A player who comes goes last, so that no button moves under a finger. */
  let players = [];
  const show = () => {
    const evening = `${textOf(form, "played_on")} ${textOf(form, "event_id")}`;
    if (evening !== shownEvening) players = [];
    shownEvening = evening;
    players = [...new Set([...players, ...tonightsPlayers(form)])];
    showPlayers(form, players);
    showScores(form);
  };
  form.addEventListener("input", show);
  form.addEventListener("change", show);
  if (isOutboxAvailable()) onOutboxChange(show);
  show();
}

/**
 * @param {HTMLFormElement} form
 * @param {string[]} players
 */
function showPlayers(form, players) {
  const nameFields = findAll("input[data-players]", HTMLInputElement, form);
  const chosen = nameFields.map((field) => field.value.trim());
  showButtons(find("[data-quick-players]", form), players, chosen, (player) => {
    const holding = nameFields.find((field) => field.value.trim() === player);
    const free = nameFields.find((field) => !field.value.trim()) ?? nameFields[nameFields.length - 1];
    if (holding) setPlayer(holding, { value: "" });
    else if (free) setPlayer(free, { value: player });
  });
}

/**
 * Return the event's entrants, and those who have played on the form's day, here or for the user's club. They are sorted.
 * @param {HTMLFormElement} form
 */
function tonightsPlayers(form) {
  const user = isOutboxAvailable() ? currentUser() : pageUser();
  const day = textOf(form, "played_on");
  const eventId = textOf(form, "event_id");
  /** @type {Group[]} */
  const groups = readJson(find("#tonight")?.dataset.groups) ?? [];
  const isTonights = (/** @type {Group} */ group) => {
    const isOwnClubs = !user?.club_id || group.club_id === user.club_id;
    return String(group.event_id) === eventId || (group.day === day && isOwnClubs);
  };
  /** @type {Record<string, string>} */
  const byId = Object.assign({}, ...groups.filter(isTonights).map((group) => group.players));
  const players = new Set([...Object.values(byId), ...playersInOutbox(day)]);
  if (fieldOf(form, "opponent")) players.delete(byId[String(user?.player_id)] ?? "");
  return [...players].sort((one, other) => one.localeCompare(other, "nb"));
}

/**
 * Return the players in the outbox's matches of a day: those whom the phone knows by that text, and waiting newcomers.
 * @param {string} day
 */
function playersInOutbox(day) {
  if (!isOutboxAvailable()) return [];
  const players = [];
  for (const { state, fields } of entries()) {
    if (fields.played_on !== day || state === "discarded") continue;
    for (const side of ["winner", "loser", "opponent"]) {
      const typed = fields[side]?.trim() ?? "";
      const isNewcomer = state === "waiting" && ["member", "guest"].includes(fields[`${side}_new`] ?? "");
      const player = isNewcomer ? typed : knownPlayer(typed);
      if (player) players.push(player);
    }
  }
  return players;
}

/** @param {HTMLFormElement} form */
function showScores(form) {
  const length = Number(textOf(form, "length"));
  const count = Number.isInteger(length) && length <= LONGEST_MATCH_WITH_BUTTONS ? length : 0;
  const scores = Array.from({ length: count }, (_, loserScore) => `${length}-${loserScore}`);
  showButtons(find("[data-quick-scores]", form), scores, [textOf(form, "score")], (score) => {
    const field = fieldOf(form, "score");
    if (field) field.value = field.value === score ? "" : score;
    announceChange(form);
  });
}

/**
 * Give a box a button for each text, and mark the chosen ones. Buttons that are there already stay, so no tap is lost.
 * @param {HTMLElement | undefined} box
 * @param {string[]} texts
 * @param {string[]} chosen
 * @param {(text: string) => void} choose
 */
function showButtons(box, texts, chosen, choose) {
  if (!box) return;
  box.hidden = texts.length === 0;
  const present = new Map(findAll("button", HTMLButtonElement, box).map((button) => [button.value, button]));
  for (const [text, button] of present) {
    if (!texts.includes(text)) button.remove();
  }
  /** @type {Element | null} The next button goes after this one. */
  let previous = box.firstElementChild;
  for (const text of texts) {
    let button = present.get(text);
    if (!button) {
      button = create("button", { type: "button", className: "second", value: text, textContent: text, tabIndex: -1 });
      button.addEventListener("click", () => choose(text));
      previous?.after(button);
    }
    button.setAttribute("aria-pressed", String(chosen.includes(text)));
    previous = button;
  }
}
