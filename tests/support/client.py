"""A client of the API that checks each status, in the process or over a socket."""

import re
from contextlib import closing, contextmanager

import httpx2
from fastapi.testclient import TestClient

from app.main import create_app
from app.services import accounts
from app.services.core.actors import OPERATOR, Role
from app.settings import Settings
from tests.support import clock
from tests.support.reusing import archive_at

YESTERDAY = clock.YESTERDAY
AS_IT_STANDS = {"rematch": True, "accept": ["long_ago", "behind_checkpoint"]}
_IDLE = []
"""A service is used again with a new archive, since it takes a second to describe itself."""


class Api:
    """Sends requests as one user, or as a visitor if it has no token. Paths are given without /api/v1."""

    def __init__(self, http, token=None, archive=None):
        self.http, self.token, self.archive = http, token, archive

    def send(self, method, path, *, headers=None, **options):
        """Send a request, and return the response whatever its status."""
        own = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        url = path if path.startswith("http") else f"/api/v1{path}"
        return self.http.request(method, url, headers=own | (headers or {}), **options)

    def expect(self, status, method, path, **options):
        """Send a request, assert its status, and return its JSON."""
        response = self.send(method, path, **options)
        assert response.status_code == status, response.text
        if status >= 400:
            assert response.headers["content-type"] == "application/problem+json"
        return response.json()

    def get(self, path, status=200, **query):
        """Read a path with a query."""
        return self.expect(status, "GET", path, params=query or None)

    def post(self, path, status=201, /, **body):
        """Post the keywords as JSON."""
        return self.expect(status, "POST", path, json=body)

    def patch(self, path, status=200, /, **body):
        """Correct a thing with the keywords, giving a reason."""
        return self.expect(status, "PATCH", path, json={"reason": "A slip"} | body)

    def delete(self, path, status=200):
        """Delete a thing, giving a reason where its route takes one. An undo takes corrections by hand with it."""
        takes_reason = not re.search("^/(submissions|tokens|remembered-names)|invitation|exceptions", path)
        query = {"reason": "A slip"} if takes_reason else {}
        if path.startswith("/imports/"):
            query["accept"] = "corrected_by_hand"
        return self.expect(status, "DELETE", path, params=query or None)

    def upload(self, path, content, status=201, **query):
        """Post text or bytes as a file."""
        content = content.encode() if isinstance(content, str) else content
        return self.expect(status, "POST", path, params=query, files={"file": ("upload", content)})

    def download(self, path, **query):
        """Read a path that must succeed, and return the response."""
        response = self.send("GET", path, params=query)
        assert response.status_code == 200, response.text
        return response

    def everything(self, path, **query):
        """Return the items on all pages of a list."""
        page = self.get(path, **{"limit": 1000} | query)
        items = page["items"]
        while page["next"]:
            page = self.get(page["next"])
            items += page["items"]
        return items

    def players(self, *names, **facts):
        """Add players, and return their ids."""
        return [self.post("/players", name=name, **facts)["id"] for name in names]

    def match(self, winner, loser, day="2025-03-01", length=7, status=201, **facts):
        """Post a match, and answer every question with that it is right as it stands."""
        sent = {"played_on": str(day), "winner": winner, "loser": loser, "length": length} | facts
        return self.expect(status, "POST", "/matches", json=sent, params=AS_IT_STANDS)

    def submit(self, winner, loser, day=None, status=201, answer="", **facts):
        """Send a player's report, by default of yesterday and to 7. `answer` is a query."""
        sent = {"played_on": str(day or YESTERDAY), "winner": winner, "loser": loser, "length": 7} | facts
        return self.post(f"/submissions?{answer}", status, **sent)

    def load(self, content, status=201, **options):
        """Import a sheet, adding the players that it names."""
        return self.upload("/imports", content, status, **{"create_players": True} | options)

    def standings(self, key="name", **query):
        """Return each listed player's (rating, matches), by name or another field."""
        return {row[key]: (row["rating"], row["matches"]) for row in self.everything("/ranking", **query)}

    def user(self, role, club_id=None, **more):
        """Add a user, and return a client for them."""
        user = self.post("/users", name=f"{role}{len(self.everything('/users'))}", role=role, club_id=club_id, **more)
        return Api(self.http, self.post(f"/users/{user['id']}/tokens")["token"], self.archive)


def codes(faults):
    """Return the codes of some faults."""
    return [each["code"] for each in faults]


def asked(answer):
    """Return the codes of a problem's or a dry run's questions."""
    return codes(answer["questions"])


def choices(question):
    """Return a question's choices, each as parameter=value."""
    return [f"{each['parameter']}={each['value']}" for each in question["choices"]]


def admin_token(database_url: str, name: str = "chief") -> str:
    """Migrate a database, add an admin if there is none, and return a new token."""
    with (
        closing(archive_at(Settings(database_url=database_url)).migrate()) as archive,
        archive.writing(OPERATOR) as tx,
    ):
        known = {user.name: user for user in accounts.list_users(tx, OPERATOR)}
        user = known.get(name) or accounts.add_user(tx, accounts.NewUser(name=name, role=Role.ADMIN))
        return accounts.add_token(tx, user.id).token


@contextmanager
def in_process(database_url, **settings):
    """Give an admin's client of the service, which runs within the test's process."""
    token = admin_token(database_url)
    chosen = Settings(database_url=database_url, **{"request_log": False, "helper": False} | settings)
    service = _IDLE.pop() if _IDLE else create_app(chosen)
    service.state.archive = archive_at(chosen)
    with TestClient(service) as http:
        yield Api(http, token, service.state.archive)
    _IDLE.append(service)


def over_http(server, token=None):
    """Return a client of a real server."""
    return Api(httpx2.Client(base_url=server.url, timeout=120, trust_env=False, verify=False), token)
