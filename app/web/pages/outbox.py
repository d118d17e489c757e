"""Take the entries of a phone's outbox. static/scripts/sender.js sends them, one at a time.

An entry is the form of an entry page, with an `Idempotency-Key`. The key is kept for ever with the entry's version, so
an entry counts once. If the user edits or discards an entry whose reply was lost, the newer version is *too late*: it
changes nothing, and the user is told what is stored.

The reply is JSON. It has the entry's new `state`, and the `html` to show for it in each language.
"""

from typing import Any, Literal, get_args

from fastapi import Response
from fastapi.responses import JSONResponse

from app.faults import Fault, ForbiddenError, RefusalError, UnavailableError, fault, unanswered
from app.language import LanguageCode
from app.services import matches
from app.services.core import retries
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id
from app.services.core.retries import FirstAnswer
from app.services.inbox import submissions
from app.web.form import Form
from app.web.pages.entering import enter_match, report_match
from app.web.route import page_router
from app.web.templating import environment
from app.web.visit import Visit

router = page_router()

_SCORE_FIELDS = ("winner_score", "loser_score")
"""The pages have one field for both."""


@router.post("/outbox")
def take_entry(visit: Visit, form: Form) -> Response:
    """Carry out an entry of the outbox once, and reply with what became of it.

    The header does the job of a CSRF token, which an offline page lacks: another site's page cannot set a header.
    """
    key = visit.request.headers.get("idempotency-key")
    if not key:
        raise ForbiddenError(fault("csrf", "This address takes only what the outbox sends."))
    visit.blocked_by = None
    is_own = visit.user is not None and form.text("user_id") == str(visit.user.id)
    if not is_own:
        return JSONResponse({"state": "signed_out"})

    try:
        version = form.value("entry_version", Id)
        with visit.writing() as tx:
            first = retries.first_answer(tx, tx.actor, "outbox", key)
            if first is None:
                facts, warnings = _carry_out(tx, form)
                visit.reopen_unseen_questions(tx)
                first = FirstAnswer(facts | {"version": version}, warnings, None)
                retries.keep_facts(tx, "outbox", key, first.facts, warnings)
    except UnavailableError:
        raise  # The outbox tries again.
    except RefusalError as error:
        return _reply_to_refusal(visit, error)

    if first.facts.get("is_discarded"):
        return JSONResponse({"state": "discarded"})
    state = "saved" if first.facts["version"] == version else "too_late"
    with visit.reading() as reading:
        stored = _what_is_stored(reading, visit, first)
    return JSONResponse({"state": state, "html": _render(visit, state=state, warnings=first.warnings, **stored)})


def _carry_out(tx: Writing, form: Form) -> tuple[dict[str, Any], list[Fault]]:
    """Store what an entry says, and return the facts to keep about that, with its warnings.

    A discarded entry stores nothing. Its key is kept all the same, in case an earlier try is still on its way.
    """
    if form.text("discard"):
        return {"is_discarded": True}, []
    if form.value("page", Literal["/enter", "/report"]) == "/report":
        submission = report_match(tx, form)
        return {"submission_id": submission.id}, list(submission.warnings)
    match = enter_match(tx, form)
    if match is None:
        return {"is_bye": True}, []
    return {"match_id": match.id, "rerated": match.rerated}, list(match.warnings)


def _what_is_stored(tx: Reading, visit: Visit, first: FirstAnswer) -> dict[str, Any]:
    """Return the match or the report that an entry became, as it is now, for the template. A bye has neither."""
    if "match_id" in first.facts:
        return {"match": matches.get(tx, first.facts["match_id"]), "rerated": first.facts["rerated"]}
    if "submission_id" in first.facts:
        return {"submission": submissions.get(tx, visit.actor, first.facts["submission_id"])}
    return {}


def _reply_to_refusal(visit: Visit, error: RefusalError) -> Response:
    """Return the reply with a refusal's faults and the form's fields that they are about, and its open questions."""
    faults = [each for each in error.faults if not each.choices]
    faults = [each.at(field="score") if each.field in _SCORE_FIELDS else each for each in faults]
    fields = [each.field for each in faults if each.field]
    html = _render(visit, state="refused", faults=faults, questions=unanswered(error.questions))
    return JSONResponse({"state": "refused", "html": html, "fields": fields})


def _render(visit: Visit, **values: Any) -> dict[str, str]:
    """Return what to show for an entry in each language, since the user may change language while it stands."""
    templates = {code: environment(code).get_template("outbox_reply.html") for code in get_args(LanguageCode)}
    return {code: template.render(values, visit=visit) for code, template in templates.items()}
