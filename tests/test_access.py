"""Who may do what, written out for every route, form and command, with the audit entry that each leaves."""

import html
import json
import re
from dataclasses import asdict

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from app.cli import cli
from app.db import bulk, tables
from app.rating.regulation import Regulation
from app.services.core.actors import Actor, Role
from app.services.core.versions import version_of
from app.services.imports import uploads
from app.web.pages import ROUTES as PAGE_ROUTES
from tests.support.client import YESTERDAY, Api, in_process
from tests.support.match_files import SHORT_MATCH, short_match_with
from tests.support.site import PASSWORD, Visitor, text_of

_BY_TOKEN = ("/api/", "/metrics")
ROLES = ["player", "secretary", "editor", "admin"]
WHY, WHY_IN_QUERY = {"reason": "Why"}, {"params": {"reason": "Why"}}
SHEET = "date,winner,loser,length\n2025-04-01,Kari Nordmann,Bjørn Ås,5".encode()
RESULTS, TRANSCRIPT = {"files": {"file": ("a.csv", SHEET)}}, {"files": {"file": ("a.mat", SHORT_MATCH.encode())}}
MATCH = {"played_on": "2025-03-02", "winner": "Kari Nordmann", "loser": "Bjørn Ås", "length": 3}
MOVED, OLDER = MATCH | WHY | {"played_on": "2025-03-04"}, MATCH | {"played_on": "2025-01-20"}
EVENT, EDITION = {"name": "Cup", "starts_on": "2025-03-01"}, {"title": "Two", "as_of": "2025-06-30"}
PLACINGS, STAGES = {"placings": [{"place": 1, "player": 2}]}, {"stages": [{"form": "table"}]}
PLACES, SECOND = {"files": {"file": ("a.csv", b"place,name\n1,Kari Nordmann")}}, WHY | {"duplicate_id": 2}
SERIES, DATED = (
    {"name": "Year", "since": "2025-01-01", "until": "2025-12-31", "club_id": 1},
    WHY | {"date": "2025-03-01"},
)
POINTS, POINTS_SHEET = (
    DATED | {"player": "Bjørn Ås", "points": 1},
    {"files": {"file": ("a.csv", b"name,points\nKari Nordmann,2")}},
)
OWN_MATCH, REPORT = MATCH | {"played_on": str(YESTERDAY)}, {"opponent": "Bjørn Ås", "result": "won"}
LATER = {"params": {"played_on": "2025-05-01"}}
ITS_FILE = {"params": {"accept": "transcript_differs"}, "files": {"file": short_match_with("43: 13/9 13/10").encode()}}
TWO = {"player_id": 1, "other_id": 2}
PAIR = {"player_id": 1, "duplicate_id": 3}
EVERYONE, USER = EDITION | {"official": False}, {"name": "new", "role": "admin"}
FIGURES, ADOPTED = {"since": "2025-01-01", "scale": "800"}, WHY | {"as_of": "2025-01-01", "adopt": True}
RULES, CHECKPOINT = FIGURES | WHY, DATED | {"rating": 1600, "matches": 5}
_ALL_FIGURES = {name: str(figure) for name, figure in asdict(Regulation(k_floor=6)).items()}
FIRST_RULES = _ALL_FIGURES | WHY | {"shown": version_of(_ALL_FIGURES)}
PRINTED = {"files": {"file": ("a.csv", b"name,rating\nKari Nordmann,1510")}}

# In an order in which each succeeds. Every id in a path is 1, or 3 for a spare thing, and a secretary of the same
# club made that thing. The player is number 1, and has three reports from number 2 to settle.
# Each has: who may, the status that they get, the entry in the audit log, and what is sent.
# fmt: off
ROUTES = {
    "POST /submissions":                   ("player",          201, "submit",    {"json": OWN_MATCH}),
    "PATCH /submissions/{new_id}":         ("player",          200, "correct",   {"json": {"length": 11}}),
    "DELETE /submissions/{new_id}":        ("player",          200, "withdraw",  {}),
    "POST /submissions/{submission_id}/confirm": ("player secretary admin", 200, "confirm", {}),
    "POST /submissions/{spare_id}/reject": ("player secretary admin", 200, "reject", {"json": WHY}),
    "POST /submissions/{rejected_id}/read": ("player",         200, "read_rejection", {}),
    "POST /matches/{match_id}/disputes":   ("player",          201, "dispute",   {"json": WHY}),
    "POST /disputes/{dispute_id}/answer":  ("secretary admin", 200, "answer",    {"json": {"answer": "No"}}),
    "POST /events/{event_id}/findings/accept": ("secretary admin", 200, "accept_findings", {}),
    "POST /events/{event_id}/exceptions":  ("secretary admin", 200, "grant_exception", {"json": {"player_id": 1}}),
    "DELETE /events/{event_id}/exceptions/{player_id}": ("secretary admin", 200, "remove_exception", {}),
    "POST /players/{opponent_id}/invitation":   ("secretary admin", 201, "invite",    {}),
    "PATCH /players/{opponent_id}/invitation":  ("secretary admin", 200, "correct",   {"json": {"name": "Bjørn"}}),
    "DELETE /players/{opponent_id}/invitation": ("secretary admin", 200, "end_login", {}),
    "POST /clubs":                         ("admin",           201, "add",       {"json": {"name": "Tromsø"}}),
    "PATCH /clubs/{club_id}":              ("admin",           200, "correct",   {"json": {"name": "Oslo BK"}}),
    "POST /players":                       ("secretary admin", 201, "add",       {"json": {"name": "A guest"}}),
    "PATCH /players/{player_id}":          ("secretary admin", 200, "correct",   {"json": {"member_number": "1"}}),
    "DELETE /players/{spare_id}/transfers/{day}": ("admin",    200, "correct",   WHY_IN_QUERY),
    "POST /events":                        ("secretary admin", 201, "add",       {"json": EVENT}),
    "PATCH /events/{event_id}":            ("secretary admin", 200, "correct",   {"json": EVENT}),
    "PUT /events/{event_id}/placings":     ("secretary admin", 200, "enter_places", {"json": PLACINGS}),
    "POST /events/{event_id}/placings/sheet": ("secretary admin", 200, "enter_places", PLACES),
    "PUT /events/{event_id}/stages":       ("secretary admin", 200, "declare_stages", {"json": STAGES}),
    "PUT /events/{event_id}/entrants":     ("secretary admin", 200, "list_entrants", {"json": {"players": [1]}}),
    "POST /events/{event_id}/byes":        ("secretary admin", 200, "add_bye",   {"json": {"round": "9", "player": 1}}),
    "DELETE /events/{event_id}/byes/{bye_id}": ("secretary admin", 200, "remove_bye", {}),
    "PUT /events/{event_id}/title":        ("admin",           200, "set_title", {"json": {"title": "Mester"}}),
    "POST /events/{event_id}/merge":       ("secretary admin", 200, "merge",     {"json": SECOND}),
    "DELETE /events/{spare_id}":           ("secretary admin", 200, "remove",    WHY_IN_QUERY),
    "POST /clubs/{club_id}/merge":         ("admin",           200, "merge",     {"json": SECOND}),
    "DELETE /clubs/{spare_id}":            ("admin",           200, "remove",    WHY_IN_QUERY),
    "POST /series":                        ("secretary admin", 201, "add", {"json": SERIES | {"rule": {"win": 1}}}),
    "PATCH /series/{series_id}":           ("secretary admin", 200, "correct",   {"json": {"name": "Spring"}}),
    "POST /series/{series_id}/points":     ("secretary admin", 201, "add_points", {"json": POINTS}),
    "POST /series/{series_id}/points/sheet": ("secretary admin", 201, "add_points", POINTS_SHEET | {"params": DATED}),
    "DELETE /series/{series_id}/points/{points_id}": ("secretary admin", 200, "take_back_points", WHY_IN_QUERY),
    "POST /series/{series_id}/close":      ("secretary admin", 200, "close",     {}),
    "POST /series/{series_id}/reopen":     ("admin",           200, "reopen",    {"json": WHY}),
    "DELETE /series/{spare_id}":           ("secretary admin", 200, "remove",    WHY_IN_QUERY),
    "POST /matches":                       ("secretary admin", 201, "record",    {"json": MATCH}),
    "POST /matches/batch":                 ("secretary admin", 201, "record",    {"json": {"matches": [OLDER]}}),
    "PATCH /matches/{match_id}":           ("secretary admin", 200, "correct",   {"json": MOVED}),
    "DELETE /matches/{match_id}":          ("secretary admin", 200, "void",      WHY_IN_QUERY),
    "POST /matches/{match_id}/restore":    ("secretary admin", 200, "restore",   {"json": WHY}),
    "DELETE /imports/{import_id}":         ("secretary admin", 200, "undo",      WHY_IN_QUERY),
    "POST /imports":                       ("secretary admin", 201, "import",    RESULTS),
    "POST /transcripts":                   ("secretary admin", 201, "record",    TRANSCRIPT | LATER),
    "PUT /matches/{match_id}/transcript":  ("secretary admin", 200, "attach_transcript", ITS_FILE),
    "DELETE /matches/{match_id}/transcript": ("secretary admin", 200, "correct", WHY_IN_QUERY),
    "DELETE /remembered-names/{name_id}":  ("secretary admin", 200, "forget_name", {}),
    "POST /regulations":                   ("admin",           201, "add",       {"json": RULES}),
    "PATCH /regulations/{regulation_id}":  ("admin",           200, "correct",   {"json": WHY | {"scale": 800}}),
    "DELETE /regulations/{opponent_id}":   ("admin",           200, "remove",    WHY_IN_QUERY),
    "POST /players/{player_id}/checkpoints": ("admin",         201, "add_checkpoint", {"json": CHECKPOINT}),
    "DELETE /players/{player_id}/checkpoints/{checkpoint_id}": ("admin", 200, "remove_checkpoint", WHY_IN_QUERY),
    "POST /reconciliations":               ("admin",           201, "import",    PRINTED | {"params": ADOPTED}),
    "POST /editions":                      ("editor admin",    201, "publish",   {"json": EVERYONE}),
    "DELETE /editions/{edition_id}":       ("editor admin",    200, "withdraw",  WHY_IN_QUERY),
    "POST /duplicates/two-people":         ("secretary admin", 200, "tell_apart", {"json": TWO}),
    "POST /players/{player_id}/merge":     ("admin",           200, "merge",     {"json": WHY | {"duplicate_id": 3}}),
    "POST /players/{player_id}/anonymise": ("admin",           200, "anonymise", {"json": WHY}),
    "POST /users":                         ("admin", 201, "add",               {"json": USER}),
    "PATCH /users/{user_id}":              ("admin", 200, "correct",           {"json": {"club_id": 1}}),
    "POST /users/{user_id}/password-link": ("admin", 201, "add_password_link", {}),
    "POST /users/{user_id}/tokens":        ("admin", 201, "add_token",         {}),
    "DELETE /tokens/{token_id}":           ("admin", 200, "revoke_token",      {}),
}
FORMS = {
    "/report":                         ("player",          303, "submit",    OWN_MATCH | REPORT),
    "/submissions/{new_id}/edit":      ("player",          303, "correct",   OWN_MATCH | REPORT | {"length": 11}),
    "/submissions/{new_id}/withdraw":  ("player",          303, "withdraw",  {}),
    "/submissions/{submission_id}/confirm": ("player secretary admin", 303, "confirm", {}),
    "/submissions/{spare_id}/reject":  ("player secretary admin", 303, "reject", WHY),
    "/inbox":                          ("player secretary admin", 303, "confirm", {"submission": 2}),
    "/inbox/rejections/{rejected_id}": ("player",          303, "read_rejection", {}),
    "/matches/{match_id}/dispute":     ("player",          303, "dispute",   WHY),
    "/inbox/disputes/{dispute_id}":    ("secretary admin", 303, "answer",    {"answer": "No"}),
    "/inbox/events/{event_id}":        ("secretary admin", 303, "accept_findings", {}),
    "/events/{event_id}/exceptions":   ("secretary admin", 303, "grant_exception", {"player_id": 1}),
    "/players/{opponent_id}/invitation": ("secretary admin", 200, "invite",  {}),
    "/players/{opponent_id}/login-name": ("secretary admin", 303, "correct", {"name": "Bjørn"}),
    "/players/{opponent_id}/end-login": ("secretary admin", 303, "end_login", {}),
    "/clubs/{club_id}/self-reporting": ("secretary admin", 303, "correct",   {}),
    "/admin/clubs":                    ("admin",           303, "add",       {"name": "Tromsø"}),
    "/admin/clubs/{club_id}":          ("admin",           303, "correct",   {"name": "Oslo BK"}),
    "/players/new":                    ("secretary admin", 303, "add",       {"name": "A guest"}),
    "/players/{player_id}/edit":       ("secretary admin", 303, "correct",   {"name": "Kari Nordmann", "club_id": 1}),
    "/players/{spare_id}/transfers/back": ("admin",        303, "correct",   WHY | {"day": "2025-01-01"}),
    "/events":                         ("secretary admin", 303, "add",       EVENT),
    "/events/{event_id}":              ("secretary admin", 303, "correct",   EVENT),
    "/events/{event_id}/places":       ("secretary admin", 303, "enter_places", {"place-1": 1, "player-1": "Bjørn Ås"}),
    "/events/{event_id}/places/sheet": ("secretary admin", 303, None,        PLACES),
    "/events/{event_id}/places/sheet/{ticket}": ("secretary admin", 303, "enter_places", {}),
    "/events/{event_id}/stages":       ("secretary admin", 303, "declare_stages", {"ready": "table"}),
    "/events/{event_id}/entrants":     ("secretary admin", 303, "list_entrants", {"names": "Bjørn Ås"}),
    "/events/{event_id}/byes":         ("secretary admin", 303, "add_bye",   {"player-1": 1, "round-1": 9, "rest": 1}),
    "/events/{event_id}/byes/{bye_id}/remove": ("secretary admin", 303, "remove_bye", {}),
    "/events/{event_id}/title":        ("admin",           303, "set_title", {"title": "Mester"}),
    "/events/{event_id}/merge":        ("secretary admin", 303, "merge",     SECOND),
    "/events/{spare_id}/remove":       ("secretary admin", 303, "remove",    WHY),
    "/admin/clubs/{club_id}/merge":    ("admin",           303, "merge",     SECOND),
    "/admin/clubs/{spare_id}/remove":  ("admin",           303, "remove",    WHY),
    "/series/new":                     ("secretary admin", 303, "add",       SERIES | {"ready": "oslo"}),
    "/series/{series_id}/edit":        ("secretary admin", 303, "correct",   SERIES | {"ready": "master"}),
    "/series/{series_id}/points":      ("secretary admin", 303, "add_points", POINTS),
    "/series/{series_id}/points/sheet": ("secretary admin", 303, None,       POINTS_SHEET | DATED),
    "/series/{series_id}/points/sheet/{ticket}": ("secretary admin", 303, "add_points", DATED),
    "/series/{series_id}/points/back": ("secretary admin", 303, "take_back_points", WHY | {"points_id": 1}),
    "/series/{series_id}/close":       ("secretary admin", 303, "close",     {}),
    "/series/{series_id}/reopen":      ("admin",           303, "reopen",    WHY),
    "/series/{spare_id}/remove":       ("secretary admin", 303, "remove",    WHY),
    "/enter":                          ("secretary admin", 303, "record",    MATCH | {"accept": "long_ago"}),
    "/matches/{match_id}/correct":     ("secretary admin", 303, "correct",   MOVED | {"version": 1}),
    "/matches/{match_id}/void":        ("secretary admin", 303, "void",      WHY | {"version": 2}),
    "/import/{import_id}":             ("secretary admin", 303, "undo",      WHY),
    "/import":                         ("secretary admin", 303, None,        RESULTS),
    "/import/preview/{ticket}":        ("secretary admin", 303, "import",    {}),
    "/transcript":                     ("secretary admin", 303, None,        TRANSCRIPT),
    "/matches/{match_id}/transcript":  ("secretary admin", 303, None,        TRANSCRIPT),
    "/transcript/{ticket}":            ("secretary admin", 303, "record",    {"rematch": "true"}),
    "/matches/{transcribed_id}/transcript/remove": ("secretary admin", 303, "correct", WHY),
    "/import/names/{name_id}/forget":  ("secretary admin", 303, "forget_name", {}),
    "/regulations/new":                ("admin",           303, "add",       RULES | {"shown": version_of(FIGURES)}),
    "/regulations/{regulation_id}/edit": ("admin",         303, "correct",   FIRST_RULES),
    "/players/{player_id}/checkpoints": ("admin",          303, "add_checkpoint", CHECKPOINT),
    "/players/{player_id}/checkpoints/back": ("admin",     303, "remove_checkpoint", WHY | {"checkpoint_id": 1}),
    "/reconcile":                      ("admin",           303, None,        PRINTED | {"as_of": "2025-01-01"}),
    "/reconcile/{ticket}":             ("admin",           303, "import",    ADOPTED),
    "/publish":                        ("editor admin",    303, "publish",   EDITION | {"show": "all"}),
    "/editions/{edition_id}":          ("editor admin",    303, "withdraw",  WHY),
    "/admin/duplicates":               ("admin",           303, "merge",     WHY | PAIR),
    "/admin/duplicates/two-people":    ("secretary admin", 303, "tell_apart", {"one_id": 1, "other_id": 2}),
    "/players/{player_id}/anonymise":  ("admin",           303, "anonymise", WHY | {"is_sure": "true"}),
    "/admin/users":                    ("admin", 200, "add_password_link", USER),
    "/admin/users/{user_id}":          ("admin", 303, "correct",           {"role": "admin", "club_id": 1}),
    "/admin/users/{user_id}/link":     ("admin", 200, "add_password_link", {}),
    "/admin/users/{user_id}/token":    ("admin", 200, "add_token",         {}),
    "/admin/users/{user_id}/sign-out": ("admin", 303, "end_sessions",      {}),
    "/admin/tokens/{token_id}/revoke": ("admin", 303, "revoke_token",      {}),
}
# Every other route and page that only reads is open to all.
PRIVATE = {
    "/api/v1/me":                   "player secretary editor admin",
    "/api/v1/tokens":               "player secretary editor admin",
    "/api/v1/inbox":                "player secretary editor admin",
    "/api/v1/submissions":          "player secretary editor admin",
    "/api/v1/disputes":             "player secretary editor admin",
    "/inbox":                       "player secretary editor admin",
    "/api/v1/submissions/{submission_id}": "player secretary admin",
    "/api/v1/disputes/{dispute_id}":       "player secretary admin",
    "/submissions/{submission_id}":        "player secretary admin",
    "/submissions/{submission_id}/edit":   "",
    "/api/v1/me/data":              "player",
    "/me/data":                     "player",
    "/report":                      "player",
    "/reports":                     "player",
    "/api/v1/imports":              "secretary admin",
    "/api/v1/imports/{import_id}":  "secretary admin",
    "/api/v1/imports/{import_id}/undo": "secretary admin",
    "/api/v1/remembered-names":     "secretary admin",
    "/import/{import_id}/undo":     "secretary admin",
    "/api/v1/users":                "admin",
    "/api/v1/users/{user_id}":      "admin",
    "/api/v1/players/{player_id}/merge":     "admin",
    "/api/v1/players/{player_id}/anonymise": "admin",
    "/players/{player_id}/anonymise":        "admin",
    "/api/v1/events/{event_id}/exceptions":  "secretary admin",
    "/api/v1/backups":              "admin",
    "/api/v1/backups/latest":       "admin",
    "/admin/backups":               "admin",
    "/admin/backups/latest":        "admin",
    "/metrics":                     "admin",
    "/api/v1/audit":                "admin",
    "/api/v1/duplicates":           "admin",
    "/enter":                       "secretary admin",
    "/matches/{match_id}/correct":  "secretary admin",
    "/players/new":                 "secretary admin",
    "/players/{player_id}/edit":    "secretary admin",
    "/import":                      "secretary admin",
    "/import/{import_id}":          "secretary admin",
    "/import/preview/{ticket}":     "secretary admin",
    "/transcript":                  "secretary admin",
    "/transcript/{ticket}":         "secretary admin",
    "/events/{event_id}/places":    "secretary admin",
    "/events/{event_id}/stages":    "secretary admin",
    "/events/{event_id}/places/sheet/{ticket}":  "secretary admin",
    "/series/{series_id}/points/sheet/{ticket}": "secretary admin",
    "/events/{event_id}/merge":     "secretary admin",
    "/admin/clubs/{club_id}/merge": "admin",
    "/series/new":                  "secretary admin",
    "/series/{series_id}/edit":     "secretary admin",
    "/publish":                     "editor admin",
    "/api/v1/editions/proof":       "editor admin",
    "/regulations/new":             "admin",
    "/regulations/{regulation_id}/edit": "admin",
    "/players/{player_id}/checkpoints":  "admin",
    "/reconcile":                   "admin",
    "/reconcile/{ticket}":          "admin",
    "/admin":                       "admin",
    "/admin/users":                 "admin",
    "/admin/users/{user_id}":       "admin",
    "/admin/clubs":                 "admin",
    "/admin/duplicates":            "admin",
    "/admin/audit":                 "admin",
}
COMMANDS = {
    "user add":     ("add",               "new --role editor"),
    "user link":    ("add_password_link", "new"),
    "token add":    ("add_token",         "new"),
    "token revoke": ("revoke_token",      "2"),
    "names list":   (None, ""),
    "names forget": ("forget_name",       "1"),
    "undo":         ("undo",              "1 --reason Why"),
    "import":       ("import",            "sheet.csv"),
    "verify":       ("repair",            "--repair"),
    "reconcile":    ("import",            "list.csv --as-of 2025-01-01 --adopt --reason Why"),
    "user list":    (None, ""),
    "token list":   (None, ""),
    "ranking":      (None, ""),
    "export":       (None, "matches --output matches.csv"),
    "calibration":  (None, ""),
    "compare":      (None, ""),
    "check":        (None, "match.mat"),
    "backup":       (None, "backup.gz"),
}
# fmt: on


@pytest.fixture
def federation(lite):
    secretary = lite.user("secretary", lite.post("/clubs", name="Oslo")["id"])
    secretary.match(*secretary.players("Kari Nordmann", "Bjørn Ås", "Kari Nordman")[:2])
    for name in ("NM", "Twin", "Spare"):
        secretary.post("/events", name=name, starts_on="2025-03-01")
        secretary.post("/series", **SERIES, rule={"win": 2})
    for name in ("Bergen", "Spare"):
        lite.post("/clubs", name=name)
    secretary.expect(201, "POST", "/imports", **RESULTS)
    secretary.load("date,winner,loser,length\n2025-02-01,Kari N.,Bjørn Ås,3", player="Kari N.=1")
    file = {"file": short_match_with("53: 13/8 13/10").encode()}
    secretary.expect(200, "PUT", "/matches/3/transcript", **ITS_FILE | {"files": file})
    lite.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    for member in (1, 2):
        secretary.patch(f"/players/{member}", club_id=1)
    lite.patch("/players/3", club_id=1, club_since="2025-01-01")
    opponent = lite.user("player", player_id=2)
    opponent.post("/matches/1/disputes", reason="Why")
    for length in (5, 7, 9):
        opponent.submit(2, 1, length=length, answer="rematch=true")
    once_the_player = lite.user("editor", player_id=1)
    lite.post(f"/submissions/{once_the_player.submit(1, 3)['id']}/reject", 200, reason="Why")
    lite.expect(200, "PATCH", f"/users/{once_the_player.get('/me')['id']}", json={"player_id": None})
    secretary.match(1, 2, "2025-02-02", event_id=1, **{"class": "Mellomklassen"})
    lite.post("/editions", title="One", as_of="2025-03-01", official=False)
    return lite


class User:
    """One user, with a token and a browser. Without a role, a stranger."""

    def __init__(self, federation, role=None, club_id=1):
        self.api, self.browser, self.tickets = Api(federation.http), Visitor(federation), {}
        if role:
            self.api = federation.user(role, club_id, player_id=1 if role == "player" else None)
            user_id = self.api.get("/me")["id"]
            self.browser.as_user(federation, user_id)
            with federation.archive.writing(Actor(user_id, "", Role.ADMIN)) as tx:
                files = {"/import": SHEET, "/transcript": SHORT_MATCH.encode()}
                files |= {"/events": PLACES["files"]["file"][1], "/series": POINTS_SHEET["files"]["file"][1]}
                files |= {"/reconcile": PRINTED["files"]["file"][1]}
                self.tickets = {start: uploads.hold(tx, "file", content) for start, content in files.items()}

    def path(self, template):
        ticket = next((each for start, each in self.tickets.items() if template.startswith(start)), "1")
        return re.sub(
            r"{\w+}",
            "1",
            template.replace("{ticket}", ticket)
            .replace("{day}", "2025-01-01")
            .replace("{opponent_id}", "2")
            .replace("{spare_id}", "3")
            .replace("{rejected_id}", "4")
            .replace("{new_id}", "5")
            .replace("{transcribed_id}", "3"),
        )

    def call(self, route):
        method, template = route.split()
        return self.api.send(method, self.path(template), **ROUTES[route][3])

    def submit(self, form, **more):
        fields = {"csrf": self.browser.csrf()} | FORMS[form][3] | more
        files = fields.pop("files", None)
        return self.browser.http.post(self.path(form), data=fields, files=files, follow_redirects=False)

    def read(self, template):
        if template.startswith(_BY_TOKEN):
            return self.api.send("GET", f"http://testserver{self.path(template)}")
        return self.browser.http.get(self.path(template))


def lasting(federation):
    names = [table.name for table in tables.metadata.sorted_tables if not table.info["passing"]]
    with federation.archive.reading() as tx:
        read = bulk.driver(tx.db).execute
        return {name: read(f"SELECT * FROM {name}").fetchall() for name in names if name != "retries"}


def logged(federation, before):
    """The last action since `before`, or None if nothing has changed. A change without an entry fails."""
    if (after := lasting(federation)) == before:
        return None
    assert len(after["audit"]) > len(before["audit"]), "Other workers would go on showing the old lists."
    return after["audit"][-1][tables.audit.c.keys().index("action")]


def pages(method):
    return {route.path for route in PAGE_ROUTES if method == route.method}


def shapes(paths):
    return {re.sub(r"{\w+}", "{}", path) for path in paths}


def test_the_tables_cover_everything(lite):
    paths = lite.http.get("/openapi.json").json()["paths"]
    writing = {f"{m.upper()} {path.removeprefix('/api/v1')}" for path in paths for m in paths[path] if m != "get"}
    assert shapes(writing) == shapes({*ROUTES, "POST /transcripts/check"})
    assert shapes(pages("POST")) == shapes({*FORMS, "/sign-in", "/sign-out", "/password/{link}"})
    commands = {
        f"{name} {sub}".strip()
        for name, command in get_command(cli).commands.items()
        for sub in getattr(command, "commands", [""])
    }
    assert commands == {*COMMANDS, "serve", "demo", "restore"}


@pytest.mark.parametrize("role", [None, *ROLES])
def test_every_writing_route(federation, role):
    user = User(federation, role)
    for route, (allowed, status, action, _) in ROUTES.items():
        before, response = lasting(federation), user.call(route)
        expected = (status, action) if role in allowed.split() else (403 if role else 401, None)
        assert (response.status_code, logged(federation, before)) == expected, (route, response.text)
        assert response.status_code != 403 or response.json()["code"] == "wrong_role", route


@pytest.mark.parametrize("role", [None, *ROLES])
def test_every_form(federation, role):
    user = User(federation, role)
    for form, (allowed, status, action, _) in FORMS.items():
        before, response = lasting(federation), user.submit(form)
        expected = (status, action) if role in allowed.split() else (403 if role else 303, None)
        assert (response.status_code, logged(federation, before)) == expected, (form, text_of(response))
        assert response.headers.get("location", "").startswith("/sign-in") == (role is None), form
        assert response.status_code != 403 or "may do this" in response.text, form


def test_every_form_waits_for_a_new_sign_in_and_counts_once(federation):
    user = User(federation, "admin")
    user.api.expect(200, "PATCH", f"/users/{user.api.get('/me')['id']}", json={"player_id": 1})
    name = user.api.get("/me")["name"]
    for form, (_, _, action, _) in FORMS.items():
        before = lasting(federation)
        user.browser.http.cookies.clear()
        asked = user.submit(form, form_id="one")
        typed = html.unescape(re.search(r'name="typed" value="([^"]*)"', asked.text)[1])
        assert asked.status_code == 401
        assert dict(json.loads(typed)).keys() == FORMS[form][3].keys() - {"files"} | {"form_id"}
        back = user.browser.post(user.path(form), 409, name=name, password=PASSWORD, typed=typed)
        assert "You are signed in again" in back.text, form
        assert logged(federation, before) is None, form
        user.submit(form, form_id="one")
        assert logged(federation, before) == action, form
        before = lasting(federation)
        assert user.submit(form, form_id="one").status_code == 303, form
        assert logged(federation, before) is None, form


def test_every_form_that_meets_a_busy_database_is_shown_again_with_what_was_typed(federation):
    user = User(federation, "admin")
    user.api.expect(200, "PATCH", f"/users/{user.api.get('/me')['id']}", json={"player_id": 1})
    user.api.submit(1, 2, answer="rematch=true")
    with in_process(federation.archive.settings.database_url, lock_wait_seconds=0.01) as impatient:
        cookies, user.browser = user.browser.http.cookies, Visitor(impatient)
        user.browser.http.cookies = cookies
        with federation.archive.writing(Actor(None, "", Role.ADMIN)):
            answers = {form: user.submit(form) for form in FORMS}
    # These have other fields, or nothing to act on.
    lost, not_shown = [], ("/report", "{new_id}/edit", "points/back", "/reopen", "/login-name")
    for form, answer in answers.items():
        assert answer.status_code == 503, form
        assert "The database is busy" in answer.text, form
        typed = [
            value for name, value in FORMS[form][3].items() if name in ("reason", "name", "winner", "answer", "title")
        ]
        lost += [
            (form, value)
            for value in typed
            if not form.endswith(not_shown) and str(value) not in html.unescape(answer.text)
        ]
    assert lost == []


@pytest.mark.parametrize("role", [None, *ROLES])
def test_everything_that_reads(federation, role):
    user, paths = User(federation, role), federation.http.get("/openapi.json").json()["paths"]
    reading = {path for path in paths if "get" in paths[path]} | pages("GET")
    assert reading >= PRIVATE.keys()
    unanswerable = {"/password/{link}": 404, "/api/v1/matches/{match_id}/transcript": 404, "/api/v1/calculator": 422}
    unanswerable |= {
        "/api/v1/players/{player_id}/merge": 422,
        "/api/v1/editions/proof": 422,
        "/matches/{match_id}/transcript": 404,
        "/api/v1/formula/ranking": 422,
    }
    federation.archive.backups.keep_up()
    before = lasting(federation)
    for template in sorted(reading):
        response = user.read(template)
        if template not in PRIVATE or role in PRIVATE[template].split():
            expected = unanswerable.get(template, 200), False
        else:
            status = 404 if template.endswith(("{submission_id}", "{dispute_id}")) else 403
            expected = (status, False) if role else (401, False) if template.startswith(_BY_TOKEN) else (200, True)
        is_sent_to_sign_in = response.url.path == "/sign-in" != template
        assert (response.status_code, is_sent_to_sign_in) == expected, template
        is_kept = response.headers["cache-control"] != "no-store"
        assert not (role and is_kept and template in PRIVATE), template
        is_open = template.startswith(("/api/", "/feed")) and template not in PRIVATE
        assert response.headers.get("access-control-allow-origin") == ("*" if is_open else None), template
        assert ("frame-ancestors" in response.headers["content-security-policy"]) != template.startswith("/embed/")
    assert lasting(federation) == before


def test_every_command(federation, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NBF_DATABASE_URL", federation.archive.settings.database_url)
    (tmp_path / "sheet.csv").write_bytes(SHEET)
    (tmp_path / "list.csv").write_bytes(PRINTED["files"]["file"][1])
    (tmp_path / "match.mat").write_text(SHORT_MATCH, "utf-8")
    for command, (action, arguments) in COMMANDS.items():
        before, result = lasting(federation), CliRunner().invoke(cli, f"{command} {arguments}")
        assert result.exit_code == 0, (command, result.output)
        assert logged(federation, before) == action, (command, result.output)


def test_setting_a_password_is_logged_and_signing_in_and_out_changes_nothing_lasting(lite):
    visitor, link = Visitor(lite), lite.post("/users/1/password-link")["url"]
    for form, fields, action in (
        (link, {"password": PASSWORD, "repeat": PASSWORD}, "set_password"),
        ("/sign-out", {}, None),
        ("/sign-in", {"name": "chief", "password": PASSWORD}, None),
    ):
        before = lasting(lite)
        visitor.post(form, 303, **fields)
        assert logged(lite, before) == action


def test_a_wrong_token_is_no_user(federation):
    user = User(federation)
    user.api.token = "nbf_wrong"
    assert {user.call(route).json()["code"] for route in ROUTES} == {"invalid_token"}


@pytest.mark.parametrize("club_id", [2, None])
def test_a_secretary_changes_only_what_their_own_club_reported(federation, club_id):
    other = User(federation, "secretary", club_id)
    before = lasting(federation)
    for table, send in ((ROUTES, other.call), (FORMS, other.submit)):
        for name in (name for name, row in table.items() if "secretary" in row[0] and "_id}" in name):
            response = send(name)
            expected = (404, "You have no") if re.search("submissions|disputes", name) else (403, "(your|own) club")
            assert response.status_code == expected[0], name
            assert re.search(expected[1], response.text, re.I), name
    for page in ("/matches/1/correct", "/import/1", "/api/v1/imports/1"):
        assert other.read(page).status_code == 403
    assert other.api.get("/imports")["items"] == []
    assert lasting(federation) == before
    own = other.api.match(1, 2)["id"]
    assert federation.user("secretary").delete(f"/matches/{own}", 403)["code"] == "wrong_club"
    assert other.api.delete(f"/matches/{own}")["voided"]


def test_only_an_admin_sets_an_opening_balance(federation):
    secretary, opening = federation.user("secretary", 1), {"rating": 1900, "matches": 10, "date": "2025-01-01"}
    assert secretary.post("/players", 403, name="Strong", opening=opening)["code"] == "wrong_role"
    secretary.patch("/players/1", 403, opening=opening)
    secretary.load("name,rating,matches,date\nStrong,1900,10,2025-01-01\n", 403)


def test_a_secretary_corrects_a_member_whom_someone_else_added(lite):
    secretary = lite.user("secretary", lite.post("/clubs", name="Oslo")["id"])
    (member,), (guest,) = lite.players("Anne", club_id=1), lite.players("Brit")
    assert secretary.patch(f"/players/{member}", name="Anne Li")["name"] == "Anne Li"
    assert secretary.patch(f"/players/{guest}", 403, name="Brit Li")["code"] == "wrong_club"


def test_only_an_admin_undoes_an_import_of_opening_balances(lite):
    lite.post("/clubs", name="Oslo")
    lite.user("admin", 1).load("name,rating,matches,date\nStrong,1900,10,2025-01-01\n")
    assert lite.user("secretary", 1).delete("/imports/1", 403)["code"] == "wrong_role"
    assert lite.standings() == {"Strong": (1900, 10)}
