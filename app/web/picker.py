"""The one field for naming a player: reading what was typed or picked in it, and adding a player who is not there.

A field such as `winner` may come with two more. `winner_pick` says that Enter was pressed in it while the page could
get no suggestions. `winner_new` says to add the player, as a `member` or a `guest`, with `another` for a namesake.
"""

from app.faults import Fault, InvalidError, about_field
from app.services import events, players
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Name
from app.services.players import KnownPlayer, Reference, Roster, entered_reference, find_two
from app.web.form import Form


def read_reference(tx: Reading, form: Form, field: str) -> Reference:
    """Return the id, member number or name that a player field holds. The player need not exist.

    Where Enter was pressed with no suggestions to be had, this picks the one that Enter would have picked.
    """
    if form.text(f"{field}_pick") and not _is_to_be_added(form, field):
        suggested, is_first_meant = players.suggestions(tx, form.text(field))
        if is_first_meant:
            return suggested[0].id
    with about_field(field):
        return entered_reference(tx, form.value(field, Name))


def find_player(tx: Reading, form: Form, field: str) -> KnownPlayer:
    """Return the stored player whom a field names. Raise `InvalidError` if it fits nobody, or several."""
    reference = read_reference(tx, form, field)
    found = Roster.for_references(tx, [reference]).find(reference)
    if isinstance(found, Fault):
        raise InvalidError(found.at(field=field))
    return found


def find_two_players(tx: Reading, form: Form, first: str, second: str) -> list[KnownPlayer]:
    """Return the stored players whom two fields name, in that order. Raise if either cannot be found."""
    references = {field: read_reference(tx, form, field) for field in (first, second)}
    return find_two(tx, **references)


def pick_or_add(tx: Writing, form: Form, *fields: str) -> tuple[dict[str, Reference], list[Fault]]:
    """Add the players that the form marks as new. Return each field's player, and the warnings about those added.

    An unknown name that is not marked is returned as it is, for the service to refuse.
    """
    references = {field: read_reference(tx, form, field) for field in fields}
    if form.given(*(f"{field}_new" for field in fields)):
        references |= _ids_of_stored_players(tx, form, references)

    warnings: list[Fault] = []
    for field, name in references.items():
        if not (_is_to_be_added(form, field) and isinstance(name, str)):
            continue
        how = form.text(f"{field}_new")
        with about_field(field):
            added = players.add_newcomer(tx, name, is_member="member" in how, is_namesake="another" in how)
        if added:
            references[field] = added.id
            warnings += added.warnings
    return references, warnings


def _is_to_be_added(form: Form, field: str) -> bool:
    """Return whether the form asks to add this field's player as a new one."""
    return bool(form.text(f"{field}_new"))


def _ids_of_stored_players(tx: Reading, form: Form, references: dict[str, Reference]) -> dict[str, int]:
    """Return the player's id for each field that names a stored player, and is not marked as new.

    They are looked up before anyone is added, since the one who is added may become their namesake.
    """
    roster = Roster.for_references(tx, list(references.values()))
    ids = {}
    for field, reference in references.items():
        if _is_to_be_added(form, field):
            continue
        found = roster.find(reference)
        if not isinstance(found, Fault):
            ids[field] = found.id
    return ids


def offered_events(tx: Reading, form: Form, stored_id: int | None = None) -> list[events.Event]:
    """Return the events for a form's field `event_id`. The one that it has sent, and the stored one, are among them."""
    try:
        sent_id = form.value("event_id", Id)
    except InvalidError:
        sent_id = None
    return events.to_choose_among(tx, [sent_id, stored_id])
