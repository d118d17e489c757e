"""The fields of a match in a form: reading them for the services, and filling them in from a stored match.

A match's labels come from `LABELS`, both here and in forms.html, so a new one needs no code of its own in the forms.
"""

import re
from collections.abc import Sequence
from typing import Any, Literal

from app.faults import BadValueError, InvalidError, excerpt, fault
from app.formats.sheets import cells
from app.names import tidy
from app.rules.facts import LABELS
from app.rules.scoring import Side
from app.services import clubs, matches, players
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.matches import as_reported, sheet_games
from app.web import picker
from app.web.form import Form

KEPT_FIELDS = ("played_on", "event_id", "length", "class", "stage", "round", "friendly")
"""These stay from one match of an evening to the next. Any other label is blank again for each match."""
_PLAIN_FIELDS = ("played_on", "event_id", "length", *(label.name for label in LABELS), "played_at")
"""These have the same name in the form as in the API, which also parses their text."""


def read_match(form: Form) -> dict[str, Any]:
    """Return all of a match's fields but its players, by the API's names. Raise if the score or games are unreadable.

    A blank field is None, which clears it in a correction.
    """
    values: dict[str, Any] = dict.fromkeys(_PLAIN_FIELDS) | form.given(*_PLAIN_FIELDS)
    score = tidy(form.text("score"))
    values["winner_score"], values["loser_score"] = _parse_score(score)
    if cells.is_walkover(score):
        values["outcome"] = "walkover"
    else:
        values["outcome"] = form.text("outcome") or "played"
    values["rated"] = not form.text("friendly")
    values["games"] = _parse_games(form.text("games"))
    return values


def read_submission(tx: Writing, form: Form) -> dict[str, Any]:
    """Return the fields of a player's form as those of a match. A loser may have written their own points first."""
    has_won = form.value("result", Literal["won", "lost"]) == "won"
    opponent = picker.find_player(tx, form, "opponent")
    given = read_match(form)
    if has_won:
        return given | {"winner": tx.actor.player_id, "loser": opponent.id}
    if (given["winner_score"] or 0) < (given["loser_score"] or 0):
        given["winner_score"], given["loser_score"] = given["loser_score"], given["winner_score"]
    return given | {"winner": opponent.id, "loser": tx.actor.player_id}


def own_club_name(tx: Reading, actor: Actor) -> str | None:
    """Return the name of the user's club, which a new member would join, or None if the user has no club."""
    if not actor.club_id:
        return None
    return clubs.get(tx, actor.club_id).name


def stored_values(tx: Reading, actor: Actor, match_id: int) -> dict[str, object]:
    """Return the values that a match's correction form opens with. Refuse an actor who may not change the match."""
    row = matches.load_own_match(tx, actor, match_id)
    match = matches.get(tx, match_id)
    reported = as_reported(row)
    plain = {name: _as_field_value(reported[name]) for name in (*_PLAIN_FIELDS, "outcome")}
    return plain | {
        "winner": players.reference_to(tx, match.winner.id),
        "loser": players.reference_to(tx, match.loser.id),
        "score": score_text(match.winner_score, match.loser_score),
        "games": games_text(match.games),
        "friendly": not row.rated,
    }


def score_text(winner_score: int | None, loser_score: int | None) -> str | None:
    """Return a score as it is typed, such as `7-3`, or None for a match that has none."""
    return None if winner_score is None else f"{winner_score}-{loser_score}"


def games_text(games: Sequence[Any] | None) -> str:
    """Return a scoresheet as it is typed: `+2 -1 +4`, with plus for the winner's games and minus for the loser's."""
    signed_points = [game.value if game.won_by is Side.LEFT else -game.value for game in sheet_games(games)]
    return " ".join(f"{points:+}" for points in signed_points)


def _as_field_value(value: object) -> object:
    """Return a flag as "true" or "false", and any other value as it is.

    A flag may also be unset, so its field is a list of three choices. A box could not tell "no" from "not said".
    """
    if isinstance(value, bool):
        return "true" if value else "false"
    return value


def _parse_score(text: str) -> tuple[int | None, int | None]:
    """Return the two figures of a score such as `7-3`, or two Nones if it gives none. Raise if it is unreadable."""
    try:
        return cells.read_score(text) or (None, None)
    except BadValueError:
        wrong = fault("invalid_score", "“{value}” is not a score. Write it as 7-3.", value=excerpt(text))
        raise InvalidError(wrong.at(field="score")) from None


def _parse_games(text: str) -> list[dict[str, Any]] | None:
    """Return the games of a scoresheet such as `2 -1 4`, or None if it is blank. Raise if it is unreadable."""
    games = []
    for word in text.replace(",", " ").split():
        found = re.fullmatch(r"([-+−–]?)([0-9]{1,9})", word)
        if not found:
            wrong = fault("invalid_value", "Write each game's points, with minus for the loser's games: 2 -1 4.")
            raise InvalidError(wrong.at(field="games"))
        sign, points = found.groups()
        won_by = "winner" if sign in ("", "+") else "loser"
        games.append({"won_by": won_by, "points": int(points)})
    return games or None
