"""A program that keeps a copy of everything public, with only the feed of changes and the routes that it names."""

from urllib.parse import parse_qsl, urlsplit

from tests.support.client import Api

COLLECTIONS = ("clubs", "players", "checkpoints", "events", "matches", "series", "editions", "regulations")


class Mirror:
    def __init__(self):
        self.last_seen, self.copy = 0, {name: {} for name in COLLECTIONS}

    def follow(self, api):
        visitor = Api(api.http)
        changes = visitor.everything("/changes", after=self.last_seen, limit=20)
        routes = (
            [route for each in changes for route in each["routes"]]
            if self.last_seen
            else [f"/api/v1/{x}" for x in COLLECTIONS]
        )
        for route in dict.fromkeys(routes):
            self._read(visitor, urlsplit(route.removeprefix("/api/v1")))
        self.last_seen = max((each["id"] for each in changes), default=self.last_seen)

    def _read(self, visitor, address):
        name, *rest = address.path.strip("/").split("/")
        if rest[1:]:  # Places, tables and an edition's rows are not copied.
            return
        if rest:
            answer = visitor.send("GET", address.path)
            self.copy[name] |= {answer.json()["id"]: answer.json()} if answer.status_code == 200 else {}
        elif not address.query:
            self.copy[name] = {each["id"]: each for each in visitor.everything(address.path)}
        elif visitor.send("GET", address.geturl()).status_code != 404:  # What is gone by now has a later change.
            self.copy[name] |= {x["id"]: x for x in visitor.everything(address.path, **dict(parse_qsl(address.query)))}

    def differences(self, api):
        fresh = {name: {each["id"]: each for each in api.everything(f"/{name}")} for name in COLLECTIONS}
        return [
            (name, key, own.get(key), fresh[name].get(key))
            for name, own in self.copy.items()
            for key in own.keys() | fresh[name].keys()
            if own.get(key) != fresh[name].get(key)
        ]
