"""The year that a player has paid for: who sets and sees it, member lists, and the host's list of the unpaid."""

import re

import pytest

from tests.support import clock, sample
from tests.support.client import Api, asked, codes
from tests.support.clock import TODAY
from tests.support.inspecting import all_rows
from tests.support.site import Visitor, fields_of, text_of
from tests.support.walking import addresses, readable

KARI, BJORN, CATO = 1, 2, 3


@pytest.fixture
def oslo(api):
    """The secretary of Kari's and Bjørn's club. Cato is Bergen's."""
    api.load("name,club\nKari Nordmann,Oslo\nBjørn Ås,Oslo\nCato Vik,Bergen\n")
    return api.user("secretary", 1)


def years(api):
    return [each["member_through"] for each in sorted(api.everything("/players"), key=lambda each: each["id"])]


def listed(user, year, name="Kari Nordmann"):
    return user.load(f"navn;medlem til\n{name};{year}\n")["id"]


def test_the_players_club_sets_the_year_and_only_secretaries_admins_and_the_player_see_it(api, oslo):
    bergen, editor = api.user("secretary", 2), api.user("editor")
    kari, bjorn = (api.user("player", player_id=each) for each in (KARI, BJORN))
    assert oslo.patch("/players/1", member_through=2027)["member_through"] == 2027
    for user in (bergen, editor, kari):
        user.patch("/players/1", 403, member_through=2030)
    for user in (api, oslo, bergen, kari):
        assert user.get("/players/1")["member_through"] == 2027
    for user in (Api(api.http), editor, bjorn):
        assert "member_through" not in user.get("/players/1")
    assert [each["id"] for each in kari.everything("/players") if "member_through" in each] == [KARI]
    assert oslo.post("/players", name="Dina Moe", member_through=2026)["member_through"] == 2026
    assert oslo.patch("/players/1", country="SE")["member_through"] == 2027
    assert oslo.patch("/players/1", member_through=None)["member_through"] is None
    log = [each for each in api.everything("/audit", subject_id=KARI) if each["action"] == "set_member_through"]
    assert [(each["before"]["member_through"], each["after"]["member_through"]) for each in log] == [
        (2027, None),
        (None, 2027),
    ]
    assert [each["member_through"] for each in bjorn.get("/me/data")["players"]] == [None]
    assert sum(each["action"] == "set_member_through" for each in kari.get("/me/data")["audit"]) == 2


def test_what_is_no_year_is_refused(lite):
    for wrong in (27, 20270, True, 2027.5, "2027-12-31"):
        assert lite.post("/players", 422, name="Kari", member_through=wrong)["errors"][0]["field"] == "member_through"


def test_a_year_that_was_changed_meanwhile_is_not_overwritten(api, oslo):
    read = oslo.download("/players/1").headers["etag"]
    api.patch("/players/1", member_through=2028)
    oslo.expect(412, "PATCH", "/players/1", json={"member_through": 2027}, headers={"If-Match": read})
    read = oslo.download("/players/1").headers["etag"]
    oslo.expect(200, "PATCH", "/players/1", json={"member_through": 2027}, headers={"If-Match": read})


def test_nothing_that_a_visitor_or_another_player_reads_depends_on_the_years(lite):
    """Every address gives the same status, ETag and content before and after all other players' years are changed."""
    sample.fill(lite)
    stranger, other_player = Visitor(lite), lite.user("player", player_id=4)
    browser = Visitor(lite).as_user(lite, other_player.get("/me")["id"])
    everything = [*dict.fromkeys(addresses(lite, formats=("csv",))), "/api/v1/changes?limit=1000"]
    # Of the things with many ids, only players and events can show a year.
    everything = [each for each in everything if not re.search(r"/matches/[2-9]|/players/[56]|/events/[12]/", each)]
    pages = [each for each in everything if not each.startswith("/api/")]

    def read_as(get, paths):
        seen = {}
        for path in paths:
            answer = get(path)
            if answer.status_code == 200:
                is_page = answer.headers["content-type"].startswith("text/html")
                content = text_of(answer) if is_page else readable(answer.content)
                seen[path] = (answer.headers.get("etag") if path.startswith("/api/") else None, content)
        return seen

    def read_all():
        lite.archive.values.clear()
        lite.archive.answers.clear()
        for path in ("/players", "/players/1", "/ranking", "/events/3/entrants", "/events/3/results"):
            lite.get(path)  # What an admin has just read must not be served to others.
        routes = [each for each in everything if each not in pages and "/me/sign-ins" not in each]
        return {
            "visitor": read_as(stranger.http.get, everything),
            "token": read_as(lambda path: other_player.send("GET", f"http://testserver{path}"), routes),
            "browser": read_as(browser.http.get, [each for each in pages if each != "/account"]),
        }

    with clock.stopped():  # The calendar and the big screen say when they were read.
        before, revision = read_all(), lite.archive.revision()
        for player_id, year in ((1, None), (2, 2087), (3, 2087), (7, 2087)):
            lite.patch(f"/players/{player_id}", member_through=year)
        after = read_all()
    assert lite.archive.revision() == revision
    for reader, seen in after.items():
        assert len(seen) > 60
        assert [path for path in seen if seen[path] != before[reader].get(path)] == [], reader
        with_the_field = [path for path, (_, content) in seen.items() if "member_through" in content]
        own = {"/api/v1/players", "/api/v1/players/4", "/api/v1/me/data", "/me/data"}
        assert set(with_the_field) <= (set() if reader == "visitor" else own), reader
    assert "Member through 2087" in text_of(Visitor(lite).as_user(lite).get("/players/2"))


def test_a_list_and_a_merge_put_no_year_into_anything_public(lite):
    lite.load("navn;medlem til\nKari Nordmann;2087\nKari Nordman Li;2088\nBjørn Ås;2089\n")
    lite.match(1, 3)
    lite.post("/players/1/merge", 200, duplicate_id=2, reason="One person")
    visitor = Visitor(lite)
    for path in addresses(lite, formats=("csv",)):
        if "player" in path or "changes" in path or "export" in path:
            text = readable(visitor.http.get(path).content)
            assert "member_through" not in text, path
            assert "Member through" not in text, path


@pytest.mark.parametrize(
    ("heading", "cells", "options", "expected"),
    [
        ("Medlem til", ("2027", "31.12.2028", ""), {}, [2027, 2028, None]),
        ("Betalt t.o.m.", ("ut 2027", "2 028", "nei"), {}, [2027, 2028, None]),
        ("Gyldig til (dato)", ("46752", "30.06.28", "-"), {}, [2027, 2028, None]),
        ("Membership expires", ("12/31/2027", "3/4/2028", "Dec 2029"), {}, [2027, 2028, 2029]),
        ("member_through", ("2028", "", "ikke betalt"), {"member_through": 2027}, [2028, 2027, None]),
        ("Kontingent 2027", ("kr 300,-", "15.12.2026", "0"), {}, [2027, 2027, None]),
        ("Paid (2027)", ("2000", "2025", "yes"), {}, [2027, 2025, 2027]),
        ("Medlem 2027", ("x", "", "Nei"), {"member_through": 2030}, [2027, None, None]),
        ("Betalt", ("Ja", "", "nei"), {"member_through": 2027}, [2027, None, None]),
        ("Betalt", ("01.10.2026", "3.2.2027", "300,50"), {"member_through": 2027}, [2027, 2027, 2027]),
        ("Betalt", ("Ja", "2026", "15.12.2026"), {}, [None, 2026, None]),
        ("Kontingent;Betalt", ("300;ja", "300;nei", "300;"), {"member_through": 2027}, [2027, None, None]),
        ("Klubb", ("Oslo", "", ""), {"member_through": 2027}, [2027, 2027, 2027]),
    ],
)
def test_a_list_gives_the_year_as_people_write_it(lite, heading, cells, options, expected):
    rows = [f"{name};{cell}" for name, cell in zip(("Kari Nordmann", "Bjørn Ås", "Cato Vik"), cells, strict=True)]
    receipt = lite.load("\n".join([f"Navn;{heading}", *rows]), **options)
    assert years(lite) == expected
    assert ("paid_without_year" in codes(receipt["warnings"])) == (heading == "Betalt" and not options)


def test_a_treasurers_list_needs_only_member_numbers(lite):
    lite.load("navn;medlemsnr\nKari Nordmann;214\nBjørn Ås;215\n")
    assert lite.load("medlemsnr;medlem til\n215;2027\n")["new_players"] == []
    assert years(lite) == [None, 2027]
    assert codes(lite.load("medlemsnr;betalt 2027\n999;x\n", 422)["errors"]) == ["unknown_player"]


def test_an_unclear_year_or_column_is_refused(lite):
    refusal = lite.load("navn;medlem til\nAnne;01.01.2028\nBrit;2026/27\nCato;ja\nDina;19.07.1905\n", 422)
    assert codes(refusal["errors"]) == ["ambiguous_date", "invalid_year", "invalid_year", "invalid_year"]
    assert asked(lite.load("navn;betalt 2026;betalt 2027\nAnne;x;\n", 422)) == ["ambiguous_columns"]
    old_payment = lite.load("navn;betalt\nAnne;30.09.2026\n", 422, member_through=2027)
    assert "may be for an earlier year than 2027" in old_payment["detail"]
    results = "dato;vinner;taper;lengde;betalt;betalt\n2025-03-01;Anne;Brit;7;x;x\n"
    assert lite.load(results)["ignored_columns"] == ["betalt", "betalt"]


def test_a_list_shortens_nothing_and_renews_no_other_clubs_player_and_says_so(api, oslo):
    api.patch("/players/1", member_through=2028)
    sheet = "navn;medlem til\nKari Nordmann;2027\nBjørn Ås;2027\nCato Vik;2027\nDina Moe;2027\n"
    preview = oslo.load(sheet, 200, dry_run=True)
    assert [(each["stored"], each["outcome"]) for each in preview["member_years"]] == [
        (2028, "earlier"),
        (None, "set"),
        (None, "not_yours"),
        (None, "set"),
    ]
    assert years(api) == [2028, None, None]
    receipt = oslo.load(sheet)
    assert (receipt["renewed"], codes(receipt["warnings"])) == (2, ["earlier_year", "year_not_set"])
    assert years(api) == [2028, 2027, None, 2027]
    assert oslo.load(sheet)["renewed"] == 0


def test_an_undo_leaves_the_year_that_the_other_lists_and_corrections_give(api, oslo):
    oslo.patch("/players/1", member_through=2025)
    first, mistaken, same_again, older = (listed(oslo, year) for year in (2026, 2030, 2030, 2027))
    for import_id, left in ((mistaken, 2030), (first, 2030), (same_again, 2027), (older, 2025)):
        oslo.delete(f"/imports/{import_id}")
        assert years(api)[0] == left
    import_id = listed(oslo, 2030)
    oslo.patch("/players/1", member_through=2029)
    assert oslo.delete(f"/imports/{import_id}")["undoing"]["renewals"] == 0
    import_id = listed(oslo, 2031)
    oslo.patch("/players/1", club_id=2)
    assert oslo.delete(f"/imports/{import_id}")["undoing"]["kept_players"] == ["Kari Nordmann"]
    assert years(api)[0] == 2031


def test_a_merge_keeps_the_later_year_until_its_list_is_undone(api, oslo):
    oslo.patch("/players/1", member_through=2026)
    import_id = listed(oslo, 2028, "Bjørn Ås")
    assert api.post("/players/1/merge", 200, duplicate_id=BJORN, reason="One person")["member_through"] == 2028
    oslo.delete(f"/imports/{import_id}")
    assert years(api) == [2026, None]


def test_anonymising_leaves_the_year_nowhere(api, oslo):
    new = {"json": {"name": "Dina Moe", "member_through": 2087}, "headers": {"Idempotency-Key": "once"}}
    dina = oslo.expect(201, "POST", "/players", **new)["id"]
    import_id = listed(oslo, 2088, "Dina Moe")
    listed(oslo, 2086, "Dina Moe")
    twin = oslo.post("/players", name="D. M.", member_through=2089)["id"]
    api.post(f"/players/{dina}/merge", 200, duplicate_id=twin, reason="One person")
    api.post(f"/players/{dina}/anonymise", 200, reason="Asked")
    oslo.delete(f"/imports/{import_id}")
    assert oslo.expect(201, "POST", "/players", **new)["member_through"] is None
    assert not re.search(r"(?<![\w.])208[6-9](?![\w.])", str(all_rows(api.archive)))
    assert api.patch(f"/players/{dina}", 409, member_through=2027)["code"] == "anonymised"


def test_the_host_sees_who_is_listed_signed_up_or_playing_and_has_not_paid(api, oslo):
    dina, eli, _ = api.players("Dina Moe", "Eli Rud", "Finn Absent")
    api.patch("/players/1", member_through=TODAY.year)
    api.patch("/players/2", member_through=TODAY.year - 1)
    api.patch(f"/players/{eli}", member_through=TODAY.year + 1)
    event = oslo.post("/events", name="Cup", starts_on=str(TODAY), ends_on=f"{TODAY.year + 1}-01-02", club_id=1)["id"]
    path = f"/events/{event}"
    oslo.expect(200, "PUT", f"{path}/entrants", json={"class": "A", "players": [KARI, BJORN]})
    api.user("player", player_id=CATO).expect(200, "PUT", f"{path}/sign-up")
    oslo.match(dina, eli, TODAY, event_id=event, **{"class": "B"})
    assert oslo.everything(f"{path}/unpaid") == []

    host = Visitor(api).as_user(api, oslo.get("/me")["id"])
    host.post(path, **fields_of(host.get(path), path) | {"for_members": "true"})
    assert [(each["name"], each["member_through"]) for each in oslo.everything(f"{path}/unpaid")] == [
        ("Bjørn Ås", TODAY.year - 1),
        ("Cato Vik", None),
        ("Dina Moe", None),
    ]
    bergen = api.user("secretary", 2)
    bergen.get(f"{path}/unpaid", 403)
    not_the_host = Visitor(api).as_user(api, bergen.get("/me")["id"])
    for page in (path, f"{path}/entrants", f"{path}/run"):
        assert f"Not paid for {TODAY.year} (3) Bjørn Ås" in text_of(host.get(page))
        assert "Not paid" not in not_the_host.http.get(page).text
    assert "Bjørn Ås not paid Kari Nordmann Signed up" in text_of(host.get(f"{path}/run/setup?class=A"))
    assert oslo.match(BJORN, KARI, TODAY, event_id=event, **{"class": "A"})["id"]
    assert oslo.post(f"{path}/copy")["for_members"] is True
    plain = oslo.post("/events", name="Plain", starts_on=str(TODAY), club_id=1)["id"]
    assert oslo.post(f"/events/{plain}/merge", 200, duplicate_id=event, reason="One")["for_members"] is True


def test_the_players_form_sets_and_empties_the_year(lite):
    lite.players("Kari Nordmann")
    admin = Visitor(lite).as_user(lite)
    feed = lite.everything("/changes")
    assert "Member through 2027." in text_of(admin.edit("/players/1/edit", member_through="2027"))
    assert "Member through: – → 2027" in text_of(admin.get("/admin/audit"))
    assert lite.everything("/changes") == feed
    admin.edit("/players/1/edit", member_number="7")
    assert years(lite) == [2027]
    admin.edit("/players/1/edit", member_through="")
    assert years(lite) == [None]
