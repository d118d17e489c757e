// What day it is in Oslo, and whether the user is in the middle of an evening.

import { entries } from "./outbox.js";
import { say } from "./page.js";

const HOUR = 3600 * 1000;
/** An evening that began yesterday can also go on until this hour. */
const LONGEST_PAUSE_HOURS = 6;

/** Return whether this is a page that the phone has kept, which knows neither the day nor the user. */
export function isOfflinePage() {
  return "offline" in document.body.dataset;
}

/** Return today's date in Oslo, as 2025-11-14. */
export function todayInOslo() {
  return dayInOslo(Date.now());
}

/** @param {number} moment */
function dayInOslo(moment) {
  return new Date(moment).toLocaleDateString("sv-SE", { timeZone: "Europe/Oslo" }); // Sweden writes dates as ISO does.
}

/**
 * Return whether more time has passed since a moment than an evening's longest pause.
 * @param {number} moment
 */
function isLongAgo(moment) {
  return Date.now() - moment > LONGEST_PAUSE_HOURS * HOUR;
}

/**
 * Return whether a match was played on the day that its page has. Ask if that is not today, and the page has been idle.
 * @param {string} day
 * @param {number} knownAt When the day was last known to be right.
 */
export function isDayMeant(day, knownAt) {
  if (day === todayInOslo() || !isLongAgo(knownAt)) return true;
  return confirm(say("oldDateQuestion").replace("#", dayInWords(day)));
}

/**
 * Return a day as the page's language writes it.
 * @param {string} day
 */
export function dayInWords(day) {
  return new Date(`${day}T12:00`).toLocaleDateString(say("locale"));
}

/**
 * Return the fields of the last match that was entered on a page, if it is from the last hours and was played tonight.
 * So an evening keeps its date and event through a closed tab and past midnight, while one from last week does not stay.
 * @param {string} page
 */
export function eveningInProgress(page) {
  const last = entries()
    .filter((entry) => entry.page === page)
    .pop();
  const earliest = Date.now() - LONGEST_PAUSE_HOURS * HOUR;
  const isRecent = last !== undefined && !isLongAgo(last.changedAt);
  if (isRecent && [todayInOslo(), dayInOslo(earliest)].includes(last.fields.played_on ?? "")) return last.fields;
  return undefined;
}
