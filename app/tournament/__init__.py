"""How a tournament is read from its matches: its classes, its stages, each player's place, and season points.

Everything here is pure. Loading the matches and storing what a host declares are left to `services.tournaments`.

Begin with `reading.read_classes`, which returns a `classes.EventClass` for each class. `default_class` says which class
a match without one is in. A class that is drawn here is read by `drawing`, and any other by `typed_class`, which calls
the rest in this order:

1. `arranging` sorts a class's matches into stages, by what `labels` says that their labels mean, and `stray_playoff`
   finds a playoff that stands under a wrong label.
2. `stage_forms` finds out how one stage is played, and gives it its places.
3. `stages` adds what the host has entered (`declarations`), and `qualifying` places those who went out before the
   main stage.

An event that has teams is read by `league` instead.

Of the result, `findings` says what cannot be right, `layout` makes brackets and grids, `appearances` makes plain rows,
and `points` gives the points of a season.

Terms:

- A *bout* is a match as the draw sees it. A *casual* bout belongs to no draw.
- A *stage* is the bouts of an event that share a class and a stage label. Its *kind* is its part in the class, such
  as group or consolation, and its *stage form* is how it is played, such as knockout or table.
- A *feeder* is a group or a qualifying stage, which leads to the main stage.
- A *place* is how far a player came, once that is certain. The *standing* is everyone's order so far.
- A *named* round is one such as the semi-final, as against a *numbered* one. A knockout's *depth* counts rounds back
  from the final, which is 0.
- A *doubt* is a warning about a draw, with the matches that it concerns.
"""
