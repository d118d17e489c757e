"""After anonymising, a search finds neither the name nor the number, and no old file brings them back."""

import gzip
import re
from contextlib import closing

import pytest
from sqlalchemy import JSON, text

from app.db import tables
from app.db.columns import Holds
from app.db.database import Database
from app.services.core.actors import OPERATOR
from tests.support.client import YESTERDAY, Api, asked, codes
from tests.support.inspecting import all_rows, everything_stored
from tests.support.match_files import SHORT_MATCH
from tests.support.site import PAGES, Visitor, text_of
from tests.support.walking import addresses, readable

NAME, NUMBER = "Hilde Aune", "4711"
BOTH = f"{NAME} {NUMBER}"
TRACE = re.compile(rf"hilde|aune|(?<![\w.:-]){NUMBER}(?![\w:-])", re.IGNORECASE)


def write_it_everywhere(api):
    why, labels = {"reason": BOTH}, {"round": BOTH, "stage": BOTH, "class": BOTH}
    listing = f"name,member number,club,alias,{BOTH}\n{NAME},{NUMBER},{BOTH} BK,Hilde A,x\n"
    listing += f"Kari Nordmann,1,Oslo,,\nBjørn Ås,2,Oslo,Mannen til {BOTH},"
    api.expect(201, "POST", "/imports", files={"file": (f"{BOTH}.csv", listing.encode())})
    api.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    api.post("/clubs/1/merge", 200, duplicate_id=api.post("/clubs", name=f"{BOTH} klubb")["id"], **why)
    api.post("/users", name="hilde.aune@example.org", role="secretary", club_id=1)
    api.expect(200, "PATCH", "/users/2", json={"name": BOTH})
    api.post("/users", name=f"For {BOTH}", role="editor")
    api.expect(200, "PATCH", "/users/3", json={"name": "editor"})
    api.post("/players/1/invitation")
    hilde, kari = Api(api.http, api.post("/users/4/tokens")["token"]), api.user("player", player_id=2)
    event = api.post("/events", name=f"{BOTH} Cup", starts_on="2025-03-01", club_id=1)["id"]
    api.patch(f"/events/{event}", name=f"{BOTH} Open", **why)
    for pair in ((1, 2), (2, 3)):
        match = api.match(*pair, event_id=event, external_id=f"{BOTH} {pair}", **labels)["id"]
        api.patch(f"/matches/{match}", length=9, **why)
        api.post(f"/disputes/{kari.post(f'/matches/{match}/disputes', **why)['id']}/answer", 200, answer=BOTH)
    hilde.post("/matches/1/disputes", **why)
    kari.post(f"/submissions/{hilde.submit(1, 2, **labels)['id']}/reject", 200, **why)
    kari.post(f"/submissions/{hilde.submit(1, 2, length=3, **labels)['id']}/confirm", 200)
    headers = f'; [Transcriber "{NAME}"]\n; [Player 1 Id "{NUMBER}"]\n'
    api.upload("/transcripts", headers + SHORT_MATCH.replace("Kari Nordmann", "hilde76"), left="1", rematch=True)
    api.upload("/transcripts", headers + SHORT_MATCH, rematch=True)
    sheet = "date,winner,loser,length,event,round\n"
    sheet += f"2025-04-01,{NAME} (#{NUMBER}),Venn av {NAME},5,{BOTH},{BOTH}\nx,{NAME},y,5,,"
    api.load(sheet, skip_faulty=True, player=f"Venn av {NAME}=3")
    api.load(sheet.replace(",5,", ",7,"), skip_faulty=True, on_edit="keep")
    undone = api.load(f"date,winner,loser,length\n2025-05-01,{NAME},Ny,5")["id"]
    api.expect(200, "DELETE", f"/imports/{undone}", params=why)
    placings = [{"place": 1, "player": 2, "team": BOTH, "prize": BOTH}]
    api.expect(200, "PUT", f"/events/{event}/placings", json={"class": BOTH, "stage": BOTH, "placings": placings} | why)
    for what, sent in (("stages", [{"stage": BOTH, "form": "table"}]), ("title", BOTH), ("entrants", [1, 2])):
        body = {"class": BOTH, "players" if what == "entrants" else what: sent}
        api.expect(200, "PUT", f"/events/{event}/{what}", json=body)
    api.post(f"/events/{event}/byes", 200, player=1, stage=BOTH, round=f"{BOTH} II", **{"class": BOTH})
    series = {"name": BOTH, "since": "2025-01-01", "until": "2025-12-31", "class": BOTH, "rule": {"win": 1}}
    for made in (api.post("/series", **series)["id"] for _ in range(2)):
        api.post(f"/series/{made}/points", player=2, points=1, date="2025-03-01", **why)
    api.post("/series/1/close", 200)
    for title in (BOTH, f"{BOTH} II"):
        api.post("/editions", title=title, as_of=str(YESTERDAY), official=False)
    for player in (1, 2):
        api.patch(f"/players/{player}", country="NO", **why)
    api.post("/players/2/checkpoints", date="2025-01-01", rating=1500, matches=1, source=BOTH, **why)
    browser = Visitor(api).as_user(api)
    browser.post("/import", pasted=listing)
    browser.post("/players/new", name="Kari Nordman", choice="accept=similar_name", aliases="Kari N")
    return browser


def test_a_search_finds_nothing_in_any_table_page_file_or_new_backup(api, kind):
    browser = write_it_everywhere(api)
    if kind == "postgresql":
        with api.archive.writing(OPERATOR) as tx:
            tx.db.execute(text("ANALYZE"))
    marked = {str(each) for each in tables.marked(Holds.LABEL, Holds.LOG, Holds.NAME_COPY)}
    rows = all_rows(api.archive)
    filled = {
        f"{table}.{name}" for table in rows for row in rows[table] for name in row if TRACE.search(str(row[name]))
    }
    assert marked - filled == {"retries.answer"}, "Fill each new field of text above."

    api.post("/players/1/anonymise", 200, reason=BOTH)
    places = {f"table {name}": str(rows) for name, rows in all_rows(api.archive).items()}
    places["backup"] = gzip.decompress(api.download("/backups/latest").content).decode()
    for address in {*addresses(api, formats=("csv", "pdf") if kind == "sqlite" else ()), *PAGES}:
        answer = api.send("GET", f"http://testserver{address}") if "/api/" in address else browser.http.get(address)
        places[address] = readable(answer.content)
    if kind == "sqlite":
        file = api.archive.database.file.path
        places["file"] = "".join(
            re.findall("(?i)hilde.?aune", "".join(x.read_bytes().decode("latin-1") for x in file.parent.glob("*.db*")))
        )
    else:
        with api.archive.reading() as tx:
            samples = "SELECT most_common_vals::text, histogram_bounds::text FROM pg_stats WHERE schemaname = 'public'"
            places["pg_stats"] = str(tx.db.execute(text(samples)).all())
    assert {
        place: content[max(found.start() - 40, 0) : found.end() + 20]
        for place, content in places.items()
        if (found := TRACE.search(content))
    } == {}


def test_postgresql_samples_no_column_that_may_hold_a_name(new_database):
    with closing(Database(new_database("postgresql"))) as database, database.reading() as connection:
        query = "SELECT attrelid::regclass || '.' || attname FROM pg_attribute WHERE attstattarget = 0 AND attnum > 0"
        unsampled = set(connection.scalars(text(query)))
    may_hold = [each for each in tables.marked(*set(Holds) - {Holds.NO_NAME}) if not isinstance(each.type, JSON)]
    assert {str(each) for each in may_hold} - unsampled == set()


@pytest.mark.parametrize("gone", [1, 2])
def test_a_namesake_keeps_the_name_in_a_receipt_that_has_both(api, gone):
    api.load(f"name,member number\n{NAME},1\n{NAME},2\n")
    api.load(f"date,winner,loser,length\n2025-03-01,{NAME} (#{gone}),Kari,5\n2025-03-01,{NAME} (#{3 - gone}),Ola,5")
    api.post(f"/players/{gone}/anonymise", 200, reason="Asked")
    assert api.get("/imports/1")["new_players"] == [f"Anonym {gone}", NAME][:: 1 if gone == 1 else -1]
    changes = {each["player_id"]: each["name"] for each in api.get("/imports/2")["rating_changes"]}
    assert changes[gone] == f"Anonym {gone}"
    assert changes[3 - gone] == NAME


def test_an_officer_who_keeps_the_job_gets_the_name_that_the_preview_showed_and_can_be_renamed(api):
    api.players(NAME)
    api.post("/users", name="hilde.aune@example.org", role="secretary", player_id=1)
    admin = Visitor(api).as_user(api)
    assert "will sign in as “secretary 2”" in text_of(admin.get("/players/1/anonymise"))
    assert "now signs in as “secretary 2”" in text_of(
        admin.edit("/players/1/anonymise", reason="Asked", is_sure="true")
    )
    assert api.get("/users/2")["name"] == "secretary 2"
    assert api.get("/users/2")["disabled"] is False
    assert api.expect(409, "PATCH", "/users/2", json={"name": "Chief"})["code"] == "name_taken"
    assert api.expect(200, "PATCH", "/users/2", json={"name": "oslo"})["name"] == "oslo"


OLD_LIST = f'name,member number,club\n"Aune, Hilde",0{NUMBER},Oslo\nKari Nordmann,1,Oslo\n'


@pytest.fixture
def forgotten(api):
    api.players(NAME, member_number=NUMBER)
    api.post("/players/1/anonymise", 200, reason="Asked")
    return api


def test_an_old_list_leaves_the_row_out_unless_it_is_confirmed(forgotten):
    assert asked(forgotten.load(OLD_LIST, 409)) == ["anonymised"]
    receipt = forgotten.load(OLD_LIST, skip_faulty=True)
    assert receipt["new_players"] == ["Kari Nordmann"]
    assert [(x["code"], x["row"]) for x in receipt["skipped"]] == [("anonymised", 2)]
    assert not TRACE.search(everything_stored(forgotten))
    preview = Visitor(forgotten).as_user(forgotten).post("/import", pasted=OLD_LIST)
    assert 'value="player=Aune, Hilde=new"' in preview.text
    assert forgotten.load(OLD_LIST, 200, dry_run=True, accept="anonymised")["new_players"] == [NAME]
    assert forgotten.load(OLD_LIST, on_overlap="skip", player=f"{NAME}=new")["new_players"] == [NAME]
    assert codes(forgotten.load(OLD_LIST, on_overlap="skip")["warnings"]) == []


def test_an_old_list_does_not_give_the_number_to_a_namesake(forgotten):
    (namesake,) = forgotten.players(NAME)
    assert codes(forgotten.load(OLD_LIST, skip_faulty=True)["skipped"]) == ["anonymised"]
    assert forgotten.get(f"/players/{namesake}")["member_number"] is None


def test_no_other_sheet_adds_the_name_again(forgotten):
    assert asked(forgotten.load(f"date,winner,loser,length\n2025-03-01,{NAME},Kari,5", 409)) == ["anonymised"]
    forgotten.post("/events", name="Cup", starts_on="2025-03-01")
    refused = forgotten.upload("/events/1/placings/sheet", f"place,name\n1,{NAME}", 409, create_players=True)
    assert asked(refused) == ["anonymised"]


def test_the_digests_differ_between_archives_and_say_nothing_of_the_player(forgotten, lite):
    lite.players(NAME, member_number=NUMBER)
    lite.post("/players/1/anonymise", 200, reason="Asked")
    ours, theirs = (all_rows(each.archive)["forgotten_names"] for each in (forgotten, lite))
    assert [set(row) for row in ours] == [{"digest", "key"}] * 2
    assert {row["digest"] for row in ours}.isdisjoint(row["digest"] for row in theirs)


def test_an_old_list_does_not_bring_the_name_back_in_another_spelling(lite):
    lite.players("Åse Bjørnstad")
    lite.post("/players/1/anonymise", 200, reason="Asked for it")
    assert lite.load("name\nAase Bjoernstad\nKari Li\n", skip_faulty=True)["new_players"] == ["Kari Li"]


def test_a_senders_versions_keep_no_digest_from_which_the_name_could_be_guessed(api):
    sheet = f"date,winner,loser,length\n2025-03-01,{NAME},Kari Nordmann,7\n"
    api.load(sheet)
    api.post("/players/1/anonymise", 200, reason="Asked for it")
    api.load(sheet.replace(",7", ",9"), on_edit="correct")
    with api.archive.reading() as tx:
        versions = tx.db.execute(tables.sent_versions.select()).all()
    assert [(each.winner_digest, bool(each.loser_digest)) for each in versions] == [(None, True)] * 2
