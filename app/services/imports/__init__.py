"""Bring in a file of results, a player list or a printed rating list: all or nothing, and with one replay.

Begin with `running`, whose `_Import.store_results` lists the steps in order. `reading` has read the file before that,
and before the write lock was taken. A sheet of results then passes through these modules:

1. `ambiguous_rows`, `anonymised_players` and `result_rows` decide what each row means, and check it.
2. `planning` works out what the rows mean for the stored matches. It reads those with `stored`, compares them with
   the package `comparing`, which needs no database, and asks about `missing_matches`.
3. `event_lookup` finds or adds the events, `matches.apply_plan` stores the plan, and `day_order` orders each day.

`player_lists` checks a player list, and `player_entries`, `player_changes` and `member_years` store it. `reconciling`
compares a printed list, and `adopting` stores one. `receipts` tells what an import did, `earlier_imports` keeps what
the next one must know, and `undoing` takes an import back. `uploads` keeps a file between its preview and its import.

Turning bytes into rows is left to `app.formats.sheets`, and finding out whom a name means to `players`.

Terms: a *written player* is a name, number or key as the file has it, and the *lookup* says who that is. The
*overlap* is the rows that are stored already, and an import *claims* their matches. A *sent version* is a match as
the club's sheet once had it. An *edit* is a row that has changed since the club last sent it, and a *missing* match
has left the file. The *receipt* says what an import did.
"""
