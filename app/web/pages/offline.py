"""What a phone keeps so that matches can be entered with no network: the entry pages, and what installs them.

These pages are made for no user, and have no rating. static/scripts/offline.js stores them.
"""

from typing import Any, Literal

from fastapi import Response
from fastapi.responses import FileResponse, JSONResponse

from app.faults import phrase
from app.services import events, federation
from app.services.core.archive import Reading
from app.web import static_files
from app.web.pages.entering import evening_values, report_values
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()

_ICON_SIZES = (192, 512)


@router.get("/offline")
def show_no_network(visit: Visit) -> Response:
    """Show the page that stands in for any other while the network is away."""
    return _page_for_nobody(visit, "offline.html")


@router.get("/offline/not-saved")
def show_not_saved(visit: Visit) -> Response:
    """Show the page that stands in for the answer to a form, when none has come."""
    return _page_for_nobody(visit, "not_saved.html")


@router.get("/offline/enter")
def show_offline_evening(tx: Reading, visit: Visit) -> Response:
    """Show Enter results as a phone keeps it."""
    values = evening_values(tx, tx.today, None, {}) | {"events": events.to_choose_among(tx, [])}
    club = visit.language.say(phrase("your club"))
    return _page_for_nobody(visit, "evening.html", **values, club=club, saved=None, matches=[])


@router.get("/offline/report")
def show_offline_report(tx: Reading, visit: Visit) -> Response:
    """Show Report a match as a phone keeps it."""
    return _page_for_nobody(visit, "report.html", **report_values(tx, {}), may_report=True)


def _page_for_nobody(visit: Visit, template: str, **values: Any) -> Response:
    """Render a page as for a visitor who is not signed in, whatever cookies have come."""
    visit.user = None
    visit.session = None
    return visit.page(template, **values)


@router.get("/service-worker.js", is_visit=False)
def send_service_worker() -> Response:
    """Send the service worker. It can stand in only for the pages beneath its own address, so it lies at the root."""
    return FileResponse(static_files.FOLDER / "service-worker.js", media_type="text/javascript")


@router.get("/manifest.webmanifest", is_visit=False)
def send_manifest(tx: Reading, start: Literal["/", "/enter", "/report"] = "/") -> Response:
    """Send what a phone needs to put the site on its home screen, with an icon that opens the page `start`."""
    icons = [
        {"src": static_files.address_of(f"icon-{size}.png"), "sizes": f"{size}x{size}", "type": "image/png"}
        for size in _ICON_SIZES
    ]
    manifest = {
        "id": "/",
        "name": federation.get(tx).name,
        "start_url": start,
        "scope": "/",
        "display": "standalone",
        "theme_color": "#1c2b3a",
        "background_color": "#faf7f1",
        "icons": icons,
    }
    return JSONResponse(manifest, media_type="application/manifest+json")
