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
from tests.support.clock import TODAY
from tests.support.inspecting import all_rows, everything_stored
from tests.support.match_files import SHORT_MATCH
from tests.support.site import PAGES, Visitor, text_of
from tests.support.walking import addresses, readable

NAME, NUMBER = "Hilde Aune", "4711"
BOTH = f"{NAME} {NUMBER}"
TRACE = re.compile(rf"hilde|aune|(?<![\w.:-]){NUMBER}(?![\w:-])", re.IGNORECASE)
RANDOM_FIELD = re.compile(r'name="(csrf|form_id)" value="[\w-]+"')
"""Its letters may spell a short name by chance."""


WHY = {"reason": BOTH}
LABELS = {"round": BOTH, "stage": BOTH, "class": BOTH}
MEMBER_LIST = (
    f"name,member number,club,alias,{BOTH}\n"
    f"{NAME},{NUMBER},{BOTH} BK,Hilde A,x\n"
    "Kari Nordmann,1,Oslo,,\n"
    f"Bjørn Ås,2,Oslo,Mannen til {BOTH},"
)


def write_it_everywhere(api):
    """Put the name and the number of player 1 into every kind of text that is stored. Return an admin's browser."""
    write_in_players_clubs_and_users(api)
    hilde = Api(api.http, api.post("/users/4/tokens")["token"])
    kari = api.user("player", player_id=2)
    event = api.post("/events", name=f"{BOTH} Cup", starts_on="2025-03-01", club_id=1)["id"]
    api.patch(f"/events/{event}", name=f"{BOTH} Open", venue=BOTH, link="https://example.org/hilde-aune", **WHY)
    write_in_matches_disputes_and_submissions(api, event, hilde, kari)
    write_in_transcripts_and_imports(api)
    write_in_declarations(api, event)
    write_in_a_draw(api, hilde, kari)
    write_in_a_league(api)
    write_in_series_and_editions(api)
    for player in (1, 2):
        api.patch(f"/players/{player}", country="NO", **WHY)
    api.post("/players/2/checkpoints", date="2025-01-01", rating=1500, matches=1, source=BOTH, **WHY)
    browser = Visitor(api).as_user(api)
    browser.post("/import", pasted=MEMBER_LIST)
    browser.post("/players/new", name="Kari Nordman", choice="accept=similar_name", aliases="Kari N")
    return browser


def write_in_players_clubs_and_users(api):
    api.expect(201, "POST", "/imports", files={"file": (f"{BOTH}.csv", MEMBER_LIST.encode())})
    api.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    api.post("/clubs/1/merge", 200, duplicate_id=api.post("/clubs", name=f"{BOTH} klubb")["id"], **WHY)
    api.post("/users", name="hilde.aune@example.org", role="secretary", club_id=1)
    api.expect(200, "PATCH", "/users/2", json={"name": BOTH})
    api.post("/users", name=f"For {BOTH}", role="editor")
    api.expect(200, "PATCH", "/users/3", json={"name": "editor"})
    api.post("/players/1/invitation")
    api.expect(200, "PATCH", "/federation", json=dict.fromkeys(("name", "contact", "privacy_nb", "privacy_en"), BOTH))


def write_in_matches_disputes_and_submissions(api, event, hilde, kari):
    for pair in ((1, 2), (2, 3)):
        match = api.match(*pair, event_id=event, external_id=f"{BOTH} {pair}", **LABELS)["id"]
        api.patch(f"/matches/{match}", length=9, **WHY)
        dispute = kari.post(f"/matches/{match}/disputes", **WHY)["id"]
        api.post(f"/disputes/{dispute}/answer", 200, answer=BOTH)
    hilde.post("/matches/1/disputes", **WHY)
    rejected = hilde.submit(1, 2, **LABELS)["id"]
    kari.post(f"/submissions/{rejected}/reject", 200, **WHY)
    confirmed = hilde.submit(1, 2, length=3, **LABELS)["id"]
    kari.post(f"/submissions/{confirmed}/confirm", 200)


def write_in_transcripts_and_imports(api):
    headers = f'; [Transcriber "{NAME}"]\n; [Player 1 Id "{NUMBER}"]\n'
    api.upload("/transcripts", headers + SHORT_MATCH.replace("Kari Nordmann", "hilde76"), left="1", rematch=True)
    api.upload("/transcripts", headers + SHORT_MATCH, rematch=True)
    sheet = "date,winner,loser,length,event,round\n"
    sheet += f"2025-04-01,{NAME} (#{NUMBER}),Venn av {NAME},5,{BOTH},{BOTH}\nx,{NAME},y,5,,"
    api.load(sheet, skip_faulty=True, player=f"Venn av {NAME}=3")
    api.load(sheet.replace(",5,", ",7,"), skip_faulty=True, on_edit="keep")
    undone = api.load(f"date,winner,loser,length\n2025-05-01,{NAME},Ny,5")["id"]
    api.expect(200, "DELETE", f"/imports/{undone}", params=WHY)


def write_in_declarations(api, event):
    in_class = {"class": BOTH}
    placings = [{"place": 1, "player": 2, "team": BOTH, "prize": BOTH}]
    api.expect(200, "PUT", f"/events/{event}/placings", json=in_class | {"stage": BOTH, "placings": placings} | WHY)
    api.expect(200, "PUT", f"/events/{event}/stages", json=in_class | {"stages": [{"stage": BOTH, "form": "table"}]})
    api.expect(200, "PUT", f"/events/{event}/title", json=in_class | {"title": BOTH})
    api.expect(200, "PUT", f"/events/{event}/entrants", json=in_class | {"players": [1, 2]})
    api.post(f"/events/{event}/byes", 200, player=1, stage=BOTH, round=f"{BOTH} II", **in_class)


def write_in_a_draw(api, hilde, kari):
    event = f"/events/{api.post('/events', name='Klubbkveld', starts_on=str(TODAY))['id']}"
    in_class = {"class": BOTH}
    stages = [{"stage": BOTH, "form": "table", "rounds": 2}]
    api.expect(200, "PUT", f"{event}/stages", json=in_class | {"stages": stages})
    api.expect(200, "PUT", f"{event}/entrants", json=in_class | {"players": [1, 2, 3, *api.players("Dina Rud")]})
    for player in (hilde, kari):
        player.expect(200, "PUT", f"{event}/sign-up", json=in_class)
    api.post(f"{event}/draw", **in_class)
    api.expect(200, "DELETE", f"{event}/draw", params=in_class | WHY)
    swapped = [each["players"][0]["id"] for each in api.post(f"{event}/draw", **in_class)["items"]]
    pairing, _ = api.post(f"{event}/swaps", 200, players=swapped, **in_class)["items"]
    api.expect(200, "PUT", f"/pairings/{pairing['id']}/result", json={"winner": swapped[1], "length": 13})
    api.expect(200, "PATCH", f"{event}/entrants/1", json=in_class | {"withdrawn": True})


def write_in_a_league(api):
    event = f"/events/{api.post('/events', name='Lagserien', starts_on='2025-06-01')['id']}"
    teams = [{"name": BOTH, "players": [1]}, {"name": "Vest", "players": [2]}]
    api.expect(200, "PUT", f"{event}/teams", json={"teams": teams})
    api.post(f"{event}/schedule")
    api.expect(200, "DELETE", f"{event}/schedule", params=WHY)
    api.post(f"{event}/schedule")


def write_in_series_and_editions(api):
    series = {"name": BOTH, "since": "2025-01-01", "until": "2025-12-31", "class": BOTH, "rule": {"win": 1}}
    for _ in range(2):
        series_id = api.post("/series", **series)["id"]
        api.post(f"/series/{series_id}/points", player=2, points=1, date="2025-03-01", **WHY)
    api.post("/series/1/close", 200)
    api.post("/editions", title=BOTH, as_of=str(YESTERDAY), official=False)
    api.patch("/matches/1", length=11, **WHY)
    (namesake,) = api.players(NAME, member_number="815")
    api.post("/editions", title=f"{BOTH} II", as_of=str(YESTERDAY), official=False)
    api.patch(f"/players/{namesake}", member_number=None, **WHY)
    api.post("/players/1/merge", 200, duplicate_id=namesake, **WHY)


def columns_with_a_trace(api):
    """Return the columns that hold the name or the number, each as `table.column`."""
    columns = set()
    for table, rows in all_rows(api.archive).items():
        for row in rows:
            columns |= {f"{table}.{name}" for name in row if TRACE.search(str(row[name]))}
    return columns


def all_that_can_be_read(api, browser, kind):
    """Return the text of each table, page and download, of a new backup and of the database's own files, by source."""
    texts = {f"table {name}": str(rows) for name, rows in all_rows(api.archive).items()}
    texts["backup"] = gzip.decompress(api.download("/backups/latest").content).decode()
    formats = ("csv", "pdf") if kind == "sqlite" else ()
    for address in {*addresses(api, formats=formats), *PAGES}:
        answer = api.send("GET", f"http://testserver{address}") if "/api/" in address else browser.http.get(address)
        texts[address] = readable(answer.content)
    if kind == "sqlite":
        folder = api.archive.database.file.path.parent
        raw = "".join(path.read_bytes().decode("latin-1") for path in folder.glob("*.db*"))
        texts["file"] = "".join(re.findall("(?i)hilde.?aune", raw))
    else:
        with api.archive.reading() as tx:
            samples = "SELECT most_common_vals::text, histogram_bounds::text FROM pg_stats WHERE schemaname = 'public'"
            texts["pg_stats"] = str(tx.db.execute(text(samples)).all())
    return texts


def test_a_search_finds_nothing_in_any_table_page_file_or_new_backup(api, kind):
    browser = write_it_everywhere(api)
    if kind == "postgresql":
        with api.archive.writing(OPERATOR) as tx:
            tx.db.execute(text("ANALYZE"))
    marked = {str(column) for column in tables.columns_marked(Holds.LABEL, Holds.LOG, Holds.NAME_COPY)}
    assert marked - columns_with_a_trace(api) == {"retries.answer"}, "Fill each new field of text above."

    api.post("/players/1/anonymise", 200, reason=BOTH)

    traces = {}
    for source, whole in all_that_can_be_read(api, browser, kind).items():
        content = RANDOM_FIELD.sub("", whole)
        if found := TRACE.search(content):
            traces[source] = content[max(found.start() - 40, 0) : found.end() + 20]
    assert traces == {}


def test_postgresql_samples_no_column_that_may_hold_a_name(new_database):
    with closing(Database(new_database("postgresql"))) as database, database.reading() as connection:
        query = "SELECT attrelid::regclass || '.' || attname FROM pg_attribute WHERE attstattarget = 0 AND attnum > 0"
        unsampled = set(connection.scalars(text(query)))
    may_hold = [
        each for each in tables.columns_marked(*set(Holds) - {Holds.NO_NAME}) if not isinstance(each.type, JSON)
    ]
    assert {str(each) for each in may_hold} - unsampled == set()


@pytest.mark.parametrize(("gone", "kept", "listed"), [(1, 2, ["Anonym 1", NAME]), (2, 1, [NAME, "Anonym 2"])])
def test_a_namesake_keeps_the_name_in_a_receipt_that_has_both(api, gone, kept, listed):
    api.load(f"name,member number\n{NAME},1\n{NAME},2\n")
    api.load(f"date,winner,loser,length\n2025-03-01,{NAME} (#{gone}),Kari,5\n2025-03-01,{NAME} (#{kept}),Ola,5")
    api.post(f"/players/{gone}/anonymise", 200, reason="Asked")
    assert api.get("/imports/1")["new_players"] == listed
    changes = {each["player_id"]: each["name"] for each in api.get("/imports/2")["rating_changes"]}
    assert changes[gone] == f"Anonym {gone}"
    assert changes[kept] == NAME


def test_an_officer_who_keeps_the_job_gets_the_name_that_the_preview_showed_and_can_be_renamed(api):
    api.players(NAME)
    api.post("/users", name="hilde.aune@example.org", role="secretary", player_id=1)
    admin = Visitor(api).as_user(api)
    assert "will sign in as “secretary 2”" in text_of(admin.get("/players/1/anonymise"))
    done = admin.edit("/players/1/anonymise", reason="Asked", is_sure="true")
    assert "now signs in as “secretary 2”" in text_of(done)
    assert api.get("/users/2")["name"] == "secretary 2"
    assert api.get("/users/2")["disabled"] is False
    assert api.expect(409, "PATCH", "/users/2", json={"name": "Chief"})["code"] == "name_taken"
    assert api.expect(200, "PATCH", "/users/2", json={"name": "oslo"})["name"] == "oslo"


OLD_LIST = f'name,member number,club\n"Aune, Hilde",0{NUMBER},Oslo\nKari Nordmann,1,Oslo\n'


@pytest.fixture
def anonymised(api):
    """An archive in which player 1, who had the name and the number, has been anonymised."""
    api.players(NAME, member_number=NUMBER)
    api.post("/players/1/anonymise", 200, reason="Asked")
    return api


def test_an_old_list_leaves_the_row_out_unless_it_is_confirmed(anonymised):
    assert asked(anonymised.load(OLD_LIST, 409)) == ["anonymised"]
    receipt = anonymised.load(OLD_LIST, skip_faulty=True)
    assert receipt["new_players"] == ["Kari Nordmann"]
    assert [(fault["code"], fault["row"]) for fault in receipt["skipped"]] == [("anonymised", 2)]
    assert not TRACE.search(everything_stored(anonymised))
    preview = Visitor(anonymised).as_user(anonymised).post("/import", pasted=OLD_LIST)
    assert 'value="player=Aune, Hilde=new"' in preview.text
    assert anonymised.load(OLD_LIST, 200, dry_run=True, accept="anonymised")["new_players"] == [NAME]
    assert anonymised.load(OLD_LIST, on_overlap="skip", player=f"{NAME}=new")["new_players"] == [NAME]
    assert codes(anonymised.load(OLD_LIST, on_overlap="skip")["warnings"]) == []


def test_an_old_list_does_not_give_the_number_to_a_namesake(anonymised):
    (namesake,) = anonymised.players(NAME)
    assert codes(anonymised.load(OLD_LIST, skip_faulty=True)["skipped"]) == ["anonymised"]
    assert anonymised.get(f"/players/{namesake}")["member_number"] is None


def test_no_other_sheet_adds_the_name_again(anonymised):
    assert asked(anonymised.load(f"date,winner,loser,length\n2025-03-01,{NAME},Kari,5", 409)) == ["anonymised"]
    anonymised.post("/events", name="Cup", starts_on="2025-03-01")
    refused = anonymised.upload("/events/1/placings/sheet", f"place,name\n1,{NAME}", 409, create_players=True)
    assert asked(refused) == ["anonymised"]


def test_the_digests_differ_between_archives_and_say_nothing_of_the_player(anonymised, lite):
    lite.players(NAME, member_number=NUMBER)
    lite.post("/players/1/anonymise", 200, reason="Asked")
    ours = all_rows(anonymised.archive)["forgotten_names"]
    theirs = all_rows(lite.archive)["forgotten_names"]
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
    api.load(sheet.replace(",7", ",9"), on_edit="correct", player=f"{NAME}=1")
    with api.archive.reading() as tx:
        versions = tx.db.execute(tables.sent_versions.select()).all()
    assert [(each.winner_digest, bool(each.loser_digest)) for each in versions] == [(None, True)] * 2
