"""An address for every GET route of the API and of the site, and who opens it.

A new route needs nothing here if `Scene.values` has its path's parameters. It then counts as read daily, and as showing
no more in a longer archive. The tables below say where a route differs from that.
"""

from dataclasses import dataclass

from app.api import routes
from app.http.readers import SESSION_COOKIE
from app.http.routes import Route
from app.services.core.actors import PERMISSIONS, Permission, Role
from app.web import pages
from benchmarks.weekly_archive import Scene

MOST_POSTS = 20
"""What people read daily may take as long as so many posts."""

# The addresses to open for a route whose own path is not enough, in which a name in braces is a value of the scene.
_INSTEAD = {
    "/api/v1/calculator": "/api/v1/calculator?rating=1500&opponent_rating=1600&length=7&experience=50",
    "/api/v1/formula/ranking": "/api/v1/formula/ranking?formula=fibs",
    "/api/v1/players/{player_id}/merge": "/api/v1/players/{player_id}/merge?duplicate_id={duplicate_id}",
    "/api/v1/editions/proof": "/api/v1/editions/proof?title=Proof&as_of={today}",
    "/api/v1/events/{event_id}/pairings": "/api/v1/events/{drawn_event_id}/pairings",
    "/events/{event_id}/pairings": "/events/{drawn_event_id}/pairings",
    "/events/{event_id}/run": "/events/{drawn_event_id}/run",
    "/events/{event_id}/run/setup": "/events/{drawn_event_id}/run/setup",
    "/events/{event_id}/teams": "/events/{league_id}/teams",
    "/events/{event_id}/fixture": "/events/{league_id}/fixture",
    "/api/v1/events/{event_id}/teams": "/api/v1/events/{league_id}/teams",
    "/api/v1/events/{event_id}/team-table": "/api/v1/events/{league_id}/team-table",
    "/api/v1/events/{event_id}/fixtures": "/api/v1/events/{league_id}/fixtures",
    "/api/v1/events/{event_id}/top-scorers": "/api/v1/events/{league_id}/top-scorers",
    "/players/suggestions": "/players/suggestions?q={surname}",
    "/head-to-head": "/head-to-head?player_id={player_id}&opponent_id={opponent_id}",
    "/transcript/{ticket}": "/transcript/{transcript_ticket}",
    "/import/preview/{ticket}": "/import/preview/{results_ticket}",
    "/reconcile/{ticket}": "/reconcile/{list_ticket}?as_of={today}",
    "/events/{event_id}/places/sheet/{ticket}": "/events/{event_id}/places/sheet/{places_ticket}?class=Double",
    "/series/{series_id}/points/sheet/{ticket}": (
        "/series/{series_id}/points/sheet/{points_ticket}?date={today}&reason=Host"
    ),
    "/password/{link}": "/password/{password_link}",
    "/address/{link}": "/address/{address_link}",
}
# More addresses of a route, where a query or another kind of thing makes it do other work.
_ALSO = {
    "/": ["/?club_id={club_id}", "/?q={surname}"],
    "/api/v1/ranking": ["/api/v1/ranking?club_id={club_id}"],
    "/embed/ranking": ["/embed/ranking?club_id={club_id}"],
    "/players": ["/players?q={surname}"],
    "/matches": ["/matches?player_id={player_id}", "/matches?club_id={club_id}"],
    "/events": ["/events?club_id={club_id}"],
    "/events/{event_id}": ["/events/{drawn_event_id}", "/events/{league_id}"],
    "/events/{event_id}/screen": ["/events/{drawn_event_id}/screen", "/events/{league_id}/screen"],
}
# Who opens a route, where that is not just the one with the least rights that it needs.
_READERS = {
    "/inbox": [Role.PLAYER, Role.SECRETARY, Role.ADMIN],
    "/api/v1/inbox": [Role.PLAYER, Role.SECRETARY, Role.ADMIN],
    "/api/v1/imports/{import_id}": [Role.ADMIN],
    "/api/v1/imports/{import_id}/undo": [Role.ADMIN],
    "/api/v1/events/{event_id}/sign-ups": [Role.ADMIN],
    "/api/v1/events/{event_id}/exceptions": [Role.ADMIN],
    "/api/v1/events/{event_id}/unpaid": [Role.ADMIN],
    "/import/{import_id}": [Role.ADMIN],
    "/import/{import_id}/undo": [Role.ADMIN],
    "/import/preview/{ticket}": [Role.ADMIN],
    "/transcript/{ticket}": [Role.ADMIN],
    "/events/{event_id}/stages": [Role.ADMIN],
    "/events/{event_id}/merge": [Role.ADMIN],
    "/events/{event_id}/places": [Role.ADMIN],
    "/events/{event_id}/places/sheet/{ticket}": [Role.ADMIN],
    "/series/{series_id}/points/sheet/{ticket}": [Role.ADMIN],
}
# The routes with a limit of their own, in posts. None is for what nobody reads daily, which may also grow.
_LIMITS: dict[str, int | None] = {
    "/clubs/{club_id}": 10,
    "/api/v1/editions/{edition_id}/pack": 500,
    "/api/v1/editions/latest/pack": 500,
    # Files of the whole archive, and looking after it.
    "/api/v1/exports/matches.csv": None,
    "/api/v1/exports/players.csv": None,
    "/api/v1/backups/latest": None,
    "/admin/backups/latest": None,
    "/api/v1/me/data": None,
    "/me/data": None,
    "/api/v1/doctor": None,
    "/admin/doctor": None,
    # Studies of the whole archive, which the helper works out.
    "/api/v1/records": None,
    "/records": None,
    "/api/v1/formula/calibration": None,
    "/api/v1/formula/comparison": None,
    "/formulas-compared": None,
    "/api/v1/formula/ranking": None,
    "/other-formulas": None,
    # Previews, most of which make the change and roll it back.
    "/import/preview/{ticket}": None,
    "/api/v1/players/{player_id}/merge": None,
    "/api/v1/players/{player_id}/anonymise": None,
    "/players/{player_id}/anonymise": None,
    "/api/v1/imports/{import_id}/undo": None,
    "/import/{import_id}/undo": None,
    "/reconcile/{ticket}": None,
    "/api/v1/editions/proof": None,
    "/publish": None,
}
# The addresses that show more of a longer archive.
_SHOWS_ALL_YEARS = {
    # A whole career.
    "/players/{player_id}",
    "/players/{player_id}/statement",
    "/embed/players/{player_id}",
    _INSTEAD["/head-to-head"],
    "/api/v1/players/{player_id}/profile",
    "/api/v1/players/{player_id}/placings",
    "/api/v1/players/{player_id}/series",
    "/api/v1/players/{player_id}/head-to-head/{opponent_id}",
    # A list of all that there have been, or a search among them.
    "/?q={surname}",
    "/players?q={surname}",
    "/players/names",
    "/editions",
    "/import",
    "/series",
    "/api/v1/series",
    "/api/v1/editions",
    "/api/v1/imports",
    "/api/v1/changes",
    "/api/v1/ranking?club_id={club_id}",
    "/api/v1/clubs/{club_id}/table",
}


@dataclass(frozen=True, slots=True)
class Address:
    """An address to open, with a name in braces for each value of the scene. `reader` is None for a visitor."""

    route: Route
    pattern: str
    reader: Role | None

    def __str__(self) -> str:
        return f"`{self.pattern}` as {self.reader or 'visitor'}"

    @property
    def most_posts(self) -> int | None:
        """Return as long as how many posts it may take, or None if it has no limit."""
        return _LIMITS.get(self.route.path, MOST_POSTS)

    @property
    def may_grow(self) -> bool:
        """Return whether it may take longer in an archive with more years."""
        return self.most_posts is None or self.pattern in _SHOWS_ALL_YEARS

    def path_in(self, scene: Scene) -> str:
        """Return the address with the scene's values filled in. Raise `LookupError` if the scene lacks one."""
        try:
            return self.pattern.format_map(scene.values)
        except KeyError as error:
            raise LookupError(f"{self.pattern} cannot be timed: add {error} to the scene's values.") from None

    def headers_in(self, scene: Scene) -> dict[str, str]:
        """Return the headers by which its reader is signed in: a cookie for a page, and otherwise a token."""
        if self.reader is None:
            return {}
        if self.route in pages.ROUTES:
            return {"Cookie": f"{SESSION_COOKIE}={scene.sessions[self.reader]}"}
        return {"Authorization": f"Bearer {scene.tokens[self.reader]}"}


def every_address() -> list[Address]:
    """Return the addresses of all GET routes, with the pages first. Raise `LookupError` if a table names no route."""
    by_path = {route.path: route for route in (*pages.ROUTES, *routes.ROUTES) if route.method == "GET"}
    unknown = {*_INSTEAD, *_ALSO, *_READERS, *_LIMITS} - by_path.keys()
    if unknown:
        raise LookupError(f"These are no GET routes: {sorted(unknown)}")
    return [
        Address(route, pattern, reader)
        for path, route in by_path.items()
        for pattern in (_INSTEAD.get(path, path), *_ALSO.get(path, ()))
        for reader in _READERS.get(path, [_least_reader(route)])
    ]


def _least_reader(route: Route) -> Role | None:
    """Return the role with the least rights that may open a route, or None if it is public."""
    if route.needs is None:
        return Role.PLAYER if route.needs_token else None
    if route.needs is Permission.PLAY:
        return Role.PLAYER
    roles = (Role.PLAYER, Role.SECRETARY, Role.EDITOR, Role.ADMIN)
    return next(role for role in roles if route.needs in PERMISSIONS[role])
