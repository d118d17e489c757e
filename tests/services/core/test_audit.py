"""The audit log's page has words for every action and subject."""

from typing import get_args

from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import OPERATOR
from app.web import words
from tests.support.site import Visitor, text_of


def test_the_page_words_every_action_and_shows_a_programs_own_as_written(lite):
    admin = Visitor(lite, "nb").as_user(lite)
    with lite.archive.writing(OPERATOR) as tx:
        for action in [*Action, "own_deed"]:
            audit.note(tx, action, "archive", None)
        audit.note(tx, Action.ADD, "own_thing", 7)
    shown = text_of(admin.get("/admin/audit"))
    assert [action for action in Action if action.wording.template in shown or f" {action} " in shown] == []
    assert "own_deed" in shown
    assert "own_thing" in shown


def test_every_subject_has_a_word():
    assert set(words.SUBJECTS) == set(get_args(audit.Subject))
