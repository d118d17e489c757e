"""The NBF/Gerhardsen rating: the formula, the replay, the policies of the list, and other formulas.

Everything here is pure. Which matches count, and their order, is the ledger's business.
A player's *experience* is the number of rated matches before the one at hand.
"""
