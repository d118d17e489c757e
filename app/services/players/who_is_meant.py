"""The questions about a sheet's names: who an unknown one is, and where one player may be two, or two one."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from app.db import bulk
from app.faults import Choice, Fault, joined, phrase, question
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.reader import LISTED, RowFaults
from app.names import closest, fold, name_key, near_pairs
from app.services import clubs
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.players import register, remembered
from app.services.players.identity import KnownPlayer
from app.services.players.name_lookup import PlayerLookup, with_club
from app.services.players.sheet_options import NEW, SAME_AS, SheetOptions

_ABOUT_A_NAME = ("unknown_player", "ambiguous_player", "anonymised", "damaged_text")
_ADD_ALL = Choice(phrase("Add them as new players"), "create_players", "true", is_for_all=True)
_LEAVE_OUT = Choice(phrase("Leave out such rows"), "skip_faulty", "true", is_for_all=True)


def player_choice(name: str, player: KnownPlayer) -> Choice:
    if player.id < 0:
        return Choice(phrase("The same as {name}", name=player.name), "player", f"{name}={SAME_AS}{player.name}")
    return Choice(phrase("{name}", name=player.label), "player", f"{name}={player.id}")


def _as_namesakes(tx: Reading, name: str, namesakes: list[KnownPlayer]) -> Iterator[Choice]:
    """Yield a choice for each player, with the club to tell them apart."""
    club_of = {each.id: each.club for each in register.get_many(tx, [each.id for each in namesakes])}
    for player in namesakes:
        choice, club = player_choice(name, player), club_of[player.id]
        if club:
            choice = replace(choice, label=joined([choice.label, club], ", "))
        yield choice


def new_player_choice(name: str) -> Choice:
    return Choice(phrase("A new player"), "player", f"{name}={NEW}")


def look_up_names(
    tx: Writing, people: dict[WrittenPlayer, int], options: SheetOptions, *, may_create: bool
) -> PlayerLookup:
    """The first names that mean nobody, or several, get the choices that would settle them."""
    lookup = PlayerLookup(tx, people, options.choices, may_create=may_create)
    unsettled = [
        (who, who.name, found)
        for who, found in lookup.meant.items()
        if who.name and isinstance(found, Fault) and found.code in _ABOUT_A_NAME
    ][:LISTED]
    unknown = list({name_key(name): name for _, name, found in unsettled if found.code == "unknown_player"}.values())
    for who, name, found in unsettled:
        if found.code == "anonymised":
            lookup.meant[who] = found.offering(
                new_player_choice(name), _LEAVE_OUT, accept=phrase("They are other people")
            )
        elif found.code == "damaged_text":
            lookup.meant[who] = found.offering(
                *(player_choice(name, x) for x in lookup.roster.closest(name)), new_player_choice(name)
            )
        elif found.code == "ambiguous_player":
            namesakes = [each for each in lookup.roster.named(name)[:20] if each.id > 0]
            lookup.meant[who] = found.offering(*_as_namesakes(tx, with_club(who), namesakes))
        else:
            renamed, others = lookup.renamed.get(name_key(name)), [x for x in unknown if name_key(x) != name_key(name)]
            known = [renamed] if renamed else lookup.roster.closest(name)
            known += [KnownPlayer(-1, others[n], None, "") for n in closest(name, [fold(x) for x in others])]
            every = () if renamed or who.id is not None else [_ADD_ALL]
            lookup.meant[who] = found.offering(
                *(player_choice(name, each) for each in known), new_player_choice(name), *every
            )
    return lookup


def _firsts(lookup: PlayerLookup) -> dict[KnownPlayer, WrittenPlayer]:
    return {player: who for who, player in reversed(lookup.meant.items()) if isinstance(player, KnownPlayer)}


def _near_names(
    tx: Writing, lookup: PlayerLookup, new: list[KnownPlayer], met: Container[tuple[int, int]]
) -> Iterator[Fault]:
    """A slip is a question. A middle name or a remark in brackets more is meant, and is only told of."""
    everyone, firsts = lookup.roster.everyone + new, _firsts(lookup)
    chosen = {x for x in new if name_key(x.name) in lookup.choices or x not in firsts or firsts[x].key}
    chosen |= {x for x in new if x in firsts and lookup.is_answered_by_club(firsts[x])}
    for earlier, later, is_slip in near_pairs([each.search_key for each in everyone], len(everyone) - len(new)):
        known, player = everyone[earlier], everyone[later]
        have_met = (known.id, player.id) in met or (player.id, known.id) in met
        if have_met or (known.member_number and player.member_number) or player in chosen:
            continue
        if not is_slip:
            yield register.similar_name(player.name, known.name)
            continue
        name = firsts[player].name or ""
        asked = question(
            "similar_name",
            "The new name {name} is like {known}. Is it the same person?",
            name=name,
            known=known.label if known.id > 0 else known.name,
        ).at(row=lookup.first_rows[firsts[player]])
        yield asked.offering(
            player_choice(name, known), new_player_choice(name), accept=phrase("They are different people")
        )


class _Clubs(NamedTuple):
    """The clubs that one player stands with."""

    player: KnownPlayer
    written: list[WrittenPlayer]
    """The file's first mention of the player in each club."""
    doubted: list[WrittenPlayer]
    """Those of them that may be another person."""
    names: list[str]
    """The player's own clubs, and the file's."""


def _clubs_by_player(tx: Writing, lookup: PlayerLookup) -> Iterator[_Clubs]:
    """The clubs that a player has belonged to raise no doubt."""
    written: dict[KnownPlayer, dict[str, WrittenPlayer]] = defaultdict(dict)
    for who, player in lookup.meant.items():
        if who.club and who.name and not who.number and who.id is None and isinstance(player, KnownPlayer):
            written[player].setdefault(lookup.club_key(who.club), who)
    known = {lookup.club_key(club.name) for club in clubs.everyone(tx)} if written else set()
    stored = {x.id: x for ids in bulk.batches(x.id for x in written if x.id > 0) for x in register.get_many(tx, ids)}
    for player, by_club in written.items():
        own = [stored[player.id].club, *(x.club for x in stored[player.id].former_clubs)] if player.id > 0 else []
        names = {lookup.club_key(name): name for name in own if name}
        doubted = [who for key, who in by_club.items() if key not in names]
        if not (names and by_club.keys() & known):
            doubted = doubted[1:]
        doubted = [who for who in doubted if not (lookup.is_answered_by_club(who) or who in lookup.transfers)]
        names |= {key: each.club or "" for key, each in by_club.items()}
        yield _Clubs(player, list(by_club.values()), doubted, list(names.values()))


def possible_namesakes(tx: Writing, lookup: PlayerLookup) -> set[WrittenPlayer]:
    """Those for whom `two_clubs` is still to be answered. Until then, a list does not have their player twice."""
    if "two_clubs" in tx.accepted:
        return set()
    return {who for each in _clubs_by_player(tx, lookup) for who in each.doubted}


def namesake_choice(who: WrittenPlayer) -> Choice:
    return Choice(phrase("Another person with the same name"), "player", f"{with_club(who)}={NEW}")


def _two_clubs(tx: Writing, lookup: PlayerLookup) -> Iterator[Fault]:
    """An answer is remembered."""
    settled = {name_key(who.name or "") for who in lookup.meant if lookup.is_answered_by_club(who)}
    for player, written, doubted, names in _clubs_by_player(tx, lookup):
        for who in doubted:
            asked = question(
                "two_clubs",
                "{player} stands with several clubs ({clubs}). Is the one in {club} another person?",
                player=player.name,
                clubs=", ".join(names[:5]),
                club=who.club,
            ).at(row=lookup.first_rows[who])
            other = Choice(phrase("Yes, a new player"), "player", f"{with_club(who)}={NEW}")
            yield asked.offering(other, accept=phrase("It is one person"))
        if doubted or name_key(player.name) in settled:
            lookup.answers |= {with_club(who): player.id for who in written}


def _later_namesakes(tx: Writing, lookup: PlayerLookup) -> Iterator[Fault]:
    """An earlier answer did not know of a player who has got the name since."""
    for name, player in {name_key(each[0]): each for each in lookup.recalled.items()}.values():
        others = [each for each in lookup.roster.named(name) if each != player and each.id > 0]
        if others and remembered.is_older_than(tx, lookup.remembered[name_key(name)].id, [x.id for x in others]):
            asked = question(
                "remembered_name",
                "“{name}” has meant {player} in your files, but another player has got that name. Who is it?",
                name=name,
                player=player.label,
            )
            yield asked.offering(*(player_choice(name, x) for x in (player, *others[:20])), accept=phrase("As before"))
            lookup.answers[name] = player.id


def ask_who_is_meant(
    tx: Writing, lookup: PlayerLookup, new: list[KnownPlayer], met: Container[tuple[int, int]] = ()
) -> list[Fault]:
    """`new` are the players that will be added, and `met` the pairs that play in the file. Returns the warnings."""
    near = list(_near_names(tx, lookup, new, met)) if new else []
    tx.ask(*[each for each in near if each.choices][:LISTED], *list(_two_clubs(tx, lookup))[:LISTED])
    tx.ask(*islice(_later_namesakes(tx, lookup), LISTED))
    return [each for each in near if not each.choices][:LISTED]


class ListedPlayers(NamedTuple):
    found: dict[WrittenPlayer, KnownPlayer]
    """Without those whose rows are left out."""
    new: list[str]
    warnings: list[Fault]
    possible_namesakes: set[WrittenPlayer]


def left_out_warnings(faults: RowFaults) -> list[Fault]:
    """The faults of the rows that are skipped, as warnings."""
    return [
        replace(each, text=phrase("Left out: {cause}", cause=each.text), severity="warning", choices=())
        for each in faults.first()
    ]


def find_or_add_players(
    tx: Writing, written: Sequence[tuple[int, WrittenPlayer]], options: SheetOptions, read_faults: RowFaults
) -> ListedPlayers:
    """The players in the rows of a list. A new one has no club. Only an import remembers the answers."""
    people: dict[WrittenPlayer, int] = {}
    faults = RowFaults(dict(read_faults.by_row))
    for row, who in written:
        people.setdefault(who, row)
    lookup = look_up_names(tx, people, options, may_create=options.create_players)
    for row, who in written:
        if isinstance(wrong := lookup.meant[who], Fault):
            faults.add(row, wrong)
    warnings = ask_who_is_meant(tx, lookup, list(lookup.new_keys))
    found = {who: each for who, each in lookup.meant.items() if isinstance(each, KnownPlayer)}
    faults.settle(skip_faulty=options.skip_faulty, has_sound_rows=bool(found))
    if lookup.new_keys:
        tx.actor.authorise(Permission.EDIT_PLAYERS)
    namesakes = possible_namesakes(tx, lookup)
    ids = lookup.create(tx, lookup.new_keys, {})
    if tx.import_id:
        remembered.remember_names(tx, lookup.answers)
    for player in register.get_many(tx, ids.values()):
        audit.note(tx, Action.ADD, "player", player.id, after=register.facts_of(player))
    stored = {who: each._replace(id=ids.get(each.id, each.id)) for who, each in found.items()}
    return ListedPlayers(
        stored, [each.name for each in lookup.new_keys], warnings + left_out_warnings(faults), namesakes
    )


class Newcomers(NamedTuple):
    ids: dict[str, int]
    """Whom each name means: a player who has been added, or one whom an answer has chosen."""
    faults: dict[str, Fault]
    """Why a name can mean nobody. One with choices is a question."""
    warnings: list[Fault]


def add_unknown_names(
    tx: Writing, first_rows: Mapping[str, int], met: Collection[tuple[str, str]], options: SheetOptions
) -> Newcomers:
    """Settle some names by the `options`, and add those that are new. `met` has the names that play each other."""
    people = {WrittenPlayer(name): row for name, row in first_rows.items()}
    lookup = look_up_names(tx, people, options, may_create=options.create_players)
    found, faults = dict[str, int](), dict[str, Fault]()
    for name in first_rows:
        meant = lookup.meant[WrittenPlayer(name)]
        if isinstance(meant, KnownPlayer):
            found[name] = meant.id
        else:  # A batch is stored whole, so no row can be left out.
            faults[name] = replace(meant, choices=tuple(x for x in meant.choices if x.parameter != "skip_faulty"))
    pairs = {(found[one], found[other]) for one, other in met if one in found and other in found}
    warnings = ask_who_is_meant(tx, lookup, list(lookup.new_keys), pairs)
    if lookup.new_keys:
        tx.actor.authorise(Permission.EDIT_PLAYERS)
    made = lookup.create(tx, lookup.new_keys, {})
    for player in register.get_many(tx, made.values()):
        audit.note(tx, Action.ADD, "player", player.id, after=register.facts_of(player))
    return Newcomers({name: made.get(player_id, player_id) for name, player_id in found.items()}, faults, warnings)
