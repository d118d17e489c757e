"""The pages of players: the register, a player's page and statement, and head-to-head."""

import json
from collections.abc import Container
from datetime import date

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from app.http.responses import FinishedAnswer
from app.http.routes import PathId
from app.names import fold
from app.services import accounts, drawing, matches, players, seasons, tournaments
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.core.fields import Day, Id, Input, Length, Name
from app.services.core.listing import Page, Window, page_of
from app.services.inbox import disputes, reporting, submissions
from app.services.lists import movements, profiles, statement_words, statements, week
from app.services.matches import Cursor, HistoryEntry
from app.services.players import PlayerCheckpoint
from app.web import picker
from app.web.charts import RatingChart, rating_chart
from app.web.form import Form
from app.web.links import redirect
from app.web.pages import pairings
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()

_PLACES_PER_PAGE = 25

# The order of a history's lines within one day.
_OPENING_BALANCE = -1
_MATCH = 0
_CHECKPOINT = 1


class _HistoryFilter(Input):
    """What a player's page can choose: which matches its history has, and the day that eligibility is shown for."""

    before: Cursor = None
    as_of: Day | None = None
    since: Day | None = None
    until: Day | None = None
    event_id: Id | None = None


class _Pairing(Input):
    """Two players to compare, and the length of match that their chances are shown for."""

    player_id: Id | None = None
    opponent_id: Id | None = None
    length: Length = 7


# The register. /players/suggestions and /players/names stand first, so that they are not taken for ids.


@router.get("/players")
def show_players(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show a page of the register of players, or of those who fit the search in `?q=`."""
    search = form.filter_value("q", Name)
    return visit.page("players.html", page=players.search(tx, search, form.window(100)))


@router.get("/players/suggestions", is_visit=False)
def suggest_players(tx: Reading, q: str = "") -> Response:
    """Send as JSON the players that a name field suggests for the text `q`. `is_meant` marks one that Enter picks."""
    suggested, is_first_meant = players.suggestions(tx, q)
    namesakes = players.namesake_labels(tx)
    items = [
        {
            "value": players.reference_to(tx, player.id),
            "name": player.name,
            "hint": _hint(player, namesakes),
            "is_meant": is_first_meant and index == 0,
        }
        for index, player in enumerate(suggested)
    ]
    return JSONResponse(items)


@router.get("/players/names", is_visit=False)
def list_names(tx: Reading, request: Request) -> Response:
    """Send as JSON every player that a name field may suggest, for a phone to keep. It has no ratings."""
    return tx.remember("names", lambda: _names_as_json(tx)).respond_to(request)


def _names_as_json(tx: Reading) -> FinishedAnswer:
    """Return the answer with all players' names, the keenest first."""
    namesakes = players.namesake_labels(tx)
    items = [
        {"value": player.reference, "name": player.name, "hint": _hint(player, namesakes), "folded": fold(player.name)}
        for player in players.all_to_suggest(tx)
    ]
    return FinishedAnswer(json.dumps(items, ensure_ascii=False).encode(), {"Content-Type": "application/json"})


def _hint(player: players.Player | players.Suggestible, namesakes: Container[int]) -> str:
    """Return what stands beside a suggested name: the club and the member number, or the id of a namesake with none."""
    parts = [player.club]
    if player.member_number:
        parts.append(f"#{player.member_number}")
    elif player.id in namesakes:
        parts.append(f"id {player.id}")
    return " · ".join(part for part in parts if part)


# One player


@router.get("/players/{player_id}")
def show_player(tx: Reading, visit: Visit, form: Form, player_id: PathId) -> Response:
    """Show a player's rating, chart, history, places and seasons, and to them and their officers what they may do.

    The id of a merged duplicate redirects to the player who stayed.
    """
    chosen = form.as_filter(_HistoryFilter)
    profile = profiles.profile(tx, player_id)
    player = profile.player
    if player.id != player_id and visit.request.method == "GET":
        return redirect(f"/players/{player.id}", **visit.request.query_params)

    course = profiles.rating_curve(tx, player)
    match_filter = chosen.model_dump(include={"since", "until", "event_id"}, exclude_none=True)
    history = matches.history(tx, player.id, before=chosen.before, limit=25, chosen=matches.MatchFilter(**match_filter))
    checkpoints = players.checkpoints_of(tx, player.id)
    entered = tournaments.events_entered_by(tx, player.id)
    next_pairings = drawing.next_pairings_of(tx, player.id)
    is_own_page = visit.user is not None and visit.user.player_id == player.id
    chart = rating_chart(course) if course else None
    return visit.page(
        "player.html",
        profile=profile,
        player=players.shown_to(tx, visit.user, player),
        progress=movements.progress_of(tx, player.id, week.a_week_before(tx.today), official=profile.official),
        reference=players.reference_to(tx, player.id),
        chart=chart,
        opponents_in_chart=_opponents_in(chart, profile, visit) if chart else None,
        history=history,
        since_edition=statements.since_edition(tx, player),
        checkpoints=checkpoints,
        lines=_history_with_checkpoints(history, checkpoints, chosen),
        chosen=match_filter,
        events=entered,
        eligibility=profiles.eligibility(tx, player.id, min(chosen.as_of or tx.today, tx.today)),
        titles=list(tournaments.placings_of(tx, player.id, entered, only_titles=True)),
        places=page_of(tournaments.placings_of(tx, player.id, entered), form.window(_PLACES_PER_PAGE)),
        seasons=seasons.standings_of(tx, player.id),
        next_pairings=next_pairings,
        taps=pairings.taps_for(tx, visit.user, {each.event for each in next_pairings}) if is_own_page else None,
        own=_values_for_the_player(tx, visit.actor) if is_own_page else None,
        **_values_for_officers(tx, visit.user, player.id),
    )


def _opponents_in(chart: RatingChart, profile: profiles.Profile, visit: Visit) -> dict[int, str]:
    """Return the names of the opponents in the matches that can be chosen in a player's chart, by id."""
    ids = {stop.opponent_id for stop in chart.stops}
    return {opponent.id: visit.name_of(opponent) for opponent in profile.opponents if opponent.id in ids}


@router.get("/players/{player_id}/statement")
def show_statement(tx: Reading, visit: Visit, form: Form, player_id: PathId) -> Response:
    """Show a page of a player's statement: every move of their rating, with its cause."""
    player = players.get(tx, player_id)
    choice = statements.StatementChoice(before=form.filter_value("before", Id))
    page = statements.statement(tx, player.id, choice, 100)
    is_own = visit.user is not None and visit.user.player_id == player.id
    told = statement_words.tell(tx, player.id, page.items, visit.language, is_own=is_own)
    return visit.page(
        "statement.html",
        player=player,
        page=page,
        lines=[each for each in told if not each.is_small],
        small_lines=[each for each in told if each.is_small],
        opening_text=statement_words.opening_text(page.items[-1]) if page.items else None,
        since_edition=statements.since_edition(tx, player),
    )


def _history_with_checkpoints(
    history: Page[HistoryEntry], checkpoints: list[PlayerCheckpoint], chosen: _HistoryFilter
) -> list[HistoryEntry | PlayerCheckpoint]:
    """Return a page of a player's matches together with the checkpoints that fall within it, the newest first.

    The history of one event has no checkpoints.
    """
    oldest = (chosen.since or date.min, _OPENING_BALANCE)
    if history.following:
        oldest = _position_in_history(history.items[-1])
    newest = (chosen.until or date.max, _CHECKPOINT)
    if chosen.before:
        newest = (chosen.before.day, _MATCH)
    lines: list[HistoryEntry | PlayerCheckpoint] = list(history.items)
    if chosen.event_id is None:
        lines += [checkpoint for checkpoint in checkpoints if oldest <= _position_in_history(checkpoint) <= newest]
    return sorted(lines, key=_position_in_history, reverse=True)


def _position_in_history(line: HistoryEntry | PlayerCheckpoint) -> tuple[date, int]:
    """Return a key that sorts by day, with an opening balance before the day's matches and a checkpoint after them."""
    if isinstance(line, HistoryEntry):
        return line.played_on, _MATCH
    return line.date, _OPENING_BALANCE if line.opening else _CHECKPOINT


def _values_for_the_player(tx: Reading, actor: Actor) -> dict[str, object]:
    """Return what only the player sees on their own page: reports to confirm, and their latest reports and disputes."""
    return {
        "waiting": submissions.pending_against(tx, actor),
        "reports": submissions.reported_by(tx, actor, Window(5)).items,
        "disputes": disputes.raised_by(tx, actor)[:5],
        "club": reporting.reporting_club(tx, actor),
    }


def _values_for_officers(tx: Reading, user: Actor | None, player_id: int) -> dict[str, object]:
    """Return the values of a player's page that say whether the user may change the player, and manage their login."""
    values: dict[str, object] = dict.fromkeys(
        ("may_change", "may_take_over", "has_login_card", "why_not_invite", "login")
    )
    if user is None:
        return values
    row = players.get_row(tx, player_id)
    values["may_change"] = players.may_change(user, row)
    values["may_take_over"] = players.may_take_over(user, row, user.club_id)
    if user.acts_for(row.club_id) and not row.anonymised:
        values["has_login_card"] = True
        values["why_not_invite"] = players.why_not_invite(tx, user, row)
        values["login"] = accounts.login_of(tx, player_id)
    return values


# Head-to-head


def _show_head_to_head_form(visit: Visit, form: Form) -> Response:
    """Show only the form that chooses two players to compare, with the names that were typed."""
    return visit.page("head_to_head.html", result=None, names=[form.text("player"), form.text("opponent")])


@router.get("/head-to-head", again=_show_head_to_head_form)
def show_head_to_head(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show two players' record against each other, their chances, and their matches. They are given by id or name."""
    if not form.given("player", "opponent", "player_id"):
        return _show_head_to_head_form(visit, form)
    pairing = form.as_model(_Pairing)
    player_id = pairing.player_id
    opponent_id = pairing.opponent_id
    if player_id is None or opponent_id is None:
        player, opponent = picker.find_two_players(tx, form, "player", "opponent")
        player_id = player.id
        opponent_id = opponent.id
    return visit.page(
        "head_to_head.html",
        result=profiles.head_to_head(tx, player_id, opponent_id, pairing.length),
        names=[players.reference_to(tx, player_id), players.reference_to(tx, opponent_id)],
        matches=matches.newest_first(tx, matches.MatchFilter(player_id=player_id, opponent_id=opponent_id), 50),
    )
