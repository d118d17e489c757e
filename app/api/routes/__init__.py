"""One module for each kind of thing."""

from fastapi import APIRouter

from app.api.routes import (
    accounts,
    backups,
    clubs,
    editions,
    events,
    files,
    inbox,
    matches,
    players,
    rankings,
    seasons,
    tournaments,
)

ROUTERS: list[APIRouter] = [
    module.router
    for module in (
        matches,
        rankings,
        players,
        files,
        editions,
        events,
        tournaments,
        seasons,
        inbox,
        clubs,
        accounts,
        backups,
    )
]
