"""The one field for naming a player: what was typed or picked in it, and adding a player who is not there."""

from app.faults import Fault, InvalidError, about_field
from app.services import players
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Name
from app.services.players import KnownPlayer, Reference, Roster, entered_reference, find_two
from app.web.form import Form


def read_reference(tx: Reading, form: Form, field: str) -> Reference:
    """`FIELD_pick` says that Enter was pressed in the field while the page could get no suggestions."""
    if form.text(f"{field}_pick") and not form.text(f"{field}_new"):
        found, is_meant = players.suggestions(tx, form.text(field))
        if is_meant:
            return found[0].id
    with about_field(field):
        return entered_reference(tx, form.value(field, Name))


def find_player(tx: Reading, form: Form, field: str) -> KnownPlayer:
    meant = read_reference(tx, form, field)
    if isinstance(found := Roster.for_references(tx, [meant]).find(meant), Fault):
        raise InvalidError(found.at(field=field))
    return found


def find_two_players(tx: Reading, form: Form, first: str, second: str) -> list[KnownPlayer]:
    return find_two(tx, **{field: read_reference(tx, form, field) for field in (first, second)})


def pick_or_add(tx: Writing, form: Form, *fields: str) -> tuple[dict[str, Reference], list[Fault]]:
    """Each field's player, and the warnings about those who were added. An unknown name is left to the service."""
    found, warnings = {field: read_reference(tx, form, field) for field in fields}, []
    if form.given(*(f"{field}_new" for field in fields)):  # The one who is added may become the other's namesake.
        roster = Roster.for_references(tx, list(found.values()))
        stored = ((field, roster.find(meant)) for field, meant in found.items() if not form.text(f"{field}_new"))
        found |= {field: known.id for field, known in stored if not isinstance(known, Fault)}
    for field, name in found.items():
        if (way := form.text(f"{field}_new")) and isinstance(name, str):
            with about_field(field):
                added = players.add_newcomer(tx, name, is_member="member" in way, is_namesake="another" in way)
            if added:
                found[field] = added.id
                warnings += added.warnings
    return found, warnings
