"""The schema as the code uses it. Alembic creates it, and a test holds the two together.

Use every table through this package, as in `tables.matches.c.length`. The definitions are grouped by subject:
`results`, `people`, `tournaments`, `lists`, `access`, `mail` and `bookkeeping`. Each table has a class that describes
one row, made of the parts in `app.db.columns`. Begin with `results`.

`match_ratings` and `standings` are derived, and only the ledger writes them. `placed_events` and `appearances` are
derived by `app.services.tournaments`. The rest are facts.
"""

from typing import Any

from sqlalchemy import Column, Table

from app.db.columns import Holds, Json, Tie, metadata
from app.db.tables.access import (
    ShortLived,
    known_browsers,
    password_links,
    sessions,
    sign_in_attempts,
    tokens,
    uploads,
    user_players,
    users,
)
from app.db.tables.bookkeeping import audit, backup_failures, retries
from app.db.tables.lists import edition_rows, editions, frozen_scores, hand_points, series, series_events
from app.db.tables.mail import address_links, mail_preferences, notices, outgoing_mail
from app.db.tables.people import (
    aliases,
    clubs,
    distinct_players,
    federation,
    forgotten_names,
    former_clubs,
    merged_clubs,
    players,
    remembered_names,
)
from app.db.tables.results import (
    NO_TIME,
    checkpoints,
    disputes,
    gains,
    import_claims,
    imports,
    match_ratings,
    matches,
    regulations,
    sent_versions,
    standings,
    statement_lines,
    submissions,
    transcripts,
)
from app.db.tables.tournaments import (
    appearances,
    byes,
    declared_stages,
    entered_places,
    entered_stages,
    entrants,
    events,
    exceptions,
    leagues,
    merged_events,
    pairings,
    placed_events,
    scheduled_fixtures,
    sign_ups,
    squad_members,
    teams,
    titles,
    withdrawals,
)

__all__ = [
    "NO_TIME",
    "Json",
    "ShortLived",
    "address_links",
    "aliases",
    "appearances",
    "audit",
    "backup_failures",
    "byes",
    "checkpoints",
    "clubs",
    "columns_marked",
    "columns_referring_to",
    "declared_stages",
    "disputes",
    "distinct_players",
    "edition_rows",
    "editions",
    "entered_places",
    "entered_stages",
    "entrants",
    "events",
    "exceptions",
    "federation",
    "forgotten_names",
    "former_clubs",
    "frozen_scores",
    "gains",
    "hand_points",
    "import_claims",
    "imports",
    "known_browsers",
    "leagues",
    "mail_preferences",
    "match_ratings",
    "matches",
    "merged_clubs",
    "merged_events",
    "metadata",
    "notices",
    "outgoing_mail",
    "pairings",
    "password_links",
    "placed_events",
    "players",
    "regulations",
    "remembered_names",
    "retries",
    "scheduled_fixtures",
    "sent_versions",
    "series",
    "series_events",
    "sessions",
    "sign_in_attempts",
    "sign_ups",
    "squad_members",
    "standings",
    "statement_lines",
    "submissions",
    "teams",
    "titles",
    "tokens",
    "transcripts",
    "uploads",
    "user_players",
    "users",
    "withdrawals",
]


def columns_marked(*marks: Holds | Tie) -> list[Column[Any]]:
    """Return the columns of all tables that have one of the marks."""
    return [column for table in metadata.sorted_tables for column in table.c if column.info.get("mark") in marks]


def columns_referring_to(parent: Table[Any]) -> list[Column[Any]]:
    """Return the columns of all tables that have a foreign key to the table `parent`."""
    return [key.parent for table in metadata.sorted_tables for key in table.foreign_keys if key.references(parent)]
