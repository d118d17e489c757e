"""A team league: its fixtures, its table, its top scorers, its schedule, and the places of its players.

Begin with `fixtures`, which sorts an event's matches into fixtures. `standings` counts them, `doubts` says what
cannot be right in them, `schedule` draws those that are still to come, and `reading` makes an event's class of it all.

Terms:

- A *team* has a name and a *squad*, which is its players. A player is in one squad of an event.
- A *fixture* is the matches between two teams in one round, or without rounds on one day. It is *decided* when one
  team has won more than half of the matches that a fixture has, and *full* when all of those are played.
- The *schedule* is the fixtures that were drawn here. A league needs none.
- A *misfit* is a match of the event that counts in no fixture, and that nobody has marked as outside the draw.
"""
