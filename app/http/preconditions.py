"""`If-Match` and `If-None-Match`, as in section 13 of RFC 9110.

No answer has a `Last-Modified` or comes in ranges, so the other conditional headers are passed over, as it prescribes.
"""

from collections.abc import Collection

from fastapi import Request


def are_sent(request: Request) -> bool:
    return "if-match" in request.headers or "if-none-match" in request.headers


def if_match_holds(request: Request, present: Collection[str]) -> bool:
    """Whether `If-Match` is absent, is `*`, or has the version of one of the `present` ETags. No weak tag has."""
    if "if-match" not in request.headers:
        return True
    sent = _listed(request, "if-match")
    strong = {_version(tag) for tag in sent if not tag.startswith("W/")}
    return "*" in sent or any(_version(tag) in strong for tag in present)


def if_none_match_holds(request: Request, present: Collection[str], *, exists: bool = True) -> bool:
    """Whether `If-None-Match` names none of the `present` ETags, weak or not. `*` names whatever `exists`."""
    sent = {tag.removeprefix("W/") for tag in _listed(request, "if-none-match")}
    return not exists if "*" in sent else sent.isdisjoint(present)


def _listed(request: Request, header: str) -> list[str]:
    """The items of a header, which may stand on several lines."""
    return [item.strip() for line in request.headers.getlist(header) for item in line.split(",")]


def _version(tag: str) -> str:
    """A tag such as "3-9f2c01a" begins with the version of the thing's own facts. Any other is a version as a whole."""
    return tag.strip('"').partition("-")[0]
