"""Addresses within the site."""

from urllib.parse import urlencode, urlsplit

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from app.http.routes import with_query


def local_path(target: str | None) -> str:
    """`target` if it stays on this site, and else the front page."""
    is_local = target and target.startswith("/") and target[1:2] != "/" and "\\" not in target and target.isprintable()
    return target if target and is_local else "/"


def redirect(path: str, /, **query: object) -> Response:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return RedirectResponse(f"{path}?{given}" if given else path, 303)


def here(request: Request) -> str:
    """This page's address. Where it only takes a form, asking for it leads to the page above."""
    return here_with(request)


def here_with(request: Request, **changes: object) -> str:
    return with_query(request, **{"lang": None, "done": None, "notes": None} | changes)


def came_from(request: Request) -> str:
    try:
        source = urlsplit(request.headers.get("referer", "/"))
    except ValueError:
        return "/"
    return local_path(f"{source.path}?{source.query}" if source.query else source.path)
