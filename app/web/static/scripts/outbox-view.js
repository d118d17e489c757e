// Shows the outbox: a count on every page, and a line for each entry on the pages where matches are entered.

import { editEntry } from "./entry-form.js";
import { forgetOfflinePages } from "./offline.js";
import { entries, entryWith, firstInLine, isOpen, onOutboxChange, removeEntry, updateEntry } from "./outbox.js";
import { create, find, findAll, say } from "./page.js";
import { TROUBLE_CHANGED, trouble } from "./sender.js";
import { forgetUser } from "./user.js";

/** @typedef {import("./outbox.js").Entry} Entry */

const MOST_SAVED_LINES = 3;
/** Older ones are in the day's list. One that has a warning stays. */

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

/** Ask before signing out while something waits. Then leave nothing of the user in view. */
export function warnBeforeSigningOut() {
  find("form[action='/sign-out']")?.addEventListener("submit", (event) => {
    const openCount = entries().filter(isOpen).length;
    if (openCount > 0 && !confirm(say("signOutWarning").replace("#", String(openCount)))) event.preventDefault();
    if (event.defaultPrevented || !navigator.onLine) return;
    for (const entry of entries()) {
      if (entry.state === "saved") removeEntry(entry);
    }
    forgetUser();
    forgetOfflinePages();
  });
}

// The count

/** @param {Entry[]} shown */
function showCount(shown) {
  const banner = find("#outbox-count");
  if (!banner) return;
  const open = shown.filter(isOpen);
  const needsAnswer = open.some((entry) => entry.state !== "waiting");
  const hasLines = Boolean(find("#outbox"));
  const counted = open.length > 0 || hasLines ? open : shown;
  for (const note of findAll("[data-unless-outbox]", HTMLElement)) note.hidden = open.length > 0;
  banner.hidden = counted.length === 0;
  banner.className = `outbox-count ${needsAnswer ? "bad" : "warn"}`;
  if (open.length === 0) banner.className = "outbox-count good";

  const parts = [say(open.length > 0 ? "countWaiting" : "countSaved").replace("#", String(counted.length))];
  let address = hasLines ? "#outbox" : `${counted[0]?.page}#outbox`;
  if (needsAnswer) {
    parts.push(say("oneNeedsAnswer"));
  } else if (open.length > 0 && trouble === "signedOut") {
    parts.push(say("signedOut"));
    address = `/sign-in?next=${open[0]?.page}`;
  }
  const link = find("a", banner);
  link?.setAttribute("href", address);
  if (link && link.textContent !== parts.join(" ")) link.textContent = parts.join(" ");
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
  const hasWarning = (/** @type {Entry} */ entry) => replyOf(entry).includes('class="note warn"');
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
  if (entry.state !== "waiting" && !hasQuestion) add("sendAgain");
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
