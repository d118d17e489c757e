// A rating's chart shows the match behind a point. One slider steps through them all, so the keyboard needs one stop.

import { findAll, readJson } from "./page.js";

/**
 * A `Stop` of app/web/charts.py. Its place is in percent of the plot.
 * @typedef {[x: number, y: number, matchId: number, opponentId: number, won: boolean, change: number, rating: number]} Stop
 */

/**
 * Let a match be chosen in a chart, by a touch, the mouse or the slider.
 * @param {HTMLElement} panel The part under the plot, which has the matches in its data.
 */
export function offerMatchesInChart(panel) {
  const [plot] = findAll("svg", SVGSVGElement, panel.parentElement ?? panel);
  const [marker] = findAll(".chosen", SVGCircleElement, plot);
  const [slider] = findAll("input", HTMLInputElement, panel);
  const [link] = findAll("a", HTMLAnchorElement, panel);
  if (!(plot && marker && slider && link)) return;
  /** @type {Stop[]} */
  const stops = readJson(panel.dataset.stops);
  const days = readJson(panel.dataset.days);
  const opponents = readJson(panel.dataset.opponents);

  /** @param {number} index */
  const choose = (index) => {
    const stop = stops[index];
    if (!stop) return;
    const [x, y, matchId, opponentId, won, change, rating] = stop;
    const result = won ? panel.dataset.won : panel.dataset.lost;
    const figures = `${won ? "+" : "−"}${printed(Math.abs(change))} → ${printed(rating)}`;
    const text = `${days[index]} · ${result} ${opponents[opponentId]} · ${figures}`;
    marker.setAttribute("cx", `${x}%`);
    marker.setAttribute("cy", `${y}%`);
    marker.setAttribute("r", "6");
    link.href = `/matches/${matchId}`;
    link.textContent = text;
    slider.value = String(index);
    slider.setAttribute("aria-valuetext", text);
  };

  /** @param {PointerEvent} event */
  const followPointer = (event) => {
    const isPressed = event.buttons > 0;
    if (isPressed) choose(indexOfNearest(stops, plot, event));
  };

  plot.addEventListener("pointerdown", followPointer);
  plot.addEventListener("pointermove", followPointer);
  slider.addEventListener("input", () => choose(slider.valueAsNumber));
  // After Back, the browser puts the slider where it was, and sends no event for that.
  window.addEventListener("pageshow", () => choose(slider.valueAsNumber));
  choose(stops.length - 1);
  panel.hidden = false;
}

/**
 * Return the index of the stop that is nearest to the pointer on the screen.
 * @param {Stop[]} stops
 * @param {SVGSVGElement} plot
 * @param {PointerEvent} pointer
 */
function indexOfNearest(stops, plot, pointer) {
  const box = plot.getBoundingClientRect();
  const distances = stops.map(([x, y]) =>
    Math.hypot(box.left + (box.width * x) / 100 - pointer.clientX, box.top + (box.height * y) / 100 - pointer.clientY),
  );
  return distances.indexOf(Math.min(...distances));
}

/**
 * Return a figure with one decimal, in the page's language.
 * @param {number} figure
 */
function printed(figure) {
  return figure.toLocaleString(document.documentElement.lang, { minimumFractionDigits: 1, useGrouping: false });
}
