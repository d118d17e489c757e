// Shows the outbox: a count on every page, and a line for each entry on the pages where matches are entered.

import { editEntry } from "./entry-form.js";
import { entries, entryWith, firstInLine, isOpen, onOutboxChange, removeEntry, updateEntry } from "./outbox.js";
import { create, find, findAll, say } from "./page.js";
import { TROUBLE_CHANGED, trouble } from "./sender.js";

/** @typedef {import("./outbox.js").Entry} Entry */

/** Older ones are in the day's list. One that has a warning stays. */
const MOST_SAVED_LINES = 3;

/** Show the outbox, and keep that up to date. What an earlier page has shown as saved is left out. */
export function showOutbox() {
  const seenBefore = new Set(entries().flatMap((entry) => (entry.isSeen ? entry.key : [])));
  const show = () => {
    const shown = entries().filter((entry) => entry.state !== "discarded" && !seenBefore.has(entry.key));
    showCount(shown);
    showLines(shown);
  };
  onOutboxChange(show);
  addEventListener(TROUBLE_CHANGED, show);
  document.addEventListener("visibilitychange", show);
  find("#outbox")?.addEventListener("click", handleClick);
  show();
}

/** Ask before signing out while something waits. */
export function warnBeforeSigningOut() {
  find("form[action='/sign-out']")?.addEventListener("submit", (event) => {
    const openCount = entries().filter(isOpen).length;
    if (openCount > 0 && !confirm(say("signOutWarning").replace("#", String(openCount)))) event.preventDefault();
  });
}

// The count

/**
 * Fill in the bar at the bottom of the screen. It floats, so that it moves no button under a finger.
 * @param {Entry[]} shown
 */
function showCount(shown) {
  const bar = find("#outbox-count");
  const link = find("#outbox-count a");
  if (!bar || !link) return;
  const open = shown.filter(isOpen);
  for (const note of findAll("[data-unless-outbox]", HTMLElement)) note.hidden = open.length > 0;
  const summary = open.length > 0 ? summariseOpen(open) : summariseSaved(shown);
  bar.hidden = !summary;
  if (!summary) return;
  bar.className = `outbox-count ${summary.look}`;
  link.setAttribute("href", summary.address);
  if (link.textContent !== summary.text) link.textContent = summary.text;
}

/**
 * Return what the bar says while something waits, and where it leads.
 * @param {Entry[]} open
 */
function summariseOpen(open) {
  const count = say("countWaiting").replace("#", String(open.length));
  const page = find("#outbox") ? location.pathname + location.search : (open[0]?.page ?? "");
  if (open.some((entry) => entry.state === "editing")) {
    return { look: "warn", text: `${count} ${say("oneIsEdited")}`, address: `${page}#outbox` };
  }
  if (open.some((entry) => entry.state !== "waiting")) {
    return { look: "bad", text: `${count} ${say("oneNeedsAnswer")}`, address: `${page}#outbox` };
  }
  if (trouble === "signedOut") {
    return { look: "bad", text: `${count} ${say("signedOut")}`, address: `/sign-in?next=${encodeURIComponent(page)}` };
  }
  return { look: "warn", text: count, address: `${page}#outbox` };
}

/**
 * Return what the bar says when all is saved, or undefined. An entry page repeats the last line, which may be off the screen.
 * @param {Entry[]} saved
 */
function summariseSaved(saved) {
  const last = saved[saved.length - 1];
  if (!last) return undefined;
  if (!find("#outbox")) {
    return { look: "good", text: say("countSaved").replace("#", String(saved.length)), address: `${last.page}#outbox` };
  }
  const receipt = find(".receipt", create("div", { innerHTML: replyOf(last) }))?.textContent ?? "";
  return { look: hasWarning(last) ? "warn" : "good", text: receipt, address: "#outbox" };
}

/** @param {Entry} entry */
function hasWarning(entry) {
  return replyOf(entry).includes('class="note warn"');
}

// The lines

/**
 * Show a line for each entry, the newest first. A line that has not changed is left, with any focus in it.
 * @param {Entry[]} shown
 */
function showLines(shown) {
  const section = find("#outbox");
  const list = find("#outbox ol");
  if (!section || !list) return;
  const newestSaved = shown.filter((entry) => entry.state === "saved").slice(-MOST_SAVED_LINES);
  const listed = shown.filter((entry) => isOpen(entry) || newestSaved.includes(entry) || hasWarning(entry));

  const first = firstInLine();
  const present = [...list.children];
  const lines = listed.reverse().map((entry) => {
    const line = createLine(entry, first);
    return present.find((each) => each.isEqualNode(line)) ?? line;
  });
  for (const line of present) {
    if (!lines.includes(line)) line.remove();
  }
  lines.forEach((line, index) => {
    if (list.children[index] !== line) list.insertBefore(line, list.children[index] ?? null);
  });
  section.hidden = lines.length === 0;
  find(".only-here", section)?.toggleAttribute("hidden", !shown.some(isOpen));

  const unseen = shown.find((entry) => entry.state === "saved" && !entry.isSeen);
  if (unseen && document.visibilityState === "visible") updateEntry(unseen, { isSeen: true }); // That shows them anew.
}

/**
 * @param {Entry} entry
 * @param {Entry | undefined} first The entry whose turn it is.
 */
function createLine(entry, first) {
  const line = create("li", { className: `note ${entry.state}` });
  line.dataset.key = entry.key;
  if (entry.state === "saved" && entry.fields.bye) line.append(create("p", { textContent: entry.label }));
  if (entry.state !== "saved") {
    const heading = create("p");
    heading.append(create("b", { textContent: describeState(entry, first) }), ` ${entry.label}`);
    line.append(heading);
  }
  if (entry.state !== "waiting") {
    const reply = create("div", { innerHTML: replyOf(entry) }); // The server has escaped all names in it.
    reply.setAttribute("role", entry.state === "saved" ? "status" : "alert");
    if (entry.state === "editing") find(".choices", reply)?.remove();
    if (reply.textContent) line.append(reply);
  }
  if (entry.state !== "saved") line.append(createButtons(entry));
  return line;
}

/** @param {Entry} entry */
function replyOf(entry) {
  return entry.reply?.[document.documentElement.lang] ?? "";
}

/**
 * Return the words that say why an entry is not saved.
 * @param {Entry} entry
 * @param {Entry | undefined} first
 */
function describeState(entry, first) {
  if (entry.state === "editing") return say("editing");
  if (entry.state !== "waiting") return say("needsAnswer");
  if (first?.state === "refused" || first?.state === "editing") return say("heldBack");
  return `${say("notSavedYet")} ${say(trouble)}`.trim();
}

/** @param {Entry} entry */
function createButtons(entry) {
  const row = create("div", { className: "row" });
  const add = (/** @type {string} */ action) => {
    row.append(create("button", { type: "button", className: "second", value: action, textContent: say(action) }));
  };
  if (entry.state === "too_late") {
    add("understood");
    return row;
  }
  add("edit");
  const hasQuestion = entry.state === "refused" && replyOf(entry).includes("data-choice");
  const mayPassLater = entry.state === "refused" && !hasQuestion && !entry.wrongFields?.length;
  if (entry.state === "editing" || mayPassLater) add("sendAgain");
  add("discard");
  return row;
}

/**
 * Carry out a button in a line: one of the outbox's own, or an answer that the server has offered.
 * @param {MouseEvent} event
 */
function handleClick({ target, detail: clickCount }) {
  if (!(target instanceof HTMLButtonElement) || clickCount > 1) return; // A second click may hit the next question.
  const entry = entryWith(target.closest("li")?.dataset.key);
  if (!entry || !isOpen(entry)) return;
  const isByKeyboard = clickCount === 0;
  if (isByKeyboard) find("form[data-outbox] [data-players]")?.focus(); // The button is about to go.
  const { choice, mark } = target.dataset;
  if (choice && mark) {
    updateEntry(entry, { state: "waiting", answers: [...entry.answers, { choice, mark }] });
  } else if (target.value === "edit") {
    editEntry(entry);
  } else if (target.value === "sendAgain") {
    updateEntry(entry, { state: "waiting" });
  } else if (target.value === "understood") {
    removeEntry(entry);
  } else if (target.value === "same" || confirm(`${say("discardWarning")}\n${entry.label}`)) {
    const present = entryWith(entry.key) ?? entry; // It may have been saved while the user was asked.
    updateEntry(present, { state: "discarded", version: present.version + 1, isSeen: false });
  }
}
