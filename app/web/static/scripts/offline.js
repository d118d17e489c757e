// Keeps the entry pages, their files and the players' names on the phone. service-worker.js serves them when the network fails.
//
// They are fetched without cookies, so nothing private is kept. None of them has a rating.

import { NAMES_ADDRESS } from "./names.js";
import { find, findAll } from "./page.js";
import { isOfflinePage } from "./tonight.js";
import { currentUser, pageUser } from "./user.js";

const CACHE_NAME = "offline";
const STAMP_KEY = "nbf offline pages";
const MINUTES_FRESH = 10;

/** Fetch the pages anew on an entry page, after a new release or a change of language, and every so often. */
export async function keepPagesForOffline() {
  const user = pageUser();
  if (!user?.pages.length || !navigator.serviceWorker || !globalThis.caches) return;
  const files = findAll("head [data-offline-file]", HTMLLinkElement).map((link) => link.href);
  const language = document.documentElement.lang;
  const pages = ["", "/not-saved", ...user.pages].map((page) => `/offline${page}?lang=${language}`);
  const period = Math.floor(Date.now() / (MINUTES_FRESH * 60 * 1000));
  const stamp = JSON.stringify([files, pages, period]);
  if (localStorage.getItem(STAMP_KEY) === stamp && !find("form[data-outbox]")) return;
  try {
    await navigator.serviceWorker.register("/service-worker.js");
    await replaceCache([...pages, ...files, NAMES_ADDRESS]);
    localStorage.setItem(STAMP_KEY, stamp);
  } catch {
    // The network has failed, or the browser keeps nothing. What was kept before is still whole, and a later page tries again.
  }
}

/**
 * Store all of these addresses or none, and then drop whatever else is kept.
 * @param {string[]} addresses
 */
async function replaceCache(addresses) {
  const cache = await caches.open(CACHE_NAME);
  const requests = addresses.map((address) => new Request(address, { credentials: "omit", redirect: "error" }));
  await cache.addAll(requests);
  const wanted = new Set(requests.map((request) => request.url));
  const outdated = (await cache.keys()).filter((request) => !wanted.has(request.url));
  await Promise.all(outdated.map((request) => cache.delete(request)));
}

/** Drop the kept pages and names. */
export function forgetOfflinePages() {
  localStorage.removeItem(STAMP_KEY);
  globalThis.caches?.delete(CACHE_NAME);
}

/** On a kept page, show only what the phone's user may use. */
export function setUpOfflinePage() {
  if (!isOfflinePage()) return;
  const pages = currentUser()?.pages ?? [];
  for (const part of findAll("[data-for-page]", HTMLElement)) part.hidden = !pages.includes(part.dataset.forPage ?? "");
}
