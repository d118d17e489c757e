"""The NBF/Gerhardsen rating: the formula, the replay, the rules of the list, and how well the formula forecasts.

Everything here is pure. Which matches count, their order, and storing the results are left to `services.ledger`.

Begin with `formula`, and then `replay`, which applies it to match after match. `regulation` has the figures that hold
on a day. `calibration` and `comparison` judge the forecasts, the latter beside `compared_formulas`. `tracing` and
`suspects` look for the faults that would explain why a printed list differs from ours.

Terms: a player's *experience* is the number of rated matches before the one at hand. A *career* is a player's rating
and match count during a replay. A *checkpoint* sets both from an official list. A *stretch* is a run of matches with
no new regulation or checkpoint among them. In the formula, ML is the match length and D the difference in rating.
"""
