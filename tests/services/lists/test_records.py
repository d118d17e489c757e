"""The records equal a count that shares no code with them, and follow every change."""

import csv
import io
import zipfile
from collections import Counter, defaultdict
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import groupby

import pytest
from pypdf import PdfReader

from tests.support import clock, oracle
from tests.support.site import Visitor, text_of


def days_from(first, last):
    """Return every day from the first to the last, as text."""
    first, last = date.fromisoformat(first), date.fromisoformat(last)
    return [str(first + timedelta(number)) for number in range((last - first).days + 1)]


def count_by_hand(log, first, last, counts=lambda name, day: True):
    """Return each record's best ten as (name, value, day, match number), with the whole list made anew each day."""
    careers, played_on = defaultdict(oracle.Career), defaultdict(list)
    steps, upsets, days_on_top = defaultdict(list), [], defaultdict(list)
    for number, row in enumerate(log, 1):
        played_on[row["date"]].append((number, row["winner"], row["loser"], int(row["length"])))
    for day in days_from(log[0]["date"], last):
        for number, winner, loser, length in played_on[day]:
            before = {name: careers[name].rating for name in (winner, loser)}
            for name, other, result in ((winner, loser, 1), (loser, winner, 0)):
                career = careers[name]
                career.rating += oracle.change(before[name], before[other], length, career.matches, result)
                career.matches += 1
                career.last_played = day
                if day >= first and counts(name, day):
                    steps[name].append((career.rating, day, number, result))
            if day >= first and counts(winner, day):
                upsets.append((winner, oracle.chance(before[winner], before[loser], length), day, number))
        official = {
            name: career.rating.quantize(Decimal("0.1"), ROUND_HALF_UP)
            for name, career in careers.items()
            if career.matches >= 15 and career.last_played >= f"{int(day[:4]) - 2}{day[4:]}" and counts(name, day)
        }
        for name, rating in official.items():
            if day >= first and rating == max(official.values()):
                days_on_top[name].append(day)

    found = defaultdict(list, upset=upsets)
    for name, own in steps.items():
        found["peak"].append((name, *max(own)[:3]))
        found["matches"].append((name, len(own), *own[-1][1:3]))
        if runs := [list(run) for won, run in groupby(own, lambda step: step[3]) if won]:
            longest = max(runs, key=len)
            found["win_streak"].append((name, len(longest), *longest[-1][1:3]))
    found["days_at_the_top"] = [(name, len(days), days[-1], None) for name, days in days_on_top.items()]
    best = {}
    for record, feats in found.items():
        feats.sort(key=lambda feat: (feat[1] if record == "upset" else -feat[1], *feat[2:]))
        best[record] = [(name, pytest.approx(float(value)), day, number) for name, value, day, number in feats[:10]]
    return best


def records_of(api, **query):
    """Return each record's rows as (name, value, day, match id)."""
    found = defaultdict(list)
    for row in api.everything("/records", **query):
        found[row["record"]].append((row["name"], row["value"], row["date"], row["match_id"]))
    return dict(found)


def holders(api, record, **query):
    """Return one record's values, by name."""
    return {name: value for name, value, _, _ in records_of(api, **query).get(record, [])}


def test_the_club_logs_records_equal_an_independent_count(api, shared, club_log):
    api.load((shared / "club-log.csv").read_bytes())
    assert records_of(api) == count_by_hand(club_log, "1970-01-01", str(clock.TODAY))
    assert records_of(api, year=2025) == count_by_hand(club_log, "2025-01-01", "2025-12-31")

    club_id = api.post("/clubs", name="Oslo")["id"]
    ids = {player["name"]: player["id"] for player in api.everything("/players")}
    leaver, *stayers = (name for name, _ in Counter(row["winner"] for row in club_log).most_common(6))
    for name in stayers:
        api.patch(f"/players/{ids[name]}", club_id=club_id)
    api.patch(f"/players/{ids[leaver]}", former_clubs=[{"club_id": club_id, "until": "2025-06-01"}])

    def is_member(name, day):
        return name in stayers or (name == leaver and day < "2025-06-01")

    assert records_of(api, club_id=club_id) == count_by_hand(club_log, "1970-01-01", str(clock.TODAY), is_member)


def test_the_days_at_the_top_are_those_of_each_days_official_list(api):
    api.players("Anne", "Brit", "Cato", "Dag")
    api.patch("/regulations/1", min_matches=2, active_years=1)
    api.post(
        "/players",
        name="Old",
        opening={"rating": 1900, "matches": 50, "date": "2024-12-01", "last_played": "2023-12-03"},
    )
    for winner, loser, day in ((1, 2, 1), (1, 2, 2), (3, 4, 2), (3, 4, 2), (4, 2, 10), (4, 2, 10), (4, 1, 12)):
        api.match(winner, loser, f"2024-12-{day:02}")
    api.patch("/players/3", guest=True, guest_since="2024-12-06", guest_until="2024-12-09")
    api.post("/players/2/checkpoints", date="2024-12-15", rating=1800, matches=4, reason="A list")
    api.post("/regulations", since="2024-12-20", active_years=2, reason="The board")
    api.patch("/players/5", unlisted_since="2024-12-28")
    led = Counter()
    for day in days_from("2024-12-01", "2024-12-31"):
        led.update(row["name"] for row in api.everything("/ranking", as_of=day, official=True) if row["rank"] == 1)
    assert led.pop("Old") == 3 + 8
    assert {"Anne", "Brit", "Cato"} <= set(led)
    assert holders(api, "days_at_the_top", year=2024) == led
    # Brit leads until two years have passed since her last match, and Dag for two days more.
    assert holders(api, "days_at_the_top", year=2026) == {"Brit": 344, "Dag": 2}


def test_the_records_follow_a_correction_a_merge_and_anonymising(api):
    api.players("Anne", "Brit", "Cato", "Dag")
    for day, (winner, loser) in enumerate([(1, 2), (1, 2), (1, 2), (3, 2)], 1):
        api.match(winner, loser, f"2025-03-0{day}")
    api.match(4, 1, "2025-03-02", rated=False)
    api.match(4, 1, "2025-03-02", outcome="walkover")
    assert holders(api, "win_streak") == {"Anne": 3, "Cato": 1}
    assert holders(api, "upset") == {}
    api.patch("/matches/2", winner=2, loser=1)
    assert [(row["rank"], row["name"]) for row in api.everything("/records") if row["record"] == "win_streak"] == [
        (1, "Anne"),
        (1, "Brit"),
        (1, "Cato"),
    ]
    assert records_of(api)["upset"][0][::3] == ("Brit", 2)
    api.post("/players/1/merge", 200, duplicate_id=3, reason="One person")
    api.post("/players/1/anonymise", 200, reason="Asked")
    assert holders(api, "win_streak") == {"Anonym 1": 2, "Brit": 1}


def test_one_who_is_off_the_lists_stays_only_in_earlier_years_and_editions(lite):
    lite.players("Anne", "Brit")
    lite.match(2, 1, "2025-03-01")
    lite.match(1, 2, "2025-03-02")
    lite.match(1, 2, "2025-07-01")
    lite.post("/editions", title="One", as_of="2025-06-30", official=False)
    lite.patch("/players/1", unlisted_since="2026-01-01")
    assert {row["name"] for row in lite.everything("/records")} == {"Brit"}
    assert holders(lite, "matches", year=2025) == {"Anne": 3, "Brit": 3}
    pack = zipfile.ZipFile(io.BytesIO(lite.download("/editions/1/pack").content))
    assert "Most rated matches\t1\tAnne\t2\t2 Mar 2025\tBrit" in pack.read("records.txt").decode()


def test_the_page_and_the_files_tell_namesakes_apart_and_keep_a_name_as_text(lite):
    for number in ("7", "8"):
        lite.post("/players", name="<b>Ola", member_number=number)
    lite.match(1, 2, length=9)
    page = Visitor(lite, "nb").get("/records?year=2025")
    assert "<b>Ola (#7) 1522,5" in text_of(page)
    assert "<b>Ola" not in page.text
    assert 'href="/matches/1"' in page.text
    rows = list(csv.DictReader(io.StringIO(lite.download("/records", format="csv", top=1).content.decode("utf-8-sig"))))
    assert [(row["record"], float(row["value"]), row["match_id"]) for row in rows] == [
        ("peak", 1522.5, "1"),
        ("win_streak", 1, "1"),
        ("matches", 1, "1"),
    ]
    assert "Flest seire på rad;1;1;<b>Ola;1;" in lite.download("/records", format="csv", lang="nb").text
    assert (
        "<b>Ola (#8)" in PdfReader(io.BytesIO(lite.download("/records", format="pdf").content)).pages[0].extract_text()
    )


def test_a_record_names_the_opponent_and_the_pdf_names_each_kind_once(api):
    api.players("Anne", "Brit", "Cato")
    api.match(1, 2, "2025-03-01")
    api.match(3, 1, "2025-03-02")
    opponents = {(row["record"], row["name"]): row["opponent"] for row in api.everything("/records")}
    assert (opponents["upset", "Cato"], opponents["peak", "Anne"], opponents["matches", "Anne"]) == (
        "Anne",
        "Brit",
        "Cato",
    )
    assert "Cato beat Anne" in text_of(Visitor(api).get("/records"))
    printed = PdfReader(io.BytesIO(api.download("/records", format="pdf").content)).pages[0].extract_text()
    assert printed.count("Most rated matches") == 1


def test_a_year_without_matches_is_empty_and_a_wrong_choice_is_refused(lite):
    assert lite.everything("/records") == []
    lite.match(*lite.players("Anne", "Brit"))
    assert lite.everything("/records", year=1970) == lite.everything("/records", year=9999) == []
    assert lite.get("/records", 422, year=25)["code"] == "out_of_range"
    assert lite.get("/records", 404, club_id=9)["code"] == "unknown_club"
    assert "at least 1970" in text_of(Visitor(lite).http.get("/records?year=25"))
