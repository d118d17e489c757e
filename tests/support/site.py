"""A visitor to the site who runs no scripts."""

import html
import re
from html.parser import HTMLParser

from fastapi.testclient import TestClient

PASSWORD = "a long enough password"


class _Form(HTMLParser):
    """Collects what each form on a page would send, by its action."""

    def __init__(self):
        super().__init__()
        self.forms = {}

    def handle_starttag(self, tag, attributes):
        own = dict(attributes)
        if tag == "form":
            self.forms[own["action"]] = self.fields = {}
            self.action, self.open = own["action"], None
        elif tag in ("select", "textarea"):
            self.open = own["name"]
        elif tag == "option" and "selected" in own:
            self.fields[self.open] = own["value"]
        elif tag == "input" and "name" in own and (own["type"] not in ("checkbox", "radio") or "checked" in own):
            self.fields[own["name"]] = own.get("value", "")

    def handle_data(self, data):
        if self.lasttag == "textarea":
            self.fields.setdefault(self.open, data.strip())


class Visitor:
    """One browser, with its cookies."""

    def __init__(self, api, language="en", base_url="http://testserver"):
        self.http = TestClient(api.http.app, base_url, headers={"Accept-Language": language})
        self.http.portal = api.http.portal  # Or each request would start an event loop of its own.

    def get(self, path, status=200):
        """Open a page, and assert its status."""
        response = self.http.get(path)
        assert response.status_code == status, (path, response.text)
        return response

    def csrf(self):
        """Return the token that this visitor's forms must carry."""
        return re.search(r'name="csrf" value="(\w+)"', self.get("/sign-in").text)[1]

    def post(self, path, status=200, /, files=None, **fields):
        """Send a form with these fields, and assert its status. Redirects are followed unless that is 303."""
        response = self.http.post(
            path, data={"csrf": self.csrf()} | fields, files=files, follow_redirects=status != 303
        )
        assert response.status_code == status, (path, text_of(response))
        return response

    def edit(self, page, status=200, /, **changes):
        """Send a page's own form, or else its last, as a browser would, with some fields changed."""
        form = _Form()
        form.feed(self.get(page).text)
        own = page.partition("?")[0]
        action = own if own in form.forms else form.action
        return self.post(action, status, **form.forms[action] | changes)

    def as_user(self, api, user_id=1):
        """Sign in as a user, by setting the password through a link."""
        link = api.post(f"/users/{user_id}/password-link")["url"].removeprefix("http://testserver")
        self.post(link, password=PASSWORD, repeat=PASSWORD)
        return self


def fields_of(response, action):
    """Return what a page's form would send."""
    form = _Form()
    form.feed(response.text)
    return form.forms[action]


def first_choice_on(response):
    """Return what the first button of a page's one question would send as `choice`."""
    return html.unescape(re.search(r'name="choice" value="([^"]+)"', response.text)[1])


def text_of(response):
    """Return a page's text, without its markup and on one line."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


PAGES = (
    *("/events/1/stages", "/events/1/entrants", "/events/1/screen"),
    *("/events/3", "/events/3/run", "/events/3/run/setup", "/events/3/pairings", "/events/3/screen"),
    "/events/3/entrants",
    *("/events/4", "/events/4/teams", "/events/4/fixture", "/events/4/fixture?home=1&away=2&round=1"),
    *("/events/4/screen", "/embed/events/4"),
    *("/", "/?show=all&club_id=1", "/players", "/players/1", "/players/4", "/players/new", "/players/1/edit"),
    *("/matches", "/matches/1", "/matches/3", "/matches/4", "/matches/1/correct", "/matches/6/correct"),
    *("/head-to-head", "/head-to-head?player=1&opponent=2", "/calculator", "/how-it-works", "/events", "/events/1"),
    *("/clubs", "/clubs/1", "/editions", "/editions/2", "/publish", "/publish?title=T&as_of=2025-06-30&show=all"),
    *("/enter?played_on=2025-03-01", "/import", "/import/1", "/import/2", "/import/2/undo", "/transcript", "/sign-in"),
    *("/admin/users", "/admin/users/1", "/admin/clubs", "/admin/duplicates", "/admin/audit", "/admin/backups"),
    *("/players/1/anonymise", "/admin/duplicates?player=2&duplicate=Veteran", "/?q=a", "/matches?player_id=1&q=nm"),
    *("/players/2", "/events?q=nm", "/events/1/places?class=Double", "/admin/clubs/1/merge?duplicate_id=2"),
    *("/series", "/series/1", "/series/2", "/series/2/players/1", "/series/2/edit", "/series/new", "/players/2/edit"),
    *("/inbox", "/submissions/1", "/editions/latest", "/players/1?event_id=1", "/matches?club_id=1&class=a&length=7"),
    *("/other-formulas", "/other-formulas?formula=nbf&exponent=0,25&start=1800"),
    *("/regulations", "/regulations/new", "/regulations/2/edit", "/reconcile", "/players/3", "/players/3/checkpoints"),
    *("/account", "/forgot-password", "/offline", "/offline/not-saved", "/offline/enter", "/offline/report"),
    *("/players/1/statement", "/formulas-compared"),
    "/admin/doctor",
    "/calculator?experience=50",
    *("/records", "/records?year=2025&club_id=1"),
    *("/privacy", "/admin/federation", "/admin/hand-over"),
    *("/embed/ranking?club_id=1", "/embed/series/1", "/embed/events/1", "/embed/players/1"),
)
"""Every page that an admin can open by its address in the sample archive."""


def follow(page, name):
    """In a browser, click a link, after opening the menu that it lies in."""
    link = page.get_by_role("link", name=name, exact=True, include_hidden=True).first
    link.wait_for(state="attached")
    if not link.is_visible():
        link.locator("xpath=ancestor::details/summary").click()
    link.click()


def wait_for_service_worker(page):
    """Wait until the service worker has started, and has taken over the pages that it will.

    Do this before a test changes the network: Chromium can lose a change that is made just as the worker takes over.
    Waiting for the page's `controller` would not do, since a page that was loading at that moment never gets one.
    """
    page.evaluate("navigator.serviceWorker.ready.then(registration => { window.registration = registration })")
    page.wait_for_function("() => window.registration.active.state === 'activated'")
