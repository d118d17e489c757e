"""A proof's token: enough of a list to tell later whether it still stands, and what has changed. Nothing is stored."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, Self
from zlib import crc32

from app.faults import Fault, fault
from app.rating.formula import printed
from app.services.core.secrets import digest

_LINE = re.compile(r"(\d{1,9}):(-?\d{1,9}):(\d{1,9}):(\d{1,3})", re.ASCII)


class Line(NamedTuple):
    """What a token keeps of a row."""

    tenths: int
    matches: int
    wording: int

    @classmethod
    def of(cls, rating: float, matches: int, name: str, club: str | None) -> Self:
        return cls(round(printed(rating) * 10), matches, crc32(f"{name}\n{club}".encode()) % 1000)


@dataclass(frozen=True, slots=True)
class Proof:
    code: str
    """Short enough to print, and to compare by eye."""
    lines: Mapping[int, Line]

    @classmethod
    def of(cls, content: Sequence[object], lines: Mapping[int, Line]) -> Self:
        return cls(digest(repr(content))[:8].upper(), lines)

    @classmethod
    def read(cls, token: str) -> Self:
        code, _, rest = token.strip().partition(",")
        return cls(code.upper(), {int(key): Line(*map(int, line)) for key, *line in _LINE.findall(rest)})

    @property
    def token(self) -> str:
        return ",".join([self.code, *(":".join(map(str, (key, *line))) for key, line in self.lines.items())])


def differences(then: Proof, now: Proof, names: Mapping[int, str]) -> Iterator[Fault]:
    for player_id in (each for each in {**now.lines, **then.lines} if each in names and then.lines):
        old, new, name = then.lines.get(player_id), now.lines.get(player_id), names[player_id]
        if old is None:
            yield fault("proof_outdated", "{name} has come onto the list.", name=name)
        elif new is None:
            yield fault("proof_outdated", "{name} has left the list.", name=name)
        elif old[:2] != new[:2]:
            yield fault(
                "proof_outdated",
                "{name} had {old} after {before:match|matches}, and now has {new} after {after}.",
                name=name,
                old=Decimal(old.tenths).scaleb(-1),
                new=Decimal(new.tenths).scaleb(-1),
                before=old.matches,
                after=new.matches,
            )
        elif old != new:
            yield fault("proof_outdated", "{name} has another name or club.", name=name)
