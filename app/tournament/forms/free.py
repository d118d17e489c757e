"""Free play, as on a club evening: matches and wins, and no places."""

from collections import Counter

from app.tournament.bouts import in_rounds, players_of
from app.tournament.forms.verdict import Play, Verdict
from app.tournament.places import ranked


def read(play: Play) -> Verdict:
    wins = Counter(bout.winner_id for bout in play.bouts)
    standing = ranked({player: -wins[player] for player in players_of(play.bouts)})
    return Verdict(standing, in_rounds(play.bouts), is_finished=play.is_over or play.is_closed)
