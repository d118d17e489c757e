"""After any sequence of changes, the stored ratings equal an independent full replay.

The machine does things through the API, and keeps its own list of the facts. Every feature adds its steps.
The walks are seeded here and not by Hypothesis, whose draws depend on which modules happen to be loaded.
"""

import io
import random
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from datetime import date, timedelta
from itertools import pairwise

import pytest
from sqlalchemy import text

from app.services.core.actors import OPERATOR
from app.services.operations import backups, upkeep, verification
from app.settings import Settings
from tests.support import oracle
from tests.support.chance import seed_the_draws
from tests.support.client import admin_token, asked, in_process, over_http
from tests.support.clock import TODAY
from tests.support.contest import Contest
from tests.support.editing import import_and_answer
from tests.support.inspecting import everything_stored
from tests.support.leagues import count_table, table_of
from tests.support.mirror import Mirror
from tests.support.processes import Server
from tests.support.reusing import archive_at

DAYS = [str(date(2025, 3, 1) + timedelta(days)) for days in range(5)]
COLUMNS = ["played_on", "played_at", "winner", "loser", "length", "outcome", "rated"]
PLAYOFF = {"stage": "Sluttspill", "form": "knockout"}
WAYS_TO_PLAY = [
    [{"form": "knockout"}, {"stage": "Oppsamling", "form": "knockout"}],
    [{"form": "double_elimination"}],
    [{"form": "table", "rounds": 3}],
    [{"stage": "Gruppe A", "kind": "group"}, {"stage": "Gruppe B", "kind": "group"}, PLAYOFF],
    [*({"stage": name, "kind": "qualifying", "form": "knockout"} for name in ("Main", "Fighter")), PLAYOFF],
]
STEPS = []


def step(method):
    STEPS.append(method)
    return method


def players_in(pairing):
    return sorted(player["id"] for player in pairing["players"])


class Federation:
    def __init__(self, new_url, steps_taken, start=in_process):
        self.new_url, self.steps_taken, self.start, self.open = new_url, steps_taken, start, ExitStack()
        self.api = self.open.enter_context(start(self.open.enter_context(new_url()), report_days=36_500))
        self.names, self.matches, self.editions = {}, {}, {}
        self.regulations, self.checkpoints, self.lists = {"": {}}, {}, []
        self.imports, self.last_player, self.sheets, self.places, self.seasons = [], 0, 0, {}, {}
        self.cup, self.entrants, self.withdrawn = None, {}, {}  # The last two are by the id of a drawn event.
        self.league, self.squads, self.league_rounds = None, {}, {}  # The rounds are by the id of a match.
        self.years, self.member_lists = {}, []  # Each player's year by hand, and each list's id with its years.
        self.cup_series, self.fields = None, {}  # The fields are the number of entrants in each class of the cup.

    def _name(self):
        return f"Player {chr(65 + self.last_player // 26)}{chr(97 + self.last_player % 26)}sen"

    def _admit(self, player_id, name):
        assert player_id > self.last_player, "An id is never used twice."
        self.names[player_id], self.last_player = name, player_id

    def _some_facts(self, dice):
        winner, loser = dice.sample(sorted(self.names), 2)
        return {
            "played_on": dice.choice(DAYS),
            "played_at": dice.choice([None, None, "00:00", "19:30"]),
            "winner": winner,
            "loser": loser,
            "length": dice.choice([1, 5, 7, 25]),
            "outcome": dice.choice(["played"] * 5 + ["retired", "walkover"]),
            "rated": dice.random() < 0.9,
        }

    def _careers(self, until="9999"):
        results = [(m["played_on"], m["winner"], m["loser"], m["length"]) for m in self._counting()]
        return oracle.through_the_years(results, self.regulations, self.checkpoints.values(), until)

    def _counting(self, until="9999"):
        in_order = sorted(self.matches.items(), key=lambda m: (m[1]["played_on"], m[1]["played_at"] or "", m[0]))
        return [
            m
            for _, m in in_order
            if m["rated"] and not m["voided"] and m["outcome"] != "walkover" and m["played_on"] <= until
        ]

    def _standings(self, until="9999"):
        return oracle.comparable(self._careers(until))

    def walk(self, dice, steps):
        """Take the steps in a random order. After each, check everything and yield its name."""
        for _ in range(8):
            self.add_player()
        self.set_opening(dice)
        for _ in range(6):
            self.record(dice)
        for each in dice.sample(steps, len(steps)):
            each(self, dice)
            self.the_ratings_equal_the_oracles()
            self.every_statement_adds_up()
            self.the_movement_equals_the_oracles()
            self.entered_places_follow_their_players()
            self.the_cups_table_equals_a_count_by_hand()
            self.each_member_has_the_latest_year_that_still_holds()
            self.closed_seasons_stay_as_they_were()
            self.editions_stay_as_published()
            self.the_pairings_agree_with_the_matches_and_the_withdrawals()
            self.the_team_table_equals_an_independent_count()
            yield each.__name__

    @step
    def add_player(self, _dice=None):
        self._admit(self.api.players(name := self._name())[0], name)

    @step
    def set_opening(self, dice):
        player, rating, matches = dice.choice(sorted(self.names)), dice.randint(1300, 1800), dice.randrange(50)
        day, own = (
            dice.choice(["2025-01-01", DAYS[2]]),
            [x for x in self.checkpoints.values() if x[1] == player and x[5]],
        )
        self.api.patch(f"/players/{player}", opening={"rating": rating, "matches": matches, "date": day})
        self.checkpoints = {key: x for key, x in self.checkpoints.items() if not (x in own and x[0] == min(own)[0])}
        self._note_checkpoint(day, player, rating, matches, day, True)

    def _note_checkpoint(self, day, player, *figures):
        stored = self.api.everything(f"/players/{player}/checkpoints")
        self.checkpoints[max(each["id"] for each in stored)] = day, player, *figures

    def _last_played(self, player, day):
        return career.last_played if (career := self._careers(day).get(player)) else day

    @step
    def add_or_take_back_a_checkpoint(self, dice):
        player, day, rating = dice.choice(sorted(self.names)), dice.choice(DAYS), dice.randint(1300, 1800)
        if same := [key for key, x in self.checkpoints.items() if x[:2] == (day, player) and not x[5]]:
            self.api.delete(f"/players/{player}/checkpoints/{same[0]}")
            del self.checkpoints[same[0]]
            return
        self.api.post(f"/players/{player}/checkpoints", date=day, rating=rating, matches=3, reason="As printed")
        self._note_checkpoint(day, player, rating, 3, self._last_played(player, day), False)
        self.steps_taken.add("checkpoint")

    @step
    def adopt_a_printed_list_or_undo_one(self, dice):
        if self.lists and dice.random() < 0.5:
            import_id, keys = self.lists.pop(dice.randrange(len(self.lists)))
            self.api.delete(f"/imports/{import_id}")
            self.checkpoints = {key: each for key, each in self.checkpoints.items() if key not in keys}
            return
        day, before = dice.choice(DAYS), set(self.checkpoints)
        printed = {
            player: (dice.randint(1300, 1800), dice.randrange(9)) for player in dice.sample(sorted(self.names), 3)
        }
        rows = "".join(f"{self.names[player]},{rating},{count}\n" for player, (rating, count) in printed.items())
        import_id = self.api.upload(
            "/reconciliations", f"name,rating,matches\n{rows}", as_of=day, adopt=True, reason="Why"
        )["id"]
        for player, figures in printed.items():
            self._note_checkpoint(day, player, *figures, self._last_played(player, day), False)
        self.lists.append((import_id, self.checkpoints.keys() - before))
        self.steps_taken.add("adopt")

    @step
    def add_correct_or_remove_a_regulation(self, dice):
        choices = {"start_rating": 1400, "scale": 700, "exponent": 0.25, "k_floor": 8, "k_boost": 100, "k_offset": 10}
        figures, day = dict(dice.sample(sorted(choices.items()), 2)), dice.choice(["", *DAYS[1:], "2999-01-01"])
        ids = {each["since"] or "": each["id"] for each in self.api.everything("/regulations")}
        if day not in ids:
            self.api.post("/regulations", since=day, reason="Decided", **figures)
            self.regulations[day] = figures
        elif day and dice.random() < 0.5:
            self.api.delete(f"/regulations/{ids[day]}")
            del self.regulations[day]
        else:
            self.api.patch(f"/regulations/{ids[day]}", **figures)
            self.regulations[day] |= figures
        self.steps_taken.add("regulation")

    @step
    def record(self, dice):
        facts = self._some_facts(dice)
        match_id = self.api.post("/matches?rematch=true&accept=behind_checkpoint&pairing=result", **facts)["id"]
        assert match_id not in self.matches
        self.matches[match_id] = facts | {"voided": False}

    @step
    def send_a_batch_and_then_again_with_an_edit(self, dice):
        rows = [self._some_facts(dice) | {"external_id": f"row {len(self.matches) + n}"} for n in range(3)]
        path = "/matches/batch?rematch=true&accept=behind_checkpoint&on_edit=correct&pairing=result"
        first = [each["id"] for each in self.api.post(path, matches=rows)["items"]]
        rows[0] |= {"length": 13, "played_on": dice.choice(DAYS)}
        rows.append(self._some_facts(dice))
        ids = [each["id"] for each in self.api.post(path, matches=rows)["items"]]
        assert ids[:3] == first
        self.matches |= {
            key: {name: row[name] for name in COLUMNS} | {"voided": False} for key, row in zip(ids, rows, strict=True)
        }
        self.steps_taken.add("batch")

    def _some_match(self, dice):
        """Not a voided one between two who have since been merged."""
        return dice.choice([key for key, match in self.matches.items() if match["winner"] != match["loser"]])

    @step
    def correct(self, dice):
        facts, fields = self._some_facts(dice), dice.sample(["played_on", "played_at", "length", "outcome", "rated"], 2)
        changes = {name: facts[name] for name in fields + ["winner", "loser"] * dice.randrange(2)}
        match_id = self._some_match(dice)
        path = f"/matches/{match_id}?rematch=true&accept=behind_checkpoint&entrant=casual"
        self.api.patch(path, **changes, winner_score=None, loser_score=None)  # A contest's match has a score.
        self.matches[match_id] |= changes

    @step
    def void_or_restore(self, dice):
        match = self.matches[match_id := self._some_match(dice)]
        if match["voided"]:
            self.api.post(
                f"/matches/{match_id}/restore?rematch=true&accept=behind_checkpoint", 200, reason="It was right"
            )
        else:
            self.api.delete(f"/matches/{match_id}")
        match["voided"] = not match["voided"]

    def _sheet(self, rows):
        lines = [row | {side: self.names[row[side]] for side in ("winner", "loser")} for row in rows]
        cells = [["" if line[name] is None else str(line[name]) for name in COLUMNS] for line in lines]
        return "\n".join(map(",".join, [COLUMNS, *cells]))

    def _load(self, rows, **options):
        return self.api.load(
            self._sheet(rows),
            create_players=False,
            accept=["past_midnight", "behind_checkpoint", "anonymised"],
            pairing="result",
            **options,
        )

    @step
    def import_results(self, dice):
        self._import(sorted((self._some_facts(dice) for _ in range(4)), key=lambda row: row["played_on"]))

    def _import(self, rows):
        import_id = self._load(rows, on_overlap="add")["id"]
        ids = sorted(match["id"] for match in self.api.everything("/matches", import_id=import_id))
        self.matches |= {key: row | {"voided": False} for key, row in zip(ids, rows, strict=True)}
        self.imports.append((import_id, ids))
        return ids

    @step
    def import_a_sheet_twice_with_an_edit_and_undo_the_first(self, dice):
        """The lengths are used nowhere else, so the rows equal no other match."""
        rows = [self._some_facts(dice) | {"played_on": day, "length": 30 + self.sheets} for day in DAYS[:3]]
        self.sheets += 1
        self.add_player()
        for row in rows:  # An import cannot tell two anonymised players apart.
            row["winner"] = self.last_player
        first = self._load(rows)["id"]
        ids = sorted(match["id"] for match in self.api.everything("/matches", import_id=first))
        rows[1] |= {"winner": rows[1]["loser"], "loser": rows[1]["winner"]}
        second = (receipt := self._load(rows[:2], on_edit="correct", on_missing="keep"))["id"]
        assert receipt["corrected"] == 1
        self.api.delete(f"/imports/{first}")
        self.matches |= {key: row | {"voided": row is rows[2]} for key, row in zip(ids, rows, strict=True)}
        self.imports.append((second, ids[:2]))
        self.steps_taken.add("edit")

    @step
    def edit_an_evenings_sheet_and_answer_its_questions(self, dice):
        """A newcomer plays in every row, so the rows are like no other match."""
        opponents = [key for key, name in self.names.items() if name.startswith("Player")]
        self.add_player()
        evening = {"played_on": dice.choice(DAYS), "played_at": None, "winner": self.last_player}
        rows = [
            self._some_facts(dice) | evening | {"loser": each}
            for each in dice.sample(opponents, min(len(opponents), 4))
        ]
        if len(rows) < 4:
            return
        self._load(rows[:3])
        edited = [
            rows[0],
            rows[1] | {"length": 9, "winner": rows[1]["loser"], "loser": self.last_player},
            rows[3] | {"length": 11},
        ]
        assert asked(self._load(edited, status=409, on_overlap="skip")) == ["edited_row", "left_the_file"]
        self.the_sheet_so_far(rows[:3], voided=())
        import_and_answer(self.api, self._sheet(edited), accept="behind_checkpoint")
        self.the_sheet_so_far([*edited[:2], rows[2], edited[2]], voided=(2,))
        self.steps_taken.add("sheet")

    def the_sheet_so_far(self, rows, voided):
        ids = sorted(match["id"] for match in self.api.everything("/matches", player_id=self.last_player))
        self.matches |= {key: row | {"voided": n in voided} for n, (key, row) in enumerate(zip(ids, rows, strict=True))}
        self.the_ratings_equal_the_oracles()

    @step
    def undo_results(self, dice):
        if not self.imports:
            self.import_results(dice)
        import_id, ids = self.imports.pop(dice.randrange(len(self.imports)))
        self.api.delete(f"/imports/{import_id}")
        for key in ids:
            self.matches[key]["voided"] = True
        self.steps_taken.add("undo")

    @step
    def import_a_player_and_undo_it(self, _dice):
        name = self._name()
        receipt = self.api.load(f"name,rating,matches,date\n{name},1600,30,2025-01-01\n", accept="similar_name")
        self._admit(player := receipt["rating_changes"][0]["player_id"], name)
        self.api.delete(f"/imports/{receipt['id']}")
        self.api.get(f"/players/{player}", 404)
        del self.names[player]

    @step
    def merge(self, dice):
        if len(self.names) <= 3:
            return
        pair = stays, goes = dice.sample(sorted(self.names), 2)
        have_met = any({m["winner"], m["loser"]} == {*pair} and not m["voided"] for m in self.matches.values())
        ours, theirs = ({(x[0], x[5]): x[2:4] for x in self.checkpoints.values() if x[1] == each} for each in pair)
        do_clash = any(ours[key] != theirs[key] for key in ours.keys() & theirs.keys())
        is_refused = have_met or do_clash or len({self.names[each].startswith("Anonym") for each in pair}) > 1
        is_refused |= any({*pair} <= self._seated(event) for event in self.entrants)
        is_refused |= sum(bool(squad & {*pair}) for squad in self.squads.values()) == 2
        path = f"/players/{stays}/merge?accept=same_matches"
        self.api.post(path, 409 if is_refused else 200, duplicate_id=goes, reason="One person")
        if is_refused:
            return
        del self.names[goes]
        self.checkpoints = {key: (x[0], stays if x[1] == goes else x[1], *x[2:]) for key, x in self.checkpoints.items()}
        for match in self.matches.values():
            match |= {side: stays for side in ("winner", "loser") if match[side] == goes}
        self.places = {name: [stays if p == goes else p for p in order] for name, order in self.places.items()}
        for years in (self.years, *(listed for _, listed in self.member_lists)):
            if goes in years:
                years[stays] = max(years.pop(goes), years.get(stays, 0))
        for players in (*self.entrants.values(), *self.withdrawn.values(), *self.squads.values()):
            if goes in players:
                players.remove(goes)
                players.add(stays)
        self.steps_taken.add("merge")

    @step
    def anonymise(self, dice):
        player = dice.choice(sorted(self.names))
        self.api.post(f"/players/{player}/anonymise", 200, reason=f"{self.names[player]} asked for it")
        if self.names[player].startswith("Player"):
            assert self.names[player] not in everything_stored(self.api)
        self.names[player] = f"Anonym {player}"
        self._forget_the_years_of(player)
        self.steps_taken.add("anonymise")

    @step
    def publish(self, dice):
        day, title = dice.choice(DAYS), f"Norpunkt {len(self.editions)}"
        if not self._standings(day):
            return
        edition = self.api.post("/editions", title=title, as_of=day, official=False)
        self.editions[edition["id"]] = self._standings(day)
        self.steps_taken.add("publish")

    @step
    def enter_places_in_a_new_event_and_merge_it_into_the_first(self, dice):
        event, name = self.api.post("/events", name="Cup", starts_on=DAYS[0])["id"], f"Class {len(self.places)}"
        self.places[name] = dice.sample(sorted(self.names), 3)
        placings = [{"place": n, "player": player} for n, player in enumerate(self.places[name], start=1)]
        self.fields[name] = dice.choice([3, 4, 15, 16])
        entered = {"class": name, "entrants": self.fields[name], "placings": placings}
        self.api.expect(200, "PUT", f"/events/{event}/placings", json=entered)
        if self.cup:
            self.api.post(f"/events/{self.cup}/merge", 200, duplicate_id=event, reason="One event")
        self.cup = self.cup or event
        self.steps_taken.add("places")

    @step
    def give_points_for_the_cup_by_the_size_of_its_fields(self, dice):
        self.enter_places_in_a_new_event_and_merge_it_into_the_first(dice)
        rule = {"by_entrants": {"4": {"1": 5, "2": 3}, "16": {"1": 10, "2": 6, "3": 4}}, "qualify": 2}
        made = self.api.post("/series", name="Cup", since=DAYS[0], until=DAYS[-1], event_ids=[self.cup], rule=rule)
        self.cup_series = made["id"]

    def _named_players(self):
        return sorted(player for player, name in self.names.items() if name.startswith("Player"))

    def _forget_the_years_of(self, player):
        for years in (self.years, *(listed for _, listed in self.member_lists)):
            years.pop(player, None)

    @step
    def set_a_members_year_by_hand(self, dice):
        """It replaces what the lists have said, also where it is earlier."""
        self.add_player()
        player, year = dice.choice(self._named_players()), dice.choice([2024, 2026, 2028])
        self.api.patch(f"/players/{player}", member_through=year)
        if year != self._years().get(player):
            self._forget_the_years_of(player)
            self.years[player] = year

    @step
    def renew_members_from_a_list_and_maybe_undo_a_list(self, dice):
        self.add_player()
        years = {player: dice.choice([2025, 2027, 2029]) for player in self._named_players()[:: dice.randint(1, 2)]}
        rows = "".join(f"{self.names[player]},{year}\n" for player, year in years.items())
        self.member_lists.append((self.api.load(f"name,member through\n{rows}")["id"], years))
        if dice.random() < 0.5:
            import_id, _ = self.member_lists.pop(dice.randrange(len(self.member_lists)))
            self.api.delete(f"/imports/{import_id}")
            self.steps_taken.add("undo a member list")

    def _years(self):
        latest = dict(self.years)
        for _, years in self.member_lists:
            latest |= {player: max(year, latest.get(player, 0)) for player, year in years.items()}
        return latest

    @step
    def make_a_drawn_event(self, dice):
        """It has all of `DAYS`, so a match from any other step may be a pairing's result."""
        last_day = dice.choice([DAYS[-1], str(TODAY)])
        event = self.api.post("/events", name="Klubbkveld", starts_on=DAYS[0], ends_on=last_day)["id"]
        while len(self.names) < 8:
            self.add_player()
        entrants = dice.sample(sorted(self.names), dice.randint(5, 8))
        self.api.expect(200, "PUT", f"/events/{event}/stages", json={"stages": dice.choice(WAYS_TO_PLAY)})
        self.api.expect(200, "PUT", f"/events/{event}/entrants", json={"players": entrants})
        self.api.post(f"/events/{event}/draw")
        self.entrants[event], self.withdrawn[event] = set(entrants), set()

    def _drawn_event(self, dice):
        """The newest, so that it gets some way."""
        if not self.entrants:
            self.make_a_drawn_event(dice)
        return max(self.entrants)

    def _open_pairings(self, event):
        return self.api.everything(f"/events/{event}/pairings", open=True)

    def _seated(self, event):
        """From the stored rows, since the list of pairings leaves out those who sit out or wait."""
        with self.api.archive.reading() as tx:
            seats = tx.db.execute(text("SELECT first_id, second_id FROM pairings WHERE event_id = :id"), {"id": event})
            return {player for pair in seats for player in pair}

    def _try(self, name, method, path, refusals, **content):
        """Send a request that either succeeds or gets one of some refusals. Return whether it succeeded."""
        response = self.api.send(method, path, **content)
        if response.is_success:
            self.steps_taken.add(name)
        else:
            assert (response.status_code, response.json()["code"] in refusals) == (409, True), response.text
        return response.is_success

    @step
    def draw(self, dice):
        path = f"/events/{self._drawn_event(dice)}/draw?accept=last_seat"
        self._try("draw", "POST", path, ["nothing_to_draw"])

    @step
    def tap_some_results_and_draw(self, dice):
        for pairing in self._open_pairings(event := self._drawn_event(dice)):
            if dice.random() < 0.2 or pairing not in self._open_pairings(event):
                continue
            winner, loser = dice.sample(players_in(pairing), 2)
            facts = self._some_facts(dice) | {"winner": winner, "loser": loser}
            path = f"/pairings/{pairing['id']}/result?rematch=true&accept=behind_checkpoint"
            match_id = self.api.expect(200, "PUT", path, json=facts)["id"]
            assert match_id not in self.matches
            self.matches[match_id] = facts | {"voided": False}
            self.steps_taken.add("tap")
        self.draw(dice)

    @step
    def import_the_results_of_some_pairings(self, dice):
        rows = []
        for pairing in self._open_pairings(event := self._drawn_event(dice))[:2]:
            winner, loser = dice.sample(players_in(pairing), 2)
            rows.append(self._some_facts(dice) | {"winner": winner, "loser": loser, "played_on": DAYS[3]})
        if not rows:
            return
        ids = self._import(rows)
        results = {pairing["match_id"] for each in self.entrants for pairing in self._played_pairings(each)}
        assert results >= {*ids}, event
        self.steps_taken.add("imported result")

    def _played_pairings(self, event):
        return self.api.everything(f"/events/{event}/pairings", open=False)

    @step
    def correct_or_void_a_pairings_result(self, dice):
        played = self._played_pairings(self._drawn_event(dice))
        if not played:
            return
        match = self.matches[match_id := dice.choice(played)["match_id"]]
        if dice.random() < 0.3:
            self.api.delete(f"/matches/{match_id}")
            match["voided"] = True
            return
        sides = {"winner": match["loser"], "loser": match["winner"]}
        self.api.patch(f"/matches/{match_id}?rematch=true&accept=behind_checkpoint", **sides)
        match |= sides
        self.steps_taken.add("wrong tap")

    @step
    def withdraw_an_entrant_or_let_one_back_in(self, dice):
        withdrawn = self.withdrawn[event := self._drawn_event(dice)]
        player = dice.choice(sorted(self.entrants[event]) + 3 * sorted(withdrawn))
        withdrawn ^= {player}
        self.api.expect(200, "PATCH", f"/events/{event}/entrants/{player}", json={"withdrawn": player in withdrawn})
        self.steps_taken.add("withdraw")

    @step
    def swap_two_entrants(self, dice):
        event = self._drawn_event(dice)
        two = dice.sample(sorted(self.entrants[event]), 2)
        self._try("swap", "POST", f"/events/{event}/swaps", ["cannot_swap", "nothing_drawn"], json={"players": two})

    @step
    def take_back_a_draw(self, dice):
        path = f"/events/{self._drawn_event(dice)}/draw?reason=Why"
        self._try("take back", "DELETE", path, ["draw_is_played", "nothing_drawn"])

    @step
    def merge_a_drawn_event_into_a_new_one(self, dice):
        goes = self._drawn_event(dice)
        before = self.api.everything(f"/events/{goes}/pairings")
        stays = self.api.post("/events", name="Klubbkveld", starts_on=DAYS[0], ends_on=DAYS[-1])["id"]
        self.api.post(f"/events/{stays}/merge", 200, duplicate_id=goes, reason="One event")
        assert self.api.everything(f"/events/{stays}/pairings") == before
        self.entrants[stays], self.withdrawn[stays] = self.entrants.pop(goes), self.withdrawn.pop(goes)

    @step
    def enter_teams_and_play_a_fixture(self, dice):
        if not self.league:
            self.league = self.api.post("/events", name="League", starts_on=DAYS[0], ends_on=DAYS[-1])["id"]
        everyone = dice.sample(sorted(self.names), len(self.names))
        self.squads = {name: set(everyone[index:6:3]) for index, name in enumerate(("Nord", "Sør", "Vest"))}
        teams = [{"name": name, "players": sorted(squad)} for name, squad in self.squads.items()]
        self.api.expect(200, "PUT", f"/events/{self.league}/teams?accept=left_the_squad", json={"teams": teams})
        self.api.send("POST", f"/events/{self.league}/schedule", json={})
        label = dice.choice("12")
        for _ in range(3):
            winner, loser = (dice.choice(sorted(self.squads[name])) for name in dice.sample(["Nord", "Sør"], 2))
            facts = self._some_facts(dice) | {"winner": winner, "loser": loser}
            path = "/matches?rematch=true&accept=behind_checkpoint"
            match_id = self.api.post(path, **facts, event_id=self.league, round=label)["id"]
            self.matches[match_id] = facts | {"voided": False}
            self.league_rounds[match_id] = label

    def the_team_table_equals_an_independent_count(self):
        if not self.league:
            return
        own = {key: self.matches[key] for key in self.league_rounds if not self.matches[key]["voided"]}
        in_order = sorted(own, key=lambda key: (own[key]["played_on"], own[key]["played_at"] or "", key))
        results = [(self.league_rounds[key], own[key]["winner"], own[key]["loser"]) for key in in_order]
        assert set(table_of(self.api, self.league)) == count_table(self.squads, results)

    @step
    def report_a_match_and_settle_it(self, dice):
        """The reporter is a newcomer, and the match is disputed once it is confirmed."""
        facts, club = self._some_facts(dice), self.api.post("/clubs", name=f"Club of {self._name()[7:]}")["id"]
        self.api.expect(200, "PATCH", f"/clubs/{club}", json={"self_reporting": True})
        self._admit(own := self.api.players(name := self._name(), club_id=club)[0], name)
        player, facts = self.api.user("player", player_id=own), facts | {dice.choice(["winner", "loser"]): own}
        confirmed, rejected, withdrawn = (player.post("/submissions?rematch=true", **facts)["id"] for _ in range(3))
        self.api.post(f"/submissions/{rejected}/reject", 200, reason="Twice")
        player.delete(f"/submissions/{withdrawn}")
        self.the_ratings_equal_the_oracles()
        match_id = self.api.post(f"/submissions/{confirmed}/confirm?accept=behind_checkpoint", 200)["match_id"]
        self.matches[match_id] = facts | {"voided": False}
        dispute = player.post(f"/matches/{match_id}/disputes", reason="A slip")["id"]
        self.api.post(f"/disputes/{dispute}/answer", 200, answer="It stands")
        self.steps_taken.add("report")

    @step
    def two_players_and_a_secretary_tell_of_one_match(self, dice):
        club = self.api.post("/clubs", name=f"Club of {self._name()[7:]}")["id"]
        self.api.expect(200, "PATCH", f"/clubs/{club}", json={"self_reporting": True})
        users = {}
        for _ in range(2):
            self._admit(own := self.api.players(name := self._name(), club_id=club)[0], name)
            users[own] = self.api.user("player", player_id=own)
        one, other = users
        facts = self._some_facts(dice) | {"winner": one, "loser": other, "played_on": DAYS[1]}
        theirs = facts | dice.choice([{"winner": other, "loser": one}, {"played_on": DAYS[2]}, {"length": 3}])
        first = users[one].post("/submissions", **facts)["id"]
        assert asked(users[other].post("/submissions", 409, **theirs)) == ["already_stored"]
        second = users[other].post(f"/submissions?same_as={first}", **theirs)["id"]
        confirmed = [self.api.post(f"/submissions/{each}/confirm", 200)["match_id"] for each in (second, first)]
        assert confirmed[0] == confirmed[1]
        assert asked(self.api.post("/matches", 409, **theirs)) == ["already_stored"]
        self.matches[confirmed[0]] = theirs | {"voided": False}
        self.steps_taken.add("twins")

    @step
    def a_sender_an_officer_and_two_reporters_all_edit_at_once(self, dice):
        club = self.api.post("/clubs", name=f"Club of {self._name()[7:]}")["id"]
        names = {}
        for _ in range(2):
            self._admit(own := self.api.players(name := self._name(), club_id=club)[0], name)
            names[own] = name
        contest = Contest(self.api, club, names, DAYS[::2], dice)
        contest.play(moves=20)
        for match in contest.matches:
            facts = match.as_sent(match.stored) | {"played_at": None, "outcome": "played", "voided": False}
            self.matches[match.id] = facts
        self.steps_taken.add("contest")

    def _wins(self):
        """Walkovers and friendlies too, but not the matches in drawn events or the league, which are no club's."""
        drawn = {match["id"] for event in self.entrants for match in self.api.everything("/matches", event_id=event)}
        counted = self.matches.keys() - drawn - self.league_rounds.keys()
        return Counter(self.matches[key]["winner"] for key in counted if not self.matches[key]["voided"])

    @step
    def close_a_season_in_which_everyone_is_a_member(self, _dice):
        club = self.api.post("/clubs", name=f"Club {len(self.seasons)}")["id"]
        for player in self.names:
            self.api.patch(f"/players/{player}", club_id=club, club_since="2025-01-01")
        made = self.api.post("/series", name="Season", since=DAYS[0], until=DAYS[-1], club_id=club, rule={"win": 1})
        self.api.post(f"/series/{made['id']}/close", 200)
        self.seasons[made["id"]] = self._wins()
        self.steps_taken.add("season")

    @step
    def back_up_and_go_on_from_the_backup(self, _dice):
        with self.api.archive.reading() as tx:
            backups.back_up(tx, file := io.BytesIO())
        self.open.close()
        url = self.open.enter_context(self.new_url())
        with closing(archive_at(Settings(database_url=url))) as archive, archive.writing(OPERATOR) as tx:
            backups.restore(tx, io.BytesIO(file.getvalue()))
        self.api = self.open.enter_context(self.start(url, report_days=36_500))
        self.add_player()
        self.steps_taken.add("restore")

    @step
    def look_back(self, dice):
        day = dice.choice(["2025-02-28", *DAYS])
        assert self.api.standings("player_id", as_of=day) == self._standings(day)
        for player, career in self._careers().items():
            history = self.api.everything(f"/players/{player}/history", limit=7)
            assert [entry["rating_after"] for entry in reversed(history)] == pytest.approx(career.after, abs=1e-8)

    @step
    def look_at_the_records(self, _dice):
        careers = {player: career for player, career in self._careers().items() if career.after}
        records = self.api.everything("/records")
        for record, figure in (("peak", max), ("matches", len)):
            expected = {player: figure(career.after) for player, career in careers.items()}
            found = {row["player_id"]: row["value"] for row in records if row["record"] == record}
            assert list(found.values()) == pytest.approx(sorted(expected.values(), reverse=True)[:10])
            assert found == pytest.approx({player: expected[player] for player in found})

    @step
    def move_an_event_to_a_players_home(self, dice):
        """Anonymising that player must then take the name out of the venue."""
        event, venue = self._drawn_event(dice), f"At home with {self.names[dice.choice(sorted(self.names))]}"
        self.api.patch(f"/events/{event}", venue=venue, starts_at="18:30")
        assert f"LOCATION:{venue}" in self.api.http.get("/calendar.ics").text

    def the_movement_equals_the_oracles(self):
        """The earlier list is cached, and must follow each change that reaches it."""
        before, now = self._careers(DAYS[1]), self._careers()
        expected = {player: float(now[player].rating - career.rating) for player, career in before.items()}
        rows = self.api.everything("/ranking", since=DAYS[1])
        found = {row["player_id"]: row["rating_change"] for row in rows if row["rating_change"] is not None}
        assert found == pytest.approx(expected, abs=1e-8)

    def the_ratings_equal_the_oracles(self):
        upkeep.store_missing_places(self.api.archive)  # So that `verify` sees any change that leaves them stale.
        assert self.api.standings("player_id") == self._standings()
        last = {player: career.last_played for player, career in self._careers().items()}
        assert {row["player_id"]: row["last_played"] for row in self.api.everything("/ranking")} == last
        with self.api.archive.reading() as tx:
            assert verification.verify(tx).differences == []

    def every_statement_adds_up(self):
        """From the stored lines, since a request for each player would take most of the time."""
        with self.api.archive.reading() as tx:
            lines = tx.db.execute(
                text("SELECT player_id, rating_before, rating_after FROM statement_lines ORDER BY id")
            ).all()
        for player, (rating, _) in self._standings().items():
            own = [line for line in lines if line[0] == player]
            assert (own[-1][2], [x for x in pairwise(own) if x[0][2] != x[1][1]]) == (rating, [])

    def entered_places_follow_their_players(self):
        classes = self.api.get(f"/events/{self.cup}/results")["classes"] if self.places else []
        assert {c["name"]: {x["player_id"]: x["place"] for x in c["placings"]} for c in classes} == {
            name: {player: order.index(player) + 1 for player in order} for name, order in self.places.items()
        }

    def the_cups_table_equals_a_count_by_hand(self):
        """Of a player's places in the cup's classes, the one that gives most counts."""
        if not self.cup_series:
            return
        scales, points = {3: [0, 0, 0], 4: [5, 3, 0], 15: [5, 3, 0], 16: [10, 6, 4]}, Counter()
        for name, order in self.places.items():
            for player, earned in zip(order, scales[self.fields[name]], strict=True):
                points[player] = max(points[player], earned)
        rows = self.api.everything(f"/series/{self.cup_series}/table")
        assert {row["player_id"]: (row["points"], row["events"], row["qualifies"]) for row in rows} == {
            player: (own, 1, sum(other > own for other in points.values()) < 2) for player, own in points.items() if own
        }

    def each_member_has_the_latest_year_that_still_holds(self):
        stored = {player["id"]: player["member_through"] for player in self.api.everything("/players")}
        assert {player: year for player, year in stored.items() if year} == self._years()

    def closed_seasons_stay_as_they_were(self):
        for series_id, wins in self.seasons.items():
            assert {
                row["player_id"]: row["points"] for row in self.api.everything(f"/series/{series_id}/table")
            } == wins

    def editions_stay_as_published(self):
        for edition_id, standings in self.editions.items():
            rows = self.api.everything(f"/editions/{edition_id}/ranking")
            assert {row["player_id"]: (row["rating"], row["matches"]) for row in rows} == standings

    def the_pairings_agree_with_the_matches_and_the_withdrawals(self):
        results = []
        for event, withdrawn in self.withdrawn.items():
            for pairing in self.api.everything(f"/events/{event}/pairings"):
                if pairing["match_id"] is None:
                    assert withdrawn.isdisjoint(players_in(pairing)), pairing
                    continue
                match = self.matches[pairing["match_id"]]
                assert (sorted([match["winner"], match["loser"]]), match["voided"]) == (players_in(pairing), False)
                results.append(pairing["match_id"])
        assert len(results) == len(set(results))
        if self.entrants:
            for page in ("", "/pairings"):
                assert self.api.http.get(f"/events/{max(self.entrants)}{page}").status_code == 200


def test_any_sequence_of_changes_equals_a_full_replay(kind, lent):
    taken = set()
    for seed in range(2):
        seed_the_draws(seed)
        machine = Federation(lambda: lent(kind), taken)
        with machine.open:
            for name in machine.walk(random.Random(seed), 2 * STEPS):
                print(seed, name)  # Shown if the walk fails.
    assert taken == {
        "edit",
        "undo",
        "merge",
        "anonymise",
        "publish",
        "restore",
        "places",
        "season",
        "report",
        "sheet",
        "twins",
        "contest",
        "checkpoint",
        "adopt",
        "batch",
        "regulation",
        "undo a member list",
        *("draw", "tap", "imported result", "wrong tap", "withdraw", "swap", "take back"),
    }, "Add seeds until every step has done its work."


def test_four_who_edit_at_once_leave_each_match_once_and_lose_no_correction(kind, lent):
    seen = set()
    for seed in range(6):
        with lent(kind) as url, in_process(url, report_days=36_500) as api:
            club = api.post("/clubs", name="Oslo")["id"]
            names = dict(zip(api.players("Kari Li", "Ola Moe", club_id=club), ("Kari Li", "Ola Moe"), strict=True))
            contest = Contest(api, club, names, DAYS[::2], random.Random(seed))
            contest.play(moves=45)
            results = [match.as_sent(match.stored) for match in contest.matches if match.stored.rated]
            expected = oracle.standings((each["winner"], each["loser"], each["length"]) for each in results)
            assert api.standings("player_id") == expected
            seen |= contest.seen
    assert seen == {
        "the sender's edit is taken",
        "the officer's correction stays",
        "the sender meets a stored match",
        "the officer meets a stored match",
        "a report meets a stored match",
        "a report is mended",
        "two reports are one match",
    }, "Add seeds until all of it has happened."


def test_every_step_against_two_real_workers_on_postgresql(lent, tmp_path):
    @contextmanager
    def two_workers(url, **settings):
        token = admin_token(url)
        with (
            Server(url, tmp_path, workers=2, **settings) as server,
            closing(archive_at(Settings(database_url=url))) as own,
        ):
            api = over_http(server, token)
            api.archive, api.http.headers["Connection"] = own, "close"  # Each request may meet another worker.
            yield api
            assert "Traceback" not in server.output

    taken, mirror = set(), Mirror()
    machine = Federation(lambda: lent("postgresql"), taken, two_workers)
    steps = [each for each in STEPS if each is not Federation.back_up_and_go_on_from_the_backup]
    with machine.open:
        for name in machine.walk(random.Random(1996), 2 * steps):
            mirror.follow(machine.api)
            assert mirror.differences(machine.api) == [], name
    assert taken >= {"edit", "undo", "anonymise", "publish", "places", "season", "report", "sheet", "twins"}
