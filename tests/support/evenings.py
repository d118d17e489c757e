"""An event that is drawn through the API."""

from tests.support.clock import TODAY

NAMES = ("Ada", "Bo", "Cato", "Dina", "Eir", "Finn", "Gro", "Hege", "Ivar", "Jon", "Kai")
SEEDED = {"form": "knockout", "seeded": True}
PLAYOFF = {"stage": "Sluttspill", "form": "knockout"}


class Night:
    """Today's event with the first few of `NAMES` as its entrants. Ada has the highest rating, and Bo the next."""

    def __init__(self, api, count, *stages, host=None, club_id=None):
        known = {player["name"]: player["id"] for player in api.everything("/players")}
        self.ids = {
            name: known.get(name)
            or api.post(
                "/players", name=name, opening={"rating": 1600 - 10 * index, "matches": 50, "date": "2025-01-01"}
            )["id"]
            for index, name in enumerate(NAMES[:count])
        }
        self.api = host or api
        self.id = self.api.post("/events", name="Klubbkveld", starts_on=str(TODAY), club_id=club_id)["id"]
        self.path = f"/events/{self.id}"
        self.declare(*stages)
        self.enter(*self.ids)

    def declare(self, *stages, status=200):
        return self.api.expect(status, "PUT", f"{self.path}/stages", json={"stages": stages})

    def enter(self, *names, status=200):
        return self.api.expect(status, "PUT", f"{self.path}/entrants", json={"players": names})

    def draw(self, status=201, **answers):
        return self.api.expect(status, "POST", f"{self.path}/draw", params=answers)

    def pairings(self, **query):
        return self.api.everything(f"{self.path}/pairings", **query)

    @property
    def open(self):
        """The open pairings, each as its two names in order."""
        return sorted(names_in(pairing) for pairing in self.pairings(open=True))

    def pairing_of(self, name, other=None):
        return next(each for each in self.pairings(open=True) if {name, other or name} <= set(names_in(each)))

    def win(self, name, other=None, status=200, **facts):
        path = f"/pairings/{self.pairing_of(name, other)['id']}/result"
        return self.api.expect(status, "PUT", path, json={"winner": name} | facts)

    def withdraw(self, name, withdrawn=True):
        self.api.expect(200, "PATCH", f"{self.path}/entrants/{self.ids[name]}", json={"withdrawn": withdrawn})

    def play_out(self):
        """Play to the end. The one who comes first in the alphabet wins."""
        while self.open or self.api.send("POST", f"{self.path}/draw").status_code == 201:
            for pair in self.open:
                self.win(*pair)

    @property
    def results(self):
        return self.api.get(f"{self.path}/results")

    @property
    def places(self):
        return {placing["name"]: placing["place"] for placing in self.results["classes"][0]["placings"]}


def names_in(pairing):
    return tuple(sorted(player["name"] for player in pairing["players"]))
