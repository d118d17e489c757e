"""The API's routes, with one module for each heading in /docs.

A route reads its parameters and calls a service, which holds the rules. Its name is its operation id, and its docstring
is shown to users. Begin with `matches`.
"""

from app.api.routes import (
    accounts,
    clubs,
    drawing,
    editions,
    events,
    federation,
    files,
    inbox,
    leagues,
    matches,
    operations,
    own_account,
    players,
    rankings,
    records,
    regulations,
    seasons,
    tournaments,
)
from app.http.routes import Route

ROUTES: list[Route] = [
    *matches.router.routes,
    *rankings.router.routes,
    *records.router.routes,
    *players.router.routes,
    *regulations.router.routes,
    *files.router.routes,
    *editions.router.routes,
    *events.router.routes,
    *drawing.router.routes,
    *tournaments.router.routes,
    *leagues.router.routes,
    *seasons.router.routes,
    *inbox.router.routes,
    *clubs.router.routes,
    *federation.router.routes,
    *accounts.router.routes,
    *own_account.router.routes,
    *operations.router.routes,
]
"""In the order of /docs."""
