"""The site's routes, one module for each job that someone comes to do."""

from app.web.pages import (
    admin,
    duplicates,
    editions,
    embeds,
    evening,
    events,
    feed,
    formula,
    importing,
    inbox,
    matches,
    places,
    player_forms,
    players,
    ranking,
    reporting,
    series,
    series_forms,
    signing,
    tidying,
)

ROUTERS = [
    module.router
    for module in (
        *(ranking, player_forms, players, matches, evening, importing, events, places, editions, formula),
        *(series_forms, series, inbox, reporting, signing, admin, duplicates, tidying, embeds, feed),
    )
]
