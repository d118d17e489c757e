"""What other sites show of ours: small pages that any site may frame, the Atom feed and the calendar.

They neither read nor set a cookie, so every viewer gets the same.
"""

from collections.abc import Sequence
from dataclasses import replace
from html import escape
from typing import Annotated, Any, Literal, cast

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse
from feedgenerator import Atom1Feed
from pydantic import BaseModel, Field

from app.faults import Phrase, phrase
from app.formats.tables import printing
from app.formats.tables.table import Table, narrow_table, section_of
from app.http.problems import describe_error
from app.http.readers import in_helper
from app.http.responses import FinishedAnswer
from app.http.routes import PathId, site_url, with_query
from app.language import LanguageCode, Period, language
from app.services import clubs, events, federation, players, seasons, tournaments
from app.services.core.archive import Reading
from app.services.core.fields import Id
from app.services.lists import event_calendar, exports, news, profiles, rankings
from app.tournament.league.standings import League
from app.web.browser import requested_language
from app.web.charts import rating_chart
from app.web.route import page_router
from app.web.templating import environment

router = page_router(is_visit=False)

# Heights in pixels, which follow from the style sheet.
_FRAME_MARGINS = 220
_ROW_HEIGHT = 33
_SECTION_HEIGHT = 44
_LEAST_FRAME_HEIGHT = 600


class _FrameQuery(BaseModel):
    """The query that every framed page takes."""

    lang: LanguageCode | None = None


class _TableQuery(_FrameQuery):
    """The query of a framed table. `top` is how many of its rows are shown."""

    top: int = Field(default=10, ge=1, le=1000)


class _RankingQuery(_TableQuery):
    """The query of the framed rating list."""

    club_id: Id | None = None
    show: Literal["official", "all"] | None = None


@router.get("/embed/ranking")
def embed_ranking(tx: Reading, request: Request, query: Annotated[_RankingQuery, Query()]) -> Response:
    """Show the top of the rating list for a frame. Unless the query chooses, it has everyone if none is official."""
    ranking = rankings.ranking(tx, official=query.show != "all", club_id=query.club_id)
    if not ranking.rows and query.show is None:
        ranking = rankings.ranking(tx, club_id=query.club_id)
    path = "/?show=official" if ranking.official else "/?show=all"
    if ranking.club:
        path += f"&club_id={query.club_id}"
    return _table_page(tx, request, exports.ranking_table(ranking), "rank,name,rating,matches", query.top, path)


@router.get("/embed/series/{series_id}")
def embed_series(tx: Reading, series_id: PathId, request: Request, query: Annotated[_TableQuery, Query()]) -> Response:
    """Show the top of a series' table for a frame."""
    table = seasons.table(tx, series_id, None)
    export = exports.series_table(table)
    columns = ",".join(column.field for column in export.printed_columns)
    return _table_page(
        tx, request, export, columns, query.top, f"/series/{series_id}", exports.provisional_notes(table)
    )


@router.get("/embed/events/{event_id}")
def embed_event(tx: Reading, event_id: PathId, request: Request, query: Annotated[_TableQuery, Query()]) -> Response:
    """Show the top places of an event for a frame, or a league's table."""
    event = events.get(tx, event_id)
    if tournaments.has_teams(tx, event.id):
        return _league_page(tx, request, event, query.top)
    (outcome,) = tournaments.outcomes_of(tx, [event])
    return _table_page(
        tx, request, _places_table(tx, outcome), "place,name,team,prize", query.top, f"/events/{event_id}"
    )


@router.get("/embed/players/{player_id}")
def embed_player(tx: Reading, player_id: PathId, request: Request, _: Annotated[_FrameQuery, Query()]) -> Response:
    """Show a player's rating and its chart for a frame."""
    profile = profiles.profile(tx, player_id)
    player = profile.player
    course = profiles.rating_curve(tx, player)
    return _framed_page(
        request,
        "embed_player.html",
        title=players.namesake_labels(tx).get(player.id, player.name),
        subtitle=player.club or "",
        path=f"/players/{player.id}",
        profile=profile,
        chart=rating_chart(course) if course else None,
    )


@router.get("/feed.atom")
def read_feed(tx: Reading, request: Request, club_id: Id | None = None, lang: LanguageCode | None = None) -> Response:
    """Send the Atom feed of editions and finished events. With `club_id` it has only that club's events."""
    feed_language = language(lang or requested_language(request))
    site = site_url(request)
    site_name = feed_language.say(federation.site_name(tx.archive))
    title = site_name
    path = "/"
    if club_id is not None:
        club = clubs.get(tx, club_id)
        title = f"{site_name}: {club.name}"
        path = f"/clubs/{club.id}"
    feed = Atom1Feed(
        title=title,
        link=site + path,
        description=None,
        subtitle=feed_language.say(phrase("Feed of editions and events")),
        language=feed_language.code,
        author_name=site_name,
        feed_url=site + with_query(request),
        feed_guid=news.permanent_id(tx, path),
    )
    for item in news.newest_first(tx, club_id):
        summary = escape(feed_language.say(item.summary))  # A summary is HTML, and a title is text.
        feed.add_item(item.title, site + item.path, summary, unique_id=item.id, pubdate=item.at, updateddate=item.at)
    return Response(feed.writeString("utf-8"), 200, {"Vary": "Accept-Language"}, "application/atom+xml; charset=utf-8")


@router.get("/calendar.ics")
def read_calendar(tx: Reading, request: Request, club_id: Id | None = None, lang: LanguageCode = "nb") -> Response:
    """Send the calendar of events. With `club_id` it has only that club's events."""
    made = in_helper(tx, event_calendar.render_calendar, club_id, site_url(request), lang)
    return cast(FinishedAnswer, made).respond_to(request)


def error_page(request: Request, error: Exception) -> Response:
    """Answer a failed request for a framed page with a small page that gives its faults."""
    refusal = describe_error(error)
    page = _framed_page(request, "embed.html", refusal.status, faults=refusal.faults, title="", subtitle="", path="/")
    page.headers.update(refusal.headers)
    return page


def height_of_event(tx: Reading, outcome: tournaments.EventOutcome, top: int) -> int:
    """Return the height in pixels of a frame for an event's `top` places, with room for a class that is not over."""
    rows = list(narrow_table(_places_table(tx, outcome), top=top).rows)
    sections = {section_of(row) for row in rows}
    height = _FRAME_MARGINS + _ROW_HEIGHT * len(rows) + _SECTION_HEIGHT * len(sections)
    return max(height, _LEAST_FRAME_HEIGHT)


def height_of_league(league: League, top: int) -> int:
    """Return the height in pixels of a frame for a league, with room for its `top` fixtures and scorers to come."""
    team_count = len(league.setup.teams)
    fixture_count = top + team_count // 2
    rows = team_count + 2 * fixture_count + top  # A fixture may have its round or its day above it.
    return _FRAME_MARGINS + _ROW_HEIGHT * rows + 3 * _SECTION_HEIGHT


def _league_page(tx: Reading, request: Request, event: events.Event, top: int) -> Response:
    """Render a league's whole table for a frame, with its `top` latest fixtures and scorers, and the next fixtures."""
    league = tournaments.require_league(tournaments.draw_of(tx, event.id, players.namesake_labels(tx)))
    return _framed_page(
        request,
        "embed_league.html",
        title=event.name,
        subtitle=phrase("{day}", day=Period(event.starts_on, event.ends_on)),
        path=f"/events/{event.id}",
        league=league,
        fixtures=league.current_fixtures(top),
        top_scorers=league.top_scorers[:top],
    )


def _places_table(tx: Reading, outcome: tournaments.EventOutcome) -> Table:
    """Return the table of all the places in an event."""
    return exports.places_table(outcome.event, tournaments.places_with_names(tx, outcome))


def _table_page(
    tx: Reading, request: Request, whole: Table, columns: str, top: int, path: str, own_notes: Sequence[Phrase] = ()
) -> Response:
    """Render the `top` rows of a table for a frame, with a link to `path`. Empty `columns` are left out.

    Of the table's notes it has only `own_notes`.
    """
    table = replace(narrow_table(whole, columns, top), namesakes=players.namesake_labels(tx))
    rows = list(table.rows)
    all_cells = printing.format_columns(table, rows, language(requested_language(request)))
    cells = {column: texts for column, texts in all_cells.items() if any(texts)}
    notes = [*own_notes, *table.notes[len(whole.notes) :]]  # The latter were added by choosing the rows.
    if not all(getattr(row, "official", True) for row in rows):
        notes.insert(0, exports.BRACKETS_NOTE)
    notes += exports.legend(row for row in rows if hasattr(row, "symbol"))
    return _framed_page(
        request,
        "embed_table.html",
        title=table.title,
        subtitle=table.subtitle,
        path=path,
        notes=notes,
        columns=list(cells),
        lines=list(zip(rows, printing.to_lines(cells, rows), strict=True)),
    )


def _framed_page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    """Render a template for a frame, in the language that the address or the browser asks for."""
    html = environment(requested_language(request)).get_template(template).render(values, request=request)
    return HTMLResponse(html, status, {"Cache-Control": "no-cache", "Vary": "Accept-Language"})
