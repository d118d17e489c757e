"""Audit entries as people read them: what each is about, and only what changed, with names in place of ids."""

from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

from app.faults import NotFoundError, Phrase, join_phrases, phrase
from app.services import accounts, clubs, events, matches, players, seasons
from app.services.core.actors import OPERATOR
from app.services.core.archive import Reading
from app.services.core.audit import Change, State
from app.services.imports import receipts
from app.services.inbox import disputes, submissions
from app.services.lists import editions
from app.web import words
from app.web.match_form import games_text

Shown = Phrase | str
"""A text for a page, which may still have to be translated."""

_MOST_ITEMS = 20
"""How many items of a long list are shown."""
_DAY_FIELDS = frozenset(
    {"played_on", "starts_on", "ends_on", "as_of", "since", "until", "guest_since", "guest_until", "unlisted_since"}
)


class Subject(NamedTuple):
    """The thing that an audit entry is about."""

    name: Shown | None
    path: str | None
    """None for a thing that has no page, or has one no longer."""


class ChangedField(NamedTuple):
    """One field that a change has touched, in words."""

    label: Phrase
    before: Shown | None
    """None for something new."""
    after: Shown


def subject_of(tx: Reading, change: Change) -> Subject:
    """Return the name and page of what an audit entry is about. A thing that is gone has the name in the entry."""
    with suppress(NotFoundError):
        if found := _look_up_subject(tx, change.subject, change.subject_id or 0):
            return found
    state = change.after or change.before or {}
    return Subject(state.get("name"), None)


def differences(tx: Reading, change: Change) -> list[ChangedField]:
    """Return the fields that an audit entry changed, in words. For a removal, return the fields that were removed."""
    if change.after is None:
        return changed_fields(tx, None, change.before or {})
    return changed_fields(tx, change.before, change.after)


def changed_fields(tx: Reading, before: State | None, after: State) -> list[ChangedField]:
    """Return the fields that differ between two states of a thing, in words. `before` is None for a new thing.

    Fields without a title in `words.FIELDS` are left out, and so are a new thing's unset flags and empty lists.
    """
    is_new = before is None
    old_values = before or {}
    changed = []
    for key, value in after.items():
        if key not in words.FIELDS or value == old_values.get(key):
            continue
        if is_new and (value is False or value == []):
            continue
        if key == "club_id" and "club" in after:  # The club's name is shown instead.
            continue
        is_first_transfer = key == "former_clubs" and not old_values.get(key)
        old_text = None
        if key in old_values and not is_first_transfer:
            old_text = _describe(tx, key, old_values[key])
        changed.append(ChangedField(words.FIELDS[key], old_text, _describe(tx, key, value)))
    return changed


def _look_up_subject(tx: Reading, subject: str, subject_id: int) -> Subject | None:
    """Return a thing's present name and page, or None if its kind has no page. Raise `NotFoundError` if it is gone."""
    match subject:
        case "match":
            return Subject(_pairing(tx, matches.get(tx, subject_id)), f"/matches/{subject_id}")
        case "dispute":
            dispute = disputes.get(tx, OPERATOR, subject_id)
            return Subject(f"{dispute.name}: {_pairing(tx, dispute.match)}", f"/matches/{dispute.match_id}")
        case "submission":
            submission = submissions.get(tx, OPERATOR, subject_id)
            return Subject(_pairing(tx, submission), f"/submissions/{subject_id}")
        case "player":
            return Subject(players.name_as_stored(tx, subject_id), f"/players/{subject_id}")
        case "club":
            return Subject(clubs.get(tx, subject_id).name, f"/clubs/{subject_id}")
        case "event":
            return Subject(events.get(tx, subject_id).name, f"/events/{subject_id}")
        case "edition":
            edition = editions.get(tx, subject_id)
            return Subject(edition.title, None if edition.withdrawn else f"/editions/{subject_id}")
        case "series":
            return Subject(seasons.get(tx, subject_id).name, f"/series/{subject_id}")
        case "user":
            return Subject(accounts.get_user(tx, subject_id).name, f"/admin/users/{subject_id}")
        case "import":
            receipt = receipts.get(tx, OPERATOR, subject_id)
            return Subject(receipt.file_name or str(subject_id), f"/import/{subject_id}")
        case "regulation":
            return Subject(phrase("Regulations"), "/regulations")
        case "federation":
            return Subject(phrase("Name and privacy"), "/admin/federation")
    return None


def _pairing(tx: Reading, match: matches.Match | submissions.Submission) -> str:
    """Return "Winner – Loser", with namesakes told apart."""
    namesakes = players.namesake_labels(tx)
    return " – ".join(namesakes.get(side.id, side.name) for side in (match.winner, match.loser))


def _player_name(tx: Reading, player_id: int) -> str:
    """Return a player's present name, with the member number or the id if they have a namesake."""
    player = players.get_row(tx, player_id)
    return players.namesake_labels(tx).get(player.id, player.name)


def _describe(tx: Reading, key: str, value: Any) -> Shown:
    """Return a logged field's value in words: a dash for nothing, and the bare value if it names what is gone."""
    if value is None or value == []:
        return "–"
    if isinstance(value, bool):
        return phrase("yes") if value else phrase("no")
    try:
        return _describe_by_key(tx, key, value)
    except NotFoundError:
        return str(value)


def _describe_by_key(tx: Reading, key: str, value: Any) -> Shown:
    """Return a value in words, by what its key says that it is. Raise `NotFoundError` if it names what is gone."""
    if key in _DAY_FIELDS:
        return phrase("{day}", day=date.fromisoformat(value))
    match key:
        case "winner" | "loser" | "merged_into" | "other_id" | "player_id":
            return _player_name(tx, value)
        case "duplicate_id":
            return players.name_as_stored(tx, value)
        case "event_id":
            return events.get(tx, value).name
        case "club_id":
            return clubs.get(tx, value).name
        case "outcome" | "role":
            return (words.OUTCOMES | words.ROLES)[value]
        case "games":
            return games_text(value)
        case "start_score":
            return f"{value['winner']}–{value['loser']}"
        case "aliases" | "other_member_numbers":
            return ", ".join(value)
        case "event_ids":
            return ", ".join(str(_describe(tx, "event_id", event_id)) for event_id in value)
        case "rule":
            return join_phrases(seasons.SeriesRule.model_validate(value).as_rule().in_words())
        case "former_clubs":
            return join_phrases([_describe_former_club(tx, membership) for membership in value], "; ")
        case "hand_points":
            texts = [f"{_player_name(tx, entry['player'])} {entry['points']:+g}" for entry in value[:_MOST_ITEMS]]
            return _join_shortened(texts, "; ", len(value))
        case "placings":
            texts = [_describe_placing(tx, placing) for placing in value[:_MOST_ITEMS]]
            return _join_shortened(texts, "; ", len(value))
        case "player_ids":
            texts = [str(_describe(tx, "player_id", player_id)) for player_id in value[:_MOST_ITEMS]]
            return _join_shortened(texts, ", ", len(value))
        case "teams":
            return "; ".join(f"{team['name']}: {_describe(tx, 'player_ids', team['player_ids'])}" for team in value)
        case "stages":
            return join_phrases([_describe_stage(stage) for stage in value[:_MOST_ITEMS]], "; ")
        case "opening" | "checkpoint":
            figures = {"rating": value["rating"], "matches": value["matches"], "day": date.fromisoformat(value["date"])}
            return phrase("{rating} after {matches:match|matches}, on {day}", **figures)
    if isinstance(value, float):
        return phrase("{figure}", figure=value)
    return str(value)


def _join_shortened(texts: list[str], separator: str, total: int) -> str:
    """Join the texts of a list's first items, and end with an ellipsis if its `total` is more than those."""
    if total > len(texts):
        texts = [*texts, "…"]
    return separator.join(texts)


def _describe_former_club(tx: Reading, membership: dict[str, Any]) -> Phrase:
    """Return a former membership in words, such as "Oslo before 1 May 2026"."""
    club_id = membership["club_id"]
    club = _describe(tx, "club_id", club_id) if club_id else phrase("No club")
    return phrase("{club} before {day}", club=club, day=date.fromisoformat(membership["until"]))


def _describe_placing(tx: Reading, placing: dict[str, Any]) -> str:
    """Return an entered place in words, such as "1. Kari", followed by its team and prize if it has them."""
    name = _player_name(tx, placing["player"]) if placing["player"] else "–"
    parts = [f"{placing['place']}. {name}", placing["team"], placing["prize"]]
    return ", ".join(part for part in parts if part)


def _describe_stage(stage: dict[str, Any]) -> Phrase:
    """Return a declared stage in words: its name, kind, stage form and settings, and whether it is finished."""
    parts = [stage["stage"], words.STAGE_KINDS.get(stage["kind"]), words.STAGE_FORMS.get(stage["form"])]
    for name, title in words.STAGE_SETTINGS.items():
        value = stage.get(name)
        if value is True:
            parts.append(title)
        elif value:
            parts.append(phrase("{name}: {text}", name=title, text=value))
    if stage["finished"]:
        parts.append(phrase("The last round is played"))
    return join_phrases([part for part in parts if part], ", ")
