"""A class that is drawn and played in memory, and a count of its places that shares no code with the service."""

from collections import Counter, defaultdict
from random import Random

from app.tournament.bouts import Bout
from app.tournament.declarations import Declarations, DeclaredStage, Entrant, Withdrawal
from app.tournament.drawing import results
from app.tournament.drawing.mending import mend
from app.tournament.drawing.next_draw import draw_next, stages_to_draw
from app.tournament.drawing.play import Play
from app.tournament.drawing.reading import join_matches
from app.tournament.reading import read_classes


def stage(label=None, kind=None, form=None, **settings):
    return DeclaredStage(None, label, kind, form, **settings)


def groups(count, **settings):
    return [stage(f"Gruppe {'ABCDEFGH'[index]}", "group", **settings) for index in range(count)]


PLAYOFF = stage("Sluttspill", form="knockout")
CONSOLATION = stage("Oppsamling", form="knockout")
FORMS = {
    "knockout": [stage(form="knockout")],
    "seeded knockout with a consolation": [stage(form="knockout", seeded=True), CONSOLATION],
    "double elimination": [stage(form="double_elimination")],
    "single final": [stage(form="double_elimination", single_final=True)],
    "triple elimination with a consolation": [stage(form="triple_elimination"), CONSOLATION],
    "swiss": [stage(form="table", rounds=4)],
    "all against all": [stage(form="table")],
    "swiss and a playoff": [stage("Monrad", form="table", rounds=3), PLAYOFF],
    "groups and a playoff": [*groups(3), PLAYOFF, CONSOLATION],
    "munkebjerg": [stage("Main", "qualifying", "knockout"), stage("Fighter", "qualifying", "knockout"), PLAYOFF],
}


class Evening:
    """Keeps what the service would store, and mends the pairings after each change as it does."""

    def __init__(self, stages, players, seed=0):
        self.stages = stages
        self.entrants = list(range(1, players + 1))
        self.dice = Random(seed)
        self.withdrawn = []
        self.bouts = {}
        self.pairings = []

    @property
    def declarations(self):
        return Declarations(
            declared=self.stages,
            entrants=[Entrant(None, player, f"P{player}") for player in self.entrants],
            withdrawals=[Withdrawal(None, player, f"P{player}") for player in self.withdrawn],
            pairings=self.pairings,
        )

    @property
    def play(self):
        return Play.of(self.declarations)

    @property
    def open(self):
        return self.play.open_pairings

    def read(self):
        (event_class,) = read_classes(list(self.bouts.values()), self.declarations, is_over=False)
        return event_class

    def keep(self, play):
        self.pairings = list(results.with_tables(mend(play, self.dice), ()).pairings)

    def can_draw(self):
        return bool(stages_to_draw(self.play))

    def draw(self, goes_on=()):
        """Player 1 has the highest rating."""
        self.keep(draw_next(self.play, {player: 2000 - player for player in self.entrants}, self.dice, goes_on))
        return self.open

    def win(self, winner, pairing=None):
        """Let a player win their open pairing, and return the match's id."""
        play = self.play
        pairing = pairing or next(each for each in play.open_pairings if winner in each.players)
        (loser,) = set(pairing.players) - {winner}
        match_id = max(self.bouts, default=0) + 1
        bout = Bout(match_id, winner, loser, f"P{winner}", f"P{loser}", str(pairing.round), pairing.stage)
        self.bouts[match_id] = bout
        self.keep(results.with_results(play, {pairing: bout}))
        return match_id

    def flip(self, match_id):
        bout = self.bouts[match_id]
        self.bouts[match_id] = bout._replace(
            winner_id=bout.loser_id, loser_id=bout.winner_id, winner=bout.loser, loser=bout.winner
        )
        self.pairings, _ = join_matches(self.pairings, list(self.bouts.values()))
        self.keep(self.play)

    def withdraw(self, player):
        self.withdrawn.append(player)
        self.keep(self.play)

    def play_out(self, choose=min):
        """Play to the end. The lowest id wins, unless `choose` says otherwise."""
        while self.open or self.can_draw():
            for pairing in self.open or self.draw():
                if pairing in self.open:
                    self.win(choose(pairing.players), pairing)


# The independent count. It has only the matches, and who sat out or was absent in each round.


def ranked(merits):
    """One plus the number who did better. The highest merit is the best."""
    return {player: 1 + sum(other > merit for other in merits.values()) for player, merit in merits.items()}


def rounds_played(evening, label):
    """For each round of a stage, its pairings as (winner, loser, whether it was played). Either may be None."""
    by_round = defaultdict(list)
    for pairing in evening.pairings:
        if pairing.stage != label:
            continue
        bout = evening.bouts.get(pairing.match_id)
        if bout:
            by_round[pairing.round].append((bout.winner_id, bout.loser_id, True))
            continue
        present = [seat.player_id for seat in pairing.seats if seat.player_id and not seat.is_absent]
        absent = [seat.player_id for seat in pairing.seats if seat.player_id and seat.is_absent]
        assert len(present) < 2, "A match is not played"
        for loser in absent or [None]:
            by_round[pairing.round].append((present[0] if present else None, loser, False))
    return dict(sorted(by_round.items()))


def table_merits(rounds, byes_count):
    games = [(winner, loser) for played in rounds.values() for winner, loser, _ in played]
    wins = Counter(winner for winner, loser in games if loser or byes_count)
    players = {player for game in games for player in game if player}
    beaten = {player: [loser for winner, loser in games if winner == player and loser] for player in players}
    return {player: (wins[player], sum(wins[each] == wins[player] for each in beaten[player])) for player in players}


def survival_merits(rounds, lives, withdrawn, single_final=False, has_winner=True):
    """The round in which each player went out. One who left between two rounds has a half, and a survivor 1000."""
    losses, out, last_seen = Counter(), {}, {}
    for number, played in rounds.items():
        is_final = single_final and len({player for game in played for player in game[:2] if player}) == 2
        for winner, loser, was_played in played:
            last_seen |= {player: number for player in (winner, loser) if player}
            if loser:
                losses[loser] += 1
                if losses[loser] == lives or is_final or not was_played:
                    out.setdefault(loser, number)
    leavers = [player for player in withdrawn if player in last_seen and player not in out]
    if has_winner and len(out) + len(leavers) == len(last_seen):
        leavers = leavers[:-1]
    out |= {player: last_seen[player] + 0.5 for player in leavers}
    return {player: out.get(player, 1000) for player in last_seen}


def count_places(evening):
    """Return the places in the class, and in its consolation."""
    lives = {"double_elimination": 2, "triple_elimination": 3}
    in_playoff = {player for each in evening.pairings if each.stage == "Sluttspill" for player in each.players}
    merits, consolation = {}, {}
    for declared in evening.stages:
        rounds = rounds_played(evening, declared.stage)
        if declared.kind == "group" or declared.form == "table":
            own = table_merits(rounds, byes_count=bool(declared.rounds))
            own = {player: -place for player, place in ranked(own).items()}
        elif declared.form == "knockout" and declared.stage not in ("Fighter", "Oppsamling"):
            own = survival_merits(rounds, 1, withdrawn=())
            if declared.stage != "Sluttspill":
                have_played = {
                    player for played in rounds.values() for game in played if game[2] for player in game[:2]
                }
                no_shows = [player for player in evening.withdrawn if own.get(player, 1000) < 1000]
                own |= {player: min(rounds) for player in no_shows if player not in have_played}
        elif declared.stage == "Fighter":
            left = [player for player in evening.withdrawn if player not in in_playoff]
            own = survival_merits(rounds, 1, left, has_winner=False)
        else:
            own = survival_merits(rounds, lives.get(declared.form, 1), evening.withdrawn, declared.single_final)
        if declared is CONSOLATION:
            consolation = ranked(own)
        else:
            tier = {"Sluttspill": 2, "Fighter": 1}.get(declared.stage, 0)
            merits |= {player: (tier, merit) for player, merit in own.items()}
    return ranked(merits), consolation
