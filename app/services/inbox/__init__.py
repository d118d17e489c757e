"""Players' own reports of matches, their disputes, what waits for each user, and all that is stored about a player.

Begin with `reporting`, where a player reports a match, and `confirming`, where the opponent or an officer makes it a
match. `submissions` says who sees a report and what they see, and `lookalikes` finds what it may be the same match as.
`disputes` has the complaints about stored matches. `notices` has what a player is told of answers and
changed results. `waiting` gathers a user's inbox, `telling` queues the mail about it, and `own_data` gives users their
own data.

Storing a match is left to `matches`, and logins to `players` and `accounts`. Nothing here is public.

Terms: a *submission* is a match that a player has reported, and that counts for nothing until it is *confirmed*. Users
know it as a *report*. Its *twin* is the opponent's report of the same match. A *dispute* says that a stored match is
wrong. To *settle* a submission or a dispute is to close it.
"""
