// Every page loads this file, and every page works without it. docs/architecture.md says what each script does.

import { followResults } from "./big-screen.js";
import { offerMatchesInChart } from "./chart.js";
import { setUpEntryForm } from "./entry-form.js";
import { followEvening } from "./evening.js";
import { sendFixtureToOutbox } from "./fixture.js";
import { setUpForms } from "./forms.js";
import { keepTypingAcrossLanguages } from "./language.js";
import { closeMenusWhenLeft } from "./menus.js";
import { completeNames } from "./name-field.js";
import { forgetOfflinePages, keepPagesForOffline, setUpOfflinePage } from "./offline.js";
import { entries, isOutboxAvailable, removeEntry, tidyOutbox } from "./outbox.js";
import { showOutbox, warnBeforeSigningOut } from "./outbox-view.js";
import { findAll } from "./page.js";
import { followPairings, sendTapsToOutbox } from "./pairings.js";
import { offerQuickButtons } from "./quick-buttons.js";
import { keepSending } from "./sender.js";
import { followUser, forgetUser } from "./user.js";

/** Remove all that the phone has of the user who has just signed out, but for what is not saved yet. */
function leaveNoTrace() {
  for (const entry of entries()) {
    if (entry.state === "saved") removeEntry(entry);
  }
  forgetUser();
  forgetOfflinePages();
  sessionStorage.clear(); // It has the drafts of fixtures.
}

/** Let matches wait on this phone. In a browser that lacks what that takes, the forms are sent as they are. */
function startOutbox() {
  if ("signedOut" in document.body.dataset) leaveNoTrace();
  followUser();
  tidyOutbox();
  setUpOfflinePage();
  findAll("form[data-outbox]", HTMLFormElement).forEach(setUpEntryForm);
  sendTapsToOutbox();
  sendFixtureToOutbox();
  showOutbox();
  warnBeforeSigningOut();
  keepSending();
  keepPagesForOffline();
}

// Back and Reload then ask for the page, where the browser would offer to send its form again.
// A page that answers a form gives its own address, if the form's would lead to another view.
history.replaceState(history.state, "", document.body.dataset.address ?? location.href);

closeMenusWhenLeft();
followResults();
followPairings();
findAll(".chart .stops", HTMLElement).forEach(offerMatchesInChart);
findAll("input[data-players]", HTMLInputElement).forEach(completeNames);
if (isOutboxAvailable()) startOutbox();
findAll("form.evening", HTMLFormElement).forEach(followEvening);
findAll("form[data-outbox]", HTMLFormElement).forEach(offerQuickButtons);
setUpForms();
keepTypingAcrossLanguages();
