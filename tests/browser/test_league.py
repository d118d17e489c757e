"""A team league on a host's phone."""

from playwright.sync_api import expect

from tests.support.clock import TODAY
from tests.support.leagues import League, table_of
from tests.support.site import follow, wait_for_service_worker

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
SQUADS = {"Nord": ["Anne Dal", "Bjørn Vik", "Cato Haug"], "Sør": ["Dagny Nes", "Eirik Rud", "Frøya Ås"]}


def choose(board, number, winner=None):
    for team, squad in SQUADS.items():
        board.get_by_label(team, exact=True).select_option(label=squad[number])
    if winner:
        board.get_by_label("Winner").select_option(label=winner)


def test_a_host_enters_the_teams_and_a_fixture_of_which_a_part_waits_for_the_network(site, signed_in):
    club_id = site.api.post("/clubs", name="Oslo")["id"]
    site.api.post("/events", name="Osloserien", starts_on=str(TODAY), club_id=club_id)
    page = signed_in("secretary", club_id, **PHONE)
    page.goto("/events/1")
    follow(page, "Teams")
    for number, (team, squad) in enumerate(SQUADS.items(), start=1):
        page.get_by_label(f"Name of team {number}").fill(team)
        page.get_by_label(f"Squad of team {number}").fill("\n".join(squad))
    page.get_by_label("Add all other unknown names").check()
    page.get_by_role("button", name="Save").tap()
    page.get_by_role("button", name="Draw the schedule").tap()
    page.locator(".fixtures a").first.tap()

    boards, save = page.locator("fieldset:visible"), page.locator("#save-fixture")
    expect(boards).to_have_count(3)
    page.get_by_label("Date").fill(str(TODAY))
    wait_for_service_worker(page)
    page.context.set_offline(True)
    choose(boards.nth(0), 0, "Nord")
    boards.nth(0).get_by_label("Loser's points").fill("9")
    choose(boards.nth(1), 1)
    choose(boards.nth(2), 2, "Sør, w.o.")
    save.tap()
    expect(boards).to_have_count(1)
    expect(page.locator("#outbox")).to_contain_text("Anne Dal – Dagny Nes, 13-9")
    assert site.api.everything("/matches") == []

    page.context.set_offline(False)
    expect(page.get_by_role("heading", name="1–1 not decided")).to_be_visible()
    expect(boards).to_have_count(1)
    boards.get_by_label("Winner").select_option(label="Nord")  # Its players are still chosen.
    boards.get_by_label("Loser's points").press("Enter")
    expect(page.get_by_role("heading", name="Won by Nord.")).to_be_visible()
    assert table_of(site.api, 1) == [(1, "Nord", 1, 2, 2, 1), (2, "Sør", 1, 0, 1, 2)]
    stored = {
        (each["winner"]["name"], each["loser_score"], each["outcome"]) for each in site.api.everything("/matches")
    }
    assert stored == {("Anne Dal", 9, "played"), ("Frøya Ås", None, "walkover"), ("Bjørn Vik", None, "played")}
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_what_is_chosen_outlasts_a_stand_in_and_a_match_that_someone_else_saves(site, signed_in):
    league = League(site.api)
    site.api.players("Solveig Tangen")
    page = signed_in("admin")
    page.goto("/events/1/fixture?home=1&away=2&round=1")
    page.get_by_label("Date").fill("2025-03-08")
    for number in (1, 2, 3):
        page.locator(f"[name=home-{number}]").select_option(str(number))
        page.locator(f"[name=away-{number}]").select_option(str(number + 3))
    page.locator("[name=won-3]").select_option("away")

    page.get_by_text("Add a stand-in").click()
    page.locator("[name=team_id]").select_option("1")
    page.locator("[name=player]").fill("Solveig Tangen")
    page.get_by_role("button", name="Add to the squad").press("Enter")
    expect(page.get_by_text("The stand-in is in the squad.")).to_be_visible()
    expect(page.locator("[name=won-3]")).to_have_value("away")

    league.match(1, 4, round="1")
    page.evaluate("dispatchEvent(new Event('online'))")
    expect(page.locator("fieldset.board")).to_have_count(2)
    page.locator("#save-fixture").click()
    expect(page.get_by_role("heading", name="1–1 not decided")).to_be_visible()
    expect(page.locator("[name=home-1]")).to_have_value("2")
    saved = site.api.get("/matches/2")
    assert (saved["winner"]["id"], saved["played_on"]) == (6, "2025-03-08")

    page.locator("[name=home-1]").select_option("1")
    page.locator("[name=away-1]").select_option("4")
    page.locator("[name=won-1]").select_option("away")
    page.locator("#save-fixture").click()
    expect(page.locator("#outbox")).to_contain_text("Match 1 is stored already")
