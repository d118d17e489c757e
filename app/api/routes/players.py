"""Routes for players: their facts, histories and profiles, and merging and anonymising them."""

from typing import Annotated

from fastapi import Query

from app.api.parameters import FormatQuery, Limit, PageWindow, QueryReason
from app.api.route import api_router
from app.http.responses import FinishedAnswer
from app.http.routes import PathId
from app.services import matches, players
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Length, MatchCount, Merge, Rating, Why
from app.services.core.listing import Page, page_of
from app.services.lists import downloads, profiles, statement_words, statements
from app.services.matches import Cursor, HistoryEntry
from app.services.players import Player

router = api_router("Players")
DoubtfulTexts = Annotated[
    list[str] | None,
    Query(
        description="The key of a doubtful text to remove the name from. Without any: all, unless it has a namesake."
    ),
]


@router.post("/players", Permission.EDIT_PLAYERS, creates="/players")
def add_player(tx: Writing, player: players.NewPlayer) -> Player:
    """Add a player. Two people may share a name, so a name like a known one gives only a warning."""
    return players.shown_to(tx, tx.actor, players.add(tx, player))


@router.get("/players")
def list_players(
    tx: Reading,
    actor: Actor | None,
    window: PageWindow,
    q: Annotated[str | None, Query(max_length=200, description="Parts of a name, a number or an alias.")] = None,
    club_id: Id | None = None,
) -> Page[Player]:
    """List or search the players, in Norwegian order of name. A search for Bjoern Aas finds Bjørn Ås."""
    page = players.search(tx, q, window, club_id=club_id)
    return Page(players.all_shown_to(tx, actor, page.items), page.following)


@router.get("/duplicates", Permission.MERGE)
def list_likely_duplicates(tx: Reading, window: PageWindow) -> Page[tuple[Player, Player]]:
    """List the pairs of players who may be one person.

    Their names are near, they have not played each other, and they are not marked as two people.
    """
    needed = window.offset + window.limit + 1  # One more tells whether there is a next page.
    return page_of(players.likely_duplicates(tx, needed), window)


@router.post("/duplicates/two-people", Permission.EDIT_PLAYERS, errors=(404,))
def mark_as_two_people(tx: Writing, pair: players.TwoPeople) -> list[Player]:
    """Mark two players as different people, which takes the pair off the list of likely duplicates."""
    return players.tell_apart(tx, pair)


@router.get("/players/{player_id}")
def read_player(tx: Reading, actor: Actor | None, player_id: PathId) -> Player:
    """Return one player. The id of a merged duplicate gives the player who stays.

    `member_through` is there only with the token of a secretary, an admin or the player.
    """
    return players.shown_to(tx, actor, players.get(tx, player_id))


@router.patch("/players/{player_id}", Permission.EDIT_PLAYERS)
def correct_player(tx: Writing, player_id: PathId, correction: players.PlayerCorrection) -> Player:
    """Change a player's name, club or other facts. Only the fields that are sent change, and null clears one."""
    return players.shown_to(tx, tx.actor, players.correct(tx, player_id, correction))


@router.delete("/players/{player_id}/transfers/{day}", Permission.REWRITE_HISTORY)
def take_back_transfer(tx: Writing, player_id: PathId, day: Day, reason: QueryReason) -> Player:
    """Remove a transfer between clubs that never happened. The player stays in the club before it."""
    return players.shown_to(tx, tx.actor, players.take_back_transfer(tx, player_id, day, reason))


class _HistoryQuery(FormatQuery):
    """The filter for a player's matches, and the page."""

    before: Cursor = None
    limit: Limit = 100
    since: Day | None = None
    until: Day | None = None
    event_id: Id | None = None


@router.get("/players/{player_id}/history")
def read_history(
    tx: Reading, player_id: PathId, query: Annotated[_HistoryQuery, Query()]
) -> Page[HistoryEntry] | FinishedAnswer:
    """List a player's rated matches, newest first, with every figure behind each change, as JSON or as a file."""
    chosen = matches.MatchFilter(since=query.since, until=query.until, event_id=query.event_id)
    if query.format != "json":
        return query.make_file(tx, downloads.history_table, player_id, chosen, query.top)
    return matches.history(tx, player_id, before=query.before, limit=query.limit, chosen=chosen)


class _StatementQuery(FormatQuery, statements.StatementChoice):
    """The choice of a statement's lines, and the size of a page."""

    limit: Limit = 100


@router.get("/players/{player_id}/statement")
def read_statement(
    tx: Reading, player_id: PathId, query: Annotated[_StatementQuery, Query()]
) -> Page[statements.StatementLine] | FinishedAnswer:
    """List each change to the archive that moved the player's rating, newest first, as JSON or as a file."""
    choice = statements.StatementChoice(**dict(query))
    if query.format != "json":
        return query.make_file(tx, statement_words.statement_table, player_id, choice, query.lang)
    return statements.statement(tx, player_id, choice, query.limit)


@router.get("/players/{player_id}/profile")
def read_profile(tx: Reading, player_id: PathId) -> profiles.Profile:
    """Return a player's ranks and peak, and the wins and losses in all, by match length and by opponent."""
    return profiles.profile(tx, player_id)


@router.get("/players/{player_id}/head-to-head/{opponent_id}")
def read_head_to_head(tx: Reading, player_id: PathId, opponent_id: PathId, length: Length = 7) -> profiles.HeadToHead:
    """Return a player's record against an opponent, and what a match of `length` would be worth to each now."""
    return profiles.head_to_head(tx, player_id, opponent_id, length)


@router.get("/players/{player_id}/eligibility")
def read_eligibility(
    tx: Reading,
    player_id: PathId,
    as_of: Day | None = None,
    below: Rating | None = None,
    ceiling: Rating | None = None,
    window: MatchCount | None = None,
) -> profiles.Eligibility:
    """Return whether a player may enter the intermediate class.

    That takes a rating below `below`, and none above `ceiling` in the last `window` matches, or else points in that
    class this year. A limit that is left out is the regulation's.
    """
    return profiles.eligibility(tx, player_id, as_of, below=below, ceiling=ceiling, window=window)


@router.get("/players/{player_id}/merge", Permission.MERGE)
def preview_merge(tx: Writing, player_id: PathId, duplicate_id: Id) -> matches.MergePreview:
    """Show what merging a duplicate into this player would do, if its `copies` are voided. Nothing is changed."""
    return matches.preview_merge(tx, player_id, duplicate_id)


@router.get("/players/{player_id}/anonymise", Permission.ANONYMISE)
def preview_anonymising(tx: Writing, player_id: PathId) -> players.AnonymisingPreview:
    """Show what anonymising the player would do, with each text that holds the name. Nothing is changed."""
    return players.preview_anonymising(tx, player_id)


@router.post("/players/{player_id}/merge", Permission.MERGE, asks=True)
def merge_players(
    tx: Writing, player_id: PathId, merge: Merge, answers: Annotated[matches.MergeAnswers, Query()]
) -> Player:
    """Merge a duplicate into this player, who gets its matches. They are rated again as one history."""
    return players.shown_to(tx, tx.actor, matches.merge_players(tx, player_id, merge, answers))


@router.post("/players/{player_id}/anonymise", Permission.ANONYMISE)
def anonymise_player(tx: Writing, player_id: PathId, why: Why, text: DoubtfulTexts = None) -> Player:
    """Remove the player's name from everything that is stored. This cannot be undone."""
    return players.shown_to(tx, tx.actor, players.anonymise(tx, player_id, why.reason, text))
