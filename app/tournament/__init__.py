"""How a tournament is read from its matches. Pure, with the standard library only.

`rounds` and `labels` say what a secretary's labels mean. `knockout` and `table` give one stage its places,
`classes` puts the stages of an event together, `findings` says what cannot be right, and `brackets` lays a draw out.
`points` says what a season's rule gives for an event.

Terms: a *bout* is a match as the draw sees it. A *stage* is the bouts of an event that share a class and a stage
label, and its *form* is a knockout or a table. A knockout's *depth* counts rounds back from the final, which is 0.
"""
