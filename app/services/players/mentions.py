"""Where a player is named in other people's words: labels, reasons and receipts."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Table, func, or_, select, tuple_, union

from app.db import bulk
from app.db import tables as t
from app.db.columns import Holds
from app.db.rows import PlayerRow
from app.names import label_key, name_key, name_pattern
from app.services.core import audit
from app.services.core.archive import Record, Writing
from app.services.core.secrets import digest
from app.services.players.openings import plays_in

_STRUCTURE = {
    *("code", "severity", "template", "field", "kind", "outcome", "role", "won_by", "filled", "choice", "differences"),
    *("played_on", "played_at", "starts_on", "ends_on", "as_of", "opening", "written_at", "day", "since", "until"),
}
"""Keys in stored JSON whose values are our own words or dates, never a name."""
p = t.players.c


Scrub = Callable[[str], str]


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
    """Replaces one player's names, aliases and member numbers."""

    def __init__(self, tx: Writing, rows: Sequence[PlayerRow], label: str) -> None:
        self._tx, self.ids, self.label = tx, [row.id for row in rows], label
        self._names = {row.name for row in rows if not row.anonymised}
        self._numbers = {row.member_number for row in rows if row.member_number}
        self._aliases = set(tx.db.scalars(select(t.aliases.c.alias).where(t.aliases.c.player_id.in_(self.ids))))
        remembered = t.remembered_names.c
        self._aliases.update(tx.db.scalars(select(remembered.name).where(remembered.player_id.in_(self.ids))))
        for entry in audit.changes(tx, own_entries(self.ids)):
            for state in filter(None, (entry.before, entry.after)):
                self._names.update(filter(None, [state.get("name")]))
                self._aliases.update(state.get("aliases", ()))
                self._numbers.update(filter(None, [state.get("member_number")]))
        self._names.discard(label)
        keys = {name_key(name) for name in self._names | self._aliases}
        sharing = select(func.coalesce(p.merged_into, p.id)).where(p.name_key.in_(keys), p.id.not_in(self.ids))
        self.namesakes = set(tx.db.scalars(sharing))
        self.in_logs = self._replacing(self._names | self._aliases)
        # An alias of one word, such as Open, may well mean something else in an event's name.
        self._in_labels = self._replacing(self._names | {alias for alias in self._aliases if " " in alias})

    def _replacing(self, names: set[str]) -> Scrub:
        """Not inside another player's longer name, such as Ola in Ola Hansen, nor before another's number.

        A name of one or two letters is replaced only where it is the whole text.
        """
        keys, label = {name_key(name) for name in names}, self.label
        if not (telling := [name for name in names if sum(map(str.isalpha, name)) > 2]):
            return lambda text: label if text in names else text
        pattern = name_pattern(telling)
        others = self._tx.db.scalars(select(p.name).where(p.id.not_in(self.ids)))
        longer = [name for name in others if pattern.search(name) and name_key(name) not in keys]
        own = "|".join([*(f"#{re.escape(number)}" for number in self._numbers), *(f"id {each}" for each in self.ids)])
        namesake = rf"{pattern.pattern} \((?!(?:{own})\))(?:#|id )[^)]+\)"
        either = re.compile("|".join([*map(re.escape, longer), namesake, f"(?P<own>{pattern.pattern})"]), pattern.flags)
        return lambda text: (
            label if text in names else either.sub(lambda found: label if found["own"] else found[0], text)
        )

    def without_numbers(self, text: str) -> str:
        """A short number is only known to be a member number after # or a word for it."""
        for number in (each for each in self._numbers if each in text):
            sign = "" if len(number) > 4 else r"(?:#|(?:nr|no|nummer|number|medlem|member)\.? ?)"
            text = re.sub(rf" ?\(#{re.escape(number)}\)", "", text)
            text = re.sub(rf"(?<![\w/-])({sign}){re.escape(number)}(?![\w/-])", r"\1…", text, flags=re.IGNORECASE)
        return text

    def scrub_everywhere(self, chosen: Collection[str] | None) -> list[Mention]:
        """A text that is not tied to the player goes if it is `chosen`, or with None, if nobody shares the name."""
        found: dict[tuple[str, bool], Mention] = {}

        def scrub(place: str, names_out: Scrub, is_tied: bool, text: str) -> str:
            is_numbered = any(f"(#{number})" in text for number in self._numbers)
            if (new := self.without_numbers(names_out(text))) == text:
                return text
            key, is_sure = digest(text)[:16], is_tied or is_numbered
            goes = is_sure or (not self.namesakes if chosen is None else key in chosen)
            found.setdefault((key, is_sure), Mention(key, place, text, new, is_sure, goes))
            return new if goes else text

        ties = _Ties(self._tx, set(self.ids), self.namesakes)
        for holds, names_out in ((Holds.LABEL, self._in_labels), (Holds.LOG, self.in_logs)):
            for table, columns in groupby(t.marked(holds), lambda column: column.table):
                changes = self._changes(
                    table, [each.name for each in columns], ties, partial(scrub, table.name, names_out)
                )
                for key, new in list(changes):
                    if table is t.users:
                        new["name"] = f"{new['name']} ({key[0]})"
                        new["name_key"] = label_key(new["name"])
                    self._tx.db.execute(table.update().where(tuple_(*table.primary_key) == tuple_(*key)), new)
        return list(found.values())

    def _changes(
        self, table: Table[Any], columns: list[str], ties: "_Ties", scrub: Callable[[bool, str], str]
    ) -> Iterator[tuple[list[Any], dict[str, Any]]]:
        has_text = or_(*(table.c[name].is_not(None) for name in columns))
        for row in self._tx.db.execute(select(table).where(has_text).execution_options(yield_per=bulk.BATCH)):
            # Other players' own entries hold their own names, which may be the same as this one.
            is_a_players = table is t.audit and row.subject == "player"
            old = {name: getattr(row, name) for name in (("reason",) if is_a_players else columns)}
            in_row = partial(scrub, ties.is_tied(table, row))
            if (new := {name: self._scrubbed(value, in_row) for name, value in old.items()}) != old:
                yield [getattr(row, each.name) for each in table.primary_key], new

    def _scrubbed(self, value: Any, scrub: Scrub) -> Any:
        if isinstance(value, str):
            return scrub(value)
        if isinstance(value, list):
            return [self._scrubbed(each, scrub) for each in value]
        if (
            not isinstance(value, dict) or value.get("player_id", self.ids[0]) not in self.ids
        ):  # A namesake's line stays.
            return value
        new = {key: each if key in _STRUCTURE else self._scrubbed(each, scrub) for key, each in value.items()}
        if value.get("kind") == "rename":  # A player list's new name for this player, which may never have been stored.
            new["new"] = self.label
        return new | ({"number": "…"} if value.get("number") in self._numbers else {})


def own_entries(ids: list[int]) -> ColumnElement[bool]:
    return (t.audit.c.subject == "player") & t.audit.c.subject_id.in_(ids)


class _Ties:
    """The player's own record, matches and imports. A match against a namesake could be about either."""

    def __init__(self, tx: Writing, ids: set[int], namesakes: set[int]) -> None:
        m, c = t.matches.c, t.import_claims.c
        played = tx.db.execute(select(m.id, m.import_id, m.winner_id, m.loser_id).where(plays_in(list(ids)))).all()
        claiming = select(c.import_id).where(m.id.between(c.first_match_id, c.last_match_id), plays_in(list(ids)))
        imports = {import_id for _, import_id, _, _ in played}
        imports.update(tx.db.scalars(union(claiming, select(p.import_id).where(p.id.in_(ids)))))
        matches = {match_id for match_id, _, *sides in played if namesakes.isdisjoint(sides)}
        self._subjects: dict[str, Collection[int | None]] = {"player": ids, "match": matches, "import": imports}

    def is_tied(self, table: Table[Any], row: Record) -> bool:
        if table is t.audit:
            if any(each["player"] in self._subjects["player"] for each in (row.after or {}).get("hand_points", ())):
                return True
            return row.subject_id in self._subjects.get(row.subject, ())
        if table is t.imports:
            listed = map(int, row.receipt.get("filled", ()))
            return row.id in self._subjects["import"] or any(each in self._subjects["player"] for each in listed)
        if any(getattr(row, side, None) in self._subjects["player"] for side in ("player_id", "opponent_id")):
            return True
        return (row.id if table is t.matches else getattr(row, "match_id", None)) in self._subjects["match"]
