"""Adding, correcting, transferring and anonymising a player."""

from datetime import date
from typing import Any

from fastapi import Response

from app.faults import InvalidError, fault
from app.http.routes import PathId
from app.services import clubs, players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, parse
from app.services.core.versions import require_version
from app.web.form import Form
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
    added = players.add_checkpoint(tx, player_id, form.filled(players.NewCheckpoint, **form.figures("rating")))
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
