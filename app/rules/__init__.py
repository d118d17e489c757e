"""The rules of match backgammon, as far as they decide whether a result can be true.

Checks return faults and never raise. Reading files is left to `app.formats`, and refusing to the services.

Begin with `scoring`, the one model of a match's score. `result` checks a final score and a scoresheet against it.
`transcript` checks a whole match file, which `record` describes: `game` follows the cube through each game, and `board`
the checkers. `facts` lists the fields that every match has.

Terms: a *move* takes one checker from a point to another, and a *play* is all the moves of one roll. A *scoresheet*
says who won each game, and a *transcript* has every roll and play. The *Crawford game* is played without the cube.
"""
