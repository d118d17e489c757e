"""What each address takes: its methods, its query parameters, and whether it needs a token."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from fastapi import APIRouter
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from fastapi.security.base import SecurityBase
from pydantic import BaseModel
from starlette.routing import compile_path


@dataclass(frozen=True, slots=True, eq=False)
class Route:
    path: str
    pattern: re.Pattern[str]
    parameters: frozenset[str]
    needs_token: bool


def _all_of(dependant: Dependant) -> Iterator[Dependant]:
    yield dependant
    for each in dependant.dependencies:
        yield from _all_of(each)


def _parameters(dependant: Dependant) -> Iterator[str]:
    for field in dependant.query_params:
        if isinstance(model := field.field_info.annotation, type) and issubclass(model, BaseModel):
            yield from (each.alias or name for name, each in model.model_fields.items())
            yield from model.model_fields if model.model_config.get("validate_by_name") else ()
        else:
            yield field.alias


class Routes:
    def __init__(self, routers: Iterable[tuple[str, APIRouter]]) -> None:
        """From each router with its prefix, in the order in which they are tried."""
        self._all = [
            (method, self._described(prefix + route.path, route))
            for prefix, router in routers
            for route in router.routes
            if isinstance(route, APIRoute)
            for method in route.methods or ()
        ]
        self.at = lru_cache(maxsize=256)(self._at)

    @staticmethod
    def _described(path: str, route: APIRoute) -> Route:
        parts = list(_all_of(route.dependant))
        parameters = frozenset(name for part in parts for name in _parameters(part))
        return Route(path, compile_path(path)[0], parameters, any(isinstance(x.call, SecurityBase) for x in parts))

    def _at(self, path: str) -> dict[str, Route]:
        """By method. A fixed address, such as /editions/latest, is no id."""
        fitting = {method: route for method, route in reversed(self._all) if route.pattern.match(path)}
        return {method: route for method, route in fitting.items() if route.path == path} or fitting
