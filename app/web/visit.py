"""One request to the site: its user, its transactions, and the page that answers it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from app.faults import Fault, ForbiddenError, RefusalError, UnauthenticatedError, UnavailableError, fault
from app.http.problems import describe_error
from app.http.readers import SESSION_COOKIE
from app.language import language
from app.services import accounts, players
from app.services.clubs import Club
from app.services.core import retries
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.secrets import new_secret
from app.services.inbox import waiting
from app.web import browser
from app.web.browser import Csrf
from app.web.form import Form
from app.web.links import redirect
from app.web.templating import environment


class SignInNeededError(UnauthenticatedError):
    def __init__(self, typed: list[tuple[str, str]] | None = None) -> None:
        super().__init__(fault("sign_in_needed", "Sign in first."))
        self.typed = typed
        """The form that was sent, which must not be lost."""


class Named(Protocol):
    id: int
    name: str


class Done(NamedTuple):
    """How a form that has been carried out is answered, where a plain redirect is not enough."""

    location: str
    warnings: Sequence[Fault] = ()
    page: Callable[[], Response] | None = None
    """Shown the first time in place of the redirect, for a secret that cannot be shown again."""


def saved(path: str, done: str = "saved", *, is_changed: bool = True, warnings: Sequence[Fault] = ()) -> Done:
    """`done` is a key of `words.DONE`."""
    return Done(f"{path}?done={done if is_changed else 'unchanged'}", warnings)


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.archive: Archive = request.app.state.archive
        self.language = language(browser.preferred_language(request))
        self.form = Form(request.query_params, self.language)
        self.csrf = Csrf(request)
        self.user: Actor | None = None
        self.waiting = 0
        """The count in the menu."""
        self.blocked_by: RefusalError | None = None
        """Why the form must only be shown again, and not be carried out."""
        self._busy: RefusalError | None = None
        """So that showing the form again does not wait for the lock once more."""

    def find_user(self) -> None:
        if session := self.request.cookies.get(SESSION_COOKIE):
            with self.archive.checking() as tx:
                self.user = accounts.session_holder(tx, session)
                self.waiting = waiting.count(tx, self.user) if self.user else 0

    @property
    def actor(self) -> Actor:
        if self.user is None:
            raise SignInNeededError
        return self.user

    def may(self, permission: Permission) -> bool:
        return self.user is not None and self.user.may(permission)

    def own_among(self, clubs: list[Club]) -> list[Club]:
        """Those that the user may add members and events to."""
        return [each for each in clubs if self.user and self.user.acts_for(each.id)]

    @cached_property
    def _namesakes(self) -> dict[int, str]:
        with self.archive.checking() as tx:  # The page has a reader's connection already.
            return players.namesake_labels(tx)

    def name_of(self, player: Named) -> str:
        """With the member number or the id, if another player has the same name."""
        return self._namesakes.get(player.id, player.name)

    def reading(self) -> AbstractContextManager[Reading]:
        return self.archive.reading()

    def writing(self) -> AbstractContextManager[Writing]:
        if refusal := self.blocked_by or self._busy:
            raise refusal
        return self.archive.writing(self.actor, self.form.accepted)

    @property
    def home(self) -> str:
        """Where signing in leads."""
        return f"/players/{self.user.player_id}" if self.user and self.user.role is Role.PLAYER else "/"

    def sign_in(self) -> None:
        address = self.request.client.host if self.request.client else ""
        self.begin_session(
            accounts.sign_in(
                self.archive, self.form.text("name"), self.form.text("password"), address, self.csrf.browser
            )
        )

    def begin_session(self, session: str) -> None:
        with self.reading() as tx:
            self.user, self.csrf.new_session = accounts.session_holder(tx, session), session

    def attempt(self, action: Callable[[], Response], again: Callable[[], Response]) -> Response:
        """Do `action`, or show the form again with the refusal and the input."""
        try:
            if self.blocked_by:
                raise self.blocked_by
            response = action()
        except RefusalError as error:
            if error is not self.blocked_by and isinstance(error, ForbiddenError | SignInNeededError):
                raise
            self.blocked_by, self.form.error = None, describe_error(error)
            self._busy = error if isinstance(error, UnavailableError) else None
            response = again()
        if isinstance(response, RedirectResponse):
            self.csrf.set_cookies(response)
        return response

    def change(self, action: Callable[[Writing], Response | Done]) -> Response:
        """Do `action` in a writing transaction, which commits before the response leaves.

        The same form with the same content changes nothing the second time, and leads to where it led the first.
        """
        key = self._key()
        with self.writing() as tx:
            if earlier := retries.first_answer(tx, tx.actor, "form", key):
                return redirect(earlier.facts["location"])
            if not isinstance(done := action(tx), Done):
                done = Done(done.headers["location"])
            if shown := self.form.text("asked").split():  # The form may have been changed under its question.
                tx.questions[:] = [x if x.mark in shown else replace(x, is_answered=False) for x in tx.questions]
            if done.warnings:
                done = done._replace(location=f"{done.location}{'&' if '?' in done.location else '?'}notes={key}")
            retries.keep_facts(tx, "form", key, {"location": done.location}, done.warnings)
        return done.page() if done.page else redirect(done.location)

    def _key(self) -> str:
        return self.form.fingerprint(self.request.scope["path"]) if self.form.text("form_id") else new_secret()

    def earlier_answer(self) -> Response | None:
        """For a form that has slow work to do before `change`."""
        with self.reading() as tx:
            earlier = retries.first_answer(tx, self.actor, "form", self._key())
        return redirect(earlier.facts["location"]) if earlier else None

    def warnings(self) -> list[Fault]:
        """Those of the form that led to this page."""
        if not (self.user and (key := self.request.query_params.get("notes"))):
            return []
        with self.archive.checking() as tx:  # The page has a reader's connection already.
            answer = retries.first_answer(tx, self.user, "form", key)
        return answer.warnings if answer else []

    def page(self, template: str, **values: Any) -> Response:
        html = (
            environment(self.language.code).get_template(template).render(values, visit=self, warnings=self.warnings())
        )
        status, headers = (self.form.error.status, self.form.error.headers) if self.form.error else (200, {})
        is_personal = self.user or 'name="csrf"' in html
        caching = {"Cache-Control": "no-store" if is_personal else "no-cache", "Vary": "Accept-Language, Cookie"}
        response = HTMLResponse(html, status, headers | caching)
        self.csrf.set_cookies(response)
        browser.remember_language(self.request, response)
        return response
