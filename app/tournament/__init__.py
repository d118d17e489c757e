"""How a tournament is read from its matches. Pure, with the standard library only.

`rounds` and `labels` say what a secretary's labels mean, and `arranging` sorts a class's matches into stages. `forms`
gives one stage its places, `stages` adds what the host has entered, and `classes` and `qualifying` put the stages
together. `findings` says what cannot be right, `brackets` and `grids` lay a stage out, and `points` says what a
season's rule gives.

Terms: a *bout* is a match as the draw sees it. A *stage* is the bouts of an event that share a class and a stage
label. Its *kind* is its part in the class, and its *form* how it is played. A knockout's *depth* counts rounds back
from the final, which is 0. *Casual* bouts belong to no draw.
"""
