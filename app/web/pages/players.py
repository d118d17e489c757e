"""Adding, correcting, transferring and anonymising a player."""

from datetime import date
from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse

from app.faults import InvalidError, fault
from app.http.routes import PathId
from app.services import accounts, clubs, matches, players, seasons, tournaments
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, Length, Name, parse
from app.services.core.listing import Page, Window, page_of
from app.services.core.versions import require_version
from app.services.inbox import disputes, reporting, submission_views
from app.services.lists import profiles, statements
from app.services.matches import Cursor, HistoryEntry
from app.services.players import PlayerCheckpoint
from app.web import picker
from app.web.charts import rating_chart
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()

_PLAIN = ("club_id", "member_number", "country", *players.DATED_MARKS)
_SAME_CLUB = fault(
    "same_club",
    "The club is the same as before. Choose the new club, or empty this date. "
    "An admin corrects the day of an earlier transfer under Former clubs.",
    field="club_since",
)


def _read_membership(form: Form, player: players.Player, today: date) -> dict[str, Any]:
    sent, values = list(range(len(player.former_clubs))), form.given("club_since")
    if form.text("club_id") == str(player.club_id or "") and values.pop("club_since", str(today)) != str(today):
        raise InvalidError(_SAME_CLUB)
    if sent and "former.0.until" in form.sent:
        values["former_clubs"] = [
            {"club_id": form.text(f"former.{n}.club_id") or None, "until": form.value(f"former.{n}.until", Day)}
            for n in sent
        ]
    return values


def _read_player(visit: Visit) -> dict[str, Any]:
    values: dict[str, Any] = dict.fromkeys(_PLAIN) | visit.form.given(*_PLAIN)
    values |= {
        "guest": bool(visit.form.text("guest")),
        "name": visit.form.text("name"),
        "aliases": [a for a in visit.form.text("aliases").splitlines() if a.strip()],
    }
    if "own_start_rating" in visit.form.sent:
        values["own_start_rating"] = visit.form.figures("own_start_rating").get("own_start_rating")
    if "other_member_numbers" in visit.form.sent:
        values["other_member_numbers"] = [n for n in visit.form.text("other_member_numbers").splitlines() if n.strip()]
    if "opening.rating" in visit.form.sent:
        given = visit.form.given("opening.rating", "opening.matches", "opening.date", "opening.last_played")
        values["opening"] = {name.partition(".")[2]: text.replace(",", ".") for name, text in given.items()} or None
    return values


@router.get("/players/new", Permission.EDIT_PLAYERS)
def show_new_player(tx: Reading, visit: Visit) -> Response:
    return visit.page(
        "player_form.html", player=None, values={"club_id": visit.actor.club_id}, clubs=clubs.list_all(tx)
    )


@router.post("/players/new", Permission.EDIT_PLAYERS, again=show_new_player)
def add_player(tx: Writing, visit: Visit) -> Done:
    player = parse(players.NewPlayer, _read_player(visit))
    added = players.add(tx, player, asks=True)
    return saved(f"/players/{added.id}", warnings=added.warnings)


def _values(visit: Visit, player: players.Player, today: date) -> dict[str, object]:
    values: dict[str, object] = {name: getattr(player, name) for name in ("name", *_PLAIN)}
    values["club_since"] = today
    values["guest"] = player.is_marked_as_guest
    values["aliases"] = "\n".join(player.aliases)
    if player.other_member_numbers:
        values["other_member_numbers"] = "\n".join(player.other_member_numbers)
    for n, each in enumerate(player.former_clubs if visit.may(Permission.REWRITE_HISTORY) else ()):
        values |= {f"former.{n}.club_id": each.club_id, f"former.{n}.until": each.until}
    if visit.may(Permission.SET_RATINGS):
        values |= {} if player.own_start_rating is None else {"own_start_rating": player.own_start_rating}
        opening = dict(player.opening or dict.fromkeys(players.Opening.model_fields))
        if opening["last_played"] == opening["date"]:  # Left blank, it follows the date.
            opening["last_played"] = None
        values |= {f"opening.{name}": value for name, value in opening.items()}
    return values


@router.get("/players/{player_id}/edit", Permission.EDIT_PLAYERS)
def show_player_form(tx: Reading, visit: Visit, player_id: PathId) -> Response:
    player = players.get(tx, player_id)
    players.require_editor(visit.actor, players.get_row(tx, player.id), visit.actor.club_id)
    return visit.page(
        "player_form.html",
        player=player,
        player_id=player_id,
        values=_values(visit, player, tx.today),
        clubs=clubs.list_all(tx),
    )


@router.post("/players/{player_id}/edit", Permission.EDIT_PLAYERS, again=show_player_form)
def correct_player(tx: Writing, visit: Visit, form: Form, player_id: PathId) -> Done:
    player = players.get(tx, player_id)
    if is_changed := form.rebase(_values(visit, player, tx.today), player.version):
        sent = _read_player(visit) | _read_membership(form, player, tx.today) | form.given("reason")
        if player.is_marked_as_guest and not sent["guest"]:  # Taking the tick away ends the mark, or else removes it.
            is_ended = sent["guest_until"] not in (None, str(player.guest_until))
            sent |= {} if is_ended else {"guest_since": None, "guest_until": None}
        sent["guest"] = bool(sent["guest"] or sent["guest_since"] or sent["guest_until"])
        player = players.correct(tx, player_id, parse(players.PlayerCorrection, sent))
    return saved(f"/players/{player.id}", is_changed=is_changed, warnings=player.warnings)


@router.post("/players/{player_id}/transfers/back", Permission.REWRITE_HISTORY, again=show_player_form)
def take_back_transfer(tx: Writing, form: Form, player_id: PathId) -> Done:
    return saved(
        f"/players/{players.take_back_transfer(tx, player_id, form.value('day', Day), form.reason).id}", "transfer_gone"
    )


@router.get("/players/{player_id}/checkpoints", Permission.SET_RATINGS)
def show_checkpoints(tx: Reading, visit: Visit, player_id: PathId) -> Response:
    found = players.checkpoints_of(tx, player_id)
    return visit.page("checkpoints.html", player=players.get(tx, player_id), player_id=player_id, checkpoints=found)


@router.post("/players/{player_id}/checkpoints", Permission.SET_RATINGS, again=show_checkpoints)
def add_checkpoint(tx: Writing, form: Form, player_id: PathId) -> Done:
    added = players.add_checkpoint(tx, player_id, form.as_model(players.NewCheckpoint, **form.figures("rating")))
    return saved(f"/players/{added.player_id}", "checkpoint")


@router.post("/players/{player_id}/checkpoints/back", Permission.SET_RATINGS, again=show_checkpoints)
def take_back_checkpoint(tx: Writing, form: Form, player_id: PathId) -> Done:
    gone = players.take_back_checkpoint(tx, player_id, form.value("checkpoint_id", Id), form.reason)
    return saved(f"/players/{gone.player_id}", "checkpoint_gone")


@router.get("/players/{player_id}/anonymise", Permission.ANONYMISE)
def show_anonymising(visit: Visit, player_id: PathId) -> Response:
    with visit.writing() as tx:
        preview = players.preview_anonymising(tx, player_id)
    return visit.page("anonymise.html", preview=preview, player_id=player_id)


@router.post("/players/{player_id}/anonymise", Permission.ANONYMISE, again=show_anonymising)
def anonymise_player(tx: Writing, form: Form, player_id: PathId) -> Done:
    if not form.text("is_sure"):
        raise InvalidError(fault("required", "This must be filled in.", field="is_sure"))
    require_version(players.get(tx, player_id).version, form.versions)
    was_shown = bool(form.text("version"))
    texts = [value for name, value in form.pairs() if name == "text"] if was_shown else None
    done = players.anonymise(tx, player_id, form.reason, texts)
    return Done(f"/players/{done.id}?done=anonymised", [each for each in done.warnings if each.code == "user_renamed"])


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
    search = form.filter_value("q", Name)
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
    choice = form.as_filter(_HistoryChoice)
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
    page = statements.statement(tx, player.id, statements.StatementChoice(before=form.filter_value("before", Id)), 100)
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
    pairing = form.as_model(_Pairing)
    if (one := pairing.player_id) is None or (other := pairing.opponent_id) is None:
        one, other = (each.id for each in picker.find_two_players(tx, form, "player", "opponent"))
    return visit.page(
        "head_to_head.html",
        result=profiles.head_to_head(tx, one, other, pairing.length),
        names=[players.reference_to(tx, each) for each in (one, other)],
        matches=matches.newest_first(tx, matches.MatchFilter(player_id=one, opponent_id=other), 50),
    )
