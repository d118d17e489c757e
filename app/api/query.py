"""A request's query, before its route reads it: unknown parameters, and the answers that every write takes."""

from collections.abc import Collection
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from app.faults import Fault, InvalidError, excerpt, fault
from app.names import closest, fold
from app.services.core.fields import Acceptance, parse
from app.services.core.paging import Window

ANSWERS = tuple(Acceptance.model_fields)
ACCEPTED = "nbf.accepted"
"""In a request's scope: the codes that its query accepts."""
_MOST_NAMED = 20


def _is_added_on_the_way(name: str) -> bool:
    """By a browser or a tracker."""
    return name in ("_", "fbclid", "gclid") or name.startswith("utm_")


def _unknown(name: str, known: list[str]) -> Fault:
    if near := closest(name.replace("_", ""), [fold(each.replace("_", "")) for each in known]):
        return fault(
            "unknown_parameter",
            "There is no parameter “{name}” here. The nearest is “{near}”.",
            name=name,
            near=known[near[0]],
        )
    if known:
        return fault(
            "unknown_parameter",
            "There is no parameter “{name}” here. These exist: {known}.",
            name=name,
            known=", ".join(known),
        )
    return fault("unknown_parameter", "This address takes no parameters. Remove “{name}”.", name=name)


def defaults_of(dependant: Dependant) -> dict[str, Any] | None:
    """The values that a route's function gets from an empty query. None if it cannot do without one."""
    values: dict[str, Any] = {"window": Window()}
    for field in dependant.query_params:
        model = field.field_info.annotation
        if isinstance(model, type) and issubclass(model, BaseModel):
            if any(each.is_required() for each in model.model_fields.values()):
                return None
            values[field.name] = model()
        elif field.field_info.is_required():
            return None
        else:
            values[field.name] = field.get_default()
    return values


def sifted(request: Request, own: Collection[str], *, takes_answers: bool) -> Request:
    """The request with only the route's `own` parameters. Raises for any that means nothing."""
    sent, known = request.query_params, [*sorted(own), *(ANSWERS if takes_answers else ())]
    if unknown := [excerpt(name) for name in sent if name not in known and not _is_added_on_the_way(name)]:
        raise InvalidError(*(_unknown(name, known).at(field=name) for name in unknown[:_MOST_NAMED]))
    if all(name in own for name in sent):
        return request
    answers = parse(Acceptance, {"accept": sent.getlist("accept"), "rematch": sent.get("rematch", False)})
    request.scope[ACCEPTED] = answers.codes
    request.scope["query_string"] = urlencode([pair for pair in sent.multi_items() if pair[0] in own]).encode()
    return Request(request.scope, request.receive)
