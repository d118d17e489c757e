"""A request that succeeds for every route, form and command, with who may send it and what it logs."""

import re
from dataclasses import asdict

import pytest

from app.db import bulk, tables
from app.rating.regulation import Regulation
from app.services.core.actors import Actor, Role
from app.services.core.versions import version_of
from app.services.imports import uploads
from tests.support.client import YESTERDAY, Api
from tests.support.clock import TODAY
from tests.support.match_files import SHORT_MATCH, short_match_with
from tests.support.site import PASSWORD, Visitor

BY_TOKEN = ("/api/", "/metrics")
ROLES = ["player", "secretary", "editor", "admin"]
ANY_USER = "player secretary editor admin"
ADDRESS = {"address": "kari@example.org"}
WHY = {"reason": "Why"}
WHY_IN_QUERY = {"params": {"reason": "Why"}}
SHEET = "date,winner,loser,length\n2025-04-01,Kari Nordmann,Bjørn Ås,5".encode()
RESULTS = {"files": {"file": ("a.csv", SHEET)}}
TRANSCRIPT = {"files": {"file": ("a.mat", SHORT_MATCH.encode())}}
MATCH = {"played_on": "2025-03-02", "winner": "Kari Nordmann", "loser": "Bjørn Ås", "length": 3}
MOVED = MATCH | WHY | {"played_on": "2025-03-04"}
OLDER = MATCH | {"played_on": "2025-01-20"}
EVENT = {"name": "Cup", "starts_on": "2025-03-01"}
EDITION = {"title": "Two", "as_of": "2025-06-30"}
TEAMS = {"teams": [{"name": "Øst", "players": [1]}, {"name": "Vest", "players": [2]}]}
MORE_POINTS = {"points_per_fixture": 3}
TYPED_TEAMS = {"name-1": "Øst", "players-1": "Kari Nordmann", "name-2": "Vest", "players-2": "Bjørn Ås"} | MORE_POINTS
FIXTURE = {"home": 1, "away": 2, "round": 1}
FIXTURE_MATCH = {"played_on": "2025-05-01", "length": 13, "home-1": 1, "away-1": 2, "won-1": "home"}
STAND_IN = {"team_id": 1, "player": "Kari Nordman"}
PLACINGS = {"placings": [{"place": 1, "player": 2}]}
STAGES = {"stages": [{"form": "table"}]}
WITHDRAWN = {"json": {"withdrawn": True}}
SEEDED = {"stages": [{"form": "knockout", "seeded": True}]}
TAP = {"pairing_id": 1, "winner": "Bjørn Ås"}
PLACES = {"files": {"file": ("a.csv", b"place,name\n1,Kari Nordmann")}}
SECOND = WHY | {"duplicate_id": 2}
SERIES = {"name": "Year", "since": "2025-01-01", "until": "2025-12-31", "club_id": 1}
DATED = WHY | {"date": "2025-03-01"}
POINTS = DATED | {"player": "Bjørn Ås", "points": 1}
POINTS_SHEET = {"files": {"file": ("a.csv", b"name,points\nKari Nordmann,2")}}
OWN_MATCH = MATCH | {"played_on": str(YESTERDAY)}
REPORT = {"opponent": "Bjørn Ås", "result": "won"}
LATER = {"params": {"played_on": "2025-05-01"}}
ITS_FILE = {"params": {"accept": "transcript_differs"}, "files": {"file": short_match_with("43: 13/9 13/10").encode()}}
TWO = {"player_id": 1, "other_id": 2}
PAIR = {"player_id": 1, "duplicate_id": 3}
ONE_PERSON = {"params": {"accept": "same_matches"}, "json": WHY | {"duplicate_id": 3}}
EVERYONE = EDITION | {"official": False}
USER = {"name": "new", "role": "admin"}
FIGURES = {"since": "2025-01-01", "scale": "800"}
ADOPTED = WHY | {"as_of": "2025-01-01", "adopt": True}
RULES = FIGURES | WHY
CHECKPOINT = DATED | {"rating": 1600, "matches": 5}
_ALL_FIGURES = {name: str(figure) for name, figure in asdict(Regulation(k_floor=6)).items()}
FIRST_RULES = _ALL_FIGURES | WHY | {"shown": version_of(_ALL_FIGURES)}
PRINTED = {"files": {"file": ("a.csv", b"name,rating\nKari Nordmann,1510")}}

# In an order in which each succeeds. Every id in a path is 1, or 3 for a spare thing, and a secretary of the same
# club made that thing. The player is number 1, and has three reports from number 2 to settle.
# Two events are today's: one is drawn, with a pairing of players 2 and 3, and one is ready for its draw.
# Each has: who may, the status that they get, the entry in the audit log, and what is sent.
# fmt: off
ROUTES = {
    "PUT /me/email":                       (ANY_USER,          200, "give_address", {"json": ADDRESS}),
    "PATCH /me/email":                     (ANY_USER,          200, "choose_notices", {"json": {"notices": False}}),
    "DELETE /me/sign-ins/{sign_in_id}":    (ANY_USER,          200, "end_sign_in", {}),
    "PUT /events/{ready_id}/sign-up":      ("player",          200, "sign_up",   {}),
    "DELETE /events/{ready_id}/sign-up":   ("player",          200, "cancel_sign_up", {}),
    "PUT /events/{ready_id}/entrants":     ("secretary admin", 200, "list_entrants", {"json": {"players": [1, 2, 3]}}),
    "POST /events/{ready_id}/draw":        ("secretary admin", 201, "draw",      {}),
    "POST /events/{ready_id}/swaps":       ("secretary admin", 200, "swap",      {"json": {"players": [1, 2]}}),
    "DELETE /events/{ready_id}/draw":      ("secretary admin", 200, "take_back_draw", WHY_IN_QUERY),
    "PUT /pairings/{pairing_id}/result":   ("secretary admin", 200, "record",    {"json": {"winner": 2}}),
    "PUT /events/{league_id}/teams":       ("secretary admin", 200, "set_teams", {"json": TEAMS | MORE_POINTS}),
    "POST /events/{league_id}/schedule":   ("secretary admin", 201, "draw_schedule", {"json": {}}),
    "DELETE /events/{league_id}/schedule": ("secretary admin", 200, "take_back_schedule", WHY_IN_QUERY),
    "POST /events/{ready_id}/copy":        ("secretary admin", 201, "declare_stages", {"json": {}}),
    "POST /submissions":                   ("player",          201, "submit",    {"json": OWN_MATCH}),
    "PATCH /submissions/{new_id}":         ("player",          200, "correct",   {"json": {"length": 11}}),
    "DELETE /submissions/{new_id}":        ("player",          200, "withdraw",  {}),
    "POST /submissions/{submission_id}/confirm": ("player secretary admin", 200, "confirm", {}),
    "POST /submissions/{spare_id}/reject": ("player secretary admin", 200, "reject", {"json": WHY}),
    "POST /submissions/{rejected_id}/read": ("player",         200, "read_rejection", {}),
    "POST /matches/{match_id}/disputes":   ("player",          201, "dispute",   {"json": WHY}),
    "POST /disputes/{dispute_id}/answer":  ("secretary admin", 200, "answer",    {"json": {"answer": "No"}}),
    "POST /notices/{notice_id}/read":      ("player",          200, "read_notices", {}),
    "POST /events/{event_id}/findings/accept": ("secretary admin", 200, "accept_findings", {}),
    "POST /events/{event_id}/exceptions":  ("secretary admin", 200, "grant_exception", {"json": {"player_id": 1}}),
    "DELETE /events/{event_id}/exceptions/{player_id}": ("secretary admin", 200, "remove_exception", {}),
    "POST /players/{opponent_id}/invitation":   ("secretary admin", 201, "invite",    {}),
    "PATCH /players/{opponent_id}/invitation":  ("secretary admin", 200, "correct",   {"json": {"name": "Bjørn"}}),
    "DELETE /players/{opponent_id}/invitation": ("secretary admin", 200, "end_login", {}),
    "POST /clubs":                         ("admin",           201, "add",       {"json": {"name": "Tromsø"}}),
    "PATCH /clubs/{club_id}":              ("admin",           200, "correct",   {"json": {"name": "Oslo BK"}}),
    "PATCH /federation":                   ("admin",           200, "correct",   {"json": {"name": "NBgF"}}),
    "POST /players":                       ("secretary admin", 201, "add",       {"json": {"name": "A guest"}}),
    "PATCH /players/{player_id}":          ("secretary admin", 200, "correct",   {"json": {"member_number": "1"}}),
    "DELETE /players/{spare_id}/transfers/{day}": ("admin",    200, "correct",   WHY_IN_QUERY),
    "POST /events":                        ("secretary editor admin", 201, "add",       {"json": EVENT}),
    "PATCH /events/{event_id}":            ("secretary admin", 200, "correct",   {"json": EVENT}),
    "PUT /events/{event_id}/placings":     ("secretary admin", 200, "enter_places", {"json": PLACINGS}),
    "POST /events/{event_id}/placings/sheet": ("secretary admin", 200, "enter_places", PLACES),
    "PUT /events/{event_id}/stages":       ("secretary admin", 200, "declare_stages", {"json": STAGES}),
    "PUT /events/{event_id}/entrants":     ("secretary admin", 200, "list_entrants", {"json": {"players": [1]}}),
    "PATCH /events/{event_id}/entrants/{player_id}": ("secretary admin", 200, "withdraw_entrant", WITHDRAWN),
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
    "POST /players/{player_id}/merge":     ("admin",           200, "merge",     ONE_PERSON),
    "POST /players/{player_id}/anonymise": ("admin",           200, "anonymise", {"json": WHY}),
    "POST /backups":                       ("admin", 201, "back_up",           {}),
    "POST /users":                         ("admin", 201, "add",               {"json": USER}),
    "PATCH /users/{user_id}":              ("admin", 200, "correct",           {"json": {"club_id": 1}}),
    "POST /users/{user_id}/password-link": ("admin", 201, "add_password_link", {}),
    "POST /users/{user_id}/tokens":        ("admin", 201, "add_token",         {}),
    "DELETE /tokens/{token_id}":           ("admin", 200, "revoke_token",      {}),
}
FORMS = {
    "/account/address":                (ANY_USER,          303, "give_address", ADDRESS | {"password": PASSWORD}),
    "/account/notices":                (ANY_USER,          303, "choose_notices", {}),
    "/account/address/remove":         (ANY_USER,          303, "remove_address", {}),
    "/account/sign-ins/{sign_in_id}/end": (ANY_USER,       303, "end_sign_in", {}),
    "/account/sign-ins/end":           (ANY_USER,          303, "end_sign_in", {}),
    "/events/{ready_id}/sign-up":      ("player",          303, "sign_up",   {}),
    "/events/tonight":                 ("secretary admin", 303, "add",       {}),
    "/events/{ready_id}/run/setup":    ("secretary admin", 303, "list_entrants", {"came": 3}),
    "/events/{ready_id}/run/draw":     ("secretary admin", 303, "draw",      {}),
    "/events/{ready_id}/run/swap":     ("secretary admin", 303, "swap",      {"one": 1, "other": 2}),
    "/events/{ready_id}/run/take-back": ("secretary admin", 303, "take_back_draw", WHY | {"seen": 5}),
    "/events/{ready_id}/run/withdraw": ("secretary admin", 303, "withdraw_entrant", {"player_id": 2}),
    "/events/{drawn_id}/run/results/{pairing_id}":     ("secretary admin", 303, "record",  TAP),
    "/events/{drawn_id}/run/other-winner/{tapped_id}": ("secretary admin", 303, "correct", {"winner_id": 3}),
    "/events/{league_id}/teams":       ("secretary admin", 303, "set_teams", TYPED_TEAMS),
    "/events/{league_id}/schedule":    ("secretary admin", 303, "draw_schedule", {}),
    "/events/{league_id}/schedule/take-back": ("secretary admin", 303, "take_back_schedule", WHY),
    "/events/{league_id}/fixture":     ("secretary admin", 303, "record",    FIXTURE | FIXTURE_MATCH),
    "/events/{league_id}/fixture/stand-in": ("secretary admin", 303, "set_teams", FIXTURE | STAND_IN),
    "/events/{league_id}/fixture/round": ("secretary admin", 303, "correct", FIXTURE | WHY | {"new_round": 2}),
    "/inbox/notices":                  ("player",          303, "read_notices", {"notice": 1}),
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
    "/admin/federation":               ("admin",           303, "correct",   {"name": "NBgF"}),
    "/players/new":                    ("secretary admin", 303, "add",       {"name": "A guest"}),
    "/players/{player_id}/edit":       ("secretary admin", 303, "correct",   {"name": "Kari Nordmann", "club_id": 1}),
    "/players/{spare_id}/transfers/back": ("admin",        303, "correct",   WHY | {"day": "2025-01-01"}),
    "/events":                         ("secretary editor admin", 303, "add",       EVENT),
    "/events/{event_id}":              ("secretary admin", 303, "correct",   EVENT),
    "/events/{event_id}/places":       ("secretary admin", 303, "enter_places", {"place-1": 1, "player-1": "Bjørn Ås"}),
    "/events/{event_id}/places/sheet": ("secretary admin", 303, None,        PLACES),
    "/events/{event_id}/places/sheet/{ticket}": ("secretary admin", 303, "enter_places", {}),
    "/events/{event_id}/stages":       ("secretary admin", 303, "declare_stages", {"ready": "table"}),
    "/events/{event_id}/entrants":     ("secretary admin", 303, "list_entrants", {"names": "Bjørn Ås"}),
    "/events/{event_id}/withdrawals":  ("secretary admin", 303, "withdraw_entrant", {"player_id": 2}),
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
    "/admin/backups":                  ("admin", 303, "back_up",           {}),
    "/admin/users":                    ("admin", 200, "add_password_link", USER),
    "/admin/users/{user_id}":          ("admin", 303, "correct",           {"role": "admin", "club_id": 1}),
    "/admin/users/{user_id}/link":     ("admin", 200, "add_password_link", {}),
    "/admin/users/{user_id}/token":    ("admin", 200, "add_token",         {}),
    "/admin/hand-over/admins":         ("admin", 200, "add_password_link", {"name": "next"}),
    "/admin/hand-over/users/{user_id}/link":        ("admin", 200, "add_password_link", {}),
    "/admin/hand-over/tokens/{opponent_id}/revoke": ("admin", 303, "revoke_token",      {}),
    "/admin/hand-over/users/{opponent_id}/end":     ("admin", 303, "correct",           {}),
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
    "/api/v1/me/data":              ANY_USER,
    "/api/v1/me/email":             ANY_USER,
    "/api/v1/me/sign-ins":          ANY_USER,
    "/me/data":                     ANY_USER,
    "/account":                     ANY_USER,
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
    "/api/v1/events/{event_id}/unpaid":      "secretary admin",
    "/api/v1/events/{event_id}/sign-ups":    "secretary admin",
    "/api/v1/backups":              "admin",
    "/api/v1/backups/latest":       "admin",
    "/admin/backups":               "admin",
    "/admin/backups/latest":        "admin",
    "/api/v1/doctor":               "admin",
    "/admin/doctor":                "admin",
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
    "/events/{event_id}/teams":     "secretary admin",
    "/events/{event_id}/fixture":   "secretary admin",
    "/events/{event_id}/run":       "secretary admin",
    "/events/{event_id}/run/setup": "secretary admin",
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
    "/admin/federation":            "admin",
    "/admin/hand-over":             "admin",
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
    "doctor":       (None, ""),
}
# fmt: on


@pytest.fixture
def federation(lite):
    """An admin's client of an archive that has a thing for every id in the tables above."""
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
    secretary.delete(f"/matches/{secretary.match(1, 2, '2025-01-05')['id']}")  # It leaves a notice for each player.
    lite.expect(200, "PATCH", f"/users/{once_the_player.get('/me')['id']}", json={"player_id": None})
    secretary.match(1, 2, "2025-02-02", event_id=1, **{"class": "Mellomklassen"})
    for name, entrants in (("Drawn", [2, 3]), ("Ready", [1, 2])):
        event = secretary.post("/events", name=name, starts_on=str(TODAY))["id"]
        secretary.expect(200, "PUT", f"/events/{event}/stages", json=SEEDED)
        secretary.expect(200, "PUT", f"/events/{event}/entrants", json={"players": entrants})
    secretary.post("/events/4/draw")
    league = secretary.post("/events", name="League", starts_on="2025-05-01")["id"]
    secretary.expect(200, "PUT", f"/events/{league}/teams", json=TEAMS)
    lite.post("/editions", title="One", as_of="2025-03-01", official=False)
    mail = {"smtp_url": "smtp://127.0.0.1", "mail_from": "rating@example.org"}  # Too late to start the sending.
    lite.archive.settings = lite.archive.settings.model_copy(update=mail)
    return lite


class User:
    """One user, with a token and a browser. Without a role, a stranger."""

    def __init__(self, federation, role=None, club_id=1):
        self.api, self.browser, self.tickets = Api(federation.http), Visitor(federation), {}
        if role:
            self.api = federation.user(role, club_id, player_id=1 if role == "player" else None)
            user_id = self.api.get("/me")["id"]
            self.browser.as_user(federation, user_id)
            Visitor(federation).post("/sign-in", 303, name=self.api.get("/me")["name"], password=PASSWORD)
            with federation.archive.writing(Actor(user_id, "", Role.ADMIN)) as tx:
                files = {"/import": SHEET, "/transcript": SHORT_MATCH.encode()}
                files |= {"/events": PLACES["files"]["file"][1], "/series": POINTS_SHEET["files"]["file"][1]}
                files |= {"/reconcile": PRINTED["files"]["file"][1]}
                self.tickets = {start: uploads.hold(tx, "file", content) for start, content in files.items()}

    def path(self, template):
        """Fill in a template's ids and tickets."""
        ticket = next((each for start, each in self.tickets.items() if template.startswith(start)), "1")
        values = {"ticket": ticket, "day": "2025-01-01", "opponent_id": "2", "spare_id": "3", "transcribed_id": "3"}
        values |= {"rejected_id": "4", "new_id": "5", "sign_in_id": "2"}
        values |= {"drawn_id": "4", "ready_id": "5", "tapped_id": "6", "league_id": "6"}
        return re.sub(r"{(\w+)}", lambda name: values.get(name[1], "1"), template)

    def call(self, route):
        """Send the request that `ROUTES` has for a route."""
        method, template = route.split()
        return self.api.send(method, self.path(template), **ROUTES[route][3])

    def submit(self, form, **more):
        """Send the fields that `FORMS` has for a form, and any more."""
        fields = {"csrf": self.browser.csrf()} | FORMS[form][3] | more
        files = fields.pop("files", None)
        return self.browser.http.post(self.path(form), data=fields, files=files, follow_redirects=False)

    def read(self, template):
        """Open an address, with the token or in the browser as it requires."""
        if template.startswith(BY_TOKEN):
            return self.api.send("GET", f"http://testserver{self.path(template)}")
        return self.browser.http.get(self.path(template))


def lasting(federation):
    """Return the rows of every table that a change must log, by table."""
    names = [table.name for table in tables.metadata.sorted_tables if not table.info["passing"]]
    with federation.archive.reading() as tx:
        read = bulk.driver_connection(tx.db).execute
        return {name: read(f"SELECT * FROM {name}").fetchall() for name in names if name != "retries"}


def logged(federation, before):
    """Return the last action since `before`, or None if nothing has changed. A change without an entry fails."""
    after = lasting(federation)
    if after == before:
        return None
    assert len(after["audit"]) > len(before["audit"]), "Other workers would go on showing the old lists."
    return after["audit"][-1][tables.audit.c.keys().index("action")]
