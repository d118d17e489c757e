"""Players' own reports and disputes, what waits for each user, and all that is stored about a player.

Storing a match is left to `matches`, and logins to `players` and `accounts`. Nothing here is public.

Terms: a *submission* is a match that a player has reported, and that counts for nothing until it is *confirmed*. Its
*twin* is the opponent's report of the same match. A *dispute* says that a stored match is wrong.
"""

from app.services.inbox import disputes, submission_views, submissions
from app.services.inbox.own_data import everything_about
from app.services.inbox.waiting import BackupFailure, Item, accept_findings, backup_failure, count, items

__all__ = [
    "BackupFailure",
    "Item",
    "accept_findings",
    "backup_failure",
    "count",
    "disputes",
    "everything_about",
    "items",
    "submission_views",
    "submissions",
]
