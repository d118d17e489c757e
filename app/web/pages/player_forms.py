"""The forms that add or change a player: correcting, transferring, checkpoints and anonymising."""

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

_PLAIN_FIELDS = ("club_id", "member_number", "country", *players.DATED_MARKS)
"""These have the same name and value in a player's form as in the API. A blank one is cleared."""
_SAME_CLUB = fault(
    "same_club",
    "The club is the same as before. Choose the new club, or empty this date. "
    "An admin corrects the day of an earlier transfer under Former clubs.",
    field="club_since",
)


# Adding a player


@router.get("/players/new", Permission.EDIT_PLAYERS)
def show_new_player(tx: Reading, visit: Visit) -> Response:
    """Show the form for a new player, with the user's own club chosen."""
    values = {"club_id": visit.actor.club_id}
    return visit.page("player_form.html", player=None, values=values, clubs=clubs.list_all(tx))


@router.post("/players/new", Permission.EDIT_PLAYERS, again=show_new_player)
def add_player(tx: Writing, form: Form) -> Done:
    """Add the player in the form, and lead to their page. A name that is like a stored one is asked about first."""
    player = parse(players.NewPlayer, _read_player(form))
    added = players.add(tx, player, asks=True)
    return saved(f"/players/{added.id}", warnings=added.warnings)


# Correcting and transferring a player


@router.get("/players/{player_id}/edit", Permission.EDIT_PLAYERS)
def show_player_form(tx: Reading, visit: Visit, player_id: PathId) -> Response:
    """Show a player's edit form. It opens only for those who may change the player, or take them into their club."""
    player = players.shown_to(tx, visit.actor, players.get(tx, player_id))
    players.require_editor(visit.actor, players.get_row(tx, player.id), visit.actor.club_id)
    return visit.page(
        "player_form.html",
        player=player,
        player_id=player_id,
        values=_form_values(visit, player, tx.today),
        clubs=clubs.list_all(tx),
    )


@router.post("/players/{player_id}/edit", Permission.EDIT_PLAYERS, again=show_player_form)
def correct_player(tx: Writing, visit: Visit, form: Form, player_id: PathId) -> Done:
    """Save what was changed in a player's edit form. Another club is a transfer, from the day that the form gives."""
    player = players.shown_to(tx, visit.actor, players.get(tx, player_id))
    is_changed = form.rebase(_form_values(visit, player, tx.today), player.version)
    if is_changed:
        sent = _read_player(form) | _read_membership(form, player, tx.today) | form.given("reason")
        sent = _with_guest_period(player, sent, tx.today)
        player = players.correct(tx, player_id, parse(players.PlayerCorrection, sent))
    return saved(f"/players/{player.id}", is_changed=is_changed, warnings=player.warnings)


@router.post("/players/{player_id}/transfers/back", Permission.REWRITE_HISTORY, again=show_player_form)
def take_back_transfer(tx: Writing, form: Form, player_id: PathId) -> Done:
    """Take back the transfer that a player made on the form's day."""
    player = players.take_back_transfer(tx, player_id, form.value("day", Day), form.reason)
    return saved(f"/players/{player.id}", "transfer_gone")


def _form_values(visit: Visit, player: players.Player, today: date) -> dict[str, object]:
    """Return the values that a player's edit form opens with. Former clubs and ratings need their own permissions."""
    values: dict[str, object] = {name: getattr(player, name) for name in ("name", "member_through", *_PLAIN_FIELDS)}
    values["club_since"] = today
    values["guest"] = player.guest
    values["aliases"] = "\n".join(player.aliases)
    if player.other_member_numbers:
        values["other_member_numbers"] = "\n".join(player.other_member_numbers)
    if visit.may(Permission.REWRITE_HISTORY):
        for index, membership in enumerate(player.former_clubs):
            values[f"former.{index}.club_id"] = membership.club_id
            values[f"former.{index}.until"] = membership.until
    if visit.may(Permission.SET_RATINGS):
        if player.own_start_rating is not None:
            values["own_start_rating"] = player.own_start_rating
        opening = dict(player.opening or dict.fromkeys(players.Opening.model_fields))
        if opening["last_played"] == opening["date"]:  # Left blank, it follows the date.
            opening["last_played"] = None
        values |= {f"opening.{name}": value for name, value in opening.items()}
    return values


def _read_player(form: Form) -> dict[str, Any]:
    """Return the fields of a player's form by the API's names. Those that this form lacks are left out."""
    values: dict[str, Any] = dict.fromkeys(_PLAIN_FIELDS) | form.given(*_PLAIN_FIELDS)
    values["guest"] = bool(form.text("guest"))
    values["name"] = form.text("name")
    values["aliases"] = _read_lines(form, "aliases")
    if "member_through" in form.sent:
        values["member_through"] = form.text("member_through").strip() or None
    if "own_start_rating" in form.sent:
        values["own_start_rating"] = form.figures("own_start_rating").get("own_start_rating")
    if "other_member_numbers" in form.sent:
        values["other_member_numbers"] = _read_lines(form, "other_member_numbers")
    if "opening.rating" in form.sent:
        given = form.given("opening.rating", "opening.matches", "opening.date", "opening.last_played")
        opening = {name.removeprefix("opening."): text.replace(",", ".") for name, text in given.items()}
        values["opening"] = opening or None
    return values


def _read_lines(form: Form, name: str) -> list[str]:
    """Return the lines of a text area that are not blank."""
    return [line for line in form.text(name).splitlines() if line.strip()]


def _read_membership(form: Form, player: players.Player, today: date) -> dict[str, Any]:
    """Return the day of a transfer and the former clubs, where the form has them.

    Refuse another day than today, which the form opens with, if the club is the same as before.
    """
    values = form.given("club_since")
    is_same_club = form.text("club_id") == str(player.club_id or "")
    if is_same_club:
        typed_day = values.pop("club_since", str(today))
        if typed_day != str(today):
            raise InvalidError(_SAME_CLUB)
    if player.former_clubs and "former.0.until" in form.sent:
        values["former_clubs"] = [
            {"club_id": form.text(f"former.{index}.club_id") or None, "until": form.value(f"former.{index}.until", Day)}
            for index in range(len(player.former_clubs))
        ]
    return values


def _with_guest_period(player: players.Player, sent: dict[str, Any], today: date) -> dict[str, Any]:
    """Return the fields that were `sent`, with the guest mark and its days as they are to be saved.

    The tick says whether the player is a guest today. Taking it away ends the period today, unless a new last day is
    given or the first is emptied. A day alone makes the player a guest.
    """
    since = sent["guest_since"]
    until = sent["guest_until"]
    has_same_first_day = (since or "") == str(player.guest_since or "")
    has_same_last_day = (until or "") == str(player.guest_until or "")
    if has_same_first_day and has_same_last_day:
        return {name: value for name, value in sent.items() if name not in ("guest_since", "guest_until")}
    is_unticked = player.guest and not sent["guest"]
    has_new_last_day = until and not has_same_last_day
    is_first_day_emptied = player.guest_since and not since
    if is_unticked and not has_new_last_day and not is_first_day_emptied:
        until = today.isoformat()
    return sent | {"guest": bool(sent["guest"] or since or until), "guest_until": until}


# Checkpoints


@router.get("/players/{player_id}/checkpoints", Permission.SET_RATINGS)
def show_checkpoints(tx: Reading, visit: Visit, player_id: PathId) -> Response:
    """Show a player's checkpoints, with the forms that add one and take one back."""
    checkpoints = players.checkpoints_of(tx, player_id)
    player = players.get(tx, player_id)
    return visit.page("checkpoints.html", player=player, player_id=player_id, checkpoints=checkpoints)


@router.post("/players/{player_id}/checkpoints", Permission.SET_RATINGS, again=show_checkpoints)
def add_checkpoint(tx: Writing, form: Form, player_id: PathId) -> Done:
    """Add a checkpoint, which sets a player's rating and count of matches on a day."""
    checkpoint = form.as_model(players.NewCheckpoint, **form.figures("rating"))
    added = players.add_checkpoint(tx, player_id, checkpoint)
    return saved(f"/players/{added.player_id}", "checkpoint")


@router.post("/players/{player_id}/checkpoints/back", Permission.SET_RATINGS, again=show_checkpoints)
def take_back_checkpoint(tx: Writing, form: Form, player_id: PathId) -> Done:
    """Take back one of a player's checkpoints, for the reason in the form."""
    taken_back = players.take_back_checkpoint(tx, player_id, form.value("checkpoint_id", Id), form.reason)
    return saved(f"/players/{taken_back.player_id}", "checkpoint_gone")


# Anonymising


@router.get("/players/{player_id}/anonymise", Permission.ANONYMISE)
def show_anonymising(visit: Visit, player_id: PathId) -> Response:
    """Show what anonymising a player would remove, with the texts that name them, and the form that does it."""
    with visit.writing() as tx:
        preview = players.preview_anonymising(tx, player_id)
    return visit.page("anonymise.html", preview=preview, player_id=player_id)


@router.post("/players/{player_id}/anonymise", Permission.ANONYMISE, again=show_anonymising)
def anonymise_player(tx: Writing, form: Form, player_id: PathId) -> Done:
    """Anonymise a player for good, and remove their name from the texts that are ticked in the preview.

    Refuse unless the box that says that it cannot be undone is ticked, or if the player has changed since the preview.
    """
    if not form.text("is_sure"):
        raise InvalidError(fault("required", "This must be filled in.", field="is_sure"))
    require_version(players.get(tx, player_id).version, form.versions)
    ticked_texts = None
    if form.text("version"):  # Only then was there a preview to tick them in.
        ticked_texts = [value for name, value in form.pairs() if name == "text"]
    player = players.anonymise(tx, player_id, form.reason, ticked_texts)
    warnings = [warning for warning in player.warnings if warning.code == "user_renamed"]
    return saved(f"/players/{player.id}", "anonymised", warnings=warnings)
