"""Who sits in each column of a stored transcript, after any correction or merge."""

import io

from sqlalchemy import select

from app.db import tables
from app.db.rows import PlayerRow
from app.formats.transcripts import read_transcript
from app.rules.scoring import Side
from app.services.core.archive import Reading
from app.services.players.register import get_row


def transcript_players(tx: Reading, match_id: int) -> tuple[PlayerRow, PlayerRow]:
    """The match's own two players, left and right. One who is corrected into it takes the seat that was left."""
    query = select(
        tables.transcripts.c.left_id,
        tables.transcripts.c.right_id,
        tables.matches.c.winner_id,
        tables.matches.c.loser_id,
        tables.transcripts.c.content,
    ).join(tables.matches)
    *ids, content = tx.db.execute(query.where(tables.transcripts.c.match_id == match_id)).one()
    left, right, winner, loser = (get_row(tx, each) for each in ids)
    if left == winner or right == loser:
        return winner, loser
    if left == loser or right == winner:
        return loser, winner
    return (
        (loser, winner) if read_transcript(io.BytesIO(content)).checked.score.winner is Side.RIGHT else (winner, loser)
    )
