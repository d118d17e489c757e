"""Every address that can be read, and the text of what it gives."""

import io
import re
import zipfile

from pypdf import PdfReader

from app.web.pages import ROUTES
from tests.support.site import PAGES


def readable(content):
    """Return the text of a response, with what lies inside a zip file, a workbook or a PDF."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            return " ".join(readable(packed.read(name)) for name in packed.namelist())
    if content.startswith(b"%PDF"):
        return " ".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages)
    return content.decode(errors="replace")


def addresses(api, *, formats):
    """Yield every route and page that reads, with every id that the archive has."""
    paths = api.http.get("/openapi.json").json()["paths"]
    reading = {path: methods["get"] for path, methods in paths.items() if "get" in methods}
    reading |= {route.path: {} for route in ROUTES if "GET" in route.methods}
    counts = {"match_id": len(api.everything("/matches")), "player_id": 7, "event_id": 3}
    for path, about in reading.items():
        takes_format = any(each["name"] == "format" for each in about.get("parameters", ()))
        for number in range(1, counts.get((re.findall(r"{(\w+)}", path) or ["event_id"])[0], 2) + 1):
            address = re.sub(r"{\w+}", "2", re.sub(r"{\w+}", str(number), path, count=1))
            yield address
            yield from (f"{address}?format={each}" for each in formats if takes_format and number <= 2)
    yield from PAGES
