"""Who sits in each column of a stored transcript, after any correction or merge."""

import io

from sqlalchemy import select

from app.db import tables as t
from app.db.rows import PlayerRow
from app.formats.transcripts import read_transcript
from app.rules.scoring import Side
from app.services.core.archive import Reading
from app.services.players.register import stored

x, m = t.transcripts.c, t.matches.c


def seated(tx: Reading, match_id: int) -> tuple[PlayerRow, PlayerRow]:
    """The match's own two players, left and right. One who is corrected into it takes the seat that was left."""
    query = select(x.left_id, x.right_id, m.winner_id, m.loser_id, x.content).join(t.matches)
    *ids, content = tx.db.execute(query.where(x.match_id == match_id)).one()
    left, right, winner, loser = (stored(tx, each) for each in ids)
    if left == winner or right == loser:
        return winner, loser
    if left == loser or right == winner:
        return loser, winner
    return (
        (loser, winner) if read_transcript(io.BytesIO(content)).checked.score.winner is Side.RIGHT else (winner, loser)
    )
