"""A player's page, the register, head-to-head, and changing a player."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Response

from app.faults import InvalidError, fault
from app.http.addresses import PathId
from app.rating.eligibility import IntermediateRule
from app.services import clubs, matches, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, Length, Name, Why, parse
from app.services.lists import profiles
from app.services.matches import Cursor
from app.services.players import anonymising
from app.web import picker
from app.web.access import Anyone, needs
from app.web.charts import rating_chart
from app.web.links import redirect
from app.web.visit import Done, Visit, saved

router = APIRouter()
MayEditPlayers = Annotated[Visit, needs(Permission.EDIT_PLAYERS)]
MayAnonymise = Annotated[Visit, needs(Permission.ANONYMISE)]


class _Search(Input):
    q: Name | None = None


class _HistoryChoice(Input):
    before: Cursor = None
    as_of: Day | None = None


class _Pairing(Input):
    player_id: Id | None = None
    opponent_id: Id | None = None
    length: Length = 7


@router.get("/players")
def show_players(visit: Anyone) -> Response:
    search = visit.form.usable(_Search)
    with visit.reading() as tx:
        return visit.page("players.html", page=players.search(tx, search.q, visit.form.window(100)))


@router.get("/players/suggestions")
def suggest_players(visit: Anyone) -> list[dict[str, str]]:
    """For the name fields."""
    with visit.reading() as tx:
        found = players.suggestions(tx, visit.form.text("q"))
        return [{"value": players.reference_to(tx, each.id), "name": each.name, "hint": _hint(each)} for each in found]


def _hint(player: players.Player) -> str:
    return " · ".join(filter(None, [player.club, player.member_number and f"#{player.member_number}"]))


def _read_player(visit: Visit) -> dict[str, Any]:
    values: dict[str, Any] = dict.fromkeys(("club_id", "member_number")) | visit.form.given("club_id", "member_number")
    values |= {
        "name": visit.form.text("name"),
        "aliases": [a for a in visit.form.text("aliases").splitlines() if a.strip()],
    }
    if "other_member_numbers" in visit.form.sent:
        values["other_member_numbers"] = [n for n in visit.form.text("other_member_numbers").splitlines() if n.strip()]
    if "opening.rating" in visit.form.sent:
        given = visit.form.given("opening.rating", "opening.matches", "opening.date", "opening.last_played")
        values["opening"] = {name.partition(".")[2]: text.replace(",", ".") for name, text in given.items()} or None
    return values


@router.get("/players/new")
def show_new_player(visit: MayEditPlayers) -> Response:
    with visit.reading() as tx:
        return visit.page(
            "player_form.html", player=None, values={"club_id": visit.actor.club_id}, clubs=clubs.everyone(tx)
        )


@router.post("/players/new")
def add_player(visit: MayEditPlayers) -> Response:
    def add(tx: Writing) -> Response:
        player = parse(players.NewPlayer, _read_player(visit))
        added = players.add(tx, player, refuse_similar=not visit.form.text("is_another"))
        return redirect(f"/players/{added.id}", done="saved")

    return visit.change(add, lambda: show_new_player(visit))


@router.get("/players/{player_id}")
def show_player(player_id: PathId, visit: Anyone) -> Response:
    choice = visit.form.usable(_HistoryChoice)
    with visit.reading() as tx:
        profile = profiles.profile(tx, player_id)
        player = profile.player
        if player.id != player_id:
            return redirect(f"/players/{player.id}")
        steps = profiles.career(tx, player.id)
        series = [(step.played_on, step.after) for step in steps]
        if steps:
            series.insert(0, (player.opening.date if player.opening else steps[0].played_on, steps[0].before))
        return visit.page(
            "player.html",
            profile=profile,
            player=player,
            chart=rating_chart(series) if series else None,
            history=matches.history(tx, player.id, before=choice.before, limit=25),
            eligibility=profiles.eligibility(
                tx, player.id, IntermediateRule(), min(choice.as_of or tx.today, tx.today)
            ),
            placings=tournaments.placings_of(tx, player.id),
            may_change=visit.user and players.may_change(visit.user, players.stored(tx, player.id)),
        )


def _values(visit: Visit, player: players.Player) -> dict[str, object]:
    values: dict[str, object] = {name: getattr(player, name) for name in ("name", "club_id", "member_number")}
    values["aliases"] = "\n".join(player.aliases)
    if player.other_member_numbers:
        values["other_member_numbers"] = "\n".join(player.other_member_numbers)
    if visit.may(Permission.SET_OPENINGS):
        opening = dict(player.opening or dict.fromkeys(players.Opening.model_fields))
        if opening["last_played"] == opening["date"]:  # Left blank, it follows the date.
            opening["last_played"] = None
        values |= {f"opening.{name}": value for name, value in opening.items()}
    return values


@router.get("/players/{player_id}/edit")
def show_player_form(player_id: PathId, visit: MayEditPlayers) -> Response:
    with visit.reading() as tx:
        player = players.get(tx, player_id)
        return visit.page(
            "player_form.html",
            player=player,
            player_id=player_id,
            values=_values(visit, player),
            clubs=clubs.everyone(tx),
        )


@router.post("/players/{player_id}/edit")
def correct_player(player_id: PathId, visit: MayEditPlayers) -> Response:
    def correct(tx: Writing) -> Done:
        player = players.get(tx, player_id)
        if is_changed := visit.form.rebase(_values(visit, player), player.version):
            correction = parse(players.PlayerCorrection, _read_player(visit) | visit.form.given("reason"))
            players.correct(tx, player_id, correction)
        return saved(f"/players/{player.id}", is_changed=is_changed)

    return visit.change(correct, lambda: show_player_form(player_id, visit))


@router.get("/players/{player_id}/anonymise")
def show_anonymising(player_id: PathId, visit: MayAnonymise) -> Response:
    with visit.writing() as tx:
        preview = anonymising.preview(tx, player_id)
    return visit.page("anonymise.html", preview=preview, player_id=player_id)


@router.post("/players/{player_id}/anonymise")
def anonymise_player(player_id: PathId, visit: MayAnonymise) -> Response:
    def anonymise() -> Response:
        if not visit.form.text("is_sure"):
            raise InvalidError(fault("required", "This must be filled in.", field="is_sure"))
        with visit.reading() as tx:
            player = players.get(tx, player_id)
        visit.form.require_version(player.version)
        was_shown = bool(visit.form.text("version"))
        texts = [value for name, value in visit.form.pairs() if name == "text"] if was_shown else None
        anonymising.anonymise(visit.archive, visit.actor, player_id, visit.form.filled(Why).reason, texts)
        return visit.change(lambda _: redirect(f"/players/{player.id}", done="anonymised"), again)

    again = partial(show_anonymising, player_id, visit)
    return visit.earlier_answer() or visit.attempt(anonymise, again)


def _pair(tx: Reading, visit: Visit, pairing: _Pairing) -> list[int]:
    if pairing.player_id is not None and pairing.opponent_id is not None:
        return [pairing.player_id, pairing.opponent_id]
    return [each.id for each in picker.two_players(tx, visit.form, "player", "opponent")]


@router.get("/head-to-head")
def show_head_to_head(visit: Anyone) -> Response:
    def compare() -> Response:
        pairing = visit.form.filled(_Pairing)
        with visit.reading() as tx:
            one, other = _pair(tx, visit, pairing)
            return visit.page(
                "head_to_head.html",
                result=profiles.head_to_head(tx, one, other, pairing.length),
                names=[players.reference_to(tx, each) for each in (one, other)],
                matches=matches.newest_first(tx, player_id=one, opponent_id=other, limit=50),
            )

    def blank() -> Response:
        names = [visit.form.text("player"), visit.form.text("opponent")]
        return visit.page("head_to_head.html", result=None, names=names)

    return visit.attempt(compare, blank) if visit.form.given("player", "opponent", "player_id") else blank()
