"""Which field a column holds, going by its heading in Norwegian or English, or by what the user says.

A *side* is one of a match's two players: `winner` and `loser`, or `player1` and `player2`. The fields about a side have
a suffix, as in `winner_score`. Words for a heading are listed in one string, with commas between them.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import permutations, product

from app.faults import Choice, Fault, InvalidError, excerpt, fault, phrase
from app.names import label_key
from app.rules.facts import LABELS

IGNORE = "ignore"
IN_LISTS = ("place", "prize", "team", "season_points")
"""The fields that only a sheet of places or of points has."""

_FIELD_WORDS = {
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
    **{label.name: ", ".join([label.name, label.title.template, *label.headings]) for label in LABELS},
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
    "member_through": "member through, member thru, member until, member till, member to, membership through, "
    "membership until, membership to, membership year, membership expires, membership expiry, membership ends, "
    "membership valid until, membership end date, membership expiry date, paid through, paid thru, paid until, "
    "paid to, paid up to, paid for, paid year, last paid year, dues year, dues paid through, valid through, "
    "valid until, valid to, expires, expiry, expiry date, expiration, expiration date, "
    "medlem til, medlem tom, medlem til og med, medlem ut, medlem ut år, medlem til år, medlemsår, medlemskap til, "
    "medlemskap tom, medlemskap til og med, medlemskap ut, medlemskap utløper, medlemskap gyldig til, betalt til, "
    "betalt tom, betalt til og med, betalt ut, betalt for, betalt år, sist betalt år, siste betalte år, kontingentår, "
    "kontingent til, kontingent tom, kontingent betalt til, kontingent betalt tom, kontingent betalt for, "
    "gyldig til, gyldig tom, gyldig til og med, gyldig ut, utløper, utløp, utløpsdato, utløpsår",
    "paid": "paid, has paid, dues, dues paid, fee paid, membership paid, membership fee, betalt, "
    "har betalt, innbetalt, kontingent, kontingent betalt, medlemskontingent, årskontingent",
}
_SIDE_WORDS = {
    "winner": "winner, winners, winning player, vinner, vinners, vinneren, vant, won by, vunnet av",
    "loser": "loser, losers, losing player, taper, tapers, taperen, tapte",
    "player1": "player 1, spiller 1, player a, spiller a, name 1, navn 1, home, hjemme, white, hvit, "
    "p 1, sp 1, player one, first player, left, venstre, challenger, utfordrer, light, lys, red, rød, top, øverst",
    "player2": "player 2, spiller 2, player b, spiller b, name 2, navn 2, away, borte, black, svart, sort, "
    "opponent, motstander, p 2, sp 2, player two, second player, right, høyre, defender, forsvarer, dark, mørk, "
    "blue, blå, bottom, nederst, visitor",
}
_SIDE_NUMBERS = {"player1": ["1", "a"], "player2": ["2", "b"]}
_SUFFIX_WORDS = {
    "": "name, navn, player, spiller, side",
    "_score": "score, points, point, pts, poeng, resultat, result",
    "_number": "member number, member no, number, medlemsnr, medlemsnummer, nr",
    "_key": "key, nøkkel",
    "_club": "club, klubb",
}
_DUES_WORDS = "dues, membership fee, kontingent, medlemskontingent, årskontingent"
"""Beside a column that says who has paid, one with such a heading has what is owed."""
_MEMBER_WORDS = "medlem, medlem i, medlemskap, member, member in, membership"
"""These head a column of payments only together with a year."""
_YEAR = re.compile(r"(?<![\d/-])20\d\d(?![\d/-])")
_FILLERS = {"of", "for", "the", "s", "til", "på", "av"}
_LONGEST_HEADING = 80
_MAX_WORDS_TO_REORDER = 4

FIELDS = (
    *(name for name in _FIELD_WORDS if name not in ("points", "timestamp")),
    *map("".join, product(_SIDE_WORDS, _SUFFIX_WORDS)),
    *IN_LISTS,
    IGNORE,
)
"""What a column can be mapped to by hand."""


def _key(heading: str) -> str:
    """Return the heading as it is looked up: its `label_key`, with only the letters and digits."""
    return re.sub(r"[\W_]", "", label_key(heading))


def _build_vocabulary() -> dict[str, str]:
    """Return the field of every known heading, by its key. A side's word may stand before or after a suffix's."""
    vocabulary = {}
    for field, words in (_FIELD_WORDS | _SIDE_WORDS).items():
        for word in words.split(","):
            vocabulary[_key(word)] = field
    for side, suffix in product(_SIDE_WORDS, _SUFFIX_WORDS):
        side_words = _SIDE_WORDS[side].split(",") + _SIDE_NUMBERS.get(side, [])
        for side_word, suffix_word in product(side_words, _SUFFIX_WORDS[suffix].split(",")):
            vocabulary.setdefault(_key(side_word + suffix_word), side + suffix)
            vocabulary.setdefault(_key(suffix_word + side_word), side + suffix)
    return vocabulary


_VOCABULARY = _build_vocabulary()


def field_of(heading: str) -> str | None:
    """Return the field that a heading names, or None if it is not known.

    A remark in brackets, as in "Lengde (poeng)", is passed over unless it is part of the meaning.
    """
    if len(heading) > _LONGEST_HEADING:
        return None
    if _heads_payments_for_a_year(heading):
        return "paid"
    return _look_up(heading) or _look_up(_without_remark(heading))


def year_in(heading: str) -> int | None:
    """Return the year in a heading such as "Betalt 2027", or None unless it has just one."""
    years = _YEAR.findall(heading)
    return int(years[0]) if len(years) == 1 else None


def _heads_payments_for_a_year(heading: str) -> bool:
    """Return whether the heading is a word for paying or for being a member, together with a year."""
    if not year_in(heading):
        return False
    words = _YEAR.sub("", heading)
    return _look_up(words) in ("paid", "member_through") or is_among(_MEMBER_WORDS, words)


def assign_columns(headings: Sequence[str], chosen: dict[int, str], row: int | None) -> dict[str, int]:
    """Return each field's column. `chosen` gives the fields of some columns, and the headings give the rest.

    Two columns for one field raise `InvalidError`, with a question about the row of headings, `row`.
    """
    fields = _fields_by_heading(headings, taken=chosen.values()) | chosen
    fields = dict(sorted(fields.items()))
    _resolve_timestamps(fields)
    _resolve_bare_names(fields)
    _resolve_bare_details(fields)
    _resolve_payments(fields, headings, chosen)
    columns: dict[str, int] = {}
    for column, field in fields.items():
        if field in (IGNORE, "points"):
            continue
        if field in columns:
            raise InvalidError(which_column_question(headings, [columns[field], column], field).at(row=row))
        columns[field] = column
    return columns


def mapped_by_hand(headings: Sequence[str], mapping: Mapping[str, str]) -> dict[int, str]:
    """Return the field of each column that a user's mapping names, by its heading or else by its letter or number."""
    keys = [label_key(heading) for heading in headings]
    fields = {}
    for name, field in mapping.items():
        columns = [column for column, key in enumerate(keys) if key == label_key(name)]
        if not columns:
            written = name.strip().upper()
            columns = [column for column in range(len(keys)) if written in (column_letter(column), str(column + 1))]
        for column in columns:
            fields[column] = field
    return fields


def which_column_question(headings: Sequence[str], columns: Sequence[int], field: str) -> Fault:
    """Return the question of which of these columns holds the field, with a choice for each."""
    names = []
    choices = []
    for column in columns:
        letter = column_letter(column)
        heading = excerpt(headings[column])
        names.append(f"{letter} “{heading}”")
        label = phrase("Column {letter}: {name}", letter=letter, name=heading)
        choices.append(Choice(label, "column", f"{letter}={field}"))
    question = fault(
        "ambiguous_columns",
        "The columns {names} seem to hold the same thing. Which one counts?",
        names=", ".join(names),
    )
    return question.offering(*choices)


def is_among(words: str, heading: str) -> bool:
    """Return whether the heading, without a remark in brackets, is one of the comma-separated words."""
    return tier_of([words], heading) is not None


def tier_of(tiers: Sequence[str], heading: str) -> int | None:
    """Return the index of the first tier that has the heading, or None. A tier is words with commas between them."""
    key = _key(_without_remark(heading[:_LONGEST_HEADING])) or heading.strip()
    return next((index for index, words in enumerate(tiers) if key in _keys_of(words)), None)


def has_sides(fields: Collection[str | None], *sides: str) -> bool:
    """Return whether the fields give each of these sides, by name, member number or key."""
    return all(any(side + suffix in fields for suffix in ("", "_number", "_key")) for side in sides)


def column_letter(index: int) -> str:
    """Return a spreadsheet's letters for the column: A for 0, and AA for 26."""
    laps, offset = divmod(index, 26)
    last_letter = chr(ord("A") + offset)
    if laps > 0:
        return column_letter(laps - 1) + last_letter
    return last_letter


@cache
def _keys_of(words: str) -> set[str]:
    """Return the keys of comma-separated words. A sign that has no key, such as #, stands for itself."""
    return {_key(word) or word.strip() for word in words.split(",")}


def _without_remark(heading: str) -> str:
    """Return the heading up to its first opening bracket."""
    return re.sub(r"[(\[].*", "", heading)


def _look_up(heading: str) -> str | None:
    """Return the field that the heading's words name, or None. They may be joined in any way, in any order."""
    if field := _VOCABULARY.get(_key(heading)):
        return field
    camel_case_apart = re.sub(r"(?<=[a-zæøå])(?=[A-ZÆØÅ])", " ", heading)
    words = [word for word in re.findall(r"[^\W\d_]+|\d+", label_key(camel_case_apart)) if word not in _FILLERS]
    if len(words) > _MAX_WORDS_TO_REORDER:
        return None
    for order in permutations(words):
        if field := _VOCABULARY.get("".join(order)):
            return field
    return None


def _fields_by_heading(headings: Sequence[str], taken: Collection[str]) -> dict[int, str]:
    """Return the field of each column whose heading is known, except for the fields that are `taken`."""
    fields = {}
    for column, heading in enumerate(headings):
        field = field_of(heading)
        if field and field not in taken:
            fields[column] = field
    if "timestamp" in fields.values():  # An online form's own start time is no match's.
        for column in list(fields):
            if _key(headings[column]) in ("starttime", "starttid"):
                del fields[column]
    return fields


def _columns_with(fields: dict[int, str], *wanted: str) -> list[int]:
    """Return the columns that hold any of the wanted fields."""
    return [column for column, field in fields.items() if field in wanted]


def _resolve_timestamps(fields: dict[int, str]) -> None:
    """Make an online form's timestamp the date where no other is given, and otherwise have it ignored."""
    for column in _columns_with(fields, "timestamp"):
        fields[column] = IGNORE if _columns_with(fields, "date") else "date"


def _resolve_payments(fields: dict[int, str], headings: Sequence[str], chosen: Collection[int]) -> None:
    """Have the columns about dues ignored where a surer one is there, and in a sheet of matches.

    The surest is one that the user has chosen, then one with the last year, and then one that says who has paid.
    """

    def sureness(column: int) -> tuple[bool, ...]:
        """Return a key that is greater for a surer column."""
        return column in chosen, fields[column] == "member_through", not is_among(_DUES_WORDS, headings[column])

    by_column = {column: sureness(column) for column in _columns_with(fields, "paid", "member_through")}
    has_matches = bool(_columns_with(fields, *_SIDE_WORDS))
    for column, own in by_column.items():
        if has_matches or own < max(by_column.values()):
            fields[column] = IGNORE


def _resolve_bare_names(fields: dict[int, str]) -> None:
    """Make two columns that are both headed "Spiller" the two sides, and one beside "Motstander" the first side."""
    names = _columns_with(fields, "name")
    if _columns_with(fields, "player1"):
        return
    has_second_side = bool(_columns_with(fields, "player2"))
    if len(names) == 2 and not has_second_side:
        first, second = names
        fields[first] = "player1"
        fields[second] = "player2"
    elif len(names) == 1 and has_second_side:
        fields[names[0]] = "player1"


def _resolve_bare_details(fields: dict[int, str]) -> None:
    """Give a pair of columns that are both headed "Poeng", "Medlemsnr" or "Klubb" to the two sides, in order.

    A single member number belongs to the side just before it. A single club may be the host's, and is ignored.
    """
    sides = _columns_with(fields, "player1", "player2") or _columns_with(fields, "winner", "loser")
    if len(sides) != 2:
        return
    bare_columns = {
        "_score": _columns_with(fields, "score", "points"),
        "_number": _columns_with(fields, "member_number"),
        "_club": _columns_with(fields, "club"),
    }
    for column in bare_columns["_club"]:
        fields[column] = IGNORE
    for suffix, columns in bare_columns.items():
        is_pair = len(columns) == 2 and fields[columns[0]] == fields[columns[1]]
        if is_pair:
            for column, side in zip(columns, sides, strict=True):
                fields[column] = fields[side] + suffix
        elif suffix == "_number" and len(columns) == 1:
            (column,) = columns
            if column - 1 in sides:
                fields[column] = fields[column - 1] + suffix
