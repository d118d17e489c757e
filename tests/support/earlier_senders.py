"""A club's sheet and its program, as they sent their results to an earlier release, and an officer's changes since.

Each folder `tests/fixtures/senders-X.Y.Z` was written by this file, run in that release's checkout:
`python -m tests.support.earlier_senders FOLDER`.
"""

import gzip
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.client import in_process
from tests.support.processes import run

SHEET = (
    "date,winner,loser,length\n"
    "2025-03-04,Anne Berg,Brit Dahl,5\n"
    "2025-03-04,Cato Eng,Dina Foss,5\n"
    "2025-03-11,Dina Foss,Anne Berg,7\n"
    "2025-03-11,Brit Dahl,Cato Eng,7\n"
)
POSTED = {"played_on": "2025-04-01", "winner": "Anne Berg", "loser": "Cato Eng", "length": 5, "external_id": "cup/1"}
POSTED_TWICE = POSTED | {"played_on": "2025-04-08", "length": 9, "external_id": "cup/2"}
"""The second of two versions. The first was to 7."""


def send_and_correct(api):
    """Send the sheet, and the posts if the release takes them. Correct matches 1 and 5, void 2, and rename Brit."""
    secretary = api.user("secretary", api.post("/clubs", name="Oslo")["id"])
    secretary.load(SHEET)
    if "external_id" in api.http.get("/openapi.json").text:
        secretary.post("/matches", **POSTED)
        secretary.post("/matches", **POSTED_TWICE | {"length": 7})
        secretary.post("/matches?on_edit=correct", **POSTED_TWICE)
        api.patch("/matches/5", length=11, reason="It was to 11")
    api.patch("/matches/1", length=9, reason="It was to 9")
    api.delete("/matches/2")
    api.patch("/players/2", name="Brit Gran", reason="She has married")


def write_fixtures(folder):
    """Write the database and its backup into a new folder."""
    folder.mkdir(parents=True)
    with TemporaryDirectory() as scratch:
        url = f"sqlite:///{scratch}/senders.db"
        with in_process(url) as api:
            send_and_correct(api)
        run(url, "backup", folder / "backup.jsonl.gz").check_returncode()
        with closing(sqlite3.connect(f"{scratch}/senders.db")) as database:
            database.execute("VACUUM INTO ?", [f"{scratch}/copy.db"])
        (folder / "sqlite.db.gz").write_bytes(gzip.compress(Path(scratch, "copy.db").read_bytes()))


if __name__ == "__main__":
    write_fixtures(Path(sys.argv[1]))
