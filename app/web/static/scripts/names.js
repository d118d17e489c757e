// The players' names as this phone has them, for suggesting players before the server answers, or with no network.

import { ask, readJson } from "./page.js";

export const NAMES_ADDRESS = "/players/names";
const MOST_SUGGESTIONS = 8;

/**
 * A line among a name field's suggestions.
 * @typedef {object} Suggestion
 * @property {string} value What the field gets.
 * @property {string} name
 * @property {string} hint
 * @property {string} [folded] The name as the server searches it, such as "bjorn as".
 * @property {boolean} [is_meant] Whether the server finds that the typing can only mean this player.
 * @property {string} [adding] How a player of this name is to be added.
 */

/** @type {Suggestion[] | undefined} */
let names;

/** Load the names: first those that are kept for offline use, and then the server's. */
export async function loadNames() {
  const kept = await globalThis.caches?.match(NAMES_ADDRESS).catch(() => undefined);
  names = readJson(await kept?.text());
  const answer = await ask(NAMES_ADDRESS);
  if (answer?.status === 200) names = readJson(answer.text) ?? names;
}

/**
 * Return the players with a word that begins with each typed word, or undefined if this page has no names.
 * This only offers them. Which player a part of a name means is for the server to say.
 * @param {string} typed
 */
export function namesLike(typed) {
  const typedWords = wordsOf(typed);
  const fitting = names?.filter((player) => {
    const words = wordsOf(`${player.name} ${player.folded} ${player.hint.match(/#\S+/) ?? ""}`);
    return typedWords.every((start) => words.some((word) => word.startsWith(start)));
  });
  const isWholeName = (/** @type {Suggestion} */ player) => player.name.toLowerCase() === typed.toLowerCase();
  return fitting
    ?.sort((one, other) => Number(isWholeName(other)) - Number(isWholeName(one)))
    .slice(0, MOST_SUGGESTIONS);
}

/**
 * Return a player's text as the server writes it, if this is that text in any case, and otherwise undefined.
 * @param {string} text
 */
export function knownPlayer(text) {
  const lowerCase = text.trim().toLowerCase();
  return names?.find((player) => player.value.toLowerCase() === lowerCase)?.value;
}

/** @param {string} text */
function wordsOf(text) {
  return text.toLowerCase().split(/[\s#-]+/);
}
