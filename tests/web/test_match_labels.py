"""Each of a match's labels is in the forms, without code of its own."""

import pytest

from app.rules.facts import LABELS
from tests.support.client import YESTERDAY
from tests.support.match_files import SHORT_MATCH
from tests.support.site import Visitor, fields_of

TYPED = {"text": "Blåsal", "whole": "0", "flag": "false"}
STORED = {"text": "Blåsal", "whole": 0, "flag": False}
"""Zero and false are the values that a form would most easily take for blank."""
EVERY_LABEL_TYPED = {label.name: TYPED[label.kind] for label in LABELS}
EVERY_LABEL_STORED = {label.name: STORED[label.kind] for label in LABELS}
MATCH = {"played_on": str(YESTERDAY), "length": "7", "winner": "Anne", "loser": "Brit"}


@pytest.fixture
def admin(lite):
    return Visitor(lite).as_user(lite)


def labels_in(values):
    return {label.name: values.get(label.name) for label in LABELS}


def test_every_label_is_under_more_about_the_match_and_is_saved(lite, admin):
    lite.players("Anne", "Brit")
    more = admin.get("/enter").text.partition("More about the match")[2].partition("</details>")[0]
    assert [label.name for label in LABELS if f'name="{label.name}"' not in more] == []
    admin.post("/enter", **MATCH, **EVERY_LABEL_TYPED)
    assert labels_in(lite.get("/matches/1")) == EVERY_LABEL_STORED


@pytest.mark.parametrize("label", LABELS, ids=lambda label: label.name)
def test_more_about_the_match_stays_open_when_a_match_with_a_label_is_refused(admin, label):
    page = admin.post("/enter", 422, **MATCH, **{label.name: TYPED[label.kind]})
    before_the_summary = page.text.partition("<summary>More about the match")[0]
    assert before_the_summary.rstrip().endswith("<details open>")


def test_every_label_is_filled_in_on_the_correction_page_and_outlasts_another_correction(lite, admin):
    lite.match(*lite.players("Anne", "Brit"), **EVERY_LABEL_STORED)
    fields = fields_of(admin.get("/matches/1/correct"), "/matches/1/correct")
    assert labels_in(fields) == EVERY_LABEL_TYPED
    admin.edit("/matches/1/correct", length="9", reason="It was to 9")
    assert labels_in(lite.get("/matches/1")) == EVERY_LABEL_STORED


def test_a_correction_clears_the_labels_that_are_made_blank(lite, admin):
    lite.match(*lite.players("Anne", "Brit"), **EVERY_LABEL_STORED)
    admin.edit("/matches/1/correct", **dict.fromkeys(EVERY_LABEL_TYPED, ""), reason="Not known")
    assert labels_in(lite.get("/matches/1")) == dict.fromkeys(EVERY_LABEL_STORED)


def test_every_label_is_in_the_form_for_a_transcript_and_is_saved(lite, admin):
    lite.players("Bjørn Ås", "Kari Nordmann")
    page = admin.post("/transcript", files={"file": ("match.mat", SHORT_MATCH.encode())})
    assert [label.name for label in LABELS if f'name="{label.name}"' not in page.text] == []
    admin.edit(page.url.path, **EVERY_LABEL_TYPED)
    assert labels_in(lite.get("/matches/1")) == EVERY_LABEL_STORED
