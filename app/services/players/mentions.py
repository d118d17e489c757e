"""Find where a player is named in other people's words, such as labels, reasons and receipts, and take the name out.

To *scrub* a text is to replace the player's names with a label such as “Anonym 12”, and the member numbers with “…”.
A text is *tied* to the player if it stands in the player's own record, match or import, and is then always scrubbed.
Any other text is *doubtful*, since it may be about a namesake, and the admin may choose which of those to scrub.

`PersonalData` is what to look for, `Scrubber` scrubs one text, and `scrub_tables` goes through all that is stored.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

from sqlalchemy import ColumnElement, CompoundSelect, Table, func, or_, select, tuple_, union

from app.db import bulk, tables
from app.db.columns import Holds
from app.db.rows import PlayerRow
from app.names import label_key, name_key, name_pattern
from app.services.core import audit, retries
from app.services.core.archive import Reading, Record, Writing
from app.services.core.secrets import digest
from app.services.players.checkpoints import plays_in

NAMELESS_KEYS = {
    *("code", "severity", "template", "field", "kind", "outcome", "role", "won_by", "filled", "choice", "differences"),
    *("played_on", "played_at", "starts_on", "ends_on", "as_of", "opening", "written_at", "day", "since", "until"),
    *("checkpoint", "guest_since", "guest_until", "unlisted_since", "starts_at"),
}
"""Keys in stored JSON whose values are our own words or dates, never a name."""
KEYS_THAT_GO_WHOLE = ("external_id", "link")
"""Such a text goes whole if it names the player.

If it were only changed, a match would count twice when it is sent again, and a link would lead astray.
"""

_ReplaceNames = Callable[[str], str]
_ScrubText = Callable[[str, bool, bool], str]
"""Takes a text, whether it is tied to the player and whether it goes whole, and returns the text to store."""


@dataclass(frozen=True, slots=True)
class Mention:
    """A stored text that holds the player's name or number, and what it is without them."""

    key: str
    """For choosing it."""
    place: str
    """The table that holds it."""
    text: str
    scrubbed: str
    """Empty if the whole text goes, as a web address does."""
    is_tied: bool
    """It stands in the player's own record, match or import, and always goes."""
    goes: bool
    """The text is replaced by `scrubbed`."""


# What to look for


class _NameBearer(NamedTuple):
    """A row of the register that has one of the player's names: the player's own, or a namesake's."""

    staying_id: int
    player_id: int
    import_id: int | None


@dataclass(frozen=True, slots=True)
class PersonalData:
    """All that has ever identified one player, and the other players who share a name with them."""

    ids: list[int]
    """Those of the player's rows in the register."""
    label: str
    """What replaces the name, such as “Anonym 12”."""
    names: set[str]
    aliases: set[str]
    """With the names that clubs' files have used for the player."""
    numbers: set[str]
    namesake_ids: set[int]
    name_bearers: list[_NameBearer]
    """In the order of their ids."""


def read_personal_data(tx: Reading, rows: Sequence[PlayerRow], label: str) -> PersonalData:
    """Return the present and former names, aliases and numbers of the player with these rows, and any namesakes."""
    ids = [row.id for row in rows]
    names = {row.name for row in rows if not row.anonymised}
    numbers = {row.member_number for row in rows if row.member_number}
    aliases = set(tx.db.scalars(select(tables.aliases.c.alias).where(tables.aliases.c.player_id.in_(ids))))
    remembered = select(tables.remembered_names.c.name).where(tables.remembered_names.c.player_id.in_(ids))
    aliases.update(tx.db.scalars(remembered))
    for entry in audit.changes(tx, is_entry_about(ids)):
        for state in (entry.before or {}, entry.after or {}):
            if state.get("name"):
                names.add(state["name"])
            if state.get("member_number"):
                numbers.add(state["member_number"])
            aliases.update(state.get("aliases", ()))
    names.discard(label)

    keys = {name_key(name) for name in names | aliases}
    all_aliases = tx.db.execute(select(tables.aliases.c.alias, tables.aliases.c.player_id))
    alias_owner_ids = {player_id for alias, player_id in all_aliases if name_key(alias) in keys}
    staying_id = func.coalesce(tables.players.c.merged_into, tables.players.c.id)
    same_name = (
        select(staying_id, tables.players.c.id, tables.players.c.import_id)
        .where(tables.players.c.name_key.in_(keys))
        .order_by(tables.players.c.id)
    )
    bearers = [_NameBearer._make(row) for row in tx.db.execute(same_name)]
    namesake_ids = (alias_owner_ids | {bearer.staying_id for bearer in bearers}) - set(ids)
    return PersonalData(ids, label, names, aliases, numbers, namesake_ids, bearers)


def is_entry_about(player_ids: list[int]) -> ColumnElement[bool]:
    """Return the SQL condition that an audit entry has one of these players as its subject."""
    return (tables.audit.c.subject == "player") & tables.audit.c.subject_id.in_(player_ids)


# Scrubbing one text


class Scrubber:
    """Replaces one player's names, aliases and member numbers in texts, and keeps a list of where it found them."""

    def __init__(self, tx: Reading, person: PersonalData, chosen: Collection[str] | None) -> None:
        """A doubtful text is scrubbed if its key is among the `chosen`, or with None, if nobody shares the name."""
        self.person = person
        self._chosen = chosen
        self._mentions: dict[tuple[str, bool], Mention] = {}
        self._replace_in_log = _name_replacer(tx, person, person.names | person.aliases)
        # An alias of one word, such as Open, may well mean something else in an event's name.
        longer_aliases = {alias for alias in person.aliases if " " in alias}
        self._replace_in_label = _name_replacer(tx, person, person.names | longer_aliases)

    @property
    def mentions(self) -> list[Mention]:
        """Return the texts that have been noted as holding the player, in the order found."""
        return list(self._mentions.values())

    def without_player(self, text: str) -> str:
        """Return the text without the player's names, aliases and numbers, whoever else may share them."""
        return self._scrub(self._replace_in_log, text)

    def is_in_label(self, text: str) -> bool:
        """Return whether a label, such as a user name, holds the player's name, number or an alias of several words."""
        return self._scrub(self._replace_in_label, text) != text

    def is_surely_in(self, text: str) -> bool:
        """Return whether the text holds the player's member number, or a name that no other player has."""
        if self.person.namesake_ids:
            return self._without_numbers(text, is_about_player=False) != text
        return self.without_player(text) != text

    def scrub_label(self, table_name: str, text: str, is_tied: bool, goes_whole: bool) -> str:
        """Return a label, such as an event's name, as it is to be stored. Note it if it holds the player."""
        scrubbed = self._scrub(self._replace_in_label, text)
        return self._choose(table_name, text, scrubbed, is_tied=is_tied, goes_whole=goes_whole)

    def scrub_log_text(self, table_name: str, text: str, is_tied: bool, goes_whole: bool) -> str:
        """Return a text of a log, such as a reason, as it is to be stored. Note it if it holds the player."""
        scrubbed = self._scrub(self._replace_in_log, text, is_about_player=is_tied)
        return self._choose(table_name, text, scrubbed, is_tied=is_tied, goes_whole=goes_whole)

    def note_mention(self, table_name: str, text: str, scrubbed: str, *, is_tied: bool) -> bool:
        """Note a text that holds the player, and return whether it is to be replaced by `scrubbed`."""
        key = digest(text)[:16]
        is_sure = is_tied or any(f"(#{number})" in text for number in self.person.numbers)
        if is_sure:
            is_replaced = True
        elif self._chosen is None:
            is_replaced = not self.person.namesake_ids
        else:
            is_replaced = key in self._chosen
        self._mentions.setdefault((key, is_sure), Mention(key, table_name, text, scrubbed, is_sure, is_replaced))
        return is_replaced

    def _choose(self, table_name: str, text: str, scrubbed: str, *, is_tied: bool, goes_whole: bool) -> str:
        """Return `scrubbed` if the text is to be replaced, and otherwise `text`. Note a mention if the two differ."""
        if scrubbed == text:
            return text
        if goes_whole:
            scrubbed = ""
        is_replaced = self.note_mention(table_name, text, scrubbed, is_tied=is_tied)
        return scrubbed if is_replaced else text

    def _scrub(self, replace_names: _ReplaceNames, text: str, *, is_about_player: bool = False) -> str:
        """Return the text with the names replaced, and then the numbers. A text with the name is about the player."""
        without_names = replace_names(text)
        if text.startswith(("http://", "https://")):  # A link may hold the name in percent-encoding.
            decoded = unquote_plus(without_names)
            if replace_names(decoded) != decoded:
                without_names = replace_names(decoded)
        return self._without_numbers(without_names, is_about_player=is_about_player or without_names != text)

    def _without_numbers(self, text: str, *, is_about_player: bool) -> str:
        """Return the text without the player's member numbers.

        A short number is known to be a member number only after #, a word for it, or the name. It takes five digits to
        stand alone, or three in a text that is about the player.
        """
        shortest_alone = 3 if is_about_player else 5
        for number in self.person.numbers:
            if number not in text:
                continue
            prefix = ""
            if len(number) < shortest_alone:
                prefix = rf"(?:#|(?:nr|no|nummer|number|medlem|member)\.? ?|{self.person.label},? \(?)"
            text = re.sub(rf" ?\(#{re.escape(number)}\)", "", text)
            pattern = rf"(?<![\w/-])({prefix})(?<!Anonym ){re.escape(number)}(?![\w/-])"
            text = re.sub(pattern, r"\1…", text, flags=re.IGNORECASE)
        return text


def _name_replacer(tx: Reading, person: PersonalData, names: set[str]) -> _ReplaceNames:
    """Return a function that replaces these names in a text with the player's label.

    A name of one or two letters is replaced only where it is the whole text.
    """
    searchable = [name for name in names if sum(map(str.isalpha, name)) > 2]
    pattern = _pattern_for_own_names(tx, person, names, searchable) if searchable else None

    def replacement(found: re.Match[str]) -> str:
        """Return the label for the player's own name, and another player's name as it stands."""
        return person.label if found["own"] else found.group()

    def replace_names(text: str) -> str:
        """Return the text with the player's label for each of the names."""
        if text in names:
            return person.label
        if pattern is None:
            return text
        return pattern.sub(replacement, text)

    return replace_names


def _pattern_for_own_names(
    tx: Reading, person: PersonalData, names: set[str], searchable: list[str]
) -> re.Pattern[str]:
    """Return a pattern that finds the `searchable` names, with the group `own` set only where they mean this player.

    A name inside another player's longer name, such as Ola in Ola Hansen, or before another's number or id, is theirs.
    """
    own_name = name_pattern(searchable)
    own_keys = {name_key(name) for name in names}
    other_names = tx.db.scalars(select(tables.players.c.name).where(tables.players.c.id.not_in(person.ids)))
    longer_names = [re.escape(name) for name in other_names if own_name.search(name) and name_key(name) not in own_keys]
    own_numbers = [f"#{re.escape(number)}" for number in person.numbers]
    own_ids = [f"id {player_id}" for player_id in person.ids]
    own_marks = "|".join(own_numbers + own_ids)
    namesakes_label = rf"{own_name.pattern} \((?!(?:{own_marks})\))(?:#|id )[^)]+\)"
    return re.compile("|".join([*longer_names, namesakes_label, f"(?P<own>{own_name.pattern})"]), own_name.flags)


# Which rows are tied to the player


@dataclass(frozen=True, slots=True)
class _Ties:
    """The player's own rows in the register, matches and imports."""

    player_ids: set[int]
    match_ids: set[int]
    import_ids: set[int | None]

    def is_tied(self, table: Table[Any], row: Record) -> bool:
        """Return whether a row of any table is about the player, or one of the player's own matches or imports."""
        if table is tables.audit:
            return self._is_entry_tied(row)
        if table is tables.imports:
            return row.id in self.import_ids
        if any(getattr(row, column, None) in self.player_ids for column in ("player_id", "opponent_id")):
            return True
        if table is tables.matches:
            return row.id in self.match_ids
        return getattr(row, "match_id", None) in self.match_ids

    def _is_entry_tied(self, entry: Record) -> bool:
        """Return whether an audit entry gives the player points by hand, or has a subject that is the player's own."""
        hand_points = (entry.after or {}).get("hand_points", ())
        if any(points["player"] in self.player_ids for points in hand_points):
            return True
        own_ids: dict[str, Collection[int | None]] = {
            "player": self.player_ids,
            "match": self.match_ids,
            "import": self.import_ids,
        }
        return entry.subject_id in own_ids.get(entry.subject, ())


def _read_ties(tx: Reading, person: PersonalData) -> _Ties:
    """Return the player's own matches and imports. One that a namesake is in too could be about either, so is not."""
    own_matches = select(tables.matches.c.id).where(plays_in(person.ids), ~plays_in(list(person.namesake_ids)))
    player_ids = set(person.ids)
    match_ids = set(tx.db.scalars(own_matches))
    import_ids = _imports_of(tx, player_ids) - _imports_of(tx, person.namesake_ids)
    return _Ties(player_ids, match_ids, import_ids)


def _imports_of(tx: Reading, player_ids: set[int]) -> set[int | None]:
    """Return the ids of the imports whose files had one of these players."""
    if not player_ids:
        return set()
    plays = plays_in(list(player_ids))
    is_claimed = tables.matches.c.id.between(
        tables.import_claims.c.first_match_id, tables.import_claims.c.last_match_id
    )
    added_a_match = select(tables.matches.c.import_id).where(plays)
    claimed_a_match = select(tables.import_claims.c.import_id).where(is_claimed, plays)
    added_a_player = select(tables.players.c.import_id).where(tables.players.c.id.in_(player_ids))
    query: CompoundSelect[Any] = union(added_a_match, claimed_a_match, added_a_player)
    import_ids: set[int | None] = set(tx.db.scalars(query))
    # A member list's receipt has the ids of the players whose details it filled in.
    for import_id, filled in tx.db.execute(select(tables.imports.c.id, tables.imports.c.receipt["filled"])):
        if not player_ids.isdisjoint(map(int, filled or ())):
            import_ids.add(import_id)
    return import_ids


# Scrubbing the tables


def scrub_tables(tx: Writing, scrubber: Scrubber) -> None:
    """Take the player out of every stored column that is marked as holding labels or logs, JSON included."""
    ties = _read_ties(tx, scrubber.person)
    for holds, scrub in ((Holds.LABEL, scrubber.scrub_label), (Holds.LOG, scrubber.scrub_log_text)):
        for table, columns in groupby(tables.columns_marked(holds), lambda column: column.table):
            rows = _RowScrubber(scrubber.person, ties, partial(scrub, table.name))
            changes = list(_find_changes(tx, table, [column.name for column in columns], rows))
            for primary_key, values in changes:
                if table is tables.clubs:
                    values["name_key"] = label_key(values["name"])
                tx.db.execute(table.update().where(tuple_(*table.primary_key) == tuple_(*primary_key)), values)


def _find_changes(
    tx: Reading, table: Table[Any], columns: list[str], rows: "_RowScrubber"
) -> Iterator[tuple[list[Any], dict[str, Any]]]:
    """Yield the primary key and the scrubbed values of each row of a table in which these columns must change."""
    has_text = or_(*(table.c[name].is_not(None) for name in columns))
    if table is tables.retries:  # Whole answers have rules of their own, in `anonymising`.
        has_text &= tables.retries.c.kind != retries.WHOLE_ANSWER
    for row in tx.db.execute(select(table).where(has_text).execution_options(yield_per=bulk.BATCH)):
        old = {name: getattr(row, name) for name in columns}
        new = rows.scrub_row(table, row, old)
        if new != old:
            yield [getattr(row, column.name) for column in table.primary_key], new


@dataclass(frozen=True, slots=True)
class _RowScrubber:
    """Scrubs the values of one table's rows, going down through any JSON in them. It stores nothing."""

    person: PersonalData
    ties: _Ties
    scrub_text: _ScrubText

    def scrub_row(self, table: Table[Any], row: Record, values: dict[str, Any]) -> dict[str, Any]:
        """Return some of a row's values, by column, with the player taken out."""
        skipped_keys = {*NAMELESS_KEYS, "new_players"}
        if table is tables.audit and row.subject in ("player", "user"):
            # A player's or a user's own name is theirs, even where it is the same as this one.
            skipped_keys |= {"name", "member_number"}
        is_tied = self.ties.is_tied(table, row)
        new = {name: self._scrub_value(name, value, skipped_keys, is_tied) for name, value in values.items()}
        new |= {key: None for key in KEYS_THAT_GO_WHOLE if new.get(key) != values.get(key)}
        if table is tables.imports and "new_players" in row.receipt:
            new["receipt"]["new_players"] = self._scrub_new_players(row.id, row.receipt["new_players"])
        return new

    def _scrub_value(self, key: str, value: Any, skipped_keys: set[str], is_tied: bool) -> Any:
        """Return the JSON value of a key with the player taken out of its texts, except those under `skipped_keys`."""
        if isinstance(value, str):
            return self.scrub_text(value, is_tied, key in KEYS_THAT_GO_WHOLE)
        if isinstance(value, list):
            return [self._scrub_value(key, item, skipped_keys, is_tied) for item in value]
        if isinstance(value, dict):
            return self._scrub_object(value, skipped_keys, is_tied)
        return value

    def _scrub_object(self, old: dict[str, Any], skipped_keys: set[str], is_tied: bool) -> dict[str, Any]:
        """Return a JSON object with the player taken out.

        An object that names its player or its match is tied by that, whatever the row around it is.
        """
        is_own = old.get("player_id") in self.person.ids
        own_skipped_keys = skipped_keys
        if is_own:
            is_tied = True
        elif old.get("player_id"):  # Another player's names are theirs.
            is_tied = False
            own_skipped_keys = skipped_keys | {"name", "old", "new"}
        elif old.get("match_id"):
            is_tied = old["match_id"] in self.ties.match_ids
        new = dict(old)
        for key, value in old.items():
            if key not in own_skipped_keys:
                new[key] = self._scrub_value(key, value, skipped_keys, is_tied)
        for key in KEYS_THAT_GO_WHOLE:
            if new.get(key) != old.get(key):
                del new[key]
        if is_own and old.get("kind") == "rename":  # A player list's new name, which may never have been stored.
            new["new"] = self.person.label
        if old.get("number") in self.person.numbers:
            new["number"] = "…"
        return new

    def _scrub_new_players(self, import_id: int, listed: list[str]) -> list[str]:
        """Return a receipt's list of new players with the label for this player, and not for a namesake.

        A receipt lists them in the order of their ids, which tells namesakes apart.
        """
        keys = {name_key(name) for name in self.person.names | self.person.aliases}
        added = [bearer for bearer in self.person.name_bearers if bearer.import_id == import_id]
        is_own_in_turn = iter([bearer.player_id in self.person.ids for bearer in added])
        scrubbed = []
        for name in listed:
            is_own = name_key(name) in keys and next(is_own_in_turn, True)
            scrubbed.append(self.person.label if is_own else name)
        return scrubbed
