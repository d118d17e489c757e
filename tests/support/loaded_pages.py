"""Keeps a browser test from touching a page before its scripts have run.

Playwright finds an element as soon as it is parsed. On a busy machine a test would then type into a form that no script
listens to yet, or go Back just as `main.js` rewrites the history, which Playwright takes for the end of going back.
"""

from playwright.sync_api import Page

_ONLY_WHEN_LOADED = """{
  queryAll: (element) => (document.readyState === "complete" ? [element] : []),
}"""
_FINDING = ("locator", "get_by_label", "get_by_role", "get_by_text")
_LEAVING = ("go_back", "reload")


def wait_for_scripts(playwright, monkeypatch):
    """Make every page find its elements, go Back and reload only once it is loaded."""
    playwright.selectors.register("loaded", _ONLY_WHEN_LOADED, content_script=True)
    for name in _FINDING:
        monkeypatch.setattr(Page, name, _finding_when_loaded(getattr(Page, name)))
    for name in _LEAVING:
        monkeypatch.setattr(Page, name, _leaving_when_loaded(getattr(Page, name)))


def _finding_when_loaded(find):
    """Return a method like `find`, whose locator matches nothing while the page is loading."""
    return lambda page, *arguments, **options: find(page, *arguments, **options).locator("loaded=")


def _leaving_when_loaded(leave):
    """Return a method like `leave`, which first waits until the page is loaded."""

    def wait_and_leave(page):
        page.wait_for_load_state()
        return leave(page)

    return wait_and_leave
