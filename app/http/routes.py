"""Routes: who may use each, how many bytes it takes, and how its function is called."""

import inspect
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import Annotated, Any, Protocol, TypeVar
from urllib.parse import quote, urlencode

from fastapi import Path, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette import datastructures

from app.faults import Fault, TooLargeError, fault
from app.services.core.actors import Permission
from app.services.core.fields import MAX_ID

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
_Function = TypeVar("_Function", bound=Callable[..., object])

ORDINARY_BYTES = 256 * 1024
BODY_LIMIT_KEY = "nbf.most_bytes"
"""In a request's scope: its route's limit."""
_SUPPLIED = ("request", "archive", "tx", "actor", "visit", "form", "writer", "has_new_key")


@cache
def parameter_types(function: Callable[..., object]) -> dict[str, Any]:
    """The annotation of each parameter, by its name."""
    return {name: each.annotation for name, each in inspect.signature(function).parameters.items()}


def call_with_offered(function: Callable[..., Any], offered: Mapping[str, object]) -> Any:
    """With those of the offered values that it has parameters for."""
    return function(**{name: offered[name] for name in parameter_types(function) if name in offered})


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
            response: Response = await request.app.state.readers.run_in_turn(request, handler)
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


class RouteIndex:
    def __init__(self, routes: Iterable[object]) -> None:
        """In the order in which they are tried."""
        self._all = [each for each in routes if isinstance(each, Route)]
        self.at = lru_cache(maxsize=256)(self._at)

    def _at(self, path: str) -> dict[str, Route]:
        """By method. A fixed address, such as /editions/latest, is no id."""
        fitting = {route.method: route for route in reversed(self._all) if route.path_regex.match(path)}
        return {method: route for method, route in fitting.items() if route.path == path} or fitting


PathId = Annotated[int, Path(ge=0, le=MAX_ID)]


def site_url(request: Request) -> str:
    return str(request.app.state.archive.settings.public_url or request.base_url).rstrip("/")


def with_query(request: Request, **changes: object) -> str:
    """This request's path and query, with some parameters replaced. None removes one."""
    kept = [(name, value) for name, value in request.query_params.multi_items() if name not in changes]
    query = urlencode(kept + [(name, str(value)) for name, value in changes.items() if value is not None])
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


_Upload = TypeVar("_Upload", bound=datastructures.UploadFile)


def too_large(limit: int) -> Fault:
    return fault("too_large", "This is larger than the limit of {limit} MB.", limit=limit / 2**20)


def require_within_limit(request: Request, file: _Upload) -> _Upload:
    if (file.size or 0) > (limit := request.scope[BODY_LIMIT_KEY]):
        raise TooLargeError(too_large(limit))
    return file
