"""A program that keeps a copy of the archive, with only the feed of changes and the routes that it names."""

from urllib.parse import urlsplit

from tests.support.client import Api

COLLECTIONS = ("clubs", "players", "checkpoints", "events", "matches", "series", "editions", "regulations")
OF_A_LEAGUE = ("team-table", "fixtures", "top-scorers")
NO_TEAMS = {"teams": [], "matches_per_fixture": 3, "points_per_fixture": 2}
PARTS = {
    "events": ("results", "entrants", "pairings", "teams", *OF_A_LEAGUE),
    "series": ("table",),
    "editions": ("ranking",),
}
"""What is copied from beneath each thing of a collection."""


class Mirror:
    """It follows the recipe in docs/api.md."""

    def __init__(self):
        self.last_seen = 0
        self.things = {name: {} for name in COLLECTIONS}
        self.parts = {}

    def follow(self, api):
        """Read the changes since the last call, and bring the copy up to date."""
        visitor = Api(api.http)
        changes = visitor.everything("/changes", after=self.last_seen, limit=20)
        for route in dict.fromkeys(route for each in changes for route in each["routes"]):
            self._read(visitor, route.removeprefix("/api/v1"))
        self.parts = {
            (name, key, part): kept for (name, key, part), kept in self.parts.items() if key in self.things[name]
        }
        self.last_seen = max((each["id"] for each in changes), default=self.last_seen)

    def _read(self, visitor, route):
        """Read one route into the copy."""
        address = urlsplit(route)
        name, *rest = address.path.strip("/").split("/")
        found = _whole(visitor, route)
        if found is None:  # What is gone by now has a later change.
            return
        if len(rest) == 2:
            self.parts[name, int(rest[0]), rest[1]] = found
        elif rest:
            self.things[name][found["id"]] = found
        elif address.query:
            self.things[name] |= _by_id(found)
        else:
            self.things[name] = _by_id(found)

    def differences(self, api):
        """Return each thing whose copy is not what a visitor reads now, with the two values."""
        if not self.last_seen and not api.get("/changes")["items"]:
            return []
        visitor = Api(api.http)
        things = {name: _by_id(_whole(visitor, f"/{name}")) for name in COLLECTIONS}
        parts = {
            (name, key, part): _whole(visitor, f"/{name}/{key}/{part}")
            for name, own in PARTS.items()
            for key in things[name]
            for part in own
        }
        # These are named from the first draw on, or from when the event has teams.
        undrawn = {("events", key, part): [] for key in self.things["events"] for part in ("pairings", *OF_A_LEAGUE)}
        undrawn |= {("events", key, "teams"): NO_TEAMS for key in self.things["events"]}
        copy, fresh = _flat(self.things) | undrawn | self.parts, _flat(things) | parts
        compared = ((key, copy.get(key), fresh.get(key)) for key in copy.keys() | fresh.keys())
        return [(key, ours, theirs) for key, ours, theirs in compared if ours != theirs]


def _whole(visitor, route):
    """Return a thing, or the items on all pages of a list. Return None for a 404."""
    answer = visitor.send("GET", route)
    if answer.status_code == 404:
        return None
    assert answer.status_code == 200, answer.text
    page = answer.json()
    if "items" not in page:
        return page
    return page["items"] + (_whole(visitor, page["next"]) if page["next"] else [])


def _by_id(items):
    """Return the items by their ids."""
    return {each["id"]: each for each in items}


def _flat(things):
    """Return the things of all collections, by collection and id."""
    return {(name, key): each for name, own in things.items() for key, each in own.items()}
