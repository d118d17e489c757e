"""Who is mailed what waits for them, and how often."""

from tests.support.client import YESTERDAY


def told(api):
    """Send what is due, and return each mail's text by the name in its address."""
    mails = api.mail()
    texts = {mail.recipients[0].partition("@")[0]: mail.text for mail in mails}
    assert len(texts) == len(mails)
    return texts


def test_a_report_is_told_to_those_who_can_confirm_it_in_their_own_language(club):
    club.brit.expect(200, "PATCH", "/me/email", json={"language": "nb"})
    club.anne.submit(1, 2, winner_score=7, loser_score=3)
    texts = told(club)
    assert texts.keys() == {"brit", "oslo"}
    assert "- A report to confirm: Anne Li beat Brit Moe, 7–3, to 7, 14 January 2027\n" in texts["oslo"]
    assert "- En melding å bekrefte: Anne Li slo Brit Moe, 7–3, til 7, 14. januar 2027\n" in texts["brit"]
    assert "http://testserver/inbox" in texts["brit"]


def test_a_report_in_another_clubs_event_is_told_to_its_host_alone(club):
    event = club.bergen.post("/events", name="Cup", starts_on=str(YESTERDAY))
    club.anne.submit(1, 2, event_id=event["id"])
    assert told(club).keys() == {"bergen"}


def test_a_dispute_its_answer_and_an_overturned_win_are_told(club, wait):
    club.oslo.match(1, 2)
    club.brit.post("/matches/1/disputes", reason="I was in hospital")
    texts = told(club)
    assert texts.keys() == {"oslo"}
    assert "A dispute to answer: Anne Li beat Brit Moe" in texts["oslo"]
    assert "hospital" not in texts["oslo"]

    club.oslo.patch("/matches/1?settle=1", winner=2, loser=1)
    texts = told(club)
    assert texts.keys() == {"anne", "brit"}
    assert "A result of yours was changed, and now says: Brit Moe beat Anne Li" in texts["anne"]
    assert "Your dispute has been answered" in texts["brit"]
    assert "was changed" not in texts["brit"]

    club.oslo.delete("/matches/1")
    wait(minutes=61)
    assert "A match of yours was voided: Brit Moe beat Anne Li" in told(club)["anne"]


def test_a_rejected_report_is_told(club):
    club.anne.submit(1, 2)
    club.brit.post("/submissions/1/reject", 200, reason="No")
    assert {name: "Your report was rejected" in text for name, text in told(club).items()} == {"anne": True}


def test_a_user_is_told_at_most_once_an_hour_and_then_of_everything(club, wait):
    club.anne.submit(1, 2, length=5)
    assert "brit" in told(club)
    for length in (7, 9):
        wait(minutes=25)
        club.anne.submit(1, 2, length=length, answer="rematch=true")
        assert told(club) == {}
    wait(minutes=9)
    assert told(club) == {}
    wait(minutes=2)
    assert told(club)["brit"].count("A report to confirm") == 3
    wait(hours=2)
    assert told(club) == {}


def test_each_can_turn_it_off_also_when_a_mail_waits(club):
    club.oslo.expect(200, "PATCH", "/me/email", json={"notices": False})
    club.anne.submit(1, 2)
    club.brit.expect(200, "PATCH", "/me/email", json={"notices": False})
    assert told(club) == {}
    assert len(club.brit.everything("/inbox")) == 1


def test_what_is_refused_or_only_tried_is_not_told(club):
    sheet = "date,winner,loser,length\n2025-03-01,Anne Li,Brit Moe,7\n"
    club.oslo.load(sheet)
    club.oslo.load(sheet.replace(",7", ",9"), 200, on_edit="correct", dry_run=True)
    club.oslo.load(sheet.replace(",7", ",9"), 409)
    club.oslo.get("/imports/2/undo")
    assert (told(club), club.anne.everything("/inbox")) == ({}, [])
