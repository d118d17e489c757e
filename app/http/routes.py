"""What each address takes: its methods, its query parameters, how many bytes, and whether it needs a token."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from fastapi.security.base import SecurityBase
from pydantic import BaseModel

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., object])
ORDINARY_BYTES = 256 * 1024
MOST_BYTES = "nbf.most_bytes"
"""In a request's scope: its route's limit."""
_LIMITS: dict[object, int] = {}


@dataclass(frozen=True, slots=True, eq=False)
class Route:
    path: str
    pattern: re.Pattern[str]
    parameters: frozenset[str]
    needs_token: bool
    most_bytes: int


def takes_up_to(most_bytes: int) -> Callable[[_Endpoint], _Endpoint]:
    """For a route that takes more than `ORDINARY_BYTES`, such as a file."""

    def mark(endpoint: _Endpoint) -> _Endpoint:
        _LIMITS[endpoint] = most_bytes
        return endpoint

    return mark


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


def needs_token(route: APIRoute) -> bool:
    return any(isinstance(each.call, SecurityBase) for each in _all_of(route.dependant))


def _described(route: APIRoute) -> Route:
    parameters = frozenset(name for part in _all_of(route.dependant) for name in _parameters(part))
    return Route(
        route.path, route.path_regex, parameters, needs_token(route), _LIMITS.get(route.endpoint, ORDINARY_BYTES)
    )


class Routes:
    def __init__(self, routes: Iterable[object]) -> None:
        """In the order in which they are tried."""
        self._all = [(method, _described(x)) for x in routes if isinstance(x, APIRoute) for method in x.methods or ()]
        self.at = lru_cache(maxsize=256)(self._at)

    def _at(self, path: str) -> dict[str, Route]:
        """By method. A fixed address, such as /editions/latest, is no id."""
        fitting = {method: route for method, route in reversed(self._all) if route.pattern.match(path)}
        return {method: route for method, route in fitting.items() if route.path == path} or fitting
