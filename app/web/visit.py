"""One request to the site: who asks, in which language, and what they sent."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager
from hmac import compare_digest
from typing import Annotated, Any, TypeVar, cast
from urllib.parse import urlencode, urlsplit

from anyio import to_thread
from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel
from starlette.datastructures import ImmutableMultiDict, UploadFile

from app.faults import Fault, ForbiddenError, InvalidError, RefusalError, UnauthenticatedError, fault, phrase
from app.http.addresses import site_url, with_query
from app.http.files import content_of
from app.http.problems import ErrorResponse, response_to
from app.language import LanguageCode, language
from app.services.accounts import sign_in
from app.services.core.actors import Actor, Role
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.fields import Id, Input, parse
from app.services.core.paging import Window
from app.services.core.secrets import digest, new_secret
from app.services.imports.reading import UPLOAD_BYTES
from app.web.templating import environment

M = TypeVar("M", bound=BaseModel)
SESSION, _VISITOR, _LANGUAGE = "nbf_session", "nbf_visitor", "nbf_language"
_CODES = {"nb": "nb", "no": "nb", "nn": "nb", "en": "en"}


class SignInNeededError(UnauthenticatedError):
    def __init__(self) -> None:
        super().__init__(fault("sign_in_needed", "Sign in first."))


class _Offset(Input):
    offset: Id = 0


def _preferred_language(request: Request) -> LanguageCode:
    """The switch, then the browser's choice. A browser that asks for neither language gets English."""
    ranked = []
    for part in request.headers.get("accept-language", "nb").lower().split(","):
        tag, _, weight = part.replace(" ", "").partition(";q=")
        ranked.append(((weight or "1").rstrip("0").rstrip("."), tag.partition("-")[0]))
    by_browser = [tag for weight, tag in sorted(ranked, key=lambda pair: pair[0], reverse=True) if weight.strip("0")]
    asked = [request.query_params.get("lang"), request.cookies.get(_LANGUAGE), *by_browser]
    return cast(LanguageCode, next((_CODES[tag] for tag in asked if tag in _CODES), "en"))


def local_path(target: str | None) -> str:
    """`target` if it stays on this site, and else the front page."""
    is_local = target and target.startswith("/") and target[1:2] != "/" and "\\" not in target and target.isprintable()
    return target if target and is_local else "/"


def redirect(path: str, **query: object) -> Response:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return RedirectResponse(f"{path}?{given}" if given else path, 303)


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.archive: Archive = request.app.state.archive
        self.language = language(_preferred_language(request))
        self.user: Actor | None = None
        self.sent: ImmutableMultiDict[str, Any] = request.query_params
        """The form of a POST, and otherwise the query."""
        self.refusal: ErrorResponse | None = None
        self._shown: set[int] = set()
        self._new_visitor: str | None = None

    @property
    def actor(self) -> Actor:
        if self.user is None:
            raise SignInNeededError
        return self.user

    def may(self, role: str) -> bool:
        return self.user is not None and self.user.acts_as(Role(role))

    def reading(self) -> AbstractContextManager[Reading]:
        return self.archive.reading()

    def writing(self) -> AbstractContextManager[Writing]:
        return self.archive.writing(self.actor)

    def text(self, name: str) -> str:
        value = self.sent.get(name)
        return value if isinstance(value, str) else ""

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the fields that are filled in."""
        return {name: text for name in names if (text := self.text(name).strip())}

    def filled(self, model: type[M], **others: Any) -> M:
        """Read the model's fields from what was sent. A blank field counts as left out."""
        names = [field.alias or name for name, field in model.model_fields.items()]
        return parse(model, self.given(*names) | others)

    def window(self, limit: int) -> Window:
        return Window(limit, self.filled(_Offset).offset)

    def upload(self, limit: int) -> tuple[str, bytes]:
        """The name and content of the chosen file, or else of the pasted text."""
        file = self.sent.get("file")
        if isinstance(file, UploadFile) and file.filename:
            return file.filename, content_of(file, limit).read()
        if self.text("pasted").strip():
            return self.language.say(phrase("Pasted text")), self.text("pasted").encode(errors="replace")
        raise InvalidError(fault("required", "Choose a file.", field="file"))

    def attempt(self, action: Callable[[], Response], again: Callable[[], Response]) -> Response:
        """Do `action`, or show the form again with the refusal and the input."""
        try:
            return action()
        except (ForbiddenError, SignInNeededError):
            raise
        except RefusalError as error:
            self.refusal = response_to(error)
        return again()

    def change(self, action: Callable[[Writing], Response], again: Callable[[], Response]) -> Response:
        """`attempt` in a writing transaction, which commits before the response leaves."""

        def committed() -> Response:
            with self.writing() as tx:
                return action(tx)

        return self.attempt(committed, again)

    def faults(self, *fields: str) -> list[Fault]:
        """The faults of some fields, or with none named, all that no field has shown."""
        found = [
            each
            for each in (self.refusal.faults if self.refusal else ())
            if id(each) not in self._shown and (not fields or (each.field in fields and not each.row))
        ]
        self._shown.update(map(id, found))
        return found

    @property
    def here(self) -> str:
        """An address that shows this page. After a POST, that is the page with the form."""
        if self.request.method == "GET":
            return with_query(self.request, lang=None, done=None)
        try:
            source = urlsplit(self.request.headers.get("referer", "/"))
        except ValueError:
            return "/"
        return local_path(source.path)

    def url(self, **changes: object) -> str:
        if self.request.method == "GET":
            return with_query(self.request, **{"lang": None, "done": None} | changes)
        return f"{self.here}?{urlencode(changes)}"

    def csrf_token(self) -> str:
        """Derived from a cookie that scripts and other sites cannot read, so the servers share no secret."""
        secret = self.request.cookies.get(SESSION if self.user else _VISITOR) or self._new_visitor
        if not secret:
            secret = self._new_visitor = new_secret()
        return digest(f"csrf:{secret}")

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None = None) -> Response:
        is_https = self.request.url.scheme == "https" or site_url(self.request).startswith("https:")
        response.set_cookie(name, value, max_age=seconds, secure=is_https, httponly=True, samesite="lax")
        return response

    def page(self, template: str, **values: Any) -> Response:
        html = environment(self.language.code).get_template(template).render(values, visit=self)
        status, headers = (self.refusal.status, self.refusal.headers) if self.refusal else (200, {})
        is_personal = self.user or 'name="csrf"' in html
        caching = {"Cache-Control": "no-store" if is_personal else "no-cache", "Vary": "Accept-Language, Cookie"}
        response = HTMLResponse(html, status, headers | caching)
        if self._new_visitor:
            self.set_cookie(response, _VISITOR, self._new_visitor)
        if self.request.query_params.get("lang") in _CODES:
            self.set_cookie(response, _LANGUAGE, self.language.code, 365 * 24 * 3600)
        return response

    def find_user(self) -> None:
        if session := self.request.cookies.get(SESSION):
            with self.reading() as tx:
                self.user = sign_in.session_holder(tx, session)


def _visit(role: Role | None) -> Any:
    async def open_visit(request: Request) -> AsyncIterator[Visit]:
        visit = request.state.visit = Visit(request)
        if SESSION in request.cookies:
            await to_thread.run_sync(visit.find_user)
        if role:
            visit.actor.require(role)
        if request.method != "POST":
            yield visit
            return
        async with request.form(max_files=1, max_part_size=UPLOAD_BYTES) as visit.sent:
            is_foreign = request.headers.get("sec-fetch-site") == "cross-site"
            if is_foreign or not compare_digest(
                visit.text("csrf").encode(errors="replace"), visit.csrf_token().encode()
            ):
                raise ForbiddenError(fault("csrf", "The form has expired. Go back, reload the page, and try again."))
            yield visit

    return Depends(open_visit)


Anyone = Annotated[Visit, _visit(None)]
Secretary = Annotated[Visit, _visit(Role.SECRETARY)]
Editor = Annotated[Visit, _visit(Role.EDITOR)]
Admin = Annotated[Visit, _visit(Role.ADMIN)]
