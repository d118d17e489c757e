"""How often the service asks in a club's ordinary season, in which no match is sent twice by mistake."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random
from typing import Any

from benchmarks import archives
from benchmarks.measuring import Line
from tests.support import match_files
from tests.support.client import Api, choices, in_process

WEEKS = 39
MATCHES_A_WEEK = 18
MEMBERS = 12
_NAMES = archives.names(MEMBERS)
Match = dict[str, Any]
Evening = list[Match]


def season(*, has_scores: bool) -> list[Evening]:
    """Return weekly evenings of matches to 5 between random members, which end last week."""
    dice = Random(1)
    evenings = []
    for weeks_ago in range(WEEKS, 0, -1):
        evening = []
        for _ in range(MATCHES_A_WEEK):
            winner, loser = dice.sample(_NAMES, 2)
            match = {
                "played_on": str(date.today() - timedelta(weeks=weeks_ago)),
                "winner": winner,
                "loser": loser,
                "length": 5,
            }
            score = {"winner_score": 5, "loser_score": dice.randrange(5)}
            evening.append(match | score if has_scores else match)
        evenings.append(evening)
    return evenings


@dataclass
class Club:
    """A club's users, and a count of their requests and of those that were asked about."""

    secretary: Api
    members: dict[str, Api]
    requests: int = 0
    asked: int = 0

    def post(self, user: Api, path: str, **content: Any) -> Any:
        """Send a request, and if it is asked about, send it again with the answer that it is another match."""
        self.requests += 1
        response = user.send("POST", path, **content)
        if response.status_code == 409:
            self.asked += 1
            answers = [choices(question)[-1] for question in response.json()["questions"]]
            separator = "&" if "?" in path else "?"
            response = user.send("POST", f"{path}{separator}{'&'.join(answers)}", **content)
        response.raise_for_status()
        return response.json()


def _typed(club: Club, evenings: list[Evening]) -> None:
    """Post each match of the last evening by itself."""
    for match in evenings[-1]:
        club.post(club.secretary, "/matches", json=match)


def _posted_with_keys(club: Club, evenings: list[Evening]) -> None:
    """Post each match of the last evening with an Idempotency-Key of its own."""
    for match in evenings[-1]:
        club.post(club.secretary, "/matches", json=match, headers={"Idempotency-Key": str(club.requests)})


def _batch_of_the_evening(club: Club, evenings: list[Evening]) -> None:
    """Post the last evening as one batch."""
    club.post(club.secretary, "/matches/batch", json={"matches": evenings[-1]})


def _whole_list_with_ids(club: Club, evenings: list[Evening]) -> None:
    """Post all evenings so far as one batch, in which each match has an id that lasts."""
    matches = [match for evening in evenings for match in evening]
    sent = [match | {"external_id": str(number)} for number, match in enumerate(matches)]
    club.post(club.secretary, "/matches/batch", json={"matches": sent})


def _growing_sheet(club: Club, evenings: list[Evening]) -> None:
    """Import all the evenings as one sheet."""
    rows = [list(evenings[0][0]), *(list(match.values()) for evening in evenings for match in evening)]
    content = "".join(",".join(map(str, row)) + "\n" for row in rows)
    club.post(club.secretary, "/imports", files={"file": ("results.csv", content)})


def _sheet_of_the_evening(club: Club, evenings: list[Evening]) -> None:
    """Import the last evening as a sheet."""
    _growing_sheet(club, evenings[-1:])


def _reported_and_confirmed(club: Club, evenings: list[Evening]) -> None:
    """Have each match of the last evening reported by its winner, and confirmed by its loser."""
    for match in evenings[-1]:
        report = club.post(club.members[match["winner"]], "/submissions", json=match)
        club.post(club.members[match["loser"]], f"/submissions/{report['id']}/confirm")


def _transcripts(club: Club, evenings: list[Evening]) -> None:
    """Upload a transcript of each match of the last evening. It is played at random, so it has a score of its own."""
    for match in evenings[-1]:
        games, score = match_files.random_match(Random(club.requests), match["length"])
        sides = [match["winner"], match["loser"]]
        left, right = sides if score[0] > score[1] else reversed(sides)
        path = f"/transcripts?played_on={match['played_on']}&left={left}&right={right}"
        club.post(club.secretary, path, files={"file": ("match.mat", match_files.written(match["length"], games))})


Way = Callable[[Club, list[Evening]], None]
"""Sends the last of the evenings so far."""
_WAYS: list[tuple[str, Way, bool]] = [
    ("Typed or posted, with no score", _typed, False),
    ("Typed or posted, with the score", _typed, True),
    ("Posted, each with an Idempotency-Key", _posted_with_keys, False),
    ("A batch of each evening", _batch_of_the_evening, False),
    ("A program's whole list each week", _whole_list_with_ids, False),
    ("A sheet of each evening", _sheet_of_the_evening, False),
    ("A sheet that grows each week", _growing_sheet, False),
    ("Reported by the winner and confirmed by the loser", _reported_and_confirmed, True),
    ("Transcripts", _transcripts, True),
]


def _club_in(admin: Api) -> Club:
    """Add a club whose members may report their matches, and return it with its users."""
    admin.load("name,club\n" + "".join(f"{name},Oslo\n" for name in _NAMES))
    admin.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    members = {each["name"]: admin.user("player", player_id=each["id"]) for each in admin.everything("/players")}
    return Club(admin.user("secretary", 1), members)


def in_a_season(new_database: Callable[[], str]) -> Iterator[Line]:
    """Send a season's matches in each way, and count the requests that the service asks about."""
    for name, way, has_scores in _WAYS:
        evenings = season(has_scores=has_scores)
        with in_process(archives.migrated(new_database()), report_days=365) as admin:
            club = _club_in(admin)
            for week in range(1, WEEKS + 1):
                way(club, evenings[:week])
            if len(admin.everything("/matches")) != WEEKS * MATCHES_A_WEEK:
                raise RuntimeError(f"{name}: the archive does not hold each match once.")
        yield Line(f"{name}: requests that are asked about, against all", club.asked, club.requests, "")
