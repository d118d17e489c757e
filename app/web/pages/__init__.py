"""The site's routes, one module for each job that someone comes to do. A fixed address comes before one with an id."""

from importlib import import_module

from app.http.routes import Route

_MODULES = """
    lists players matches imports events tournaments formula series regulations inbox sign_in admin merging other_sites
"""
ROUTES: list[Route] = [each for name in _MODULES.split() for each in import_module(f".{name}", __name__).router.routes]
