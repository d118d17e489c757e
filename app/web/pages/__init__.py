"""The site's routes, one module for each job that someone comes to do. A fixed address comes before one with an id."""

from importlib import import_module

from app.http.routes import Route

_MODULES = """
    ranking player_forms players matches evening importing events hosting places editions formula series_forms series
    regulations inbox reporting signing admin duplicates tidying embeds feed
"""
ROUTES: list[Route] = [each for name in _MODULES.split() for each in import_module(f".{name}", __name__).router.routes]
