// What day it is in Oslo, and whether the user is in the middle of an evening.

import { entries } from "./outbox.js";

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
export function isLongAgo(moment) {
  return Date.now() - moment > LONGEST_PAUSE_HOURS * HOUR;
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
