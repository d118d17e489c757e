// Answers from what scripts/offline.js has kept, when the network does not. It keeps nothing itself, and sends nothing later.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

const SECONDS_FOR_AN_ENTRY_PAGE = 4;
const ENTRY_PAGES = ["/enter", "/report"];
const NOT_SAVED_PAGE = "/offline/not-saved";
const SEE_OTHER = 303;
const FIRST_SERVER_ERROR = 500;

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));

worker.addEventListener("fetch", (event) => {
  const { request } = event;
  const { pathname } = new URL(request.url);
  const isPage = request.destination === "document" && !pathname.startsWith("/api/");
  if (request.method !== "GET") {
    if (isPage) event.respondWith(sendForm(request));
  } else if (request.mode !== "navigate") {
    if (pathname.startsWith("/static/")) event.respondWith(openFile(request));
  } else if (ENTRY_PAGES.includes(pathname)) {
    event.respondWith(openEntryPage(request, pathname));
  } else if (pathname === NOT_SAVED_PAGE) {
    event.respondWith(keptPage(pathname).then((kept) => kept ?? fetch(request)));
  } else if (isPage) {
    event.respondWith(openOtherPage(request));
  }
});

/**
 * Send a form once. If no answer comes, lead to the page that says so, where a reload cannot send the form again.
 * @param {Request} request
 */
async function sendForm(request) {
  try {
    return await fetch(request);
  } catch {
    return Response.redirect(NOT_SAVED_PAGE, SEE_OTHER);
  }
}

/**
 * Return a file from the phone if it is there. Its address has a digest of its content, so it is never out of date.
 * @param {Request} request
 */
async function openFile(request) {
  return (await caches.match(request, { ignoreVary: true })) ?? fetch(request);
}

/**
 * Return an entry page from the server, or the kept one if the server fails or is slow.
 * @param {Request} request
 * @param {string} pathname
 */
async function openEntryPage(request, pathname) {
  const kept = await keptPage(`/offline${pathname}`);
  if (!kept) return openOtherPage(request);
  const fromServer = fetch(request).then(
    (response) => (response.status < FIRST_SERVER_ERROR ? response : kept),
    () => kept,
  );
  /** @type {Promise<Response>} */
  const afterWaiting = new Promise((resolve) => setTimeout(resolve, SECONDS_FOR_AN_ENTRY_PAGE * 1000, kept));
  return Promise.race([fromServer, afterWaiting]);
}

/**
 * Return any other page from the server. With no network, return the page that says so, and never an old copy.
 * @param {Request} request
 */
async function openOtherPage(request) {
  try {
    return await fetch(request);
  } catch {
    return (await keptPage("/offline")) ?? Response.error();
  }
}

/**
 * Return a kept page, in whichever language it was kept, or undefined.
 * @param {string} path
 */
function keptPage(path) {
  return caches.match(path, { ignoreSearch: true, ignoreVary: true });
}
