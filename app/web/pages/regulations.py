"""The pages of the regulations through the years, and of comparing the archive with a printed list."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import Any

from fastapi import Response

from app.faults import InvalidError
from app.formats.sheets.printed_list import PRINTED_LIST, PrintedList
from app.http.routes import PathId
from app.rating.regulation import FIGURES, Regulation, Regulations
from app.services import regulations
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, parse
from app.services.core.versions import version_of
from app.services.imports import adopting, reconciling, uploads
from app.services.imports.reading import LIST_BYTES
from app.services.imports.reconciling import ListOptions
from app.services.regulations import DatedRegulation, NewRegulation, RegulationCorrection, SavedRegulation
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.sheet_preview import SheetPage
from app.web.visit import Done, Visit, saved

router = page_router()


# Regulations


@router.get("/regulations")
def show_regulations(tx: Reading, visit: Visit) -> Response:
    """Show every regulation, the oldest first."""
    return visit.page("regulations.html", regulations=regulations.oldest_first(tx), today=tx.today)


@router.get("/regulations/new", Permission.SET_RATINGS)
def show_new_regulation(tx: Reading, visit: Visit) -> Response:
    """Show the form for a new regulation."""
    return _form_page(tx, visit, None)


@router.post("/regulations/new", Permission.SET_RATINGS, again=show_new_regulation)
def add_regulation(visit: Visit, form: Form) -> Response:
    """Show what a new regulation would do to the ratings, or add it if that has been shown."""
    new = parse(NewRegulation, form.given("since", "reason") | form.figures(*FIGURES))
    return _preview_or_save(visit, None, lambda tx, dry_run: regulations.add(tx, new, dry_run=dry_run))


@router.get("/regulations/{regulation_id}/edit", Permission.SET_RATINGS)
def show_regulation_form(tx: Reading, visit: Visit, regulation_id: PathId) -> Response:
    """Show the form that corrects or removes a regulation."""
    return _form_page(tx, visit, regulation_id)


@router.post("/regulations/{regulation_id}/edit", Permission.SET_RATINGS, again=show_regulation_form)
def correct_regulation(visit: Visit, form: Form, regulation_id: PathId) -> Response:
    """Show what correcting or removing a regulation would do to the ratings, or do it if that has been shown."""

    def change(tx: Writing, dry_run: bool) -> SavedRegulation:
        """Remove or correct the regulation, as the form says. A figure that is blank is cleared."""
        if form.text("remove"):
            return regulations.remove(tx, regulation_id, form.reason, versions=form.versions, dry_run=dry_run)
        present = regulations.get(tx, regulation_id)
        form.rebase(_form_values(visit, present), present.version)
        sent = dict.fromkeys(FIGURES) | form.figures(*FIGURES) | form.given("since", "reason")
        return regulations.correct(tx, regulation_id, parse(RegulationCorrection, sent), dry_run=dry_run)

    return _preview_or_save(visit, regulation_id, change)


def _preview_or_save(
    visit: Visit, regulation_id: int | None, change: Callable[[Writing, bool], SavedRegulation]
) -> Response:
    """Save a change if the form is just as its preview showed it, and else show a preview.

    `change` gets the transaction, and whether it is a dry run.
    """
    form = visit.form

    def save(tx: Writing) -> Done:
        """Make the change for good."""
        return saved("/regulations", "regulation", warnings=change(tx, False).warnings)

    was_previewed = form.text("shown") == str(_version_of_form(form))
    if was_previewed and not form.text("preview"):
        return visit.change(save)
    with visit.writing() as tx:
        return _form_page(tx, visit, regulation_id, preview=change(tx, True))


def _form_page(
    tx: Reading, visit: Visit, regulation_id: int | None, preview: SavedRegulation | None = None
) -> Response:
    """Render the form of a stored regulation or a new one, with the regulation before it and any preview."""
    regulation = None if regulation_id is None else regulations.get(tx, regulation_id)
    first_day = _first_day(visit.form, regulation)
    return visit.page(
        "regulation_form.html",
        regulation=regulation,
        values=_form_values(visit, regulation) if regulation else {},
        first_day=first_day,
        before=_figures_without(tx, regulation, first_day or tx.today),
        preview=preview,
        shown=_version_of_form(visit.form),
    )


def _first_day(form: Form, regulation: DatedRegulation | None) -> date | None:
    """Return the regulation's first day: the one in the form if that is a date, or else any stored one."""
    if form.text("since"):
        with suppress(InvalidError):
            typed: date = form.value("since", Day)
            return typed
    return regulation.since if regulation else None


def _figures_without(tx: Reading, regulation: DatedRegulation | None, day: date) -> Regulation | None:
    """Return what the other regulations make hold on the day, which blank figures follow. None for the first one."""
    if regulation and regulation.since is None:
        return None
    others = [other for other in regulations.oldest_first(tx) if other != regulation]
    return Regulations((other.since, {name: other.own[name] for name in FIGURES}) for other in others).on(day)


def _form_values(visit: Visit, regulation: DatedRegulation) -> dict[str, Any]:
    """Return the values that a regulation's form opens with. A figure that the regulation does not set is blank."""
    values: dict[str, Any] = {"since": regulation.since}
    for name, figure in regulation.own.items():
        if name == "since":
            continue
        if figure is None:
            values[name] = None
        elif figure == 0:
            values[name] = "0"
        else:
            values[name] = f"{figure:.10g}".replace(".", visit.language.decimal_mark)
    return values


def _version_of_form(form: Form) -> int:
    """Return a number that follows what a regulation's form would change, to tell if a preview still holds."""
    return version_of(form.given("since", "remove", *FIGURES))


# Printed lists


def _compare_or_adopt(tx: Writing, file: PrintedList, options: ListOptions) -> Any:
    """Compare a printed list with the archive in a dry run, and otherwise adopt its ratings."""
    if options.dry_run:
        return reconciling.compare(tx, file, options)
    return adopting.adopt(tx, file, options)


_PRINTED_LIST_SHEET = SheetPage(
    template="reconciliation.html",
    options_model=ListOptions,
    read=reconciling.read,
    run=_compare_or_adopt,
    summarise=lambda _: None,
    lead_on=lambda receipt: saved(f"/import/{receipt.id}", "adopted"),
    list_kind=PRINTED_LIST,
    defaults={"members_of": "none"},  # A national list is no one club's.
    given_last=("reason", "source"),
    only_reads=True,
)


@router.get("/reconcile", Permission.SET_RATINGS)
def show_list_upload(visit: Visit) -> Response:
    """Show the form for uploading or pasting a printed list."""
    return visit.page("reconcile.html")


@router.post("/reconcile", Permission.SET_RATINGS, again=show_list_upload, up_to=LIST_BYTES)
def upload_printed_list(tx: Writing, visit: Visit, form: Form) -> Response:
    """Check a printed list's date, hold the list, and lead to its comparison with the archive."""
    day = form.value("as_of", Day)
    reconciling.check(tx, ListOptions(as_of=day))
    ticket = uploads.hold(tx, *form.upload(visit.request))
    return redirect(f"/reconcile/{ticket}", as_of=day)


@router.get("/reconcile/{ticket}", Permission.SET_RATINGS)
def show_reconciliation(visit: Visit, ticket: str) -> Response:
    """Show how an uploaded printed list differs from the archive's ratings, and the form that adopts it."""
    return _PRINTED_LIST_SHEET.show(visit, ticket)


@router.post("/reconcile/{ticket}", Permission.SET_RATINGS, again=show_reconciliation)
def adopt_printed_list(visit: Visit, ticket: str) -> Response:
    """Adopt an uploaded printed list's ratings as checkpoints, or update the comparison if the form asks for that."""
    return _PRINTED_LIST_SHEET.send(visit, ticket)
