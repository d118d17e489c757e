"""After any sequence of changes, the stored ratings equal an independent full replay."""

import random
from datetime import date, timedelta

import pytest
from sqlalchemy import text

from app.db import bulk
from app.services.core.actors import OPERATOR
from app.services.operations import verification
from tests.support import oracle

FIRST_DAY = date(2025, 3, 1)


def differences(api):
    with api.archive.reading() as tx:
        return verification.verify(tx).difference_count


class Federation:
    """Does things through the API, and keeps its own list of the facts."""

    def __init__(self, api, dice):
        self.api, self.dice, self.matches, self.imports = api, dice, {}, []
        self.names = {api.players(name)[0]: name for name in ("Anne", "Bjørn", "Cato", "Dina", "Egil")}
        veteran = api.players("Frøya", opening={"rating": 1710.5, "matches": 200, "date": "2025-01-01"})[0]
        self.names[veteran], self.openings = "Frøya", {veteran: (1710.5, 200)}

    def _some_facts(self):
        winner, loser = self.dice.sample(sorted(self.names), 2)
        return {
            "played_on": str(FIRST_DAY + timedelta(self.dice.randrange(5))),
            "played_at": self.dice.choice([None, None, "00:00", "19:30"]),
            "winner": winner,
            "loser": loser,
            "length": self.dice.choice([1, 5, 7, 25]),
            "outcome": self.dice.choice(["played"] * 5 + ["retired", "walkover"]),
            "rated": self.dice.random() < 0.9,
        }

    def record(self):
        facts = self._some_facts()
        self.matches[self.api.post("/matches", **facts)["id"]] = facts | {"voided": False}

    def correct(self):
        facts, fields = (
            self._some_facts(),
            self.dice.sample(["played_on", "played_at", "length", "outcome", "rated"], 2),
        )
        changes = {name: facts[name] for name in fields + ["winner", "loser"] * self.dice.randrange(2)}
        self.api.patch(f"/matches/{(match_id := self.dice.choice(list(self.matches)))}", **changes)
        self.matches[match_id] |= changes

    def void_or_restore(self):
        match = self.matches[match_id := self.dice.choice(list(self.matches))]
        if match["voided"]:
            self.api.post(f"/matches/{match_id}/restore", 200, reason="It was right")
        else:
            self.api.delete(f"/matches/{match_id}")
        match["voided"] = not match["voided"]

    def import_rows(self):
        rows = sorted((self._some_facts() for _ in range(4)), key=lambda row: row["played_on"])
        lines = [row | {side: self.names[row[side]] for side in ("winner", "loser")} for row in rows]
        content = "\n".join(
            ",".join("" if v is None else str(v) for v in line) for line in [rows[0], *map(dict.values, lines)]
        )
        import_id = self.api.load(content, on_overlap="add")["id"]
        ids = sorted(match["id"] for match in self.api.everything("/matches", import_id=import_id))
        self.matches |= {key: row | {"voided": False} for key, row in zip(ids, rows, strict=True)}
        self.imports.append((import_id, ids))

    def undo_import(self):
        if self.imports:
            import_id, ids = self.imports.pop()
            self.api.delete(f"/imports/{import_id}")
            for key in ids:
                self.matches[key]["voided"] = True

    def set_opening(self):
        player, rating, matches = (
            self.dice.choice(list(self.names)),
            self.dice.randint(1300, 1800),
            self.dice.randrange(50),
        )
        self.api.patch(f"/players/{player}", opening={"rating": rating, "matches": matches, "date": "2025-01-01"})
        self.openings[player] = rating, matches

    def results(self, until="9999"):
        in_order = sorted(self.matches.items(), key=lambda m: (m[1]["played_on"], m[1]["played_at"] or "", m[0]))
        return [
            (m["winner"], m["loser"], m["length"])
            for _, m in in_order
            if m["rated"] and not m["voided"] and m["outcome"] != "walkover" and m["played_on"] <= until
        ]


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_changes_equals_a_full_replay(api, seed):
    dice = random.Random(seed)
    it = Federation(api, dice)
    it.record()
    moves = (
        [it.record] * 5 + [it.correct] * 4 + [it.void_or_restore] * 3 + [it.import_rows, it.undo_import, it.set_opening]
    )
    for _ in range(70):
        dice.choice(moves)()
        assert api.standings("player_id") == oracle.standings(it.results(), it.openings)
    for day in (str(FIRST_DAY + timedelta(days)) for days in range(-1, 5)):
        assert api.standings("player_id", as_of=day) == oracle.standings(it.results(day), it.openings)
    for player, career in oracle.careers(it.results(), it.openings).items():
        history = api.everything(f"/players/{player}/history", limit=7)
        assert [entry["rating_after"] for entry in reversed(history)] == pytest.approx(career.after, abs=1e-8)
    assert differences(api) == 0


def test_a_tail_of_several_batches(api):
    dice = random.Random(1)
    results = [(*dice.sample("ABCDEFGH", 2), 5) for _ in range(bulk.BATCH + 500)]
    api.load("winner,loser,length\n" + "".join(f"{w},{x},{n}\n" for w, x, n in results), date="2025-03-01")
    assert api.delete("/matches/1")["rerated"] == len(results) - 1
    assert api.standings() == oracle.standings(results[1:])


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE match_ratings SET winner_after = winner_after + 0.000001 WHERE match_id = 1",
        "UPDATE matches SET length = 9 WHERE id = 1",
        "UPDATE matches SET voided = true WHERE id = 1",
        "UPDATE standings SET matches = 0",
        "DELETE FROM match_ratings",
        "DELETE FROM standings",
    ],
)
def test_verify_finds_damage_and_repair_mends_it(api, damage):
    api.load("date,winner,loser,length\n2025-03-01,A,B,7\n2025-03-02,B,C,7\n")
    with api.archive.writing(OPERATOR) as tx:
        tx.db.execute(text(damage))
    assert differences(api) > 0
    with api.archive.writing(OPERATOR) as tx:
        verification.repair(tx)
    assert differences(api) == 0
    standing = [m for m in reversed(api.everything("/matches")) if not m["voided"]]
    assert api.standings() == oracle.standings((m["winner"]["name"], m["loser"]["name"], m["length"]) for m in standing)
