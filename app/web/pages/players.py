"""A player's page, the register, and head-to-head."""

from datetime import date

from fastapi import Response
from fastapi.responses import JSONResponse

from app.http.routes import PathId
from app.services import accounts, matches, players, seasons, tournaments
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.core.fields import Day, Id, Input, Length, Name
from app.services.core.listing import Page, Window, page_of
from app.services.inbox import disputes, reporting, submission_views
from app.services.lists import profiles, statements
from app.services.matches import Cursor, HistoryEntry
from app.services.players import PlayerCheckpoint
from app.web import picker
from app.web.charts import rating_chart
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()
_PLACES = 25


class _HistoryChoice(Input):
    before: Cursor = None
    as_of: Day | None = None
    since: Day | None = None
    until: Day | None = None
    event_id: Id | None = None


class _Pairing(Input):
    player_id: Id | None = None
    opponent_id: Id | None = None
    length: Length = 7


@router.get("/players")
def show_players(tx: Reading, visit: Visit, form: Form) -> Response:
    search = form.choice("q", Name)
    return visit.page("players.html", page=players.search(tx, search, form.window(100)))


@router.get("/players/suggestions", is_visit=False)
def suggest_players(tx: Reading, q: str = "") -> Response:
    """For the name fields."""
    found, is_meant = players.suggestions(tx, q)
    return JSONResponse(
        [
            {
                "value": players.reference_to(tx, x.id),
                "name": x.name,
                "hint": _hint(tx, x),
                "is_meant": is_meant and not n,
            }
            for n, x in enumerate(found)
        ]
    )


def _hint(tx: Reading, player: players.Player) -> str:
    if player.member_number:
        mark = f"#{player.member_number}"
    else:
        mark = f"id {player.id}" if player.id in players.namesake_labels(tx) else ""
    return " · ".join(filter(None, [player.club, mark]))


def _own_things(tx: Reading, actor: Actor) -> dict[str, object]:
    return {
        "waiting": submission_views.against(tx, actor),
        "reports": submission_views.reported_by(tx, actor, Window(5)).items,
        "disputes": disputes.raised_by(tx, actor)[:5],
        "club": reporting.reporting_club(tx, actor),
    }


def _with_checkpoints(
    history: Page[HistoryEntry], checkpoints: list[PlayerCheckpoint], choice: _HistoryChoice
) -> list[HistoryEntry | PlayerCheckpoint]:
    """A page of the history, with the checkpoints that fall within it."""

    def moment(line: HistoryEntry | PlayerCheckpoint) -> tuple[date, int]:
        return (line.played_on, 0) if isinstance(line, HistoryEntry) else (line.date, -1 if line.opening else 1)

    first = moment(history.items[-1]) if history.following else (choice.since or date.min, -1)
    last = (choice.before.day, 0) if choice.before else (choice.until or date.max, 1)
    within = [each for each in checkpoints if first <= moment(each) <= last and choice.event_id is None]
    return sorted([*history.items, *within], key=moment, reverse=True)


@router.get("/players/{player_id}")
def show_player(tx: Reading, visit: Visit, form: Form, player_id: PathId) -> Response:
    choice = form.usable(_HistoryChoice)
    profile = profiles.profile(tx, player_id)
    player = profile.player
    if player.id != player_id and visit.request.method == "GET":
        return redirect(f"/players/{player.id}", **visit.request.query_params)
    row, series = players.get_row(tx, player.id), profiles.rating_curve(tx, player)
    chosen = choice.model_dump(include={"since", "until", "event_id"}, exclude_none=True)
    history = matches.history(tx, player.id, before=choice.before, limit=25, chosen=matches.MatchFilter(**chosen))
    checkpoints = players.checkpoints_of(tx, player.id)
    return visit.page(
        "player.html",
        profile=profile,
        player=player,
        chart=rating_chart(series) if series else None,
        history=history,
        since_edition=statements.since_edition(tx, player),
        checkpoints=checkpoints,
        lines=_with_checkpoints(history, checkpoints, choice),
        chosen=chosen,
        events=(entered := tournaments.events_entered_by(tx, player.id)),
        eligibility=profiles.eligibility(tx, player.id, min(choice.as_of or tx.today, tx.today)),
        titles=list(tournaments.placings_of(tx, player.id, entered, only_titles=True)),
        places=page_of(tournaments.placings_of(tx, player.id, entered), form.window(_PLACES)),
        seasons=seasons.standings_of(tx, player.id),
        own=_own_things(tx, visit.actor) if visit.user and visit.user.player_id == player.id else None,
        has_login_card=(has_login_card := visit.user and visit.user.acts_for(row.club_id) and not row.anonymised),
        why_not_invite=has_login_card and players.why_not_invite(tx, visit.actor, row),
        login=accounts.login_of(tx, player.id) if has_login_card else None,
        may_change=visit.user and players.may_change(visit.user, row),
        may_take_over=visit.user and players.may_take_over(visit.user, row, visit.user.club_id),
    )


@router.get("/players/{player_id}/statement")
def show_statement(tx: Reading, visit: Visit, form: Form, player_id: PathId) -> Response:
    player = players.get(tx, player_id)
    page = statements.statement(tx, player.id, statements.StatementChoice(before=form.choice("before", Id)), 100)
    return visit.page(
        "statement.html",
        player=player,
        page=page,
        runs=list(statements.group_small_changes(page.items)),
        since_edition=statements.since_edition(tx, player),
        with_matches=statements.imports_with_matches(tx, page.items),
    )


def _no_pair(visit: Visit, form: Form) -> Response:
    return visit.page("head_to_head.html", result=None, names=[form.text("player"), form.text("opponent")])


@router.get("/head-to-head", again=_no_pair)
def show_head_to_head(tx: Reading, visit: Visit, form: Form) -> Response:
    if not form.given("player", "opponent", "player_id"):
        return _no_pair(visit, form)
    pairing = form.filled(_Pairing)
    if (one := pairing.player_id) is None or (other := pairing.opponent_id) is None:
        one, other = (each.id for each in picker.two_players(tx, form, "player", "opponent"))
    return visit.page(
        "head_to_head.html",
        result=profiles.head_to_head(tx, one, other, pairing.length),
        names=[players.reference_to(tx, each) for each in (one, other)],
        matches=matches.newest_first(tx, matches.MatchFilter(player_id=one, opponent_id=other), 50),
    )
