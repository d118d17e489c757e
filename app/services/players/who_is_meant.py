"""The questions about the names in a file: who an unknown name is, and where one player may be two, or two one.

`name_lookup` decides what can be decided. This module offers choices for the rest, and asks about what is doubtful.
An import calls `look_up_names` and `ask_who_is_meant` itself. `find_or_add_players` and `add_unknown_names` do the
whole job, for a plain list and for a program's batch.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from app.db import bulk
from app.faults import Choice, Fault, join_phrases, phrase, question
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import MAX_LISTED, RowFaults
from app.names import closest_indexes, fold, name_key, near_pairs
from app.services import clubs
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.players import register, remembered
from app.services.players.identity import KnownPlayer
from app.services.players.name_lookup import PlayerLookup, with_club
from app.services.players.newcomers import memberships_for
from app.services.players.sheet_options import NEW, SAME_AS, SheetOptions

_ANSWERABLE_CODES = ("unknown_player", "ambiguous_player", "anonymised", "damaged_text")
"""The faults in a name that a choice can clear."""
_MOST_NAMESAKES_OFFERED = 20
_ADD_ALL = Choice(phrase("Add them as new players"), "create_players", "true", is_for_all=True)
_LEAVE_OUT = Choice(phrase("Leave out such rows"), "skip_faulty", "true", is_for_all=True)


# The whole job


class ListedPlayers(NamedTuple):
    """The players in the rows of a list, once the new ones are stored."""

    found: dict[WrittenPlayer, KnownPlayer]
    """Whom each row means. Those whose rows are left out are not in it."""
    new: list[str]
    """The names of the players who were added."""
    warnings: list[Fault]
    possible_namesakes: set[WrittenPlayer]


def find_or_add_players(
    tx: Writing, written: Sequence[tuple[int, WrittenPlayer]], options: SheetOptions, read_faults: RowFaults
) -> ListedPlayers:
    """Return the players in a list's numbered rows, after asking about doubtful names and adding the new players.

    Faulty rows, with those in `read_faults`, refuse the list unless the options skip them. The new players join the
    club in the options. The answers are remembered only in an import.
    """
    first_rows: dict[WrittenPlayer, int] = {}
    for row, who in written:
        first_rows.setdefault(who, row)
    lookup = look_up_names(tx, first_rows, options, may_create=options.create_players)
    faults = RowFaults(dict(read_faults.by_row))
    for row, who in written:
        meant = lookup.meant[who]
        if isinstance(meant, Fault):
            faults.add(row, meant)
    warnings = ask_who_is_meant(tx, lookup, list(lookup.new_keys))
    found = {who: player for who, player in lookup.meant.items() if isinstance(player, KnownPlayer)}
    faults.raise_unless_skipped(skip_faulty=options.skip_faulty, has_sound_rows=bool(found))
    doubted = possible_namesakes(tx, lookup)
    real_ids = _store_new_players(tx, lookup, options)
    if tx.import_id:
        remembered.remember_names(tx, lookup.answers)
    _log_new_players(tx, real_ids.values())
    return ListedPlayers(
        found={who: player._replace(id=real_ids.get(player.id, player.id)) for who, player in found.items()},
        new=[player.name for player in lookup.new_keys],
        warnings=warnings + left_out_warnings(faults),
        possible_namesakes=doubted,
    )


class Newcomers(NamedTuple):
    """What became of the unknown names in a program's batch."""

    ids: dict[str, int]
    """Whom each name means: a player who has been added, or one whom an answer has chosen."""
    faults: dict[str, Fault]
    """Why a name can mean nobody. One with choices is a question."""
    warnings: list[Fault]


def add_unknown_names(
    tx: Writing, first_rows: Mapping[str, int], met: Collection[tuple[str, str]], options: SheetOptions
) -> Newcomers:
    """Resolve a batch's unknown names by the `options`, and add the new players with the same care as an import takes.

    `met` has the pairs of names that play each other. A name that means nobody is returned with its fault.
    """
    people = {WrittenPlayer(name): row for name, row in first_rows.items()}
    lookup = look_up_names(tx, people, options, may_create=options.create_players)
    ids: dict[str, int] = {}
    faults: dict[str, Fault] = {}
    for name in first_rows:
        meant = lookup.meant[WrittenPlayer(name)]
        if isinstance(meant, KnownPlayer):
            ids[name] = meant.id
        else:  # A batch is stored whole, so no row can be left out.
            choices = tuple(choice for choice in meant.choices if choice.parameter != "skip_faulty")
            faults[name] = replace(meant, choices=choices)
    met_ids = {(ids[one], ids[other]) for one, other in met if one in ids and other in ids}
    warnings = ask_who_is_meant(tx, lookup, list(lookup.new_keys), met_ids)
    real_ids = _store_new_players(tx, lookup, options)
    _log_new_players(tx, real_ids.values())
    return Newcomers({name: real_ids.get(player_id, player_id) for name, player_id in ids.items()}, faults, warnings)


def _store_new_players(tx: Writing, lookup: PlayerLookup, options: SheetOptions) -> dict[int, int]:
    """Store the lookup's new players, if the actor may add any. Return their real ids by their negative ones."""
    if lookup.new_keys:
        tx.actor.authorise(Permission.EDIT_PLAYERS)
    return lookup.create(tx, lookup.new_keys, memberships_for(tx, lookup, lookup.new_keys, options.members_of))


def _log_new_players(tx: Writing, player_ids: Collection[int]) -> None:
    """Write an audit entry for each player who has been added."""
    for player in register.get_many(tx, player_ids):
        audit.note(tx, Action.ADD, "player", player.id, after=register.facts_of(player))


def left_out_warnings(faults: RowFaults) -> list[Fault]:
    """Return the first faults of the rows that are skipped, as warnings that begin with “Left out”."""
    return [
        replace(cause, text=phrase("Left out: {cause}", cause=cause.text), severity="warning", choices=())
        for cause in faults.first()
    ]


# Choices for a name that means nobody, or several


def look_up_names(
    tx: Writing, people: dict[WrittenPlayer, int], options: SheetOptions, *, may_create: bool
) -> PlayerLookup:
    """Return a lookup that has the player or the fault for each of a file's people. Nothing is stored.

    `people` has each one's first row. The first faults in names get the choices that would clear them.
    """
    lookup = PlayerLookup(tx, people, options.choices, may_create=may_create)
    lookup.resolve_all()
    unresolved = [
        (who, who.name, found)
        for who, found in lookup.meant.items()
        if who.name and isinstance(found, Fault) and found.code in _ANSWERABLE_CODES
    ][:MAX_LISTED]
    unknown_names = {name_key(name): name for _, name, found in unresolved if found.code == "unknown_player"}
    for who, name, found in unresolved:
        if found.code == "anonymised":
            offered = found.offering(new_player_choice(name), _LEAVE_OUT, accept=phrase("They are other people"))
        elif found.code == "damaged_text":
            near = [player_choice(name, player) for player in lookup.roster.closest(name)]
            offered = found.offering(*near, new_player_choice(name))
        elif found.code == "ambiguous_player":
            namesakes = [player for player in lookup.roster.named(name)[:_MOST_NAMESAKES_OFFERED] if player.id > 0]
            offered = found.offering(*_choices_among_namesakes(tx, with_club(who), namesakes))
        else:
            offered = found.offering(*_choices_for_unknown_name(lookup, who, name, unknown_names))
        lookup.meant[who] = offered
    return lookup


def player_choice(name: str, player: KnownPlayer) -> Choice:
    """Return the choice that a name means this player, who is stored or is new in the same file."""
    if player.id < 0:
        return Choice(phrase("The same as {name}", name=player.name), "player", f"{name}={SAME_AS}{player.name}")
    return Choice(phrase("{name}", name=player.label), "player", f"{name}={player.id}")


def new_player_choice(name: str) -> Choice:
    """Return the choice that a name is a new player."""
    return Choice(phrase("A new player"), "player", f"{name}={NEW}")


def namesake_choice(who: WrittenPlayer) -> Choice:
    """Return the choice that a name, when it stands with this club, is a new player who shares a known one's name."""
    return Choice(phrase("Another person with the same name"), "player", f"{with_club(who)}={NEW}")


def _choices_among_namesakes(tx: Reading, name: str, namesakes: list[KnownPlayer]) -> Iterator[Choice]:
    """Yield a choice for each of the stored players, with the club in its label to tell them apart."""
    stored = register.get_many(tx, [player.id for player in namesakes])
    clubs_by_id = {player.id: player.club for player in stored}
    for player in namesakes:
        choice = player_choice(name, player)
        if club := clubs_by_id[player.id]:
            choice = replace(choice, label=join_phrases([choice.label, club], ", "))
        yield choice


def _choices_for_unknown_name(
    lookup: PlayerLookup, who: WrittenPlayer, name: str, unknown_names: Mapping[str, str]
) -> list[Choice]:
    """Return the choices for a name that nobody has: a near player, a near name among `unknown_names`, or a new player.

    For a former name, the renamed player is offered instead of the near ones, and adding all names is not offered.
    """
    renamed = lookup.renamed.get(name_key(name))
    candidates = [renamed] if renamed else lookup.roster.closest(name)
    other_names = [other for key, other in unknown_names.items() if key != name_key(name)]
    for index in closest_indexes(name, [fold(other) for other in other_names]):
        candidates.append(KnownPlayer(id=-1, name=other_names[index], member_number=None, search_key=""))
    choices = [player_choice(name, player) for player in candidates]
    choices.append(new_player_choice(name))
    if not renamed and who.id is None:
        choices.append(_ADD_ALL)
    return choices


# Questions about a name that has been resolved


def ask_who_is_meant(
    tx: Writing, lookup: PlayerLookup, new: list[KnownPlayer], met: Container[tuple[int, int]] = ()
) -> list[Fault]:
    """Ask the questions about a file's resolved names, and return the warnings about new names that are like others.

    It asks about a new name that is a slip from another, a player who stands with several clubs, and a remembered name
    that another player has got since. `new` are the players that will be added, and `met` the pairs that play in the
    file.
    """
    near_names = list(_check_near_names(lookup, new, met)) if new else []
    questions = [found for found in near_names if found.choices]
    warnings = [found for found in near_names if not found.choices]
    club_questions = list(_questions_about_clubs(tx, lookup))  # All of them, since they also note answers.
    tx.ask(*questions[:MAX_LISTED], *club_questions[:MAX_LISTED])
    tx.ask(*islice(_questions_about_remembered_names(tx, lookup), MAX_LISTED))
    return warnings[:MAX_LISTED]


def possible_namesakes(tx: Writing, lookup: PlayerLookup) -> set[WrittenPlayer]:
    """Return those of the file's people whose club suggests another person, while `two_clubs` is unanswered.

    Until it is answered, they do not count as having their player twice in a list.
    """
    if "two_clubs" in tx.accepted:
        return set()
    return {who for player_clubs in _clubs_by_player(tx, lookup) for who in player_clubs.doubted}


def _check_near_names(lookup: PlayerLookup, new: list[KnownPlayer], met: Container[tuple[int, int]]) -> Iterator[Fault]:
    """Yield a question for each new name that is a slip from another, and a warning for one that is only like another.

    A middle name or a remark in brackets more is taken as meant. Two who have met, or who both have a number, are two.
    """
    first_mentions = {player: who for who, player in reversed(lookup.meant.items()) if isinstance(player, KnownPlayer)}
    surely_new = {player for player in new if _is_surely_new(lookup, player, first_mentions.get(player))}
    stored = lookup.roster.everyone
    everyone = stored + new
    for earlier, later, is_slip in near_pairs([player.search_key for player in everyone], len(stored)):
        known = everyone[earlier]
        player = everyone[later]
        have_met = (known.id, player.id) in met or (player.id, known.id) in met
        if have_met or (known.member_number and player.member_number) or player in surely_new:
            continue
        if not is_slip:
            yield register.similar_name(player.name, known.name)
            continue
        who = first_mentions[player]
        name = who.name or ""
        asked = question(
            "similar_name",
            "The new name {name} is like {known}. Is it the same person?",
            name=name,
            known=known.label if known.id > 0 else known.name,
        ).at(row=lookup.first_rows[who])
        yield asked.offering(
            player_choice(name, known), new_player_choice(name), accept=phrase("They are different people")
        )


def _is_surely_new(lookup: PlayerLookup, player: KnownPlayer, first_mention: WrittenPlayer | None) -> bool:
    """Return whether a new player comes from an answer or has a key, so that a near name needs no remark."""
    if first_mention is None or name_key(player.name) in lookup.choices:
        return True
    return bool(first_mention.key) or lookup.is_answered_by_club(first_mention)


class _PlayerClubs(NamedTuple):
    """The clubs that one player stands with in a file."""

    player: KnownPlayer
    written: list[WrittenPlayer]
    """The file's first mention of the player with each club."""
    doubted: list[WrittenPlayer]
    """Those of the mentions that may be another person."""
    club_names: list[str]
    """The player's own clubs, and the file's."""


def _questions_about_clubs(tx: Writing, lookup: PlayerLookup) -> Iterator[Fault]:
    """Yield a question for each mention of a player whose club suggests another person.

    Whom such a name means with each club is noted in `lookup.answers`, so that the answer is remembered.
    """
    answered_keys = {name_key(who.name or "") for who in lookup.meant if lookup.is_answered_by_club(who)}
    for player, written, doubted, club_names in _clubs_by_player(tx, lookup):
        for who in doubted:
            asked = question(
                "two_clubs",
                "{player} stands with several clubs ({clubs}). Is the one in {club} another person?",
                player=player.name,
                clubs=", ".join(club_names[:5]),
                club=who.club,
            ).at(row=lookup.first_rows[who])
            another_person = Choice(phrase("Yes, a new player"), "player", f"{with_club(who)}={NEW}")
            yield asked.offering(another_person, accept=phrase("It is one person"))
        if doubted or name_key(player.name) in answered_keys:
            for who in written:
                lookup.answers[with_club(who)] = player.id


def _clubs_by_player(tx: Writing, lookup: PlayerLookup) -> Iterator[_PlayerClubs]:
    """Yield the clubs of each player whom the file names with a club, and which of those mentions are doubtful.

    A club that the player has belonged to raises no doubt. Nor does the first other club, if the player has never had
    one, or if none of the file's clubs for the player is known to us.
    """
    mentions = _first_mentions_by_club(lookup)
    if not mentions:
        return
    known_club_keys = {lookup.club_key(club.name) for club in clubs.list_all(tx)}
    own_clubs = _present_and_former_clubs(tx, [player.id for player in mentions if player.id > 0])
    for player, by_club in mentions.items():
        club_names = {lookup.club_key(name): name for name in own_clubs.get(player.id, ())}
        doubted = [who for key, who in by_club.items() if key not in club_names]
        if not club_names or known_club_keys.isdisjoint(by_club):
            doubted = doubted[1:]
        doubted = [who for who in doubted if not (lookup.is_answered_by_club(who) or who in lookup.transfers)]
        for key, who in by_club.items():
            club_names[key] = who.club or ""
        yield _PlayerClubs(player, list(by_club.values()), doubted, list(club_names.values()))


def _first_mentions_by_club(lookup: PlayerLookup) -> dict[KnownPlayer, dict[str, WrittenPlayer]]:
    """Return each player's first mention with each club, by the club's key. One with a number or an id is left out."""
    mentions: dict[KnownPlayer, dict[str, WrittenPlayer]] = defaultdict(dict)
    for who, player in lookup.meant.items():
        is_only_named = who.name and not who.number and who.id is None
        if who.club and is_only_named and isinstance(player, KnownPlayer):
            mentions[player].setdefault(lookup.club_key(who.club), who)
    return mentions


def _present_and_former_clubs(tx: Reading, player_ids: list[int]) -> dict[int, list[str]]:
    """Return the names of all the clubs that each player has belonged to, the present one first, by player id."""
    clubs_by_id = {}
    for batch in bulk.batches(player_ids):
        for player in register.get_many(tx, batch):
            names = [player.club, *(former.club for former in player.former_clubs)]
            clubs_by_id[player.id] = [name for name in names if name]
    return clubs_by_id


def _questions_about_remembered_names(tx: Writing, lookup: PlayerLookup) -> Iterator[Fault]:
    """Yield a question for each remembered name in use that another player has got since it was answered.

    The old answer is noted again in `lookup.answers`, so that accepting it is remembered too.
    """
    last_by_key = {name_key(name): (name, player) for name, player in lookup.recalled.items()}
    for key, (name, player) in last_by_key.items():
        others = [other for other in lookup.roster.named(name) if other != player and other.id > 0]
        if others and remembered.is_older_than(tx, lookup.remembered[key].id, [other.id for other in others]):
            asked = question(
                "remembered_name",
                "“{name}” has meant {player} in your files, but another player has got that name. Who is it?",
                name=name,
                player=player.label,
            )
            candidates = [player, *others[:_MOST_NAMESAKES_OFFERED]]
            choices = [player_choice(name, candidate) for candidate in candidates]
            yield asked.offering(*choices, accept=phrase("As before"))
            lookup.answers[name] = player.id
