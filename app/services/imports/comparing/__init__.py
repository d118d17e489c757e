"""Compare a sheet's rows with stored matches. Nothing in this package reads the database.

Begin with `pairing`, which says which match each row is. `redating` finds whole evenings that have got another date,
and `edits` decides by the answers what becomes of a row that differs from its match. `rows` gives the rows the shape
of matches for all three.

Reading the matches is left to `imports.stored`, and taking a sheet through the steps to `imports.planning`.

Terms: a *sent version* is a match as the club's sheet once had it. A *match snapshot* is a match as it was before
someone changed it by hand. An *outline* is the part of a row or a match that tells it from others.
"""
