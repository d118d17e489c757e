// The menus are <details> elements, which would otherwise stay open.

import { find, findAll } from "./page.js";

/** Close an open menu at Escape, and when the pointer or the focus goes elsewhere. */
export function closeMenusWhenLeft() {
  for (const type of ["click", "focusin", "keydown"]) document.addEventListener(type, closeMenus);
}

/** @param {Event} event */
function closeMenus(event) {
  const isEscape = event instanceof KeyboardEvent && event.key === "Escape";
  for (const menu of findAll(".menu[open]", HTMLDetailsElement)) {
    const isWithin = event.target instanceof Node && menu.contains(event.target);
    if (isEscape && isWithin) find("summary", menu)?.focus();
    if (isEscape || !isWithin) menu.open = false;
  }
}
