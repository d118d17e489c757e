"""The rules of match backgammon, as far as they decide whether a result can be true.

`scoring` is the one model of a match's score. `result`, `scoresheet` and `transcript` hold a final
score, a list of games and a full record against it; `board` and `plays` know the checkers.
Checks return faults and never raise. Reading files is left to `app.formats`.
"""
