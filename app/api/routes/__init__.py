"""One module for each kind of thing. Their order is that of the API's page."""

from importlib import import_module

from app.http.routes import Route

_MODULES = """
    matches rankings players regulations files editions events tournaments seasons inbox clubs accounts operations
"""
ROUTES: list[Route] = [each for name in _MODULES.split() for each in import_module(f".{name}", __name__).router.routes]
