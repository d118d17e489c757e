"""Addresses within the site, and redirects to them."""

from urllib.parse import urlencode, urlsplit

import segno
from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from app.http.routes import with_query


def redirect(path: str, /, **query: object) -> Response:
    """Return a 303 redirect to `path`, with those values of `query` that are not None."""
    encoded = urlencode({name: value for name, value in query.items() if value is not None})
    address = f"{path}?{encoded}" if encoded else path
    return RedirectResponse(address, 303)


def local_path(target: str | None) -> str:
    """Return `target` if it is an address on this site, and else the front page's."""
    if not target or not target.startswith("/"):
        return "/"
    may_lead_away = target.startswith("//") or "\\" in target or not target.isprintable()
    return "/" if may_lead_away else target


def here(request: Request) -> str:
    """Return this page's address, without the language switch and the notices that are shown only once.

    Where the address only takes a form, asking for it leads to the page above.
    """
    return here_with(request)


def here_with(request: Request, **changes: object) -> str:
    """Return the address that `here` gives, with some query parameters changed. None removes one."""
    shown_once = {"lang": None, "done": None, "notes": None}
    return with_query(request, **shown_once | changes)


def came_from(request: Request) -> str:
    """Return the path and query of the Referer header as an address on this site, or else the front page's."""
    try:
        source = urlsplit(request.headers.get("referer", "/"))
    except ValueError:
        return "/"
    address = f"{source.path}?{source.query}" if source.query else source.path
    return local_path(address)


def qr_code(address: str) -> str:
    """Return the picture of an address's QR code, as an `img` takes it."""
    picture: str = segno.make(address, micro=False).svg_data_uri(scale=6, light="#fff")
    return picture
