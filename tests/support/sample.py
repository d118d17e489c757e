"""A small archive with something in every table that a backup holds.

`python -m tests.support.sample FOLDER` writes the fixtures of a release: see docs/development.md.
"""

import gzip
import json
import sqlite3
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from app.services import accounts
from app.services.operations import backups
from app.settings import OSLO
from tests.support.client import in_process
from tests.support.clock import start_clock
from tests.support.match_files import SHORT_MATCH

PASSWORD = "only for this sample"
RETRIED = {
    "json": {"played_on": "2025-03-02", "winner": 2, "loser": 3, "length": 7, "winner_score": 11, "loser_score": 3},
    "headers": {"Idempotency-Key": "once"},
}
VIEWS = (
    *("/ranking?as_of=2025-12-31", "/players", "/players/1/history", "/matches", "/matches/1/changes", "/clubs"),
    *("/events", "/events/1/report", "/editions", "/editions/2/ranking", "/imports", "/users", "/players/5"),
    *("/events/2/results", "/players/2/placings", "/clubs/3", "/series", "/series/1/table", "/series/2/table"),
    *("/editions/latest", "/disputes", "/formula/comparison", "/formula/ranking?formula=fibs&as_of=2025-12-31"),
    *("/regulations", "/players/3/checkpoints", "/players/1/statement", "/federation"),
    *("/events/3/pairings", "/events/3/draw-notes", "/events/3/sign-ups", "/events/3/unpaid"),
    *("/events/4/teams", "/events/4/team-table", "/events/4/fixtures", "/events/4/top-scorers"),
)


def fill(api):
    """Fill an empty archive by using every feature once."""
    api.load("name,club,member number,alias\nKari Nordmann,Oslo,1,kn\nBjørn Ås,Tromsø,2,\nMáret Čuonjá,,,\n")
    api.players("Veteran", opening={"rating": 1710.25, "matches": 200, "date": "2025-01-01"})
    rows = "2025-03-01,kn,Veteran,9,NM,9-2\n2025-03-01,Kari Nordman,Bjørn Ås,5,NM,\n2025-03-01,Gone,kn,5,NM,w.o.\n"
    api.load("date,winner,loser,length,event,score\n" + rows, accept="similar_name")
    api.upload("/transcripts", SHORT_MATCH.encode("cp1252"), played_at="19:30")
    api.expect(201, "POST", "/matches", **RETRIED)
    api.post("/editions", title="Norpunkt 1/2025", as_of="2025-03-01", official=False)
    api.patch("/matches/1", length=7, winner_score=7)
    api.delete(f"/matches/{api.match(3, 4)['id']}")
    api.post("/players/1/merge?accept=same_matches", 200, duplicate_id=5, reason="A slip of the pen")
    api.post("/players/6/anonymise", 200, reason="Asked for it")
    api.load("date,winner,loser,length,event\n2025-03-01,kn,Vetle,9,NM\n", on_missing="keep", player="Vetle=4")
    api.post("/duplicates/two-people", 200, player_id=2, other_id=3)
    api.post("/editions", title="Norpunkt 2/2025", as_of="2025-06-30", official=False)
    placings = [{"place": 1, "player": each, "team": "Nord", "prize": "Pokal"} for each in (2, 3)]
    api.expect(200, "PUT", "/events/1/placings", json={"class": "Double", "entrants": 8, "placings": placings})
    for what, sent in (
        ("stages", {"stages": [{"form": "knockout"}]}),
        ("entrants", {"players": [2, 3]}),
        ("title", {"title": "Mester"}),
    ):
        api.expect(200, "PUT", f"/events/1/{what}", json={"class": "Double"} | sent)
    api.expect(200, "PATCH", "/events/1/entrants/3", json={"class": "Double", "withdrawn": True})
    api.post("/events/1/byes", 200, player=2, round="1", **{"class": "Double"})
    for things, twin in (("events", {"name": "NM 2025", "starts_on": "2025-03-01"}), ("clubs", {"name": "Oslo BK"})):
        api.post(
            f"/{things}/1/merge", 200, duplicate_id=api.post(f"/{things}", **twin)["id"], reason="One and the same"
        )
    api.patch("/players/2", club_id=1, club_since="2025-03-02", country="SE", guest=True)
    for about in ({"name": "Cupen", "event_ids": [1]}, {"name": "Serien", "club_id": 1}):
        made = api.post("/series", since="2025-01-01", until="2025-12-31", rule={"attendance": 1, "win": 2}, **about)
        api.post(f"/series/{made['id']}/points", player=1, points=1.5, date="2025-03-01", reason="Host")
    api.post("/series/1/close", 200)
    api.patch("/matches/5", event_id=1, **{"class": "Mellomklassen"})
    api.post("/events/1/exceptions", 200, player_id=2)
    api.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    api.expect(200, "PATCH", "/users/1", json={"player_id": 1})
    api.post("/matches/1/disputes", reason="It was to 9")
    player = api.user("player", player_id=2)
    player.submit(1, 2)
    player.post("/matches/2/disputes", reason="I won")
    api.post("/disputes/2/answer", 200, answer="Not by the slip")
    player.expect(200, "PATCH", "/me/email", json={"language": "en"})
    api.post("/regulations", since="2025-03-02", scale=1000, min_matches=2, reason="The board's decision")
    api.post(
        "/players/3/checkpoints",
        date="2025-03-01",
        rating=1490.5,
        matches=3,
        source="Norpunkt 1/2025",
        reason="As printed",
    )
    face = {
        "name": "Brikkeforbundet",
        "contact": "Ratingansvarlig\nrating@example.org",
        "privacy_nb": "# Kort\n\nLite.",
    }
    api.expect(200, "PATCH", "/federation", json=face)
    begin_an_evening(api, player)
    begin_a_league(api)
    accounts.set_password(api.archive, api.post("/users/1/password-link")["url"].rpartition("/")[2], PASSWORD)


def begin_an_evening(api, player):
    """Add today's event, with a sign-up, a draw that has byes, a swap, one played pairing and two open ones."""
    event = api.post("/events", name="Klubbkveld", starts_on=str(datetime.now(OSLO).date()), club_id=1)["id"]
    api.patch(f"/events/{event}", venue="Kafé Kuben", starts_at="18:30", link="https://example.org/klubbkveld")
    api.patch(f"/events/{event}", for_members=True)
    api.patch("/players/1", member_through=2099)
    api.patch("/players/2", member_through=2025)
    player.expect(200, "PUT", f"/events/{event}/sign-up")
    entrants = [1, 2, 3, *api.players("Solveig Tangen", "Eirik Haug")]
    api.expect(200, "PUT", f"/events/{event}/entrants", json={"players": entrants})
    api.expect(200, "PUT", f"/events/{event}/stages", json={"stages": [{"form": "knockout", "seeded": True}]})
    quarter_final, semi_final = api.post(f"/events/{event}/draw")["items"]
    swapped = [each["players"][0]["id"] for each in (quarter_final, semi_final)]
    quarter_final, _ = api.post(f"/events/{event}/swaps", 200, players=swapped)["items"]
    api.expect(200, "PUT", f"/pairings/{quarter_final['id']}/result", json={"winner": swapped[1]})


def begin_a_league(api):
    """Add a league of two teams, with its schedule."""
    event = api.post("/events", name="Lagserien", starts_on="2025-04-01", ends_on="2025-05-31", club_id=1)["id"]
    teams = [{"name": "Øst", "players": [1, "Eirik Haug"]}, {"name": "Vest", "players": [3, "Solveig Tangen"]}]
    api.expect(200, "PUT", f"/events/{event}/teams", json={"teams": teams})
    api.post(f"/events/{event}/schedule")


def views(api):
    """Return what the API shows at each of `VIEWS`."""
    return {path: api.get(path) for path in VIEWS}


def write_release(folder):
    """Write the sample's database, backup and views, and the OpenAPI schema, into a new folder."""
    folder.mkdir(parents=True)
    with TemporaryDirectory() as scratch, in_process(f"sqlite:///{scratch}/sample.db") as api:
        fill(api)
        for name, content in (("views.json", views(api)), ("openapi.json", api.http.get("/openapi.json").json())):
            (folder / name).write_text(json.dumps(content, ensure_ascii=False, indent=1) + "\n", "utf-8")
        with api.archive.reading() as tx, (folder / "backup.jsonl.gz").open("wb") as out:
            backups.back_up(tx, out)
        with closing(sqlite3.connect(f"{scratch}/sample.db")) as database:
            database.execute("VACUUM INTO ?", [f"{scratch}/copy.db"])
        (folder / "sqlite.db.gz").write_bytes(gzip.compress(Path(scratch, "copy.db").read_bytes()))


if __name__ == "__main__":
    start_clock()
    write_release(Path(sys.argv[1]))
