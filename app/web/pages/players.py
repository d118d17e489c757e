"""A player's page, the register, and head-to-head."""

from fastapi import Response

from app.http.addresses import PathId
from app.rating.eligibility import IntermediateRule
from app.services import accounts, matches, players, seasons, tournaments
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.core.fields import Day, Id, Input, Length, Name
from app.services.core.paging import page_of
from app.services.inbox import disputes, submission_views, submissions
from app.services.lists import profiles
from app.services.matches import Cursor
from app.web import picker
from app.web.access import Anyone, page_router
from app.web.charts import rating_chart
from app.web.links import redirect
from app.web.visit import Visit

router = page_router()
_PLACES = 25


class _Search(Input):
    q: Name | None = None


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


def _own_things(tx: Reading, actor: Actor) -> dict[str, object]:
    return {
        "waiting": submission_views.against(tx, actor),
        "reports": submission_views.reported_by(tx, actor, 5),
        "disputes": disputes.raised_by(tx, actor)[:5],
        "club": submissions.reporting_club(tx, actor),
    }


@router.get("/players/{player_id}")
def show_player(player_id: PathId, visit: Anyone) -> Response:
    choice = visit.form.usable(_HistoryChoice)
    with visit.reading() as tx:
        profile = profiles.profile(tx, player_id)
        player = profile.player
        if player.id != player_id and visit.request.method == "GET":
            return redirect(f"/players/{player.id}")
        row, series = players.stored(tx, player.id), profiles.course(tx, player)
        chosen = choice.model_dump(include={"since", "until", "event_id"}, exclude_none=True)
        return visit.page(
            "player.html",
            profile=profile,
            player=player,
            chart=rating_chart(series) if series else None,
            history=matches.history(
                tx, player.id, before=choice.before, limit=25, chosen=matches.MatchFilter(**chosen)
            ),
            chosen=chosen,
            events=(entered := tournaments.entered_by(tx, player.id)),
            eligibility=profiles.eligibility(
                tx, player.id, IntermediateRule(), min(choice.as_of or tx.today, tx.today)
            ),
            titles=list(tournaments.placings_of(tx, player.id, entered, only_titles=True)),
            places=page_of(tournaments.placings_of(tx, player.id, entered), visit.form.window(_PLACES)),
            seasons=seasons.standings_of(tx, player.id),
            own=_own_things(tx, visit.actor) if visit.user and visit.user.player_id == player.id else None,
            has_login_card=(has_login_card := visit.user and visit.user.acts_for(row.club_id) and not row.anonymised),
            why_not_invite=has_login_card and players.why_not_invite(tx, visit.actor, row),
            login=accounts.login_of(tx, player.id) if has_login_card else None,
            may_change=visit.user and players.may_change(visit.user, row),
            may_take_over=visit.user and players.may_take_over(visit.user, row, visit.user.club_id),
        )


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
                matches=matches.newest_first(tx, matches.MatchFilter(player_id=one, opponent_id=other), 50),
            )

    def blank() -> Response:
        names = [visit.form.text("player"), visit.form.text("opponent")]
        return visit.page("head_to_head.html", result=None, names=names)

    return visit.attempt(compare, blank) if visit.form.given("player", "opponent", "player_id") else blank()
