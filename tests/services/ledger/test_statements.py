"""Every move of a rating has its line, and the feed tells programs of it."""

import re
from typing import NamedTuple

import pytest
from sqlalchemy import text

from app.services import players
from app.services.core.actions import Action
from app.services.core.actors import OPERATOR
from app.services.lists.changes import PUBLIC_ROUTES
from app.services.operations import verification
from tests.support import oracle, sample
from tests.support.client import Api, codes
from tests.support.mirror import Mirror
from tests.support.site import Visitor, text_of


@pytest.fixture
def corrected(api):
    """Cato has played Anne, whose earlier match against Brit is then corrected."""
    api.players("Anne", "Brit", "Cato", "Dag")
    api.match(1, 2, "2025-03-01", 9)
    api.match(3, 1, "2025-03-02", 5)
    api.post("/editions", title="Norpunkt 1", as_of="2025-03-02", official=False)
    api.patch("/matches/1", winner=2, loser=1, reason="A private word")
    return api


class Line(NamedTuple):
    cause: str
    own: bool
    match_id: int | None
    rating_before: float
    rating_after: float


def lines(api, player):
    """Return a player's statement, oldest line first. It is read a line at a time, which tests the paging too."""
    newest_first = api.everything(f"/players/{player}/statement", limit=1)
    return [Line(*(line[name] for name in Line._fields)) for line in reversed(newest_first)]


def causes(api, player):
    """Return the cause of each line in a player's statement, oldest first."""
    return [line.cause for line in lines(api, player)]


def test_a_correction_between_two_others_has_its_line(corrected):
    was, _ = oracle.standings([(1, 2, 9), (3, 1, 5)])[3]
    now, _ = oracle.standings([(2, 1, 9), (3, 1, 5)])[3]
    assert lines(corrected, 3) == [("match", True, 2, 1500, was), ("correction", False, 1, was, now)]
    assert lines(corrected, 2) == [("match", True, 1, 1500, 1477.5), ("correction", True, 1, 1477.5, 1522.5)]


def test_a_statement_is_empty_before_the_players_first_match(corrected):
    assert lines(corrected, 4) == []
    assert corrected.everything("/players/3/statement", until="2025-01-01") == []


def test_the_players_page_tells_own_play_from_corrections(corrected):
    page = text_of(Visitor(corrected).get("/players/3"))
    assert "Since Norpunkt 1, the rating has moved −1.8: 0.0 from own play, and −1.8 from corrections" in page


def test_a_statement_shows_a_correction_without_its_reason_or_its_user(corrected):
    page = text_of(Visitor(corrected).get("/players/3/statement"))
    file = corrected.download("/players/3/statement", format="csv").text
    for shown in (page, file):
        assert shown.count("Brit–Anne of 1 March 2025 was corrected. Cato played Anne on 2 March 2025.") == 1
        assert "private" not in shown
        assert "chief" not in shown


def test_a_player_reads_their_own_statement_as_you(corrected):
    user_id = corrected.post("/users", name="cato", role="player", player_id=3)["id"]
    own = Visitor(corrected).as_user(corrected, user_id).get("/players/3/statement")
    assert "You played Anne on 2 March 2025." in text_of(own)


def test_a_bystanders_line_leads_to_the_one_of_two_late_matches_that_reached_them(api):
    api.players("Anne", "Brit", "Cato", "Dag", "Eli", "Finn")
    via = api.match(5, 3, "2025-03-10")["id"]
    further = api.match(6, 5, "2025-03-11")["id"]
    late = [{"played_on": f"2025-03-0{one}", "winner": one, "loser": one + 1, "length": 5} for one in (1, 3)]
    _, second = api.post("/matches/batch", matches=late)["items"]
    newest = [api.everything(f"/players/{player}/statement")[0] for player in (5, 6)]
    assert [(line["match_id"], line["via_match_id"]) for line in newest] == [
        (second["id"], via),
        (second["id"], further),
    ]


def test_a_line_names_each_match_and_a_void_and_the_lines_begin_at_the_start_rating(api):
    api.players("Anne", "Brit", "Cato")
    api.load("date,winner,loser,length,score\n2025-03-01,Anne,Brit,9,9-2\n2025-03-02,Cato,Anne,5,\n")
    api.delete("/matches/2")
    page = text_of(Visitor(api).get("/players/1/statement"))
    assert "Beat Brit on 1 March 2025, 9–2 (+22.5). Lost to Cato on 2 March 2025, to 5 (−" in page
    assert "Voided: Lost to Cato on 2 March 2025, to 5." in page
    assert "Start rating 1500.0" in page
    assert (
        "Since the start at 1500.0, the rating has moved +22.5: +22.5 from own play, and 0.0 from corrections" in page
    )
    rows = [row.split(";") for row in api.download("/players/1/statement", format="csv", lang="nb").text.splitlines()]
    assert [row[1] for row in rows[1:]] == ["rettelse", "import", ""]
    assert rows[-1][-1] == "1500,0"


def told(api, player):
    """Return what each line of a player's statement says, oldest first, without the row that it begins at."""
    file = api.download(f"/players/{player}/statement", format="txt", lang="en", columns="text").text
    return file.splitlines()[-2:0:-1]


def test_a_line_tells_of_a_match_as_it_then_was_and_a_correction_says_what_it_changed(api):
    api.players("Anne", "Brit", "Cato")
    api.match(1, 2, "2025-03-01", 9)
    api.patch("/matches/1", winner=2, loser=1)
    api.patch("/matches/1", loser=3, length=4, played_on="2025-03-02")
    api.patch("/matches/1", rated=False)
    api.patch("/matches/1", rated=True)
    assert told(api, 2) == [
        "Lost to Anne on 1 March 2025, to 9 (−22.5).",
        "Corrected: Beat Anne on 1 March 2025, to 9. We had: Anne beat Brit, to 9, on 1 March 2025.",
        "Corrected: Beat Cato on 2 March 2025, to 4. We had: Brit beat Anne, to 9, on 1 March 2025.",
        "Corrected: Beat Cato on 2 March 2025, to 4. It no longer counts.",
        "Corrected: Beat Cato on 2 March 2025, to 4. It did not count before.",
    ]
    assert told(api, 1) == [
        "Beat Brit on 1 March 2025, to 9 (+22.5).",
        "Corrected: Lost to Brit on 1 March 2025, to 9. We had: Anne beat Brit, to 9, on 1 March 2025.",
        "Brit–Cato of 2 March 2025 was corrected. We had: Brit beat Anne, to 9, on 1 March 2025.",
    ]


def test_a_bystanders_line_keeps_the_opponent_by_whom_the_change_came(corrected):
    corrected.patch("/matches/2", loser=4)
    assert told(corrected, 3)[1] == "Brit–Anne of 1 March 2025 was corrected. Cato played Anne on 2 March 2025."


def test_a_line_says_whose_checkpoint_or_merge_it_was(corrected):
    added = corrected.post("/players/1/checkpoints", date="2025-03-01", rating=1600, matches=9, reason="Private")
    corrected.delete(f"/players/1/checkpoints/{added['id']}")
    corrected.match(4, 2, "2025-02-01")
    corrected.post("/players/1/merge", 200, duplicate_id=4, reason="Private")
    *_, entered, taken_back, _, merged = told(corrected, 3)
    assert entered == "The rating of Anne was set to 1600 on 1 March 2025."
    assert taken_back == "The checkpoint of Anne on 1 March 2025 was taken back."
    assert merged == "Anne stood with two records, which are now one."


def test_a_merges_line_names_the_matches_that_it_has_brought(api):
    api.players("Ulf", "Vera", "Wolf", "Yngve")
    api.match(1, 2, "2025-03-01", 9)
    api.match(3, 4, "2025-03-08", 7)
    api.patch("/matches/2", length=9)
    api.post("/players/1/merge", 200, duplicate_id=3, reason="One person")
    _, second = oracle.careers([(1, 2, 9), (1, 4, 9)])[1].after
    rest = f"{45 - (float(second) - 1500):.1f}"
    assert told(api, 1)[1:] == [
        "Ulf stood with two records, which are now one. Beat Yngve on 8 March 2025, to 9 (+22.5). "
        f"Other matches were rated again (−{rest})."
    ]
    assert told(api, 4)[0] == "Lost to Ulf on 8 March 2025, to 7 (−19.8)."


def test_a_line_names_nobody_where_two_checkpoints_were_entered_at_once(corrected):
    with corrected.archive.writing(OPERATOR) as tx:
        for player_id, rating in ((1, 1600), (2, 1700)):
            new = players.NewCheckpoint(date="2025-04-01", rating=rating, matches=9, reason="As printed")
            players.add_checkpoint(tx, player_id, new)
    for player_id in (1, 2):
        assert told(corrected, player_id)[-1].startswith("A checkpoint of their own or of another player")


def test_a_statement_and_an_edition_outlast_a_player_whom_an_undo_has_deleted(api):
    api.players("Anne", "Brit")
    api.match(1, 2, "2025-02-01")
    receipt = api.load("date,winner,loser,length\n2025-03-01,Anne,Zacharias,9\n")
    api.post("/regulations", since="2025-01-01", min_matches=2, reason="Leaves the third off the list")
    api.post("/editions", title="One", as_of="2025-03-31")
    api.patch("/matches/2", loser=2)
    api.delete(f"/imports/{receipt['id']}")
    api.get("/players/3", 404)
    assert "We had: Anne beat (id 3), to 9, on 1 March 2025." in told(api, 1)[2]
    api.match(1, 2, "2025-04-01")
    edition = api.post("/editions", title="Two", as_of="2025-04-30")
    assert "Anne beat (id 3), to 9" in text_of(Visitor(api).get(f"/editions/{edition['id']}"))


def test_an_opening_balance_is_where_a_statement_begins_and_no_gain(api):
    api.players("Anne", opening={"rating": 1750, "matches": 90, "date": "2025-01-01"})
    page = text_of(Visitor(api).get("/players/1/statement"))
    assert "Opening balance" in page
    assert "1750.0" in page
    assert "250" not in page


def test_a_change_that_replays_several_times_leaves_one_line(corrected):
    sheet = "date,winner,loser,length\n2025-02-01,Anne,Dag,5\n"
    corrected.load(sheet)
    before = len(lines(corrected, 1))
    receipt = corrected.load(sheet.replace(",5", ",7") + "2025-04-01,Anne,Dag,3", on_edit="correct")
    corrected.load(sheet, 200, dry_run=True, on_overlap="add")
    corrected.delete(f"/imports/{receipt['id']}")
    assert [(line.cause, line.own) for line in lines(corrected, 1)[before:]] == [("import", True)] * 2
    assert corrected.everything("/players/3/statement")[0].items() >= {"own": False, "import_id": receipt["id"]}.items()
    page = Visitor(corrected).get("/players/3/statement").text
    assert re.findall(r'href="/matches\?import_id=2">([^<]*)', page) == [
        "An import was undone.",
        "An import changed earlier matches or balances.",
    ]


def test_a_printed_list_says_so_and_leads_to_the_history(corrected):
    adopted = corrected.upload(
        "/reconciliations", "name,rating\nBrit,1600", as_of="2025-04-01", adopt=True, reason="Why"
    )
    corrected.delete(f"/imports/{adopted['id']}")
    assert [(line["cause"], line["is_undoing"]) for line in corrected.everything("/players/2/statement")[:3]] == [
        ("checkpoint", True),
        ("checkpoint", False),
        ("correction", False),
    ]
    page = Visitor(corrected).get("/players/2/statement").text
    assert re.findall(r'href="/players/2#history">([^<]*)', page) == [
        "A printed list was taken back.",
        "A printed list was adopted.",
    ]


def test_a_checkpoint_a_regulation_and_a_merge_each_give_a_line(corrected):
    corrected.post("/players/2/checkpoints", date="2025-03-01", rating=1600, matches=9, reason="As printed")
    corrected.patch("/regulations/1", k_floor=6)
    corrected.players("Ane", opening={"rating": 1700, "matches": 9, "date": "2025-01-01"})
    corrected.post("/players/1/merge", 200, duplicate_id=5, reason="One")
    assert causes(corrected, 2)[2:] == ["checkpoint"]
    assert causes(corrected, 3)[2:] == ["regulation", "merge"]
    assert lines(corrected, 5)[-1].rating_after == corrected.get("/players/1")["rating"]


def test_verify_sees_a_statement_that_does_not_add_up_and_repair_mends_it(corrected):
    with corrected.archive.writing(OPERATOR) as tx:
        tx.db.execute(text("UPDATE statement_lines SET rating_before = 1 WHERE player_id = 1 AND cause = 'correction'"))
        tx.db.execute(text("DELETE FROM statement_lines WHERE player_id = 2 AND cause = 'correction'"))
        assert [each.code for each in verification.verify(tx).differences] == ["wrong_statement"] * 2
        verification.repair(tx)
        assert verification.verify(tx).differences == []
    assert causes(corrected, 1) == ["brought_forward"]
    assert causes(corrected, 2) == ["match", "correction"]


def test_the_page_sums_the_lines_that_are_too_small_to_print(corrected):
    for floor in (5.001, 5.002, 5.003):
        corrected.patch("/regulations/1", k_floor=floor)
    assert "3 changes that are too small to print" in text_of(Visitor(corrected).get("/players/3/statement"))


def test_the_feed_lists_public_changes_in_order_with_the_day_that_they_rerate_from(corrected):
    feed = Api(corrected.http).everything("/changes", limit=2)
    assert [
        (change["action"], change["subject"], change["subject_id"], change["rerated_from"]) for change in feed[-3:]
    ] == [
        ("record", "match", 2, "2025-03-02"),
        ("publish", "edition", 1, None),
        ("correct", "match", 1, "2025-03-01"),
    ]
    assert corrected.everything("/changes", after=feed[-2]["id"]) == feed[-1:]
    assert "private" not in str(feed)


def test_the_feed_refuses_a_cursor_that_is_no_number(corrected):
    assert codes(corrected.get("/changes", 422, after="last")["errors"]) == ["invalid_number"]


def test_a_mirror_follows_every_feature_and_learns_nothing_private(lite, monkeypatch):
    mirror = Mirror()
    expect = Api.expect

    def and_then_follow(api, status, method, *more, **options):
        answer = expect(api, status, method, *more, **options)
        if method != "GET":
            mirror.follow(lite)
            assert mirror.differences(lite) == [], more
        return answer

    monkeypatch.setattr(Api, "expect", and_then_follow)
    sample.fill(lite)
    assert {change["subject"] for change in lite.everything("/changes")}.isdisjoint({"user", "submission", "dispute"})


def test_every_action_is_either_public_or_known_to_be_private():
    assert set(Action) - {action for _, action in PUBLIC_ROUTES} == {
        *("tell_apart", "forget_name", "submit", "confirm", "reject", "dispute", "answer", "accept_findings"),
        *("set_member_through", "list_as_member"),
        *("grant_exception", "remove_exception", "invite", "end_login", "add_token", "revoke_token"),
        *("add_password_link", "set_password", "replace_password", "end_sessions", "read_rejection", "overrule"),
        *("end_sign_in", "give_address", "confirm_address", "remove_address", "choose_notices", "mail_reset"),
        *("read_notices", "back_up", "fetch_backup", "break_off_fetch", "sign_up", "cancel_sign_up"),
    }, "Say whether a new action is public."
