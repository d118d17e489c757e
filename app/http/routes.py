"""Routes: who may use each, how many bytes it takes, and how its function is called."""

import inspect
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import Any, Protocol, TypeVar

from fastapi import Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel

from app.services.core.actors import Permission

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
_Function = TypeVar("_Function", bound=Callable[..., object])

ORDINARY_BYTES = 256 * 1024
MOST_BYTES = "nbf.most_bytes"
"""In a request's scope: its route's limit."""
_SUPPLIED = ("request", "archive", "tx", "actor", "visit", "form", "writer", "has_new_key")


@cache
def asked_by(function: Callable[..., object]) -> dict[str, Any]:
    """The annotation of each parameter, by its name."""
    return {name: each.annotation for name, each in inspect.signature(function).parameters.items()}


def call(function: Callable[..., Any], offered: Mapping[str, object]) -> Any:
    """With those of the offered values that it has parameters for."""
    return function(**{name: offered[name] for name in asked_by(function) if name in offered})


class Route(APIRoute):
    """One method at one address. FastAPI reads its function's parameters, but for those that `run` supplies.

    The function runs on one thread with its token check and its transaction, since a change of thread costs as much as
    a query.
    """

    needs_token = False

    def __init__(
        self,
        method: str,
        path: str,
        function: Callable[..., object],
        needs: Permission | None = None,
        *,
        up_to: int = ORDINARY_BYTES,
        takes_turns: bool = False,
        **options: Any,
    ) -> None:
        self.method, self.function, self.needs = method, function, needs
        self.most_bytes, self.takes_turns = up_to, takes_turns

        def endpoint(request: Request, **values: object) -> Response:
            return self.run(request, values | {"request": request, "archive": request.app.state.archive})

        read = [each for name, each in inspect.signature(function).parameters.items() if name not in _SUPPLIED]
        request = inspect.signature(endpoint).parameters["request"]
        endpoint.__signature__ = inspect.Signature([request, *read])  # type: ignore[attr-defined]
        about: dict[str, Any] = {"name": function.__name__, "description": inspect.getdoc(function)}
        super().__init__(path, endpoint, methods=[method], **about | options)
        self.parameters = frozenset(_query_of(self.dependant))

    def run(self, request: Request, offered: dict[str, Any]) -> Response:
        raise NotImplementedError

    def get_route_handler(self) -> Handler:
        handler = super().get_route_handler()

        async def in_turn(request: Request) -> Response:
            response: Response = await request.app.state.readers.answer(request, handler)
            return response

        return in_turn if self.takes_turns else handler


def _query_of(dependant: Dependant) -> Iterator[str]:
    for field in dependant.query_params:
        if isinstance(model := field.field_info.annotation, type) and issubclass(model, BaseModel):
            yield from (each.alias or name for name, each in model.model_fields.items())
            yield from model.model_fields if model.model_config.get("validate_by_name") else ()
        else:
            yield field.alias
    for each in dependant.dependencies:
        yield from _query_of(each)


class _Adder(Protocol):
    def __call__(self, path: str, needs: Permission | None = None, **options: Any) -> Callable[[_Function], _Function]:
        """The options are those of the router's kind of route. The function is left as it is."""


class Router:
    """Gathers a module's routes."""

    def __init__(self, kind: Callable[..., Route], prefix: str, **shared: Any) -> None:
        self.routes: list[Route] = []
        self._kind, self._prefix = partial(kind, **shared), prefix
        self.get, self.post, self.put = map(self._adder, ("GET", "POST", "PUT"))
        self.patch, self.delete = map(self._adder, ("PATCH", "DELETE"))

    def _adder(self, method: str) -> _Adder:
        def adder(path: str, needs: Permission | None = None, **options: Any) -> Callable[[_Function], _Function]:
            def add(function: _Function) -> _Function:
                self.routes.append(self._kind(method, self._prefix + path, function, needs, **options))
                return function

            return add

        return adder


class Routes:
    def __init__(self, routes: Iterable[object]) -> None:
        """In the order in which they are tried."""
        self._all = [each for each in routes if isinstance(each, Route)]
        self.at = lru_cache(maxsize=256)(self._at)

    def _at(self, path: str) -> dict[str, Route]:
        """By method. A fixed address, such as /editions/latest, is no id."""
        fitting = {route.method: route for route in reversed(self._all) if route.path_regex.match(path)}
        return {method: route for method, route in fitting.items() if route.path == path} or fitting
