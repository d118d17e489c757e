"""Where a player is named in other people's words: labels, reasons and receipts."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, CompoundSelect, Table, func, or_, select, tuple_, union

from app.db import bulk, tables
from app.db.columns import Holds
from app.db.rows import PlayerRow
from app.names import label_key, name_key, name_pattern
from app.services.core import audit, retries
from app.services.core.archive import Record, Writing
from app.services.core.secrets import digest
from app.services.players.checkpoints import plays_in

STRUCTURE = {
    *("code", "severity", "template", "field", "kind", "outcome", "role", "won_by", "filled", "choice", "differences"),
    *("played_on", "played_at", "starts_on", "ends_on", "as_of", "opening", "written_at", "day", "since", "until"),
    *("checkpoint", "guest_since", "guest_until", "unlisted_since"),
}
"""Keys in stored JSON whose values are our own words or dates, never a name."""
_EXTERNAL_ID = "external_id"
"""One that names the player goes whole. If it were only changed, the match would count twice when it is sent again."""


Scrub = Callable[[str], str]
_ScrubText = Callable[[str, bool], str]
"""Takes a text, and whether it is tied to the player."""


@dataclass(frozen=True, slots=True)
class Mention:
    key: str
    """For choosing it."""
    place: str
    """The table that holds it."""
    text: str
    scrubbed: str
    is_tied: bool
    """It stands in the player's own record, match or import, and always goes."""
    goes: bool


class Scrubber:
    """Replaces one player's names, aliases and member numbers, and keeps a list of where it found them."""

    def __init__(self, tx: Writing, rows: Sequence[PlayerRow], label: str, chosen: Collection[str] | None) -> None:
        """A text that is not tied to the player goes if it is `chosen`, or with None, if nobody shares the name."""
        self._tx, self.ids, self.label, self._chosen = tx, [row.id for row in rows], label, chosen
        self._found: dict[tuple[str, bool], Mention] = {}
        self.names = {row.name for row in rows if not row.anonymised}
        self.numbers = {row.member_number for row in rows if row.member_number}
        alias, remembered = tables.aliases.c, tables.remembered_names.c
        self.aliases = set(tx.db.scalars(select(alias.alias).where(alias.player_id.in_(self.ids))))
        self.aliases.update(tx.db.scalars(select(remembered.name).where(remembered.player_id.in_(self.ids))))
        for entry in audit.changes(tx, own_entries(self.ids)):
            for state in filter(None, (entry.before, entry.after)):
                self.names.update(filter(None, [state.get("name")]))
                self.aliases.update(state.get("aliases", ()))
                self.numbers.update(filter(None, [state.get("member_number")]))
        self.names.discard(label)
        keys = {name_key(name) for name in self.names | self.aliases}
        aliased = [
            owner for name, owner in tx.db.execute(select(alias.alias, alias.player_id)) if name_key(name) in keys
        ]
        sharing = select(
            func.coalesce(tables.players.c.merged_into, tables.players.c.id),
            tables.players.c.id,
            tables.players.c.import_id,
        ).where(tables.players.c.name_key.in_(keys))
        self._bearers = tx.db.execute(sharing.order_by(tables.players.c.id)).all()
        self.namesakes = {*aliased, *(staying for staying, _, _ in self._bearers)} - set(self.ids)
        self._in_logs = self._replacing(self.names | self.aliases)
        # An alias of one word, such as Open, may well mean something else in an event's name.
        self._in_labels = self._replacing(self.names | {alias for alias in self.aliases if " " in alias})

    @property
    def mentions(self) -> list[Mention]:
        return list(self._found.values())

    def _replacing(self, names: set[str]) -> Scrub:
        """Not inside another player's longer name, such as Ola in Ola Hansen, nor before another's number.

        A name of one or two letters is replaced only where it is the whole text.
        """
        keys, label = {name_key(name) for name in names}, self.label
        if not (telling := [name for name in names if sum(map(str.isalpha, name)) > 2]):
            return lambda text: label if text in names else text
        pattern = name_pattern(telling)
        others = self._tx.db.scalars(select(tables.players.c.name).where(tables.players.c.id.not_in(self.ids)))
        longer = [name for name in others if pattern.search(name) and name_key(name) not in keys]
        own = "|".join([*(f"#{re.escape(number)}" for number in self.numbers), *(f"id {each}" for each in self.ids)])
        namesake = rf"{pattern.pattern} \((?!(?:{own})\))(?:#|id )[^)]+\)"
        either = re.compile("|".join([*map(re.escape, longer), namesake, f"(?P<own>{pattern.pattern})"]), pattern.flags)
        return lambda text: (
            label if text in names else either.sub(lambda found: label if found["own"] else found[0], text)
        )

    def _without_numbers(self, text: str, *, is_about_player: bool) -> str:
        """A short number is known to be a member number only after #, a word for it, or the name.

        In a text that is about the player, three digits are enough.
        """
        for number in (each for each in self.numbers if each in text):
            is_telling = len(number) > (2 if is_about_player else 4)
            sign = "" if is_telling else rf"(?:#|(?:nr|no|nummer|number|medlem|member)\.? ?|{self.label},? \(?)"
            text = re.sub(rf" ?\(#{re.escape(number)}\)", "", text)
            found = rf"(?<![\w/-])({sign})(?<!Anonym ){re.escape(number)}(?![\w/-])"
            text = re.sub(found, r"\1…", text, flags=re.IGNORECASE)
        return text

    def _without_player(self, names_out: Scrub, text: str, *, is_tied: bool = False) -> str:
        return self._without_numbers(new := names_out(text), is_about_player=is_tied or new != text)

    def removed_from(self, text: str) -> str:
        """The text without the player's names, aliases and numbers, whoever else may share them."""
        return self._without_player(self._in_logs, text)

    def finds(self, text: str) -> bool:
        return self._without_player(self._in_labels, text) != text

    def is_surely_in(self, text: str) -> bool:
        """By the number, or by a name that nobody else has."""
        return self._without_player(str if self.namesakes else self._in_logs, text) != text

    def goes(self, place: str, text: str, new: str, *, is_tied: bool) -> bool:
        """Note a text that holds the player, and say whether it is to be replaced by `new`."""
        key, is_sure = digest(text)[:16], is_tied or any(f"(#{number})" in text for number in self.numbers)
        goes = is_sure or (not self.namesakes if self._chosen is None else key in self._chosen)
        self._found.setdefault((key, is_sure), Mention(key, place, text, new, is_sure, goes))
        return goes

    def scrub_everywhere(self) -> None:
        """In every column that holds labels or accounts."""
        ties = _Ties(self._tx, set(self.ids), self.namesakes)
        for holds, names_out in ((Holds.LABEL, self._in_labels), (Holds.LOG, self._in_logs)):
            for table, columns in groupby(tables.marked(holds), lambda column: column.table):
                scrub = partial(self._scrubbed_text, table.name, names_out)
                for key, new in list(self._changes(table, [each.name for each in columns], ties, scrub)):
                    if table is tables.clubs:
                        new["name_key"] = label_key(new["name"])
                    self._tx.db.execute(table.update().where(tuple_(*table.primary_key) == tuple_(*key)), new)

    def _scrubbed_text(self, place: str, names_out: Scrub, text: str, is_tied: bool) -> str:
        new = self._without_player(names_out, text, is_tied=is_tied and names_out is self._in_logs)
        return new if new != text and self.goes(place, text, new, is_tied=is_tied) else text

    def _changes(
        self, table: Table[Any], columns: list[str], ties: "_Ties", scrub: _ScrubText
    ) -> Iterator[tuple[list[Any], dict[str, Any]]]:
        has_text = or_(*(table.c[name].is_not(None) for name in columns))
        if table is tables.retries:  # The others are left to `kept_answers`.
            has_text &= tables.retries.c.kind != retries.WHOLE_ANSWER
        for row in self._tx.db.execute(select(table).where(has_text).execution_options(yield_per=bulk.BATCH)):
            old = {name: getattr(row, name) for name in columns}
            # A player's or a user's own name is theirs, even where it is the same as this one.
            theirs = ("name", "member_number") if table is tables.audit and row.subject in ("player", "user") else ()
            walk = _Walk(self, ties, scrub, {*STRUCTURE, *theirs, "new_players"})
            new = {name: walk.scrubbed(value, ties.is_tied(table, row)) for name, value in old.items()}
            if new.get(_EXTERNAL_ID) != old.get(_EXTERNAL_ID):
                new[_EXTERNAL_ID] = None
            if table is tables.imports and "new_players" in row.receipt:
                new["receipt"]["new_players"] = list(self._new_players(row.id, row.receipt["new_players"]))
            if new != old:
                yield [getattr(row, each.name) for each in table.primary_key], new

    def _new_players(self, import_id: int, listed: list[str]) -> Iterator[str]:
        """A receipt lists them in the order of their ids, which tells namesakes apart."""
        keys = {name_key(name) for name in self.names | self.aliases}
        made = iter([own in self.ids for _, own, made_by in self._bearers if made_by == import_id])
        return (self.label if name_key(name) in keys and next(made, True) else name for name in listed)


@dataclass(frozen=True, slots=True)
class _Walk:
    """Through stored JSON. A line that names its player or its match is tied to that, whatever the whole is."""

    scrubber: Scrubber
    ties: "_Ties"
    scrub: _ScrubText
    passed_over: Collection[str]

    def scrubbed(self, value: Any, is_tied: bool) -> Any:
        if isinstance(value, str):
            return self.scrub(value, is_tied)
        if isinstance(value, list):
            return [self.scrubbed(each, is_tied) for each in value]
        if not isinstance(value, dict):
            return value
        passed_over, is_own = self.passed_over, value.get("player_id") in self.scrubber.ids
        if value.get("player_id") and not is_own:
            passed_over, is_tied = {*passed_over, "name", "old", "new"}, False
        elif value.get("match_id"):
            is_tied = self.ties.is_own_match(value["match_id"])
        new = {
            key: each if key in passed_over else self.scrubbed(each, is_tied or is_own) for key, each in value.items()
        }
        if new.get(_EXTERNAL_ID) != value.get(_EXTERNAL_ID):
            del new[_EXTERNAL_ID]
        if is_own and value.get("kind") == "rename":  # A player list's new name, which may never have been stored.
            new["new"] = self.scrubber.label
        return new | ({"number": "…"} if value.get("number") in self.scrubber.numbers else {})


def own_entries(ids: list[int]) -> ColumnElement[bool]:
    return (tables.audit.c.subject == "player") & tables.audit.c.subject_id.in_(ids)


def _imports_of(tx: Writing, ids: set[int]) -> set[int | None]:
    """Those whose files had one of these players."""
    m, c, plays = tables.matches.c, tables.import_claims.c, plays_in(list(ids))
    claiming = select(c.import_id).where(m.id.between(c.first_match_id, c.last_match_id), plays)
    found: CompoundSelect[Any] = union(
        select(m.import_id).where(plays),
        claiming,
        select(tables.players.c.import_id).where(tables.players.c.id.in_(ids)),
    )
    lists = tx.db.execute(select(tables.imports.c.id, tables.imports.c.receipt["filled"])) if ids else ()
    return {*tx.db.scalars(found), *(key for key, filled in lists if not ids.isdisjoint(map(int, filled or ())))}


class _Ties:
    """The player's own record, matches and imports. One that a namesake is in too could be about either."""

    def __init__(self, tx: Writing, ids: set[int], namesakes: set[int]) -> None:
        m = tables.matches.c
        matches = set(tx.db.scalars(select(m.id).where(plays_in(list(ids)), ~plays_in(list(namesakes)))))
        imports = _imports_of(tx, ids) - _imports_of(tx, namesakes)
        self._subjects: dict[str, Collection[int | None]] = {"player": ids, "match": matches, "import": imports}

    def is_own_match(self, match_id: int) -> bool:
        return match_id in self._subjects["match"]

    def is_tied(self, table: Table[Any], row: Record) -> bool:
        if table is tables.audit:
            if any(each["player"] in self._subjects["player"] for each in (row.after or {}).get("hand_points", ())):
                return True
            return row.subject_id in self._subjects.get(row.subject, ())
        if table is tables.imports:
            return row.id in self._subjects["import"]
        if any(getattr(row, side, None) in self._subjects["player"] for side in ("player_id", "opponent_id")):
            return True
        return (row.id if table is tables.matches else getattr(row, "match_id", None)) in self._subjects["match"]
