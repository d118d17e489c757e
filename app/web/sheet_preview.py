"""The one preview of an uploaded sheet: its questions and settings, what it would store, and confirming just that.

An upload waits under a *ticket*. The preview's settings and answers travel in the page's address. An answer about a
name is a `player` setting, such as `Kari=7` or `Kari=new`.
"""

import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import IO, Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from fastapi import Response
from starlette.datastructures import ImmutableMultiDict

from app.faults import ConflictError, Fault, RefusalError, UnavailableError, fault, questions_among
from app.formats.sheets.headings import column_letter
from app.formats.sheets.sheet import Layout, ListKind, preview
from app.http.problems import describe_error
from app.names import name_key
from app.services import players
from app.services.core.archive import Reading, Writing
from app.services.core.fields import MAX_ID
from app.services.core.versions import version_of
from app.services.imports import reading, uploads
from app.services.players import Roster, SheetOptions
from app.web import picker
from app.web.form import PASTED_FILE_NAMES, Form
from app.web.links import redirect
from app.web.visit import Done, Visit

OptionsT = TypeVar("OptionsT", bound=SheetOptions)
FileT = TypeVar("FileT")

_OUTDATED = fault(
    "preview_outdated", "This is not what the preview showed, so nothing is stored. Look it over, and confirm again."
)
_NOT_SETTINGS = ("csrf", "form_id", "update", "shown", "lang", "done", "notes", "name-", "pick-")
"""A field whose name begins with one of these is not carried on to the next preview."""
_MOST_COLUMNS = 26


class _DryRun(NamedTuple):
    """What trying a sheet gave. The outcome and its version are None if the sheet was refused."""

    outcome: Any
    version: int | None
    questions: list[Fault]


@dataclass(frozen=True, kw_only=True)
class SheetPage(Generic[OptionsT, FileT]):
    """The preview page of one kind of sheet, such as results or places."""

    template: str
    """It extends sheet_preview.html, and gets `outcome`."""
    options_model: type[OptionsT]
    read: Callable[[IO[bytes], str, OptionsT], FileT]
    """Reads the upload, from its content and its name."""
    run: Callable[[Writing, FileT, OptionsT], Any]
    """Stores the sheet, or tries it in a dry run. Returns the outcome, which has the `questions` of a dry run."""
    summarise: Callable[[Any], object]
    """Returns what an outcome stores. That is equal for a dry run and the real one."""
    lead_on: Callable[[Any], Done]
    """Returns where the user is led once the outcome is stored."""
    list_kind: ListKind | None = None
    """None for a sheet of results."""
    defaults: dict[str, str] = field(default_factory=dict)
    """The values of options that are left blank."""
    given_last: tuple[str, ...] = ()
    """The options that are filled in beside the confirming button, after the preview."""
    only_reads: bool = False
    """Whether its dry run can do without the write lock."""

    def show(self, visit: Visit, ticket: str, **values: Any) -> Response:
        """Show what the upload with this ticket would store, with its questions and settings. Nothing is stored.

        The template also gets `values`.
        """
        form = visit.form
        with visit.reading() as tx:
            file_name, content = uploads.fetch(tx, visit.actor, ticket)
        sheets, top_rows = self._peek(content, form)
        dry_run = self._try_sheet(visit, file_name, content)
        form.questions()  # The preview lists the questions itself, so they must not be shown as faults too.
        questions = _one_for_each_name(dry_run.questions)
        offered = {(choice.parameter, choice.value) for question in questions for choice in question.choices}
        column_count = min(max(map(len, top_rows), default=0), _MOST_COLUMNS)
        return visit.page(
            self.template,
            file_name=file_name,
            ticket=ticket,
            is_pasted=file_name in PASTED_FILE_NAMES,
            sheets=sheets,
            top_rows=top_rows,
            letters=[column_letter(index) for index in range(column_count)],
            outcome=dry_run.outcome,
            asked=questions,
            name_asked_about=_name_asked_about,
            defaults=self.defaults,
            carried=[setting for setting in _settings(form) if setting not in offered],
            shown=dry_run.version,
            own_address=self._address(visit) if visit.request.method == "POST" else None,
            **values,
        )

    def send(self, visit: Visit, ticket: str) -> Response:
        """Carry out the preview's form: redirect to a preview with new settings, or store the sheet.

        Storing is refused if it would give anything else than the preview showed.
        """
        form = visit.form
        if earlier := visit.earlier_answer():
            return earlier
        with visit.reading() as tx:
            file_name, content = uploads.fetch(tx, visit.actor, ticket)
            searched = _answers_by_search(tx, form)
        if form.text("update") or searched:
            return self._lead_to_new_preview(visit, ticket, searched)
        options = self._read_options(form, dry_run=False)
        file = self.read(io.BytesIO(content), file_name, options)

        def store(change: Writing) -> Done:
            """Use up the upload and store the sheet. Raise if the outcome is not the one that was shown."""
            uploads.use_up(change, ticket)
            outcome = self.run(change, file, options)
            if form.text("shown") not in ("", str(self._version(form, options, outcome))):
                raise ConflictError(_OUTDATED)
            return self.lead_on(outcome)

        return visit.change(store)

    def _peek(self, content: bytes, form: Form) -> tuple[list[str], list[list[str]]]:
        """Return the names of a file's sheets and the top rows of the chosen one. An unreadable file has none."""
        try:
            return preview(io.BytesIO(content), Layout(form.text("sheet")), reading.UPLOAD_ROWS, self.list_kind)
        except RefusalError:  # Reading the whole file says why.
            return [], []

    def _try_sheet(self, visit: Visit, file_name: str, content: bytes) -> _DryRun:
        """Read the sheet, and run it without storing anything. A refusal is put on the form, and is not raised."""
        form = visit.form
        outcome = None
        questions: list[Fault] = []
        try:
            options = self._read_options(form, dry_run=True)
            file = self.read(io.BytesIO(content), file_name, options)
            with self._open_dry_run(visit) as change:
                questions += self._answered_name_questions(change, file, options)
                outcome = self.run(change, file, options)
                questions += outcome.questions
        except RefusalError as error:
            refusal = describe_error(error)
            if not isinstance(error, UnavailableError):
                # A question about the file is part of the preview, and no failure of the request.
                refusal = refusal._replace(status=200)
            form.error = form.error or refusal
            questions += error.questions
        version = self._version(form, options, outcome) if outcome else None
        return _DryRun(outcome, version, questions)

    def _open_dry_run(self, visit: Visit) -> AbstractContextManager[Writing]:
        """Open the transaction for a dry run, which takes the write lock unless this kind of sheet only reads."""
        if self.only_reads:
            return visit.archive.preview(visit.actor, visit.form.accepted)
        return visit.writing()

    def _read_options(self, form: Form, *, dry_run: bool) -> OptionsT:
        """Return the options in the form, with this page's defaults for those that are blank.

        Unless those say otherwise, a page asks whose members the new players are.
        """
        defaults = {"members_of": players.ASK} | self.defaults
        defaults = {name: value for name, value in defaults.items() if not form.text(name)}
        return form.as_model(self.options_model, **defaults, dry_run=dry_run)

    def _version(self, form: Form, options: OptionsT, outcome: Any) -> int:
        """Return a number that follows the options, the answers and what is stored, to tell if a preview holds."""
        settings = {
            name: sorted(value) if isinstance(value, list) else value
            for name, value in options
            if name not in ("dry_run", *self.given_last)
        }
        return version_of(settings, sorted(form.accepted), self.summarise(outcome))

    def _answered_name_questions(self, tx: Writing, file: FileT, options: OptionsT) -> list[Fault]:
        """Return the questions about names that the options have answered, by running the sheet without the answers.

        They stay on the page, so that one can think again.
        """
        has_answer_for_all = options.create_players or options.skip_faulty
        answers_without_club = [answer for answer in options.player if ")=" not in answer]
        questions = []
        if answers_without_club or has_answer_for_all:
            questions += self._questions_with(tx, file, options, player=[], create_players=False)
        if answers_without_club != options.player:  # A name's two clubs are asked about only once the name is decided.
            questions += self._questions_with(tx, file, options, player=answers_without_club)

        answered = []
        for question in questions:
            name = _name_asked_about(question)
            if name and (has_answer_for_all or name_key(name) in options.choices):
                answered.append(_as_answered(tx, question, name, options))
        return answered

    def _questions_with(self, tx: Writing, file: FileT, options: OptionsT, **changes: object) -> list[Fault]:
        """Return the questions that a dry run asks when the options have these `changes`, and no row is skipped."""
        changed_options = options.model_copy(update=changes | {"skip_faulty": False})
        try:
            return list(self.run(replace(tx, questions=[]), file, changed_options).questions)
        except RefusalError as error:
            return list(error.questions)

    def _lead_to_new_preview(self, visit: Visit, ticket: str, searched: list[str]) -> Response:
        """Lead to the preview with the form's settings. The `searched` answers replace others about their names."""
        form = visit.form
        searched_names = {name_key(_name_in(answer)) for answer in searched}
        settings = []
        for name, value in _settings(form):
            is_replaced = name == "player" and name_key(_name_in(value)) in searched_names
            if not is_replaced:
                settings.append((name, value))
        settings += [("player", answer) for answer in searched]
        form.sent = ImmutableMultiDict(settings)
        if form.given(*self.given_last):  # The address would lose that text.
            return self.show(visit, ticket)
        return redirect(self._address(visit))

    def _address(self, visit: Visit) -> str:
        """Return the preview's address with the form's settings, but not those given last, which may be private."""
        settings = [(name, value) for name, value in _settings(visit.form) if name not in self.given_last]
        return f"{visit.request.scope['path']}?{urlencode(settings)}"


def _settings(form: Form) -> list[tuple[str, str]]:
    """Return the name and value of each setting and answer that is filled in, without repeats."""
    pairs = [(name, value) for name, value in form.pairs() if value and not name.startswith(_NOT_SETTINGS)]
    return list(dict.fromkeys(pairs))


def _name_in(answer: str) -> str:
    """Return the name in an answer such as `Kari=7`."""
    return answer.rpartition("=")[0]


def _name_asked_about(question: Fault) -> str | None:
    """Return the name in the sheet that a question is about, or None if it is about something else."""
    for choice in question.choices:
        if choice.parameter == "player":
            return _name_in(choice.value)
    return None


def _one_for_each_name(faults: list[Fault]) -> list[Fault]:
    """Return the questions among the faults, with only the last one about each name."""
    by_name = {_name_asked_about(question) or id(question): question for question in questions_among(faults)}
    return list(by_name.values())


def _answers_by_search(tx: Reading, form: Form) -> list[str]:
    """Return an answer such as `Kari=7` for each name whose player was searched for, and not among the choices."""
    answers = []
    for field_name, name in form.pairs():
        if not field_name.startswith("name-"):
            continue
        search_field = field_name.replace("name-", "pick-")
        if form.given(search_field):
            player = picker.find_player(tx, form, search_field)
            answers.append(f"{name}={player.id}")
    return answers


def _as_answered(tx: Reading, question: Fault, name: str, options: SheetOptions) -> Fault:
    """Return a question about a name marked as answered, with the player that the options give among its choices."""
    choices = [choice for choice in question.choices if not choice.is_for_all]
    answer = options.choices.get(name_key(name), "")
    if answer.isdecimal() and int(answer) <= MAX_ID:
        player_id = int(answer)
        found = Roster.for_references(tx, [player_id]).find(player_id)
        if not isinstance(found, Fault):
            choices.append(players.player_choice(name, found))
    return replace(question, choices=tuple(dict.fromkeys(choices)), is_answered=True)
