"""A host's requests about event 1, whose players are called A to K."""

import io
from datetime import datetime

from pypdf import PdfReader

from app.settings import OSLO
from tests.support.client import codes

TODAY = datetime.now(OSLO).date()
SEASON = {"name": "Year", "since": "2025-01-01", "until": "2099-12-31"}


def prepare(api, day="2025-03-01"):
    """Add the players A to K, and event 1 on `day`. Return the client."""
    api.players(*"ABCDEFGHIJK")
    api.post("/events", name="Cup", starts_on=str(day))
    api.day = day
    return api


def play(api, text, **facts):
    """Post matches in event 1, and return the codes of the last one's warnings. `A>B:F` is A beating B in round F."""
    for word in text.split():
        pair, _, round_label = word.partition(":")
        winner, loser = pair.split(">")
        saved = api.match(winner, loser, api.day, **{"round": round_label or None, "event_id": 1} | facts)
    return codes(saved["warnings"])


def put(api, what, status=200, event=1, **sent):
    """Replace an event's stages, entrants, title or placings, and return the answer."""
    return api.expect(status, "PUT", f"/events/{event}/{what}", json=sent)


def results(api):
    return api.get("/events/1/results")


def standing(api, key="place"):
    """Return the first class's names, each with its place or another field: `A1 B2 C?`. A question mark is none."""
    placings = results(api)["classes"][0]["placings"]
    return " ".join(f"{placing['name']}{placing[key] or '?'}" for placing in placings)


def points(api):
    return {row["name"]: row["points"] for row in api.everything("/series/1/table")}


def pdf_text(api, path):
    pdf = PdfReader(io.BytesIO(api.download(path, format="pdf").content))
    return "".join(page.extract_text() for page in pdf.pages)
