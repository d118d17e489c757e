// What the other scripts share: finding elements and fields, and asking the server with a time limit.

const SECONDS_TO_ANSWER = 15;

/**
 * Return the elements of a type that a selector finds.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T[]}
 */
export function findAll(selector, type, within = document) {
  return [...within.querySelectorAll(selector)].flatMap((each) => (each instanceof type ? [each] : []));
}

/**
 * Return the first element that a selector finds, or undefined.
 * @param {string} selector
 * @param {ParentNode} within
 */
export function find(selector, within = document) {
  return findAll(selector, HTMLElement, within)[0];
}

/**
 * Return a new element with these properties.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function create(tag, properties = {}) {
  return Object.assign(document.createElement(tag), properties);
}

/**
 * Return a form's field by its name, or undefined. `form.elements` will not do, since one field is named "length".
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export function fieldOf(form, name) {
  const field = form.querySelector(`[name="${name}"]`);
  return field instanceof HTMLInputElement || field instanceof HTMLSelectElement ? field : undefined;
}

/**
 * Return the trimmed text in a form's field, which is empty if there is no such field.
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export function textOf(form, name) {
  return fieldOf(form, name)?.value.trim() ?? "";
}

/**
 * Tell the scripts that follow a form that its fields have been set by another script.
 * @param {HTMLFormElement} form
 */
export function announceChange(form) {
  form.dispatchEvent(new Event("change"));
}

/**
 * Give a field the focus, so that typing replaces what it holds, as after Tab.
 * @param {HTMLElement | undefined} field
 */
export function enterField(field) {
  field?.focus();
  if (field instanceof HTMLInputElement) field.select();
}

/**
 * Ask the server, and return its status and text. Return undefined if no whole answer comes in time.
 * @param {string} address
 * @param {RequestInit} options
 */
export async function ask(address, options = {}) {
  if (!navigator.onLine) return undefined;
  try {
    const request = new AbortController();
    setTimeout(() => request.abort(), SECONDS_TO_ANSWER * 1000);
    const response = await fetch(address, { ...options, signal: request.signal });
    return { status: response.status, text: await response.text() };
  } catch {
    return undefined;
  }
}

/**
 * Return the value of a JSON text, or undefined if it is something else, such as a pub's page for signing in to its network.
 * @param {string | null | undefined} text
 * @returns {any}
 */
export function readJson(text) {
  try {
    return JSON.parse(text ?? "") ?? undefined;
  } catch {
    return undefined;
  }
}

/**
 * Return one of the site's pages as a document, or undefined if it does not come.
 * @param {string} address
 */
export async function fetchPage(address) {
  const answer = await ask(address);
  return answer?.status === 200 ? new DOMParser().parseFromString(answer.text, "text/html") : undefined;
}

/**
 * Return one of the texts that outbox.html has for the scripts, in the page's language.
 * @param {string} name
 */
export function say(name) {
  return find("#script-texts")?.dataset[name] ?? "";
}
