"""The site's routes, one module for each job that someone comes to do."""

from app.web.pages import (
    admin,
    duplicates,
    editions,
    evening,
    events,
    formula,
    importing,
    matches,
    places,
    players,
    ranking,
    signing,
    tidying,
)

ROUTERS = [
    module.router
    for module in (
        *(ranking, players, matches, evening, importing, events, places, editions, formula),
        *(signing, admin, duplicates, tidying),
    )
]
