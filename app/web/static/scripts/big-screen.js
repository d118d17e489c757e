// The big screen follows an event by itself. It keeps what it has while the network is away, and its clock shows how old that is.

import { fetchPage, find } from "./page.js";

const SECONDS_BETWEEN_UPDATES = 15;
const SMALLEST_FONT_PIXELS = 9;

/** Fit the screen's content, and fetch it anew after a pause, again and again. Other pages are left alone. */
export function followResults() {
  const shown = find("[data-follow]");
  if (!shown) return;
  shrinkToFit();
  setTimeout(async () => {
    const page = await fetchPage(shown.dataset.follow ?? "");
    const fresh = page?.querySelector("[data-follow]");
    if (fresh) shown.replaceWith(fresh);
    followResults();
  }, SECONDS_BETWEEN_UPDATES * 1000);
}

/** Make the text smaller until it fits, since nobody scrolls a projector. An upright screen is a phone, which scrolls. */
function shrinkToFit() {
  const root = document.documentElement;
  root.style.fontSize = "";
  if (innerWidth <= innerHeight) return;
  let size = Number.parseFloat(getComputedStyle(root).fontSize);
  while (root.scrollHeight > innerHeight && size > SMALLEST_FONT_PIXELS) {
    size -= 1;
    root.style.fontSize = `${size}px`;
  }
}
