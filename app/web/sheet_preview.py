"""The one preview of an uploaded sheet: its questions and settings, what it would store, and confirming just that."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any, Generic, TypeVar
from urllib.parse import urlencode

from fastapi import Response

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
from app.web.form import PASTED, Form
from app.web.links import redirect
from app.web.visit import Done, Visit

Options = TypeVar("Options", bound=SheetOptions)
File = TypeVar("File")
_OUTDATED = fault(
    "preview_outdated", "This is not what the preview showed, so nothing is stored. Look it over, and confirm again."
)
_NO_SETTINGS = ("csrf", "form_id", "update", "shown", "lang", "done", "notes", "name-", "pick-")


@dataclass(frozen=True)
class SheetPage(Generic[Options, File]):
    """One kind of sheet, on its way to one place."""

    template: str
    """It extends sheet_preview.html, and gets `outcome`."""
    options: type[Options]
    read: Callable[[IO[bytes], str, Options], File]
    run: Callable[[Writing, File, Options], Any]
    """Returns the outcome, which has the `questions` of a dry run."""
    gist: Callable[[Any], object]
    """What the outcome stores. It is equal for a dry run and the real one."""
    done: Callable[[Any], Done]
    of_list: ListKind | None = None
    defaults: dict[str, str] = field(default_factory=dict)
    given_last: tuple[str, ...] = ()
    """The options that are filled in beside the confirming button, after the preview."""
    only_reads: bool = False
    """Whether its dry run can do without the lock."""

    def _chosen(self, form: Form, *, dry_run: bool) -> Options:
        unsaid = {name: value for name, value in self.defaults.items() if not form.text(name)}
        return form.as_model(self.options, **unsaid, dry_run=dry_run)

    def _version(self, form: Form, options: Options, outcome: Any) -> int:
        said = {
            name: sorted(x) if isinstance(x, list) else x
            for name, x in options
            if name not in ("dry_run", *self.given_last)
        }
        return version_of(said, sorted(form.accepted), self.gist(outcome))

    def _settled_names(self, tx: Writing, file: File, options: Options) -> list[Fault]:
        """The questions about names that the answers have done away with. They stay, so that one can think again."""
        asked, is_for_all = [], options.create_players or options.skip_faulty
        plain = [each for each in options.player if ")=" not in each]
        unanswered: list[dict[str, object]] = [{"player": [], "create_players": False}] * bool(plain or is_for_all)
        if plain != options.player:  # A name's two clubs are asked about only once the name is settled.
            unanswered.append({"player": plain})
        for bare in unanswered:
            try:
                asked += self.run(
                    replace(tx, questions=[]), file, options.model_copy(update=bare | {"skip_faulty": False})
                ).questions
            except RefusalError as error:
                asked += error.questions
        return [
            _with_the_picked(tx, each, options)
            for each in asked
            if (name := name_asked_about(each)) and (is_for_all or name_key(name) in options.choices)
        ]

    def show(self, visit: Visit, ticket: str, **values: Any) -> Response:
        form, outcome, asked = visit.form, None, list[Fault]()
        with visit.reading() as tx:
            name, content = uploads.fetch(tx, visit.actor, ticket)
        sheets, top_rows = list[str](), list[list[str]]()
        with suppress(RefusalError):  # Reading the file says why.
            sheets, top_rows = preview(
                io.BytesIO(content), Layout(form.text("sheet")), reading.UPLOAD_ROWS, self.of_list
            )
        try:
            file = self.read(io.BytesIO(content), name, options := self._chosen(form, dry_run=True))
            with visit.archive.preview(visit.actor, form.accepted) if self.only_reads else visit.writing() as change:
                asked += self._settled_names(change, file, options)
                asked += (outcome := self.run(change, file, options)).questions
        except RefusalError as error:
            # A question about the file is part of the preview, and no failure of the request.
            answer = describe_error(error)
            form.error = form.error or (answer if isinstance(error, UnavailableError) else answer._replace(status=200))
            asked += error.questions
        form.questions()
        asked = _latest(asked)
        offered = {(choice.parameter, choice.value) for each in asked for choice in each.choices}
        return visit.page(
            self.template,
            file_name=name,
            ticket=ticket,
            is_pasted=name in PASTED,
            sheets=sheets,
            top_rows=top_rows,
            letters=[column_letter(n) for n in range(min(max(map(len, top_rows), default=0), 26))],
            outcome=outcome,
            asked=asked,
            name_asked_about=name_asked_about,
            defaults=self.defaults,
            carried=[pair for pair in _settings(form) if pair not in offered],
            shown=outcome and self._version(form, options, outcome),
            **values,
        )

    def send(self, visit: Visit, ticket: str) -> Response:
        """Show the preview anew, or store the sheet if that gives what the preview showed."""
        form = visit.form
        if earlier := visit.earlier_answer():
            return earlier
        with visit.reading() as tx:
            name, content = uploads.fetch(tx, visit.actor, ticket)
            picked = list(_picked(tx, form))
        if form.text("update") or picked:
            names = {name_key(each.rpartition("=")[0]) for each in picked}
            settings = (pair for pair in _settings(form) if pair[0] not in self.given_last)
            kept = [(x, y) for x, y in settings if x != "player" or name_key(y.rpartition("=")[0]) not in names]
            return redirect(f"{visit.request.scope['path']}?{urlencode([*kept, *(('player', x) for x in picked)])}")
        file = self.read(io.BytesIO(content), name, options := self._chosen(form, dry_run=False))

        def store(change: Writing) -> Done:
            uploads.use_up(change, ticket)
            outcome = self.run(change, file, options)
            if form.text("shown") not in ("", str(self._version(form, options, outcome))):
                raise ConflictError(_OUTDATED)
            return self.done(outcome)

        return visit.change(store)


def _settings(form: Form) -> list[tuple[str, str]]:
    return list(dict.fromkeys(pair for pair in form.pairs() if pair[1] and not pair[0].startswith(_NO_SETTINGS)))


def name_asked_about(asked: Fault) -> str | None:
    return next((x.value.rpartition("=")[0] for x in asked.choices if x.parameter == "player"), None)


def _latest(asked: list[Fault]) -> list[Fault]:
    """One question about each name."""
    return list({name_asked_about(each) or id(each): each for each in questions_among(asked)}.values())


def _picked(tx: Reading, form: Form) -> Iterator[str]:
    """The names that were settled by searching all players, and not from the choices."""
    for key, name in form.pairs():
        if key.startswith("name-") and form.given(pick := key.replace("name-", "pick-")):
            yield f"{name}={picker.find_player(tx, form, pick).id}"


def _with_the_picked(tx: Reading, asked: Fault, options: SheetOptions) -> Fault:
    """As an answered question, whose choices have a player who was searched for."""
    name, own = name_asked_about(asked) or "", [each for each in asked.choices if not each.is_for_all]
    if (answer := options.choices.get(name_key(name), "")).isdecimal() and int(answer) <= MAX_ID:
        found = Roster.for_references(tx, [int(answer)]).find(int(answer))
        own += [] if isinstance(found, Fault) else [players.player_choice(name, found)]
    return replace(asked, choices=tuple(dict.fromkeys(own)), is_answered=True)
