"""Small pages that any site may frame. They neither read nor set a cookie, so every viewer gets the same."""

from html import escape
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse
from feedgenerator import Atom1Feed
from pydantic import BaseModel, Field

from app.faults import phrase
from app.formats.tables import printing
from app.formats.tables.table import Table, narrow_table, section_of
from app.http.problems import describe_error
from app.http.routes import PathId, site_url, with_query
from app.language import LanguageCode, language
from app.services import clubs, events, seasons, tournaments
from app.services.core.archive import Reading
from app.services.core.fields import Id
from app.services.lists import exports, news, profiles, rankings
from app.web import browser
from app.web.charts import rating_chart
from app.web.route import page_router
from app.web.templating import environment

router = page_router(is_visit=False)


class _Look(BaseModel):
    lang: LanguageCode | None = None


class _Top(_Look):
    top: int = Field(default=10, ge=1, le=1000)


class _List(_Top):
    club_id: Id | None = None
    show: Literal["official", "all"] | None = None


def _page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    html = environment(browser.requested_language(request)).get_template(template).render(values)
    return HTMLResponse(html, status, {"Cache-Control": "no-cache", "Vary": "Accept-Language"})


def error_page(request: Request, error: Exception) -> Response:
    answer = describe_error(error)
    page = _page(request, "embed.html", answer.status, faults=answer.faults, title="", subtitle="", path="/")
    page.headers.update(answer.headers)
    return page


def _table_page(request: Request, whole: Table, columns: str, top: int, path: str) -> Response:
    table = narrow_table(whole, columns, top)
    rows = list(table.rows)
    cells = printing.format_columns(table, rows, language(browser.requested_language(request)))
    cells = {column: texts for column, texts in cells.items() if any(texts)}
    brackets = [] if all(getattr(row, "official", True) for row in rows) else [exports.BRACKETS_NOTE]
    return _page(
        request,
        "embed_table.html",
        title=table.title,
        subtitle=table.subtitle,
        path=path,
        notes=[*brackets, *table.notes[len(whole.notes) :]],
        columns=list(cells),
        lines=list(zip(rows, printing.to_lines(cells, rows), strict=True)),
    )


@router.get("/embed/ranking")
def embed_ranking(tx: Reading, request: Request, query: Annotated[_List, Query()]) -> Response:
    """The official list, or everyone where that is empty."""
    ranking = rankings.ranking(tx, official=query.show != "all", club_id=query.club_id)
    if not (ranking.rows or query.show):
        ranking = rankings.ranking(tx, club_id=query.club_id)
    path = f"/?show={'official' if ranking.official else 'all'}" + (f"&club_id={query.club_id}" if ranking.club else "")
    return _table_page(request, exports.ranking_table(ranking), "rank,name,rating,matches", query.top, path)


@router.get("/embed/series/{series_id}")
def embed_series(tx: Reading, series_id: PathId, request: Request, query: Annotated[_Top, Query()]) -> Response:
    table = exports.series_table(seasons.table(tx, series_id, None))
    return _table_page(request, table, "rank,name,points,events", query.top, f"/series/{series_id}")


def _places(tx: Reading, outcome: tournaments.EventOutcome) -> Table:
    return exports.places_table(outcome.event, tournaments.places_with_names(tx, outcome))


def height_of_event(tx: Reading, outcome: tournaments.EventOutcome, top: int) -> int:
    """In pixels, for its frame. The figures follow from the style sheet, with room for a class that is not yet over."""
    rows = list(narrow_table(_places(tx, outcome), top=top).rows)
    return max(220 + 33 * len(rows) + 44 * len(set(map(section_of, rows))), 600)


@router.get("/embed/events/{event_id}")
def embed_event(tx: Reading, event_id: PathId, request: Request, query: Annotated[_Top, Query()]) -> Response:
    (outcome,) = tournaments.outcomes_of(tx, [events.get(tx, event_id)])
    return _table_page(request, _places(tx, outcome), "place,name,team,prize", query.top, f"/events/{event_id}")


@router.get("/embed/players/{player_id}")
def embed_player(tx: Reading, player_id: PathId, request: Request, _: Annotated[_Look, Query()]) -> Response:
    profile = profiles.profile(tx, player_id)
    player, series = profile.player, profiles.rating_curve(tx, profile.player)
    about = {"title": player.name, "subtitle": player.club or "", "path": f"/players/{player.id}"}
    return _page(request, "embed_player.html", 200, **about, profile=profile, chart=series and rating_chart(series))


@router.get("/feed.atom")
def read_feed(tx: Reading, request: Request, club_id: Id | None = None, lang: LanguageCode | None = None) -> Response:
    words, site = language(lang or browser.requested_language(request)), site_url(request)
    club = None if club_id is None else clubs.get(tx, club_id)
    items, path = news.newest_first(tx, club_id), f"/clubs/{club.id}" if club else "/"
    feed_id, name = news.permanent_id(tx, path), words.say(phrase("NBF rating"))
    feed = Atom1Feed(
        title=f"{name}: {club.name}" if club else name,
        link=site + path,
        description=None,
        subtitle=words.say(phrase("Feed of editions and events")),
        language=words.code,
        author_name=name,
        feed_url=site + with_query(request),
        feed_guid=feed_id,
    )
    for each in items:
        summary = escape(words.say(each.summary))  # A summary is HTML, and a title is text.
        feed.add_item(each.title, site + each.path, summary, unique_id=each.id, pubdate=each.at, updateddate=each.at)
    return Response(feed.writeString("utf-8"), 200, {"Vary": "Accept-Language"}, "application/atom+xml; charset=utf-8")
