"""What a route of the API and a route of a page have in common.

That is who may use it, how many bytes it takes, how its function is called, and the addresses that it links to.
"""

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
PathId = Annotated[int, Path(ge=0, le=MAX_ID)]
FunctionT = TypeVar("FunctionT", bound=Callable[..., object])
UploadT = TypeVar("UploadT", bound=datastructures.UploadFile)

ORDINARY_BYTES = 256 * 1024
"""The limit on a request's body, unless its route has another."""
BODY_LIMIT_KEY = "nbf.most_bytes"
"""In a request's scope: its route's limit."""
_SUPPLIED_PARAMETERS = ("request", "archive", "tx", "actor", "visit", "form", "writer", "has_new_key")
"""A route's function gets these from its route. FastAPI reads its other parameters from the request."""


class Route(APIRoute):
    """One method at one address. A subclass says in `run` how the route's function is called.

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
        """Make a route for `function`, which only a user with the permission `needs` may use.

        `up_to` limits the bytes of the body. A route that `takes_turns` waits in the readers' line. The other options
        are FastAPI's.
        """
        self.method = method
        self.function = function
        self.needs = needs
        self.most_bytes = up_to
        self.takes_turns = takes_turns
        defaults: dict[str, Any] = {"name": function.__name__, "description": inspect.getdoc(function)}
        super().__init__(path, self._make_endpoint(), methods=[method], **(defaults | options))
        self.query_names = frozenset(_query_names(self.dependant))

    def run(self, request: Request, offered: dict[str, Any]) -> Response:
        """Call the route's function with those of the `offered` values that it takes, and return the response."""
        raise NotImplementedError

    def get_route_handler(self) -> Handler:
        """Return FastAPI's handler. If the route takes turns, it first waits in the readers' line."""
        handler = super().get_route_handler()
        if not self.takes_turns:
            return handler

        async def handle_in_turn(request: Request) -> Response:
            """Wait for a reader's turn, and then run FastAPI's handler."""
            response: Response = await request.app.state.readers.run_in_turn(request, handler)
            return response

        return handle_in_turn

    def _make_endpoint(self) -> Callable[..., Response]:
        """Return the function that FastAPI calls. Its signature has only the parameters that FastAPI should read."""

        def endpoint(request: Request, **values: object) -> Response:
            """Run the route with what FastAPI has read, the request and the archive."""
            return self.run(request, values | {"request": request, "archive": request.app.state.archive})

        parameters = [inspect.signature(endpoint).parameters["request"]]
        for name, parameter in inspect.signature(self.function).parameters.items():
            if name not in _SUPPLIED_PARAMETERS:
                parameters.append(parameter)
        endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return endpoint


def _query_names(dependant: Dependant) -> Iterator[str]:
    """Yield the name of each query parameter that a route and its dependencies take, also those within a model."""
    for parameter in dependant.query_params:
        model = parameter.field_info.annotation
        if isinstance(model, type) and issubclass(model, BaseModel):
            for name, field in model.model_fields.items():
                yield field.alias or name
            if model.model_config.get("validate_by_name"):
                yield from model.model_fields
        else:
            yield parameter.alias
    for dependency in dependant.dependencies:
        yield from _query_names(dependency)


@cache
def parameter_types(function: Callable[..., object]) -> dict[str, Any]:
    """Return the annotation of each of the function's parameters, by its name."""
    return {name: parameter.annotation for name, parameter in inspect.signature(function).parameters.items()}


def call_with_offered(function: Callable[..., Any], offered: Mapping[str, object]) -> Any:
    """Call the function with those of the offered values that it has parameters for, and return its result."""
    arguments = {name: offered[name] for name in parameter_types(function) if name in offered}
    return function(**arguments)


class _RouteDecorator(Protocol):
    """The type of `router.get`, `router.post` and the like."""

    def __call__(self, path: str, needs: Permission | None = None, **options: Any) -> Callable[[FunctionT], FunctionT]:
        """Return a decorator that adds a route with these options, and leaves the function as it is."""


class Router:
    """Gathers a module's routes, through the decorators `get`, `post`, `put`, `patch` and `delete`."""

    def __init__(self, route_class: Callable[..., Route], prefix: str, **shared_options: Any) -> None:
        self.routes: list[Route] = []
        self._make_route = partial(route_class, **shared_options)
        self._prefix = prefix
        self.get: _RouteDecorator = partial(self._decorator, "GET")
        self.post: _RouteDecorator = partial(self._decorator, "POST")
        self.put: _RouteDecorator = partial(self._decorator, "PUT")
        self.patch: _RouteDecorator = partial(self._decorator, "PATCH")
        self.delete: _RouteDecorator = partial(self._decorator, "DELETE")

    def _decorator(
        self, method: str, path: str, needs: Permission | None = None, **options: Any
    ) -> Callable[[FunctionT], FunctionT]:
        """Return a decorator that adds its function to `routes`, for this method and path."""

        def add_route(function: FunctionT) -> FunctionT:
            """Add a route for the function, and return the function as it is."""
            self.routes.append(self._make_route(method, self._prefix + path, function, needs, **options))
            return function

        return add_route


class RouteIndex:
    """Finds the routes at an address, before FastAPI's router has chosen one. `at(path)` gives them by method."""

    def __init__(self, routes: Iterable[object]) -> None:
        """Take the routes in the order in which they are tried."""
        self._routes = [route for route in routes if isinstance(route, Route)]
        self.at = lru_cache(maxsize=256)(self._find)

    def _find(self, path: str) -> dict[str, Route]:
        """Return the first route that fits the path, for each method.

        A fixed address, such as /editions/latest, is no id. So where there is one, routes with an id do not count.
        """
        fitting: dict[str, Route] = {}
        for route in self._routes:
            if route.path_regex.match(path):
                fitting.setdefault(route.method, route)
        fixed = {method: route for method, route in fitting.items() if route.path == path}
        return fixed or fitting


def too_large(limit: int) -> Fault:
    """Return the fault for a body or a file that has more than `limit` bytes."""
    return fault("too_large", "This is larger than the limit of {limit} MB.", limit=limit / 2**20)


def require_within_limit(request: Request, file: UploadT) -> UploadT:
    """Return the uploaded file, or raise `TooLargeError` if it is larger than the request's route allows."""
    limit = request.scope[BODY_LIMIT_KEY]
    if (file.size or 0) > limit:
        raise TooLargeError(too_large(limit))
    return file


def site_url(request: Request) -> str:
    """Return the site's address with no final slash: the public one from the settings, or else the request's."""
    return str(request.app.state.archive.settings.public_url or request.base_url).rstrip("/")


def client_address(request: Request) -> str:
    """Return the client's address on the network. Behind a trusted proxy, it is the one that the proxy reports."""
    return request.client.host if request.client else ""


def with_query(request: Request, **changes: object) -> str:
    """Return this request's path and query, with some parameters replaced. None removes one."""
    kept = [(name, value) for name, value in request.query_params.multi_items() if name not in changes]
    changed = [(name, str(value)) for name, value in changes.items() if value is not None]
    path = quote(request.scope["path"])
    query = urlencode(kept + changed)
    return f"{path}?{query}" if query else path
