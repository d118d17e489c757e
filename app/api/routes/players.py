"""Players."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.api.common import FormatQuery, Limit, Listing, TheArchive, TheWindow, api_router, file_types, listing, needs
from app.api.conditions import Versions, tagged
from app.api.openapi import errors
from app.http.addresses import PathId
from app.rating.eligibility import IntermediateRule
from app.services import matches, players
from app.services.core.actors import Actor, Permission
from app.services.core.fields import Day, Id, Length, MatchCount, Merge, Rating, Why
from app.services.core.paging import page_of
from app.services.lists import downloads, profiles
from app.services.matches import Cursor, HistoryEntry
from app.services.players import Player

router = api_router("Players")
MayEditPlayers = Annotated[Actor, needs(Permission.EDIT_PLAYERS)]
MayMerge = Annotated[Actor, needs(Permission.MERGE)]
MayAnonymise = Annotated[Actor, needs(Permission.ANONYMISE)]
DoubtfulTexts = Annotated[
    list[str] | None,
    Query(
        description="The key of a doubtful text to remove the name from. Without any: all, unless it has a namesake."
    ),
]
_RULE = IntermediateRule()


@router.post("/players", status_code=201, responses=errors(401, 403, 409, 413, 422))
def add_player(player: players.NewPlayer, actor: MayEditPlayers, archive: TheArchive, response: Response) -> Player:
    """Two people may share a name, so a name like a known one gives only a warning."""
    with archive.writing(actor) as tx:
        added = players.add(tx, player)
    response.headers["Location"] = f"/api/v1/players/{added.id}"
    return added


@router.get("/players", response_model=Listing[Player], responses=errors(404, 422))
def list_players(
    request: Request,
    archive: TheArchive,
    window: TheWindow,
    q: Annotated[str | None, Query(max_length=200, description="Parts of a name, a number or an alias.")] = None,
    club_id: Id | None = None,
) -> Any:
    """In Norwegian order of name. A search for Bjoern Aas finds Bjørn Ås."""
    with archive.reading() as tx:
        return listing(request, players.search(tx, q, window, club_id=club_id))


@router.get("/duplicates", response_model=Listing[tuple[Player, Player]], responses=errors(401, 403, 422))
def list_likely_duplicates(request: Request, _: MayMerge, archive: TheArchive, window: TheWindow) -> Any:
    """Pairs of players whose names are near, who have not played each other, and who are not marked as two people."""
    with archive.reading() as tx:
        return listing(request, page_of(players.likely_duplicates(tx, window.offset + window.limit + 1), window))


@router.post("/duplicates/two-people", responses=errors(401, 403, 404, 409, 413, 422))
def mark_as_two_people(pair: players.TwoPeople, actor: MayEditPlayers, archive: TheArchive) -> list[Player]:
    """Take a pair off the list of likely duplicates."""
    with archive.writing(actor) as tx:
        return players.tell_apart(tx, pair)


@router.get("/players/{player_id}", responses=errors(404, 422))
def read_player(player_id: PathId, archive: TheArchive, response: Response) -> Player:
    """The id of a merged duplicate gives the player who stays."""
    with archive.reading() as tx:
        return tagged(response, players.get(tx, player_id))


@router.patch("/players/{player_id}", responses=errors(401, 403, 404, 409, 412, 413, 422))
def correct_player(
    player_id: PathId,
    correction: players.PlayerCorrection,
    actor: MayEditPlayers,
    archive: TheArchive,
    response: Response,
    versions: Versions,
) -> Player:
    with archive.writing(actor) as tx:
        return tagged(response, players.correct(tx, player_id, correction, versions=versions))


class _HistoryQuery(FormatQuery):
    before: Cursor = None
    limit: Limit = 100
    since: Day | None = None
    until: Day | None = None
    event_id: Id | None = None


@router.get(
    "/players/{player_id}/history", response_model=Listing[HistoryEntry], responses=file_types() | errors(404, 422)
)
def read_history(
    player_id: PathId, request: Request, archive: TheArchive, query: Annotated[_HistoryQuery, Query()]
) -> Any:
    """The rated matches, newest first, with every figure behind each change."""
    chosen = matches.MatchFilter(since=query.since, until=query.until, event_id=query.event_id)
    if query.format != "json":
        return query.file(request, downloads.history, player_id, chosen, query.top)
    with archive.reading() as tx:
        return listing(request, matches.history(tx, player_id, before=query.before, limit=query.limit, chosen=chosen))


@router.get("/players/{player_id}/profile", responses=errors(404, 422))
def read_profile(player_id: PathId, archive: TheArchive) -> profiles.Profile:
    with archive.reading() as tx:
        return profiles.profile(tx, player_id)


@router.get("/players/{player_id}/head-to-head/{opponent_id}", responses=errors(404, 422))
def read_head_to_head(
    player_id: PathId, opponent_id: PathId, archive: TheArchive, length: Length = 7
) -> profiles.HeadToHead:
    with archive.reading() as tx:
        return profiles.head_to_head(tx, player_id, opponent_id, length)


@router.get("/players/{player_id}/eligibility", responses=errors(404, 422))
def read_eligibility(
    player_id: PathId,
    archive: TheArchive,
    as_of: Day | None = None,
    below: Rating = _RULE.below,
    ceiling: Rating = _RULE.ceiling,
    window: MatchCount = _RULE.window,
) -> profiles.Eligibility:
    """The intermediate class: rated below `below`, and not above `ceiling` in the last `window` matches."""
    with archive.reading() as tx:
        return profiles.eligibility(tx, player_id, IntermediateRule(below, ceiling, window), as_of)


@router.get("/players/{player_id}/merge", responses=errors(401, 403, 404, 409, 422))
def preview_merge(player_id: PathId, duplicate_id: Id, actor: MayMerge, archive: TheArchive) -> players.MergePreview:
    """What a merge would do. Nothing is changed."""
    with archive.writing(actor) as tx:
        return players.preview_merge(tx, player_id, duplicate_id)


@router.get("/players/{player_id}/anonymise", responses=errors(401, 403, 404, 422))
def preview_anonymising(player_id: PathId, actor: MayAnonymise, archive: TheArchive) -> players.AnonymisingPreview:
    """What anonymising would do, with each text that holds the name. Nothing is changed."""
    with archive.writing(actor) as tx:
        return players.preview_anonymising(tx, player_id)


@router.post("/players/{player_id}/merge", responses=errors(401, 403, 404, 409, 413, 422))
def merge_players(player_id: PathId, merge: Merge, actor: MayMerge, archive: TheArchive) -> Player:
    """Move the duplicate's matches to this player, and rate them as one history."""
    with archive.writing(actor) as tx:
        return players.merge(tx, player_id, merge)


@router.post("/players/{player_id}/anonymise", responses=errors(401, 403, 404, 409, 413, 422))
def anonymise_player(
    player_id: PathId, why: Why, actor: MayAnonymise, archive: TheArchive, text: DoubtfulTexts = None
) -> Player:
    """Remove the name from everything that is stored. This cannot be undone."""
    with archive.writing(actor) as tx:
        return players.anonymise(tx, player_id, why.reason, text)
