"""Making the draw: who meets whom, and what follows when something changes.

A class that is drawn is its list of pairings (`tournament.pairings`). Everything here takes such a list, and returns a
new one. It is pure, and takes its randomness as an argument, `chance`. Storing the list is left to `services.drawing`.

Begin with `play`, and then read `next_draw` and `mending`.

| Module | Job |
|---|---|
| `programme` | Reads the declared stages as what is to be drawn, and by which method |
| `stage_play`, `play` | Say how one stage stands, and who moves on from one stage to another |
| `next_draw` | Does what pressing Draw does |
| `mending` | Brings the pairings into line after a result, a correction, a withdrawal or a late entrant |
| `results` | Gives a match to its pairing, and each open pairing a table |
| `by_hand` | Swaps two players, lets one back in, and takes a draw back |
| `adopting` | Makes pairings of the rounds that were typed before the first draw |
| `bracket`, `rounds`, `schedule` | The three ways to pair: a knockout, a round drawn anew, and all against all |
| `playoff` | Says who goes on, and seeds them |
| `reading` | Gives each stage its places, for `tournament.reading` |

Terms: the *first* stages are those that the entrants start in. A player is *due* in a stage who belongs in it, and is
*unseated* until they have a pairing there. A *bye* is a pairing that is won without a match.
"""
