"""Audit entries as people read them: only what changed, with names in place of ids."""

from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

from app.faults import NotFoundError, Phrase, join_phrases, phrase
from app.services import accounts, clubs, events, matches, players, seasons
from app.services.core.actors import OPERATOR
from app.services.core.archive import Reading
from app.services.core.audit import Change, State
from app.services.imports import receipts
from app.services.inbox import disputes, submission_views
from app.services.lists import editions
from app.web import words
from app.web.match_form import games_text

Shown = Phrase | str


class ChangedField(NamedTuple):
    label: Phrase
    before: Shown | None
    """None for something new."""
    after: Shown


def differences(tx: Reading, change: Change) -> list[ChangedField]:
    if change.after is None:  # What was taken away.
        return changed_fields(tx, None, change.before or {})
    return changed_fields(tx, change.before, change.after)


def changed_fields(tx: Reading, was: State | None, after: State) -> list[ChangedField]:
    before, is_new = was or {}, was is None
    return [
        ChangedField(
            words.FIELDS[key],
            _shown(tx, key, before[key]) if key in before and (before[key] or key != "former_clubs") else None,
            _shown(tx, key, value),
        )
        for key, value in after.items()
        if key in words.FIELDS and value != before.get(key) and not (is_new and (value is False or value == []))
        if not (key == "club_id" and "club" in after)
    ]


class Subject(NamedTuple):
    name: Shown | None
    path: str | None
    """None for a thing that has no page, or has one no longer."""


def subject_of(tx: Reading, change: Change) -> Subject:
    with suppress(NotFoundError):
        if found := _standing_subject(tx, change.subject, change.subject_id or 0):
            return found
    return Subject((change.after or change.before or {}).get("name"), None)


def _standing_subject(tx: Reading, subject: str, key: int) -> Subject | None:
    match subject:
        case "match":
            return Subject(_pairing(tx, matches.get(tx, key)), f"/matches/{key}")
        case "dispute":
            dispute = disputes.get(tx, OPERATOR, key)
            return Subject(f"{dispute.name}: {_pairing(tx, dispute.match)}", f"/matches/{dispute.match_id}")
        case "submission":
            return Subject(_pairing(tx, submission_views.get(tx, OPERATOR, key)), f"/submissions/{key}")
        case "player":
            return Subject(players.name_as_stored(tx, key), f"/players/{key}")
        case "club":
            return Subject(clubs.get(tx, key).name, f"/clubs/{key}")
        case "event":
            return Subject(events.get(tx, key).name, f"/events/{key}")
        case "edition":
            edition = editions.get(tx, key)
            return Subject(edition.title, None if edition.withdrawn else f"/editions/{key}")
        case "series":
            return Subject(seasons.get(tx, key).name, f"/series/{key}")
        case "user":
            return Subject(accounts.get_user(tx, key).name, f"/admin/users/{key}")
        case "import":
            return Subject(receipts.get(tx, OPERATOR, key).file_name or str(key), f"/import/{key}")
        case "regulation":
            return Subject(phrase("Regulations"), "/regulations")
    return None


def _pairing(tx: Reading, match: matches.Match | submission_views.Submission) -> str:
    return " – ".join(players.namesake_labels(tx).get(each.id, each.name) for each in (match.winner, match.loser))


def _name(tx: Reading, player_id: int) -> str:
    player = players.get_row(tx, player_id)
    return players.namesake_labels(tx).get(player.id, player.name)


def _shown(tx: Reading, key: str, value: Any) -> Shown:
    if value is None or value == []:
        return "–"
    if isinstance(value, bool):
        return phrase("yes") if value else phrase("no")
    try:
        return _by_meaning(tx, key, value)
    except NotFoundError:
        return str(value)


def _by_meaning(tx: Reading, key: str, value: Any) -> Shown:
    match key:
        case "winner" | "loser" | "merged_into" | "other_id" | "player_id":
            return _name(tx, value)
        case "duplicate_id":
            return players.name_as_stored(tx, value)
        case "event_id":
            return events.get(tx, value).name
        case "club_id":
            return clubs.get(tx, value).name
        case (
            "played_on"
            | "starts_on"
            | "ends_on"
            | "as_of"
            | "since"
            | "until"
            | "guest_since"
            | "guest_until"
            | "unlisted_since"
        ):
            return phrase("{day}", day=date.fromisoformat(value))
        case "outcome" | "role":
            return (words.OUTCOMES | words.ROLES)[value]
        case "games":
            return games_text(value)
        case "start_score":
            return f"{value['winner']}–{value['loser']}"
        case "aliases" | "other_member_numbers":
            return ", ".join(value)
        case "event_ids":
            return ", ".join(str(_shown(tx, "event_id", each)) for each in value)
        case "rule":
            return join_phrases(seasons.SeriesRule.model_validate(value).as_rule().in_words())
        case "former_clubs":
            left = (
                (x["club_id"] and _shown(tx, "club_id", x["club_id"]), date.fromisoformat(x["until"])) for x in value
            )
            told = [phrase("{club} before {day}", club=club or phrase("No club"), day=day) for club, day in left]
            return join_phrases(told, "; ")
        case "hand_points":
            shown = (f"{_name(tx, each['player'])} {each['points']:+g}" for each in value[:20])
            return "; ".join(shown) + ("; …" if len(value) > 20 else "")
        case "placings":
            named = ((x, x["player"] and _name(tx, x["player"])) for x in value[:20])
            lines = ((f"{x['place']}. {name or '–'}", x["team"], x["prize"]) for x, name in named)
            return "; ".join(", ".join(filter(None, line)) for line in lines) + ("; …" if len(value) > 20 else "")
        case "player_ids":
            return ", ".join(str(_shown(tx, "player_id", each)) for each in value[:20]) + (", …" if value[20:] else "")
        case "stages":
            said = (
                [
                    x["stage"],
                    words.STAGE_KINDS.get(x["kind"]),
                    words.STAGE_FORMS.get(x["form"]),
                    x["finished"] and phrase("The last round is played"),
                ]
                for x in value[:20]
            )
            return join_phrases([join_phrases([part for part in parts if part], ", ") for parts in said], "; ")
        case "opening" | "checkpoint":
            figures = {"rating": value["rating"], "matches": value["matches"], "day": date.fromisoformat(value["date"])}
            return phrase("{rating} after {matches:match|matches}, on {day}", **figures)
    return phrase("{figure}", figure=value) if isinstance(value, float) else str(value)
