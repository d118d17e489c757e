"""Players' own reports and disputes, what waits for each user, and all that is stored about a player.

Begin with `reporting` and `confirming`. Storing a match is left to `matches`, and logins to `players` and
`accounts`. Nothing here is public.

Terms: a *submission* is a match that a player has reported, and that counts for nothing until it is *confirmed*. Its
*twin* is the opponent's report of the same match. A *dispute* says that a stored match is wrong.
"""
