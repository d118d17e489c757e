"""A sender, an officer and two players tell of the same few matches, and change their minds, in a random order.

Each answers a question truthfully: it is the same match, and someone else's correction is right. Beside the archive
stands what should be stored, worked out from the table "A sender's versions" in docs/questions.md.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from tests.support.client import choices


class Account(NamedTuple):
    """What someone says of a match. It has two fields, and the winner and the score are one of them."""

    result: tuple[int, int]
    """The winner, and the loser's points."""
    rated: bool


@dataclass
class RealMatch:
    day: str
    players: tuple[int, int]
    id: int | None = None
    stored: Account | None = None
    last_sent: Account | None = None
    reports: dict[int, tuple[int, Account]] = field(default_factory=dict)
    """Each player's waiting report, with its id."""

    def as_sent(self, account):
        winner, points = account.result
        sides = {"winner": winner, "loser": sum(self.players) - winner, "winner_score": 7, "loser_score": points}
        return {"played_on": self.day, "length": 7, "rated": account.rated} | sides


class Contest:
    def __init__(self, api, club_id, names, days, dice):
        """`names` are the two players' by id. The `days` lie more than a day apart."""
        api.expect(200, "PATCH", f"/clubs/{club_id}", json={"self_reporting": True})
        self.api, self.names, self.dice = api, names, dice
        self.sender, self.officer = api.user("secretary", club_id), api.user("secretary", club_id)
        self.players = {player_id: api.user("player", player_id=player_id) for player_id in names}
        self.matches = [RealMatch(day, tuple(names)) for day in days]
        self.send_list = dice.choice([self._send_as_a_batch, self._send_as_a_sheet])
        self.seen = set()

    def play(self, moves):
        for _ in range(moves):
            move = self.dice.choice(
                [self.send, self.send, self.type_or_correct, self.report, self.report, self.confirm]
            )
            move(self.dice.choice(self.matches))
            self.each_match_is_stored_once_as_it_should_be()
        for match in self.matches:
            self.confirm(match)
            self.send(match)
        self.each_match_is_stored_once_as_it_should_be()

    def each_match_is_stored_once_as_it_should_be(self):
        found = self.api.everything("/matches", player_id=min(self.names))
        stored = sorted((x["played_on"], (x["winner"]["id"], x["loser_score"]), x["rated"]) for x in found)
        assert stored == [(match.day, *match.stored) for match in self.matches if match.stored]
        for match in self.matches:
            match.id = next((each["id"] for each in found if each["played_on"] == match.day), None)

    def _some_account(self):
        return Account((self.dice.choice(list(self.names)), self.dice.randrange(7)), rated=True)

    def _edited(self, account):
        if self.dice.random() < 0.3:
            return account._replace(rated=not account.rated)
        return account._replace(result=self._some_account().result)

    def _until_answered(self, user, path, *wanted, answers=(), **request):
        """Send a request, and answer each question with its first choice that is wanted. Return the last response."""
        answers = list(answers)
        for _ in range(3):
            response = user.send("POST", f"{path}?{'&'.join(answers)}", **request)
            if response.status_code != 409:
                assert response.status_code in (200, 201), response.text
                return response
            offered = [each for question in response.json()["questions"] for each in choices(question)]
            new = [each for each in offered if each.startswith(wanted) and each not in answers]
            if not new:
                return response
            answers.append(new[0])
        raise AssertionError(f"It goes on asking: {response.text}")

    def send(self, match):
        """The sender adds or edits one match, and sends its whole list."""
        if match.last_sent is None:
            self.seen.update(["the sender meets a stored match"] if match.stored else [])
            match.last_sent = match.stored = match.stored or self._some_account()
        else:
            new = self._edited(match.last_sent)
            for name in Account._fields:
                was_sent, is_sent, is_stored = (getattr(each, name) for each in (match.last_sent, new, match.stored))
                if is_sent != was_sent == is_stored:
                    match.stored = match.stored._replace(**{name: is_sent})
                    self.seen.add("the sender's edit is taken")
                elif is_sent not in (was_sent, is_stored):
                    self.seen.add("the officer's correction stays")
            match.last_sent = new
        rows = [each.as_sent(each.last_sent) | {"external_id": each.day} for each in self.matches if each.last_sent]
        assert self.send_list(rows).status_code == 201

    def _send_as_a_batch(self, rows):
        wanted = "same_as", "on_conflict=keep"
        body = {"matches": rows}
        return self._until_answered(self.sender, "/matches/batch", *wanted, answers=["on_edit=correct"], json=body)

    def _send_as_a_sheet(self, rows):
        lines = [row | {side: self.names[row[side]] for side in ("winner", "loser")} for row in rows]
        sheet = "\n".join(",".join(map(str, line)) for line in [rows[0], *(each.values() for each in lines)])
        wanted, files = ("same_as", "on_conflict=keep"), {"file": ("sheet.csv", sheet)}
        return self._until_answered(self.sender, "/imports", *wanted, answers=["on_edit=correct"], files=files)

    def type_or_correct(self, match):
        if match.stored and self.dice.random() < 0.7:
            match.stored = self._edited(match.stored)
            self.officer.patch(f"/matches/{match.id}", **match.as_sent(match.stored))
            return
        self.seen.update(["the officer meets a stored match"] if match.stored else [])
        match.stored = match.stored or self._some_account()
        assert self._until_answered(self.officer, "/matches", "same_as", json=match.as_sent(match.stored)).is_success

    def report(self, match):
        """A player reports the match, also for a second time, or edits the report."""
        player, account = self.dice.choice(list(self.players)), self._some_account()
        user, sent = self.players[player], match.as_sent(account)
        if player in match.reports and self.dice.random() < 0.5:
            response = user.send("PATCH", f"/submissions/{match.reports[player][0]}", json=sent)
            assert response.status_code == 200, response.text
        else:
            own = [f"same_as={match.reports[player][0]}"] if player in match.reports else ["same_as"]
            response = self._until_answered(user, "/submissions", *own, json=sent)
        if response.status_code == 409:  # The player is shown the stored match, and leaves it at that.
            assert match.id in [each.get("match_id") for each in response.json()["questions"]]
            return
        if player in match.reports:
            assert response.json()["id"] == match.reports[player][0]
            self.seen.add("a report is mended")
        match.reports[player] = response.json()["id"], account

    def confirm(self, match):
        """The officer confirms one waiting report, and then any other."""
        reports = self.dice.sample(list(match.reports.values()), len(match.reports))
        self.seen.update(["a report meets a stored match"] if reports and match.stored else [])
        self.seen.update(["two reports are one match"] if len(reports) == 2 else [])
        for report_id, account in reports:
            assert self._until_answered(self.officer, f"/submissions/{report_id}/confirm", "same_as").is_success
            match.stored = match.stored or account
        match.reports.clear()
