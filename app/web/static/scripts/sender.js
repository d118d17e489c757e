// Sends the outbox from whichever page is open: one entry at a time, in the order typed. app/web/pages/outbox.py answers.
//
// Two tabs need no lock. Both send the first entry, and the server stores it once.

import { entryWith, firstInLine, onOutboxChange, removeEntry, updateEntry } from "./outbox.js";
import { ask, readJson } from "./page.js";

/** @typedef {import("./outbox.js").Entry} Entry */

const SECONDS_BETWEEN_TRIES = 3;
export const TROUBLE_CHANGED = "outbox-trouble-changed";

/** @type {"" | "noContact" | "serverFails" | "signedOut"} Why this tab's last try failed, if it did. */
export let trouble = "";
let isSending = false;

/** Send whatever waits: now, whenever the outbox changes or the network is back, and every few seconds. */
export function keepSending() {
  onOutboxChange(sendAll);
  addEventListener("online", sendAll);
  setInterval(sendAll, SECONDS_BETWEEN_TRIES * 1000);
  sendAll();
}

/** Send the entries in turn, until one gets no answer or needs the user. */
async function sendAll() {
  if (isSending) return;
  isSending = true;
  try {
    for (let entry = nextToSend(); entry; entry = nextToSend()) {
      const outcome = await send(entry);
      if (outcome !== trouble) {
        trouble = outcome;
        dispatchEvent(new Event(TROUBLE_CHANGED));
      }
      if (trouble) break;
    }
  } finally {
    isSending = false;
  }
}

/** Return the first entry in line, unless that waits for the user. */
function nextToSend() {
  const entry = firstInLine();
  return entry?.state === "waiting" || entry?.state === "discarded" ? entry : undefined;
}

/**
 * Send one entry, and store the server's reply. Return what went wrong, or an empty text.
 * @param {Entry} entry
 * @returns {Promise<typeof trouble>}
 */
async function send(entry) {
  const body = bodyOf(entry);
  const answer = await ask("/outbox", { method: "POST", headers: { "Idempotency-Key": entry.key }, body });
  const reply = readJson(answer?.text);
  if (!reply?.state) return answer && answer.status >= 400 ? "serverFails" : "noContact";
  if (reply.state === "signed_out") return "signedOut";

  // The user, or another tab, may have dealt with the entry meanwhile. The reply is then to something that is past.
  const present = entryWith(entry.key);
  const isAsSent = present?.state === entry.state && String(bodyOf(present)) === String(body);
  if (!isAsSent) return "";
  if (reply.state === "discarded") removeEntry(present);
  else updateEntry(present, { state: reply.state, reply: reply.html, wrongFields: reply.fields });
  return "";
}

/**
 * Return an entry as the form that the server takes.
 * @param {Entry} entry
 */
function bodyOf(entry) {
  const body = new URLSearchParams(entry.fields);
  body.set("page", entry.page);
  body.set("user_id", String(entry.userId));
  body.set("entry_version", String(entry.version));
  if (entry.state === "discarded") body.set("discard", "true");
  for (const answer of entry.answers) body.append("choice", answer.choice);
  body.set("asked", entry.answers.map((answer) => answer.mark).join(" "));
  return body;
}
