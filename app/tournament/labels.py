"""What the labels that a secretary writes mean: those of a class, a stage and a round, in Norwegian or English."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

StageKind = Literal["group", "qualifying", "main", "consolation", "side"]
"""A stage's part in its class. The kinds stand in the order of play."""
BracketSide = Literal["winners", "losers"]

_FIGHTER = "fighter(?:s|en)?(?:draw|bracket)?"
_QUALIFICATION = (
    "(?:innledende|grunnspill(?:et)?|quali(?:fications?|fiers?|fying)?|prelim(?:s|inary|inaries)?)"
    "(?:runder?|spill|kamper|fase|rounds?|stage|phase|draw)?"
)
_WORDS_BY_KIND: dict[StageKind, str] = {
    "group": "gruppe(?:n|spill|spillet)?|pulje(?:n|spill)?|group(?:s|stage)?|pool|roundrobin",
    "qualifying": f"{_FIGHTER}|{_QUALIFICATION}",
    "consolation": "(?:oppsamling(?:en|s)?|trøste?|consolation)(?:turnering|turneringen|cup|runde|draw|flight)?",
    "side": "(?:super)?jackpots?|stoppot|quarterentry|kvalifisering|lastchance|sistesjanse|blitz|speed(?:gammon)?"
    "|side(?:turnering|event)|(?:vennskaps|trenings)kamp(?:er)?|friendl(?:y|ies)",
}
_PLAYOFF = r"(?:slutt|finale)spill(?:et)?|playoffs?|finals|finaler|topp?\d+"
_A_DRAW = f"(?:{_PLAYOFF}|cup(?:en)?|turnering(?:en)?|final(?:e|en)?|draw|flight|bracket)"
_A_POOL = "(?:gruppen?|puljen?|group|pool)"
_DRAW_OR_POOL = f"(?:{_A_DRAW}|{_A_POOL})"
_GOLD = f"(?:gull|gold){_DRAW_OR_POOL}?|{_DRAW_OR_POOL}(?:gull|gold)|øvre{_A_DRAW}|finale?{_A_POOL}|{_A_POOL}finale?"
_SILVER = f"(?:sølv|silver){_DRAW_OR_POOL}?|{_DRAW_OR_POOL}(?:sølv|silver)|nedre{_A_DRAW}"
_BRONZE = f"bron[sz]e(?!final){_DRAW_OR_POOL}|(?!final){_DRAW_OR_POOL}bron[sz]e"
_AFTERPLAY = (
    "om(?:spill|kamp)(?:et|en|er)?|tiebreak(?:ers?|s)?|plassering(?:skamp(?:er)?|sspill)?|placement(?:match(?:es)?)?"
)
_MAIN = f"{_PLAYOFF}|hovedturnering(?:en)?|cup|main(?:draw|flight)?"
_INTERMEDIATE = "mellom(?:klasse|klassen)?|intermediates?(?:class|division)?"
_BEGINNERS = "(?:ny)?begynner(?:e|klasse|klassen)?|(?:beginners?|novices?)(?:class|division)?"
_CONSOLATION = re.compile(r"oppsamling|trøst|consolation|\bplate\b")
_A_GROUP = re.compile(r"(?:gruppe|pulje|group|pool)\b|gr\.")
_GRAND_FINAL = re.compile(r"(?:grand|stor|super) ?final|reset|^gfr?\d?$")
_OF_A_SIDE = "(?: ?(?:bracket|side))?(?![a-z])"
_SHORT_ROUND = r"(?=r?\d|[qs]?f\b)"
_SIDES: dict[BracketSide, re.Pattern[str]] = {
    "winners": re.compile(rf"\b(?:winner['’]?s?['’]?|vinner\w*|upper|[wu]b){_OF_A_SIDE}|^[wv]{_SHORT_ROUND}"),
    "losers": re.compile(rf"\b(?:loser['’]?s?['’]?|taper\w*|lower|lb){_OF_A_SIDE}|^[lt-]{_SHORT_ROUND}"),
}
_MARK = r"(?:(?:nr|no)?\d+(?:st|nd|rd|th)?[a-z]?|[a-zæøå]\d*|[ivx]{2,4})?"
"""The number, letter or Roman numeral that tells stages apart, as in Gruppe 2, A-gruppe and Pool III."""
_INDEFINITE_FORMS = {
    "klassen": "klasse",
    "klassa": "klasse",
    "gruppen": "gruppe",
    "gruppa": "gruppe",
    "puljen": "pulje",
    "divisjonen": "divisjon",
    "serien": "serie",
    "ligaen": "liga",
    "cupen": "cup",
    "turneringen": "turnering",
    "mesterskapet": "mesterskap",
    "åpne": "åpen",
}


def caseless_key(label: str | None) -> str:
    """Return a key that is equal for labels which differ only in case. No label gives the empty string."""
    return (label or "").casefold()


@lru_cache(maxsize=4096)
def class_key(name: str | None) -> str:
    """Return a key that is equal for all spellings of one class. No class gives the empty string.

    Case, spacing, the definite form and the word for a class make no difference: Mesterklassen is also Mester.
    """
    key = re.sub(r"^(?:the|den|det)\s+", "", caseless_key(name).strip())
    for definite, indefinite in _INDEFINITE_FORMS.items():
        key = re.sub(rf"{definite}(?![^\W\d])", indefinite, key)
    key = re.sub(r"\s|(?<=[^\W\d])[-–]|[-–](?=[^\W\d])", "", key)
    return re.sub("^klasse|(?:klasse|class)$", "", key) or key


@lru_cache(maxsize=4096)
def _is_one_of(words: str, label: str | None) -> bool:
    """Return whether the label is one of the words in a pattern, in any case, with or without a number or a letter.

    A remark in brackets at its end is ignored.
    """
    without_remark = re.sub(r"(?<=\w) ?\(.*\)$", "", caseless_key(label))
    return bool(re.fullmatch(f"{_MARK}(?:{words}){_MARK}", _letters_and_digits(without_remark)))


def _letters_and_digits(text: str) -> str:
    """Return the text without its spaces and punctuation."""
    return re.sub(r"[\W_]", "", text)


def kind_of(stage: str | None) -> StageKind:
    """Return the kind of stage that a label names. An unknown label, or none, is a main stage.

    This goes by the label alone. The class's other stages can make a main stage a qualifying or a consolation.
    """
    key = caseless_key(stage)
    if _CONSOLATION.search(key):
        return "consolation"
    if _is_one_of(f"{_GOLD}|{_SILVER}|{_BRONZE}", stage):  # Gruppe Gull is a playoff, whatever it is called.
        return "main"
    is_one_letter = len(key) == 1 and key.isalpha()
    if is_one_letter or _A_GROUP.match(key):
        return "group"
    return next((kind for kind, words in _WORDS_BY_KIND.items() if _is_one_of(words, stage)), "main")


def names_a_stage(text: str) -> bool:
    """Return whether the text is nothing but a word for a stage, and so nobody's name."""
    return _is_one_of("|".join((_MAIN, *_WORDS_BY_KIND.values())), text)


def is_fighter(stage: str | None) -> bool:
    """Return whether the label names a Munkebjerg's fighter, which takes those who lose in another stage."""
    return _is_one_of(_FIGHTER, stage)


def is_second_draw(label: str | None) -> bool:
    """Return whether the label names a lesser draw beside the main one, as B-cup, Sluttspill B and Silver do."""
    key = _letters_and_digits(caseless_key(label))
    return bool(re.fullmatch(rf"[b-d]{_A_DRAW}\d?|(?!final){_A_DRAW}[b-d]|{_SILVER}|{_BRONZE}", key))


def is_silver(stage: str | None) -> bool:
    """Return whether the label names a silver playoff."""
    return _is_one_of(_SILVER, stage)


def is_only_bronze(stage: str | None) -> bool:
    """Return whether the label is just the word bronze. It is a playoff beside a silver one, and otherwise a match."""
    return caseless_key(stage) in ("bronse", "bronze")


def is_afterplay(stage: str | None) -> bool:
    """Return whether the label names matches that only break a tie or sort the lower places, as Omspill does."""
    return _is_one_of(_AFTERPLAY, stage)


def is_grand_final(label: str | None) -> bool:
    """Return whether the label names the final between the two sides of a double elimination, or its replay."""
    return bool(_GRAND_FINAL.search(caseless_key(label)))


def says_swiss(stage: str | None) -> bool:
    """Return whether the label says that the stage is a Swiss, which is Monrad in Norwegian."""
    return bool(re.search("monrad|swiss|sveits", caseless_key(stage)))


@lru_cache(maxsize=4096)
def split_side(label: str | None) -> tuple[BracketSide | None, str | None]:
    """Return the side of a double elimination that a stage's or a round's label names, if any, and the rest of it."""
    key = caseless_key(label)
    for side, words in _SIDES.items():
        if words.search(key):
            rest = words.sub("", key).strip(" -:,")
            return side, rest or None
    return None, label


def is_playoff(stage: str | None) -> bool:
    """Return whether the label names a playoff, as Sluttspill, Top 8 and Gold do."""
    return _is_one_of(f"{_PLAYOFF}|{_GOLD}", stage)


def says_main(stage: str | None) -> bool:
    """Return whether the label says that it is a main stage. An unknown label is one too, but does not say so."""
    return _is_one_of(_MAIN, stage)


def is_intermediate(event_class: str | None) -> bool:
    """Return whether the label names the intermediate class (mellomklassen)."""
    return _is_one_of(_INTERMEDIATE, event_class)


def is_for_beginners(event_class: str | None) -> bool:
    """Return whether the label names the class for beginners."""
    return _is_one_of(_BEGINNERS, event_class)


class Phase(IntEnum):
    """The kinds of round, in the order of play. A knockout round is one with a name, such as the semi-final."""

    PRELIMINARY = 0
    NUMBERED = 1
    KNOCKOUT = 2


class Round(NamedTuple):
    """What a round's label means. Rounds sort in the order of play."""

    phase: Phase
    step: int = 0
    """A numbered round's number, and in a knockout, minus the number of players who are left."""
    place: int = -1
    """What the winner of a placement match gets. 0 for one that only leads to such a match, as "5.-8. plass".

    It is -1 in any other round.
    """

    @property
    def is_placement(self) -> bool:
        """Return whether it is a match for a place other than first, or leads to one."""
        return self.place >= 0

    @property
    def depth(self) -> int:
        """Return a named round's distance from the final: 0 for the final, and 1 for a semi-final or bronze match."""
        return (-self.step - 1).bit_length() - 1


def _round_of(players: int) -> Round:
    """Return the knockout round in which so many players are left."""
    return Round(Phase.KNOCKOUT, -players)


def _round_for_place(place: int) -> Round:
    """Return the round whose winner gets this place. Below first, it sorts between the semi-finals and the final."""
    if place == 1:
        return _round_of(2)
    return Round(Phase.KNOCKOUT, -3, place)


FINAL = _round_of(2)
BRONZE = _round_for_place(3)

_FINAL_WORD = r"(?:finale[nr]?|finalene|finals?)"
_WHICH_MATCH = r"(?:[1-9]|1[0-6]|[a-h])?"
_NAMED_ROUNDS = {
    rf"f|(?:grand|stor|gull|gold|sølv|silver|[a-d])?{_FINAL_WORD}{_WHICH_MATCH}": FINAL,
    rf"bronse(?:kamp|{_FINAL_WORD})?|bronze(?:match|{_FINAL_WORD})?": BRONZE,
    rf"[12]?(?:sf|semis?|(?:semi|halv){_FINAL_WORD}){_WHICH_MATCH}": _round_of(4),
    rf"[1-4]?(?:qf|kf|kvart|quarters?|(?:kvart|quarter){_FINAL_WORD}){_WHICH_MATCH}": _round_of(8),
    rf"(?:åttedels|åttendedels|åttendels|eighths?){_FINAL_WORD}{_WHICH_MATCH}": _round_of(16),
    rf"(?:sekstendedels|sekstendels|sixteenths?){_FINAL_WORD}{_WHICH_MATCH}": _round_of(32),
    r"forrunden?|prelim(?:s|inary|inaries)?(?:round)?|innledende(?:runde)?|playin": Round(Phase.PRELIMINARY),
}
_ORDINALS = {
    word: number
    for words in ("første andre tredje fjerde femte", "first second third fourth fifth")
    for number, word in enumerate(words.split(), start=1)
}
_DRAW_SIZES = "2|4|8|16|32|64|128|256"
_FRACTION_FINAL = re.compile(
    rf"1/({_DRAW_SIZES})(?:dels?)?(?:{_FINAL_WORD}{_WHICH_MATCH})?"
    rf"|({_DRAW_SIZES})(?:dels?|th){_FINAL_WORD}{_WHICH_MATCH}"
)
_PLAYERS_LEFT = re.compile(rf"(?:roundof|ro|last|siste)({_DRAW_SIZES})|r(16|32|64|128|256)")
_PLACEMENT = re.compile(
    r"(?:kamp|spill|match|playoff)?(?:om|for)?(?:(?:plass|place)(.+)|(.+?)(?:plass(?:en)?|place)[\w-]*)"
)
_SPAN_OF_PLACES = re.compile(r"(\d{1,3})(?:st|nd|rd|th)?(?:[-/](\d{1,3})(?:st|nd|rd|th)?)?", re.ASCII)
_NUMBERED_ROUND = re.compile(
    r"(?:swiss |monrad )?(?:r|rd|runde|round)?\.? ?(\d{1,4})(?:[.,]0|\.|st|nd|rd|th)?(?: ?runde| round)?", re.ASCII
)


def round_number(label: str | None) -> int | None:
    """Return the number in a numbered round's label, or None. It is 3 for "3", "R3", "Runde 3" and "3. runde"."""
    number = _NUMBERED_ROUND.fullmatch((label or "").lower())
    return int(number[1]) if number else None


def read_rounds(labels: Iterable[str | None]) -> dict[str | None, Round]:
    """Return the round for each of one stage's labels that says something of the order.

    The labels are read together: beside R15 or R17, R16 is only the sixteenth round.
    """
    rounds = {}
    for label in set(labels):
        if meaning := read_round(label):
            rounds[label] = meaning
    numbers = {meaning.step for meaning in rounds.values() if meaning.phase is Phase.NUMBERED}
    for label in rounds:
        number = round_number(label)
        if number and (number - 1 in numbers or number + 1 in numbers):
            rounds[label] = Round(Phase.NUMBERED, number)
    return rounds


@lru_cache(maxsize=4096)
def read_round(label: str | None) -> Round | None:
    """Return the round that a label names, or None if it says nothing of the order. R16 is the 1/8-final."""
    label = re.sub(r"\s*\(.*\)$", "", label or "")
    label = label.replace("½", "1/2").replace("¼", "1/4").replace("⅛", "1/8")
    key = re.sub(r"[^\w/]|_", "", label.casefold())
    ordinal = re.sub("(runde|round)$", "", key)
    if ordinal in _ORDINALS:
        return Round(Phase.NUMBERED, _ORDINALS[ordinal])
    if fraction := _FRACTION_FINAL.fullmatch(key):
        return _round_of(2 * int(fraction[1] or fraction[2]))
    if players_left := _PLAYERS_LEFT.fullmatch(key):
        return _round_of(int(players_left[1] or players_left[2]))
    number = round_number(label)
    if number is not None:
        return Round(Phase.NUMBERED, number)
    for pattern, meaning in _NAMED_ROUNDS.items():
        if re.fullmatch(pattern, key):
            return meaning
    return _read_placement_round(label)


def _read_placement_round(label: str) -> Round | None:
    """Return the round for a label such as "Kamp om 3. plass" or "5.-8. plass", or None for any other label."""
    key = re.sub(r"[^\w/-]", "", label.casefold().replace("–", "-"))
    placement = _PLACEMENT.fullmatch(key)
    if not placement:
        return None
    places = (placement[1] or placement[2]).strip("-")
    span = _SPAN_OF_PLACES.fullmatch(str(_ORDINALS.get(places, places)))
    if not span:
        return None
    first = int(span[1])
    last = int(span[2] or first)
    if first == 0:
        return None
    if last <= first + 1:
        return _round_for_place(first)
    if first == 1:  # "1.-4. plass" is no placement match.
        return None
    return Round(Phase.KNOCKOUT, -4, 0)
