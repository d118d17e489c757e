"""One request to the site: its user, its transactions, and the page that answers it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from app.faults import ForbiddenError, RefusalError, UnauthenticatedError, fault
from app.http.problems import response_to
from app.language import language
from app.services.accounts import sign_in
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading, Writing
from app.web import languages
from app.web.cookies import SESSION, Csrf
from app.web.form import Form
from app.web.templating import environment


class SignInNeededError(UnauthenticatedError):
    def __init__(self) -> None:
        super().__init__(fault("sign_in_needed", "Sign in first."))


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.archive: Archive = request.app.state.archive
        self.language = language(languages.preferred(request))
        self.form = Form(request.query_params, self.language)
        self.csrf = Csrf(request)
        self.user: Actor | None = None

    def find_user(self) -> None:
        if session := self.request.cookies.get(SESSION):
            with self.reading() as tx:
                self.user = sign_in.session_holder(tx, session)

    @property
    def actor(self) -> Actor:
        if self.user is None:
            raise SignInNeededError
        return self.user

    def may(self, permission: Permission) -> bool:
        return self.user is not None and self.user.may(permission)

    def reading(self) -> AbstractContextManager[Reading]:
        return self.archive.reading()

    def writing(self) -> AbstractContextManager[Writing]:
        return self.archive.writing(self.actor)

    def attempt(self, action: Callable[[], Response], again: Callable[[], Response]) -> Response:
        """Do `action`, or show the form again with the refusal and the input."""
        try:
            return action()
        except (ForbiddenError, SignInNeededError):
            raise
        except RefusalError as error:
            self.form.error = response_to(error)
        return again()

    def change(self, action: Callable[[Writing], Response], again: Callable[[], Response]) -> Response:
        """`attempt` in a writing transaction, which commits before the response leaves."""

        def committed() -> Response:
            with self.writing() as tx:
                return action(tx)

        return self.attempt(committed, again)

    def page(self, template: str, **values: Any) -> Response:
        html = environment(self.language.code).get_template(template).render(values, visit=self)
        status, headers = (self.form.error.status, self.form.error.headers) if self.form.error else (200, {})
        is_personal = self.user or 'name="csrf"' in html
        caching = {"Cache-Control": "no-store" if is_personal else "no-cache", "Vary": "Accept-Language, Cookie"}
        response = HTMLResponse(html, status, headers | caching)
        self.csrf.remember(response)
        languages.remember(self.request, response)
        return response
