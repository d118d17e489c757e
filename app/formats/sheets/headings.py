"""What a column's heading means, in Norwegian or English."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import permutations, product

from app.faults import Choice, Fault, InvalidError, excerpt, fault, phrase
from app.names import label_key
from app.rules.facts import LABELS

IGNORE = "ignore"
IN_LISTS = ("place", "prize", "team", "season_points")
"""The fields that only a sheet of places or of points has."""

_PLAIN = {
    "date": "date, dato, played on, played, spilt, spilledato, kampdato, matchdato, match date, date played, "
    "date time, dato og tid, date and time, opening date, åpningsdato, inngangsdato, per dato, as of",
    "timestamp": "timestamp, tidsmerke, tidsstempel, completion time, fullføringstidspunkt, submitted at, created at",
    "time": "time, klokkeslett, kl, klokka, tid, tidspunkt, played at, starttid, start time",
    "length": "length, lengde, ml, matchlengde, kamplengde, match length, spilt til, til, match to",
    "score": "score, resultat, result, stilling, sluttresultat, sluttstilling, final score",
    "points": "points, poeng",
    "outcome": "outcome, utfall",
    "walkover": "walkover, wo",
    "rated": "rated, ratet, tellende",
    "voided": "voided, annullert",
    "event": "event, turnering, tournament, arrangement, stevne",
    **{each.name: ", ".join([each.name, each.title.template, *each.headings]) for each in LABELS},
    "external_id": "external id, ekstern id",
    "entry_order": "entry order, registreringsrekkefølge",
    "name": "name, navn, player, spiller, player name, spillernavn, full name, fullt navn",
    "given_name": "given name, first name, fornavn",
    "surname": "surname, last name, family name, etternavn",
    "club": "club, klubb",
    "member_number": "member number, member no, medlemsnr, medlemsnummer",
    "player_key": "player key, spillernøkkel",
    "aliases": "aliases, alias, kallenavn",
    "start_rating": "start rating, startrating",
    "opening_rating": "opening rating, rating, åpningsrating, inngangsrating",
    "opening_matches": "opening matches, matches, kamper, antall kamper, matcher, erfaring, experience, "
    "åpningskamper, inngangskamper",
    "country": "country, land, nasjon, nasjonalitet, nation, nationality",
    "guest": "guest, gjest",
    "former_clubs": "former clubs, tidligere klubber",
    "checkpoints": "checkpoints, kontrollpunkter",
    "guest_since": "guest since, guest from, gjest fra",
    "guest_until": "guest until, gjest til, gjest før",
    "unlisted_since": "unlisted since, off the lists from, av listene fra",
    "last_played": "last played, opening last played, sist spilt, siste kamp",
}
_SIDES = {
    "winner": "winner, winners, winning player, vinner, vinners, vinneren, vant, won by, vunnet av",
    "loser": "loser, losers, losing player, taper, tapers, taperen, tapte",
    "player1": "player 1, spiller 1, player a, spiller a, name 1, navn 1, home, hjemme, white, hvit, "
    "p 1, sp 1, player one, first player, left, venstre, challenger, utfordrer, light, lys, red, rød, top, øverst",
    "player2": "player 2, spiller 2, player b, spiller b, name 2, navn 2, away, borte, black, svart, sort, "
    "opponent, motstander, p 2, sp 2, player two, second player, right, høyre, defender, forsvarer, dark, mørk, "
    "blue, blå, bottom, nederst, visitor",
}
_NUMBERED = {"player1": ["1", "a"], "player2": ["2", "b"]}
_ABOUT_A_SIDE = {
    "": "name, navn, player, spiller, side",
    "_score": "score, points, point, pts, poeng, resultat, result",
    "_number": "member number, member no, number, medlemsnr, medlemsnummer, nr",
    "_key": "key, nøkkel",
    "_club": "club, klubb",
}
_FILLERS = {"of", "for", "the", "s", "til", "på", "av"}

FIELDS = (
    *(name for name in _PLAIN if name not in ("points", "timestamp")),
    *map("".join, product(_SIDES, _ABOUT_A_SIDE)),
    *IN_LISTS,
    IGNORE,
)
"""What a column can be mapped to by hand."""


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", label_key(heading))


def _vocabulary() -> dict[str, str]:
    known = {_key(word): field for field, words in (_PLAIN | _SIDES).items() for word in words.split(",")}
    for (side, names), (suffix, words) in product(_SIDES.items(), _ABOUT_A_SIDE.items()):
        for name, word in product(names.split(",") + _NUMBERED.get(side, []), words.split(",")):
            known.setdefault(_key(name + word), side + suffix)
            known.setdefault(_key(word + name), side + suffix)
    return known


_KNOWN = _vocabulary()


def field_of(heading: str) -> str | None:
    """A remark in brackets, as in "Lengde (poeng)", is passed over unless it is part of the meaning."""
    if len(heading) > 80:
        return None
    return _by_words(heading) or _by_words(re.sub(r"[(\[].*", "", heading))


def rank_among(tiers: Sequence[str], heading: str) -> int | None:
    """The first of some lists of words, with commas between them, that has the heading."""
    key = _key(re.sub(r"[(\[].*", "", heading[:80])) or heading.strip()
    return next((n for n, words in enumerate(tiers) if key in _keys(words)), None)


@cache
def _keys(words: str) -> set[str]:
    return {_key(word) or word.strip() for word in words.split(",")}


def which_column(headings: Sequence[str], places: Sequence[int], field: str) -> Fault:
    asked = fault(
        "ambiguous_columns",
        "The columns {names} seem to hold the same thing. Which one counts?",
        names=", ".join(f"{column_letter(n)} “{excerpt(headings[n])}”" for n in places),
    )
    labels = {n: phrase("Column {letter}: {name}", letter=column_letter(n), name=excerpt(headings[n])) for n in places}
    return asked.offering(*(Choice(label, "column", f"{column_letter(n)}={field}") for n, label in labels.items()))


def _by_words(heading: str) -> str | None:
    """The words may be joined in any way, and stand in any order."""
    if known := _KNOWN.get(_key(heading)):
        return known
    spaced = label_key(re.sub(r"(?<=[a-zæøå])(?=[A-ZÆØÅ])", " ", heading))
    words = [word for word in re.findall(r"[^\W\d_]+|\d+", spaced) if word not in _FILLERS]
    orders = map("".join, permutations(words)) if len(words) <= 4 else ()
    return next((_KNOWN[key] for key in orders if key in _KNOWN), None)


def column_letter(index: int) -> str:
    """Column 0 is A, and column 26 is AA."""
    return (column_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def by_hand(headings: Sequence[str], mapping: Mapping[str, str]) -> dict[int, str]:
    """The columns that a mapping names, by heading, or else by letter or number."""
    keys, found = [label_key(heading) for heading in headings], {}
    for name, field in mapping.items():
        places = [n for n, key in enumerate(keys) if key == label_key(name)]
        for place in places or [n for n in range(len(keys)) if name.strip().upper() in (column_letter(n), str(n + 1))]:
            found[place] = field
    return found


def assign(headings: Sequence[str], chosen: dict[int, str], row: int | None) -> dict[str, int]:
    """Each field's column, with the `chosen` ones as they are. Two columns for one field are a question."""
    fields = {n: field for n, text in enumerate(headings) if (field := field_of(text)) and field not in chosen.values()}
    if "timestamp" in fields.values():  # An online form's own start time is no match's.
        fields = {n: field for n, field in fields.items() if _key(headings[n]) not in ("starttime", "starttid")}
    fields = dict(sorted((fields | chosen).items()))
    _settle_by_position(fields)
    columns: dict[str, int] = {}
    for place, field in fields.items():
        if field in (IGNORE, "points"):
            continue
        if columns.setdefault(field, place) != place:
            raise InvalidError(which_column(headings, [columns[field], place], field).at(row=row))
    return columns


def _settle_by_position(fields: dict[int, str]) -> None:
    """A bare "Spiller", "Poeng" or "Medlemsnr" gets its meaning from the columns around it."""

    def places(*wanted: str) -> list[int]:
        return [place for place, field in fields.items() if field in wanted]

    for place in places("timestamp"):  # When a form was sent is the date only where no other is given.
        fields[place] = IGNORE if places("date") else "date"
    names = places("name")
    if len(names) == 2 and not places("player1", "player2"):
        fields.update(zip(names, ("player1", "player2"), strict=True))
    elif len(names) == 1 and places("player2") and not places("player1"):
        fields[names[0]] = "player1"
    sides = places("player1", "player2") or places("winner", "loser")
    if len(sides) != 2:
        return
    bare_columns = {"_score": places("score", "points"), "_number": places("member_number"), "_club": places("club")}
    for place in places("club"):  # A single one may be the host's.
        fields[place] = IGNORE
    for suffix, bare in bare_columns.items():
        if len(bare) == 2 and fields[bare[0]] == fields[bare[1]]:
            fields.update({place: fields[side] + suffix for place, side in zip(bare, sides, strict=True)})
        elif suffix == "_number" and len(bare) == 1 and bare[0] - 1 in sides:
            fields[bare[0]] = fields[bare[0] - 1] + suffix
