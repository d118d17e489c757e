"""One request to the site: its user, its transactions, and the page that answers it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.background import BackgroundTask

from app import names
from app.faults import Fault, ForbiddenError, RefusalError, UnauthenticatedError, UnavailableError, fault
from app.http.problems import describe_error
from app.http.readers import SESSION_COOKIE
from app.http.routes import client_address
from app.language import language
from app.services import accounts, players
from app.services.clubs import Club
from app.services.core import mail_queue, retries
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.secrets import new_secret
from app.services.inbox import waiting
from app.web import browser
from app.web.form import Form
from app.web.links import redirect
from app.web.templating import environment


class SignInNeededError(UnauthenticatedError):
    """The page or the form needs a user, and nobody is signed in."""

    def __init__(self, typed: list[tuple[str, str]] | None = None) -> None:
        super().__init__(fault("sign_in_needed", "Sign in first."))
        self.typed = typed
        """The fields of the form that was sent, which must not be lost."""


class Named(Protocol):
    """Any view of a player that has their id and name."""

    id: int
    name: str


class Done(NamedTuple):
    """The answer to a form that has been carried out: where it leads, and the warnings to show there."""

    location: str
    warnings: Sequence[Fault] = ()
    page: Callable[[], Response] | None = None
    """Shown the first time in place of the redirect, for a secret that cannot be shown again."""


def saved(path: str, done: str = "saved", *, is_changed: bool = True, warnings: Sequence[Fault] = ()) -> Done:
    """Return the answer that leads to `path`, and shows `words.DONE[done]` there, or that nothing was changed."""
    notice = done if is_changed else "unchanged"
    return Done(f"{path}?done={notice}", warnings)


class Visit:
    """One request to the site. Page functions and templates both get it as `visit`."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.archive: Archive = request.app.state.archive
        self.language = language(browser.preferred_language(request))
        self.form = Form(request.query_params, self.language)
        self.csrf = browser.Csrf(request)
        self.session: accounts.Session | None = None
        self.user: Actor | None = None
        self.waiting = 0
        """How many things wait in the user's inbox, for the menu."""
        self.blocked_by: RefusalError | None = None
        """Why the form must only be shown again, and not be carried out."""
        self._busy_error: RefusalError | None = None
        """Kept so that showing the form again does not wait for the write lock once more."""

    # The user

    def find_user(self) -> None:
        """Set `session`, `user` and `waiting` from the session cookie, if it holds a valid session."""
        if secret := self.request.cookies.get(SESSION_COOKIE):
            with self.archive.checking() as tx:
                self._take_session(tx, secret)

    def _take_session(self, tx: Reading, secret: str) -> None:
        """Set `session`, `user` and `waiting` for the session with this secret, if it is valid."""
        self.session = accounts.find_session(tx, secret)
        if self.session:
            self.user = self.session.user
            self.waiting = waiting.count(tx, self.user)

    @property
    def actor(self) -> Actor:
        """Return the user who is signed in, or raise `SignInNeededError`."""
        if self.user is None:
            raise SignInNeededError
        return self.user

    def may(self, permission: Permission) -> bool:
        """Return whether someone is signed in and has the permission."""
        return self.user is not None and self.user.may(permission)

    def own_among(self, clubs: list[Club]) -> list[Club]:
        """Return those of the clubs that the user may add members and events to."""
        return [club for club in clubs if self.user and self.user.acts_for(club.id)]

    @property
    def home(self) -> str:
        """Return the address that signing in leads to: a player's own page, or else the front page."""
        if self.user and self.user.role is Role.PLAYER:
            return f"/players/{self.user.player_id}"
        return "/"

    def sign_in(self) -> None:
        """Check the form's name and password, and begin a session. Raise if they are wrong, or tried too often."""
        name = self.form.text("name")
        password = self.form.text("password")
        self.begin_session(accounts.sign_in(self.archive, name, password, client_address(self.request), self.browser))

    @property
    def browser(self) -> accounts.Browser:
        """Return what signing in needs to know of the browser, with the form's choice of staying signed in."""
        user_agent = self.request.headers.get("user-agent", "")
        return accounts.Browser(self.csrf.browser, user_agent, self.language.code, bool(self.form.text("stay")))

    def begin_session(self, secret: str) -> None:
        """Make the holder of a new session this visit's user, and have the response set the session's cookie."""
        with self.reading() as tx:
            self._take_session(tx, secret)
        self.csrf.new_session = secret

    def _keep_session(self, response: Response) -> None:
        """Set the visit's cookies on a response. If the session's use is to be noted, that follows the response."""
        self.csrf.set_cookies(response, self.session)
        if self.session and self.session.needs_note:
            response.background = BackgroundTask(self._note_use, self.session)

    def _note_use(self, session: accounts.Session) -> None:
        """Store that the session is in use. If the database is busy or away, a later page does it."""
        with suppress(UnavailableError):
            accounts.note_use(self.archive, session)

    # Transactions, and carrying out a form

    def reading(self) -> AbstractContextManager[Reading]:
        """Open a snapshot of the archive."""
        return self.archive.reading()

    def writing(self) -> AbstractContextManager[Writing]:
        """Open a writing transaction as the user, with the form's answers to questions.

        It raises at once if the form is blocked, or if this visit has already found the archive busy.
        """
        if self.blocked_by:
            raise self.blocked_by
        if self._busy_error:
            raise self._busy_error
        return self.archive.writing(self.actor, self.form.accepted)

    def attempt(self, action: Callable[[], Response], again: Callable[[], Response]) -> Response:
        """Answer with `action`. If that is refused or the form is blocked, put the refusal on the form and use `again`.

        A missing permission or sign-in is raised instead, since the user may not see the form either.
        """
        try:
            if self.blocked_by:
                raise self.blocked_by
            response = action()
        except RefusalError as error:
            if error is not self.blocked_by and isinstance(error, ForbiddenError | SignInNeededError):
                raise
            self.blocked_by = None
            self.form.error = describe_error(error)
            self._busy_error = error if isinstance(error, UnavailableError) else None
            response = again()
        if isinstance(response, RedirectResponse):
            self._keep_session(response)
        return response

    def change(self, action: Callable[[Writing], Response | Done]) -> Response:
        """Run `action` in a writing transaction, commit, and redirect to where it leads.

        The same form with the same content changes nothing the second time, and leads to where it led the first.
        """
        key = self._retry_key()
        with self.writing() as tx:
            if earlier := retries.first_answer(tx, tx.actor, "form", key):
                return redirect(earlier.facts["location"])
            done = action(tx)
            if not isinstance(done, Done):
                done = Done(done.headers["location"])
            self.reopen_unseen_questions(tx)
            location = done.location
            if done.warnings:
                separator = "&" if "?" in location else "?"
                location += f"{separator}notes={key}"
            retries.keep_facts(tx, "form", key, {"location": location}, done.warnings)
        if done.page:
            return done.page()
        return redirect(location)

    def earlier_answer(self) -> Response | None:
        """Return a redirect to where this very form led, if it has been carried out before.

        `change` looks for that too. This is for a form that has slow work to do first.
        """
        with self.reading() as tx:
            earlier = retries.first_answer(tx, self.actor, "form", self._retry_key())
        if earlier is None:
            return None
        return redirect(earlier.facts["location"])

    def _retry_key(self) -> str:
        """Return the key under which the form's answer is kept. A form without a `form_id` gets a new one each time."""
        if self.form.text("form_id"):
            return self.form.fingerprint(self.request.scope["path"])
        return new_secret()

    def reopen_unseen_questions(self, tx: Writing) -> None:
        """Mark as unanswered each of the transaction's questions that the form did not show, if it showed any.

        The form may have been changed under its question, and then the answer was to another one.
        """
        shown_marks = self.form.text("asked").split()
        if not shown_marks:
            return
        for index, question in enumerate(tx.questions):
            if question.mark not in shown_marks:
                tx.questions[index] = replace(question, is_answered=False)

    # Showing a page

    def page(self, template: str, **values: Any) -> Response:
        """Render a template in the visitor's language, and set the visit's cookies on the response.

        The status is that of the form's refusal, if it has one.
        """
        compiled = environment(self.language.code).get_template(template)
        html = compiled.render(values, visit=self, warnings=self.warnings())
        is_personal = self.user or 'name="csrf"' in html
        caching = {"Cache-Control": "no-store" if is_personal else "no-cache", "Vary": "Accept-Language, Cookie"}
        if self.form.error:
            response = HTMLResponse(html, self.form.error.status, self.form.error.headers | caching)
        else:
            response = HTMLResponse(html, 200, caching)
        self._keep_session(response)
        browser.remember_language(self.request, response)
        return response

    def warnings(self) -> list[Fault]:
        """Return the warnings of the form that led to this page, which `?notes=` names."""
        key = self.request.query_params.get("notes")
        if not (self.user and key):
            return []
        with self.archive.checking() as tx:  # The page has a reader's connection already.
            answer = retries.first_answer(tx, self.user, "form", key)
        return answer.warnings if answer else []

    def has_mail_failed(self, user_id: int, kind: mail_queue.MailKind) -> bool:
        """Return whether the link that was last to be mailed for a user never left."""
        with self.archive.checking() as tx:  # The page has a reader's connection already.
            return mail_queue.has_failed(tx.db, user_id, kind)

    def name_of(self, player: Named) -> str:
        """Return the player's name, with the member number or the id if another player has the same name."""
        return self._namesakes.get(player.id, player.name)

    def tell_apart(self, player_id: int, name: str) -> str:
        """Return a name from a list's row, with the member number or the id if another player has the same name."""
        return names.tell_apart(name, self._namesakes.get(player_id))

    @property
    def user_for_scripts(self) -> dict[str, object]:
        """Return what the outbox needs to know of the user who is signed in. static/scripts/user.js describes it."""
        needs = {"/enter": Permission.RECORD_MATCHES, "/report": Permission.PLAY}
        pages = [path for path, permission in needs.items() if self.may(permission)]
        return {"id": self.actor.id, "club_id": self.actor.club_id, "player_id": self.actor.player_id, "pages": pages}

    @cached_property
    def _namesakes(self) -> dict[int, str]:
        """Return a name that tells each player who has a namesake apart, by player id."""
        with self.archive.checking() as tx:  # The page has a reader's connection already.
            return players.namesake_labels(tx)
