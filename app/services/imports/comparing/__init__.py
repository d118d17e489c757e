"""Work out what a sheet of results means for the stored matches.

`rows` gives the rows the shape of matches, and `stored` reads what they must be compared with. The rest needs no
database: `pairing` says which match each row is, `redating` finds evenings that have got another date, and `settling`
decides by the answers what becomes of each row and match. `planning` takes a sheet through all of it.
"""
