"""A player's page, the register, head-to-head, and changing a player."""

from typing import Annotated, Any

from fastapi import APIRouter, Response

from app.faults import InvalidError, fault
from app.http.addresses import PathId
from app.rating.eligibility import IntermediateRule
from app.services import clubs, matches, players
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Day, Input, Length, Name, Why, parse
from app.services.lists import profiles
from app.services.matches import Cursor
from app.services.players import anonymising
from app.services.players.identity import find_typed
from app.web.access import Anyone, needs
from app.web.charts import rating_chart
from app.web.links import redirect
from app.web.visit import Visit

router = APIRouter()
MayEditPlayers = Annotated[Visit, needs(Permission.EDIT_PLAYERS)]
MayAnonymise = Annotated[Visit, needs(Permission.ANONYMISE)]


class _Search(Input):
    q: Name | None = None


class _HistoryChoice(Input):
    before: Cursor = None
    as_of: Day | None = None


class _Pairing(Input):
    player: Name
    opponent: Name
    length: Length = 7


@router.get("/players")
def show_players(visit: Anyone) -> Response:
    search = visit.form.filled(_Search)
    with visit.reading() as tx:
        return visit.page("players.html", page=players.search(tx, search.q, visit.form.window(100)))


@router.get("/players/suggestions")
def suggest_players(visit: Anyone) -> list[dict[str, str]]:
    """For the name fields."""
    with visit.reading() as tx:
        found = players.suggestions(tx, visit.form.text("q"))
        return [{"value": players.reference_to(tx, each.id), "hint": each.club or ""} for each in found]


def _read_player(visit: Visit) -> dict[str, Any]:
    values: dict[str, Any] = dict.fromkeys(("club_id", "member_number")) | visit.form.given("club_id", "member_number")
    values |= {
        "name": visit.form.text("name"),
        "aliases": [a for a in visit.form.text("aliases").splitlines() if a.strip()],
    }
    if "opening.rating" in visit.form.sent:
        given = visit.form.given("opening.rating", "opening.matches", "opening.date", "opening.last_played")
        values["opening"] = {name.partition(".")[2]: text.replace(",", ".") for name, text in given.items()} or None
    return values


@router.get("/players/new")
def show_new_player(visit: MayEditPlayers) -> Response:
    with visit.reading() as tx:
        return visit.page("player_form.html", player=None, clubs=clubs.everyone(tx))


@router.post("/players/new")
def add_player(visit: MayEditPlayers) -> Response:
    def add(tx: Writing) -> Response:
        player = parse(players.NewPlayer, _read_player(visit))
        added = players.add(tx, player, refuse_similar=not visit.form.text("is_another"))
        return redirect(f"/players/{added.id}", done="saved")

    return visit.change(add, lambda: show_new_player(visit))


@router.get("/players/{player_id}")
def show_player(player_id: PathId, visit: Anyone) -> Response:
    choice = visit.form.filled(_HistoryChoice)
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
            eligibility=profiles.eligibility(tx, player.id, IntermediateRule(), choice.as_of),
            may_change=visit.user and players.may_change(visit.user, players.stored(tx, player.id)),
        )


@router.get("/players/{player_id}/edit")
def show_player_form(player_id: PathId, visit: MayEditPlayers) -> Response:
    with visit.reading() as tx:
        return visit.page("player_form.html", player=players.get(tx, player_id), clubs=clubs.everyone(tx))


@router.post("/players/{player_id}/edit")
def correct_player(player_id: PathId, visit: MayEditPlayers) -> Response:
    def correct(tx: Writing) -> Response:
        players.correct(
            tx, player_id, parse(players.PlayerCorrection, _read_player(visit) | visit.form.given("reason"))
        )
        return redirect(f"/players/{player_id}", done="saved")

    return visit.change(correct, lambda: show_player_form(player_id, visit))


@router.post("/players/{player_id}/anonymise")
def anonymise_player(player_id: PathId, visit: MayAnonymise) -> Response:
    def anonymise() -> Response:
        if not visit.form.text("is_sure"):
            raise InvalidError(fault("required", "This must be filled in.", field="is_sure"))
        anonymising.anonymise(visit.archive, visit.actor, player_id, visit.form.filled(Why).reason)
        return redirect(f"/players/{player_id}", done="anonymised")

    return visit.attempt(anonymise, lambda: show_player_form(player_id, visit))


@router.get("/head-to-head")
def show_head_to_head(visit: Anyone) -> Response:
    def compare() -> Response:
        pairing = visit.form.filled(_Pairing)
        with visit.reading() as tx:
            one, other = find_typed(tx, player=pairing.player, opponent=pairing.opponent)
            return visit.page(
                "head_to_head.html",
                result=profiles.head_to_head(tx, one.id, other.id, pairing.length),
                names=[players.reference_to(tx, each.id) for each in (one, other)],
                matches=matches.newest_first(tx, player_id=one.id, opponent_id=other.id, limit=50),
            )

    def blank() -> Response:
        return visit.page(
            "head_to_head.html", result=None, names=[visit.form.text("player"), visit.form.text("opponent")]
        )

    return visit.attempt(compare, blank) if visit.form.given("player", "opponent") else blank()
