"""What goes out: rankings, editions, profiles, reports, exports, packs, news, open data and other formulas.

Only publishing an edition changes anything. Who is listed is left to `app.rating`, and writing the files to
`app.formats`.

Terms: a *ranking* is the list on some date, worked out when it is asked for. An *edition* is a ranking that has been
published, and stays as it was. A *report* is the figures of an event or a club. An *export* is any of them as a file,
and a *pack* is an issue's exports together. A *proof* is an edition as it would be published now.
"""
