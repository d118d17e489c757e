"""A team league for tests, and a count of its table that shares no code with the service."""

from tests.support.client import codes

COLUMNS = ("rank", "team", "fixtures", "points", "matches_won", "matches_lost")


def count_table(squads, results, size=3, points=2):
    """Return a league's table as a set of rows. `results` are (round or day, winner, loser) in the order played."""
    team_of = {player: team for team, squad in squads.items() for player in squad}
    winners_by_fixture = {}
    for when, winner, loser in results:
        teams = team_of.get(winner), team_of.get(loser)
        if None not in teams and teams[0] != teams[1]:
            winners_by_fixture.setdefault((when, *sorted(teams)), []).append(teams[0])
    figures = {}
    for team in squads:
        own = [winners[:size] for (_, *teams), winners in winners_by_fixture.items() if team in teams]
        scores = [(winners.count(team), len(winners) - winners.count(team)) for winners in own]
        figures[team] = (
            len([score for score in scores if max(score) > size / 2]),
            points * len([won for won, _ in scores if won > size / 2]),
            sum(won for won, _ in scores),
            sum(lost for _, lost in scores),
        )
    return {
        (1 + len([other for other in figures.values() if other[1:3] > own[1:3]]), team, *own)
        for team, own in figures.items()
    }


def table_of(api, event_id):
    """Return the table that the service gives, as rows like those of `count_table`."""
    return [tuple(row[name] for name in COLUMNS) for row in api.everything(f"/events/{event_id}/team-table")]


class League:
    """An event of March 2025 whose teams have three players each. The first team's are 1 to 3, and so on."""

    def __init__(self, api, teams=("Nord", "Sør"), ends_on="2025-03-31", **event):
        self.api = api
        self.id = api.post("/events", name="Osloserien", starts_on="2025-03-01", ends_on=str(ends_on), **event)["id"]
        self.path = f"/events/{self.id}"
        self.squads = {team: api.players(*(f"{name} {team}" for name in ("Anne", "Bjørn", "Cato"))) for team in teams}
        self.save()

    def save(self, status=200, answer="", **more):
        """Send `squads` as the event's teams. `answer` is a query."""
        teams = [{"name": name, "players": players} for name, players in self.squads.items()]
        return self.api.expect(status, "PUT", f"{self.path}/teams?{answer}", json={"teams": teams} | more)

    def match(self, winner, loser, day=1, **facts):
        """Post a match on a day of March, and answer no question."""
        sent = {"played_on": f"2025-03-{day:02}", "winner": winner, "loser": loser, "length": 13, "event_id": self.id}
        return self.api.post("/matches", **sent | facts)

    def fixture(self, one, other, wins, day=1, **facts):
        """Post three matches between two teams, of which the first wins so many."""
        for board, pair in enumerate(zip(self.squads[one], self.squads[other], strict=False)):
            self.match(*(pair if board < wins else reversed(pair)), day, **facts)

    def table(self):
        return table_of(self.api, self.id)

    def fixtures(self):
        return self.api.everything(f"{self.path}/fixtures")

    def scores(self):
        """Return the round and the two teams' wins, highest first, of each fixture that has begun."""
        begun = [each for each in self.fixtures() if each["match_ids"]]
        return [(each["round"], *sorted((each["home_wins"], each["away_wins"]), reverse=True)) for each in begun]

    def findings(self):
        return codes(self.api.get(f"{self.path}/results")["findings"])

    def places(self):
        """Return the places that each team's players have."""
        placings = self.api.get(f"{self.path}/results")["classes"][0]["placings"]
        return {team: {each["place"] for each in placings if each["team"] == team} for team in self.squads}
