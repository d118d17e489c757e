"""The ways in which a stage can be played, and the places that each gives.

Begin with `verdict`, which is the interface that they share, and then `choosing`, which finds out which one a stage
has. `knockout` (with `depths`), `elimination` and `table` each read a stage as their own stage form. They know one
stage's bouts only: entered places and the other stages are left to `app.tournament.stages` and `classes`.

A stage form is *proved* if it accounts for every bout of the stage.
"""
